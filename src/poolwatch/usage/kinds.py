"""Advise on a kind of job: one owner's runs of one executable, with one number of cores and of GPUs."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from poolwatch.condor.largest_slot import Largest
from poolwatch.condor.versions import Version, version_in
from poolwatch.jobs import adviser
from poolwatch.jobs.adviser import FEWEST_JOBS
from poolwatch.jobs.use import QUEUED, Use
from poolwatch.units import size
from poolwatch.usage.memory import Memory
from poolwatch.usage.totals import HOUR

# A run's first moments are mostly starting up, and HTCondor's CPU time is in whole seconds.
_LONG_ENOUGH = 60

# An average hides the busiest stretch.
_CORES_HEADROOM = 1.5

# GPUs are scarce, and a word about them changes no job, so a few long jobs are evidence enough.
_ENOUGH_HOURS_FOR_GPUS = 2

_MIB = 2**20


@dataclass
class Advice:
    """With the keys of the JSON."""

    owner: str | None
    executable: str | None
    submit_file: str | None
    cpus: float  # that they ask for now
    gpus: float
    jobs: int
    shares_its_file: bool = False  # with jobs that ask for other cores or GPUs, and to which this does not apply
    request_memory_mb: int | None = None
    retry_request_memory_mb: int | None = None
    request_cpus: int | None = None
    request_disk_mb: int | None = None
    memory_gb_hours_saved: float | None = None  # negative where it must ask for more
    core_hours_saved: float | None = None
    jobs_retried: int | None = None
    changes: list[tuple[str, list[str]]] = field(default_factory=list)  # each reason, and its lines
    silent_because: str | None = None
    peaks: list[tuple[int, float]] = field(default_factory=list)  # jobs, by the request that would hold them
    mean_request_mb: float | None = None
    gpus_used: float | None = None  # where they stood idle


class Kind:
    def __init__(self, first: Use) -> None:
        self.key = first.owner, first.executable, first.submit_file, first.cpus, first.gpus
        self._cpus, self._gpus, self._version = first.cpus, first.gpus, first.version
        self.jobs = self._disks = self._timed = self._with_gpus = 0
        self.groups: set[str | None] = set()  # in which its jobs were counted
        self._memory = Memory()
        self._busiest = self._node_hours = self._computing_hours = self._cpu_hours = 0.0
        self._peak_disk = self._disk_outgrown = self._gpu_job_hours = self._gpu_hours_used = 0.0
        self._least_disk = float("inf")

    def add(self, job: Use) -> None:
        hours = job.last_wall / HOUR
        self._memory.add(job, hours)
        if job.version != self._version:
            self._version = _older(job.version, self._version)
        if job.disk and (job.peak_disk or job.outgrew_disk):
            peak = adviser.beyond(job.disk, job.peak_disk or 0) if job.outgrew_disk else job.peak_disk or 0
            self._add_disk(job.disk, peak, job.succeeded and bool(job.counted_memory))
        cpu, computing = job.last_cpu if job.computing >= _LONG_ENOUGH else None, job.computing * job.nodes
        if cpu and cpu > self._busiest * computing:
            self._busiest = cpu / computing
        if job.status in QUEUED:
            return
        self.jobs += 1
        if cpu is not None:
            self._timed += job.succeeded
            self._node_hours += hours * job.nodes
            self._computing_hours += computing / HOUR
            self._cpu_hours += cpu / HOUR
        if job.gpus_used is not None and job.computing >= _LONG_ENOUGH:
            self._with_gpus += 1
            self._gpu_job_hours += hours
            self._gpu_hours_used += hours * job.gpus_used

    def _add_disk(self, requested: float, peak: float, is_whole: bool) -> None:
        self._disks += is_whole
        if peak > self._peak_disk:
            self._peak_disk = peak
        if requested < self._least_disk:
            self._least_disk = requested
        if peak > requested + 32:
            self._disk_outgrown = max(requested, self._disk_outgrown)

    def merge(self, other: Kind) -> None:
        """With the same kind, as another process counted it."""
        own, theirs = vars(self), vars(other)
        counts = ("jobs", "_disks", "_timed", "_with_gpus")
        for name in (*counts, "_node_hours", "_computing_hours", "_cpu_hours", "_gpu_job_hours", "_gpu_hours_used"):
            own[name] += theirs[name]
        for name in ("_busiest", "_peak_disk", "_disk_outgrown"):
            own[name] = max(own[name], theirs[name])
        self._least_disk = min(self._least_disk, other._least_disk)
        self._version = _older(self._version, other._version)
        self.groups |= other.groups
        self._memory.merge(other._memory)

    def advice(self, largest: Callable[[], Largest], is_queue_known: bool) -> Advice:
        found = Advice(*self.key, self.jobs)
        self._on_gpus(found)
        request = self._memory.request(version_in(self._version), largest, is_queue_known)
        if not isinstance(request, str):
            plan = request.plan
            found.request_memory_mb, found.retry_request_memory_mb = plan.first, plan.retry
            found.memory_gb_hours_saved, found.jobs_retried = round(request.saved / 1024, 3), plan.retried_jobs
            found.peaks = sorted((request, jobs) for request, (jobs, _) in self._memory.peaks.by_request.items())
            found.mean_request_mb = round(request.mean)
            found.changes.append((request.reason, request.lines))
        self._on_cores(found, largest)
        self._on_disk(found, largest)
        found.silent_because = None if found.changes else str(request)
        return found

    def _on_gpus(self, found: Advice) -> None:
        if self._with_gpus < FEWEST_JOBS and self._gpu_job_hours < _ENOUGH_HOURS_FOR_GPUS:
            return
        used = self._gpu_hours_used / self._gpu_job_hours
        if fix := adviser.on_idle_gpus(used, self._gpus):
            found.gpus_used, gpus = round(used, 3), f"{self._gpus:g} GPU{'s' * (self._gpus != 1)}"
            found.changes.append((f"They ask for {gpus} and use {used / self._gpus:.0%} on average. {fix}", []))

    def _on_cores(self, found: Advice, largest: Callable[[], Largest]) -> None:
        if self._timed < FEWEST_JOBS or not self._cpu_hours:  # no CPU time at all was more likely not measured
            return
        used = self._cpu_hours / self._computing_hours
        busiest = math.ceil(10 * self._busiest) / 10
        more, fewer = adviser.cores_for(used), adviser.cores_for(_CORES_HEADROOM * busiest)
        if more > self._cpus and used > 1.1 * self._cpus:
            wanted = adviser.fitted(more, largest().cpus)
            said = f"use {used:.1f} on average, which slows them and their neighbours down."
            if wanted <= self._cpus:
                found.changes.append((f"They {said} No slot has more cores: give the program fewer threads.", []))
                return
        elif fewer <= self._cpus / 2:
            wanted, said = fewer, f"none uses over {busiest:g} on average. A brief parallel part would slow down."
        else:
            return
        found.request_cpus, found.core_hours_saved = wanted, round((self._cpus - wanted) * self._node_hours, 3)
        saving = f" This saves {1 - wanted / self._cpus:.0%} of their core-hours." * (wanted < self._cpus)
        cores = f"{self._cpus:g} core{'s' * (self._cpus != 1)}"
        found.changes.append((f"They ask for {cores} and {said}{saving}", [f"request_cpus = {wanted}"]))

    def _on_disk(self, found: Advice, largest: Callable[[], Largest]) -> None:
        """HTCondor looks at a job's scratch only now and then, so a smaller request keeps twice the peak."""
        wanted = adviser.request_for(self._peak_disk * (1 if self._disk_outgrown else 2))
        if self._disks < FEWEST_JOBS:
            return
        wanted = adviser.fitted(wanted, largest().disk) if self._disk_outgrown else wanted
        if 0 < self._disk_outgrown < wanted or adviser.is_disk_worth_saving(self._least_disk, wanted):
            asked, peak = size((self._disk_outgrown or self._least_disk) * _MIB), size(self._peak_disk * _MIB)
            saving = "" if self._disk_outgrown else f" This saves {1 - wanted / self._least_disk:.0%} of it."
            found.request_disk_mb = wanted
            said = f"They ask for as little as {asked} of disk, and the largest needs about {peak}.{saving}"
            found.changes.append((said, [f"request_disk = {wanted}M"]))


def _older(first: str, second: str) -> str:
    unknown: Version = (0, 0, 0)
    return min(first, second, key=lambda text: version_in(text) or unknown)
