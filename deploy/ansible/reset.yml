# A reset ends a node's pods without draining it, so this has no default for its hosts: -e winnode_reset=PATTERN
- name: Reset Windows nodes
  hosts: "{{ winnode_reset }}:&windows_nodes"
  gather_facts: false
  roles:
    - role: winnode
      winnode_action: reset
