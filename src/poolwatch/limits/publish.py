"""One cycle of `limits publish`: probe what is this host's to probe, and publish each answer as it comes."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Union

from poolwatch import storage
from poolwatch.condor import collector
from poolwatch.condor.collector import Ad
from poolwatch.errors import PoolwatchError
from poolwatch.hostnames import same_host
from poolwatch.installation import STATE_DIR
from poolwatch.limits import claims, licenses, lmstat, volumes
from poolwatch.limits.settings import License, Limit, Settings, Volume
from poolwatch.publishing.cycle import Cycle, Report
from poolwatch.publishing.heartbeat import one_line
from poolwatch.publishing.publisher import Publisher
from poolwatch.workers import Failure, Workers

TYPE = "PoolwatchLimit"
MEMORY = STATE_DIR / "limits-memory.json"
DEADLINE = 55

# A worker probes a volume, or runs a command for all the licences that share it.
_Task = Union[Volume, tuple[str, ...]]


def publish(cycle: Cycle, settings: Settings) -> Report:
    cycle.limit_to(DEADLINE)
    limits = probed_here(settings)
    own = collector.own() if collector.runs_here() else None
    audience = _audience(limits, own)
    publishers = {address: Publisher(cycle, 60, address) for address in audience}
    failures: dict[str, PoolwatchError] = {}
    last_good = (storage.load(MEMORY) or {}).get("last_good", {})
    everything = [{"MyType": TYPE, "Name": limit.name} for limit in limits]
    ads: list[Ad] = []
    for probed in probe_all(settings, limits, own, remember=True):
        batch = [_with_last_good(ad, last_good) for ad in probed]
        ads += batch
        for address in [address for address in publishers if address not in failures]:
            try:
                publishers[address].sync(_named(batch, audience[address]), [TYPE], spare=everything)
            except PoolwatchError as error:
                failures[address] = error
    storage.save(MEMORY, {"last_good": {ad["Name"]: last_good[ad["Name"]] for ad in ads if ad["LastGoodTime"]}})
    problems = {f"limit {ad['Name']}": ad["UnknownReason"] for ad in ads if not ad["Accessible"]}
    problems.update({f"collector {address}": str(error) for address, error in failures.items()})
    sources, summary = len(limits) + len(publishers), f"published {len(ads)} limits"
    reports = [
        publisher.finish(
            _named(ads, audience[address]), [TYPE], sources, problems, summary, InventoryName=settings.inventory_name
        )
        for address, publisher in publishers.items()
        if address not in failures
    ]
    if not reports:
        raise next(iter(failures.values()))
    return reports[0]


def _audience(limits: Sequence[Limit], own: str | None) -> dict[str, set[str]]:
    """The limits for each collector. A limit with a host of its own is probed once, for every central manager."""
    hosted = {limit.name for limit in limits if limit.host}
    others = [
        address
        for address in (collector.of_pool() if hosted or not own else [])
        if not (own and collector.is_on_this_host(address))
    ]
    return {**dict.fromkeys(others, hosted), **({own: {limit.name for limit in limits}} if own else {})}


def _named(ads: Sequence[Ad], names: set[str]) -> list[Ad]:
    return [ad for ad in ads if ad["Name"] in names]


def _with_last_good(ad: Ad, last_good: dict[str, list[int]]) -> Ad:
    if ad["Accessible"]:
        last_good[ad["Name"]] = [int(time.time()), ad["Limit"]]
    return {**ad, **dict(zip(["LastGoodTime", "LastGoodLimit"], last_good.get(ad["Name"], [None, None])))}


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
    workers: Workers[_Task, Ad | lmstat.Report] = Workers(timeout, time.monotonic() + timeout + 5)
    sharing: dict[tuple[str, ...], list[License]] = {}
    for limit in limits:
        if isinstance(limit, Volume):
            own_claims = claimed.get(limit.name, [])
            workers.add(limit, partial(volumes.probe, limit, own_claims, collector.uid_domain(), timeout, remember))
        elif isinstance(limit, License):
            sharing.setdefault(limit.command, []).append(limit)
    for command in sharing:
        workers.add(command, partial(licenses.probe, command, timeout))
    while workers.busy:
        if answers := workers.gather(1):
            yield [
                _ad(limit, settings, _figures(limit, outcome, claimed.get(limit.name, [])))
                for task, outcome in answers
                for limit in ([task] if isinstance(task, Volume) else sharing[task])
            ]
    if not limits:
        yield []


def _figures(limit: Limit, outcome: Ad | lmstat.Report | Failure, claimed: Sequence[claims.Claim]) -> Ad:
    if isinstance(outcome, Failure):
        return {"State": lmstat.ERROR, "UnknownReason": outcome.reason}
    if isinstance(outcome, dict):
        return {"State": lmstat.COUNTED, **outcome}
    assert isinstance(limit, License)
    return licenses.figures(limit, outcome, claimed)


def _ad(limit: Limit, settings: Settings, figures: Ad) -> Ad:
    ad = {
        "MyType": TYPE,
        "Name": limit.name,
        "Machine": collector.host_name(),
        "Reserve": limit.reserve,
        "Floor": limit.floor,
        "Ceiling": limit.ceiling,
        "Unit": limit.unit,
        "Shadow": settings.shadow,
        "Accessible": "Limit" in figures,
        **figures,
    }
    if isinstance(limit, Volume):
        ad.update(Kind="volume", Path=limit.path, Policy=limit.policy)
    elif isinstance(limit, License):
        ad.update(Kind="license", Feature=limit.feature)
    if ad["Accessible"]:
        return {**ad, "Limit": min(ad["Limit"], limit.ceiling)}
    return {**ad, "UnknownReason": one_line(ad["UnknownReason"])}
