"""The cron job that publishes what is idle, and why."""

from poolwatch.cron_jobs import CronJob

CRON_JOB = CronJob(role="jobs", switches=("pool",), settings=("interval_minutes",))
