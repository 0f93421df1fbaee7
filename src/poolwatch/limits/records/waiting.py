"""Count the jobs that a limit keeps waiting, or in shadow mode would keep waiting."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from poolwatch.condor import tools
from poolwatch.condor.concurrency_limits import amounts
from poolwatch.condor.job_codes import JOB_ID
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query, schedds
from poolwatch.limits.claims import Claim

# Scheduler, grid and local jobs are not limited.
_IDLE = 'JobStatus == 1 && ConcurrencyLimits > "" && !member(JobUniverse, {7, 9, 12})'


class Waiter(NamedTuple):
    user: str
    schedd: str
    claim: float
    jobs: int
    example: str | None


class Idle(NamedTuple):
    by_limit: dict[str, Counter[float]]  # how many jobs claim each amount
    all_schedds: bool
    waiters: Mapping[str, Sequence[Waiter]] = {}  # by limit
    problems: Mapping[str, str] = {}


def idle_jobs(pool: str, seconds: float) -> Idle:
    """Each schedd counts its own, and sends a row for each user and claim."""
    everyone = Selection(pool=pool, all_users=True, all_schedds=True, deadline=time.monotonic() + seconds)
    # The constraint is applied to the rows too, so they need all that it reads.
    columns = ["Id", "JobCount", "ConcurrencyLimits", "User", "JobIds", "JobStatus", "JobUniverse"]
    try:
        answers, problems = schedds.ask_each(
            everyone, lambda schedd: list(query.queue(schedd, _IDLE, options=["-group-by"]).rows(columns))
        )
    except tools.ToolError as error:
        return Idle({}, all_schedds=False, problems={"the schedds": str(error)})
    by_limit: dict[str, Counter[float]] = {}
    waiters: dict[str, list[Waiter]] = {}
    for schedd, answer in answers.items():
        for _, jobs, claimed, user, ids, *_ in {row[0]: row for row in answer}.values():  # a row may come twice
            if isinstance(jobs, int) and isinstance(claimed, str):
                example = first[0] if (first := JOB_ID.match(str(ids))) else None
                for name, amount in amounts(claimed).items():
                    by_limit.setdefault(name, Counter())[amount] += jobs
                    waiters.setdefault(name, []).append(Waiter(str(user), schedd, amount, jobs, example))
    return Idle(by_limit, bool(answers) and not problems, waiters, problems)


def held_back(limit: float, running: Sequence[Claim], idle: Mapping[float, int], shadow: bool) -> int:
    """Idle jobs that fail the negotiator's test. In shadow mode, also those that run only because it was not made."""
    claimed, would_not_run = 0.0, 0
    for claim in sorted(running, key=lambda claim: claim.started or 0):
        if shadow and claim.started and claimed + claim.amount > limit:
            would_not_run += 1
        else:
            claimed += claim.amount
    return would_not_run + sum(jobs for amount, jobs in idle.items() if claimed + amount > limit)
