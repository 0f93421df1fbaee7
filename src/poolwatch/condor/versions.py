"""What depends on HTCondor's version. Each source is a file in HTCondor's repository, at the tag of that version."""

from __future__ import annotations

import re
from typing import NamedTuple

Version = tuple[int, int, int]

_VERSION = re.compile(r"CondorVersion: (\d{1,3})\.(\d{1,3})\.(\d{1,3})")


class Change(NamedTuple):
    since: Version
    source: str

    def is_in(self, version: Version | None) -> bool:
        """An unknown version is taken to be an old one."""
        return version is not None and version >= self.since


# An older condor_submit takes it for an unused macro, and the jobs that need the retry stay held.
RETRY_REQUEST_MEMORY = Change((25, 2, 1), "src/condor_utils/submit_utils.h")

# Before, a job whose log has no folder runs with no log.
MAKES_THE_LOGS_FOLDER = Change((24, 12, 4), "src/condor_utils/write_user_log.cpp")

# Before, output that is sent home gets a missing folder only if its name is relative.
MAKES_ABSOLUTE_OUTPUT_FOLDERS = Change((25, 4, 0), "src/condor_utils/file_transfer.cpp")

# An older dagman.out has no time for an event, so those that came while DAGMan was away cannot be placed.
DAGMAN_LOGS_EVENT_TIMES = Change((8, 5, 2), "src/condor_dagman/dag.cpp")

# The oldest that is supported. Ansible's modules cannot import this file, and have it in condor/knobs.py.
OLDEST: Version = (23, 9, 0)

# Vacate codes that a preemption or a drain also has, and from when those have codes of their own.
PREEMPTIONS_TOLD_APART = {
    # JobShouldRequeue, "Unspecified job interruption": the startd gave the shadow no reason.
    1005: Change((24, 3, 0), "src/condor_utils/condor_holdcodes.h"),
    # FailedToActivateClaim: nor did it say why it refused a job, as when its claim had just been preempted.
    1006: Change((25, 6, 1), "src/condor_utils/condor_holdcodes.h"),
}


def version_in(text: str) -> Version | None:
    """From text that has `$CondorVersion: 25.0.13 ...$`."""
    found = _VERSION.search(text)
    return (int(found[1]), int(found[2]), int(found[3])) if found else None
