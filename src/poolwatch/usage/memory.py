"""What one kind of job shows of the memory that it needs, and the request that follows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from poolwatch.condor.largest_slot import Largest
from poolwatch.condor.versions import Version
from poolwatch.jobs import adviser
from poolwatch.jobs.adviser import FEWEST_JOBS, LEAST_SAVING, MOST_RETRIED, Peaks, Plan
from poolwatch.jobs.use import Use
from poolwatch.units import size

# Where fewer of the jobs ask for about the same, they are sized one by one or are not one kind.
_ALIKE = 0.8

_MIB = 2**20

_TOO_LITTLE = f"no request would save {LEAST_SAVING:.0%} of their memory-hours and {adviser.MEMORY_WORTH_SAVING}M a job"
_TO_KNOW_MORE = (
    "The history says which, once the pool's admin has deployed poolwatch, and a DAG that is submitted with"
    " `poolwatch dag submit` has its true peaks measured"
)
_IN_DOUBT = f"their ImageSize allows no smaller request. It may be their peak, or only a virtual size. {_TO_KNOW_MORE}"


class Request(NamedTuple):
    plan: Plan
    lines: list[str]
    reason: str
    saved: float  # in MiB-hours
    mean: float  # what the jobs ask for now


class Memory:
    def __init__(self) -> None:
        self.peaks = Peaks()
        self._requests: Counter[int] = Counter()
        self._stopped_by: set[str] = set()
        self._stopped_at: Counter[int] = Counter()  # those that have not run since, by what they had
        self._reserved = self._unmeasured_hours = self._over = self._proven_hours = 0.0
        self._highest = self._highest_image = 0.0
        self._has_nodes = False
        self._request, self._rounded = 0.0, 0  # of the last job, which is mostly that of the next

    def add(self, job: Use, hours: float) -> None:
        """A job that failed may have stopped short of its peak, so it can only raise a request."""
        needed, request = job.counted_memory or 0, job.memory or 0
        if needed > self._highest:
            self._highest = needed
        if job.stop:
            needed = self._add_stop(job, needed)
        if needed and request:
            if request != self._request:
                self._request, self._rounded = request, adviser.rounded_up(request)
            self._requests[self._rounded] += 1
            self._reserved += request * hours
            self._proven_hours += needed * hours
            if (job.peak_memory or 0) > request:
                self._over += 1
            self.peaks.add(self._with_its_image(job, needed) if job.image_size else needed, hours, job.succeeded)
        else:
            self._unmeasured_hours += hours * (job.succeeded and not needed)
            if needed := self._with_its_image(job, needed):
                self.peaks.add(needed, 0, is_whole=False)
        if job.nodes > 1:
            self._has_nodes = True

    def _with_its_image(self, job: Use, needed: float) -> float:
        """An ImageSize that is in doubt can keep a request from going down, and never raises one."""
        self._highest_image = max(self._highest_image, job.image_size or 0)
        return max(needed, min(job.image_size or 0, (job.memory or 0) / adviser.HEADROOM))

    def _add_stop(self, job: Use, used: float) -> float:
        by, limit, is_final = job.stop or ("", 0, False)
        self._stopped_by.add(by)
        if not is_final:
            return max(used, limit)
        self._stopped_at[adviser.rounded_up(limit or used)] += 1
        return adviser.beyond(limit or used, used)

    def merge(self, other: Memory) -> None:
        own, theirs = vars(self), vars(other)
        for name in ("_reserved", "_unmeasured_hours", "_over", "_proven_hours", "_requests", "_stopped_at"):
            own[name] += theirs[name]
        for name in ("_highest", "_highest_image", "_has_nodes"):
            own[name] = max(own[name], theirs[name])
        self._stopped_by |= other._stopped_by
        self.peaks.merge(other.peaks)

    def request(self, version: Version | None, largest: Callable[[], Largest], is_queue_known: bool) -> Request | str:
        """Or why there is none."""
        peaks = self.peaks
        if peaks.jobs < FEWEST_JOBS or not self._reserved:
            return f"fewer than {FEWEST_JOBS} jobs of their kind succeeded with their memory measured"
        if self._unmeasured_hours > peaks.hours / 4:
            return "HTCondor did not measure the memory of much of their time"
        usual = max(self._requests, key=lambda request: (self._requests[request], request))
        alike = sum(jobs for request, jobs in self._requests.items() if usual / 1.5 <= request <= usual * 1.5)
        if alike < _ALIKE * sum(self._requests.values()):
            return "their requests for memory differ, so no one line fits them"
        retry_by = adviser.retry_by(version, self._stopped_by)
        plan = peaks.plan(retry_by)
        if (plan.retry or plan.first) > usual:
            plan = peaks.within(plan, largest().memory and max(largest().memory or 0, usual))
        ran_out = sum(jobs for limit, jobs in self._stopped_at.items() if limit >= usual)  # and not with less, before
        is_short = bool(ran_out) or self._over > MOST_RETRIED * peaks.jobs
        if silence := self._against(plan, usual, is_short) or (plan.first < usual and self._doubt(is_queue_known)):
            return silence
        saved = self._reserved - plan.reserved
        lines, reason = adviser.memory_lines(plan, retry_by), self._reason(plan, saved, ran_out)
        return Request(plan, lines, reason, saved, self._reserved / peaks.hours)

    def _against(self, plan: Plan, usual: int, is_short: bool) -> str | None:
        if is_short:
            is_more = (plan.retry or plan.first) > usual
            return None if is_more else "they need more memory than they ask for, and no machine in the pool has more"
        if adviser.is_worth_it(plan, self._reserved, self.peaks.hours):
            return None
        is_held_back = self._is_in_doubt and 2 * self._proven_hours < self._reserved
        return _IN_DOUBT if is_held_back else _TOO_LITTLE

    def _doubt(self, is_queue_known: bool) -> str | None:
        """About any smaller request."""
        if self._has_nodes:
            return "HTCondor does not record the memory of each node of a parallel job"
        return None if is_queue_known else "the queue could not be read, and may have such jobs that ran out of memory"

    @property
    def _is_in_doubt(self) -> bool:
        return self._highest_image > adviser.HEADROOM * self._highest

    def _reason(self, plan: Plan, saved: float, ran_out: int) -> str:
        said = f"They ask for {size(self._reserved / self.peaks.hours * _MIB)} of memory"
        if ran_out:
            said += f", and {ran_out} ran out of it. What those need is unknown, so they may need more still."
        elif self._is_in_doubt:
            said += (
                f". The largest was seen with {size(self._highest * _MIB)}, and has an ImageSize of"
                f" {size(self._highest_image * _MIB)}, which may be its peak or only a virtual size. {_TO_KNOW_MORE}."
            )
        else:
            said += f", and the largest peaks at {size(self.peaks.highest * _MIB)}."
        share = abs(saved) / self._reserved
        said += (
            f" This saves {share:.0%} of their memory-hours."
            if saved > 0
            else f" It takes {share:.0%} more memory-hours."
        )
        if plan.retry:
            said += f" {plan.retried_jobs} of {self.peaks.jobs} would run again with more."
        return said
