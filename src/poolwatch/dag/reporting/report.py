"""A DAG's report: its nodes as DAGMan judged them, why it failed, where its time went, and what to request."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from poolwatch.condor import largest_slot
from poolwatch.condor.job_codes import COMPLETED, QUEUED, REMOVED
from poolwatch.dag.dagman import events, history, text
from poolwatch.dag.dagman.history import History
from poolwatch.dag.reporting import advice, critical_path, failure_groups, recorded, scopes
from poolwatch.dag.reporting.advice import Advice
from poolwatch.dag.reporting.evidence import Evidence
from poolwatch.dag.reporting.failures import Group
from poolwatch.dag.reporting.nodes import Node
from poolwatch.dag.stored import record
from poolwatch.dag.stored.samples import Start
from poolwatch.errors import PoolwatchError
from poolwatch.jobs.period import minute
from poolwatch.units import duration

_QUARTER_HOUR = 900


@dataclass(frozen=True)
class Report:
    dag: str
    status: str
    exit_code: int | None
    error: str | None  # why DAGMan could not run it
    stopped_by: str | None  # what decided its status, where its nodes did not
    last_heard: float | None  # from DAGMan, in its log
    absence: str | None  # of a DAGMan that has logged no end and is not at work
    clusters: list[int]
    runs: list[tuple[float, float]]  # from each submission to its end, or to now
    nodes: list[Node]
    failures: list[Group]
    path: critical_path.Path
    advice: list[Advice]
    problems: list[str]  # with the files that the report is made from
    made: float = field(compare=False)
    curves: Callable[[str, int], list[Start]] = field(compare=False)  # of a job, with so many points

    @property
    def elapsed_seconds(self) -> float | None:
        return round(sum(end - begin for begin, end in self.runs), 2) if self.runs else None


def build(given: Path, is_brief: bool = False) -> Report:
    """A brief report has all that its text shows, and no curves."""
    dag = record.dag_named(given)
    path = record.path_for(dag)
    all_runs = record.read(path, packs=True) if path.exists() else []
    known = history.read(
        dag, (all_runs[0].packed if len(all_runs) == 1 else ChainMap(*(run.packed for run in all_runs))).__contains__
    )
    runs = _recorded_runs(known, all_runs)
    if not (runs or known.runs or known.last_event):
        raise PoolwatchError(_why_nothing(dag))
    dagman = (
        recorded.dagman_of(runs[-1]) if runs and (not known.runs or runs[-1].cluster == known.runs[-1].cluster) else {}
    )
    evidence = Evidence(dag, runs, is_brief)
    del all_runs[:]
    if known.runs and "started" in dagman:
        evidence.clock_offset = _QUARTER_HOUR * round((dagman["started"] - known.runs[-1].restarted) / _QUARTER_HOUR)
    history.shifted(known, evidence.clock_offset)
    status, exit_code = _outcome(known, dagman, bool(runs) and runs[-1].ended)
    is_silent = status == "running" and known.is_silent(evidence.now)
    status = "unknown" if is_silent else status
    is_live = status in QUEUED.values()
    windows = _windows(known, runs, evidence.now if is_live else None)
    ended = None if is_live else windows[-1][1] if windows else 0
    scope = scopes.Builder(known, evidence, "", ended, is_lost=status == "unknown").build()
    groups = failure_groups.of_scope(scope)
    nodes = list(scope.all_nodes())
    damaged = sum(run.damaged_lines for run in runs)
    version = known.runs[-1].condor_version if known.runs else None
    return Report(
        dag=dag.name,
        status=status,
        exit_code=exit_code,
        error=known.runs[-1].error if known.runs else None,
        stopped_by=_stopped_by(known, status == "done" and bool(groups)),
        last_heard=known.runs[-1].last_heard if known.runs else None,
        absence=_absence(known, status, evidence.now),
        clusters=list(dict.fromkeys(run.cluster for run in known.runs or runs if run.cluster)),
        runs=windows,
        nodes=nodes,
        failures=groups,
        path=critical_path.through(scope, windows),
        advice=[] if damaged else advice.for_nodes(nodes, version, largest_slot.on_demand(None)),
        problems=[*_problems(known, path, damaged, nodes), *evidence.problems],
        made=evidence.now,
        curves=evidence.curves,
    )


def _stopped_by(known: History, is_done_with_failures: bool) -> str | None:
    said = [known.runs[-1].stopped_by if known.runs else None]
    if is_done_with_failures and known.graph.has_final:
        said.append("Its FINAL node succeeded, which DAGMan takes as the success of the DAG")
    return ". ".join(filter(None, said)) or None


def _absence(known: History, status: str, now: float) -> str | None:
    run = known.runs[-1] if known.runs else None
    if not run or run.exit_code is not None:
        return None
    heard = f"was last heard from at {minute(run.last_heard)}, {duration(max(now - run.last_heard, 0))} ago"
    if known.killed_by:
        return f"DAGMan {heard}, when signal {known.killed_by} killed it"
    if status == "unknown":
        check = f". `condor_q {run.cluster}` on its access point shows if it is still queued" if run.cluster else ""
        return f"DAGMan {heard}, and has logged no end{check}"
    return f"DAGMan's own job is {status}. It {heard}" if status in ("idle", "held") else None


def _why_nothing(dag: Path) -> str:
    if text.is_file(dag):
        return f"{dag} has no log and no record: start it with `poolwatch dag submit`. Of several files, give the first"
    return f"{dag} is not a file, and has no log: give the DAG's file"


def _problems(known: History, path: Path, damaged: int, nodes: Sequence[Node]) -> Iterator[str]:
    if damaged:
        yield (
            f"{path} has {damaged} damaged line{'s' * (damaged > 1)}, so figures may be missing, and there is no advice"
        )
    if not known.runs and any(node.attempts for node in nodes):
        yield f"{known.places.out_log} is gone or unreadable, so each node has the status of its jobs, and not DAGMan's"


def _recorded_runs(known: History, runs: list[record.Run]) -> list[record.Run]:
    """Those that DAGMan's log names. The log is dropped if the record has a later run, which then logs elsewhere."""
    clusters = {run.cluster for run in known.runs}
    if known.runs and runs and runs[-1].cluster not in clusters:
        submitted = recorded.dagman_of(runs[-1]).get("submitted", 0)
        if known.last_event is None and submitted > known.runs[-1].last_heard:
            known.runs = []
    if known.last_event == events.SUBMIT:
        return []
    return [run for run in runs if run.cluster in clusters] if known.runs else recorded.latest_runs(runs)


