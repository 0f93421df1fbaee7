"""Look at the files and folders that a job needs on the access point."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from poolwatch.check.description import UNKNOWN
from poolwatch.check.findings import Findings
from poolwatch.condor import clauses, versions
from poolwatch.condor.clauses import AdText
from poolwatch.condor.job_codes import GRID_UNIVERSE, LOCAL_UNIVERSE, SCHEDULER_UNIVERSE, VANILLA_UNIVERSE

_ON_THE_ACCESS_POINT = (str(LOCAL_UNIVERSE), str(SCHEDULER_UNIVERSE))
_REMAPPED = "remapped output"
_IN_A_CONTAINER = ("containerimage", "dockerimage", "singularityimage")


def _text(job: AdText, name: str) -> str:
    return clauses.string(job.get(name)) or ""


def _paths(job: AdText, names: list[str], findings: Findings) -> Iterator[Path]:
    for name in filter(None, map(str.strip, names)):
        if "://" in name:
            findings.skip("URLs, which only the execute point fetches")
        elif "$$(" in name:
            findings.skip("files whose names depend on the machine")
        elif name != os.devnull and UNKNOWN not in name + _text(job, "iwd"):
            yield Path(_text(job, "iwd"), name.replace("#pArAlLeLnOdE#", "0"))


def _may(mode: int, path: Path) -> bool:
    return os.access(path, mode)


def inputs(job: AdText, findings: Findings) -> None:
    is_local = job.get("jobuniverse") in _ON_THE_ACCESS_POINT
    names = [] if is_local else _text(job, "transferinput").split(",")
    names += [_text(job, "in")] * (job.get("transferin") != "false" or is_local or is_shared(job))
    paths = list(_paths(job, names, findings))
    if missing := [path for path in paths if not _may(os.F_OK, path)]:
        more = f", nor {len(missing) - 1:,} more of this job's" * (len(missing) > 1)
        fix = "Create it, or correct its name. A relative name is counted from initialdir, or from where you submit."
        findings.add("missing_input", f"The input {missing[0]} does not exist{more}.", fix)
    if closed := [path for path in paths if path not in missing and not _may(os.R_OK, path)]:
        fix = f"Run `chmod u+r {shlex.quote(str(closed[0]))}`, or ask its owner."
        findings.add("input_failed", f"You may not read the input {closed[0]}.", fix)


def outputs(job: AdText, may_share: bool, findings: Findings) -> None:
    is_sent_away = "outputdestination" in job or job.get("jobuniverse") == str(GRID_UNIVERSE)
    streams = {"output": "out", "error": "err"}
    own = {what: name for what, name in streams.items() if job.get(f"transfer{name}") != "false" and not is_sent_away}
    named = {**(streams if is_shared(job) else own), "log": "userlog"}
    wanted = [(what, _text(job, name), job.get(f"stream{name}") == "true") for what, name in named.items()]
    if not (is_shared(job) or is_sent_away):
        remaps = re.split(r"(?<!\\);", _text(job, "transferoutputremaps"))
        wanted += [(_REMAPPED, each.partition("=")[2].strip(), False) for each in remaps if "\\" not in each]
    for what, name, is_streamed in wanted:
        is_in_place = is_streamed or is_shared(job) or (may_share and what != _REMAPPED)
        for path in _paths(job, [name], findings):
            nearest = next(each for each in (path, *path.parents) if _may(os.F_OK, each))
            is_missing = nearest not in (path, path.parent)
            if is_missing and not _gets_its_folder(job, what, name, is_in_place):
                effect = "they would run with no log" if what == "log" else "they would be held"
                explanation = f"The folder of the {what} file {path} does not exist, so {effect}."
                fix = f"Run `mkdir -p {shlex.quote(str(path.parent))}`."
                findings.add("missing_directory", explanation, fix, what == "log")
            elif (nearest.is_dir() == (nearest == path) and what != _REMAPPED) or not _may(os.W_OK, nearest):
                why = "is a folder" if nearest == path and path.is_dir() else "is not yours to write"
                findings.add("cannot_write", f"The {what} file {path} {why}.", "Give it another name.", what)
            elif is_missing:
                findings.remarks[f"HTCondor will make the folder for the {what} files, which does not exist yet."] = (
                    None
                )


def _gets_its_folder(job: AdText, what: str, name: str, is_in_place: bool) -> bool:
    version = versions.version_in(_text(job, "condorversion"))
    if what == "log":
        return versions.MAKES_THE_LOGS_FOLDER.is_in(version)
    return not is_in_place and (not name.startswith("/") or versions.MAKES_ABSOLUTE_OUTPUT_FOLDERS.is_in(version))


def is_shared(job: AdText) -> bool:
    """It uses its files where they are."""
    return _text(job, "shouldtransferfiles") == "NO" or job.get("jobuniverse") in _ON_THE_ACCESS_POINT


@lru_cache(maxsize=256)
def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(256)


def executable(job: AdText, may_share: bool, findings: Findings) -> None:
    """What condor_submit does not look at. HTCondor makes a copy that it transfers executable."""
    if job.get("jobuniverse") not in (str(VANILLA_UNIVERSE), *_ON_THE_ACCESS_POINT):
        return
    if job.get("transferexecutable") == "false" and not is_shared(job):
        findings.skip("the executable, which is not transferred and must be on the execute point")
        return
    for path in _paths(job, [_text(job, "cmd")], findings):
        quoted = shlex.quote(str(path))
        if not _may(os.F_OK, path):
            findings.add("missing_executable", f"The executable {path} does not exist.", "Correct its name.")
        elif not path.is_file() or not _may(os.R_OK, path):
            findings.add("cannot_execute", f"The executable {path} is no file that you may read.", "Correct its name.")
        elif (is_shared(job) or may_share) and not _may(os.X_OK, path):
            findings.add("cannot_execute", f"{path} is not executable.", f"Run `chmod +x {quoted}`.")
        elif not _head(path).startswith(b"#!") and b"\0" not in _head(path) and _runs_directly(job):
            fix = "Make `#!/bin/bash`, or the like for its language, its very first line, with nothing before it."
            findings.add("cannot_execute", f"The script {path} does not begin with #!, so Linux cannot run it.", fix)


def _runs_directly(job: AdText) -> bool:
    return job.keys().isdisjoint(_IN_A_CONTAINER) and "windows" not in job.get("requirements", "").lower()
