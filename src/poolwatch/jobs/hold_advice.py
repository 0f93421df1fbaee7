"""Put a cause of holds in plain words, and say what to do."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from poolwatch.jobs import adviser
from poolwatch.jobs.cause import where_errors_are
from poolwatch.jobs.hold_codes import INPUT_FAILED, OUTPUT_FAILED, meaning_of
from poolwatch.jobs.hold_kinds import is_by_its_slot, limit_of, memory_limit_of
from poolwatch.jobs.hold_reasons import (
    broken_rule,
    errno_of,
    failed_at_access_point,
    file_of,
    is_by_a_plugin,
    plugins_words,
)
from poolwatch.jobs.job import RULES_AT_REST, Job
from poolwatch.jobs.memory import limit_in
from poolwatch.units import duration

_FILES_NAMED, _LONGEST_QUOTE = 3, 300

_BY_ERRNO = {
    errno.ENOENT: "Make the directory, then:",
    errno.EACCES: "Correct the permissions along that path, then:",
    errno.ENOSPC: "Free some space there, then:",
    errno.EDQUOT: "Get back under your quota there, then:",
}


class Advice(NamedTuple):
    explanation: str
    advice: str
    edit: tuple[str, ...] = ()  # an attribute and its value, for condor_qedit
    release: bool = True


class _Use(NamedTuple):
    limit: float
    used: float  # the least that it is known to have used
    counted: float  # by the rule that held it
    requested: float


def _of_memory(job: Job) -> _Use:
    """Nothing in a cgroup is over its limit, whatever MemoryUsage says."""
    limit = memory_limit_of(job)
    read = job.memory_read or job.memory_counted or 0
    read, used = (min(each, limit) if limit_in(job.hold_reason) else each for each in (read, job.peak_memory or 0))
    counted = read if is_by_its_slot(job) else job.memory_counted or 0
    return _Use(limit, used, max(used, counted), job.memory_requested or 0)


def _of_disk(job: Job) -> _Use:
    limit = limit_of(job, job.disk_used, job.disk_requested, job.disk_provisioned)
    return _Use(limit, job.disk_used or 0, job.disk_used or 0, job.disk_requested or 0)


def _over(resource: str, uses: Iterable[_Use], unit: int, most: float | None) -> Advice:
    """A job that was stopped had perhaps not yet peaked."""
    had, used, counted, asked = map(max, zip(*uses))
    if not counted and not had:
        return Advice(f"Ran out of {resource}.", f"Raise request_{resource} and submit again.", release=False)
    if used > had:
        measured = f"used up to {used:,.0f} MB"
    else:
        measured = f"the site's rule counted {counted:,.0f} MB" if counted > had else "needed more"
    explanation = f"Ran out of {resource}: had {had:,.0f} MB and {measured}."
    if most and max(used, had) >= most:
        advice = f"No machine in the pool has over {most:,.0f} MB. Make the job smaller, or ask the pool's admin."
        return Advice(explanation, advice, release=False)
    if most and counted > most:
        advice = (
            f"The rule counts that as {counted:,.0f} MB, as the schedd rounds it up, and no machine has over"
            f" {most:,.0f} MB. Ask the pool's admin: a rule on ResidentSetSize_RAW would let it run."
        )
        return Advice(explanation, advice, release=False)
    request = adviser.fitted(max(adviser.request_for(adviser.beyond(had, counted)), round(asked)), most)
    advice = (
        f"Put `request_{resource} = {request}M` in the submit file; a job that was stopped early may need more still."
        " To rerun these jobs with it:"
    )
    return Advice(explanation, advice, (f"Request{resource.title()}", str(request * unit)))


def _by_its_code(jobs: Sequence[Job]) -> Advice:
    meaning = meaning_of(jobs[0].hold_code)
    return Advice(meaning.explanation, meaning.advice, release=meaning.release)


def _files(jobs: Sequence[Job]) -> str:
    names = list(dict.fromkeys(filter(None, map(file_of, jobs))))
    more = f" and {len(names) - _FILES_NAMED:,} more" if len(names) > _FILES_NAMED else ""
    return ", ".join(names[:_FILES_NAMED]) + more or "a file"


def _side(job: Job) -> str:
    on_this_side = failed_at_access_point(job) or job.hold_code == 10
    return "the access point" if on_this_side else "the execute point"


def _missing_input(jobs: Sequence[Job]) -> Advice:
    explanation = f"An input file is missing on {_side(jobs[0])}: {_files(jobs)}."
    return Advice(
        explanation, "If the name is wrong, correct the submit file and submit again. Or put the file there, then:"
    )


def _missing_output(jobs: Sequence[Job]) -> Advice:
    job = jobs[0]
    if failed_at_access_point(job):
        explanation = f"An output has nowhere to go: on the access point, the directory for {_files(jobs)} is missing."
        return Advice(explanation, "Make the directory. Then, to run the jobs again:")
    look = where_errors_are(job.directory, job.error_file)
    return Advice(
        f"An output file is missing on the execute point: the job ended without writing {_files(jobs)}.",
        f"{look} what went wrong. If the name in transfer_output_files is wrong, correct it and submit again."
        " If you mend the program, this runs the jobs again:",
    )


def _program(job: Job) -> str | None:
    """What failed to start may be a PreCmd or the site's wrapper. A transferred executable may have been renamed."""
    named = file_of(job) or ""
    is_its_own = PurePosixPath(named).name in ("", "condor_exec.exe", PurePosixPath(job.executable or "").name)
    return job.executable if is_its_own or job.wrapper_gave_up else named


