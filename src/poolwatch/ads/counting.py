"""Turn groups of like jobs into the counts that an ad holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from poolwatch.condor.job_codes import QUEUED

Counts = dict[str, int]
Groups = Mapping[tuple[str, int, tuple[bool, ...]], int]

UNMATERIALIZED = 0

STATES = {
    UNMATERIALIZED: "UnmaterializedJobs",
    **{status: f"{name.title()}Jobs" for status, name in QUEUED.items()},  # such as IdleJobs
}
SUBMITTER_COUNTS = ("IdleJobs", "RunningJobs", "RunningJobsOSG", "HeldJobs", "SuspendedJobs", "UnmaterializedJobs")
CE_COUNTS = ("IdleJobs", "RunningJobs", "HeldJobs", "IdleJobsGPU", "RunningJobsGPU", "HeldJobsGPU")


def by_type_and_user(groups: Groups, types: Sequence[str]) -> dict[str, dict[str, Counts]]:
    """A group's answers are whether it is on OSG, then whether it is of each type."""
    counts: dict[str, dict[str, Counts]] = {}
    for (user, status, (on_osg, *of_type)), jobs in groups.items():
        state = STATES.get(status)
        for ad_type, belongs in zip(types, of_type):
            if state and belongs:
                ad = counts.setdefault(ad_type, {}).setdefault(user, dict.fromkeys(SUBMITTER_COUNTS, 0))
                ad[state] += jobs
                if on_osg and state == "RunningJobs":
                    ad["RunningJobsOSG"] += jobs
    return counts


def of_pilots(groups: Groups) -> Counts:
    """A group's one answer is whether it wants a GPU."""
    counts = dict.fromkeys(CE_COUNTS, 0)
    for (_, status, (wants_gpu,)), jobs in groups.items():
        state = STATES.get(status, "")
        if state in counts:
            counts[state] += jobs
            counts[f"{state}GPU"] += jobs * wants_gpu
    return counts
