"""Gather what `limits explain --since` adds: a limit's past, from this host's record."""

from __future__ import annotations

import time
from typing import Any

from poolwatch.condor import collector
from poolwatch.limits import settings
from poolwatch.limits.records import record, timeline


def why_not_here(pool: str | None) -> str | None:
    """None where this host keeps the record of that pool's limits."""
    is_ours = pool is None or collector.is_on_this_host(pool) or pool in collector.of_pool()
    if collector.runs_here() and is_ours:
        return None if settings.load().record else "no record is kept: set poolwatch_limits_record, and run site.yml"
    managers = [collector.label(address).partition(":")[0] for address in ([pool] if pool else collector.of_pool())]
    return (
        f"the record is kept on the central manager: run this on {' or '.join(managers)}, where it needs no privilege"
    )


def of_limit(name: str, since: float) -> dict[str, Any]:
    # The name may be that of an ad which is not ours, and so a path.
    kept = record.read(name) if name.replace(".", "_").isidentifier() else record.Record([], [], 0)
    periods = timeline.periods(kept, int(since), int(time.time()) + 1)
    return {
        "host": collector.host_name(),
        "since": int(since),
        "unit_bytes": kept.entries[-1].unit_bytes if kept.entries else None,
        **timeline.summary(periods),
        "damaged_lines": kept.damaged,
        "periods": [timeline.as_data(period) for period in periods],
    }
