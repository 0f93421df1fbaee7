"""What befalls a node, in the words of HTCondor's event log."""

from __future__ import annotations

import re
import time
from functools import lru_cache
from typing import Union

# Its time, its kind, the job's id or "", and an exit code, a signal as a negative number, or a reason.
Event = tuple[float, str, str, Union[int, str, None]]

# Of a job. DAGMan makes up a job for a NOOP node, and for a PRE script that exits with PRE_SKIP.
SUBMIT, EXECUTE, TERMINATED, ABORTED = "SUBMIT", "EXECUTE", "JOB_TERMINATED", "JOB_ABORTED"
EVICTED, HELD, RELEASED = "JOB_EVICTED", "JOB_HELD", "JOB_RELEASED"
SUSPENDED, UNSUSPENDED = "JOB_SUSPENDED", "JOB_UNSUSPENDED"
MADE_UP_JOB = "0.2147483647"

# Of a node.
PRE, PRE_ENDED, POST, POST_ENDED = "PRE", "PRE_ENDED", "POST", "POST_SCRIPT_TERMINATED"
SKIPPED, NOOP, UNSUBMITTED, RETRIED = "PRESKIP", "NOOP", "UNSUBMITTED", "RETRIED"
UNSTARTED = "UNSTARTED"  # a script, whose name is the detail
FACTORY_OPENED, FACTORY_CLOSED = "CLUSTER_SUBMIT", "CLUSTER_REMOVE"

OF_A_JOB = {
    kind: kind for kind in (SUBMIT, EXECUTE, TERMINATED, ABORTED, EVICTED, HELD, RELEASED, SUSPENDED, UNSUSPENDED)
}
OF_A_JOB.update(SHADOW_EXCEPTION=EVICTED, JOB_RECONNECT_FAILED=EVICTED)
OF_A_NODE = {kind: kind for kind in (POST_ENDED, SKIPPED, FACTORY_OPENED, FACTORY_CLOSED)}


def event(when: float, name: str, job_id: str, detail: int | str | None) -> Event | None:
    """From HTCondor's name for it. None for one that tells nothing."""
    if name in OF_A_JOB and job_id != MADE_UP_JOB:
        return when, OF_A_JOB[name], job_id, detail
    kind = NOOP if name == TERMINATED else OF_A_NODE.get(name)
    return (when, kind, "", detail) if kind else None


@lru_cache(maxsize=16)
def moment(stamp: str) -> float | None:
    """An event's own stamp in DAGMan's log: in local time, or with D_TIMESTAMP in seconds."""
    minute, _, second = stamp.rpartition(":")
    try:
        return _minute(minute) + float(second) if minute else float(stamp.strip("() "))
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=64)
def _minute(text: str) -> float:
    first, second, third, hour, minute = map(int, re.findall(r"\d+", text))
    year, month, day = (first, second, third) if first > 31 else (2000 + third % 100, first, second)
    return time.mktime((year, month, day, hour, minute, 0, 0, 0, -1))
