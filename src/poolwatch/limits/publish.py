"""One cycle of `limits publish`: probe what is this host's to probe, and publish each answer as it comes."""

from __future__ import annotations

import time
from contextlib import suppress

from poolwatch.condor import collector, negotiator
from poolwatch.condor.collector import Ad
from poolwatch.errors import PoolwatchError
from poolwatch.limits.probing import overruns, probes
from poolwatch.limits.probing.collectors import Collectors
from poolwatch.limits.probing.differences import Differences
from poolwatch.limits.probing.last_good import LastGood
from poolwatch.limits.records import recording
from poolwatch.limits.settings import Settings
from poolwatch.publishing.cycle import Cycle, Report

DEADLINE, FOR_THE_HEARTBEAT, FOR_THE_NEGOTIATOR = 55, 5, 4


def publish(cycle: Cycle, settings: Settings) -> Report:
    deadline = cycle.limit_to(DEADLINE)
    limits = probes.probed_here(settings)
    own = collector.own() if collector.runs_here() else None
    collectors, last_good = Collectors(cycle, limits, own), LastGood()
    applied = [] if settings.shadow else [limit.name for limit in settings.limits]
    knobs = negotiator.limit_knobs(own, FOR_THE_NEGOTIATOR) if applied else None
    differences = Differences(applied, knobs, int(time.time()))
    ads: list[Ad] = []
    for probed in probes.probe_all(settings, limits, own, remember=True):
        batch = [{**last_good.added_to(ad), **differences.attributes(ad["Name"])} for ad in probed]
        collectors.send(batch)
        ads += batch
    with cycle.despite_a_full_disk():
        last_good.save(ads)
        differences.save()
    if not settings.shadow:
        cycle.warnings.update(overruns.warnings(ads, _negotiators(own)))
    cycle.warnings.update(
        {f"vendors of {ad['Name']}": f"limit {ad['Name']}: {ad['Warning']}" for ad in ads if "Warning" in ad}
    )
    if own:
        _record(cycle, settings, own, differences, deadline)
    problems = {f"limit {ad['Name']}": ad["UnknownReason"] for ad in ads if not ad["Accessible"]}
    return collectors.finish(ads, problems, settings.inventory_name)


def _record(cycle: Cycle, settings: Settings, own: str, differences: Differences, deadline: float) -> None:
    """After the ads have gone out, so that nothing here can cost a limit."""
    try:
        with cycle.despite_a_full_disk():
            recording.record_cycle(settings, own, differences, deadline - time.monotonic() - FOR_THE_HEARTBEAT)
    except PoolwatchError as error:
        if time.monotonic() >= deadline:
            raise
        cycle.warnings["record"] = f"the limits' record has a gap: {error}"


def _negotiators(own: str | None) -> list[str]:
    with suppress(PoolwatchError):  # the collector's failure is reported as such
        return list(negotiator.addresses(own)) if own else []
    return []
