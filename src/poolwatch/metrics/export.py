"""The metrics of one moment: for `metrics`, and for one cycle of `metrics publish`."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Optional

from poolwatch import storage
from poolwatch.condor import collector
from poolwatch.errors import CollectorUnreachableError, PoolwatchError
from poolwatch.installation import ACCOUNT_JOB, APPLY_JOB, STATE_DIR, TOKEN_DIR
from poolwatch.metrics import catalogue
from poolwatch.metrics.exposition import Exposition
from poolwatch.metrics.reading import Reader
from poolwatch.metrics.settings import Settings
from poolwatch.publishing import cron
from poolwatch.publishing.cycle import Cycle, Report
from poolwatch.publishing.publisher import Publisher, withdraw_all

# For each limit that this host applies: its kind, its value now, and when it falls to its floor.
Applied = Callable[[], Mapping[str, tuple[str, Optional[float], Optional[int]]]]

TEXTFILE = STATE_DIR / "poolwatch.prom"
INTERVAL, DEADLINE = 60, 50


def of_pool(pool: str | None, applied: Applied) -> tuple[Exposition, PoolwatchError | None]:
    """With the reason, if no collector answered."""
    try:
        found, failure = collector.ask_any(pool, _read), None
    except CollectorUnreachableError as error:
        found, failure = Exposition(), error
    _stamp(found, is_up=not failure)
    if not pool and collector.runs_here():
        _add_own(found, applied)
    return found, failure


def publish(cycle: Cycle, applied: Applied) -> Report:
    """Whatever goes wrong, the last cycle's figures are replaced."""
    cycle.limit_to(DEADLINE)
    collector.use_tokens_in(TOKEN_DIR)
    found, is_up = Exposition(), False
    try:
        found, is_up = _read(collector.own()), True
    finally:
        _stamp(found, is_up)
        try:
            _add_own(found, applied)
        finally:
            storage.replace(TEXTFILE, "".join(found.lines()))
    return Publisher(cycle, INTERVAL).finish([], [], 1, {}, f"wrote {len(found)} series")


def withdraw(cycle: Cycle) -> Report:
    """The file is emptied, so that a link which a rollback puts back leads somewhere."""
    storage.replace(TEXTFILE, "")
    return withdraw_all(cycle)


def _read(address: str) -> Exposition:
    return Reader(partial(collector.rows, address), time.time()).read()


def _stamp(found: Exposition, is_up: bool) -> None:
    found.set(catalogue.COLLECTOR_UP, is_up)
    found.set(catalogue.EXPORTED, int(time.time()))


def _add_own(found: Exposition, applied: Applied) -> None:
    """What a central manager still knows once a heartbeat, or a limit's ad, has left its collector."""
    for job in cron.scheduled_jobs():
        if job not in (APPLY_JOB, ACCOUNT_JOB):
            found.set(catalogue.SCHEDULED, 1, {"cron_job": job, "host": collector.host_name()})
    for name, (kind, value, expiry) in applied().items():
        found.set(catalogue.APPLIED, value, {"limit": name, "kind": kind})
        found.set(catalogue.EXPIRY, expiry, {"limit": name, "kind": kind})


def require_directory(settings: Settings) -> None:
    link = Path(settings.directory, TEXTFILE.name)
    if link != TEXTFILE and not link.parent.is_dir():
        raise PoolwatchError(
            f"poolwatch_ads_metrics_directory: this host has no directory {link.parent}. Install Prometheus's node"
            " exporter, or name the directory of its --collector.textfile.directory"
        )
    if os.path.lexists(link) and link.resolve() != TEXTFILE.resolve():
        raise PoolwatchError(f"{link} is not poolwatch's link to {TEXTFILE}: remove it, and stop whatever writes it")
