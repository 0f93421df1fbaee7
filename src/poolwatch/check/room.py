"""How the pool would take some jobs: whether any machine could, and how many at once."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from poolwatch.check.findings import Findings
from poolwatch.condor import clauses, limits_in_force, matching
from poolwatch.condor.clauses import AdText
from poolwatch.jobs.sources import schedds
from poolwatch.slots import concurrency, keepers, misfits, shares
from poolwatch.slots.machines import Fit, Machines
from poolwatch.slots.pool import Pool
from poolwatch.spelling import did_you_mean, nearest

# A startd rounds each request up to these by default.
_QUANTA = {"cpus": 1, "memory": 128, "disk": 1024, "gpus": 1}


class Kind(NamedTuple):
    """Jobs that agree in all that decides where they may run."""

    ad: AdText
    jobs: int
    file: str
    unitless: Sequence[str] = ()  # the resources that it asks for with no unit


class Room(NamedTuple):
    machines_matching: int | None = None
    could_start_now: int | None = None
    could_run_at_once: int | None = None


def machines_for(kinds: Sequence[Kind], pool: Pool) -> Machines | None:
    read = frozenset().union(*(clauses.names(text) for kind in kinds for text in kind.ad.values()))
    slots = pool.slots([*read, "backfillslot", "filesystemdomain"])
    gpus = pool.gpus() if slots and "availablegpus" in read else {}
    return None if slots is None or gpus is None else Machines(slots, gpus)


def judge(kinds: Sequence[Kind], machines: Machines, pool: Pool, now: float, findings: Findings) -> Room:
    limits = concurrency.Limits({}, None, {}, now)
    if any("concurrencylimits" in kind.ad for kind in kinds):
        limits = concurrency.Limits(pool.claims() or {}, pool.limit_settings(), pool.own_limits(), now)
    matching_slots, at_once, soon = 0, _Packing(machines, limits, if_empty=True), _Packing(machines, limits, False)
    for kind in kinds:
        findings.file, fit = kind.file, machines.fit(kind.ad)
        matching_slots |= fit.ever
        if not fit.ever:
            _misfit(kind, fit, machines, findings)
        _claims(kind, limits, pool, findings)
        keeper = keepers.in_the_negotiator(kind.ad, pool)
        if "accountinggroup" in kind.ad and (undefined := pool.shares().undefined_group(shares.name_in(kind.ad))):
            near = nearest(undefined, (group.name for group in pool.shares().groups.values()))
            findings.remarks[
                f"The accounting group {undefined} does not exist, so it has no quota{did_you_mean(near)}"
            ] = None
        findings.remarks.update({keeper.explanation: None} if keeper else {})
        at_once.place(kind, fit.in_service)
        soon.place(kind, 0 if keeper else fit.now)
    return Room(machines.count(matching_slots), soon.jobs, at_once.jobs)


def _misfit(kind: Kind, fit: Fit, machines: Machines, findings: Findings) -> None:
    if not machines.whole:
        findings.skip("the requests, since the pool has no machines at present")
        return
    misfit = misfits.find(kind.ad, fit, machines)
    explanation = misfits.explain(misfit, [kind.ad], machines)
    is_of_policy = all(each.test.is_the_slots and not each.resource for each in misfit.obstacles)
    if (
        machines.has_glideins
        or kind.ad.get("flockto")
        or schedds.setting("FLOCK_TO")
        or (is_of_policy and transforms())
    ):
        why = "a transform may change the job" if is_of_policy and transforms() else "it may run in another pool"
        findings.remarks[f"{explanation.replace('could ever match', 'here matches')} But {why}."] = None
        return
    fix = "Change that in the submit file, or ask the pool's admin for such a machine."
    if misfit.edit:
        fix = f"The nearest that can be met is `{misfits.submit_line(*misfit.edit)}`."
    for resource in (each.resource for each in misfit.obstacles if each.resource in kind.unitless):
        smaller = int(misfits.request(kind.ad, resource or "") or 0) // 1024
        if smaller >= 1024 and machines.fit({**kind.ad, f"request{resource}": str(smaller)}).ever:
            unit = "MB" if resource == "memory" else "KB"
            explanation += f" request_{resource} has no unit, so it is in {unit}."
            fix = f"If that is 1,000 times too much, write `{misfits.submit_line(resource or '', smaller)}`. {fix}"
    findings.add("no_machine_fits", explanation, fix, misfit.key, kind.jobs)


def transforms() -> list[str]:
    """The site's own, on this host."""
    names = (schedds.setting("JOB_TRANSFORM_NAMES") or "").replace(",", " ").split()
    return [name for name in names if not name.lower().startswith("poolwatch")]


