"""The answer of `poolwatch share`, with the keys of its JSON."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from poolwatch.condor import negotiator, tools
from poolwatch.condor.job_codes import IDLE, RUNNING, SENDING_OUTPUT, SUSPENDED
from poolwatch.condor.tools import number, text
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query, schedds
from poolwatch.jobs.waits import WANTS_A_SLOT
from poolwatch.slots import shares as accounts
from poolwatch.slots import turns
from poolwatch.slots.pool import Pool
from poolwatch.slots.shares import ROOT, Group, Shares, Submitter
from poolwatch.slots.weight import Weight
from poolwatch.spelling import did_you_mean, nearest

Data = dict[str, Any]

# By submitter and by one of idle, running, cpus and in_a_group.
Counts = Counter[tuple[str, str]]

_ON_A_SLOT = (RUNNING, SENDING_OUTPUT, SUSPENDED)


class Known(NamedTuple):
    shares: Shares
    counts: Counts
    weight: Weight = Weight()
    pool_size: float | None = None
    half_life: float | None = None


def read(selection: Selection, words: Sequence[str]) -> tuple[Known, dict[str, str]]:
    pool = Pool(selection.pool, selection.timeout)
    answers, problems = schedds.ask_each(selection, _counts, schedds.listed(selection))
    counts = sum(answers.values(), Counts())
    shares = pool.shares(*(name for name, _ in counts))
    weight, size = pool.weight(), sum((pool.weights() or Counter()).elements())
    if pool.problem:
        raise tools.ToolError(pool.problem)
    if not shares.updated:
        problems["the priorities"] = "the collector has none: is a negotiator running?"
    if not all(_named_by(word, shares.submitters, shares) for word in words):
        shares = pool.shares(*pool.submitters())
    half_life = negotiator.number("PRIORITY_HALFLIFE", selection.pool)
    return Known(shares, counts, weight, size, half_life), problems


def _counts(schedd: Selection) -> Counts:
    fields = ["Id", "JobCount", text("User"), text("AccountingGroup"), "JobStatus", number("RequestCpus"), WANTS_A_SLOT]
    rows = query.queue(schedd, options=["-group-by", "-stream-results"]).rows(fields)
    counts = Counts()
    for _, jobs, user, group, status, cpus, wants_a_slot in {row[0]: row for row in rows}.values():
        name = accounts.name_of(user, group)
        if wants_a_slot and group and status in (IDLE, *_ON_A_SLOT):
            counts[name, "in_a_group"] += jobs
        if wants_a_slot and status in _ON_A_SLOT:
            counts.update({(name, "running"): jobs, (name, "cpus"): jobs * (cpus or 1)})
        elif wants_a_slot and status == IDLE:
            counts[name, "idle"] += jobs
    return counts


def _named_by(word: str, submitters: Iterable[str], shares: Shares) -> list[str]:
    """A user's name covers what they run in any group, and a group's its users."""
    typed = word.lower()

    def is_named(name: str) -> bool:
        within = name.rpartition("@")[0] or name
        groups = (group.name.lower() for group in shares.groups_of(name))
        return typed in (name, within, *groups) or any(each.endswith(f".{typed}") for each in (name, within))

    return [name for name in submitters if is_named(name.lower())]


def survey(known: Known, words: Sequence[str]) -> Data:
    shares, counts = known.shares, known.counts
    active = {name for name, _ in counts}
    spelt = {name.lower(): name for name in (*(each.name for each in shares.submitters.values()), *active)}
    active |= {spelt[name] for name, each in shares.submitters.items() if each.used}
    line = turns.in_order((name for name in active if counts[name, "idle"]), shares)
    due = turns.due(active, shares, known.pool_size)
    chosen = {name for word in words for name in _named_by(word, spelt.values(), shares)} if words else active
    users = [_user(name, known, line, due.get(name)) for name in chosen]
    users.sort(key=lambda user: (user["place"] or math.inf, -user["cpus"], user["name"]))
    named = {word.lower() for word in words} & shares.groups.keys()
    around = {group.name for name in chosen for group in shares.groups_of(name) if not named and group.name != ROOT}
    groups = [
        _group(group, shares)
        for name, group in shares.groups.items()
        if shares.has_groups
        and (not words or group.name in around or any(f"{name}.".startswith(f"{x}.") for x in named))
    ]
    everyone = [*(name.rpartition("@")[0].rpartition(".")[2] for name in spelt.values()), *shares.groups]
    return {
        "users": users,
        "groups": groups,
        "waiting": len(line),
        "pool_size": known.pool_size,
        "slot_weight": known.weight.expression,
        "half_life_seconds": known.half_life,
        "unknown_names": [
            f"The negotiator knows no user or group {word}{did_you_mean(nearest(word, everyone))}"
            for word in words
            if word.lower() not in named and not _named_by(word, spelt.values(), shares)
        ],
    }


def _user(name: str, known: Known, line: Sequence[str], due: float | None) -> Data:
    shares, counts = known.shares, known.counts
    own, place = shares.submitter(name), line.index(name) + 1 if name in line else None
    group, full = next(iter(shares.groups_of(name)), None), shares.full_group(name)
    has_figures = own.priority is not None
    return {
        "name": name,
        "group": group.name if group and group.name != ROOT else None,
        "running": counts[name, "running"],
        "idle": counts[name, "idle"],
        "cpus": own.used if known.weight.is_cores and has_figures else counts[name, "cpus"],
        "priority": own.priority,
        "factor": own.factor,
        "ceiling": own.ceiling,
        "place": place,
        "floor": own.floor,
        "used": own.used if has_figures else None,
        "share": None if due is None else round(due, 2),
        "recent_use": round(own.priority / own.factor, 3) if own.priority and own.factor else None,
        "kept_by": "user_ceiling" if own.is_at_ceiling else full and "group_quota",
        "undefined_group": shares.undefined_group(name) if counts[name, "in_a_group"] else None,
        "behind": line[place - 2] if place and place > 1 else None,
        "seconds_to_pass": _to_pass(own, line[place - 2], known) if place and place > 1 else None,
    }


def _to_pass(own: Submitter, ahead: str, known: Known) -> int | None:
    """Recent use halves in each half-life of running nothing, down to 0.5. The other's priority is taken to stay."""
    shares, other = known.shares, known.shares.submitter(ahead).priority
    if not (own.priority and own.factor and other and known.half_life) or not 0.5 * own.factor < other < own.priority:
        return None
    are_rivals = shares.groups_of(own.name)[:1] == shares.groups_of(ahead)[:1]
    return round(known.half_life * math.log2(own.priority / other)) if are_rivals else None


def _group(group: Group, shares: Shares) -> Data:
    """What is beyond a quota is borrowed, from the groups that leave some of theirs."""

    def surplus(each: Group) -> float:
        return each.quota - each.used

    beside: Mapping[str, Group] = shares.groups
    is_wanted = any(surplus(each) < 0 for each in beside.values())
    return {
        "name": group.name,
        "parent": None if group.parent == ROOT else group.parent,
        "quota": round(group.quota, 2),
        "used": group.used,
        "demand": group.demand,
        "accepts_surplus": group.accepts_surplus or group.regroups,
        "surplus": round(max(surplus(group), 0), 2),
        "borrows": round(max(-surplus(group), 0), 2),
        "lends": is_wanted and surplus(group) >= 1,
    }
