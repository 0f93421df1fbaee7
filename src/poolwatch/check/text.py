"""What `poolwatch check` prints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from poolwatch.jobs.cause import plural
from poolwatch.output import printable, wrapped
from poolwatch.units import duration, size

Data = Mapping[str, Any]

_MOST_PROBLEMS = 20


def render(found: Data, name: str) -> str:
    problems, jobs, checked = found["problems"], found["jobs"], found["jobs_checked"]
    count = "an unknown number of jobs" if jobs is None else plural(jobs, "job")
    count += f", of which {checked:,} were checked" * bool(checked and (jobs is None or checked < jobs))
    verdict = plural(len(problems), "problem") if problems else "no problem found"
    parts = [printable(f"{name}: {count}, {verdict}.")]
    for each in problems[:_MOST_PROBLEMS]:
        where = f" in {each['file']}" * (each["file"] != name)
        where += f": {plural(each['jobs'], 'job')}" * ((each["jobs"] or 0) > 1) if each["jobs"] else ""
        lines = [printable(f"PROBLEM  {each['kind']}{where}"), *wrapped(each["explanation"])]
        parts.append("\n".join([*lines, *wrapped(f"Fix: {each['fix']}")]))
    parts += [f"--json has the other {len(problems) - _MOST_PROBLEMS:,}."] * (len(problems) > _MOST_PROBLEMS)
    for heading, sentences in (("Outlook:", list(_outlook(found))), ("Not checked:", found["unchecked"])):
        if sentences:
            parts.append("\n".join([heading, *(line for each in sentences for line in wrapped(each))]))
    return "\n\n".join(parts)


def _outlook(found: Data) -> Iterator[str]:
    if machines := found["machines_matching"]:
        yield (
            f"{plural(machines, 'machine')} match{'es' * (machines == 1)}. There is room for"
            f" {plural(found['could_start_now'], 'job')} now, and for {found['could_run_at_once']:,} at once if they"
            " were empty."
        )
    yield from found["remarks"]
    if machines and found["past_wait"]:
        yield found["past_wait"]
    if (earlier := found["earlier_jobs"]) and earlier["jobs"]:
        yield " ".join(_earlier(earlier, found["request_memory_mb"]))


def _earlier(earlier: Data, request: float | None) -> Iterator[str]:
    cores = f" on {earlier['median_cpus']:g} cores" if earlier["median_cpus"] else ""
    failed = f", and {earlier['failed']:,} failed or were removed" * bool(earlier["failed"])
    yield (
        f"{plural(earlier['jobs'], 'earlier job')} of yours ran this executable, typically for"
        f" {duration(earlier['median_seconds'])}{cores}{failed}."
    )
    peaks = [
        f"{size(earlier[key] * 2**20)} of {key[5:-3]}" for key in ("peak_memory_mb", "peak_disk_mb") if earlier[key]
    ]
    if peaks:
        yield f"The largest used {' and '.join(peaks)}."
    if request and (earlier["peak_memory_mb"] or 0) > request:
        yield f"These ask for only {size(request * 2**20)} of memory: `poolwatch usage` says what to request."
