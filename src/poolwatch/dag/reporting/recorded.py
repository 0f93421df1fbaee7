"""The recorder's jobs, as the report asks for them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from poolwatch.condor.job_codes import COMPLETED, HELD, IDLE, REMOVED, SCHEDULER_UNIVERSE, SUSPENDED
from poolwatch.dag.dagman import events
from poolwatch.dag.dagman.events import Event
from poolwatch.dag.stored.record import Job, Run, unpacked

# The nodes above a node, as A/B, and its name.
Key = tuple[str, str]

_PROCESSES = 2**31


def _order(job_id: str) -> int:
    cluster, _, process = job_id.partition(".")
    return int(cluster or 0) * _PROCESSES + int(process or 0)


def node_jobs(run: Run) -> Iterable[tuple[str, Key]]:
    """A sub-DAG's DAGMan has a lower number than its jobs."""
    inside, own = {run.cluster: ""}, f"{run.cluster}."
    for job_id in sorted(run.packed, key=_order):
        if not job_id.startswith(own):
            name, dagman, universe = run.packed[job_id][:3]
            sub_dag, name = inside.get(dagman, ""), job_id if name is None else name
            if universe == SCHEDULER_UNIVERSE:
                inside[_order(job_id) // _PROCESSES] = f"{sub_dag}/{name}" if sub_dag else name
            yield job_id, (sub_dag, name)


def dagman_of(run: Run) -> Job:
    return unpacked(run.packed.get(f"{run.cluster}.0", ()))


def latest_runs(runs: Sequence[Run]) -> list[Run]:
    """A guess, for a DAG with no log. A submission that repeats every success so far is no rescue, but a new start."""
    if len(runs) < 2:
        return list(runs)
    chain: list[Run] = []
    done: set[Key] = set()
    for run in runs:
        ran = {key: unpacked(run.packed[job_id]).get("exit_code") == 0 for job_id, key in node_jobs(run)}
        follows_success = chain and dagman_of(chain[-1]).get("exit_code") == 0
        if follows_success or (done and done <= set(ran)):
            chain, done = [], set()
        chain.append(run)
        done |= {key for key, succeeded in ran.items() if succeeded}
    return chain


def events_of(job_id: str, job: Job) -> list[Event]:
    """For a job that no log names. The record has only its last start."""
    status = job.get("status")
    submitted: float = job.get("submitted") or job.get("started") or job.get("changed", 0)
    changed: float = job.get("changed", submitted)
    found: list[Event] = [(submitted, events.SUBMIT, job_id, None)]
    if job.get("started") and status != IDLE and job.get("starts") != 0:
        found.append((job["started"], events.EXECUTE, job_id, None))
    if status == COMPLETED:
        code = -job["exit_signal"] if job.get("exit_signal") else job.get("exit_code")
        found.append((changed, events.TERMINATED, job_id, None if code is None else int(code)))
    elif kind := {REMOVED: events.ABORTED, HELD: events.HELD, SUSPENDED: events.SUSPENDED}.get(status or 0):
        found.append((changed, kind, job_id, job.get("hold_reason")))
    return found
