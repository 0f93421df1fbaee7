"""Gather what `limits explain` shows: each limit's ad, and what the negotiator makes of it."""

from __future__ import annotations

import time
from typing import Any

from poolwatch.condor import collector, expressions, tools
from poolwatch.errors import PoolwatchError
from poolwatch.limits import settings
from poolwatch.limits.publish import TYPE

_FIGURES = {
    "kind": "Kind",
    "state": "State",
    "limit": "Limit",
    "policy": "Policy",
    "path": "Path",
    "feature": "Feature",
    "unit_bytes": "Unit",
    "free": "Free",
    "credit": "Credit",
    "issued": "Issued",
    "in_use": "InUse",
    "covered": "Covered",
    "claimed": "Claimed",
    "reserve": "Reserve",
    "floor": "Floor",
    "ceiling": "Ceiling",
    "shadow": "Shadow",
    "probed_on": "Machine",
    "reason": "UnknownReason",
    "doubts": "Doubts",
    "last_good_limit": "LastGoodLimit",
}


def explain(name: str | None, pool: str | None) -> list[dict[str, Any]]:
    """A limit that this host is configured for and that has no ad is listed too."""
    own = settings.load().limits if pool is None else []
    pool = pool or (collector.own() if collector.runs_here() else None)
    ads = {str(ad["Name"]): ad for ad in tools.ads(["condor_status", *tools.option("-pool", pool), "-subsystem", TYPE])}
    for limit in own:
        unprobed = {"Floor": limit.floor, "UnknownReason": "the collector has no ad: see `poolwatch health`"}
        ads.setdefault(limit.name, unprobed)
    if name and name.lower() not in ads:
        raise PoolwatchError(f"no limit is called {name!r}: the limits are {', '.join(sorted(ads)) or 'none'}")
    now = int(time.time())
    return [
        {
            "name": each,
            **{key: ads[each].get(attribute) for key, attribute in _FIGURES.items()},
            "age_seconds": _age(ads[each].get("LastHeardFrom"), now),
            "last_good_age_seconds": _age(ads[each].get("LastGoodTime"), now),
            "in_force": _in_force(each, pool),
        }
        for each in ([name.lower()] if name else sorted(ads))
    ]


def _age(then: object, now: int) -> int | None:
    return max(now - then, 0) if isinstance(then, int) else None


def _in_force(name: str, pool: str | None) -> int | None:
    """None where the negotiator cannot be asked, or has no such limit."""
    if not name.replace(".", "_").isidentifier():
        return None
    try:
        locate = ["condor_status", *tools.option("-pool", pool), "-negotiator", "-limit", "1"]
        for (address,) in tools.rows(locate, ["MyAddress"], collector.TIMEOUT):
            command = ["condor_config_val", "-address", str(address), f"{name}_LIMIT"]
            return expressions.whole_number(tools.output(command, collector.TIMEOUT))
    except tools.ToolError:
        pass
    return None
