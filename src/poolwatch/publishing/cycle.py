"""Run one cycle of a cron job: as its user, alone, within its deadline, and on the record."""

from __future__ import annotations

import fcntl
import os
import pwd
import signal
import syslog
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Callable, NoReturn

from poolwatch import storage
from poolwatch.condor import identity
from poolwatch.errors import DiskFullError, PoolwatchError
from poolwatch.installation import STATE_DIR, USER
from poolwatch.publishing import cron, cron_mail, roster, status

# Long enough for a cycle typed by hand and one from cron to take turns.
LOCK_PATIENCE = 10


@dataclass(frozen=True)
class Cycle:
    job: str
    started: float
    by_cron: bool | None
    warnings: dict[str, str] = field(default_factory=dict)  # for the heartbeat, by subject
    still_down: set[str] = field(default_factory=set)  # the schedds that `ads` has now missed twice

    def worth_a_mail(self, problems: dict[str, str]) -> list[str]:
        """Each cron job misses a schedd that has left the collector, also if it only restarts."""
        left = [what for what, why in problems.items() if self.by_cron and why in (roster.DOWN, roster.UNLISTED)]
        return [what for what in problems if what not in left or what in self.still_down]

    @contextmanager
    def despite_a_full_disk(self) -> Iterator[None]:
        """What one cycle leaves to the next is not worth the ads and the limits."""
        try:
            yield
        except DiskFullError as error:
            self.warnings["state"] = str(error)

    def limit_to(self, seconds: float) -> float:
        """End the cycle with an error that long from now. Returns that time on the monotonic clock."""
        _raise_after(seconds, f"the cycle passed its deadline of {seconds:.0f} s")
        return time.monotonic() + seconds


@dataclass(frozen=True)
class Report:
    summary: str
    problems: dict[str, str] = field(default_factory=dict)  # what could not be read, and why
    newly_failing: list[str] = field(default_factory=list)
    new_warnings: list[str] = field(default_factory=list)

    @property
    def lines(self) -> list[str]:
        return [f"{what}: {why}" for what, why in self.problems.items()]


def run(job: str, work: Callable[[Cycle], Report], interval: int | None = None) -> Report:
    """`interval` is for a job that has no heartbeat to show its age."""
    _become_own_user()
    syslog.openlog("poolwatch", syslog.LOG_PID, syslog.LOG_DAEMON)
    by_cron = cron.started_this_process()
    try:
        with lock(job, STATE_DIR):
            cycle = Cycle(job, time.time(), by_cron)
            report = _on_the_record(cycle, work, interval)
    except PoolwatchError as error:
        syslog.syslog(syslog.LOG_ERR, f"{job}: failed: {error}")
        error.already_mailed |= bool(by_cron) and not cron_mail.untold(job, [str(error)])
        raise
    level = syslog.LOG_WARNING if report.problems or report.new_warnings else syslog.LOG_INFO
    syslog.syslog(level, "; ".join([f"{job}: {report.summary}", *report.lines, *report.new_warnings]))
    return _for_crons_mail(cycle, report) if by_cron else report


def _for_crons_mail(cycle: Cycle, report: Report) -> Report:
    """Without what the admins hear of otherwise."""
    lines = dict(zip(report.problems, report.lines))
    untold = cron_mail.untold(cycle.job, [*cycle.warnings.values(), *lines.values()])
    news = [each for each in untold if not cron_mail.is_left_to_notify(each)]
    return replace(
        report,
        newly_failing=[what for what in report.newly_failing if lines[what] in news],
        new_warnings=[each for each in news if each in report.new_warnings],
    )


def _on_the_record(cycle: Cycle, work: Callable[[Cycle], Report], interval: int | None) -> Report:
    before = status.load(cycle.job)
    outcome = status.CycleStatus(
        cycle.started, cycle.by_cron, failing=before.failing if before else [], interval=interval
    )
    try:
        report = work(cycle)
        with cycle.despite_a_full_disk():
            status.save(cycle.job, replace(outcome, failing=[*cycle.worth_a_mail(report.problems), *cycle.warnings]))
    except Exception as error:
        failure = error if isinstance(error, PoolwatchError) else PoolwatchError(f"{type(error).__name__}: {error}")
        failure.already_mailed = str(failure) == status.already_mailed(cycle.job, outcome)
        status.save_failure(cycle.job, outcome, failure)
        raise failure from error
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return replace(
        report,
        newly_failing=[what for what in cycle.worth_a_mail(report.problems) if what not in outcome.failing],
        new_warnings=[warning for subject, warning in cycle.warnings.items() if subject not in outcome.failing],
    )


def _become_own_user() -> None:
    """Files that root wrote would block cron's next cycle, and HTCondor reads a token only for its owner."""
    try:
        account = pwd.getpwnam(USER)
    except KeyError:
        raise PoolwatchError(f"this host has no user {USER}: run site.yml, or use --dry-run") from None
    if os.geteuid() == 0:
        os.initgroups(USER, account.pw_gid)
        os.setgid(account.pw_gid)
        # A saved uid is lost by any program that this one starts, such as a licence command.
        saved = 0 if identity.deployed().authentication == "daemon" else account.pw_uid
        os.setresuid(account.pw_uid, account.pw_uid, saved)
        os.environ["HOME"] = account.pw_dir
    elif identity.deployed().authentication == "daemon":
        raise PoolwatchError("only root may publish here, with the daemons' credentials: use sudo, or --dry-run")
    elif os.geteuid() != account.pw_uid:
        raise PoolwatchError(f"only root and the user {USER} may publish: use sudo, or --dry-run")
    os.chdir("/")


def _raise_after(seconds: float, message: str) -> None:
    def expire(*_: object) -> NoReturn:
        raise PoolwatchError(message)

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)


@contextmanager
def lock(job: str, directory: Path) -> Iterator[None]:
    """A POSIX lock ends with its process and is not inherited, so a killed cycle's workers cannot hold it."""
    with storage.writing_in(directory):
        descriptor = os.open(directory / f"{job}.lock", os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        _raise_after(LOCK_PATIENCE, f"another {job} cycle is still running, so this one did not start")
        fcntl.lockf(descriptor, fcntl.LOCK_EX)
        signal.setitimer(signal.ITIMER_REAL, 0)
        yield
    finally:
        os.close(descriptor)