def _claims(kind: Kind, limits: concurrency.Limits, pool: Pool, findings: Findings) -> None:
    for name, claim in concurrency.claims_of(kind.ad).items():
        limit, knobs = limits.named(name), pool.limit_settings()
        if knobs is None and not limit.ad:
            findings.skip("the concurrency limits, since the negotiator did not say which it has")
        elif limit.allowed is None and name not in pool.own_limits() and name not in limits_in_force.names(knobs or {}):
            near = nearest(name, [*pool.own_limits(), *limits_in_force.names(knobs or {})])
            fix = f"If you meant {near}, write that" if near else "Ask the pool's admin for its name, and write that"
            explanation = f"No concurrency limit is called {name}, so HTCondor would not limit these jobs."
            findings.add("undefined_limit", explanation, f"{fix} in concurrency_limits.", name, kind.jobs)
        elif limit.could_fit(claim) is False:
            explanation = (
                f"Each job claims {limit.amount(claim)} of {name}, and the most is {limit.amount(limit.most or 0)}."
            )
            fix = "Claim less in concurrency_limits, or ask the pool's admin for more."
            findings.add("concurrency_limit", explanation, fix, name, kind.jobs)


class _Packing:
    """Jobs take room in the order of their kinds."""

    def __init__(self, machines: Machines, limits: concurrency.Limits, if_empty: bool) -> None:
        self._machines, self._limits, self._if_empty = machines, limits, if_empty
        self._left: dict[int, dict[str, float]] = {}
        self._claimed: dict[str, float] = Counter()  # type: ignore[assignment]
        self.jobs = 0

    def place(self, kind: Kind, slots: int) -> None:
        claims = concurrency.claims_of(kind.ad)
        waiting = wanted = min([kind.jobs, *(self._allowed(name, claim) for name, claim in claims.items())])
        asked = {name: misfits.request(kind.ad, name) or 0 for name in _QUANTA}
        for left, is_partitionable in self._slots(slots):
            if not waiting:
                break
            takes = {name: math.ceil(asked[name] / _QUANTA[name]) * _QUANTA[name] for name in _QUANTA if asked[name]}
            # Its last job may take a remainder that is less than a quantum.
            fitting = min((int((left[name] - asked[name]) // takes[name]) + 1 for name in takes), default=1)
            jobs = max(min(waiting, fitting if is_partitionable else min(fitting, 1)), 0)
            left.update({name: left[name] - jobs * takes[name] if is_partitionable else 0 for name in takes if jobs})
            waiting -= jobs
        self.jobs += wanted - waiting
        for name, claim in claims.items():
            self._claimed[name] += claim * (wanted - waiting)

    def _allowed(self, name: str, claim: float) -> int:
        limit = self._limits.named(name)
        if limit.allowed is None:
            return 2**62
        return max(int((limit.allowed - self._claimed[name] - (0 if self._if_empty else limit.held)) // claim), 0)

    def _slots(self, slots: int) -> Iterator[tuple[dict[str, float], bool]]:
        """A backfill slot has the same cores as the slot that it is behind."""
        ads = dict(zip(matching.members(slots), self._machines.ads(slots)))
        with_primary = {ad.get("machine") for ad in ads.values() if ad.get("backfillslot") != "true"}
        for place, ad in ads.items():
            if ad.get("backfillslot") != "true" or ad.get("machine") not in with_primary:
                left = self._left.setdefault(place, {name: clauses.number(ad.get(name)) or 0 for name in _QUANTA})
                yield left, ad.get("partitionableslot") == "true"
