"""What `notify` keeps of the answers of `why` and `health`, each of which it asks only now and then."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from poolwatch import __version__, storage
from poolwatch.installation import STATE_DIR
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import schedds
from poolwatch.notify import alarms
from poolwatch.notify.findings import Data, Finding
from poolwatch.notify.settings import Settings
from poolwatch.publishing import checkup
from poolwatch.workers import Failure, Workers

# Apart from the rest of its memory, which release 0.2.0 must still read after a rollback.
PATH = STATE_DIR / "notify-watch.json"

TROUBLES_EVERY, HEALTH_EVERY = 1800, 300
_AT_ONCE, _TIMEOUT = 2, 30

# From a schedd, its `troubles` that have lasted so many seconds, and its jobs that are `looping`.
Why = Callable[[Selection, float], Data]


@dataclass
class Watch:
    """If it is lost, only time is."""

    by: str = __version__
    queues: dict[str, Data] = field(default_factory=dict)  # for each schedd, when it was asked and what it gave
    checked: float = 0
    failing: dict[str, float] = field(default_factory=dict)  # when each cause of an alarm was first seen

    @classmethod
    def load(cls) -> Watch:
        stored = storage.load(PATH) or {}
        return cls(**stored) if stored.get("by") == __version__ else cls()

    def save(self) -> None:
        storage.save(PATH, vars(self))

    def ask_why(self, why: Why, everyone: Selection, names: Sequence[str], settings: Settings, until: float) -> bool:
        """Those that are due, two at a time, and at least once if that moment has not passed. Whether all have been.

        In workers, since matching cannot be stopped otherwise.
        """
        now, every = time.time(), min(TROUBLES_EVERY, settings.least_interval)
        known = self.queues = {name: self.queues.get(name, {"asked": 0}) for name in names}
        due = [name for name in names if not 0 <= now - known[name]["asked"] < every]
        due.sort(key=lambda name: known[name]["asked"])
        while due and time.monotonic() < until:
            workers: Workers[str, Data] = Workers(_TIMEOUT, time.monotonic() + _TIMEOUT + 1)
            for name in due[:_AT_ONCE]:
                workers.add(name, partial(why, replace(everyone, schedd=name), settings.held_for))
            for name, answer in workers.gather(_TIMEOUT + 5):
                known[name] = {"asked": now, **({"problem": answer.reason} if isinstance(answer, Failure) else answer)}
            del due[:_AT_ONCE]
        return all(each["asked"] for each in known.values())

    @property
    def unseen(self) -> dict[str, str]:
        return {schedds.called(name): each["problem"] for name, each in self.queues.items() if "problem" in each}

    def ask_health(self, host: str, now: float) -> dict[str, Finding]:
        """A cause has lasted only from a check that was not long ago."""
        found = alarms.of(checkup.run(None, checkup.last_cycles()).findings, host)
        before = self.failing if 0 <= now - self.checked < alarms.OVER_AFTER + HEALTH_EVERY else {}
        self.checked, self.failing = now, {cause: before.get(cause, now) for cause in found}
        return found
