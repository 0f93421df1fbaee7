"""Gather who holds a limit and who waits for it."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from poolwatch.condor import collector, tools
from poolwatch.errors import PoolwatchError
from poolwatch.jobs.waste_kinds import STALLED_TYPE
from poolwatch.limits import claims
from poolwatch.limits.applying.negotiator_config import whole
from poolwatch.limits.records import waiting

SCHEDD_TIMEOUT = 10


def of_limit(name: str, ad: Mapping[str, Any], allowed: float | None, pool: str) -> dict[str, Any]:
    """What could not be read is null, and is named in `problems`."""
    idle = waiting.idle_jobs(pool, SCHEDD_TIMEOUT)
    problems, holders = dict(idle.problems), None
    try:
        holders = _holders(name, pool)
    except PoolwatchError as error:
        problems["the slots"] = str(error)
    room = None if holders is None or allowed is None else allowed - sum(each["claim"] for each in holders)
    waiters = [
        {**each._asdict(), "claim": _tidy(each.claim), "fits": None if room is None else each.claim <= room}
        for each in sorted(idle.waiters.get(name, []), key=lambda each: (-each.jobs, each.user, each.schedd))
    ]
    return {
        "holders": holders,
        "outside": outside(ad),
        "waiters": waiters if waiters or idle.all_schedds else None,
        "problems": [": ".join(each) for each in problems.items()],
    }


def _holders(name: str, pool: str) -> list[dict[str, Any]]:
    """Those that have stalled come first, so that a long list still shows them."""
    held, now = [claim for claim in claims.by_limit(pool).get(name, []) if not claim.invalid], int(time.time())
    columns = [tools.text("GlobalJobId"), tools.number("JobStart"), tools.number("StalledSince")]
    stalled = {
        (job, start): since for job, start, since in collector.rows(pool, STALLED_TYPE, columns) if job and since
    }
    holders = []
    for claim in held:
        schedd, job, *_ = claim.job.split("#") if claim.job and "#" in claim.job else (None, None)
        since = stalled.get((claim.job, claim.started))
        holders.append(
            {
                "user": claim.user,
                "job": job,
                "schedd": schedd,
                "machine": claim.machine,
                "claim": _tidy(claim.amount),
                "running_seconds": max(now - claim.started, 0) if claim.started else None,
                "stalled_seconds": max(now - since, 0) if since else None,
            }
        )
    return sorted(holders, key=lambda each: (each["stalled_seconds"] is None, -each["claim"], each["job"] or ""))


def outside(ad: Mapping[str, Any]) -> list[dict[str, Any]] | None:
    """The seats that no claim covers. Those whose host the ad does not give have a last row, with no host."""
    in_use, covered, listed = whole(ad.get("InUse")), whole(ad.get("Covered")), ad.get("Outside")
    if in_use is None or covered is None:
        return None
    rows = [row for row in listed if isinstance(row, list) and len(row) == 3] if isinstance(listed, list) else []
    found: list[dict[str, Any]] = [
        {"host": str(host), "seats": whole(seats) or 0, "users": users or None} for host, seats, users in rows
    ]
    rest = in_use - covered - sum(each["seats"] for each in found)
    return found + [{"host": None, "seats": rest, "users": None}] * (rest > 0)


def _tidy(amount: float) -> float:
    return int(amount) if amount == int(amount) else amount
