- name: Look for the bundle
  ansible.windows.win_stat:
    path: "{{ _winnode_exe }}"
    get_checksum: false
  register: _winnode_bundle
  changed_when: ansible_check_mode and not _winnode_bundle.stat.exists

- name: Download, verify and unpack the bundle
  when: not _winnode_bundle.stat.exists and not ansible_check_mode
  block:
    - name: Run the bootstrap
      ansible.windows.win_powershell:
        script: "{{ lookup('ansible.builtin.file', role_path ~ '/files/bootstrap.ps1') }}"
        parameters:
          Url: "{{ winnode_bundle_url }}"
          Sha256: "{{ winnode_bundle_sha256 }}"
      register: _winnode_bootstrap
      failed_when: false
      no_log: true  # a signed address is a secret

    - name: Say why there is no bundle
      ansible.builtin.fail:
        msg: "{{ _winnode_bootstrap.host_err | default('') or _winnode_bootstrap.msg | default('the bootstrap failed') }}"
      when: not _winnode_bootstrap.output | default([])
