"""A tally as the JSON of `poolwatch usage`, from which its text, its CSV and its page are made."""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from poolwatch import csv_text
from poolwatch.condor.largest_slot import Largest
from poolwatch.errors import PoolwatchError
from poolwatch.jobs import period
from poolwatch.jobs.cause import numbers_of
from poolwatch.usage import tally, totals
from poolwatch.usage.kinds import Advice
from poolwatch.usage.tally import Tally

Data = dict[str, Any]

_REQUESTS = ("request_memory_mb", "retry_request_memory_mb", "request_cpus", "request_disk_mb")
_MOST_NAMED = 10


def worth(advice: Advice) -> tuple[bool, bool, float, int]:
    return (
        bool(advice.changes),
        advice.gpus_used is not None,
        abs(advice.memory_gb_hours_saved or 0) / 4 + abs(advice.core_hours_saved or 0),
        advice.jobs,
    )


def _described(advice: Advice) -> Data:
    return {**vars(advice), "changes": [{"reason": reason, "lines": lines} for reason, lines in advice.changes]}


def _of_group(kinds: list[Advice], is_of_slots: bool) -> Data:
    """A group may hold several kinds of job. This is for the one where most is at stake, and names it."""
    if not kinds:
        why = "requests are not chosen for each machine" if is_of_slots else "none of its jobs ran on a slot"
        return {**dict.fromkeys(_REQUESTS), "changes": [], "silent_because": why}
    return {key: value for key, value in _described(max(kinds, key=worth)).items() if key != "peaks"}


def advised(counted: Tally, largest: Callable[[], Largest]) -> list[tuple[Advice, set[str | None]]]:
    """Each kind of job, with the groups that it is in. A submit file is not for one machine."""
    kinds = [kind for kind in counted.kinds.values() if kind.jobs]
    of_a_file = Counter(kind.key[:3] for kind in kinds)
    found = []
    for kind in kinds:
        advice = kind.advice(largest, counted.is_queue_known)
        advice.shares_its_file = of_a_file[kind.key[:3]] > 1
        found.append((advice, set() if counted.grouping.is_of_slots else kind.groups))
    return found


def as_data(
    counted: Tally,
    since: float,
    history_begins: Mapping[str, float],
    largest: Callable[[], Largest],
    problems: dict[str, str],
) -> Data:
    counted.sum_up()
    grouping, by_name = counted.grouping, {name: rows[0] for name, rows in counted.groups.items()}
    if grouping.labels[1:] == (grouping.key,) and list(counted.groups) == [None]:
        raise PoolwatchError(
            f"no job has recorded {grouping.key}: `poolwatch history JOB` shows the slot attributes that jobs record"
        )
    kinds = advised(counted, largest)
    advice = [each for each, _ in kinds]
    of_group: dict[str | None, list[Advice]] = {}
    for each, names in kinds:
        for name in names:
            of_group.setdefault(name, []).append(each)
    groups = [
        {
            "name": name,
            **totals.figures(sums),
            "advice": _of_group(of_group.get(name, []), grouping.is_of_slots),
        }
        for name, sums in sorted(by_name.items(), key=lambda each: (-round(each[1][-1], 9), each[0] or ""))
    ]
    silences: dict[str, int] = {f"they are beyond the first {tally.MOST_KINDS:,} kinds of job": counted.unadvised}
    for each in advice:
        if each.silent_because:
            silences[each.silent_because] = silences.get(each.silent_because, 0) + each.jobs
    return {
        "by": grouping.key,
        **period.covered(since, history_begins),
        "until": int(counted.until) if counted.until < math.inf else None,
        "total": totals.figures(totals.summed(by_name.values())),
        "groups": groups,
        "advice": [_described(each) for each in sorted(advice, key=worth, reverse=True) if each.changes],
        "no_advice": [{"reason": reason, "jobs": jobs} for reason, jobs in silences.items() if jobs],
        "damaged_records": counted.damaged,
        "unfinished_jobs": counted.unfinished,
        "jobs_held_for_memory": len(counted.out_of_memory),
        "held_for_memory": heapq.nsmallest(_MOST_NAMED, counted.out_of_memory, key=numbers_of),
        "problems": [": ".join(each) for each in problems.items()],
    }


def as_csv(data: Data) -> str:
    columns = ["name", *data["total"]]
    rows = ([*map(group.get, columns), *map(group["advice"].get, _REQUESTS)] for group in data["groups"])
    return "".join(map(csv_text.line, [[*columns, *_REQUESTS], *rows]))
