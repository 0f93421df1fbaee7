"""Which failures have one cause, though several cron jobs meet it and each has its own words."""

from __future__ import annotations

import re

FULL_DISK, NO_CRON, NO_COLLECTOR = "a full disk", "cron", "the collector"

# The first that matches. A group is the name of what failed.
_CAUSES = (
    (r"cannot write in .*: free some space there", FULL_DISK),
    (r"^stale: |^cron is not running|^has no heartbeat", NO_CRON),
    (r"^(?:the )?(?:\w+ of )?schedd ([^\s:,]+)", "schedd {}"),
    (r"^cannot read the collector |^collector \S+: |^this host's collector is not running", NO_COLLECTOR),
    (r"^the collector \S+ refused the ads", "a refusal"),
)
_OF_A_CYCLE = re.compile(r"^the last cycle, [^,]*, failed: ")
# Figures, times and lists change while the cause stays.
_PASSING = re.compile(r"\(.*?\)|(?<![\w.-])\d(?:[.,:-]?\w)*")


def cause_of(message: str) -> str:
    """For any other than those above, its first clause."""
    message = _OF_A_CYCLE.sub("", message)
    for pattern, cause in _CAUSES:
        if found := re.search(pattern, message):
            return cause.format(*found.groups())
    return " ".join(re.split(r"[:.,;] ", _PASSING.sub("", message))[0].split())
