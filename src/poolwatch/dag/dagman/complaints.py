"""Pick DAGMan's own errors out of its log, in its own words."""

from __future__ import annotations

import re

# How the lines begin that may be one, once the DAG runs.
STARTS = ("ERROR", "Error", "... E", "Faile", "Unabl", "Warni", "WARNI", "Caugh", "DAGMa")

_ERROR = re.compile(r"\berror\b|^failed|^unable|\(line \d|^example sy|^exiting because of|must be non-neg", re.I)
_CRASH = re.compile(r'ERROR ".*" at line \d|Caught signal \d+')
_MOST, _LONGEST = 3, 500


class Complaints:
    """Those since DAGMan last got something done."""

    def __init__(self) -> None:
        self.said: list[str] = []
        self._warning = ""
        self._is_leaving = False

    def hear(self, line: str) -> None:
        line = line.strip()[:_LONGEST]
        self._is_leaving |= line.startswith("Removing any")  # what goes wrong then is not the cause
        if line.lower().startswith("warning"):
            self._warning = line
        elif _ERROR.search(line) and not self._is_leaving:
            self.said += [self._warning] * ("Warning is fatal" in line and bool(self._warning))
            self.said.append(line.removeprefix("... ").removeprefix("ERROR: "))

    def first(self) -> list[str]:
        """A parser's later errors follow from these."""
        return self.said[:_MOST]

    def last(self) -> str | None:
        return "; ".join(self.said[-_MOST:]) or None


def crash_in(line: str) -> str | None:
    """After these DAGMan writes no exit status."""
    found = _CRASH.match(line)
    return found and (line[:_LONGEST] if line[0] == "E" else found[0])
