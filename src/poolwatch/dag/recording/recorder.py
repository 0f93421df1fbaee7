"""`dag record`: poll the queue and the history for a DAG's jobs, until it has ended."""

from __future__ import annotations

import os
import re
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from poolwatch.condor import tools
from poolwatch.condor.job_codes import COMPLETED, GRID_UNIVERSE, JOB_ID_EXPRESSION, PARALLEL_UNIVERSE, REMOVED, RUNNING
from poolwatch.condor.tools import number, text
from poolwatch.dag.recording import delivery, record_updates
from poolwatch.dag.stored import record, samples, totals
from poolwatch.dag.stored.record import Job, Run
from poolwatch.errors import PoolwatchError
from poolwatch.jobs.job import had
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import history, query

# How long the jobs of a removed DAG are awaited, and how long polls may fail in a row.
GRACE, PATIENCE = 120, 6 * 3600

_POINTS = 100  # of a curve, to find its busiest stretch

_STOP = {signal.SIGTERM}

# Jobs enter the history as they complete, give or take this much.
_HISTORY_DISORDER = 600

# A DAGMan that fails removes its jobs, also a grid job that has completed and is only being tidied up.
_STATUS = f"((JobStatus == {REMOVED} && LastJobStatus =?= {COMPLETED}) ? {COMPLETED} : JobStatus)"


_FIELDS = {
    "node": text("DAGNodeName"),
    "dagman": number("DAGManJobId"),
    "status": _STATUS,
    "universe": "JobUniverse",
    "submitted": number("QDate"),
    "started": number("JobCurrentStartDate"),
    "changed": number("EnteredCurrentStatus"),
    "starts": number("NumJobStarts"),
    "exit_code": f"({_STATUS} == 4 && ExitBySignal =!= true) ? int(ExitCode) : undefined",
    "exit_signal": f"({_STATUS} == 4 && ExitBySignal =?= true) ? int(ExitSignal) : undefined",
    "request_cpus": number(had("Cpus")),
    "request_memory_mb": number(had("Memory")),
    "request_disk_kib": number(had("Disk")),
    "request_gpus": "RequestGPUs > 0 ? int(RequestGPUs) : undefined",
    "nodes": f"JobUniverse == {PARALLEL_UNIVERSE} && (TotalSubmitProcs ?: 1) == 1 ? int(MaxHosts) : undefined",
    "host": text("(RemoteHost ?: LastRemoteHost)"),
    "hold_reason": text("HoldReason"),
    "samples": text("PoolwatchDag"),
    "unwrapped": text(
        '(PoolwatchGaveUp =?= true ? "its first start failed, so it was started without the wrapper"'
        ' : MATCH_EXP_PoolwatchMayLackShell =?= "true"'
        ' ? "its image may have no shell (if it has, set My.PoolwatchImageHasShell = true)" : PoolwatchUnwrapped)'
    ),
    "submit_file": text("JobSubmitFile"),
    "executable": text("(PoolwatchCommand ?: Cmd)"),
    "error_file": f"(JobStatus > {RUNNING} && ExitCode =!= 0 && isString(Err) && isString(Iwd))"
    ' ? (substr(Err, 0, 1) == "/" ? Err : strcat(Iwd, "/", Err)) : undefined',
}

# These change for as long as a job runs. HTCondor puts zeros for what it did not measure.
_USAGE = {
    "cpu_seconds": f"(JobUniverse != {GRID_UNIVERSE} && ResidentSetSize > 0)"
    " ? max({RemoteUserCpu + RemoteSysCpu, (CumulativeRemoteUserCpu + CumulativeRemoteSysCpu) ?: 0}) : undefined",
    "rss_kib": "ResidentSetSize > 0 ? int(ResidentSetSize_RAW ?: ResidentSetSize) : undefined",
    "disk_kib": "ResidentSetSize > 0 ? int(DiskUsage_RAW ?: DiskUsage) : undefined",
    "gpus_used": "(RequestGPUs > 0 && GPUsAverageUsage >= 0) ? round(GPUsAverageUsage * 100) / 100.0 : undefined",
    "gpu_memory_mb": "(RequestGPUs > 0 && GPUsMemoryUsage >= 0) ? int(GPUsMemoryUsage) : undefined",
    # The starter of a Docker job does not say when it measured.
    "measured": "ResidentSetSize > 0"
    f" ? int(StatsLastUpdateTimeStarter ?: (JobStatus == {RUNNING} ? time() : EnteredCurrentStatus)) : undefined",
    **{name: text(name) for name in delivery.ATTRIBUTES},
}

# Usage is read at each poll in a job's first minute, and then this often: it costs the access point a write.
USAGE_INTERVAL = 300
_JUST_CHANGED = "time() - EnteredCurrentStatus < 60"


def own_job() -> dict[str, int]:
    """Where this process is itself a job: its ClusterId and, as a SERVICE node, its DAGManJobId."""
    path = os.environ.get("_CONDOR_JOB_AD")
    ad = Path(path).read_text(errors="replace") if path and Path(path).exists() else ""
    return {name: int(value) for name, value in re.findall(r"^(ClusterId|DAGManJobId) = (\d+)$", ad, re.MULTILINE)}


def dag_of(cluster: int) -> Path:
    for source in (query.queue, query.history):
        for (log,) in list(source(Selection([f"{cluster}.0"]), options=["-limit", "1"]).rows([text("UserLog")])):
            if log and log.endswith(".dagman.log"):
                return Path(log.removesuffix(".dagman.log"))
    raise PoolwatchError(f"job {cluster}.0 is not a DAG on this schedd: give the cluster that condor_submit_dag named")


