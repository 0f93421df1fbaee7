---
- name: Cron runs the jobs that the inventory asks for, and no others
  poolwatch_cron_jobs:
    jobs: "{{ __poolwatch_jobs | default({}) }}"
  register: __poolwatch_agent_schedule
