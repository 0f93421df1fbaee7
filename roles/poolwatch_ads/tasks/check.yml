---
- name: Have the program check its settings
  ansible.builtin.import_role:
    name: poolwatch_agent
    tasks_from: check
  vars:
    __poolwatch_agent_settings:
      ads: "{{ __poolwatch_ads_settings }}"
