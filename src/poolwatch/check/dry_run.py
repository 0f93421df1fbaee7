"""Have condor_submit make the ads of a description's jobs, and submit none."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from poolwatch.check.description import Description
from poolwatch.condor import matching, tools
from poolwatch.condor.clauses import AdText

_TIMEOUT = 60

# Of a factory it would show only the first job.
_NO_FACTORY = ("max_idle =", "materialize_max_idle =", "max_materialize =")
_LINE = re.compile(r"^(\w+)=(.*)", re.MULTILINE)
_UNUSED = re.compile(r"WARNING: the line '([\w.]+) = ")


class DryRun(NamedTuple):
    jobs: list[AdText]
    error: str | None
    unused: list[str]  # the names that it did not know, in lower case


def of(description: Description, name: str, before: Sequence[str], appended: Sequence[str]) -> DryRun:
    """`before` are assignments that the file may override, and `appended` those that override it."""
    with tempfile.TemporaryDirectory() as folder:
        copy, dump = Path(folder, "description"), Path(folder, "ads")
        copy.write_text("\n".join(description.lines), "utf-8", "surrogateescape")
        after = [word for each in (*appended, *_NO_FACTORY) for word in ("-append", each)]
        command = [
            "condor_submit",
            "-disable",
            "-dry-run",
            str(dump),
            f"SUBMIT_FILE={name}",
            *before,
            *after,
            str(copy),
        ]
        with tools.running(command, subprocess.DEVNULL, subprocess.STDOUT, cwd=description.directory) as process:
            try:
                said = process.communicate(timeout=_TIMEOUT)[0].replace(str(copy), name)
            except subprocess.TimeoutExpired as error:
                raise tools.ToolError(f"condor_submit had not read {name} in {_TIMEOUT} s") from error
        unused = [each.lower() for each in _UNUSED.findall(said)]
        if process.returncode < 0:
            return DryRun([], "it crashes, as it does when a request_ line has no value", unused)
        if process.returncode:
            words = " ".join(said[max(said.find("ERROR"), 0) :].partition("\nWARNING")[0].split())
            return DryRun([], words.removeprefix("ERROR").strip(": ") or f"it ended with {process.returncode}", unused)
        return DryRun(_ads(dump.read_text("utf-8", "surrogateescape") if dump.exists() else ""), None, unused)


def _ads(dump: str) -> list[AdText]:
    """A cluster's ad comes first, and each of its jobs has only what differs from that."""
    cluster, jobs = AdText(), []
    for block in re.split(r"\n(?=ClusterId=|ProcId=)", f"\n{dump}"):
        ad = {name.lower(): _respelt(text) for name, text in _LINE.findall(block)}
        if "clusterid" in ad:
            cluster = ad
        elif "procid" in ad:
            jobs.append({**cluster, **ad})
    return jobs


def _respelt(text: str) -> str:
    """A string stays in its own letters, so that it still names its file."""
    if re.fullmatch(r'"(?:[^"]|(?<=\\)")*"', text):
        return re.sub(r'\\(?!"(?!$))', r"\\\\", text)
    return matching.respelt(text.encode(errors="replace").decode())
