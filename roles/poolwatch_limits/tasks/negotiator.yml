---
- name: The negotiator reads the limits before each cycle, and has their floors
  condor_config:
    name: 99_poolwatch-limits.conf
    daemon: negotiator
    state: "{{ 'present' if __poolwatch_limits_checked.negotiator | default({}) else 'absent' }}"
    include: "{{ __poolwatch_limits_checked.limits_file | default(omit) }}"
    formulas: "{{ __poolwatch_limits_checked.negotiator | default({}) }}"
    settings:
      NEGOTIATOR_READ_CONFIG_BEFORE_CYCLE: true
