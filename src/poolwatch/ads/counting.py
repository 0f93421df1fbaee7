"""Turn groups of like jobs into the counts that an ad holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

Counts = dict[str, int]
Groups = Mapping[tuple[str, int, tuple[bool, ...]], int]

UNMATERIALIZED = 0

# By JobStatus. A job that is sending its output (6) still holds its slot, and condor_q counts it as running.
STATES = {
    UNMATERIALIZED: "UnmaterializedJobs",
    1: "IdleJobs",
    2: "RunningJobs",
    5: "HeldJobs",
    6: "RunningJobs",
    7: "SuspendedJobs",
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
