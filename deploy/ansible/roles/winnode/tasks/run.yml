# The sources go on stdin, which is neither a command line nor a file. The report says how it went.
- name: Run winnode {{ winnode_action }}
  action: "{{ _winnode_module }}"
  args:
    argv: "{{ _winnode_program + _winnode_verb + (['-'] if _winnode_documents else []) + _winnode_target + ['--json'] }}"
    stdin: "{{ _winnode_stdin if _winnode_documents else omit }}"
    expand_argument_vars: "{{ false if _winnode_simulated else omit }}"
  register: _winnode_run
  check_mode: false
  changed_when: false
  failed_when: false
  ignore_errors: true
  ignore_unreachable: true
  no_log: true

- name: Keep its reply
  ansible.builtin.set_fact:
    winnode_result: "{{ _winnode_reply }}"
    _winnode_runs: "{{ _winnode_attempt }}"
