"""The PoolwatchMail ads, by which central managers know of each other and of what each has mailed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from poolwatch.condor import collector
from poolwatch.condor.collector import Ad
from poolwatch.errors import CollectorUnreachableError
from poolwatch.notify import ledger as ledgers
from poolwatch.notify.ledger import Ledger
from poolwatch.notify.turns import Views

TYPE = "PoolwatchMail"

# Longer than any cycle.
_ABANDONED_AFTER = 120


def ads(me: str, times: Mapping[str, int], claims: bool) -> list[Ad]:
    lines = ledgers.as_lines(times) or [""]
    return [{"MyType": TYPE, "Name": f"{me}/{at}", "Claims": claims, "Marks": line} for at, line in enumerate(lines)]


def pending(me: str, number: int, fingerprints: Iterable[str], now: float) -> list[Ad]:
    """For a digest that is about to leave. A cycle that lives to its end withdraws these."""
    of_digest = ads(f"{me}/digest{number}", dict.fromkeys(fingerprints, int(now)), claims=True)
    return [{**ad, "Pending": True} for ad in of_digest]


def read(me: str, ledger: Ledger, now: float) -> Views:
    """Enters their fingerprints. What another host was about to send when it died counts as sent."""
    views: dict[str, dict[str, bool] | None] = {}
    for address in sorted(collector.of_pool(), key=str.lower):
        try:
            found = collector.read(address, [TYPE], "isString(PoolwatchPublisher) && isString(Marks)")
        except CollectorUnreachableError:
            views[address] = None
            continue
        views[address] = {ad["PoolwatchPublisher"]: ad.get("Claims") is True for ad in found}
        for ad in found:
            is_abandoned = ad["PoolwatchPublisher"] != me and now - ad["LastHeardFrom"] > _ABANDONED_AFTER
            ledger.merge(ad["Marks"] if is_abandoned or not ad.get("Pending") else "")
    return views
