"""Learn which schedds and execute points the pool should have. Each is expected until an admin retires it.

A schedd is the pool's own if its host's master reports to this collector, which that of a flocking one does not.
An execute point counts if its slots show poolwatch's drop-in, which those of a glidein do not.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from poolwatch import storage
from poolwatch.ads.sources import Source
from poolwatch.condor import collector, tools
from poolwatch.installation import STATE_DIR
from poolwatch.jobs.memory import USES_CGROUPS
from poolwatch.publishing import roster
from poolwatch.publishing.roster import Roster

# Apart from the memory of the sources, which an older release must be able to read after a rollback.
PATH = STATE_DIR / "ads-members.json"

_IS_DEPLOYED = f"{USES_CGROUPS} =!= undefined"


@dataclass(frozen=True)
class Members:
    """For each, since when the collector has not listed it, or None."""

    schedds: dict[str, int | None] = field(default_factory=dict)
    execute_points: dict[str, int | None] = field(default_factory=dict)

    @classmethod
    def of(cls, published: Roster) -> Members:
        """For when the file was lost. The execute points that are present are learnt again."""
        schedds = {name: published.absent_schedds.get(name) for name in published.schedds}
        return cls(schedds, dict(published.absent_execute_points))

    def as_roster(self, sources: Sequence[Source], grace: int) -> Roster:
        answered = {source.name for source in sources if not source.is_ce and not source.problem}
        schedds, points = sorted(self.schedds), self.execute_points
        silent = [name for name in schedds if name not in answered]
        return Roster(schedds, silent, absent(self.schedds), len(points), absent(points), grace)


def load(path: Path = PATH) -> Members | None:
    content = storage.load(path)
    return Members(content["schedds"], content["execute_points"]) if content else None


def save(members: Members, path: Path = PATH) -> None:
    storage.save(path, vars(members))


def absent(members: Mapping[str, int | None]) -> dict[str, int]:
    return {name: since for name, since in sorted(members.items()) if since}


def newcomers(known: Collection[str], sources: Sequence[Source]) -> list[Source]:
    """The schedds that may be the pool's own. One that has never answered is only an ad."""
    return [each for each in sources if not each.is_ce and each.last_good and each.name not in known]


def schedds_after(
    known: Mapping[str, int | None], sources: Sequence[Source], masters: Collection[str], now: int
) -> dict[str, int | None]:
    own = roster.names([each.name for each in newcomers(known, sources) if each.machine.lower() in masters])
    listed = {each.name for each in sources if not each.is_ce and not each.unlisted_since}
    return {name: None if name in listed else known.get(name) or now for name in (*known, *own)}


def execute_points_after(known: Mapping[str, int | None], seen: Mapping[str, bool], now: int) -> dict[str, int | None]:
    """`seen` says of each whether it has the drop-in. One from which poolwatch was removed is forgotten."""
    gone = {name: since or now for name, since in known.items() if name not in seen}
    return {**gone, **dict.fromkeys(roster.names([name for name, is_deployed in seen.items() if is_deployed]))}


def masters_of(pool: str, sources: Sequence[Source]) -> set[str]:
    if not sources:
        return set()
    among = tools.among("Machine", [each.machine for each in sources])
    command = ["condor_status", "-pool", pool, "-master", "-constraint", among]
    return {name for (name,) in tools.rows(command, ["toLower(Machine)"], collector.TIMEOUT)}


def execute_points_in(pool: str, missed: Collection[str]) -> dict[str, bool]:
    """The collector sends one slot of each that was deployed to, or that is missed."""
    where = f"SlotID == 1 && DynamicSlot =!= true && ({_IS_DEPLOYED} || {tools.among('Machine', missed)})"
    command = ["condor_status", "-pool", pool, "-constraint", where]
    rows = tools.rows(command, ["toLower(Machine)", _IS_DEPLOYED], collector.TIMEOUT)
    return dict(sorted((name, bool(is_deployed)) for name, is_deployed in rows if isinstance(name, str)))
