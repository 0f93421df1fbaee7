"""Choose requests. Sizes are in MiB."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

from poolwatch.condor.versions import RETRY_REQUEST_MEMORY, Version
from poolwatch.jobs import memory

HEADROOM, _LEAST_HEADROOM = 1.15, 32

# A first try needs little headroom, since the retry catches a job that outgrows it.
_FIRST_TRY_HEADROOM = 1.03

FEWEST_JOBS = 20
MOST_RETRIED = 0.05
LEAST_SAVING = 0.1
MEMORY_WORTH_SAVING = 200

# Machines have tens of GiB of scratch for each core, so only a large request keeps another job out.
_DISK_WORTH_SAVING = 8000

# A retry costs its owner time and attention, so it must save this much more than one request for all.
_WORTH_A_RETRY = 0.2

# How a job gets more memory: by retry_request_memory, or by a hold and a release.
BY_HTCONDOR, BY_A_RELEASE = "HTCondor", "release"

_IDLE_GPU = 0.1


def rounded_up(size: float) -> int:
    """To two digits, or to 100."""
    step = 100 if size < 10_000 else 10 ** (len(str(int(size))) - 2)
    return (math.ceil(size / step - 1e-9) or 1) * step


def request_for(peak: float) -> int:
    return rounded_up(max(HEADROOM * peak, peak + _LEAST_HEADROOM))


def beyond(limit: float, used: float) -> float:
    """The peak of a job that was stopped at a limit is unknown. It is taken as one that gets twice the limit."""
    return max(used, 2 * limit / HEADROOM)


def fitted(request: int, most: float | None) -> int:
    """A job that asks for more than the largest machine has would wait for ever."""
    return min(request, int(most or request))


def is_disk_worth_saving(request: float, wanted: int) -> bool:
    return request > 1.5 * wanted and request - wanted >= _DISK_WORTH_SAVING


def on_idle_gpus(used: float, requested: float) -> str | None:
    """What to do about them. It is no line to paste, since a job may need a GPU's memory and little of its time."""
    if used < _IDLE_GPU:
        return (
            "Check in a job's output that the program finds its GPU, and is not kept waiting for its input."
            " If it does not need one, remove request_gpus: the jobs will start sooner."
        )
    if requested > 1 and used <= max(1, requested / 4):
        return (
            "Check that the program is told to use each one."
            " If it runs as well on fewer, lower request_gpus: the jobs will start sooner."
        )
    return None


def cores_for(used: float) -> int:
    return max(math.ceil(used - 0.2), 1)


class Plan(NamedTuple):
    first: int
    retry: int | None
    retried_jobs: int
    reserved: float  # in MiB-hours, had the jobs run by this plan


class Peaks:
    """Jobs and their hours, by the first request that would hold them. Its size does not grow with the jobs."""

    __slots__ = ("by_request", "highest", "hours", "jobs")

    def __init__(self) -> None:
        self.by_request: dict[int, list[float]] = {}
        self.jobs, self.hours, self.highest = 0, 0.0, 0.0

    def add(self, peak: float, hours: float, is_whole: bool = True) -> None:
        """A job that was cut short may have needed more. It can count against a first try, and never for it."""
        needed = rounded_up(_FIRST_TRY_HEADROOM * peak)
        counted = self.by_request.get(needed) or self.by_request.setdefault(needed, [0, 0.0])
        counted[0] += 1
        counted[1] += hours
        self.jobs += is_whole
        self.hours += hours
        if peak > self.highest:
            self.highest = peak

    def merge(self, other: Peaks) -> None:
        for needed, (jobs, hours) in other.by_request.items():
            counted = self.by_request.setdefault(needed, [0, 0.0])
            counted[:] = counted[0] + jobs, counted[1] + hours
        self.jobs, self.hours, self.highest = (
            self.jobs + other.jobs,
            self.hours + other.hours,
            max(self.highest, other.highest),
        )

    def plan(self, retry_by: str | None) -> Plan:
        """The one that reserves the fewest memory-hours."""
        whole = request_for(self.highest)
        plain = Plan(whole, None, 0, whole * self.hours)
        best = min(self._with_a_retry(whole, retry_by), key=lambda plan: plan.reserved, default=plain)
        least = max(_WORTH_A_RETRY * plain.reserved, MEMORY_WORTH_SAVING * self.hours)
        return best if plain.reserved - best.reserved > least else plain

    def _with_a_retry(self, retry: int, retry_by: str | None) -> Iterator[Plan]:
        """A job that is retried is taken to fail at its very end, and so runs twice in full.

        A hold costs more, so there the share must hold of the next job too: after k of n, its chance is (k+1)/(n+1).
        """
        jobs = hours = 0.0
        unseen = retry_by == BY_A_RELEASE
        for first in sorted(self.by_request, reverse=True) if retry_by else ():
            if jobs + unseen > MOST_RETRIED * (self.jobs + unseen):
                return
            if jobs:
                yield Plan(first, retry, int(jobs), first * self.hours + retry * hours)
            jobs, hours = jobs + self.by_request[first][0], hours + self.by_request[first][1]

    def within(self, plan: Plan, most: float | None) -> Plan:
        """The same plan, with no request above the largest machine's."""
        first = fitted(plan.first, most)
        if not plan.retry or fitted(plan.retry, most) == first:
            return Plan(first, None, 0, first * self.hours)
        retried_hours = (plan.reserved - plan.first * self.hours) / plan.retry
        retry = fitted(plan.retry, most)
        return Plan(first, retry, plan.retried_jobs, first * self.hours + retry * retried_hours)


def retry_by(version: Version | None, stopped_by: Collection[str]) -> str | None:
    """HTCondor retries only a job that its slot stops, and nothing retries one that is removed."""
    if memory.REMOVAL in stopped_by:
        return None
    return BY_HTCONDOR if RETRY_REQUEST_MEMORY.is_in(version) and memory.RULE not in stopped_by else BY_A_RELEASE


def is_worth_it(plan: Plan, reserved: float, hours: float) -> bool:
    """Against the MiB-hours that the jobs did reserve."""
    saves_a_share = plan.reserved <= (1 - LEAST_SAVING) * reserved
    return bool(hours) and saves_a_share and reserved / hours - plan.first >= MEMORY_WORTH_SAVING


def memory_lines(plan: Plan, retry_by: str | None) -> list[str]:
    """A site's own rule for memory may hold a job with any code."""
    if plan.retry is None:
        return [f"request_memory = {plan.first}M"]
    if retry_by == BY_HTCONDOR:
        return [f"request_memory = {plan.first}M", f"retry_request_memory = {plan.retry}M"]
    return [
        f"request_memory = ifThenElse(NumHolds > 0 =?= true, {plan.retry}, {plan.first})",
        'periodic_release = NumHolds < 2 && regexp("memory", HoldReason, "i")',
    ]
