---
- name: Declare the load job
  ansible.builtin.set_fact:
    __poolwatch_jobs: "{{ __poolwatch_jobs | default({}) | combine({'load': __poolwatch_jobs_settings if poolwatch_jobs_stalled | bool else none}) }}"
