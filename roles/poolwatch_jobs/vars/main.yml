---
__poolwatch_jobs_settings:
  stalled_minutes: "{{ poolwatch_jobs_stalled_minutes }}"
  stalled_percent: "{{ poolwatch_jobs_stalled_percent }}"
  interval_minutes: "{{ poolwatch_jobs_interval_minutes }}"
