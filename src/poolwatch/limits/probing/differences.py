"""Remember since when the negotiator has not followed each limit, and tell a lasting difference from a deploy."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from poolwatch import storage
from poolwatch.condor import limits_in_force
from poolwatch.condor.collector import Ad
from poolwatch.condor.limits_in_force import InForce
from poolwatch.condor.negotiator import Knob
from poolwatch.installation import STATE_DIR

MEMORY = STATE_DIR / "limits-differences.json"

# A deploy takes a limit from the negotiator just before its probe stops, and gives it a new one in its very last step.
LASTING, LASTING_IF_NEW = 180, 3600
_FORGOTTEN_AFTER = 900  # without a cycle: the limits may have been removed, and be new again


class Seen(NamedTuple):
    was_ours: bool = False
    since: int | None = None
    attributes: Mapping[str, object] = {}  # for the ad, once the difference has lasted


def after_reading(before: Seen, in_force: InForce | None, now: int) -> Seen:
    if in_force is None:
        return before
    if in_force.is_ours:
        return Seen(was_ours=True)
    since = min(before.since or now, now)
    if not in_force.is_overridden and now - since < (LASTING if before.was_ours else LASTING_IF_NEW):
        return Seen(before.was_ours, since)
    found = {"InForce": in_force.value, "SetAt": in_force.source, "Overridden": in_force.is_overridden}
    return Seen(before.was_ours, since, {"DiffersSince": since, **found})


class Differences:
    def __init__(self, names: Iterable[str], knobs: Mapping[str, Knob] | None, now: int) -> None:
        memory, self._now = storage.load(MEMORY) or {}, now
        before = memory.get("seen", {}) if now - memory.get("time", 0) < _FORGOTTEN_AFTER else {}
        self.in_force = {name: limits_in_force.of(name, knobs) if knobs else None for name in names}
        self._seen = {
            name: after_reading(Seen(*before.get(name, ())), each, now) for name, each in self.in_force.items()
        }

    def attributes(self, name: str) -> Ad:
        in_force = self.in_force.get(name)
        return {"InForce": in_force and in_force.value, **self._seen.get(name, Seen()).attributes}

    def save(self) -> None:
        storage.save(MEMORY, {"time": self._now, "seen": self._seen})
