"""The settings of a cron job whose only one is `poolwatch_jobs_interval_minutes`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from poolwatch import settings_file

_DEFAULTS = {"format": 1, "interval_minutes": 1}
_check = settings_file.Checker("poolwatch_jobs")


@dataclass(frozen=True)
class Settings:
    interval: int


def load(job: str, path: Path | None = None) -> Settings:
    return parse(settings_file.read(job, path))


def parse(given: object) -> Settings:
    return Settings(_check.interval(_check.over(_DEFAULTS, given)["interval_minutes"]))
