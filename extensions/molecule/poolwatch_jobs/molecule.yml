---
scenario:
  name: poolwatch_jobs
