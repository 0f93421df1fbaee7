"""Whose turn it is: the order in which the negotiator serves those who wait, and each one's share."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from poolwatch.slots.shares import ROOT, Shares, Submitter

# What the negotiator gives a user whom it has not seen: the least recent use, times the default factor.
_NEWCOMER = 0.5 * 1000


def in_order(waiting: Iterable[str], shares: Shares) -> list[str]:
    """Groups go by how little of their quota they hold. Within one, whoever is below a floor, and then by priority.

    Someone at a ceiling or a quota is passed over, and so comes last.
    """

    def rank(name: str) -> tuple[object, ...]:
        own, groups = shares.submitter(name), shares.groups_of(name)
        is_kept = own.is_at_ceiling or bool(shares.full_group(name))
        group = (groups[0].sort_key, groups[0].name) if shares.has_groups else ()
        return is_kept, group, own.used >= (own.floor or 0), own.priority or _NEWCOMER, name

    return sorted(set(waiting), key=rank)


def ahead_of(name: str, waiting: Iterable[str], shares: Shares) -> list[str]:
    line = in_order([name, *waiting], shares)
    return line[: line.index(name)]


def due(active: Collection[str], shares: Shares, pool_size: float | None) -> dict[str, float | None]:
    """What each would hold if all of them wanted more: their group's quota, divided inversely to their priorities."""
    rivals: dict[str, dict[str, Submitter]] = {}
    for name in active:
        group = shares.groups_of(name)[0].name.lower() if shares.has_groups else ROOT
        rivals.setdefault(group, {})[name] = shares.submitter(name)
    found: dict[str, float | None] = dict.fromkeys(active)
    for group, own in rivals.items():
        if (whole := shares.groups[group].own_quota if shares.has_groups else pool_size) is not None:
            found.update(zip(own, _divided(whole, list(own.values()))))
    return found


def _divided(whole: float, rivals: Sequence[Submitter]) -> list[float]:
    """Each within their floor and their ceiling. Bisection finds the scale at which the parts make up the whole."""

    def parts(scale: float) -> list[float]:
        return [
            min(
                max(scale / (each.priority or _NEWCOMER), each.floor or 0),
                whole if each.ceiling is None else each.ceiling,
            )
            for each in rivals
        ]

    low, high = 0.0, whole * max(each.priority or _NEWCOMER for each in rivals)
    for _ in range(80):
        middle = (low + high) / 2
        low, high = (middle, high) if sum(parts(middle)) < whole else (low, middle)
    return parts(high)
