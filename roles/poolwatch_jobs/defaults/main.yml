---
poolwatch_jobs_stalled: true
poolwatch_jobs_stalled_minutes: 30
poolwatch_jobs_stalled_percent: 5
poolwatch_jobs_interval_minutes: 1
poolwatch_jobs_transform: true
