"""Gather what `health` judges: each collector's heartbeats and ads, and this host's cron jobs."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import NamedTuple

from poolwatch.condor import gpu_monitor, negotiator
from poolwatch.errors import PoolwatchError
from poolwatch.publishing import cron, health, heartbeat, limit_alarms, status
from poolwatch.publishing.absences import Absences
from poolwatch.publishing.health import Finding, Level
from poolwatch.publishing.status import CycleStatus

_OURS = "isString(PoolwatchPublisher)"


class Checkup(NamedTuple):
    findings: list[Finding]
    unmeasured_gpus: list[str] | None = None  # the execute points, or None if no collector said


def last_cycles() -> dict[str, CycleStatus | None]:
    return {job: status.load(job) for job in cron.scheduled_jobs()}


def run(pool: str | None, cycles: dict[str, CycleStatus | None]) -> Checkup:
    found = health.of_host(cycles, cron.is_running(), time.time())
    try:
        from poolwatch.condor import collector  # missing bindings are a finding too

        addresses = [pool] if pool else collector.of_pool()
    except PoolwatchError as error:
        return Checkup([*found, Finding(Level.UNKNOWN, "this host", str(error))])
    unmeasured, with_limits, absences = None, [], Absences()
    for address in addresses:
        try:
            beats = collector.read(address, [heartbeat.TYPE], _OURS)
            ads = collector.read(
                address, heartbeat.types_in(beats), attributes=["PoolwatchPublisher", "PoolwatchCycle"]
            )
            beats = absences.of_collector(address, beats)
            found += health.of_collector(f"collector {address}", beats, ads, time.time())
        except PoolwatchError as error:
            found.append(Finding(Level.UNKNOWN, f"collector {address}", str(error)))
        else:
            with_limits += [address] * any(beat.get("Job") == "limits" for beat in beats)
            with suppress(PoolwatchError):  # the collectors all have the same slots, so one answer is enough
                unmeasured = gpu_monitor.unmeasured(address) if unmeasured is None else unmeasured
    return Checkup([*found, *absences.findings(time.time()), *_of_limits(with_limits)], unmeasured)


def _of_limits(addresses: list[str]) -> list[Finding]:
    """The pool has one negotiator, so each limit is judged once: by the ads of the negotiator's host, if it answers."""
    from poolwatch.condor import collector

    if not addresses:
        return []
    try:
        address = negotiator.own_collector(addresses, negotiator.addresses(addresses[0]).values()) or addresses[0]
        ads = {str(ad.get("Name")): ad for ad in collector.read(address, [limit_alarms.TYPE], _OURS)}
    except PoolwatchError as error:
        return [Finding(Level.UNKNOWN, "the limits", str(error))]
    return limit_alarms.findings(ads, negotiator.limit_knobs(address), time.time())
