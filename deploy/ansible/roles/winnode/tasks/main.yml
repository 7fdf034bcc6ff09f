- name: Refuse variables that cannot work
  ansible.builtin.fail:
    msg: >-
      winnode_action must be join, upgrade or reset; winnode_sources must be a list; and a Windows host needs
      winnode_bundle_url, and the 64 digits of winnode_bundle_sha256.
  when: >-
    winnode_action not in _winnode_verbs
    or winnode_sources is string or winnode_sources is mapping
    or not (_winnode_simulated or (winnode_bundle_url and winnode_bundle_sha256 | trim is match('[0-9a-fA-F]{64}$')))

- name: Install the bundle
  ansible.builtin.include_tasks: bundle.yml
  when: not _winnode_simulated

# Check mode installs nothing, and so has nothing to plan with on a new host.
- name: Converge
  when: _winnode_simulated or _winnode_bundle.stat.exists or not ansible_check_mode
  block:
    - name: Read the join command
      when: _winnode_reads_command
      block:
        - name: Turn the join command into a NodeSpec
          action: "{{ _winnode_module }}"
          args:
            argv: "{{ _winnode_program + ['config', '-', '--show-secrets'] }}"
            stdin: "{{ winnode_join_command }}"
          register: _winnode_command_spec
          check_mode: false
          changed_when: false
          failed_when: false
          no_log: true

        - name: Refuse the join command
          ansible.builtin.fail:
            msg: "{{ _winnode_command_spec.stderr | default('') or _winnode_command_spec.msg }}"
          when: _winnode_command_spec.rc | default(1) != 0

    - name: Run winnode
      ansible.builtin.import_tasks: run.yml
      vars:
        _winnode_attempt: 1

    - name: Run it again after a restart or a dropped connection
      ansible.builtin.include_tasks: resume.yml
      loop: "{{ range(2, winnode_attempts | int + 1) | list if _winnode_cut_off else [] }}"
      loop_control:
        loop_var: _winnode_attempt

    - name: Report
      ansible.builtin.import_tasks: report.yml
