"""For the admins' digest: each finding in a sentence, and the few that matter most."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Mapping, Sequence

from poolwatch.jobs import waste_kinds
from poolwatch.jobs.cause import plural
from poolwatch.notify.findings import Data, saving

_FEW = 5


def _hours(hours: float) -> str:
    return waste_kinds.wasted({"kind": "idle_cores", "wasted_hours": hours})


def _job(job: Data) -> str:
    return f"Job {job['id']} of {job['user']} on {job['schedd']}"


def _costs(content: Mapping[str, Sequence[Data]], now: float) -> Iterator[tuple[float, str]]:
    """In core-hours. A job's wastes are one sentence."""
    wastes: dict[str, list[Data]] = {}
    for waste in content["wasteful"]:
        wastes.setdefault(waste["global_id"], []).append(waste)
    for own in wastes.values():
        uses, cost = (" and ".join(waste[key] for waste in own) for key in ("uses", "wasted"))
        yield sum(map(waste_kinds.weight, own)), f"{_job(own[0])} uses {uses}, which has cost {cost}."
    for job in content["stalled"]:
        hours = max(now - job["since"], 0) / 3600 * job["cpus"]
        yield (
            hours,
            f"{_job(job)} has stalled on {job['machine']} for {job['duration']}, which has cost {_hours(hours)}.",
        )
    for each in content["advice"]:
        jobs = f"{plural(each['jobs'], 'finished job')} of {each['user']} on {each['schedd']}"
        reasons = " ".join(change["reason"] for change in each["changes"])
        name = each["submit_file"] or each["executable"]
        yield saving(each), f"{jobs}, from {name}, were off by about {_hours(saving(each))}. {reasons}"


def costliest(content: Mapping[str, Sequence[Data]], now: float) -> list[str]:
    return [sentence for _, sentence in heapq.nlargest(_FEW, _costs(content, now), key=lambda each: each[0])]


def stuck(content: Mapping[str, Sequence[Data]]) -> list[str]:
    """They cost their owners' time, so the most jobs come first."""
    return [
        f"{plural(cause['jobs'], 'job')} of {cause['owner']} on {cause['schedd']},"
        f" {'such as ' * (cause['jobs'] > 1)}{cause['example']}, {cause['verbs'][cause['jobs'] > 1]}."
        f" {cause['explanation']}"
        for cause in heapq.nlargest(_FEW, [*content["held"], *content["troubles"]], key=lambda cause: cause["jobs"])
    ]
