"""How a job's last cycle ended, kept on its host: a cycle that fails cannot tell the collector."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from poolwatch import storage
from poolwatch.errors import PoolwatchError
from poolwatch.installation import ADMIN_DIR, APPLY_JOB, STATE_DIR


@dataclass(frozen=True)
class CycleStatus:
    started: float
    by_cron: bool | None
    error_kind: str | None = None
    error: str | None = None
    failing: list[str] = field(default_factory=list)  # the sources that it could not read
    interval: int | None = None  # for a job with no heartbeat to show its age

    def ended_by(self, failure: PoolwatchError) -> CycleStatus:
        return replace(self, error_kind=failure.kind, error=str(failure))


def _path(job: str) -> Path:
    return (ADMIN_DIR if job == APPLY_JOB else STATE_DIR) / f"{job}-status.json"


def save(job: str, status: CycleStatus) -> None:
    storage.save(_path(job), asdict(status))


def load(job: str) -> CycleStatus | None:
    content = storage.load(_path(job))
    return CycleStatus(**content) if content else None
