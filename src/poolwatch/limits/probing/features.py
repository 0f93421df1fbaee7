"""Before a deploy, ask each licence server whether it has the features that the limits name."""

from __future__ import annotations

import difflib
import os
import pwd
import time
from collections.abc import Sequence
from functools import partial

from poolwatch.errors import PoolwatchError
from poolwatch.installation import USER
from poolwatch.limits.license_reports.license_report import Report
from poolwatch.limits.probing import licenses
from poolwatch.limits.settings import License, Limit
from poolwatch.workers import Failure, Workers

_MOST_NAMED = 5


def require(limits: Sequence[Limit], timeout: float) -> list[str]:
    """Returns a warning for each feature that could not be checked."""
    asked = [limit for limit in limits if isinstance(limit, License)]
    workers: Workers[object, Report] = Workers(timeout, time.monotonic() + timeout + 5)
    for command in {(limit.command, limit.format) for limit in asked}:
        workers.add(command, partial(_probe_without_privilege, *command, timeout))
    reports = dict(workers.gather(timeout + 10))
    return judged([(limit, reports[limit.command, limit.format]) for limit in asked])


def _probe_without_privilege(command: Sequence[str], report_format: str, timeout: float) -> Report:
    if not os.geteuid():
        try:
            account = pwd.getpwnam(USER)
        except KeyError:  # the first deploy has yet to make it
            account = pwd.getpwnam("nobody")
        os.initgroups(account.pw_name, account.pw_gid)
        os.setgid(account.pw_gid)
        os.setuid(account.pw_uid)
        os.environ["HOME"] = account.pw_dir
        os.chdir("/")
    return licenses.probe(command, report_format, timeout)


def judged(answers: Sequence[tuple[License, Report | Failure]]) -> list[str]:
    unchecked, absent = [], []
    for limit, report in answers:
        figures = (
            {"UnknownReason": report.reason} if isinstance(report, Failure) else licenses.figures(limit, report, [])
        )
        if isinstance(report, Report) and figures["State"] == licenses.ABSENT:
            absent.append(f"{limit.name}: {figures['UnknownReason']}{_nearest(limit, report)}")
        elif "UnknownReason" in figures:
            unchecked.append(f"the feature of limit {limit.name} could not be checked: {figures['UnknownReason']}")
    if absent:
        raise PoolwatchError(f"poolwatch_limits_licenses: {'; '.join(absent)}. Correct the limit, or remove it")
    return unchecked


def _nearest(limit: License, report: Report) -> str:
    if report.find(limit.feature):  # under another vendor, which the reason names
        return ""
    spellings = {feature.name.lower(): feature.name for feature in report.features}
    nearest = difflib.get_close_matches(limit.feature.lower(), spellings, _MOST_NAMED, 0)
    return (
        f" (the nearest that it has: {', '.join(spellings[each] for each in nearest)})"
        if nearest
        else ", nor any other"
    )
