"""Why a job that fits some machine has not been given one: whose turn it is, and how long that has lasted."""

from __future__ import annotations

from functools import partial

from poolwatch.jobs.cause import plural
from poolwatch.slots import shares, turns
from poolwatch.slots.machines import Fit, Machines
from poolwatch.slots.pool import Pool
from poolwatch.spelling import nearest
from poolwatch.units import duration
from poolwatch.why.idle_jobs import Alike
from poolwatch.why.verdict import Verdict

_MANY_CYCLES, _USUAL_CYCLE, _MOST_NAMED = 5, 60, 3


def verdict(group: Alike, rejection: str, fit: Fit, machines: Machines, pool: Pool, now: float) -> Verdict:
    name = shares.name_in(group.ad)
    known = pool.shares(name)
    cycle = max(pool.cycle_seconds() or _USUAL_CYCLE, 2)
    is_overdue = bool(fit.now) and now - group.idle_since > _MANY_CYCLES * cycle
    is_refused = bool(fit.now) and rejection.startswith("submitter limit")
    if fit.now and not (is_overdue or is_refused):
        return Verdict("awaiting_match", None, partial(_awaiting, fit, machines))
    if "accountinggroup" in group.ad and (undefined := known.undefined_group(name)):
        return Verdict("group_quota", undefined, lambda _: _in_no_group(name, undefined, known))
    ahead = turns.ahead_of(name, pool.waiting(), known)
    if ahead or is_refused:
        return Verdict("fair_share", (name, bool(fit.now)), lambda _: _behind(name, ahead, fit, machines, pool))
    if is_overdue:
        return Verdict("awaiting_match", "overdue", partial(_overdue, fit, machines, now, cycle))
    return Verdict("machines_busy", None, partial(_busy, fit, machines))


def _matches(fit: Fit, machines: Machines) -> str:
    return f"The example matches {plural(machines.count(fit.in_service), 'machine')}."


def _room(fit: Fit, machines: Machines) -> str:
    return f"There is room for the example on {plural(machines.count(fit.now), 'machine')} now"


def _busy(fit: Fit, machines: Machines, _: list[Alike]) -> tuple[str, str]:
    return (
        f"Every machine that matches is busy, and nobody who waits comes first. {_matches(fit, machines)}",
        "Wait: jobs start as others end. Smaller requests find room sooner.",
    )


def _awaiting(fit: Fit, machines: Machines, groups: list[Alike]) -> tuple[str, str]:
    state = "has not given it one yet" if groups[0].rejected_at else "has yet to come to it"
    return (
        f"{_room(fit, machines)}, and the negotiator {state}.",
        "Wait a few minutes. Room goes first to users with a better priority, which `poolwatch share` shows.",
    )


def _overdue(fit: Fit, machines: Machines, now: float, cycle: float, groups: list[Alike]) -> tuple[str, str]:
    group = groups[0]
    said = f" The negotiator last said: {group.rejection.strip()}." if group.rejection else ""
    return (
        f"{_room(fit, machines)}, and nobody comes first, yet such jobs have been idle for"
        f" {duration(now - group.idle_since)}. The negotiator comes round every {duration(cycle)}.{said}",
        "If the room has only just come free, it goes in the next round. If it does not, a rule that poolwatch cannot"
        f" see keeps the job: send the pool's admin the output of `condor_q -better-analyze {group.jobs[0].id}`.",
    )


def _behind(name: str, ahead: list[str], fit: Fit, machines: Machines, pool: Pool) -> tuple[str, str]:
    known, weight = pool.shares(name), pool.weight()
    own, groups = known.submitter(name), known.groups_of(name)
    told = [f"{_room(fit, machines)}, but it is not its turn." if fit.now else "Every machine that matches is busy."]
    if ahead:
        named = ", ".join(ahead[:_MOST_NAMED]) + " and others" * (len(ahead) > _MOST_NAMED)
        told.append(f"Of those who wait, {len(ahead):,} come{'s' * (len(ahead) == 1)} before {name}: {named}.")
    if own.priority and own.factor:
        told.append(
            f"{name} holds {weight.of(own.used)}, and has the priority {own.priority:,.0f} (the lowest goes first):"
            f" a recent use of {weight.of(own.priority / own.factor)} times a factor of {own.factor:,.10g}."
        )
    if known.has_groups and groups[0].name != shares.ROOT:
        told.append(f"Their group {groups[0].name} holds {groups[0].used:,.10g} of a quota of {groups[0].quota:,.10g}.")
    return " ".join([*told, *([] if fit.now else [_matches(fit, machines)])]), (
        "Wait: a priority recovers while you run less, and `poolwatch share` shows how fast. Only the pool's admin can"
        " change a factor, with `condor_userprio -setfactor`, or a quota."
    )


def _in_no_group(name: str, undefined: str, known: shares.Shares) -> tuple[str, str]:
    counted_in = known.groups_of(name)[0].name
    gets = "only what the groups leave" if counted_in == shares.ROOT else f"only what {counted_in} has for itself"
    defined = [group.name for group in known.groups.values() if group.name != shares.ROOT]
    meant = nearest(undefined, defined)
    advice = (
        f"If you belong to {meant}, put `accounting_group = {meant}` in the submit file and submit again."
        if meant
        else "Give accounting_group one of the groups that `poolwatch share` lists, and submit again."
    )
    return f"Its accounting group, {undefined}, does not exist. So it has no quota, and gets {gets}.", advice
