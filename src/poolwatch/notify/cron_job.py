"""The cron job that mails the digests."""

from poolwatch.cron_jobs import CronJob

_OF_MAIL: tuple[str, ...] = ("admins", "from", "addresses", "opt_out", "least_hours", "held_minutes", "templates")
_OF_MAIL += ("least_core_hours", "alarm_minutes")

CRON_JOB = CronJob(
    role="jobs", switches=("mail",), settings=("mail", *(f"mail_{name}" for name in _OF_MAIL), "interval_minutes")
)
