"""What `poolwatch share` prints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from poolwatch.jobs.cause import plural
from poolwatch.output import Figure, printable, table, wrapped
from poolwatch.slots.shares import ROOT
from poolwatch.slots.weight import Weight
from poolwatch.units import duration

Data = Mapping[str, Any]

_MOST_EXPLAINED = 5
_KEPT = {"user_ceiling": "at their ceiling", "group_quota": "their group is at its quota"}


def _figure(number: float | None, absent: str = "?") -> Figure:
    return Figure(absent if number is None else f"{round(number, 1):,.10g}")


def render(found: Data, explained: Sequence[Data]) -> str:
    weight = Weight(found["slot_weight"])
    parts = [_users(found["users"])] if found["users"] else ["No job runs or waits."] * (not found["unknown_names"])
    parts += [_groups(found["groups"])] if found["groups"] else []
    if parts and not weight.is_cores:
        parts.append(printable(f"What is held, shares and quotas are in the pool's SLOT_WEIGHT, {weight.expression}."))
    for user in explained if len(explained) <= _MOST_EXPLAINED else ():
        sentences = [*_standing(user, found, weight), *_priority(user, found, weight)]
        parts.append("\n".join([printable(user["name"]), *wrapped(" ".join(sentences))]))
    return "\n\n".join([*parts, *map(printable, found["unknown_names"])])


def _users(users: Sequence[Data]) -> str:
    def note(user: Data) -> str:
        limits = [f"{name} {_figure(user[name])}" for name in ("floor", "ceiling") if user[name] is not None]
        return ", ".join(filter(None, [*limits, _KEPT.get(user["kept_by"])]))

    rows = [
        [
            _figure(user["place"], "-"),
            user["name"],
            *(_figure(user[name]) for name in ("running", "idle", "used")),
            _figure(user["share"], "-"),
            _figure(user["priority"]),
            note(user),
        ]
        for user in users
    ]
    return table(["NEXT", "USER", "RUNNING", "WAITING", "HOLDS", "SHARE", "PRIORITY", ""], rows)


def _groups(groups: Sequence[Data]) -> str:
    def surplus(group: Data) -> str:
        if group["borrows"]:
            return f"borrows {_figure(group['borrows'])}"
        state = f"{'lends from' if group['lends'] else 'leaves'} {_figure(group['surplus'])}" * (group["surplus"] >= 1)
        return ", ".join(filter(None, [state, "may not borrow" * (not group["accepts_surplus"])]))

    rows = [
        [
            "(no group)" if group["name"] == ROOT else "  " * group["name"].count(".") + group["name"],
            *(_figure(group[name]) for name in ("quota", "used", "demand")),
            surplus(group),
        ]
        for group in sorted(groups, key=lambda group: group["name"] == ROOT)
    ]
    return table(["GROUP", "QUOTA", "HOLDS", "DEMAND", "SURPLUS"], rows)


def _standing(user: Data, found: Data, weight: Weight) -> Iterator[str]:
    yield f"{plural(user['running'], 'job')} running and {user['idle']:,} waiting."
    if user["undefined_group"]:
        yield f"The group {user['undefined_group']} does not exist, so they count in {user['group'] or 'no group'}."
    if user["kept_by"]:
        yield f"They get no more for now: {_KEPT[user['kept_by']]}."
    elif user["place"]:
        others = f"Of the {found['waiting']:,} who wait, they are"
        yield f"{others} number {user['place']:,}, behind {user['behind']}." if user["behind"] else "They are next."
    if user["share"] is not None and user["used"] is not None:
        whose = f"the quota of {user['group']}" if user["group"] else "the pool"
        yield f"They hold {weight.of(user['used'])}, and their share of {whose} is {_figure(user['share'])}."


def _priority(user: Data, found: Data, weight: Weight) -> Iterator[str]:
    if not user["recent_use"]:
        yield "The negotiator has yet to give them a priority."
        return
    yield (
        f"Their priority is {_figure(user['priority'])}, and the lowest goes first. It is their recent use,"
        f" {weight.of(user['recent_use'])}, times a factor of {_figure(user['factor'])} that the admin sets."
    )
    if found["half_life_seconds"]:
        yield f"In each {duration(found['half_life_seconds'])}, recent use moves half way to what they hold."
    if user["seconds_to_pass"] is not None:
        yield f"With nothing running they would pass {user['behind']} in about {duration(user['seconds_to_pass'])}."
    if user["floor"]:
        yield f"While they hold less than their floor of {_figure(user['floor'])}, they go before others."
    if user["ceiling"] is not None:
        yield f"They get no more once they hold their ceiling of {_figure(user['ceiling'])}."
