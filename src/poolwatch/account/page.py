"""The report as one page. It has no script, so that it prints and can be read from a mail."""

from __future__ import annotations

import datetime
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from poolwatch import pages
from poolwatch.account import text
from poolwatch.output import printable
from poolwatch.units import when

Data = Mapping[str, Any]

# Gives the report of the same stores and period by these keys.
Ask = Callable[[Sequence[str]], Data]

MOST_STATEMENTS = 500
_WIDTH, _HEIGHT, _LEFT, _BELOW, _MOST_MONTHS = 400, 190, 58, 22, 72
_TERMS = (
    "Hours are those of the slots that jobs were given, in all their runs. Used is CPU time, the GPUs' average load"
    " or the peak of memory. Lost is the time of runs that were evicted, held or failed. A job counts where it ended,"
    " and its hours where it ran. Wait is the mean time to a first start."
)


def _safe(name: object) -> str:
    return escape(printable(str(name)))


def as_html(data: Data, ask: Ask) -> str:
    step, over_time = _over_time(ask)
    parts = [
        f"<h1>{_safe(text.title(data))}</h1>",
        f'<p class="soft">Made at {when(time.time())}, in the time zone {_safe(data["timezone"])}.</p>',
        _list(text.notes(data)),
        _summary(data["total"]),
        _charts(over_time, step, over_time),
        _table(data["rows"], data["by"], data["total"]),
        f'<p class="soft">{_TERMS}{_rates(data["rates"])}</p>',
        *_statements(data, ask, step, over_time),
    ]
    return pages.document(Path(__file__).parent, printable(text.title(data)), "\n".join(parts))


def _over_time(ask: Ask) -> tuple[str, list[Data]]:
    """By the finest period that leaves a chart legible."""
    months = ask(["month"])["rows"]
    spanned = len(_periods([row["month"] for row in months], "month"))
    step = "day" if spanned <= 2 else "month" if spanned <= _MOST_MONTHS else "year"
    return step, months if step == "month" else ask([step])["rows"]


def _periods(names: Sequence[str], step: str) -> list[str]:
    """From the first to the last, with those in which nothing ran."""
    if not names:
        return []
    length = {"year": 4, "month": 7, "day": 10}[step]
    first, last = (datetime.date.fromisoformat(f"{each}-01-01"[:10]) for each in (min(names), max(names)))
    every_day = (first + datetime.timedelta(days) for days in range((last - first).days + 1))
    return list(dict.fromkeys(day.isoformat()[:length] for day in every_day))


def _list(sentences: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{_safe(each)}</li>' for each in sentences)}</ul>"


def _rates(rates: Mapping[str, float]) -> str:
    listed = ", ".join(f"{_safe(name)} {price:g}" for name, price in rates.items())
    return f" The rates for an hour: {listed}." if rates else ""


def _summary(total: Data) -> str:
    shown = [(key, heading) for key, heading in text.columns(total) if not key.endswith(("_used", "_lost"))]
    figures = (f"<div><dt>{name}</dt><dd>{_safe(text.cell(total, key))}</dd></div>" for key, name in shown)
    return f"<dl>{''.join(figures)}</dl>"


def _table(rows: Sequence[Data], by: Sequence[str], total: Data) -> str:
    shown = text.columns(total)

    def line(row: Data) -> str:
        names = "".join(f'<th scope="row">{_safe(row[name] or "(none)")}</th>' for name in by)
        return f"<tr>{names}{''.join(f'<td>{_safe(text.cell(row, key))}</td>' for key, _ in shown)}</tr>"

    keys = "".join(f'<th scope="col" class="name">{_safe(name[0].upper() + name[1:])}</th>' for name in by)
    head = keys + "".join(f'<th scope="col">{heading}</th>' for _, heading in shown)
    foot = line({**dict.fromkeys(by, " "), by[0]: "Total", **total})
    body = "\n".join(map(line, rows))
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody><tfoot>{foot}</tfoot></table>"
    return f'<div class="wide">{table}</div>'


def _charts(rows: Sequence[Data], step: str, everyone: Sequence[Data]) -> str:
    periods, by_period = _periods([row[step] for row in everyone], step), {row[step]: row for row in rows}
    drawn = [name for name in text.NAMES if any(row[f"{name}_allocated"] for row in rows)]
    key = '<p class="key"><span><i class="allocated"></i>allocated</span> <span><i class="used"></i>used</span></p>'
    return f'<div class="plots">{"".join(_chart(name, periods, by_period) for name in drawn)}</div>{key}' * bool(drawn)


def _chart(name: str, periods: Sequence[str], rows: Mapping[str, Data]) -> str:
    top = max(row[f"{name}_{part}"] or 0 for row in rows.values() for part in ("allocated", "used"))
    floor, width = _HEIGHT - _BELOW, (_WIDTH - _LEFT) / len(periods)
    shapes = []
    for share in (0, 0.5, 1):
        level = floor - share * (floor - 10)
        shapes.append(f'<line x1="{_LEFT}" x2="{_WIDTH}" y1="{level:.1f}" y2="{level:.1f}"/>')
        shapes.append(
            f'<text x="{_LEFT - 5}" y="{level + 4:.1f}" text-anchor="end">{_safe(text.hours(share * top))}</text>'
        )
    for place, period in enumerate(periods):
        for part, inset in (("allocated", 0.08), ("used", 0.26)) if period in rows else ():
            value = rows[period][f"{name}_{part}"]
            height = (value or 0) / top * (floor - 10)
            shapes.append(
                f'<rect class="{part}" x="{_LEFT + (place + inset) * width:.1f}" y="{floor - height:.1f}"'
                f' width="{(1 - 2 * inset) * width:.1f}" height="{height:.1f}">'
                f"<title>{period}: {_safe(text.hours(value))} {part}</title></rect>"
            )
    for period, (left, anchor) in {periods[-1]: (_WIDTH, "end"), periods[0]: (_LEFT, "start")}.items():
        shapes.append(f'<text x="{left}" y="{_HEIGHT - 6}" text-anchor="{anchor}">{period}</text>')
    label = f"{text.NAMES[name]} from {periods[0]} to {periods[-1]}"
    drawing = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{label}">{"".join(shapes)}</svg>'
    return f"<figure><figcaption>{text.NAMES[name]}</figcaption>{drawing}</figure>"


def _statements(data: Data, ask: Ask, step: str, everyone: Sequence[Data]) -> list[str]:
    totals = ask(["group"])["rows"][:MOST_STATEMENTS]
    split: dict[str, dict[object, list[Data]]] = {}
    for key in dict.fromkeys([step, "month", "owner"]):
        for row in ask(["group", key])["rows"]:
            split.setdefault(key, {}).setdefault(row["group"], []).append(row)
    links = " · ".join(
        f'<a href="#group-{place}">{_safe(each["group"] or "no group")}</a>' for place, each in enumerate(totals)
    )
    found = [f"<nav>Statements: {links}</nav>"] * (len(totals) > 1)
    for place, total in enumerate(totals):
        group = total["group"]
        heading = text.title({**data, "group": group}) + ("" if group else ", by jobs of no group")
        parts = [f"<h2>{_safe(heading)}</h2>", _summary(total), _charts(split[step][group], step, everyone)]
        parts += [_table(split[key][group], [key], total) for key in ("month", "owner")]
        found.append(f'<section id="group-{place}">{"".join(parts)}{_list(text.shortfalls(data))}</section>')
    return found
