"""The schedds and execute points that the pool should have, as the heartbeat of `ads` tells every host."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

# Why a schedd gave no answer.
DOWN = "it is down, and has left the collector"
UNLISTED = "it runs, but the collector does not list it"
UNREACHABLE = "it is down, or cannot be reached: nothing answers at its address"

# A shared port daemon hangs up on a call for a daemon that has ended, which HTCondor words as a fault of security.
_NOBODY_THERE = re.compile(r"SECMAN:20(07|11)|CEDAR:6001")

# Any execute point can forge an ad, and these names go into commands that an admin pastes.
_NAME = re.compile(r"\w[\w.@+-]{0,254}", re.ASCII)

OF_THE_ABSENT = (
    *("Name", "Schedds", "InaccessibleSchedds", "AbsentSchedds", "AbsentScheddsSince"),
    *("AbsentExecutePoints", "AbsentExecutePointsSince"),
)


class Roster(NamedTuple):
    schedds: Sequence[str] = ()
    inaccessible: Sequence[str] = ()  # the schedds that gave the last cycle no answer
    absent_schedds: Mapping[str, int] = {}  # since when the collector has not listed each
    execute_points: int | None = None
    absent_execute_points: Mapping[str, int] = {}
    grace: int = 0  # an execute point may be absent that long because it, or the collector, restarts

    @classmethod
    def of(cls, beat: Mapping[str, Any]) -> Roster:
        return cls(
            names(beat.get("Schedds")),
            names(beat.get("InaccessibleSchedds")),
            _since(beat, "AbsentSchedds"),
            _whole(beat.get("ExecutePoints")),
            _since(beat, "AbsentExecutePoints"),
            _whole(beat.get("AbsenceGrace")) or 0,
        )

    def as_attributes(self) -> dict[str, Any]:
        return {
            "Schedds": list(self.schedds),
            "InaccessibleSchedds": list(self.inaccessible),
            "AbsentSchedds": list(self.absent_schedds),
            "AbsentScheddsSince": list(self.absent_schedds.values()),
            "ExecutePoints": self.execute_points,
            "AbsentExecutePoints": list(self.absent_execute_points),
            "AbsentExecutePointsSince": list(self.absent_execute_points.values()),
            "AbsenceGrace": self.grace,
        }

    def missing_from(self, listed: Collection[str]) -> dict[str, str]:
        """With the reason. A collector that has restarted lists no schedd for some minutes, though each answers."""
        return {
            name: UNLISTED if name in self.absent_schedds and name not in self.inaccessible else DOWN
            for name in self.schedds
            if name not in listed
        }


def names(given: object) -> list[str]:
    return [each for each in _items(given) if isinstance(each, str) and _NAME.fullmatch(each)]


def in_plain_words(error: str) -> str:
    """Of a schedd that the collector lists, as it does for 15 minutes after a crash."""
    return UNREACHABLE if _NOBODY_THERE.search(error) else error


def _items(given: object) -> Iterable[Any]:
    return given if isinstance(given, list) else ()


def _whole(given: object) -> int | None:
    return given if isinstance(given, int) and 0 <= given < 2**32 else None


def _since(beat: Mapping[str, Any], attribute: str) -> dict[str, int]:
    pairs = zip(_items(beat.get(attribute)), _items(beat.get(f"{attribute}Since")))
    return {name: since for name, since in pairs if names([name]) and _whole(since)}
