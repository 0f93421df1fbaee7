"""Gather what `health` judges: each collector's heartbeats and ads, and this host's cron jobs."""

from __future__ import annotations

import time

from poolwatch.errors import PoolwatchError
from poolwatch.publishing import cron, health, heartbeat, status
from poolwatch.publishing.health import Finding, Level
from poolwatch.publishing.status import CycleStatus


def last_cycles() -> dict[str, CycleStatus | None]:
    return {job: status.load(job) for job in cron.scheduled_jobs()}


def findings(pool: str | None, cycles: dict[str, CycleStatus | None]) -> list[Finding]:
    found = health.of_host(cycles, cron.is_running(), time.time())
    try:
        from poolwatch.condor import collector  # missing bindings are a finding too

        addresses = [pool] if pool else collector.of_pool()
    except PoolwatchError as error:
        return [*found, Finding(Level.UNKNOWN, "this host", str(error))]
    for address in addresses:
        try:
            beats = collector.read(address, [heartbeat.TYPE], "isString(PoolwatchPublisher)")
            ads = collector.read(
                address, heartbeat.types_in(beats), attributes=["PoolwatchPublisher", "PoolwatchCycle"]
            )
            found += health.of_collector(f"collector {address}", beats, ads, time.time())
        except PoolwatchError as error:
            found.append(Finding(Level.UNKNOWN, f"collector {address}", str(error)))
    return found
