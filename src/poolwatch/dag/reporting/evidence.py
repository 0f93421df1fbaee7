"""The record and the samples of a DAG's last runs, handed out job by job."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from poolwatch.dag.reporting import readings, recorded
from poolwatch.dag.reporting.recorded import Key
from poolwatch.dag.stored import samples, totals
from poolwatch.dag.stored.record import Job, Run, unpacked
from poolwatch.dag.stored.samples import Start

# A curve's points: fewer in a large DAG, so that its report stays quick and its page small.
_MOST_POINTS, _FEWEST_POINTS, _POINTS_IN_ALL = 400, 20, 200_000
MOST_CURVES = _POINTS_IN_ALL // _FEWEST_POINTS


class Evidence:
    def __init__(self, dag: Path, runs: Sequence[Run], is_brief: bool) -> None:
        """A brief report lets go of each job once it is used, and in a large DAG opens as few files as it can."""
        self.now = time.time()
        self.clock_offset = 0.0
        self.problems: list[str] = []
        self._packed: dict[str, tuple[Any, ...]] = {}
        self._ids: dict[str, dict[str, list[str]]] = {}
        for run in runs:
            for job_id, (sub_dag, name) in recorded.node_jobs(run):
                self._packed[job_id] = run.packed.pop(job_id)
                self._ids.setdefault(sub_dag, {}).setdefault(name, []).append(job_id)
            run.packed = dict(run.packed)  # a dict keeps the room of what it has lost
        self._samples, self._is_brief, self.has_record = samples.Finder(dag), is_brief, bool(runs)
        self._points = points_for(len(self._packed))
        self._skips_curves = is_brief and len(self._packed) > MOST_CURVES

    def is_recorded(self, job_id: str) -> bool:
        return job_id in self._packed

    def job(self, job_id: str) -> Job:
        return unpacked(self._packed.get(job_id, ()))

    def names_in(self, sub_dag: str) -> Iterable[str]:
        return self._ids.get(sub_dag, ())

    def has_nodes_in(self, sub_dag: str) -> bool:
        return sub_dag in self._ids

    def take_ids(self, key: Key) -> Sequence[str]:
        return self._ids[key[0]].pop(key[1], ()) if key[0] in self._ids else ()

    def with_recorded(self, job_id: str, logged: Job) -> Job:
        packed = self._packed.pop(job_id, None) if self._is_brief else self._packed.get(job_id)
        if packed:
            logged.update(unpacked(packed), is_recorded=True)
        return logged

    def starts(self, job_id: str, job: Job) -> list[Start]:
        """The totals also stand in for samples that were deleted."""
        if self._skips_curves and "totals" in job and (found := totals.as_starts(job["totals"])):
            return found
        needs_curve = not self._skips_curves or job.get("request_cpus", 1) > 1  # for advice to ask for fewer cores
        found = self._samples.starts(job_id, job, self._points if needs_curve else 1)
        return found or totals.as_starts(job.get("totals", "[]"))

    def curves(self, job_id: str, points: int) -> list[Start]:
        """For a job with no samples, from what HTCondor reported."""
        job = self.job(job_id)
        return self._samples.starts(job_id, job, points) or readings.as_starts(job)


def points_for(curves: int) -> int:
    return min(max(_POINTS_IN_ALL // max(curves, 1), _FEWEST_POINTS), _MOST_POINTS)
