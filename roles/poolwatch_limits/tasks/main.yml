---
- name: The host has a plan
  poolwatch_plan:
    roles: [limits]
    play: "{{ __poolwatch_play | default(omit) }}"
    pool: "{{ __poolwatch_pool | default(omit) }}"
    only: "{{ __poolwatch_only | default(omit) }}"
  register: __poolwatch_plan
  tags: [always]

- name: Cron probes the volumes and licence servers
  ansible.builtin.include_role:
    name: poolwatch_cron
  when: __poolwatch_plan.cron is not none
  tags: [always]

- name: Claims on the limits are checked at submit, and not reused
  ansible.builtin.import_role:
    name: poolwatch_drop_ins

- name: A host that only probes has published
  poolwatch_new_limits:
  when: __poolwatch_plan.new_limits == 'probe' and not ansible_check_mode

- name: The negotiator has the new limits, each with its first figure
  poolwatch_new_limits:
    limits: "{{ __poolwatch_preflight.settings.limits.negotiator }}"
    probed_elsewhere: "{{ __poolwatch_plan.probed_elsewhere }}"
    deploy: "{{ __poolwatch_plan.deploy }}"
    ignore_puppet: "{{ __poolwatch_plan.ignore_puppet }}"
  when: __poolwatch_plan.new_limits == 'apply' and __poolwatch_preflight.has_new_limits | default(false)
  register: __poolwatch_new_limits
