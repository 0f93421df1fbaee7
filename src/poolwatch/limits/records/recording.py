"""Add this cycle to a central manager's record, from the ads that `apply` reads: those of its own collector."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

from poolwatch.condor import collector
from poolwatch.condor.limits_in_force import InForce
from poolwatch.errors import PoolwatchError
from poolwatch.limits import claims
from poolwatch.limits.applying import applied, negotiator_config, renewal
from poolwatch.limits.applying.negotiator_config import whole
from poolwatch.limits.claims import Claim
from poolwatch.limits.probing.differences import Differences
from poolwatch.limits.records import record, waiting
from poolwatch.limits.records.record import Entry
from poolwatch.limits.settings import Limit, Settings
from poolwatch.publishing.limit_alarms import TYPE

SCHEDD_TIMEOUT = 5

_LONGEST_REASON = 160
_INPUTS = {"issued": "Issued", "in_use": "InUse", "covered": "Covered", "free": "Free", "credit": "Credit"}


def record_cycle(settings: Settings, pool: str, differences: Differences, seconds: float) -> None:
    """`seconds` is what the cycle can spare for the schedds."""
    if not settings.record:
        record.remove()
        return
    now = int(time.time())
    try:
        ads = {str(ad.get("Name")): ad for ad in collector.read(pool, [TYPE])}
        running = claims.by_limit(pool)
    except PoolwatchError:
        record.note_gap(now)
        raise
    idle = waiting.idle_jobs(pool, min(seconds, SCHEDD_TIMEOUT))
    entries = {}
    for limit in settings.limits:
        ad, claimed = ads.get(limit.name, {}), running.get(limit.name, [])
        entries[limit.name] = entry(limit, settings, ad, claimed, idle, now, differences.attributes(limit.name))
    if not settings.shadow:
        entries = as_applied(entries, settings, ads, applied.load(), now)
        entries = {name: as_in_force(each, differences.in_force[name]) for name, each in entries.items()}
    record.add(entries, now)


def as_in_force(entry: Entry, in_force: InForce | None) -> Entry:
    """A negotiator that is at its floor has had no figure since, whatever this host has written."""
    if in_force is None or in_force.expiry is None or entry.time < in_force.expiry:
        return entry
    return entry._replace(applied=min(entry.applied or 0, in_force.expiry))


def as_applied(
    entries: Mapping[str, Entry],
    settings: Settings,
    ads: Mapping[str, Mapping[str, Any]],
    memory: applied.Memory,
    now: int,
) -> dict[str, Entry]:
    """`apply` runs beside this cycle and may not have seen these ads yet, so its decision is made here too."""
    latest = negotiator_config.from_ads(settings, ads, memory.latest, now)
    given = renewal.to_give(settings, memory.told, memory.given, latest, now, all_are_in=True)
    unrenewed = {name: value.heard - given[name].heard for name, value in latest.items()}
    seen = {name: value.heard for name, value in memory.latest.items() if memory.told}
    return {
        name: each._replace(lifetime=settings.lifetime - unrenewed.get(name, 0), applied=seen.get(name, 0))
        for name, each in entries.items()
    }


def entry(
    limit: Limit,
    settings: Settings,
    ad: Mapping[str, Any],
    running: Sequence[Claim],
    idle: waiting.Idle,
    now: int,
    difference: Mapping[str, Any] | None = None,
) -> Entry:
    lasting = difference if difference and "DiffersSince" in difference else {}

    def held_back(amount: float | None) -> int | None:
        amount = lasting.get("InForce", amount)
        if amount is None:
            return None
        jobs = waiting.held_back(amount, running, idle.by_limit.get(limit.name, {}), settings.shadow)
        return jobs if jobs or idle.all_schedds else None

    value = negotiator_config.from_ad(limit, ad, None, now)
    figure = min(value.limit, limit.ceiling) if value else None
    return Entry(
        now,
        settings.lifetime,
        limit.floor,
        limit.unit,
        settings.shadow,
        heard=value.heard if value else whole(ad.get("LastHeardFrom")),
        limit=figure,
        **{key: whole(ad.get(attribute)) for key, attribute in _INPUTS.items()},
        reserve=limit.reserve,
        claimed=int(sum(claim.amount for claim in running)),
        waiting=held_back(figure if value else whole(ad.get("LastGoodLimit"))),
        waiting_at_floor=held_back(limit.floor),
        all_schedds=idle.all_schedds,
        reason=str(ad.get("UnknownReason", "its ad has no figure"))[:_LONGEST_REASON] if ad and not value else None,
        overridden=lasting.get("InForce"),
        set_at=lasting.get("SetAt"),
    )
