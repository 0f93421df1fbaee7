"""Decide which findings of `poolwatch health` the admins are mailed: one alarm for each cause that lasts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from poolwatch.notify.digests import Digest, fingerprint_of
from poolwatch.notify.findings import Finding
from poolwatch.notify.ledger import fingerprint
from poolwatch.notify.settings import Settings
from poolwatch.publishing import causes, health
from poolwatch.publishing.health import Level

# A cause that was gone for this long is news again. It is longer than another central manager takes to take over.
OVER_AFTER = 3600
_LEAST_INTERVAL = 900

_OF_A_JOB = re.compile(r"[\w-]+@(\S+)|collector (\S+)|(?:\S+ on )?this host")
_GONE = re.compile(r"(.+?)(?: and ([\d,]+) more)? left the collector")
_OF_A_HOST = (causes.FULL_DISK, causes.NO_CRON, causes.NO_COLLECTOR)


def of(failing: Iterable[health.Finding], host: str) -> dict[str, Finding]:
    """By their causes, the worst first. Each job of each central manager may have met the same one."""
    groups: dict[str, list[health.Finding]] = {}
    for each in sorted(failing, key=lambda each: (each.level != Level.CRITICAL, each.level)):
        for cause in _causes(each, host) if each.level != Level.OK else ():
            groups.setdefault(cause, []).append(each)
    return {cause: _alarm(cause, group, host) for cause, group in groups.items()}


def _causes(finding: health.Finding, host: str) -> list[str]:
    """One execute point that stays away must not hide the next. Of those with no name, each doubling is news."""
    if finding.subject == "execute points" and (gone := _GONE.match(finding.message)):
        doublings = range(int((gone[2] or "0").replace(",", "")).bit_length())
        return [f"execute point {each}" for each in (*gone[1].split(", "), *doublings)]
    job = _OF_A_JOB.fullmatch(finding.subject)
    cause = causes.cause_of(finding.message if job else f"{finding.subject} {finding.message}")
    if job and cause in _OF_A_HOST:
        return [f"{cause} of {re.split('[.:]', job[1] or job[2] or host)[0].lower()}"]
    return [cause]


def _alarm(cause: str, group: list[health.Finding], host: str) -> Finding:
    """A finding that is about the cause itself says more than a job that met it."""
    first = min(group, key=lambda each: bool(_OF_A_JOB.fullmatch(each.subject)))
    subjects = list(dict.fromkeys(each.subject.replace("this host", host) for each in (first, *group)))
    data = {"level": group[0].level.name, "subject": subjects[0], "message": first.message, "also": subjects[1:]}
    return Finding("alarms", None, (cause,), data)


def told(alarms: Iterable[Finding], sent: Mapping[str, int], now: float) -> list[str]:
    """The fingerprints of those that were mailed and have gone on since, whose times are to be kept fresh."""
    own = (fingerprint_of("alarms", each) for each in alarms)
    return [each for each in own if now - sent.get(each, 0) < OVER_AFTER]


def due(
    alarms: Mapping[str, Finding], since: Mapping[str, float], sent: Mapping[str, int], settings: Settings, now: float
) -> list[Digest]:
    """They do not wait for the day's digest. Cron's minutes are not exact."""
    last_mail = fingerprint("alarms")
    news = [
        each._replace(data={**each.data, "since": since[cause]})
        for cause, each in alarms.items()
        if now - since[cause] >= settings.alarm_after - 30 and not told([each], sent, now)
    ]
    if not news or not settings.admins or now - sent.get(last_mail, 0) < min(_LEAST_INTERVAL, settings.least_interval):
        return []
    shown = list({(each.data["subject"], each.data["message"]): each for each in news}.values())
    return [Digest("alarms", settings.admins, shown, [last_mail, *(fingerprint_of("alarms", each) for each in news)])]
