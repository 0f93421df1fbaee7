"""Try one submit description: what condor_submit makes of it, and the mistakes that it lets through."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from poolwatch.check import commands, dry_run
from poolwatch.check.description import MOST_JOBS, UNKNOWN, Description, lines_of
from poolwatch.check.findings import Findings
from poolwatch.condor.clauses import AdText

# condor_submit stops at its first error. These let it go on to the rest.
_ANY_EXECUTABLE = "executable = /bin/sh"
_OF_THE_EXECUTABLE = re.compile(r"executable file (.+?)(?: does not exist|: | +has zero length| is a script)", re.I)
_NO_DIRECTORY = re.compile(r"No such directory: (.+)")


class Submission(NamedTuple):
    file: str  # as condor_submit would be given it
    directory: Path
    lines: Sequence[str] | None = None  # if they are not in that file, but in a DAG
    before: Sequence[str] = ()
    appended: Sequence[str] = ()
    has_files_yet: bool = True  # in a DAG, a parent or a PRE script may make them
    stands_for: int = 1  # nodes of a DAG


class Tried(NamedTuple):
    description: Description
    ads: list[AdText]
    jobs: int | None
    has_executable: bool = True


def tried(submission: Submission, resources: commands.Resources, findings: Findings) -> Tried:
    description = Description(submission.directory)
    for line in (f"SUBMIT_FILE = {submission.file}", *submission.before, *submission.appended):
        description.assign(line)
    description.read(submission.lines or lines_of(submission.directory / submission.file))
    for line in description.skipped:
        findings.skip(f"`{line[:200]}`, which may run a command, and all that depends on it")
    appended = list(submission.appended)
    first = result = dry_run.of(description, submission.file, submission.before, appended)
    typos = commands.misspelt(description, [], resources, findings)
    is_of_executable = bool(first.error and _OF_THE_EXECUTABLE.search(first.error))
    if is_of_executable or typos:
        description.leave_out(typos)
        appended += [_ANY_EXECUTABLE] * is_of_executable
        result = dry_run.of(description, submission.file, submission.before, appended)
    commands.misspelt(description, result.unused, resources, findings)
    is_certain = not description.lacks_settings
    for error in dict.fromkeys(filter(None, [first.error if is_of_executable else None, result.error])):
        is_of_a_file = re.search("executable file|No such directory|Can't open", error, re.IGNORECASE)
        if description.skipped and (not is_certain or UNKNOWN in error or not is_of_a_file):
            findings.skip(f"the rest of {submission.file}, which condor_submit cannot read without that")
        elif is_of_a_file and not submission.has_files_yet:
            findings.skip(MADE_LATER)
        else:
            _refused(error, findings)
    ads = result.jobs if is_certain else []
    for job in ads:
        commands.too_small(description, job, findings)
    is_cut = description.is_cut and (description.jobs is not None or len(ads) >= MOST_JOBS)
    is_unknown = is_cut or description.skipped or result.error
    return Tried(description, ads, description.jobs if is_unknown else len(ads), not is_of_executable)


MADE_LATER = "the files of nodes that have a parent or a PRE script, which may make them"


def _refused(error: str, findings: Findings) -> None:
    executable, directory = _OF_THE_EXECUTABLE.search(error), _NO_DIRECTORY.search(error)
    if executable and "CRLF" in error:
        explanation = f"The script {executable[1]} has Windows line ends, so Linux cannot run it."
        findings.add("windows_line_ends", explanation, f"Run `sed -i 's/\\r$//' {shlex.quote(executable[1])}`.")
    elif executable and "zero length" in error:
        findings.add("cannot_execute", f"The executable {executable[1]} is empty.", "Write it, or correct its name.")
    elif executable:
        fix = "Correct its name. If it is only on the execute points, add `transfer_executable = false`."
        findings.add("missing_executable", f"The executable {executable[1]} cannot be found.", fix)
    elif directory:
        fix = f"Run `mkdir -p {shlex.quote(directory[1])}`, or correct initialdir."
        findings.add("missing_directory", f"The initial directory {directory[1]} does not exist.", fix)
    elif "\ufeff" in error or r"\xef\xbb\xbf" in error:
        explanation = "The file begins with a byte order mark, which condor_submit cannot read."
        findings.add("refused", explanation, "Save it as UTF-8 without a BOM.")
    else:
        findings.add("refused", f"condor_submit would refuse it: {error[:600]}", "Correct that line.", error[:30])
