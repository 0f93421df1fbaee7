"""The formats of licence reports, by the name that a licence's `format` and `limits lmstat --format` take."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Sequence

from poolwatch.errors import PoolwatchError
from poolwatch.limits.license_reports import license_json, lmstat, lmx, rlm
from poolwatch.limits.license_reports.license_report import Report

PARSERS: dict[str, Callable[[bytes], Report]] = {
    "flexlm": lmstat.parse,
    "rlm": rlm.parse,
    "lmx": lmx.parse,
    "json": license_json.parse,
}
# The vendors' tools. A format with none is printed by a script of the site's.
TOOLS = {
    "flexlm": ("lmutil", "lmstat", "-a"),
    "rlm": ("rlmutil", "rlmstat", "-a"),
    "lmx": ("lmxendutil", "-licstat"),
}
DEFAULT = "flexlm"
LARGEST_REPORT = 64 * 2**20

_ADDRESS = r"(\d{1,5})?@(\w[\w.-]*)"


def parse(raw: bytes, report_format: str) -> Report:
    if len(raw) > LARGEST_REPORT:
        raise PoolwatchError(f"the report is over the limit of {LARGEST_REPORT >> 20} MiB: ask for one feature")
    return PARSERS[report_format](raw)


def command_for(report_format: str, server: str, given: Sequence[str]) -> tuple[str, ...]:
    """`given` is nothing, the tool's path, or a command that lacks only the server. ValueError for a bad server."""
    if report_format not in TOOLS:
        raise ValueError(f"the format {report_format} has no tool to ask a server with: give only `command`")
    tool, *arguments = TOOLS[report_format]
    is_bare = len(given) < 2 and all(posixpath.basename(word) == tool for word in given)
    command = (*(given or [tool]), *arguments * is_bare)
    if {"-c", "-host", "-hal"} & set(command[1:]):
        raise ValueError("`command` names a server too: give it in one place")
    if report_format == "lmx":
        if not (address := re.fullmatch(_ADDRESS, server)):
            raise ValueError(f"{server!r} is not one PORT@HOST, such as 6200@licences: for several, give `command`")
        return (*command, "-host", address[2], "-port", address[1] or "6200")
    if not re.fullmatch(rf"{_ADDRESS}([,:]{_ADDRESS})*|/[^\0]+", server):
        raise ValueError(f"{server!r} is not PORT@HOST, several of those with , or : between, or a licence file's path")
    return (*command, "-c", server)
