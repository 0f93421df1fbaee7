"""The kind of a hold, and what tells one hold from another."""

from __future__ import annotations

import errno
import re
from pathlib import PurePosixPath

from poolwatch.jobs.hold_codes import (
    BY_THE_SCHEDDS_RULE,
    BY_THE_SLOTS_RULE,
    CANNOT_START,
    CODES,
    INPUT_FAILED,
    OUT_OF_RESOURCES,
    meaning_of,
)
from poolwatch.jobs.hold_reasons import AT_THE_ACCESS_POINT, FROM_A_SLOT, errno_of, failed_at_access_point, file_of
from poolwatch.jobs.job import Job
from poolwatch.jobs.memory import limit_in

# The subcodes of a recent starter, which `use POLICY : HOLD_IF_MEMORY_EXCEEDED` and its like share.
_RESOURCES = {102: "over_memory", 104: "over_disk"}
_KILLED_AT_STARTUP = 666670  # by its cgroup, for memory
_IF_ABSENT = {
    "cannot_execute": "missing_executable",
    "input_failed": "missing_input",
    "output_failed": "missing_output",
}

# All that `kind_of` reads, and in ClassAds the holds for which it reads more than their codes.
CODE_FIELDS = ("hold_code", "hold_subcode")
KIND_FIELDS = (
    *(*CODE_FIELDS, "hold_reason", "wrapper_gave_up", "executable", "proxy"),
    *("memory_counted", "memory_requested", "memory_provisioned", "disk_used", "disk_requested", "disk_provisioned"),
)
_VAGUE = [code for code, meaning in CODES.items() if meaning.kind in ("user_policy", "site_policy", *_IF_ABSENT)]
NEEDS_MORE_THAN_CODES = (
    f"member(HoldReasonCode ?: 0, {{{OUT_OF_RESOURCES}, {BY_THE_SLOTS_RULE}}})"
    f" ? !member(HoldReasonSubCode ?: 0, {{{', '.join(map(str, _RESOURCES))}}})"
    f" : member(HoldReasonCode ?: 0, {{{', '.join(map(str, _VAGUE))}}})"
)

# What is left of a reason without its slot and its figures. It is the same in Python and in ClassAds.
_NOT_LETTERS = "[^A-Za-z]+"
_REASON = 'HoldReason ?: ""'
_WORDING = f'replaceAll("{_NOT_LETTERS}", replace("{FROM_A_SLOT}", {_REASON}, ""), " ")'

# True of each job whose memory was measured, and at least of each that is, or last was, held for it.
SHOWS_ITS_MEMORY = (
    "(ResidentSetSize ?: 0) > 0"
    f" || member(HoldReasonCode ?: LastHoldReasonCode ?: 0, {{{OUT_OF_RESOURCES}, {BY_THE_SLOTS_RULE}}})"
    ' || regexp("memory|ResidentSetSize", HoldReason ?: LastHoldReason ?: "", "i")'
)


def wording(job: Job) -> str:
    return re.sub(_NOT_LETTERS, " ", re.sub(FROM_A_SLOT, "", job.hold_reason))


def tests_of(job: Job) -> tuple[str, ...]:
    """In ClassAds, what tells its hold from others. None of them changes when a request is edited."""
    code, subcode, size = (
        "undefined" if each is None else each for each in (job.hold_code, job.hold_subcode, job.memory_provisioned)
    )
    return (
        f"HoldReasonCode =?= {code}",
        f"HoldReasonSubCode =?= {subcode}",
        f'{"" if failed_at_access_point(job) else "!"}regexp("{AT_THE_ACCESS_POINT}", {_REASON})',
        f"MemoryProvisioned =?= {size}",
        f'{_WORDING} =?= "{wording(job)}"',
    )


def kind_of(job: Job) -> str:
    if job.wrapper_gave_up:
        return "missing_executable"
    if job.hold_code == OUT_OF_RESOURCES:  # 23.9 gives no subcode
        return _RESOURCES.get(job.hold_subcode or 0) or (
            "over_disk" if "request_disk" in job.hold_reason else "over_memory"
        )
    if (job.hold_code, job.hold_subcode) == (CANNOT_START, _KILLED_AT_STARTUP):
        return "over_memory"
    kind = meaning_of(job.hold_code).kind
    if kind in ("user_policy", "site_policy"):
        return _exceeded(job) or kind
    return _of_what_is_absent(job, kind) if errno_of(job) == errno.ENOENT else kind


def _of_what_is_absent(job: Job, kind: str) -> str:
    if job.hold_code == INPUT_FAILED and (name := file_of(job)):
        if job.proxy and PurePosixPath(job.proxy).name == PurePosixPath(name).name:
            return "credentials"
        if name == job.executable:
            return "missing_executable"
    return _IF_ABSENT.get(kind, kind)


def code_by_words(reason: str) -> int:
    """For a log that gives only a hold's reason: its code, if it is for a resource."""
    if limit_in(reason):
        return OUT_OF_RESOURCES
    return BY_THE_SLOTS_RULE if re.match(FROM_A_SLOT, reason) else BY_THE_SCHEDDS_RULE


def is_by_its_slot(job: Job) -> bool:
    """Other rules are judged in the schedd, which rounds a job's figures up."""
    return job.hold_code in (OUT_OF_RESOURCES, BY_THE_SLOTS_RULE, CANNOT_START)


def limit_of(job: Job, used: float | None, requested: float | None, provisioned: float | None) -> float:
    """A starter stops a job at what its slot has. A rule may go by that or by the request. 0 if it is unknown."""
    if job.hold_code == OUT_OF_RESOURCES:
        return limit_in(job.hold_reason) or provisioned or requested or 0
    known = list(filter(None, (requested, provisioned)))
    return max((each for each in known if each < (used or 0)), default=min(known, default=0))


def memory_limit_of(job: Job) -> float:
    return limit_of(job, job.memory_counted, job.memory_requested, job.memory_provisioned)


def _exceeded(job: Job) -> str | None:
    """A rule may use any subcode. Without the usual one, it must name the resource and the figures must bear it out."""
    if job.hold_code == BY_THE_SLOTS_RULE and job.hold_subcode in _RESOURCES:
        return _RESOURCES[job.hold_subcode]
    said = job.hold_reason.lower()
    if re.search("memory|residentsetsize", said) and _over(
        job.memory_counted, job.memory_requested, job.memory_provisioned
    ):
        return "over_memory"
    if "disk" in said and _over(job.disk_used, job.disk_requested, job.disk_provisioned):
        return "over_disk"
    return None


def _over(used: float | None, *allowed: float | None) -> bool:
    return bool(used) and any(each and (used or 0) > each for each in allowed)
