---
- name: No setting has changed but those that poolwatch set
  puppet_handover:
    step: compare
  when: poolwatch_puppet_mode in ['coexist', 'take_over']
