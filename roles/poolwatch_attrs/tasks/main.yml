---
- name: The host has a plan
  poolwatch_plan:
    roles: [attrs]
    play: "{{ __poolwatch_play | default(omit) }}"
    pool: "{{ __poolwatch_pool | default(omit) }}"
    only: "{{ __poolwatch_only | default(omit) }}"
  register: __poolwatch_plan
  tags: [always]

- name: Slots carry the site's attributes, and jobs record them
  ansible.builtin.import_role:
    name: poolwatch_drop_ins

- name: The collector shows the slot attributes, also where the run only verifies
  condor_drop_ins:
    slot_attributes: "{{ __poolwatch_plan.slot_attributes }}"
  when: __poolwatch_plan.slot_attributes | length > 0 and 'verify' in ansible_run_tags and not ansible_check_mode
  register: __poolwatch_slots
  tags: [verify]

- name: An ordinary user's job asks for the slot attributes, and the canary, if it is on, records them
  condor_canary_job:
    attributes: "{{ __poolwatch_plan.canary.attributes }}"
    history_length: "{{ __poolwatch_plan.canary.history_length }}"
    user: "{{ __poolwatch_plan.canary.user }}"
    run: >-
      {{ __poolwatch_plan.canary.run
         and (not __poolwatch_plan.drop_ins or 'schedd' in __poolwatch_drop_ins.running | default(['schedd'])) }}
    submit: "{{ __poolwatch_plan.canary.submit }}"
    timeout: "{{ __poolwatch_plan.canary.timeout }}"
  when: __poolwatch_plan.canary is not none and not ansible_check_mode
  register: __poolwatch_canary
  tags: [verify]
