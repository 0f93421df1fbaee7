---
- name: Puppet will leave poolwatch's files alone
  puppet_handover:
    step: "{{ 'take_over' if poolwatch_puppet_mode == 'take_over' else 'coexist' }}"
    reason: "{{ poolwatch_puppet_reason }}"
    timeout: "{{ poolwatch_puppet_timeout }}"
  when: poolwatch_puppet_mode in ['coexist', 'take_over']
