"""Advise on a submit file's requests, from all the jobs that share it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from poolwatch.condor.largest_slot import Largest
from poolwatch.condor.versions import Version
from poolwatch.dag.reporting import memory_advice
from poolwatch.dag.reporting.attempts import Attempt
from poolwatch.dag.reporting.nodes import Node
from poolwatch.jobs import adviser
from poolwatch.jobs.adviser import cores_for
from poolwatch.units import size

_LONG_ENOUGH = 10

_MIB = 2**20

_Line = tuple[str, str]  # and its reason


@dataclass(frozen=True)
class Advice:
    submit_file: str
    line: str  # two lines, where they only work together, and none where no line would help
    reason: str
    nodes: int


def for_nodes(nodes: Sequence[Node], version: Version | None, largest: Callable[[], Largest]) -> list[Advice]:
    """Any job can show that a request is too small. Only when all were seen whole can it be too large.

    Nodes that VARS give different requests are advised apart. But one that ran out of memory may have been given more
    since, and then the file's line must hold it too.
    """
    groups: dict[tuple[str, float | None, float | None], list[Node]] = {}
    outgrown = {node.submit_file for node in nodes if any(memory_advice.stop_of(each, False) for each in node.attempts)}
    for node in nodes:
        memory = None if node.submit_file in outgrown else node.request_memory_mb
        groups.setdefault((node.submit_file, node.request_cpus, memory), []).append(node)
    unproven = {node.submit_file for node in nodes if node.status != "done" and node.request_memory_mb is None}
    found = []
    for (submit_file, _, _), alike in groups.items():
        attempts = [each for node in alike for each in _telling(node)]
        all_done = submit_file not in unproven and all(node.status == "done" for node in alike)
        is_whole = _is_whole(attempts, "peak_memory_bytes")
        lines = [
            _on_gpus(attempts),
            memory_advice.for_nodes(alike, attempts, is_whole, all_done, (version, largest)),
            _on_cores(attempts, all_done, largest),
            _on_disk(attempts, all_done, largest),
        ]
        found += [Advice(submit_file, line, reason, len(alike)) for line, reason in filter(None, lines)]
    return found


def _telling(node: Node) -> list[Attempt]:
    """A node that succeeded in the end is judged by that attempt."""
    return [each for each in node.attempts if node.status != "done" or each.attempt == node.attempts[-1].attempt]


def _is_whole(attempts: Sequence[Attempt], figure: str) -> bool:
    return all(
        each.status == "done"
        and each.sampled
        and not each.notes
        and getattr(each, figure) is not None
        and figure not in each.lower_bounds
        for each in attempts
    )


def _on_gpus(attempts: Sequence[Attempt]) -> _Line | None:
    known = [
        (each.gpus_used, each.request_gpus, each.run_seconds or 0)
        for each in attempts
        if each.gpus_used is not None and each.request_gpus and (each.run_seconds or 0) >= _LONG_ENOUGH
    ]
    if not known:
        return None
    used = sum(used * seconds for used, _, seconds in known) / sum(seconds for _, _, seconds in known)
    requested = min(requested for _, requested, _ in known)
    fix = adviser.on_idle_gpus(used, requested)
    said = f"it asks for {requested:g} GPU{'s' * (requested != 1)} and uses {used / requested:.0%} on average"
    return ("", f"{said}. {fix.rstrip('.')}") if fix else None


def _on_cores(attempts: Sequence[Attempt], all_done: bool, largest: Callable[[], Largest]) -> _Line | None:
    known = [
        each
        for each in attempts
        if each.cpus_used is not None and each.request_cpus and (each.run_seconds or 0) >= _LONG_ENOUGH
    ]
    if not known:
        return None
    used, requested = max((each.cpus_used or 0, each.request_cpus or 0) for each in known)
    if cores_for(used) > requested:
        wanted = adviser.fitted(cores_for(used), largest().cpus)
        said = f"it asks for {requested:g} and uses up to {used:.1f} on average"
        if wanted <= requested:
            return "", f"{said}. No slot has more cores: give the program fewer threads"
        return f"request_cpus = {wanted}", said
    # Fewer cores than its busiest stretch would slow it down.
    busiest = max(used, *(each.peak_cpus_used or 0 for each in attempts))
    if all_done and _is_whole(attempts, "cpu_seconds") and cores_for(busiest) <= requested / 2:
        return f"request_cpus = {cores_for(busiest)}", f"it asks for {requested:g} and uses at most {busiest:.1f}"
    return None


def _on_disk(attempts: Sequence[Attempt], all_done: bool, largest: Callable[[], Largest]) -> _Line | None:
    pairs = ((each.peak_disk_bytes, each.request_disk_mb) for each in attempts)
    known = {(peak, requested) for peak, requested in pairs if peak is not None and requested}
    if not known:
        return None
    peak, least = max(peak for peak, _ in known), min(requested for _, requested in known)
    wanted, is_whole = adviser.request_for(peak / _MIB), _is_whole(attempts, "peak_disk_bytes")
    outgrown = [requested for used, requested in known if used > requested * _MIB]
    wanted = adviser.fitted(wanted, largest().disk) if outgrown else wanted
    if min(outgrown, default=wanted) < wanted or (
        all_done and is_whole and adviser.is_disk_worth_saving(least, wanted)
    ):
        said = f"it asks for {size(min(outgrown, default=least) * _MIB)} and its scratch peaks at {size(peak)}"
        return f"request_disk = {wanted}M", said + " or more" * (not is_whole)
    return None
