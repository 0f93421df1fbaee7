"""Decide who gets a digest now, and of what."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from poolwatch.mail_addresses import address_of
from poolwatch.notify.findings import Finding
from poolwatch.notify.ledger import fingerprint
from poolwatch.notify.settings import Settings


class Digest(NamedTuple):
    audience: str  # owner, admins or alarms, which names its template
    to: Sequence[str]
    findings: Sequence[Finding]
    fingerprints: Sequence[str]  # for the ledger


def fingerprint_of(audience: str, finding: Finding) -> str:
    return fingerprint(audience, finding.topic, *finding.identity)


def has_opted_out(user: str, settings: Settings) -> bool:
    return user in settings.opt_out or user.rpartition("@")[0] in settings.opt_out


def due(findings: Sequence[Finding], sent: Mapping[str, int], settings: Settings, now: float) -> list[Digest]:
    """What must wait for the least interval is not entered, and so is in the next digest if it still holds."""
    owned: dict[str, list[Finding]] = {}
    users = {finding.user for finding in findings if finding.user and not has_opted_out(finding.user, settings)}
    addresses = {user: address_of(user, settings.addresses) for user in users}
    for finding in findings:
        if address := addresses.get(finding.user or ""):
            owned.setdefault(address, []).append(finding)
    wanted = [("admins", settings.admins, findings)] * bool(settings.admins)
    wanted += [("owner", [address], own) for address, own in sorted(owned.items())]
    digests = []
    for audience, to, own in wanted:
        last_mail = fingerprint(audience, *(to if audience == "owner" else ()))
        if now - sent.get(last_mail, 0) >= settings.least_interval:
            news = {each: finding for finding in own if (each := fingerprint_of(audience, finding)) not in sent}
            digests += [Digest(audience, to, list(news.values()), [last_mail, *news])] * bool(news)
    return digests
