---
- name: An ordinary user's job records the slot attributes
  condor_canary_job:
    attributes: "{{ __poolwatch_attrs_recorded }}"
    history_length: "{{ poolwatch_attrs_history_length }}"
    user: "{{ poolwatch_attrs_canary_user }}"
    run: "{{ __poolwatch_attrs_may_run | default(true) and poolwatch_attrs_canary | bool and __poolwatch_attrs_history.running | default(true) }}"
    submit: "{{ poolwatch_attrs_canary_submit }}"
    timeout: "{{ poolwatch_attrs_canary_timeout }}"
  tags: [verify]
