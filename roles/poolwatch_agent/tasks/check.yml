---
# Each role declares its cron job in __poolwatch_jobs, so that one call to the host serves them all.
- name: The program can run here, and accepts the cron jobs' settings
  poolwatch_release:
    python: "{{ poolwatch_agent_python }}"
    check_settings: "{{ __poolwatch_jobs | default({}) }}"
  check_mode: true
  changed_when: false
  diff: false
  register: __poolwatch_agent_check
