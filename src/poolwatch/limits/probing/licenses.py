"""Probe a licence server, and turn its report into a limit's figures."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Sequence
from typing import Any

from poolwatch.errors import PoolwatchError
from poolwatch.limits.claims import Claim
from poolwatch.limits.license_reports import license_formats
from poolwatch.limits.license_reports.license_formats import LARGEST_REPORT
from poolwatch.limits.license_reports.license_report import ERROR, Feature, Report
from poolwatch.limits.probing import arithmetic
from poolwatch.limits.settings import License
from poolwatch.publishing.heartbeat import one_line

ABSENT = "absent"
MOST_OUTSIDE, _MOST_USERS = 50, 3

# How `timeout` and a shell tell that a command was ended. Not every status over 128: lmstat's own errors are there.
_ENDED_BY = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGABRT,
    signal.SIGKILL,
    signal.SIGSEGV,
    signal.SIGPIPE,
    signal.SIGTERM,
)
_CUT_SHORT = (124, *(128 + number for number in _ENDED_BY))


def probe(command: Sequence[str], report_format: str, timeout: float) -> Report:
    """Call it in a worker. The command is a group of its own, so that a wrapper's children end with it."""
    is_script = report_format not in license_formats.TOOLS
    path = f"{os.environ.get('PATH', os.defpath)}:/usr/local/bin"  # which cron's lacks
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if is_script else subprocess.STDOUT,
            env={**os.environ, "LC_ALL": "C", "PATH": path},
            start_new_session=True,
        )
    except OSError as error:
        fix = "" if "/" in command[0] else ": give its whole path as `command`"
        raise PoolwatchError(f"cannot run {command[0]}: {error.strerror}{fix}") from error
    signal.signal(signal.SIGALRM, lambda *_: _end(process, f"{command[0]} gave no answer in {timeout:.0f} s"))
    complaints: deque[bytes] = deque(maxlen=3)  # a script's are no part of its report
    listener = threading.Thread(target=complaints.extend, args=[process.stderr or ()], daemon=True)
    listener.start()
    assert process.stdout
    output = process.stdout.read(LARGEST_REPORT + 1)
    if len(output) > LARGEST_REPORT:
        _end(process, f"{command[0]} printed over {LARGEST_REPORT >> 20} MiB")
    report = license_formats.parse(output, report_format)
    # lmstat also exits with an error when one server of three is down, and its report is still good.
    if process.wait() < 0 or process.returncode in _CUT_SHORT:
        raise PoolwatchError(
            f"{command[0]} was ended before its report was whole"
            f" (status {process.returncode}): run it by hand as the user poolwatch"
        )
    if process.returncode and (is_script or not report.features):
        listener.join(1)
        said = " ".join((b"".join(complaints) or output)[-300:].decode(errors="replace").split())
        raise PoolwatchError(f"{command[0]} exited with status {process.returncode}: {said}")
    return report


def _end(process: subprocess.Popen[bytes], reason: str) -> None:
    os.killpg(process.pid, signal.SIGKILL)
    raise PoolwatchError(reason)


def figures(limit: License, report: Report, claims: Sequence[Claim]) -> dict[str, Any]:
    feature = (report.of_vendor(limit.vendor) if limit.vendor else report).find(limit.feature)
    if feature is None:
        return {"State": ERROR if report.problem or report.outage else ABSENT, "UnknownReason": _why(limit, report)}
    if feature.state == ERROR:
        return {"State": feature.state, "UnknownReason": f"{limit.feature}: {feature.error}"}
    by_machine: dict[str, float] = {}
    for claim in claims:
        by_machine[claim.machine] = by_machine.get(claim.machine, 0) + claim.amount
    known = {"State": feature.state, "Claimed": int(sum(by_machine.values())), "Vendor": feature.vendor}
    if feature.warning:
        known["Warning"] = feature.warning + ": give the limit a `vendor`" * (not limit.vendor)
    if feature.issued is None or feature.in_use is None:
        return {**known, "Limit": limit.ceiling}
    machine_of = arithmetic.machine_finder(by_machine, limit.pool_hosts)
    hosts = feature.hosts_given(lambda host: bool(machine_of(host)))
    covered = arithmetic.covered(hosts, by_machine, limit.pool_hosts)
    known["Outside"] = [
        [one_line(host), seats, _some(sorted(feature.users.get(host, ())))]
        for host, seats in arithmetic.uncovered(hosts, by_machine, limit.pool_hosts).most_common(MOST_OUTSIDE)
    ]
    seats = arithmetic.seat_limit(feature.issued, feature.in_use, covered, limit.reserve)
    return {**known, "Limit": seats, "Issued": feature.issued, "InUse": feature.in_use, "Covered": covered}


def _some(users: list[str]) -> str:
    more = len(users) - _MOST_USERS
    return one_line(", ".join(users[:_MOST_USERS]) + f" and {more} more" * (more > 0))


def _why(limit: License, report: Report) -> str:
    if report.problem:
        return report.problem
    reason = f"the report has no feature {limit.feature}"
    if others := report.find(limit.feature):
        reason += f" of the vendor {limit.vendor}, only of {', '.join(report.vendors_of(others.name))}"
    return f"{reason}: {report.outage}" if report.outage else reason


def without_slots(feature: Feature, pool_hosts: str | None, reserve: int) -> dict[str, Any]:
    """For a saved report: every checkout on a pool host is taken as claimed."""

    def in_pool(host: str) -> bool:
        return bool(pool_hosts and arithmetic.in_pool(pool_hosts, host))

    hosts = feature.hosts_given(in_pool)
    pool = sum(seats for host, seats in hosts.items() if in_pool(host))
    totals = None if feature.issued is None or feature.in_use is None else (feature.issued, feature.in_use)
    return {
        **{key: value for key, value in vars(feature).items() if key not in ("unsure", "users")},
        "hosts": hosts,
        "in_pool": None if feature.state == ERROR else pool,
        "limit": arithmetic.seat_limit(*totals, pool, reserve) if totals else None,
    }