def _outcome(known: History, dagman: record.Job, is_recorded_whole: bool) -> tuple[str, int | None]:
    last = known.runs[-1] if known.runs else None
    if dagman.get("status") == REMOVED or known.last_event == events.ABORTED or (last and last.is_removed):
        is_leaving = last and last.exit_code is None and last.is_removed and known.last_event == events.EXECUTE
        return "running" if is_leaving else "removed", None
    exit_code = last.exit_code if last and last.exit_code is not None else dagman.get("exit_code")
    if exit_code is not None or dagman.get("status") == COMPLETED or known.last_event == events.TERMINATED:
        return "done" if exit_code == 0 else "failed", exit_code
    by_event = {events.HELD: "held", events.EXECUTE: "running"}.get(known.last_event or "", "idle")
    by_record = QUEUED.get(dagman.get("status", 0), "running" if last else "unknown")
    return "unknown" if is_recorded_whole else by_event if known.last_event else by_record, None


def _windows(known: History, runs: Sequence[record.Run], now: float | None) -> list[tuple[float, float]]:
    windows = [(run.began, run.last_heard) for run in known.runs]
    for dagman in () if windows else map(recorded.dagman_of, runs):
        windows += [(dagman["submitted"], dagman["changed"])] if {"submitted", "changed"} <= dagman.keys() else []
    if now and windows:
        windows[-1] = windows[-1][0], now
    return [(begin, max(begin, end)) for begin, end in windows]
