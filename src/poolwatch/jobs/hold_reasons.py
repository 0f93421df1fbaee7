"""What only the text of a hold's reason tells, such as a file's name, or whether the subcode is an errno."""

from __future__ import annotations

import errno
import os
import re
from typing import NamedTuple

from poolwatch.condor import clauses
from poolwatch.jobs.hold_codes import INPUT_FAILED, OUTPUT_FAILED
from poolwatch.jobs.job import Job

FROM_A_SLOT = "^Error from [^ ]+"
AT_THE_ACCESS_POINT = "^Transfer [a-z ]+ failure at access point"

_FILE = re.compile(
    r"(?:reading from|writing to|write to|sending) (?:file )?(?!files )(\S+|(?<=file ).+?): \(errno"
    r"|Failed to open '(.+?)' as standard|Failed to execute '(.+?)'(?::| with arguments)"
    r"|initialize user log to (.+)|initial working directory (.+): "
    r"|failed to create (?:output )?directory \(?(.+?)\)?: "
)
_SANDBOX = re.compile(r".*?/dir_\d+/(scratch/)?")

_WITH_AN_ERRNO = {6, 7, 8, 9, 10, 14}
# The schedd gives EACCES for either fault, and a virtual machine's errors have numbers of their own.
_WITH_A_FALSE_ERRNO = re.compile(r"^File '.*' is missing or not executable$|VMGAHP_ERR_")

_PLUGIN = re.compile(
    r" using protocol \S+ Details: |URL file = |non-zero exit ?\(-?\d+\) from |exit by signal \d+ from "
    r"|[Ff]ile transfer plugin |plugin for type \S+ not found"
)
_URL = r"[A-Za-z][\w+.-]*://[^\s|]*[^\s|).,:;]"
_WHERE_THE_URL_IS = (rf"URL file = ({_URL})", rf"\(({_URL})\)", rf"\b({_URL})")
# The innermost of HTCondor's wrappers comes first.
_BEFORE_THE_WORDS = (r"[|.] ?Error: ", r"FILETRANSFER:\d+:", "Details: ", "^")
_AFTER_THE_WORDS = re.compile(rf" ?\( URL file = | \({_URL}\)|\||; (?:SHADOW|STARTER) ")

_RULE = re.compile(r"The (?:job attribute|system macro) (\w+) expression '(.*)' evaluated to UNDEFINED")


class BrokenRule(NamedTuple):
    name: str
    reads: tuple[str, ...]
    lacks: tuple[str, ...]


def failed_at_access_point(job: Job) -> bool:
    """No attribute has the side of a failed transfer: the shadow begins the reason with it."""
    return bool(re.match(AT_THE_ACCESS_POINT, job.hold_reason))


def is_by_a_plugin(job: Job) -> bool:
    """Its subcode is then an exit status, which later versions shift by 8 bits, a signal, or ETIME."""
    is_shifted = (job.hold_subcode or 0) > 0 and (job.hold_subcode or 0) % 256 == 0
    return job.hold_code in (OUTPUT_FAILED, INPUT_FAILED) and (is_shifted or bool(_PLUGIN.search(job.hold_reason)))


def errno_of(job: Job) -> int | None:
    """A transfer's subcode is one only where the reason says so."""
    number = int(job.hold_subcode or 0)
    if number not in errno.errorcode:
        return None
    if job.hold_code in (OUTPUT_FAILED, INPUT_FAILED):
        is_said = f"(errno {number})" in job.hold_reason or os.strerror(number) in job.hold_reason
        return number if is_said and not is_by_a_plugin(job) else None
    return number if job.hold_code in _WITH_AN_ERRNO and not _WITH_A_FALSE_ERRNO.search(job.hold_reason) else None


def file_of(job: Job) -> str | None:
    """A file in the job's scratch directory goes by its name there."""
    if is_by_a_plugin(job):
        return next((found[1] for each in _WHERE_THE_URL_IS if (found := re.search(each, job.hold_reason))), None)
    found = _FILE.search(job.hold_reason)
    return _SANDBOX.sub("", found[found.lastindex or 0], count=1) if found else None


def plugins_words(job: Job) -> str:
    """Or HTCondor's about the plugin, if it left none."""
    start = next(found.end() for each in _BEFORE_THE_WORDS if (found := re.search(each, job.hold_reason)))
    return _AFTER_THE_WORDS.split(job.hold_reason[start:], maxsplit=1)[0].strip(" .")


def plugins_fault(job: Job) -> tuple[str, ...]:
    """What jobs share when they fail for one cause: the server, and the words but for paths and figures."""
    server = (file_of(job) or "").split("/")[:3]
    return (*server, *re.findall(r"\b(?:[A-Za-z]+|[45]\d\d)\b", re.sub(r"\S*/\S*", "", plugins_words(job))))


def broken_rule(job: Job) -> BrokenRule | None:
    found = _RULE.search(job.hold_reason)
    if not found:
        return None
    reads = tuple(name for name in clauses.spelt_names(found[2]) if name.lower() != "target")
    # HTCondor lists MY.Name as unresolved even where the job has it.
    lacks = [name for name in (job.rule_lacks or "").split(",") if "." not in name and clauses.spelt_names(name)]
    return BrokenRule(found[1], reads, tuple(lacks))
