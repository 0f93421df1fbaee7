"""Decide what the negotiator is told. Ads are not trusted: only whole numbers are taken from them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from poolwatch.condor.limits_in_force import figure_knob
from poolwatch.limits.settings import Limit, Settings

# Credit is safe only while `apply` keeps looking for jobs that have ended, so it lapses soon after a missed minute.
CREDIT_SECONDS = 90


@dataclass(frozen=True)
class Value:
    """A limit's last good figure."""

    limit: int
    unit: int
    heard: int
    cycle: int = 0
    credit: int = 0
    claims: dict[str, int] = field(default_factory=dict)  # of every run that was seen since the probe
    ended: int = 0  # what those that are gone had claimed, beyond what was spare

    @property
    def current(self) -> int:
        return max(self.limit - self.ended, 0)


def whole(value: object) -> int | None:
    return value if type(value) is int and value >= 0 else None


def from_ad(limit: Limit, ad: Mapping[str, Any] | None, before: Value | None, now: int) -> Value | None:
    """An ad that is absent, unknown or malformed leaves the last value to run out."""
    before = before if before and before.unit == limit.unit else None
    amount, heard = (whole((ad or {}).get(name)) for name in ("Limit", "LastHeardFrom"))
    if not ad or amount is None or heard is None or ad.get("Unit", limit.unit) != limit.unit:
        return before
    listed = ad.get("Claims")
    pairs = [pair for pair in listed if isinstance(pair, list) and len(pair) == 2] if isinstance(listed, list) else []
    claims = {str(run): whole(claim) or 0 for run, claim in pairs}
    value = Value(
        amount,
        limit.unit,
        min(heard, now),
        whole(ad.get("PoolwatchCycle")) or 0,
        max(_credit_beyond_withheld(ad), 0),
        claims,
    )
    return replace(value, claims={**before.claims, **claims}) if before and before.cycle == value.cycle else value


def from_ads(
    settings: Settings, ads: Mapping[Any, Mapping[str, Any]], before: Mapping[str, Value], now: int
) -> dict[str, Value]:
    found = {limit.name: from_ad(limit, ads.get(limit.name), before.get(limit.name), now) for limit in settings.limits}
    return {name: value for name, value in found.items() if value}


def _credit_beyond_withheld(ad: Mapping[str, Any]) -> int:
    """Credit that was withheld is not in the limit, so it need not lapse."""
    return (whole(ad.get("Credit")) or 0) - (whole(ad.get("Withheld")) or 0)


def spare(ad: Mapping[str, Any]) -> int:
    """Free space that is withheld from the limit."""
    return max(-_credit_beyond_withheld(ad), 0)


def after_claims(value: Value, live: Mapping[str, int], spare: int = 0) -> Value:
    """A job that ends frees its claim but not its files, so its whole claim comes off until the next probe."""
    claims = {**value.claims, **live}
    ended = sum(claim for run, claim in claims.items() if run not in live)
    return replace(value, claims=claims, ended=max(ended - spare, 0))


def formula(limit: Limit, value: Value | None, lifetime: int) -> str:
    """An expression that falls to the floor by itself, with nothing left running to make it."""
    if value is None:
        return str(limit.floor)

    def until(seconds: int, amount: int, afterwards: object) -> str:
        return f"ifThenElse(time() < {value.heard + seconds}, {min(max(amount, 0), limit.ceiling)}, {afterwards})"

    if not value.credit or lifetime <= CREDIT_SECONDS:
        return until(lifetime, value.current, limit.floor)
    return until(CREDIT_SECONDS, value.current, until(lifetime, value.current - value.credit, limit.floor))


def limits_file(settings: Settings, values: Mapping[str, Value]) -> str:
    lines = [
        f"{figure_knob(limit.name)} = {formula(limit, values.get(limit.name), settings.lifetime)}"
        for limit in settings.limits
    ]
    return "\n".join(["# Written by `poolwatch limits apply`.", *lines, ""])


def negotiator_settings(limits: Sequence[Limit]) -> dict[str, str]:
    """For the drop-in that includes the limits file. Without that file, each limit is at its floor."""
    return {f"{limit.name.upper()}_LIMIT": f"$({figure_knob(limit.name)}:{limit.floor})" for limit in limits}
