"""Decide when the negotiator is reconfigured: for a changed limit, or for an expiry that is near.

Nothing else renews an expiry. Accountant::GetLimitMax evaluates the setting with no ad in scope, no ClassAd function
reads a file, and userMap's files are read only at a reconfig.
"""

from __future__ import annotations

from collections.abc import Mapping

from poolwatch.limits.applying import negotiator_config
from poolwatch.limits.applying.negotiator_config import Value
from poolwatch.limits.settings import Settings

# Seconds before the expiry, each halfway between two probes. The first renews with two minutes left: enough for a
# missed run, or for a negotiation cycle, during which a reconfig waits. The second does not wait for a late probe.
DUE, OVERDUE = 150, 90


def to_give(
    settings: Settings,
    told: str | None,
    given: Mapping[str, Value],
    latest: Mapping[str, Value],
    now: int,
    all_are_in: bool,
) -> Mapping[str, Value]:
    """What the negotiator should have. It has the text `told`, made from `given`. One reconfig renews every limit."""
    is_good = (
        told == negotiator_config.limits_file(settings, given)
        and given.keys() == latest.keys()
        and all(_will_do(given[name], latest[name], settings.lifetime, now, all_are_in) for name in latest)
    )
    return given if is_good else latest


def _will_do(given: Value, latest: Value, lifetime: int, now: int, all_are_in: bool) -> bool:
    if (given.current, given.credit, given.unit) != (latest.current, latest.credit, latest.unit):
        return False
    if latest.heard == given.heard:
        return True
    if latest.credit or latest.heard < given.heard:  # credit lasts for one probe; or the clock was set back
        return False
    expiry = given.heard + lifetime
    return now < expiry - OVERDUE and not (all_are_in and latest.heard >= expiry - DUE)
