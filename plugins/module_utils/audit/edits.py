"""Say how a file of poolwatch's differs from what a deploy would write. Comments and indentation do not count."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Iterator
from itertools import zip_longest

from ..audit.findings import Finding
from ..host.files import statements

REDEPLOY = "run site.yml on these hosts"
_RESTORE = f"{REDEPLOY}, which undoes it. To keep it, first put it in the inventory or in a file of your own"
_SHOWN = 70


def _excerpts(has: str, wanted: str) -> list[str]:
    """Of a long line, the part where the two first differ."""
    start = max(len(os.path.commonprefix([has, wanted])) - _SHOWN // 2, 0) if max(map(len, (has, wanted))) > _SHOWN else 0
    return [
        line and f"`{'...' * bool(start)}{line[start : start + _SHOWN]}{'...' * (len(line) > start + _SHOWN)}`"
        for line in (has, wanted)
    ]


def of_text(path: str, text: str | None, wanted: str | None) -> Iterator[Finding]:
    """None is a file that is absent."""
    if text is None or wanted is None:
        if text != wanted:
            message = "this file is missing" if text is None else "the inventory does not ask for this file"
            yield Finding("file_differs", message, REDEPLOY, path)
        return
    found, expected = statements(text), [line for _, line in statements(wanted)]
    matcher = difflib.SequenceMatcher(None, [line for _, line in found], expected, autojunk=False)
    for tag, start, end, wanted_start, wanted_end in matcher.get_opcodes():
        pairs = zip_longest(found[start:end], expected[wanted_start:wanted_end]) if tag != "equal" else ()
        for numbered, wanted_line in pairs:
            has, lacks = _excerpts(numbered[1] if numbered else "", wanted_line or "")
            if not has:
                yield Finding("file_differs", f"the line {lacks} is missing", REDEPLOY, path)
            else:
                message = f"{has} stands where site.yml writes {lacks}" if lacks else f"{has} was added"
                yield Finding("file_differs", message, _RESTORE, path, numbered[0])


def of_problem(problem: str) -> Finding:
    """From the words in which a deploy refuses a drop-in: FILE, line N does this: do that."""
    message, _, fix = problem.rpartition(": ")
    if place := re.fullmatch(r"(/.*?), line (\d+) (.*)", message):
        return Finding("overridden_by_site", f"this line {place[3]}", f"{fix}. Then run condor_reconfig", place[1], int(place[2]))
    return Finding("would_not_deploy", problem, f"mend that, and {REDEPLOY}")
