"""What claims hold, and what their jobs use of it, by the figures that `load` shows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from poolwatch.jobs.job import Job
from poolwatch.output import printable
from poolwatch.slots import busy
from poolwatch.slots.capacity import Holding, Number, plain
from poolwatch.slots.slot import Slot


def owner_of(claim: Slot) -> str:
    return printable((claim.user or "").rpartition("@")[0] or claim.user or "someone")


def held(claim: Slot, resource: str) -> float:
    """Sizes are in MiB."""
    return {"cpus": claim.cpus, "memory": claim.memory, "disk": (claim.disk or 0) / 1024}[resource] or 0


def used(claim: Slot, resource: str, jobs: Mapping[str, Job]) -> float | None:
    """Until the starter's first report, CpusUsage may be a mere 0. Of a Docker job it is that of Docker's client."""
    job = jobs.get(claim.global_job_id or "", Job())
    if claim.activity == "Idle":
        return 0
    if claim.memory_used is None:
        return None
    if resource == "memory":
        start, heard = int(claim.job_start or 0), int(claim.heard or 0)
        slot = busy.Slot("", "", None, None, claim.memory_used, None, heard, start, in_a_cgroup=claim.in_a_cgroup)
        return slot.peak_memory(job)
    if resource == "disk":
        return None if claim.disk_used is None else claim.disk_used / 1024
    return claim.gpus_used if resource == "gpus" else None if job.in_docker else claim.cpus_used


@dataclass
class Holder:
    owner: str
    claims: int = 0
    held: float = 0
    measured: float = 0  # of what is held
    used: float = 0

    @property
    def unused(self) -> float:
        return max(self.measured - self.used, 0)


def of(claims: Iterable[Slot], resource: str, jobs: Mapping[str, Job]) -> list[Holder]:
    """Those who hold most come first."""
    found: dict[str, Holder] = {}
    for claim in claims:
        holder = found.get(owner := owner_of(claim)) or found.setdefault(owner, Holder(owner))
        holder.claims += 1
        holder.held += held(claim, resource)
        if (figure := used(claim, resource, jobs)) is not None:
            holder.measured += held(claim, resource)
            holder.used += figure
    return sorted(found.values(), key=lambda holder: (-holder.held, holder.owner))


@dataclass
class Part:
    claims: int = 0
    cpus: Number = 0
    gpus: Number = 0

    def add(self, cpus: Number, gpus: Number) -> None:
        self.claims, self.cpus, self.gpus = self.claims + bool(cpus or gpus), self.cpus + cpus, self.gpus + gpus

    def as_data(self) -> dict[str, float]:
        return {
            "claims": self.claims,
            "cpus": plain(round(float(self.cpus), 2)),
            "gpus": plain(round(float(self.gpus), 2)),
        }


def not_busy(holdings: Iterable[Holding], jobs: Mapping[str, Job]) -> dict[str, Part]:
    """What is claimed: unused by its job, with no job, and not measured."""
    unused, without_job, unmeasured = Part(), Part(), Part()
    for holding in holdings:
        for claim in holding.claims:
            cpus, gpus = claim.cpus or 0, holding.gpus_of(claim)
            if claim.activity == "Idle":
                without_job.add(cpus, gpus)
                continue
            cpus_used, gpus_used = used(claim, "cpus", jobs), used(claim, "gpus", jobs) if gpus else 0
            unmeasured.add(cpus * (cpus_used is None), gpus * (gpus_used is None))
            unused.add(
                0 if cpus_used is None else max(cpus - cpus_used, 0),
                0 if gpus_used is None or not claim.gpus else gpus * max(1 - gpus_used / claim.gpus, 0),
            )
    return {"unused": unused, "without_job": without_job, "unmeasured": unmeasured}
