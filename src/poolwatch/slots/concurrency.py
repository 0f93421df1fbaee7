"""Whether a concurrency limit keeps a job back, who holds it, and whether the claim could ever fit."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from poolwatch.condor import limits_in_force, matching
from poolwatch.condor.clauses import AdText
from poolwatch.condor.concurrency_limits import amounts
from poolwatch.condor.negotiator import Knob
from poolwatch.publishing import limit_alarms
from poolwatch.units import size

_HOLDERS_NAMED = 3


class Limit(NamedTuple):
    name: str
    allowed: float | None  # what the negotiator enforces
    holders: Counter[str]
    ad: Mapping[str, Any]  # poolwatch's, or empty for a limit of the site's own
    alarms: Sequence[limit_alarms.Alarm] = ()

    @property
    def held(self) -> float:
        return sum(self.holders.values())

    def figure(self, name: str) -> float | None:
        found = self.ad.get(name)
        return found if isinstance(found, (int, float)) and math.isfinite(found) else None

    def blocks(self, claim: float) -> bool:
        return self.allowed is not None and self.held + claim > self.allowed

    @property
    def most(self) -> float | None:
        """What one job could get with no other use. For a volume, that is if the jobs there delete what they wrote."""
        if self.alarms and self.figure("Issued") is None:  # the trouble is the pool's, and says nothing of a claim
            return None
        if not self.ad:
            return self.allowed
        free, issued, ceiling = (self.figure(name) for name in ("Free", "Issued", "Ceiling"))
        whole = issued if free is None else free + self.held
        if whole is None:
            return None
        return min(max(whole - (self.figure("Reserve") or 0), 0), math.inf if ceiling is None else ceiling)

    def could_fit(self, claim: float) -> bool | None:
        return None if self.most is None else claim <= self.most

    def amount(self, units: float) -> str:
        unit = self.figure("Unit") if self.ad.get("Kind") == "volume" else None
        return size(units * unit) if unit else f"{units:,.10g}"


class Limits:
    def __init__(
        self,
        slots: Mapping[tuple[str, str], int],
        settings: Mapping[str, Knob] | None,
        ads: Mapping[str, dict[str, Any]],
        now: float,
    ) -> None:
        """`slots` counts them by their ConcurrencyLimits and their user. `settings` are the negotiator's."""
        self._settings, self._ads, self._now = settings, ads, now
        self._holders: dict[str, Counter[str]] = {}
        for (limits, user), count in slots.items():
            for name, amount in amounts(limits or "").items():
                self._holders.setdefault(name, Counter())[user] += amount * count  # type: ignore[assignment]

    def named(self, name: str) -> Limit:
        ad = self._ads.get(name, {})
        in_force = None if self._settings is None else limits_in_force.of(name, self._settings)
        alarms = limit_alarms.of(ad, in_force, self._now)
        limit = Limit(name, None, self._holders.get(name, Counter()), {} if ad.get("Shadow") else ad, alarms)
        if in_force:
            return limit._replace(allowed=None if in_force.value == limits_in_force.UNLIMITED else in_force.value)
        has_fallen = any(alarm.kind == limit_alarms.AT_FLOOR for alarm in alarms)
        return limit._replace(
            allowed=limit.figure("Floor" if has_fallen else "InForce" if "DiffersSince" in ad else "Limit")
        )

    def blocking(self, job: AdText, rejection: str) -> tuple[Limit, bool | None] | None:
        """With whether the claim could ever fit.

        The negotiator's word counts where its limit is unknown, or where the claim depends on the slot.
        """
        claims, said = claims_of(job), re.match(r"concurrency limit (.+) reached", rejection)
        reached = said[1].split(", ") if said else []
        found = [
            (limit, limit.could_fit(claims.get(name, 1)))
            for name in claims or reached
            if (limit := self.named(name)).blocks(claims.get(name, 1))
            or (name in reached and (limit.allowed is None or not claims))
        ]
        return min(found, key=lambda each: each[1] is not False, default=None)


def claims_of(job: AdText) -> dict[str, float]:
    claimed = matching.value(job, "concurrencylimits")
    return amounts(claimed) if isinstance(claimed, str) else {}


def _subject(limit: Limit) -> str:
    if limit.ad.get("Kind") == "volume":
        return f"{limit.name} (space on the volume {limit.ad.get('Path')})"
    return f"{limit.name} (seats of the licence {limit.ad.get('Feature')})" if limit.ad else limit.name


def _holders(limit: Limit) -> str:
    most = [f"{user} {limit.amount(amount)}" for user, amount in limit.holders.most_common(_HOLDERS_NAMED)]
    others = f" and {len(limit.holders) - len(most)} more" * (len(limit.holders) > len(most))
    in_pool = f"Running jobs hold {limit.amount(limit.held)}: {', '.join(most)}{others}."
    outside = (limit.figure("InUse") or 0) - (limit.figure("Covered") or 0)
    elsewhere = f" Others, outside the pool's claims, use {outside:g} of the {limit.ad.get('Issued')} seats."
    return (in_pool if most else "No running job holds any.") + elsewhere * (outside > 0)


def explain(limit: Limit, claims: list[float]) -> tuple[str, str]:
    """The explanation and the advice, for claims that agree in whether they could fit."""
    claim, most = max(claims), limit.amount(limit.most or 0)
    allows = "" if limit.allowed is None else f", and the limit is now {limit.amount(limit.allowed)}"
    told = (
        f"Kept back by the concurrency limit {_subject(limit)}. Each job claims {'up to ' * (min(claims) < claim)}"
        f"{limit.amount(claim)}{allows}. {_holders(limit)}"
    )
    smaller = "Claim less in concurrency_limits, if the job needs less, and submit again."
    tell = f"the pool's admin: see `poolwatch limits explain {limit.name}`."
    if limit.alarms:
        told += "".join(f" The limit {alarm.what}." for alarm in limit.alarms)
        if limit.alarms[0].kind == limit_alarms.FULL:
            return told, f"Delete files from {limit.ad.get('Path')}, or tell {tell}"
        if limit.could_fit(claim) is not False:
            return told, f"Tell {tell}"
    if limit.ad and limit.figure("Limit") is None:
        return f"{told} Its probe is failing: {limit.ad.get('UnknownReason')}.", f"Tell {tell}"
    if limit.could_fit(claim) is None:
        return told, "Wait for the jobs that hold it to end. Only the pool's admin can say whether the claim could fit."
    if limit.could_fit(claim):
        return f"{told} The claim fits once enough is given back.", "Wait. A smaller claim would start sooner."
    if limit.figure("Free") is not None and claim <= (limit.figure("Ceiling") or math.inf):
        never = f"Waiting will not do: even if the running jobs left nothing behind, there would be {most}."
        return f"{told} {never}", f"{smaller} Or delete files from {limit.ad.get('Path')}."
    return f"{told} The claim can never fit: the most is {most}.", f"{smaller} Or ask the pool's admin for more."
