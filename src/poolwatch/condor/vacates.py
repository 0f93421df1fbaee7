"""Which of HTCondor's reasons for a vacate say that a run broke off. They are in src/condor_utils/condor_holdcodes.h.

A preemption, a drain or an admin's command is known only by being none of these.
"""

from __future__ import annotations

import re
from collections import Counter

from poolwatch.condor.versions import OLDEST, PREEMPTIONS_TOLD_APART

# The codes below this one are those of holds.
FIRST_CODE = 1000

# Also of a run that is vacated while its input arrives, since its starter then leaves without a word.
RECONNECT_FAILED = 1008

_FAULTS = {
    1002: "ShadowException",
    1003: "JobNotStarted",
    1005: "JobShouldRequeue",
    1006: "FailedToActivateClaim",
    1007: "StarterError",
    RECONNECT_FAILED: "ReconnectFailed",
    1012: "StartdException",
    1020: "VMError",
    1021: "ContainerError",
    1024: "ScratchDirError",
    1031: "ActivationRefusedBroken",
}

# A code comes from the execute point, and a job's ad does not say which HTCondor that ran.
_IN_DOUBT = {code for code, change in PREEMPTIONS_TOLD_APART.items() if not change.is_in(OLDEST)}
BREAKS = {code: name for code, name in _FAULTS.items() if code not in _IN_DOUBT}

_COUNTS = re.compile(r"(\w+) *= *([0-9]{1,9})").findall
_ERROR = re.compile(r"Error from |Transfer (in|out)put files failure").match


def counts_in(by_reason: str) -> Counter[str]:
    """Of the text of a job's NumVacatesByReason, which came with 24.11.2."""
    return Counter({reason: int(count) for reason, count in _COUNTS(by_reason)})


def is_an_error(reason: str) -> bool:
    """For an event log that gives no code."""
    return bool(_ERROR(reason))
