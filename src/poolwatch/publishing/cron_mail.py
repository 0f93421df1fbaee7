"""Cron mails whatever a job prints. So a host's cron jobs note what fails, and only the first to meet a cause tells."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from poolwatch import storage
from poolwatch.installation import STATE_DIR
from poolwatch.publishing.causes import FULL_DISK, cause_of

NOTES, ALARMS_ARE_MAILED = STATE_DIR / "cron-mail.json", STATE_DIR / "notify-alarms-are-mailed"

# The notes fit in one block, which is written in place and so needs no free space.
_MOST_OF_A_JOB = 40
# Longer than any job's interval. The notes of a job that was retired then lapse.
_KEPT_FOR = 3900


def untold(job: str, messages: Collection[str], notes: Path = NOTES) -> list[str]:
    """Of all that fails in this job's cycle, one message for each cause that no job had in its last."""
    causes: dict[str, str] = {}
    for message in messages:
        causes.setdefault(hashlib.sha256(ascii(cause_of(message)).encode()).hexdigest()[:8], message)
    told: set[str] = set()
    with suppress(OSError), _opened(notes) as file:
        now = int(time.time())
        jobs = {name: note for name, note in _read(file).items() if 0 <= now - note[0] < _KEPT_FOR}
        told = {cause for note in jobs.values() for cause in note[1].split()}
        jobs[job] = now, " ".join(list(causes)[:_MOST_OF_A_JOB])
        file.seek(0)
        file.write(json.dumps({"format": storage.FORMAT, "jobs": jobs}))
        file.truncate()
    return [message for cause, message in causes.items() if cause not in told]


def is_left_to_notify(message: str) -> bool:
    """It mails what lasts, once for the whole pool. It cannot on a full disk."""
    with suppress(OSError):
        return ALARMS_ARE_MAILED.stat().st_mtime > time.time() and cause_of(message) != FULL_DISK
    return False


def leave_to_notify(seconds: float) -> None:
    """For so long from now, so that cron speaks up again if `notify` stops."""
    with suppress(OSError):
        ALARMS_ARE_MAILED.touch()
        os.utime(ALARMS_ARE_MAILED, (time.time() + seconds,) * 2)


def _read(file: IO[str]) -> dict[str, Any]:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return {name: (int(at), str(causes)) for name, (at, causes) in json.loads(file.read(2**16))["jobs"].items()}
    return {}


@contextmanager
def _opened(path: Path) -> Iterator[IO[str]]:
    """Root, which applies the limits, opens nothing in the user's directory as itself."""
    me = os.geteuid()
    os.seteuid(me or path.parent.stat().st_uid)
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NONBLOCK, 0o644)
    finally:
        os.seteuid(me)
    with os.fdopen(descriptor, "r+") as file:
        for _ in range(100):  # a job that is stopped while it holds the lock must not stop the others
            with suppress(BlockingIOError):
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.02)
        yield file
