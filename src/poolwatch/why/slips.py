"""Find claims that are one slip away from a limit's name. Such a job is in no trouble: nothing keeps it back."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping

from poolwatch.condor import limits_in_force, tools
from poolwatch.condor.concurrency_limits import amounts
from poolwatch.condor.negotiator import Knob
from poolwatch.jobs.cause import numbers_of, plural
from poolwatch.jobs.job import Job
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query
from poolwatch.slots.pool import Pool
from poolwatch.spelling import is_one_slip
from poolwatch.why import runs

# Short names, such as db1 and db2, are one slip apart on purpose.
_SHORTEST = 4
_CLAIMS = 'ConcurrencyLimits > ""'


def of_schedd(asked: Selection, pool: Pool) -> list[str]:
    """A sentence for each owner and claim. The jobs and the negotiator are asked only if a name is in doubt."""
    selection = runs.with_nodes(asked)
    listing = query.queue(Selection.of_all(asked.schedd, asked.pool, asked.timeout), _CLAIMS, options=["-group-by"])
    rows = (query.queue(selection, _CLAIMS) if asked.is_by_id else listing).rows(["ConcurrencyLimits"])
    claims = {claim for (claim,) in rows if isinstance(claim, str)}
    claimed = {name for claim in claims for name in amounts(claim)}
    if not claimed or claimed <= pool.own_limits().keys():
        return []
    names = meant(claimed, pool.own_limits(), pool.limit_settings())
    if not (wrong := {claim for claim in claims if names.keys() & amounts(claim)}):
        return []
    alike: dict[tuple[str, str], list[Job]] = {}
    for job in query.queue(selection, tools.among("ConcurrencyLimits", wrong)).jobs(["owner", "claim"]):
        if job.claim in wrong:
            alike.setdefault((job.owner or "", job.claim), []).append(job)
    return [sentence(claim, jobs, names, pool.limit_settings()) for (_, claim), jobs in sorted(alike.items())]


def meant(claimed: Iterable[str], own: Collection[str], knobs: Mapping[str, Knob] | None) -> dict[str, str]:
    """For each claimed name that is no limit, the limit that it is one slip away from."""
    known = sorted({*own, *limits_in_force.names(knobs or {})}, key=lambda name: (name not in own, name))
    near = {
        typed: next((name for name in known if len(name) >= _SHORTEST and is_one_slip(typed, name)), None)
        for typed in claimed
        if typed not in known
    }
    return {typed: name for typed, name in near.items() if name}


def sentence(claim: str, jobs: list[Job], names: Mapping[str, str], knobs: Mapping[str, Knob] | None) -> str:
    """For jobs of one schedd and one owner, whose ConcurrencyLimits is `claim`."""
    typed, job = next(name for name in amounts(claim) if name in names), min(jobs, key=lambda job: numbers_of(job.id))
    effect = f"Unless the site has a limit called {typed}, HTCondor does not limit that claim"
    if knobs:
        allowed = limits_in_force.of(typed, knobs).value
        limited = (
            "does not limit that claim" if allowed == limits_in_force.UNLIMITED else f"gives it the default, {allowed}"
        )
        effect = f"No limit is called {typed}, so HTCondor {limited}"
    items = [item.partition(":") for item in re.split(r"[\s,]+", claim.lower()) if item]
    line = ", ".join(names.get(name, name) + colon + amount for name, colon, amount in items)
    return (
        f"{plural(len(jobs), 'job')} of {job.owner}, {'such as ' * (len(jobs) > 1)}{job.id} on {job.origin}, "
        f"claim{'s' * (len(jobs) == 1)} {typed}. {effect}. If you meant {names[typed]}, put"
        f" `concurrency_limits = {line}` in the submit file."
    )
