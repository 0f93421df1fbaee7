"""The most that one job can get in a pool, which bounds any request that is advised."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from poolwatch.condor import tools
from poolwatch.condor.tools import number, text

_TIMEOUT = 10


class Largest(NamedTuple):
    """Sizes are in MiB, and what is unknown is None."""

    memory: float | None = None
    disk: float | None = None
    cpus: float | None = None


def of_pool(pool: str | None, timeout: float) -> Largest:
    """Where glideins come and go, that is unknown."""
    command = ["condor_status", *tools.option("-pool", pool), "-constraint", "DynamicSlot =!= true"]
    sizes = ["(TotalSlotMemory ?: Memory)", "(TotalSlotDisk ?: Disk) / 1024", "(TotalSlotCpus ?: Cpus)"]
    rows = list(tools.rows(command, [text("GLIDEIN_Site"), *map(number, sizes)], timeout))
    if not rows or any(row[0] for row in rows):
        return Largest()
    return Largest(*(max(size or 0 for size in column) or None for column in list(zip(*rows))[1:]))


def on_demand(pool: str | None) -> Callable[[], Largest]:
    """For advice, which asks only when it would raise a request."""

    @cache
    def ask() -> Largest:
        try:
            return of_pool(pool, _TIMEOUT)
        except tools.ToolError:
            return Largest()

    return ask
