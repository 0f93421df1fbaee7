"""How a job's last cycle ended, kept on its host: a cycle that fails cannot tell the collector."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path

from poolwatch import storage
from poolwatch.installation import STATE_DIR


@dataclass(frozen=True)
class CycleStatus:
    started: float
    by_cron: bool | None
    error_kind: str | None = None
    error: str | None = None
    failing: list[str] = field(default_factory=list)  # the sources that it could not read


def _path(job: str, directory: Path) -> Path:
    return directory / f"{job}-status.json"


def save(job: str, status: CycleStatus, directory: Path = STATE_DIR) -> None:
    storage.save(_path(job, directory), asdict(status))


def load(job: str, directory: Path = STATE_DIR) -> CycleStatus | None:
    content = storage.load(_path(job, directory))
    return CycleStatus(**content) if content else None
