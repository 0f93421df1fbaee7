---
- name: The host has a plan
  poolwatch_plan:
    roles: [ads]
    play: "{{ __poolwatch_play | default(omit) }}"
    pool: "{{ __poolwatch_pool | default(omit) }}"
    only: "{{ __poolwatch_only | default(omit) }}"
  register: __poolwatch_plan
  tags: [always]

- name: Cron publishes the ads
  ansible.builtin.include_role:
    name: poolwatch_cron
  when: __poolwatch_plan.cron is not none
  tags: [always]

- name: The chosen exporters have metric definitions
  condor_metrics:
    exporters: "{{ __poolwatch_plan.metrics }}"
    types: "{{ __poolwatch_preflight.settings.ads.ad_types | default([]) if __poolwatch_plan.metrics else [] }}"
    deploy: "{{ __poolwatch_plan.deploy }}"
    ignore_puppet: "{{ __poolwatch_plan.ignore_puppet }}"
  when: __poolwatch_plan.metrics is not none
  register: __poolwatch_metrics