def _missing_executable(jobs: Sequence[Job]) -> Advice:
    job = jobs[0]
    if job.hold_code == INPUT_FAILED:
        return Advice(f"The executable is missing on the access point: {_files(jobs)}.", "Put it back, then:")
    return Advice(
        f"The executable {_program(job)} is missing on the execute point, or the interpreter on its first line is.",
        "Check its path, its #! line, and that it has no Windows line ends. With `transfer_executable = false` it"
        " must be on every machine. Once it is mended:",
    )


def _cannot_execute(jobs: Sequence[Job]) -> Advice:
    job, usual = jobs[0], _by_its_code(jobs)
    if job.hold_reason.endswith("is missing or not executable"):
        explanation = f"On the access point, {job.executable} is missing or not executable."
        return Advice(explanation, "Put it back, or make it executable with chmod +x. Then:")
    if not (number := errno_of(job)):
        return Advice(f"{usual.explanation} The cause is unknown.", usual.advice)
    advice = {
        errno.EACCES: "Make it executable with chmod +x, and check that its directories let you in. Then:",
        errno.ENOEXEC: "Begin a script with a line such as #!/bin/sh, or build the program for these machines. Then:",
    }.get(number, usual.advice)
    return Advice(f"The execute point cannot start {_program(job)}: {os.strerror(number)}.", advice)


def _file_failed(jobs: Sequence[Job]) -> Advice:
    job, usual = jobs[0], _by_its_code(jobs)
    if is_by_a_plugin(job):
        return _plugin_failed(jobs)
    number = errno_of(job)
    is_sided = job.hold_code in (OUTPUT_FAILED, INPUT_FAILED) and number
    where = f" on {_side(job)}" * bool(is_sided) + f": {_files(jobs)}" * bool(file_of(job))
    why = f" ({os.strerror(number)})." if number else ". The cause is unknown."
    return Advice(usual.explanation.rstrip(".") + where + why, _BY_ERRNO.get(number or 0, usual.advice))


def _plugin_failed(jobs: Sequence[Job]) -> Advice:
    job = jobs[0]
    what, to = ("upload an output", "to") if job.hold_code == OUTPUT_FAILED else ("download an input", "from")
    explanation = f"A transfer plugin failed to {what}{f' {to} {_files(jobs)}' * bool(file_of(job))}."
    if words := plugins_words(job):
        explanation += f' The error: "{words[:_LONGEST_QUOTE]}{"..." * (len(words) > _LONGEST_QUOTE)}".'
    if file_of(job):
        return Advice(explanation, "Check the URL, and that its server is up and lets the job in. Then:")
    return Advice(explanation, "If the job brings the plugin, mend it. If not, tell the pool's admin. To try again:")


