"""Probe the limits that are this host's to probe, side by side, and make an ad of each answer."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Union

from poolwatch.condor import collector
from poolwatch.condor.collector import Ad
from poolwatch.hostnames import same_host
from poolwatch.limits import claims
from poolwatch.limits.license_reports.license_report import COUNTED, ERROR, Report
from poolwatch.limits.probing import licenses, volumes
from poolwatch.limits.settings import License, Limit, Settings, Volume
from poolwatch.publishing.heartbeat import one_line
from poolwatch.publishing.limit_alarms import TYPE
from poolwatch.workers import Failure, Workers

MOST_INVALID = 5

# Each is called in a worker, with a limit, its claims, the timeout and whether it may write state. It returns the ad's
# figures, with `Limit` and `Claimed` among them. Licences are not here, since they share their servers' reports.
PROBES: dict[type[Limit], Callable[[Any, Sequence[claims.Claim], float, bool], Ad]] = {
    Volume: volumes.probe,
}

# A worker probes one limit, or runs a command for all the licences that share it and its format.
_Command = tuple[tuple[str, ...], str]
_Task = Union[Limit, _Command]


def probed_here(settings: Settings) -> list[Limit]:
    names = (settings.inventory_name, collector.host_name())
    return [
        limit
        for limit in settings.limits
        if (any(same_host(limit.host, name) for name in names) if limit.host else collector.runs_here())
    ]


def probe_all(settings: Settings, limits: Sequence[Limit], pool: str | None, remember: bool) -> Iterator[list[Ad]]:
    """The ads, in batches as they are ready. There is always a batch, if an empty one."""
    claimed, timeout = claims.by_limit(pool), settings.probe_timeout
    workers: Workers[_Task, Ad | Report] = Workers(timeout, time.monotonic() + timeout + 5)
    sharing: dict[_Command, list[License]] = {}
    for limit in limits:
        if isinstance(limit, License):
            sharing.setdefault((limit.command, limit.format), []).append(limit)
        else:
            workers.add(limit, partial(PROBES[type(limit)], limit, claimed.get(limit.name, []), timeout, remember))
    for command in sharing:
        workers.add(command, partial(licenses.probe, *command, timeout))
    while workers.busy:
        if answers := workers.gather(1):
            yield [
                _ad(limit, settings, outcome, claimed.get(limit.name, []))
                for task, outcome in answers
                for limit in ([task] if isinstance(task, Limit) else sharing[task])
            ]
    if not limits:
        yield []


def _figures(limit: Limit, outcome: Ad | Report | Failure, claimed: Sequence[claims.Claim]) -> Ad:
    if isinstance(outcome, Failure):
        return {"State": ERROR, "UnknownReason": outcome.reason}
    if isinstance(outcome, dict):
        return {"State": COUNTED, **outcome}
    assert isinstance(limit, License)
    return licenses.figures(limit, outcome, claimed)


def _ad(limit: Limit, settings: Settings, outcome: Ad | Report | Failure, claimed: Sequence[claims.Claim]) -> Ad:
    figures = _figures(limit, outcome, claimed)
    ad = {
        "MyType": TYPE,
        "Name": limit.name,
        "Machine": collector.host_name(),
        "Reserve": limit.reserve,
        "Floor": limit.floor,
        "Ceiling": limit.ceiling,
        "Unit": limit.unit,
        "Shadow": settings.shadow,
        "Lifetime": settings.lifetime,
        "Accessible": "Limit" in figures,
        "InvalidClaims": [one_line(claim.invalid) for claim in claimed if claim.invalid][:MOST_INVALID],
        **figures,
        **limit.ad_attributes(),
    }
    ad.update({name: one_line(ad[name]) for name in ("Vendor", "Warning") if ad.get(name)})
    if ad["Accessible"]:
        applied = min(ad["Limit"], limit.ceiling)
        return {**ad, "Limit": applied, "Overrun": max(ad["Claimed"] - applied, 0)}
    return {**ad, "UnknownReason": one_line(ad["UnknownReason"])}
