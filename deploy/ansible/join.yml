- name: Join the Windows nodes
  hosts: windows_nodes
  gather_facts: false
  strategy: free  # no host waits for another's restart
  roles:
    - role: winnode
      winnode_action: join