def _credentials(jobs: Sequence[Job]) -> Advice:
    """A job may have both a proxy and tokens."""
    job = jobs[0]
    if job.proxy and (job.hold_code == INPUT_FAILED or "proxy" in job.hold_reason.lower()):
        explanation = f"The X.509 proxy {job.proxy} is missing or has run out."
        return Advice(explanation, "Renew it, as with voms-proxy-init. Then:")
    return _by_its_code(jobs)


def _broken_policy(jobs: Sequence[Job]) -> Advice:
    usual, rule = _by_its_code(jobs), broken_rule(jobs[0])
    if not rule:
        return usual
    explanation = f"The expression {rule.name} is broken: it evaluated to UNDEFINED"
    if rule.lacks:
        explanation += f", and the job has no {' and no '.join(rule.lacks)}"
    elif rule.reads:  # the job has them by now, or its rule has been edited
        explanation += f", so {' or '.join(rule.reads)} had no usable value then"
    if rule.name not in RULES_AT_REST:
        return usual._replace(explanation=f"{explanation}.")
    advice = "In the submit file, correct the name or guard it with isUndefined(). To run these jobs without that rule:"
    return Advice(f"{explanation}.", advice, (rule.name, RULES_AT_REST[rule.name]))


def _checkpoint_failed(jobs: Sequence[Job]) -> Advice:
    if "checkpoint signal" in jobs[0].hold_reason:
        return Advice(
            "It was sent its checkpoint signal, and did not exit in the way that it had promised.",
            "Have the program catch that signal, save its state and exit with its checkpoint_exit_code. Then:",
        )
    if "upload checkpoint" in jobs[0].hold_reason:
        return Advice(
            "Its checkpoint could not be sent from the execute point. The cause is unknown.",
            "Check that the job writes each of its transfer_checkpoint_files, and that they have somewhere to go. If a"
            " name is wrong, correct it and submit again. To try again:",
        )
    return _by_its_code(jobs)


def _over_time(jobs: Sequence[Job]) -> Advice:
    job = jobs[0]
    name = "Execute" if job.hold_code == 47 else "Job"
    setting, allowed = f"allowed_{name.lower()}_duration", int(max(each.allowed_seconds or 0 for each in jobs))
    if not allowed:
        return Advice(meaning_of(job.hold_code).explanation, "That limit is now gone. To run the jobs again:")
    advice = f"Raise it in the submit file, as with `{setting} = {2 * allowed}`. To rerun these jobs with that:"
    edit = (f"Allowed{name}Duration", str(2 * allowed))
    return Advice(f"Ran for longer than its {setting} of {duration(allowed)}.", advice, edit)


def _by_request(jobs: Sequence[Job]) -> Advice:
    who = re.search(r"\(by user (\S+)\)$", jobs[0].hold_reason)
    if who and who[1].partition("@")[0] != jobs[0].owner:
        return Advice(f"Put on hold by {who[1]}.", "Ask them, or the pool's admin, before releasing it.", release=False)
    return _by_its_code(jobs)


_WORDED: dict[str, Callable[[Sequence[Job]], Advice]] = {
    "missing_input": _missing_input,
    "missing_output": _missing_output,
    "missing_executable": _missing_executable,
    "cannot_execute": _cannot_execute,
    **dict.fromkeys(["input_failed", "output_failed", "cannot_write", "missing_directory"], _file_failed),
    "credentials": _credentials,
    "broken_policy": _broken_policy,
    "checkpoint_failed": _checkpoint_failed,
    "over_time": _over_time,
    "held_by_request": _by_request,
}


def advise(kind: str, jobs: Sequence[Job], most_memory: float | None, most_disk: float | None) -> Advice:
    if kind == "over_memory":
        return _over("memory", map(_of_memory, jobs), 1, most_memory)
    if kind == "over_disk":
        return _over("disk", map(_of_disk, jobs), 1024, most_disk)
    return _WORDED.get(kind, _by_its_code)(jobs)
