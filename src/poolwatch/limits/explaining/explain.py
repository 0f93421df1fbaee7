"""Gather what `limits explain` shows: each limit's ad, and what the negotiator makes of it."""

from __future__ import annotations

import time
from typing import Any

from poolwatch.condor import collector, limits_in_force, negotiator
from poolwatch.errors import CollectorUnreachableError, PoolwatchError
from poolwatch.limits import settings
from poolwatch.limits.explaining import holders
from poolwatch.publishing import limit_alarms
from poolwatch.publishing.limit_alarms import TYPE
from poolwatch.spelling import did_you_mean, nearest

_FIGURES = {
    "kind": "Kind",
    "state": "State",
    "limit": "Limit",
    "policy": "Policy",
    "path": "Path",
    "feature": "Feature",
    "vendor": "Vendor",
    "format": "Format",
    "unit_bytes": "Unit",
    "free": "Free",
    "credit": "Credit",
    "issued": "Issued",
    "in_use": "InUse",
    "covered": "Covered",
    "claimed": "Claimed",
    "overrun": "Overrun",
    "invalid_claims": "InvalidClaims",
    "reserve": "Reserve",
    "withheld": "Withheld",
    "floor": "Floor",
    "ceiling": "Ceiling",
    "shadow": "Shadow",
    "probed_on": "Machine",
    "reason": "UnknownReason",
    "doubts": "Doubts",
    "warning": "Warning",
    "last_good_limit": "LastGoodLimit",
}


def explain(name: str | None, pool: str | None, has_record: bool = False) -> list[dict[str, Any]]:
    """A limit that has no ad is listed too, if this host or the negotiator has it."""
    own = settings.load().limits if pool is None or has_record else []
    no_ad = "the collector has no ad: see `poolwatch health`"
    try:
        address, published = collector.ask_any(pool, lambda address: (address, collector.read(address, [TYPE])))
    except CollectorUnreachableError as error:
        if not (has_record and own):  # the record is wanted most when the pool is down
            raise
        address, published, no_ad = None, [], str(error)
    ads = {str(ad["Name"]): ad for ad in published}
    knobs = negotiator.limit_knobs(address) if address else None
    for limit in own:
        ads.setdefault(limit.name, {"Floor": limit.floor, "UnknownReason": no_ad})
    for each in limits_in_force.ours(knobs or {}):
        ads.setdefault(each, {"UnknownReason": no_ad})
    if name and name.lower() not in ads:
        meant = did_you_mean(nearest(name, ads))
        raise PoolwatchError(f"no limit is called {name!r}{meant} The limits are {', '.join(sorted(ads)) or 'none'}")
    now, limits = int(time.time()), []
    for each in [name.lower()] if name else sorted(ads):
        ad, found = ads[each], limits_in_force.of(each, knobs) if knobs else None
        allowed = found.value if found and found.value != limits_in_force.UNLIMITED else None
        limits.append(
            {
                "name": each,
                **{key: ad.get(attribute) for key, attribute in _FIGURES.items()},
                "age_seconds": _age(ad.get("LastHeardFrom"), now),
                "last_good_age_seconds": _age(ad.get("LastGoodTime"), now),
                "in_force": allowed,
                "negotiator_answered": bool(knobs),
                "set_at": found.source or None if found and not found.is_ours else None,
                "alarms": [alarm._asdict() for alarm in limit_alarms.of(ad, found, now)],
                **(holders.of_limit(each, ad, found.value if found else None, address) if name and address else {}),
            }
        )
    return limits


def _age(then: object, now: int) -> int | None:
    return max(now - then, 0) if isinstance(then, int) else None
