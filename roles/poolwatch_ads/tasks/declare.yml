---
- name: Declare the ads job
  ansible.builtin.set_fact:
    __poolwatch_jobs: "{{ __poolwatch_jobs | default({}) | combine({'ads': __poolwatch_ads_settings if poolwatch_ads_enabled | bool else none}) }}"
