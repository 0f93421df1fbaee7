"""Jobs that are not in the queue yet, because a DAG or a job factory lets in only so many."""

from __future__ import annotations

from typing import NamedTuple

from poolwatch.condor.job_codes import JOB_ID_EXPRESSION, RUNNING
from poolwatch.condor.tools import number, text
from poolwatch.jobs.cause import Cause, command, plural
from poolwatch.jobs.job import EXPRESSIONS, Job, job_with
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query

_BROKEN, _PAUSED = -1, 1
_MEND_THE_HELD = "Waiting will not do. Mend the cause of the hold, and release or remove the held jobs."


class Dag(NamedTuple):
    """DAGMan writes these in its ad every two minutes. A limit of 0 is none."""

    job: Job
    ready: int
    queued: int
    idle: int
    max_jobs: int
    max_idle: int
    ignores_edits: bool = False  # a DAGMan that `htcondor dag throttle` can reach no longer reads its ad
    is_here: bool = True
    held: int = 0
    running: int = 0


class Factory(NamedTuple):
    job: Job
    total: int
    made: int
    max_idle: int
    max_jobs: int
    paused: int
    reason: str | None = None
    held: int = 0


def _counts(*expressions: str) -> list[str]:
    return [f"isInteger({each}) ? ({each}) : 0" for each in expressions]


def dags(selection: Selection) -> list[Dag]:
    fields = [text("GlobalJobId"), JOB_ID_EXPRESSION, text("Owner")]
    fields += _counts(
        "DAG_NodesReady", "DAG_NodesQueued", "DAG_JobsIdle + DAG_JobsHeld", "DAGMan_MaxJobs", "DAGMan_MaxIdle"
    )
    fields += ["isInteger(DAGMan_MaxSubmitsPerInterval)", str(not selection.schedd).lower()]
    fields += _counts("DAG_JobsHeld", "DAG_JobsRunning")
    rows = query.queue(selection, f"JobStatus == {RUNNING} && isInteger(DAG_NodesReady)").rows(fields)
    return [
        Dag(job_with(global_id=global_id, id=job_id, owner=owner, asked=(selection.schedd, selection.pool)), *rest)
        for global_id, job_id, owner, *rest in rows
    ]


def factories(selection: Selection, schedd: str) -> list[Factory]:
    """A cluster's ad does not name its schedd."""
    counts = "TotalSubmitProcs", *(f"JobMaterialize{name}" for name in ("NextProcId", "MaxIdle", "Limit", "Paused"))
    own = ("owner", "submitted", "batch_name", "submit_file")
    fields = [number("ClusterId"), *map(EXPRESSIONS.__getitem__, own), *_counts(*counts)]
    fields += [text("JobMaterializePauseReason"), *_counts("JobsHeld")]
    return [
        Factory(job_with(id=str(cluster), **dict(zip(own, row)), asked=(schedd, selection.pool)), *row[len(own) :])
        for cluster, *row in query.queue(selection, options=["-factory"]).rows(fields)
    ]


def _cause(kind: str, job: Job, jobs: int, explanation: str, advice: str, *commands: str) -> Cause:
    return Cause(kind, "idle", jobs, job.id, explanation, advice, list(commands), job.schedd, job.owner)


def _to_double(dag: Dag, attribute: str, most: int) -> list[str]:
    """A sentence, and its command. `htcondor` cannot name a schedd, and another may have a DAG with this id."""
    if not dag.ignores_edits:
        edit = command("condor_qedit", dag.job, dag.job.id, attribute, str(2 * most))
        return ["To double the limit, which DAGMan notices within two minutes:", edit]
    throttle = f"htcondor dag throttle {dag.job.id.partition('.')[0]} --nodes {2 * most}"
    return (
        ["To double the limit:", throttle] if dag.is_here else [f"To double it, run `{throttle}` on {dag.job.schedd}."]
    )


def of_dag(dag: Dag) -> Cause | None:
    """Counts from before DAGMan submitted its first nodes still show which limit it will meet."""
    for option, attribute, most, used, counted in (
        ("-maxjobs", "DAGMan_MaxJobs", dag.max_jobs, dag.queued, "in the queue"),
        ("-maxidle", "DAGMan_MaxIdle", dag.max_idle, dag.idle, "idle"),
    ):
        if dag.ready and 0 < most < used + dag.ready:
            explanation = f"Nodes of a DAG are ready, but its {option} lets only {most:,} be {counted} at a time."
            waiting = min(dag.ready, used + dag.ready - most)
            if dag.held >= most and (option == "-maxidle" or (dag.held == dag.idle and not dag.running)):
                return _cause("dag_throttle", dag.job, waiting, f"{explanation} Held jobs fill that.", _MEND_THE_HELD)
            if option == "-maxidle":
                advice = "Wait: more are submitted as the idle ones start, so a higher limit seldom helps."
                return _cause("dag_throttle", dag.job, waiting, explanation, advice)
            how, *commands = _to_double(dag, attribute, most)
            return _cause("dag_throttle", dag.job, waiting, explanation, f"Wait, if that is as meant. {how}", *commands)
    if dag.ready and dag.queued:
        explanation = (
            "Nodes of a DAG are ready, but a category's MAXJOBS holds them back, or DAGMan is still submitting."
        )
        return _cause("dag_throttle", dag.job, dag.ready, explanation, "Wait. The .dagman.out file says which.")
    return None


def of_factory(factory: Factory) -> Cause | None:
    job, left = factory.job, factory.total - factory.made
    opening = f"A job factory has made {factory.made:,} of its {plural(factory.total, 'job')}"
    if left <= 0 or factory.paused > _PAUSED:  # it is done, or removed
        return None
    if factory.paused == _BROKEN:
        advice = "Correct the submit file, and submit the remaining jobs again."
        return _cause("factory_paused", job, left, f"{opening}, and has stopped on an error: {factory.reason}.", advice)
    if factory.paused:
        # condor_release would also release the cluster's jobs, whatever they are held for.
        edit = command("condor_qedit", job, job.id, "JobMaterializePaused", "0")
        return _cause(
            "factory_paused", job, left, f"{opening}, and is on hold.", "If you put it there, this lets it go on:", edit
        )
    for name, most in (("max_idle", factory.max_idle), ("max_materialize", factory.max_jobs)):
        if 0 < most <= factory.held:
            explanation = f"{opening}, and makes no more, since held jobs fill its {name} of {most:,}."
            return _cause("factory_throttle", job, left, explanation, _MEND_THE_HELD)
    if 0 < factory.max_jobs < factory.total:
        explanation = f"{opening}, and its max_materialize lets only {factory.max_jobs:,} be in the queue at a time."
        edit = command("condor_qedit", job, job.id, "JobMaterializeLimit", str(2 * factory.max_jobs))
        if not 0 < factory.max_idle <= factory.max_jobs:
            return _cause(
                "factory_throttle",
                job,
                left,
                explanation,
                "Wait, if that is as meant. To double it, from when the next job ends:",
                edit,
            )
    rule = f"its max_idle lets only {factory.max_idle:,} be idle or held at a time"
    explanation = f"{opening}, and {rule if factory.max_idle else 'makes the rest as the access point has room'}."
    return _cause(
        "factory_throttle", job, left, explanation, "More are made as these start. Wait, unless those are stuck."
    )
