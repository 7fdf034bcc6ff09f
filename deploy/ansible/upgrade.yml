- name: Upgrade the Windows nodes, a batch at a time
  hosts: windows_nodes
  gather_facts: false
  serial: "{{ winnode_batch | default(1) }}"
  max_fail_percentage: 0  # a node that fails ends the rollout
  roles:
    - role: winnode
      winnode_action: upgrade
