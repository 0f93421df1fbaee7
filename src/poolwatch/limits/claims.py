"""What the pool's slots claim of each limit, counted as the negotiator counts it."""

from __future__ import annotations

import re
from typing import NamedTuple

from poolwatch.condor import tools
from poolwatch.condor.concurrency_limits import amounts
from poolwatch.condor.tools import number, text

TIMEOUT = 10


class Claim(NamedTuple):
    amount: float
    machine: str
    run: str  # this run of this job, or the slot's name while the claim is idle
    started: int | None = None
    user: str | None = None
    directory: str | None = None
    invalid: str | None = None  # such as "matlab:nan of job 12.0", which has no amount
    job: str | None = None  # its global id


def invalid(concurrency_limits: str) -> dict[str, str]:
    """By name, the claims that are not a number. While one runs, the negotiator admits every job under that name."""
    items = concurrency_limits.lower().replace(",", " ").split()
    return {item.partition(":")[0]: item for item in items if re.match(r"[+-]?nan", item.partition(":")[2])}


def by_limit(pool: str | None) -> dict[str, list[Claim]]:
    command = ["condor_status", *tools.option("-pool", pool), "-constraint", 'ConcurrencyLimits > ""']
    fields = [
        *map(text, ["ConcurrencyLimits", "Machine", "Name", "GlobalJobId"]),
        number("JobStart"),
        *map(text, ["RemoteOwner", "PoolwatchOutputDir"]),
    ]
    claims: dict[str, list[Claim]] = {}
    for limits, machine, slot, job, started, user, directory in tools.rows(command, fields, TIMEOUT):
        run = f"{slot} {job} {started}" if job else str(slot)
        for name, amount in amounts(limits).items():
            claims.setdefault(name, []).append(
                Claim(amount, str(machine), run, job and started, user, directory, job=job)
            )
        for name, item in invalid(limits).items():
            whose = " of job {1} on {0}".format(*job.split("#")) if "#" in (job or "") else f" on {slot}"
            claims.setdefault(name, []).append(Claim(0, str(machine), f"{run} invalid", invalid=item[:80] + whose))
    return claims
