"""The text of `poolwatch limits explain`."""

from __future__ import annotations

from typing import Any

from poolwatch.output import printable
from poolwatch.units import duration, size


def explanation(limit: dict[str, Any]) -> str:
    feature = limit["feature"] and f"{limit['feature']}" + f" of {limit['vendor']}" * bool(limit["vendor"])
    subject = ", ".join(filter(None, [limit["path"], limit["policy"], feature])) or limit["kind"]
    unit = f", in units of {size(limit['unit_bytes'])}" if _is_in_bytes(limit) else ""
    lines = [f"{limit['name']}: {subject or 'not probed'}{unit}"]
    if limit["limit"] is None:
        lines.append(f"  {limit['state'] or 'unknown'}: {limit['reason']}")
        if limit["last_good_limit"] is not None:
            lines.append(
                f"  last good limit {limit['last_good_limit']}, {duration(limit['last_good_age_seconds'])} ago"
            )
    else:
        age = f"{duration(limit['age_seconds'])} ago"
        lines += [
            f"  {sign} {_amount(limit, figure)}  {meaning.format(age=age)}" for sign, figure, meaning in _terms(limit)
        ]
        lines += [f"  no credit for {doubt}" for doubt in limit["doubts"] or []]
    if limit["warning"]:
        lines.append(f"  {limit['warning']}")
    if limit["overrun"]:
        twice = "; under this policy, what they have written counts twice" * (limit["policy"] == "conservative")
        lines.append(f"  overrun by {limit['overrun']}: running jobs claim more than the limit{twice}")
    lines += [
        f"  switched off by the claim {claim}: hold or remove that job" for claim in limit["invalid_claims"] or []
    ]
    if limit["shadow"]:
        lines.append("  shadow mode: nothing is applied")
    elif limit["in_force"] is None:
        lines.append(f"  the negotiator does not {'have this limit' if limit['negotiator_answered'] else 'answer'}")
    else:
        remark = f"floor {'?' if limit['floor'] is None else limit['floor']}"
        remark = f"not from poolwatch, but from {limit['set_at']}" if limit["set_at"] else remark
        lines.append(f"  in the negotiator now: {limit['in_force']} ({remark})")
    for alarm in limit["alarms"]:
        lines += [f"  The limit {alarm['what']}.", f"  Fix: {alarm['fix']}."]
    return "\n".join(map(printable, lines))


def _is_in_bytes(limit: dict[str, Any]) -> bool:
    return limit["kind"] == "volume" or (limit["unit_bytes"] or 1) != 1


def _terms(limit: dict[str, Any]) -> list[tuple[str, str, str]]:
    """By the figures that the ad has, so that any kind of probe is explained."""
    probed = f"on {str(limit['probed_on']).replace('{', '{{').replace('}', '}}')} {{age}}"
    if limit["state"] == "uncounted":
        return [("=", "limit", f"the ceiling: the feature is uncounted, as read {probed}")]
    terms = []
    if limit["free"] is not None:
        added = {
            "optimistic": [("+", "claimed", "claimed by slots, {age}")],
            "measured": [("+", "credit", "already written by running jobs, {age}")],
        }
        terms = [(" ", "free", f"free, as read {probed}"), *added.get(limit["policy"], [])]
    elif limit["issued"] is not None:
        terms = [
            (" ", "issued", f"issued, as read {probed}"),
            ("-", "in_use", "in use or reserved, {age}"),
            ("+", "covered", "checked out and claimed on the same pool host, {age}"),
        ]
    total = "the limit" + (", at its ceiling" if limit["limit"] == limit["ceiling"] else "")
    claimed = (" ", "claimed", "claimed by slots {age}, which the negotiator subtracts")
    withheld = [("-", "withheld", "withheld, so that small changes need no reconfig")] * bool(limit["withheld"])
    return [*terms, ("-", "reserve", "reserve"), *withheld, ("=", "limit", total), claimed]


def _amount(limit: dict[str, Any], figure: str) -> str:
    amount = limit[figure]
    if amount is None:  # an ad that no probe of ours made
        return f"{'?':>12}"
    in_bytes = f" ({size(amount * (limit['unit_bytes'] or 1)):>5})" if _is_in_bytes(limit) else ""
    return f"{amount:>12}{in_bytes}"
