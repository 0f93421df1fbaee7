"""Jobs that failed, or were held, only on machines that `poolwatch machines` suspects."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from poolwatch.condor.job_codes import COMPLETED, HELD
from poolwatch.jobs.cause import Cause, command, listed
from poolwatch.jobs.job import Job

# A suspect's evidence goes back no further.
_DAY = 86400
_MACHINES_NAMED = 5

_AT_A_SLOT = re.compile(r"(?:Error from|Transfer \w+ files failure at execution point) (\S+?):? ")
# Hold codes for a rule or a limit, which say nothing against the machine that applied it.
_BY_A_RULE = {3, 21, 26, 34, 46, 47}
_HOST = re.compile(r"[a-z0-9][a-z0-9._-]*")


def host_of(slot: str | None) -> str:
    return (slot or "").rpartition("@")[2].lower()


def _are_to_blame(jobs: Sequence[Job], machines: Sequence[str], suspects: Mapping[str, str], now: float) -> bool:
    """Not if one of these like jobs came to the same end on a sound machine."""
    is_recent = all((job.since or 0) > now - _DAY for job in jobs)
    return is_recent and all(each in suspects and _HOST.fullmatch(each) for each in set(machines))


def _told(machines: Sequence[str], suspects: Mapping[str, str]) -> str:
    names = list(dict.fromkeys(machines))
    more = f" and {len(names) - _MACHINES_NAMED:,} more" * (len(names) > _MACHINES_NAMED)
    evidence = suspects[names[0]].partition(" The latest was ")[0]  # which is of another user's job
    return (
        f"That happened only on {', '.join(names[:_MACHINES_NAMED])}{more}, which `poolwatch machines` suspects."
        f" On {names[0]}: {evidence}"
    )


def _avoiding(machines: Sequence[str]) -> str:
    return " && ".join(f'Machine != "{each}"' for each in sorted(set(machines)))


def of_failures(
    cause: Cause, jobs: Sequence[Job], machines: Sequence[str], suspects: Mapping[str, str], now: float
) -> Cause:
    if not _are_to_blame(jobs, machines, suspects, now):
        return cause
    advice = "The machine is the likely cause, so do not mend the job for this. Tell the pool's admin."
    if jobs[0].status == COMPLETED:
        advice += f" Meanwhile, submit again with `{_avoiding(machines)}` in the submit file's requirements."
    explanation = f"{cause.explanation} {_told(machines, suspects)}"
    return replace(cause, kind="suspect_machine", explanation=explanation, advice=advice, commands=[])


def among_held(jobs: Sequence[Job], suspected: Callable[[], dict[str, str]], now: float) -> list[list[Job]]:
    """Groups of like jobs."""
    groups: dict[object, list[Job]] = {}
    for job in jobs:
        if job.hold_code not in _BY_A_RULE and _AT_A_SLOT.match(job.hold_reason):
            groups.setdefault((job.owner, job.executable, job.hold_code, job.hold_subcode), []).append(job)
    return [each for each in groups.values() if _are_to_blame(each, _held_on(each), suspected(), now)]


def _held_on(jobs: Sequence[Job]) -> list[str]:
    return [host_of(found[1]) for job in jobs if (found := _AT_A_SLOT.match(job.hold_reason))]


def of_held(jobs: Sequence[Job], suspects: Mapping[str, str]) -> Cause:
    job = jobs[0]
    return Cause(
        "suspect_machine",
        "held",
        len(jobs),
        job.id,
        f"It was held for an error on its machine. {_told(_held_on(jobs), suspects)}",
        "The machine is the likely cause, so do not mend the job for this. Tell the pool's admin."
        " Once it is mended or out of the pool:",
        [command("condor_release", job, *words) for words in listed(jobs, f"JobStatus == {HELD}")],
        job.schedd,
        job.owner,
        job.hold_reason,
    )
