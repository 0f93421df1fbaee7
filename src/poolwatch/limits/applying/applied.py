"""What this central manager has told its negotiator, in `limits apply`'s own file, and what came of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import NamedTuple

from poolwatch import storage
from poolwatch.condor import collector, limits_in_force, negotiator
from poolwatch.condor.limits_in_force import InForce
from poolwatch.condor.negotiator import Knob
from poolwatch.errors import CollectorUnreachableError
from poolwatch.installation import ADMIN_DIR
from poolwatch.limits import settings
from poolwatch.limits.applying.negotiator_config import Value
from poolwatch.limits.settings import Settings

MEMORY = ADMIN_DIR / "limits-values.json"


class Memory(NamedTuple):
    latest: Mapping[str, Value]
    given: Mapping[str, Value]  # the same amounts, from the probe whose expiry is in the limits file
    told: str | None  # that file's text, once the negotiator has been reconfigured


def load() -> Memory:
    stored = storage.load(MEMORY) or {}
    latest, given = ({name: Value(**each) for name, each in stored.get(key, {}).items()} for key in ("values", "given"))
    return Memory(latest, given or latest, stored.get("told"))


def save(memory: Memory) -> None:
    latest, given = ({name: asdict(value) for name, value in each.items()} for each in (memory.latest, memory.given))
    storage.save(MEMORY, {"values": latest, "given": given, "told": memory.told})


def by_name() -> dict[str, tuple[str, float | None, int | None]]:
    deployed = settings.load()
    return {} if deployed.shadow or not deployed.limits else reported(deployed, load(), limit_knobs())


def limit_knobs() -> dict[str, Knob] | None:
    """Through this host's collector, or else through the pool's."""
    try:
        return negotiator.limit_knobs(collector.own())
    except CollectorUnreachableError:
        return negotiator.limit_knobs(None)


def reported(
    deployed: Settings, memory: Memory, knobs: Mapping[str, Knob] | None
) -> dict[str, tuple[str, float | None, int | None]]:
    """Each limit's kind, the negotiator's value, and when it falls to its floor.

    For a negotiator that does not answer, that is the last time that it was given: the alert must not end.
    """
    found = {}
    for limit in deployed.limits:
        given = memory.given.get(limit.name) if memory.told else None
        unknown = InForce(None, expiry=given.heard + deployed.lifetime if given else 0)
        in_force = limits_in_force.of(limit.name, knobs) if knobs else unknown
        found[limit.name] = limit.ad_attributes()["Kind"], in_force.value, in_force.expiry
    return found
