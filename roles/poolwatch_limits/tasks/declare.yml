---
- name: Declare the limits job
  ansible.builtin.set_fact:
    __poolwatch_jobs: "{{ __poolwatch_jobs | default({}) | combine({'limits': __poolwatch_limits_settings if __poolwatch_limits_probes_here else none}) }}"
