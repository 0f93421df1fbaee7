"""Which idle jobs want a machine of this pool, and what keeps each from taking one that has room."""

from __future__ import annotations

import shlex
from functools import cached_property
from typing import NamedTuple

from poolwatch.condor import clauses, matching
from poolwatch.output import printable
from poolwatch.pool.reading import Reading, Waiting
from poolwatch.slots import concurrency, keepers, unmatched
from poolwatch.slots.pool import Schedd

_DEDICATED = "TARGET.DedicatedScheduler == Scheduler"


class Hindrance(NamedTuple):
    explanation: str
    fix: str


def of(reading: Reading) -> list[Waiting]:
    """Not those that run on the access point or in a grid, nor those whose time has not come."""
    found = []
    for each in reading.waiting:
        if unmatched.is_parallel(each.ad):
            each = each._replace(ad={**each.ad, "requirements": f"({each.ad.get('requirements')}) && {_DEDICATED}"})
        if each.jobs and not unmatched.explain(each.ad, Schedd(), reading.now):
            found.append(each)
    return found


def wants_gpus(waiting: Waiting) -> bool:
    """A request that depends on the machine counts."""
    asked = (
        matching.value(waiting.ad, "requestgpus") if waiting.ad.get("requestgpus", "undefined") != "undefined" else 0
    )
    return asked is None or (isinstance(asked, (int, float)) and asked > 0)


class Hindrances:
    """A file has only the negotiator's last word on each job."""

    def __init__(self, reading: Reading) -> None:
        self._pool, self._now = reading.pool, reading.now

    @cached_property
    def _limits(self) -> concurrency.Limits:
        if not (pool := self._pool):
            return concurrency.Limits({}, None, {}, self._now)
        return concurrency.Limits(pool.claims() or {}, pool.limit_settings(), pool.own_limits(), self._now)

    def of(self, waiting: Waiting) -> Hindrance | None:
        job, rejection = waiting.ad, clauses.string(waiting.ad.get("lastrejmatchreason")) or ""
        if blocking := "concurrencylimits" in job and self._limits.blocking(job, rejection):
            return _by_a_limit(blocking[0])
        if found := self._in_the_pool(waiting):
            return found
        if cause := waiting.throttle:
            return Hindrance(f"Cluster {cause.example} of {cause.owner}: {cause.explanation}", cause.fix)
        if unmatched.is_parallel(job):
            return Hindrance("A parallel job starts only once there is room for all its nodes.", "")
        if rejection.startswith("submitter limit"):
            explanation = "The negotiator last said that their user or group has had its share."
            return Hindrance(explanation, "This shows the shares and the quotas:\npoolwatch share")
        return None

    def _in_the_pool(self, waiting: Waiting) -> Hindrance | None:
        if not (pool := self._pool):
            return None
        found = keepers.on_the_access_point(waiting.ad, waiting.schedd, pool)
        if found := found or keepers.in_the_negotiator(waiting.ad, pool):
            return Hindrance(found.explanation, found.remedy)
        return None


def _by_a_limit(limit: concurrency.Limit) -> Hindrance:
    figures = "" if limit.allowed is None else f": it is {limit.amount(limit.allowed)}"
    figures += f", and running jobs hold {limit.amount(limit.held)}" * bool(figures)
    explanation = f"The concurrency limit {limit.name} is reached{figures}."
    if limit.ad:
        return Hindrance(
            explanation, f"This says what sets the limit:\npoolwatch limits explain {shlex.quote(limit.name)}"
        )
    knob, how = f"{limit.name.upper()}_LIMIT", "on the central manager and run condor_reconfig"
    if limit.allowed is None:
        return Hindrance(explanation, f"If what it guards can take more, raise {printable(knob)} {how}.")
    raised = f"{knob} = {2 * limit.allowed or 1:.10g}"
    return Hindrance(explanation, f"If what it guards can take more, set this {how}:\n{raised}")
