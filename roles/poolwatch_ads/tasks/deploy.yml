---
- name: Install the program
  ansible.builtin.import_role:
    name: poolwatch_agent
    tasks_from: program

- name: Let it publish
  ansible.builtin.import_role:
    name: poolwatch_agent
    tasks_from: publisher

- name: Cron publishes the ads
  poolwatch_cron_job:
    name: ads
    settings: "{{ __poolwatch_ads_settings }}"
  register: __poolwatch_ads_job

- name: The chosen exporters have metric definitions
  condor_metrics:
    exporters: "{{ poolwatch_ads_metrics }}"
    types: "{{ __poolwatch_ads_job.settings.ad_types | default([]) }}"
