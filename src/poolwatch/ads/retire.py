"""`ads retire`: stop expecting a schedd or an execute point. One that comes back is expected again."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from poolwatch.ads import members, memory, publish
from poolwatch.ads.members import Members
from poolwatch.ads.settings import Settings
from poolwatch.errors import PoolwatchError
from poolwatch.hostnames import same_host
from poolwatch.publishing.cycle import Cycle, Report
from poolwatch.spelling import did_you_mean, nearest

SCHEDD, EXECUTE_POINT = "schedd", "execute point"

Member = tuple[str, str]  # what it is, and its name


def remembered() -> set[Member]:
    """Also the schedds that flock here."""
    known, read = members.load() or Members(), memory.load() or memory.Memory([], [])
    schedds = [*known.schedds, *(source.name for source in read.sources if not source.is_ce)]
    return {*((SCHEDD, name) for name in schedds), *((EXECUTE_POINT, name) for name in known.execute_points)}


def named(word: str, known: Collection[Member]) -> set[Member]:
    if not known:
        raise PoolwatchError("this host expects no schedd or execute point: run this on a central manager")
    found = {each for each in known if same_host(each[1], word)}
    if len(names := sorted({name.lower() for _, name in found})) > 1:
        raise PoolwatchError(f"{word} may be {' or '.join(names)}: give the whole name")
    if not found:
        meant = did_you_mean(nearest(word, (name for _, name in known)))
        raise PoolwatchError(f"this host expects no schedd or execute point called {word!r}{meant}")
    return found


def forget(cycle: Cycle, settings: Settings, retired: Sequence[Member]) -> Report:
    """A cycle follows, which tells the collector, and learns again of any that is still there."""
    if known := members.load():
        schedds = {name: since for name, since in known.schedds.items() if (SCHEDD, name) not in retired}
        points = {name: since for name, since in known.execute_points.items() if (EXECUTE_POINT, name) not in retired}
        members.save(Members(schedds, points))
    if read := memory.load():
        kept = [source for source in read.sources if source.is_ce or (SCHEDD, source.name) not in retired]
        memory.save(replace(read, sources=kept))
    return publish.publish(cycle, settings)
