"""Add to the causes of jobs that wait their turn how long such jobs wait, and what a smaller request would gain."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from poolwatch.condor.clauses import AdText
from poolwatch.jobs import waits
from poolwatch.jobs.cause import Cause, plural
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query, schedds
from poolwatch.slots.machines import Machines
from poolwatch.slots.misfits import request

# From one owner's jobs on one schedd, the `advice` of `poolwatch usage`.
Adviser = Callable[[Selection], Sequence[Mapping[str, Any]]]

_FOR_ROOM = {"machines_busy", "fair_share"}
_IN_LINE = {*_FOR_ROOM, "awaiting_match", "group_quota", "user_ceiling", "user_job_limit"}

# Each costs a read of a week's history, so advice is for someone who asks about their own jobs.
_MOST_OWNERS, _PATIENCE = 2, 10
_REQUESTS = {"request_cpus": ("cpus", 1), "request_memory_mb": ("memory", 1), "request_disk_mb": ("disk", 1024)}


class Example(NamedTuple):
    cause: Cause
    ad: AdText
    asked: str  # its schedd, as ask_each names it
    owner: str | None


def add(
    examples: Sequence[Example],
    machines: Callable[[], Machines | None],
    selection: Selection,
    advise: Adviser,
    now: float,
) -> None:
    """A history that cannot be read costs only these remarks."""
    examples = [each for each in examples if each.cause.kind in _IN_LINE]
    found, _ = schedds.ask_each(selection, lambda each: waits.of_schedd(each, now), {each.asked for each in examples})
    for cause, ad, asked, _ in examples:
        if asked in found:
            size = waits.Size.of(*(request(ad, name) for name in ("cpus", "gpus", "memory")))
            summary = waits.of_size(found[asked], size)
            cause.past_wait_seconds = summary._asdict()
            cause.explanation += f" {waits.in_words(summary, size)}"
    examples = [each for each in examples if each.cause.kind in _FOR_ROOM and each.owner]
    if (
        len(owners := {(each.asked, each.owner or "") for each in examples}) > _MOST_OWNERS
        or not owners
        or not (known := machines())
    ):
        return
    for asked, owner in owners:
        own = [each for each in examples if (each.asked, each.owner) == (asked, owner)]
        briefly = replace(selection, words=[owner], constraints=(), timeout=min(selection.timeout, _PATIENCE))
        schedds.ask_each(briefly, lambda each: _advise(own, known, each, advise), [asked])  # noqa: B023


def _advise(examples: Sequence[Example], machines: Machines, owner: Selection, advise: Adviser) -> None:
    if not (advice := advise(owner)):
        return
    ids = replace(owner, words=[each.cause.example for each in examples])
    jobs = {job.id: job for job in query.queue(ids).jobs(["executable", "submit_file"])}
    kinds = {(each["executable"], each["submit_file"], each["cpus"], each["gpus"]): each for each in advice}
    for cause, ad, _, _ in examples:
        job = jobs.get(cause.example)
        key = job and (job.executable, job.submit_file, request(ad, "cpus") or 1, request(ad, "gpus") or 0)
        if key in kinds:
            cause.advice += smaller(ad, kinds[key], machines)


def smaller(ad: AdText, advice: Mapping[str, Any], machines: Machines) -> str:
    """A sentence, or none if the advice gains no machine."""
    changes = {f"request{name}": str(advice[key] * unit) for key, (name, unit) in _REQUESTS.items() if advice[key]}
    before, after = machines.fit(ad), machines.fit({**ad, **changes})
    now, ever = (
        machines.count(new) - machines.count(old)
        for new, old in ((after.now, before.now), (after.in_service, before.in_service))
    )
    gains = [f"have room on {plural(now, 'more machine')} now"] * (now > 0)
    gains += [f"match {plural(ever, 'more machine')}"] * (ever > 0)
    lines = " and ".join(f"`{line}`" for change in advice["changes"] for line in change["lines"])
    return f" With {lines}, which `poolwatch usage` advises, it would {' and '.join(gains)}." if gains else ""
