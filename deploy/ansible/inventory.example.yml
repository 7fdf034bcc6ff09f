windows_nodes:
  hosts:
    win-[01:03].example.com:
  vars:
    ansible_connection: ssh
    ansible_shell_type: powershell
    ansible_user: Administrator
    winnode_bundle_url: https://files.example.com/winnode-windows-amd64.zip
    winnode_bundle_sha256: THE HASH
    winnode_join_command: "{{ vault_join_command }}"
    winnode_sources:
      - kubernetes: {version: 1.34.3}
        node:
          labels: {example.com/pool: windows}
