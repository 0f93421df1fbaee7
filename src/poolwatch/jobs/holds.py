"""Group held jobs by their cause."""

from __future__ import annotations

from collections.abc import Sequence

from poolwatch.condor.job_codes import HELD
from poolwatch.jobs import hold_advice, hold_kinds, hold_reasons
from poolwatch.jobs.cause import Cause, command, listed, numbers_of, owner_test, picked
from poolwatch.jobs.job import Job
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query

_FIELDS = (
    *("owner", "user", "since", "hold_code", "hold_subcode", "hold_reason", "executable", "memory_requested"),
    *("memory_provisioned", "memory_counted", "memory_read", "samples", "disk_requested", "disk_provisioned"),
    *("disk_used", "proxy", "error_file", "directory", "allowed_seconds", "wrapper_gave_up", "rule_lacks"),
)
# Only its wording tells one such hold from another.
_BY_WORDING = {
    "user_policy",
    "site_policy",
    "broken_policy",
    "held_by_request",
    "credentials",
    "site_fault",
    "other_hold",
}
_OF_ONE_PROGRAM = {"over_memory", "over_disk", "missing_executable", "cannot_execute"}


def held(selection: Selection) -> list[Job]:
    return list(query.queue(selection, options=["-hold"]).jobs(_FIELDS))


def causes(
    jobs: Sequence[Job],
    within: Sequence[str] = (),
    most_memory: float | None = None,
    most_disk: float | None = None,
    beside: Sequence[Job] = (),
) -> list[Cause]:
    """The largest first. Each is of one owner on one schedd.

    Its commands are exact if `jobs`, with those `beside` them that are to be left out, are all of that owner's held
    jobs there that pass the ClassAd tests `within`.
    The sizes are those of the pool's largest machine, in MiB, where they are known.
    """
    queues: dict[object, dict[tuple[object, ...], list[Job]]] = {}
    for job in sorted(jobs, key=lambda job: numbers_of(job.id)):
        queues.setdefault((job.schedd, job.pool, job.owner), {}).setdefault(_key(job), []).append(job)
    left_out: dict[object, list[Job]] = {}
    for job in beside:
        left_out.setdefault((job.schedd, job.pool, job.owner), []).append(job)
    found = []
    for queue, groups in queues.items():
        for key, group in groups.items():
            others = [job for each in groups.values() if each is not group for job in each] if len(group) > 1 else []
            others += left_out.get(queue, []) if len(group) > 1 else []
            advice = hold_advice.advise(str(key[0]), group, most_memory, most_disk)
            found.append(_cause(str(key[0]), group, advice, _commands(advice, group, others, within)))
    return sorted(found, key=lambda cause: -cause.jobs)


def _key(job: Job) -> tuple[object, ...]:
    kind = hold_kinds.kind_of(job)
    program = job.executable if kind in _OF_ONE_PROGRAM else None
    if kind in ("over_memory", "over_disk"):  # a far larger job must not set the request of the small ones
        request = job.memory_requested if kind == "over_memory" else job.disk_requested
        return kind, program, int(request or 0).bit_length()
    detail: object
    if hold_reasons.is_by_a_plugin(job):
        detail = hold_reasons.plugins_fault(job)
    elif kind in _BY_WORDING:
        detail = hold_kinds.wording(job), job.rule_lacks
    else:
        detail = hold_reasons.failed_at_access_point(job), hold_reasons.errno_of(job)
    return kind, program, job.hold_code, job.hold_subcode, detail


def _commands(advice: hold_advice.Advice, jobs: list[Job], others: list[Job], within: Sequence[str]) -> list[str]:
    """The time keeps out a job that is held between the edit and the release."""
    if not advice.release:
        return []
    job, times = jobs[0], [each.since for each in jobs]
    always = [f"JobStatus == {HELD}", owner_test(job), *within]
    if all(times):
        always.append(f"EnteredCurrentStatus <= {max(filter(None, times))}")
    is_undone_by_edit = any(name.lower() in test.lower() for name in advice.edit[:1] for test in within)
    selections = listed(jobs, always[0]) if is_undone_by_edit else picked(jobs, others, always, hold_kinds.tests_of)
    edits = [command("condor_qedit", job, *words, *advice.edit) for words in selections if advice.edit]
    return edits + [command("condor_release", job, *words) for words in selections]


def _cause(kind: str, jobs: list[Job], advice: hold_advice.Advice, commands: list[str]) -> Cause:
    job = jobs[0]
    return Cause(
        kind,
        "held",
        len(jobs),
        job.id,
        advice.explanation,
        advice.advice,
        commands,
        job.schedd,
        job.owner,
        job.hold_reason or None,
    )
