"""Findings of `health` on schedds and execute points: one for a cause, however many cron jobs and collectors met it."""

from __future__ import annotations

import re
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import schedds
from poolwatch.publishing import health, roster
from poolwatch.publishing.health import Finding, Level
from poolwatch.publishing.roster import DOWN, UNLISTED, UNREACHABLE, Roster

Beat = dict[str, Any]

_OF_A_SCHEDD = re.compile(r"schedd (\S+): (.*)")
_MOST_NAMED, _TIMEOUT = 5, 10

# A schedd tells a collector that has restarted of itself within five minutes.
_TIME_TO_REPORT = 900

_ALL_NAMES = "condor_status -subsystem PoolwatchHeartbeat -constraint 'Job == \"ads\"' -af AbsentExecutePoints"


class Absences:
    def __init__(self) -> None:
        self._rosters: dict[str, Roster] = {}  # by central manager
        self._down: set[str] = set()
        self._just_left: set[str] = set()
        self._unlisted: dict[str, dict[str, int]] = {}  # by schedd and central manager, since when
        self._failing: dict[str, dict[str, str]] = {}  # by schedd and cron job, why
        self._overdue: set[str] = set()  # execute points

    def of_collector(self, address: str, beats: Sequence[Beat]) -> list[Beat]:
        listed = schedds.in_the_collector(Selection(pool=address, timeout=_TIMEOUT))
        return self.take(beats, listed, time.time())

    def take(self, beats: Sequence[Beat], listed: Collection[str], now: float) -> list[Beat]:
        """Gives the heartbeats back without what they say of schedds."""
        fresh = [beat for beat in beats if not health.is_stale(now - beat["LastHeardFrom"], beat["Interval"])]
        of_ads = [beat for beat in fresh if beat.get("Job") == "ads"]
        for beat in of_ads:
            self._take_roster(beat, listed)
        for beat in fresh:
            for name, why in _of_schedds(beat).items():
                if why in (DOWN, UNLISTED, UNREACHABLE) and of_ads and beat not in of_ads:
                    continue  # `ads` has the latest word
                if name not in listed and (why == DOWN or name in self._just_left):
                    self._down.add(name)
                elif why != DOWN:  # or else it is back
                    self._failing.setdefault(name, {})[beat["Name"]] = why
        return [self._without_schedds(beat) for beat in beats]

    def _take_roster(self, beat: Beat, listed: Collection[str]) -> None:
        manager = beat["Name"].partition("@")[2]
        told = self._rosters[manager] = Roster.of(beat)
        for name, why in told.missing_from(listed).items():
            if why == UNLISTED:
                self._unlisted.setdefault(name, {})[manager] = told.absent_schedds[name]
            else:
                (self._down if name in told.inaccessible else self._just_left).add(name)
        due = beat["LastHeardFrom"] - told.grace
        self._overdue.update(name for name, since in told.absent_execute_points.items() if since <= due)

    def _without_schedds(self, beat: Beat) -> Beat:
        """A heartbeat has room for only so many problems."""
        others = [problem for problem in beat["Problems"] if not _OF_A_SCHEDD.match(problem)]
        unnamed = beat["SourcesFailed"] - len(beat["Problems"]) - len(self._down - _of_schedds(beat).keys())
        return {**beat, "Problems": others, "SourcesFailed": len(others) + max(unnamed, 0)}

    def findings(self, now: float) -> list[Finding]:
        """Those that are OK name what may only be restarting."""
        names = sorted({*self._down, *self._failing, *self._unlisted, *self._just_left})
        found = [Finding(level, f"schedd {name}", said) for name in names for level, said in [self._of(name, now)]]
        if self._overdue:
            found.append(Finding(Level.WARNING, "execute points", self._of_overdue()))
        absent = {name for told in self._rosters.values() for name in told.absent_execute_points}
        if lately := sorted(absent - self._overdue):
            said = f"{_some(lately)} left the collector a moment ago, perhaps for a restart"
            found.append(Finding(Level.OK, "execute points", said))
        return found

    def _of(self, name: str, now: float) -> tuple[Level, str]:
        safe = next(iter(roster.names([name])), "NAME")
        if name in self._down:
            expecting = {manager: told.absent_schedds.get(name) for manager, told in self._rosters.items()}
            managers = [manager for manager, told in self._rosters.items() if name in told.schedds] or list(expecting)
            return Level.WARNING, (
                f"{DOWN}{_since(expecting.values())}. Its jobs are in no figure. Start it with"
                f" `condor_on -schedd -name {safe.rpartition('@')[2]}`, or start HTCondor on its host."
                f" If it is gone for good, {_retire([safe], managers)}"
            )
        if failing := self._failing.get(name):
            jobs = ", ".join(sorted(failing))
            return Level.WARNING, (
                f"{failing[min(failing)]}. Its jobs are in no figure of {jobs}. Try `condor_q -name {safe} -totals`"
                " there, and read the SchedLog on its host"
            )
        if unlisted := self._unlisted.get(name):
            said = f"{UNLISTED} on {' and '.join(sorted(unlisted))}"
            if now - min(unlisted.values()) < _TIME_TO_REPORT:
                return Level.OK, f"{said} yet, as after a collector's restart"
            return Level.WARNING, (
                f"{said}{_since(unlisted.values())}. Its SchedLog says why. If it has moved to another pool,"
                f" {_retire([safe], unlisted)}"
            )
        return Level.OK, "it left the collector a moment ago, perhaps for a restart"

    def _of_overdue(self) -> str:
        names, absent = sorted(self._overdue), {m: told.absent_execute_points for m, told in self._rosters.items()}
        managers = [manager for manager, missed in absent.items() if self._overdue & missed.keys()]
        since = _since([missed.get(name) for missed in absent.values() for name in names])
        are_few = len(names) <= _MOST_NAMED
        typed = names if are_few else ["NAME"]
        return (
            f"{_some(names)} left the collector{since}. Start {'it' if len(names) == 1 else 'each'} with"
            f" `condor_on -startd -name {' -name '.join(typed)}`, or start HTCondor on its host."
            f" If it is gone for good, {_retire(typed, managers)}{'' if are_few else f'. `{_ALL_NAMES}` lists them'}"
        )


def _of_schedds(beat: Mapping[str, Any]) -> dict[str, str]:
    return {found[1]: found[2] for found in map(_OF_A_SCHEDD.match, beat["Problems"]) if found}


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)


def _since(times: Collection[int | None]) -> str:
    first = min(filter(None, times), default=None)
    return time.strftime(" (since %Y-%m-%d %H:%M)", time.localtime(first)) if first else ""


def _retire(names: Sequence[str], managers: Collection[str]) -> str:
    where = " and ".join(sorted(managers)) or "each central manager"
    return f"run `poolwatch ads retire {' '.join(names)}` as root on {where}"