class Recorder:
    def __init__(self, dag: Path, cluster: int) -> None:
        self._dag, self._path = dag, record.path_for(dag)
        earlier = record.read(self._path) if self._path.exists() else []
        self._run = next((run for run in earlier if run.cluster == cluster), Run(cluster))
        self._own_cluster = own_job().get("ClusterId", 0)
        self._samples = samples.Finder(dag)
        self._queued: dict[str, Job] = {}
        self._usage_due = 0.0
        self._undelivered: dict[str, tuple[Path, list[str | None]]] = {}
        if self._run.ended:  # then it is recorded again by hand, for what could not be saved
            self._run.history_read_to = None

    def follow(self, interval: float) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP)
        last_good = last_seen = time.monotonic()
        while True:
            try:
                found_more = self.poll(tools.TIMEOUT)
            except (tools.ToolError, OSError) as error:
                if time.monotonic() - last_good > PATIENCE:
                    raise
                print(f"poolwatch: will try again: {error}", file=sys.stderr)
            else:
                last_good = time.monotonic()
                if found_more:
                    continue
                if f"{self._run.cluster}.0" in self._queued:
                    last_seen = last_good
                elif not self._queued or last_good - last_seen > GRACE:
                    self._write([{"run": self._run.cluster, "ended": True}])
                    return
            self._sleep_or_stop(interval)

    def _sleep_or_stop(self, seconds: float) -> None:
        if signal.sigtimedwait(_STOP, seconds):
            self._last_look()
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP)
            signal.raise_signal(signal.SIGTERM)

    def _last_look(self) -> None:
        """DAGMan ends a SERVICE node the moment that its last other node is done."""
        with suppress(tools.ToolError, OSError):
            while self.poll(timeout=5):
                pass

    def poll(self, timeout: float) -> bool:
        """Four queries, however large the DAG. True if they found a sub-DAG, whose jobs the next poll must fetch."""
        run, dagmen = self._run, record_updates.dagmen(self._run)
        parents = tools.among("string(DAGManJobId)", [str(cluster) for cluster in dagmen])
        ours = f"(ClusterId == {run.cluster} || {parents}) && ClusterId != {self._own_cluster}"
        # The queue first: a job that leaves it meanwhile is then seen twice, and not never.
        schedd = Selection.of_all(timeout=timeout)
        queued = _jobs(query.queue(schedd, ours), _FIELDS)
        for job_id, usage in self._usage(schedd, ours).items():
            queued.get(job_id, {}).update(usage)
        newest, until = history.newest_id(schedd), self._read_enough(queued)
        finished = _jobs(query.history(schedd, ours, until=until), {**_FIELDS, **_USAGE}) if newest else {}
        self._deliver([*queued.items(), *finished.items()])
        for job_id, job in finished.items():
            job["totals"] = None if job_id in self._undelivered else self._totals(job_id, job)
        self._write(record_updates.changes(run, queued, finished))
        self._queued = queued
        found_more = record_updates.dagmen(run) != dagmen
        if newest and not found_more:  # or else that sub-DAG's jobs would be behind the mark
            self._write([{"run": run.cluster, "history_read_to": newest}] if finished else [])
            run.history_read_to = newest
        return found_more

    def _usage(self, schedd: Selection, ours: str) -> dict[str, Job]:
        is_due = time.monotonic() >= self._usage_due
        started = f"{ours} && JobCurrentStartDate > 0" + f" && {_JUST_CHANGED}" * (not is_due)
        found = _jobs(query.queue(schedd, started), _USAGE)
        if is_due:
            self._usage_due = time.monotonic() + USAGE_INTERVAL
        return found

    def _deliver(self, jobs: list[tuple[str, Job]]) -> None:
        """Takes the samples out of the jobs. What cannot be written now is tried again at each poll."""
        for job_id, job in jobs:
            values = [job.pop(name, None) for name in delivery.ATTRIBUTES]
            if any(values) and job["samples"]:
                self._undelivered[job_id] = samples.folder(self._dag, job), values
        for job_id, (folder, values) in list(self._undelivered.items()):
            with suppress(OSError):
                delivery.deliver(folder, job_id, values)
                del self._undelivered[job_id]

    def _totals(self, job_id: str, job: Job) -> str | None:
        try:
            return totals.of_starts(self._samples.starts(job_id, job, _POINTS)) if job["samples"] else None
        except PoolwatchError:  # a later release's samples
            return None

    def _read_enough(self, queued: dict[str, Job]) -> str:
        """Where reading back through the history stops: at the last poll's newest job, or well before the DAG."""
        root = f"{self._run.cluster}.0"
        submitted = (queued.get(root) or self._run.jobs.get(root, {})).get("submitted") or 0
        older = (
            f"ClusterId < {self._run.cluster} && CompletionDate > 0 && CompletionDate < {submitted - _HISTORY_DISORDER}"
            f" && LeaveJobInQueue =?= false && JobUniverse != {GRID_UNIVERSE}"
        )
        return f"{history.Cursor(filter(None, [self._run.history_read_to])).until('false')} || ({older})"

    def _write(self, lines: list[dict[str, Any]]) -> None:
        """What could not be written is not known either, so the next poll tries it again."""
        if lines:
            record.append(self._path, lines)
        for line in lines:
            record.take(self._run, line)


def _jobs(asked: query.Query, fields: dict[str, str]) -> dict[str, Job]:
    return {job_id: dict(zip(fields, row)) for job_id, *row in asked.rows([JOB_ID_EXPRESSION, *fields.values()])}
