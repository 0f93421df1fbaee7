"""The report of one store or of several, with the keys of its JSON."""

from __future__ import annotations

import re
import sqlite3
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path
from typing import Any

from poolwatch import csv_text
from poolwatch.account import days, store
from poolwatch.account.days import RESOURCES, SUMS
from poolwatch.account.rates import Rates
from poolwatch.account.summing import KEYS, PERIODS, Key, Question, Summer
from poolwatch.errors import PoolwatchError
from poolwatch.spelling import did_you_mean, nearest

Data = dict[str, Any]

MOST_ROWS = 500_000
_ALLOCATED = [SUMS.index(f"{name}_allocated") for name in RESOURCES]


def keys_in(words: Iterable[str]) -> list[str]:
    names = [name for word in words for name in word.replace(",", " ").split()]
    if odd := [name for name in names if not re.fullmatch(r"\w{1,60}", name, re.ASCII) or name.lower() in _FIGURES]:
        raise PoolwatchError(f"--by takes {', '.join(KEYS)} or a recorded slot attribute, and not {odd[0]!r}")
    spelt = {
        name.lower(): "owner" if name.lower() == "user" else name.lower() if name.lower() in KEYS else name
        for name in names
    }
    return list(dict.fromkeys(spelt.values()))


def of(paths: Sequence[Path], question: Question, rates: Rates) -> Data:
    sums: dict[Key, list[float]] = {}
    stores, gaps, recorded, spellings = [], [], set[str](), dict[str, str]()
    paths = list({path.resolve(): path for path in paths}.values())
    _refuse_overlap(paths)
    for path in paths:
        with store.opened(path) as opened, store.transaction(opened, "DEFERRED"):
            summer = Summer(opened, question, spellings)
            for key, figures in summer.rows():
                sums[key] = days.plus(sums.get(key), figures)
                if len(sums) > MOST_ROWS:
                    raise PoolwatchError(f"that makes over {MOST_ROWS:,} rows: give fewer keys, or a shorter period")
            recorded |= summer.recorded_names() if set(question.by) - set(KEYS) else set()
            gaps += _gaps(opened, question)
            stores.append(_described(opened, path, summer))
    if unknown := [name for name in question.by if name not in KEYS and name.lower() not in recorded]:
        near = did_you_mean(nearest(unknown[0], [*KEYS, *recorded]))
        raise PoolwatchError(
            f"--by takes {', '.join(KEYS)} or a slot attribute, and no job has recorded {unknown[0]}{near}"
        )
    return {
        "by": list(question.by),
        "since": int(question.since) or None,
        "until": int(question.until) if question.until < 2**40 else None,
        "timezone": time.strftime("%Z"),
        "group": question.group,
        "rates": rates,
        "rows": _rows(sums, question.by, rates),
        "total": _figures(sums.items(), rates),
        "gaps": sorted(gaps, key=lambda gap: gap["from"]),
        "stores": stores,
    }


def _refuse_overlap(paths: Sequence[Path]) -> None:
    """As of a store and its copy. Only stores that share a schedd can share a job."""
    with ExitStack() as stack:
        opened = {path: stack.enter_context(store.opened(path)) for path in paths if len(paths) > 1}
        schedds = {path: dict(each.execute("SELECT name, id FROM schedds")) for path, each in opened.items()}
        for one, other in combinations(opened, 2):
            for name in schedds[one].keys() & schedds[other].keys():
                if _share_a_job(opened[one], schedds[one][name], opened[other], schedds[other][name]):
                    raise PoolwatchError(
                        f"{one} and {other} both have jobs of {name}, which would count twice: give one"
                    )


def _share_a_job(one: sqlite3.Connection, own: int, other: sqlite3.Connection, theirs: int) -> bool:
    span = other.execute("SELECT min(submitted), max(submitted) FROM seen WHERE schedd = ?", [theirs]).fetchone()
    within = "SELECT submitted, cluster, process FROM seen WHERE schedd = ? AND submitted BETWEEN ? AND ?"
    same = "SELECT 1 FROM seen WHERE (schedd, submitted, cluster, process) = (?, ?, ?, ?)"
    return any(other.execute(same, (theirs, *key)).fetchone() for key in one.execute(within, (own, *span)))


def _gaps(opened: sqlite3.Connection, question: Question) -> list[Data]:
    """A job that ended in a gap may have run before it, but for how long is unknown."""
    asked = "SELECT schedd, begins, ends FROM gaps WHERE ends >= ? AND begins < ?"
    return [dict(zip(("schedd", "from", "to"), row)) for row in opened.execute(asked, question[1:3])]


def _described(opened: sqlite3.Connection, path: Path, summer: Summer) -> Data:
    return {
        "file": str(path),
        "schedds": [name for (name,) in opened.execute("SELECT name FROM schedds ORDER BY name") if name],
        "begins": summer.first_day,
        "collected": store.note(opened, "collected"),
        "is_rough": summer.is_rough,
    }


def _rows(sums: Mapping[Key, list[float]], by: Sequence[str], rates: Rates) -> list[Data]:
    """In the order of time, and within that the largest first."""
    grouped: dict[Key, list[tuple[Key, list[float]]]] = {}
    for key, figures in sums.items():
        grouped.setdefault(key[:-1], []).append((key, figures))
    rows = [
        {**dict(zip(by, (each or None for each in key))), **_figures(own, rates)}
        for key, own in sorted(grouped.items())
    ]
    periods = [name for name in by if name in PERIODS]
    return sorted(rows, key=lambda row: ([row[name] for name in periods], -row["core_hours_allocated"])) if by else []


def _figures(parts: Iterable[tuple[Key, list[float]]], rates: Rates) -> Data:
    """Use is unknown where none of what was allocated was measured."""
    whole = [0.0] * len(SUMS)
    costs: list[float | None] = []
    for key, figures in parts:
        whole = days.plus(whole, figures)
        cores, gpus, memory = (figures[place] for place in _ALLOCATED)
        of_gpus = rates.of_gpu(key[-1]) if gpus else 0
        costs.append(
            None if of_gpus is None else cores * rates.get("core", 0) + memory * rates.get("gib", 0) + gpus * of_gpus
        )
    sums = dict(zip(SUMS, whole))
    found: Data = {"jobs": round(sums["jobs"]), "jobs_failed": round(sums["jobs_failed"])}
    found.update((name, round(sums[name], 6)) for name in SUMS if not name.startswith(("jobs", "wait")))
    for name in RESOURCES:
        if found[f"{name}_allocated"] == found[f"{name}_unmeasured"] > 0:
            found[f"{name}_used"] = None
    found["mean_wait_seconds"] = round(sums["wait_seconds"] / sums["jobs_waited"]) if sums["jobs_waited"] else None
    return {**found, "cost": None if None in costs else round(sum(filter(None, costs)), 2)} if rates else found


_FIGURES = (*SUMS, "mean_wait_seconds", "cost")


def as_csv(data: Data) -> str:
    """A spreadsheet takes a file for UTF-8 only if it begins with the mark."""
    columns = [*data["by"], *data["total"]]
    text = "".join(map(csv_text.line, [columns, *(map(row.get, columns) for row in data["rows"])]))
    return text if text.isascii() else f"\ufeff{text}"
