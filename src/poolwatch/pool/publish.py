"""One cycle of `pool publish`."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from poolwatch.condor.collector import Ad
from poolwatch.jobs.selection import Selection
from poolwatch.pool import reading, share_ads, survey
from poolwatch.pool.reading import Reading
from poolwatch.pool.reasons import NEAREST_FIRST
from poolwatch.publishing.cycle import Cycle, Report
from poolwatch.publishing.publisher import Publisher

CAPACITY, IDLE, MODEL = "PoolwatchCapacity", "PoolwatchIdle", "PoolwatchGpuModel"
TYPES = (CAPACITY, IDLE, MODEL, share_ads.GROUP, share_ads.WAIT)
QUERY_TIMEOUT, DEADLINE, _TO_PUBLISH = 25, 55, 8
_MOST_MODELS, _LONGEST_TEXT = 100, 2000


def publish(cycle: Cycle, interval: int) -> Report:
    cycle.limit_to(DEADLINE)
    publisher = Publisher(cycle, interval)
    ads, read = find(publisher.collector, publisher.own_ads([share_ads.WAIT], share_ads.OF_A_WAIT))
    publisher.sync(ads, TYPES)
    summary = f"judged {len(read.slots)} slots against {len(read.waiting)} kinds of job"
    return publisher.finish(ads, TYPES, len(read.answering_schedds) + len(read.silent_schedds), read.problems, summary)


def find(collector: str, waits: Sequence[Ad] = ()) -> tuple[list[Ad], Reading]:
    """`waits` are the ads of that type that the collector has."""
    everyone = Selection.of_all(pool=collector, timeout=QUERY_TIMEOUT)
    deadline = time.monotonic() + DEADLINE - _TO_PUBLISH
    read = reading.of_pool(everyone, ())
    read.named_pool = None  # its commands are pasted in this pool
    ads = list(ads_of(survey.survey(read, survey.Question()), is_whole=not read.silent_schedds))
    ads += share_ads.of_groups(read.pool.shares()) if read.pool else ()
    return ads + share_ads.of_waits(waits, replace(everyone, deadline=deadline), read.answering_schedds, read.now), read


def _amounts(prefix: str, amount: Mapping[str, Any]) -> dict[str, Any]:
    names = {"cpus": "Cpus", "memory_mb": "Memory", "gpus": "GPUs"}
    return {prefix + attribute: amount[key] for key, attribute in names.items() if key in amount}


def ads_of(found: Mapping[str, Any], is_whole: bool) -> Iterator[Ad]:
    """Every reason has an ad, so that a series falls to 0 and does not end."""
    parts = ("total", "claimed", "free", "unused", "without_job", "unmeasured")
    yield {
        "MyType": CAPACITY,
        "Name": "pool",
        "Machines": found["machines"],
        **{
            name: value
            for part in parts
            for name, value in _amounts(part.title().replace("_", ""), found[part]).items()
        },
        "WaitingJobs": found["waiting"]["jobs"],
        "WaitingGpuJobs": found["waiting"]["gpu_jobs"],
        "AllScheddsAnswered": is_whole,
    }
    rows = {(row["reason"], row["stranded_by"]): row for row in found["idle"]}
    for reason in NEAREST_FIRST:
        row = rows.get(reason, dict.fromkeys(["cpus", "memory_mb", "gpus", "machines"], 0))
        yield {
            "MyType": IDLE,
            "Name": "_".join(filter(None, reason)),
            "Reason": reason.name,
            "StrandedBy": reason.stranded_by,
            **_amounts("", row),
            "Machines": row["machines"],
            **{key.title(): text and text[:_LONGEST_TEXT] for key in ("explanation", "fix") for text in [row.get(key)]},
        }
    for each in found["gpu_models"][:_MOST_MODELS]:
        name = " ".join((each["name"] or "unknown").split())
        counts = {f"{part.title()}GPUs": each[part] for part in ("total", "claimed", "free")}
        yield {"MyType": MODEL, "Name": name, **counts}
