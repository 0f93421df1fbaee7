---
- name: The host has a plan
  poolwatch_plan:
    roles: [agent]
    play: "{{ __poolwatch_play | default(omit) }}"
    pool: "{{ __poolwatch_pool | default(omit) }}"
    only: "{{ __poolwatch_only | default(omit) }}"
  register: __poolwatch_plan
  tags: [always]

- name: The program is installed for users
  poolwatch_release:
    python: "{{ __poolwatch_plan.python }}"
    deploy: "{{ __poolwatch_plan.deploy }}"
    ignore_puppet: "{{ __poolwatch_plan.ignore_puppet }}"
  when: __poolwatch_plan.program_for_users
  register: __poolwatch_program

- name: The program may publish, and cron runs it
  ansible.builtin.include_role:
    name: poolwatch_cron
  when: __poolwatch_plan.cron is not none
  tags: [always]
