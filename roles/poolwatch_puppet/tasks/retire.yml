---
- name: The named cron entries are gone
  puppet_handover:
    step: retire
    cron: "{{ poolwatch_puppet_remove_cron }}"
  register: __poolwatch_puppet_retired
  when: poolwatch_puppet_mode != 'report' and poolwatch_puppet_remove_cron | length > 0
