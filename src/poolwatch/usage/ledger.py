"""What the cron job remembers of one schedd: each user's totals by the hour, and where it stopped reading."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from poolwatch.jobs.sources.history import Cursor
from poolwatch.jobs.use import Use
from poolwatch.usage import totals
from poolwatch.usage.totals import HOUR, Totals

DAY, WEEK = 24 * HOUR, 7 * 24 * HOUR

_NOTHING = totals.summed([])


@dataclass
class Ledger:
    complete_since: float  # jobs that ended before this may be missing
    last_read: float = 0
    cursor: Cursor = field(default_factory=Cursor)
    hours: dict[str, dict[str, Totals]] = field(default_factory=dict)  # by user, and by the hour as text

    @classmethod
    def of_data(cls, data: dict[str, Any]) -> Ledger:
        return cls(data["complete_since"], data["last_read"], Cursor(data["marks"]), data["hours"])

    def as_data(self) -> dict[str, Any]:
        kept = {"complete_since": self.complete_since, "last_read": self.last_read, "hours": self.hours}
        return {**kept, "marks": self.cursor.newest}


class News:
    """The jobs of one read, newest first. They enter a ledger together with their cursor, or not at all."""

    def __init__(self, now: float) -> None:
        self._now, self._last_ends = now, deque[float](maxlen=10)  # several, since jobs end only nearly in order
        self._hours: dict[tuple[str, str], Totals] = {}
        self.jobs = 0

    def add(self, job: Use) -> None:
        ended, user = min(job.ended or self._now, self._now), job.user or job.owner
        self._last_ends.append(ended)
        if user:
            key = user, str(int(ended // HOUR))
            self._hours[key] = totals.summed([self._hours.get(key, _NOTHING), totals.of_job(job)])

    def enter(self, ledger: Ledger, cursor: Cursor, is_whole: bool) -> None:
        for (user, hour), sums in self._hours.items():
            own = ledger.hours.setdefault(user, {})
            own[hour] = [round(each, 6) for each in totals.summed([own.get(hour, _NOTHING), sums])]
        ledger.cursor, ledger.last_read = cursor, self._now
        if not is_whole:
            ledger.complete_since = max([ledger.complete_since, *self._last_ends])


def note_rotation(ledger: Ledger, read_before: float, history_begins: float | None) -> None:
    """A history that begins after the read before this one has lost what lay between."""
    if history_begins and history_begins > read_before:
        ledger.complete_since = max(ledger.complete_since, history_begins)


def forget_old(ledger: Ledger, now: float) -> None:
    kept = {user: _since(hours, now - WEEK) for user, hours in ledger.hours.items()}
    ledger.hours = {user: hours for user, hours in kept.items() if hours}


def _since(hours: dict[str, Totals], moment: float) -> dict[str, Totals]:
    return {hour: sums for hour, sums in hours.items() if int(hour) >= moment // HOUR}


def of_user(ledger: Ledger, user: str, since: float) -> dict[str, float | None]:
    """From the start of the hour that holds that moment."""
    return totals.figures(totals.summed(_since(ledger.hours[user], since).values()))
