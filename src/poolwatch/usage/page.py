"""The page of `poolwatch usage --html`. It has every group and all advice, since its reader can run no command."""

from __future__ import annotations

import math
import re
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from poolwatch import pages
from poolwatch.condor.largest_slot import Largest
from poolwatch.usage import report, tally, totals
from poolwatch.usage.kinds import Advice
from poolwatch.usage.report import Data
from poolwatch.usage.tally import Tally

_PLOTTED = [
    totals.SUMS.index(f"{name}_hours_{side}") for name in ("core", "memory_gb", "gpu") for side in ("requested", "used")
]
_COLUMNS = [
    *("name", "jobs", "jobs_failed", "mean_run_seconds", "waste"),
    *(f"{name}_{side}" for name in totals.RESOURCES for side in ("requested", "used")),
    *(f"core_hours_lost_to_{cause}" for cause in totals.LOSSES),
    *(f"jobs_{resource}_unknown" for resource in totals.RESOURCES.values()),
]
_ANOTHER_WAY = re.compile(r", or [^,]* --\w+$")


def as_html(data: Data, counted: Tally, largest: Callable[[], Largest]) -> str:
    kinds: list[Data] = []
    places: dict[str | None, list[int]] = defaultdict(list)
    silences: dict[str | None, dict[str, float]] = defaultdict(dict)
    for advice, names in sorted(report.advised(counted, largest), key=lambda each: report.worth(each[0]), reverse=True):
        for name in names:
            if why := advice.silent_because:  # how a kind's jobs are spread over several groups is unknown
                silences[name][why] = silences[name].get(why, 0) + (advice.jobs if len(names) == 1 else math.inf)
            else:
                places[name].append(len(kinds))
        kinds += [_of_kind(advice)] if advice.changes else []
    reasons: dict[str, int] = {}
    rows = [
        [
            name in counted.rough,
            places[name],
            [[reasons.setdefault(why, len(reasons)), _short(jobs)] for why, jobs in silences[name].items()],
            *(_short(group[column]) for column in _COLUMNS),
        ]
        for group in data["groups"]
        for name in [group["name"]]
    ]
    more = {
        "made": time.time(),
        "is_of_slots": counted.grouping.is_of_slots,
        "columns": ["is_rough", "kinds", "silences", *_COLUMNS],
        "groups": rows,
        "advice": kinds,
        "reasons": list(reasons),
        "problems": [_ANOTHER_WAY.sub("", each) for each in data["problems"]],
        "hours": [[hour, *(_short(rows[0][at]) for at in _PLOTTED)] for hour, rows in sorted(counted.by_hour.items())],
        "shares": [counted.shares[step] for step in range(2 * tally.STEPS + 1)],
    }
    return pages.assembled(Path(__file__).parent, f"Usage by {data['by']}", {**data, **more})


def _short(value: object) -> object:
    """With no more digits than the page shows."""
    if not isinstance(value, float):
        return value
    return None if math.isinf(value) else round(value) if value >= 1000 or not value else float(f"{value:.4g}")


def _of_kind(advice: Advice) -> Data:
    only = f"request_cpus = {advice.cpus:g} and request_gpus = {advice.gpus:g}"
    return {
        "file": advice.submit_file or advice.executable,
        "owner": advice.owner,
        "jobs": advice.jobs,
        "only": only if advice.shares_its_file else None,
        "changes": advice.changes,
        "peaks": _peaks(advice),
    }


def _peaks(advice: Advice) -> list[object] | None:
    """The request now, the one advised, the width of a bar, and the jobs in each of about 40 bars."""
    now, advised = advice.mean_request_mb, advice.request_memory_mb
    if not (now and advised):
        return None
    top = max(now, advised, advice.retry_request_memory_mb or 0)
    step = 100 * math.ceil(top / 4000)
    jobs = [0.0] * (math.ceil(top / step) + 1)
    for request, count in advice.peaks:
        jobs[min(math.ceil(request / step), len(jobs)) - 1] += count
    return [now, advised, step, list(map(round, jobs))]
