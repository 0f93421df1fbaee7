"""The memory that the nodes of one submit file should request. Sizes are in MiB."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from poolwatch.condor.largest_slot import Largest
from poolwatch.condor.versions import Version
from poolwatch.dag.reporting.attempts import Attempt
from poolwatch.dag.reporting.nodes import Node
from poolwatch.jobs import adviser, hold_kinds, memory
from poolwatch.jobs.job import job_with
from poolwatch.units import size

_MIB = 2**20

_HAS_RUN_SINCE = ("done", "failed", "running")


class _Need(NamedTuple):
    peak: float
    counted: float  # the most that a site's rule on MemoryUsage could see
    stop: memory.Stop | None

    @property
    def least(self) -> float:
        used = max(self.peak, self.counted)
        if not self.stop:
            return used
        return adviser.beyond(self.stop.limit, used) if self.stop.is_final else max(used, self.stop.limit)


def stop_of(attempt: Attempt, is_done: bool) -> memory.Stop | None:
    """After an earlier hold the job may have been given more, so its figures need not bear the reason out."""
    if not attempt.holds and attempt.status != "removed":
        return None
    requested, is_final = attempt.request_memory_mb or 0, not is_done and attempt.status not in _HAS_RUN_SINCE
    counted = memory.as_the_schedd_rounds((attempt.htcondor_memory_bytes or 0) / _MIB)
    for back, reason in enumerate(reversed(attempt.holds)):
        is_last = is_final and not back
        code = (not back and attempt.hold_code) or hold_kinds.code_by_words(reason)
        figures = {"memory_counted": counted, "memory_requested": requested if is_last else 1e-9}
        job = job_with(
            hold_code=code, hold_subcode=None if back else attempt.hold_subcode, hold_reason=reason, **figures
        )
        if hold_kinds.kind_of(job) == "over_memory":
            by = memory.SLOT if hold_kinds.is_by_its_slot(job) else memory.RULE
            return memory.Stop(by, memory.limit_in(reason) or requested * is_last, is_last)
    if attempt.status == "removed" and 0 < requested * _MIB < (attempt.htcondor_memory_bytes or 0):
        return memory.Stop(memory.REMOVAL, requested, is_final)
    return None


def _need(attempt: Attempt, is_done: bool) -> _Need:
    """With no cgroup, HTCondor adds up resident sets, in which a shared page counts for each process."""
    summed = attempt.peak_rss_bytes if attempt.memory_source == "proportional" else None
    counted = max(attempt.htcondor_memory_bytes or 0, summed or 0) / _MIB
    peak = (attempt.peak_memory_bytes or 0) / _MIB if attempt.sampled else 0
    return _Need(peak, counted and memory.as_the_schedd_rounds(counted), stop_of(attempt, is_done))


def _needs(nodes: Sequence[Node], telling: Sequence[Attempt]) -> tuple[list[_Need], adviser.Peaks]:
    """An earlier attempt counts only if it ran out of memory."""
    needs, peaks, told = [], adviser.Peaks(), set(map(id, telling))
    for node in nodes:
        for attempt in node.attempts:
            need = _need(attempt, node.status == "done")
            if need.stop or (id(attempt) in told and need.peak):
                needs.append(need)
                peaks.add(need.least, (attempt.run_seconds or 0) / 3600, attempt.status == "done")
    return needs, peaks


def for_nodes(
    nodes: Sequence[Node],
    telling: Sequence[Attempt],
    is_whole: bool,
    all_done: bool,
    pool: tuple[Version | None, Callable[[], Largest]],
) -> tuple[str, str] | None:
    """The lines and their reason."""
    requests = Counter(each.request_memory_mb for each in telling if each.request_memory_mb)
    if not requests:
        return None
    requested, (needs, peaks) = max(requests, key=lambda each: (requests[each], each)), _needs(nodes, telling)
    ran_out = sum(1 for need in needs if need.stop and need.stop.is_final and need.stop.limit >= requested)
    is_short = bool(ran_out) or any(need.peak > requested for need in needs)
    may_lower, (version, largest) = all_done and is_whole, pool
    retry_by = adviser.retry_by(version, {need.stop.by for need in needs if need.stop})
    plan = peaks.plan(retry_by if may_lower and peaks.jobs >= adviser.FEWEST_JOBS else None)
    if not (is_short or (may_lower and _is_worth_it(plan, requested, peaks.hours))):
        return None
    if (plan.retry or plan.first) > requested:
        plan = peaks.within(plan, largest().memory and max(largest().memory or 0, requested))
    reason = _reason(needs, requested, ran_out, is_whole)
    if is_short and (plan.retry or plan.first) <= requested:
        return "", f"{reason}. No machine in the pool has more"
    if plan.retry:
        saved = 1 - plan.reserved / (requested * peaks.hours)
        reason += f". This saves {saved:.0%} of its memory-hours," if saved > 0 else ". This holds them,"
        reason += f" with {plan.retried_jobs} of {peaks.jobs} jobs run again"
    return "\n".join(adviser.memory_lines(plan, retry_by)), reason


def _is_worth_it(plan: adviser.Plan, requested: float, hours: float) -> bool:
    """A DAG may have only a node or two of a kind, so one request must save more than `usage` asks of it."""
    if plan.retry:
        return adviser.is_worth_it(plan, requested * hours, hours)
    return requested > 1.5 * plan.first and requested - plan.first >= adviser.MEMORY_WORTH_SAVING


def _reason(needs: Sequence[_Need], requested: float, ran_out: int, is_whole: bool) -> str:
    asks, peak = f"it asks for {size(requested * _MIB)}", max(need.peak for need in needs)
    if ran_out:
        return f"{asks}, and {ran_out} ran out of it. What those need is unknown, so they may need more still"
    said = f"{asks} and peaks at {size(peak * _MIB)}" + " or more" * (not is_whole)
    counted = max(need.counted for need in needs)
    if adviser.request_for(counted) > adviser.request_for(peak):
        said += f", which HTCondor's MemoryUsage counts as up to {size(counted * _MIB)}. Sites hold jobs by that"
    return said
