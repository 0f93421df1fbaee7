"""Jobs that are held, released by a rule, and held again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from poolwatch.condor.job_codes import HELD, IDLE, RUNNING
from poolwatch.jobs.cause import Cause, command, listed, numbers_of
from poolwatch.jobs.hold_codes import MEANT_HOLDS
from poolwatch.jobs.job import Job
from poolwatch.why.failing import SETTLED, name_of
from poolwatch.why.runs import FEWEST_RESTARTS


def is_looping(job: Job, now: float) -> bool:
    """Not once its rule has given up, or it has stayed as it is for twice as long as a round used to take."""
    if job.status not in (IDLE, RUNNING, HELD) or not job.released_by or (job.unmeant_holds or 0) < FEWEST_RESTARTS:
        return False
    if job.status == HELD and (job.hold_code in MEANT_HOLDS or (job.released_by == "job" and not job.will_release)):
        return False
    since = job.since or now
    return now - since < max(SETTLED, 2 * (since - (job.submitted or since)) / (job.unmeant_holds or 1))


def causes(jobs: Iterable[Job]) -> list[Cause]:
    groups: dict[object, list[Job]] = {}
    for job in sorted(jobs, key=lambda job: numbers_of(job.id)):
        groups.setdefault((job.schedd, job.owner, job.executable, job.released_by), []).append(job)
    return list(map(_cause, groups.values()))


def _cause(jobs: Sequence[Job]) -> Cause:
    """No rule releases a job from condor_hold, which also takes one that is held already."""
    job, counts = jobs[0], {each.unmeant_holds or 0 for each in jobs}
    is_own = job.released_by == "job"
    explanation = (
        f"{name_of(job)} has been held {'up to ' * (len(counts) > 1)}{max(counts):,} times, and"
        f" {'its own periodic_release' if is_own else 'the SYSTEM_PERIODIC_RELEASE of the site'} keeps releasing it."
    )
    an_end = ", and give periodic_release an end, such as `NumHolds < 3`" * is_own
    advice = f"Mend what holds it{an_end}. To stop the loop meanwhile:"
    commands = [command("condor_hold", job, *words) for words in listed(jobs, f"JobStatus <= {HELD}")]
    return Cause(
        "hold_loop", "failing", len(jobs), job.id, explanation, advice, commands, job.schedd, job.owner, job.last_hold
    )
