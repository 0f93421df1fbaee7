"""All that DAGMan's files say of one DAG file, apart from its sub-DAGs."""

from __future__ import annotations

import glob
import heapq
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from poolwatch.condor.versions import DAGMAN_LOGS_EVENT_TIMES
from poolwatch.dag.dagman import dag_file, events, nodes_log, out_log, places, text
from poolwatch.dag.dagman.events import Event
from poolwatch.dag.dagman.graph import Graph
from poolwatch.dag.dagman.nodes_log import OwnJob
from poolwatch.dag.dagman.out_log import Run
from poolwatch.dag.dagman.places import Places


@dataclass
class History:
    places: Places
    graph: Graph
    runs: list[Run]  # the last, after those that it rescued. None where DAGMan has left no log.
    last_event: str | None = None  # of DAGMan's own job
    done_before: set[str] | None = None  # by a rescue file
    logged: nodes_log.Logged = field(default_factory=nodes_log.Logged)
    is_partial: bool = False  # DAGMan's own log is gone or cut, so a node with no job may yet have failed
    problems: list[str] = field(default_factory=list)
    killed_by: int | None = None  # the signal that ended DAGMan for good

    def is_silent(self, now: float) -> bool:
        """DAGMan has logged no end, and has missed two of the lines that it writes while it waits."""
        run = self.runs[-1] if self.runs else None
        if not run or run.exit_code is not None or self.last_event not in (None, events.EXECUTE):
            return False
        return run.longest_pause is not None and now - run.last_heard > 2 * run.longest_pause + 10


def read(dag: Path, is_recorded: Callable[[str], bool], submitted_in: Path | None = None) -> History:
    at = places.of_dag(dag, submitted_in)
    found = History(at, dag_file.read(at.dag_files, at.working_directory, at.uses_dag_directory), [])
    if at.is_guessed:
        found.problems.append(
            f"the files that {dag} names were not found: run this in the directory where it was submitted"
        )
    own = _own_job(at.dagman_log)
    found.last_event = own and own.last_event
    if found.last_event == events.SUBMIT:  # the logs are still those of an earlier submission
        found.done_before = _done_by_the_last_rescue(dag)
        return found
    if text.is_file(at.out_log):
        with text.opened(at.out_log) as log:
            found.runs = out_log.runs_in(log, at.out_log.stat().st_mtime, {own.cluster: own.began} if own else {})
        _note_age(found)
    if own:
        _complete(found, own)
    if found.runs and not found.runs[-1].never_began:
        _take_nodes_log(found, is_recorded, own)
    rescue = found.runs[-1].rescue_file if found.runs else None
    if rescue and text.is_file(at.working_directory / rescue):
        found.done_before = dag_file.done_in(at.working_directory / rescue)
    return found


def _note_age(found: History) -> None:
    run = found.runs[-1] if found.runs else Run(0, 0)
    if run.condor_version and not DAGMAN_LOGS_EVENT_TIMES.is_in(run.condor_version):
        found.is_partial = not run.events
        version = ".".join(map(str, run.condor_version))
        found.problems.append(
            f"{found.places.out_log} is from HTCondor {version}, too old to read in full, so events may be missing"
        )


def _own_job(dagman_log: Path) -> OwnJob | None:
    if not text.is_file(dagman_log):
        return None
    with text.opened(dagman_log, newline=None) as log:
        return nodes_log.own_job(log)


def _done_by_the_last_rescue(dag: Path) -> set[str] | None:
    rescues = [*dag.parent.glob(f"{glob.escape(dag.name)}.rescue[0-9][0-9][0-9]")]
    return dag_file.done_in(max(rescues)) if rescues else None


def _complete(found: History, own: OwnJob) -> None:
    """The schedd's log of DAGMan's own job has its start and its end, also where DAGMan's own lacks them."""
    has_ended = own.last_event == events.TERMINATED
    if has_ended and not found.runs:
        found.runs = [Run(own.began, own.began, own.began)]
    if not found.runs:
        return
    run = found.runs[-1]
    run.cluster = own.cluster
    if has_ended and run.exit_code is None and own.exit_signal and (run.size is not None or run.error):
        found.killed_by, run.last_heard = own.exit_signal, max(run.last_heard, own.last_heard)
    elif has_ended and run.exit_code is None:
        found.killed_by = own.exit_signal
        run.exit_code, run.last_heard, run.size, found.is_partial = own.exit_code, own.last_heard, None, True
        found.done_before = _done_by_the_last_rescue(found.places.dag_files[0])
        found.problems.append(
            f"{found.places.out_log} is gone or cut short, so PRE scripts and refusals may be missing"
        )
    elif own.last_event == events.ABORTED and run.exit_code is None:
        run.last_heard = max(run.last_heard, own.last_heard)


def _take_nodes_log(found: History, is_recorded: Callable[[str], bool], own: OwnJob | None) -> None:
    run, usual = found.runs[-1], found.places.nodes_log
    named = [Path(run.nodes_log), usual.with_name(Path(run.nodes_log).name)] if Path(run.nodes_log).name else []
    path = next(filter(text.is_file, [usual, *named]), None)
    if not path:
        return
    with text.opened(path, newline=None) as log:
        found.logged = nodes_log.jobs_in(log, is_recorded)
        is_away = run.exit_code is None and own and own.last_event != events.EXECUTE
        if run.size is None or is_away or found.is_silent(time.time()):  # below -debug 3, it logs no job's events
            log.seek(0)
            is_gone = found.killed_by or (own and own.last_event == events.ABORTED)  # the schedd then removes its jobs
            removed = own.last_heard - 1 if own and is_gone else float("inf")
            for node, logged in nodes_log.events_in(log).items():
                _merge(run, node, [event for event in logged if event[0] < removed])


def _merge(run: Run, node: str, logged: list[Event]) -> None:
    known = run.events.get(node, [])
    seen = {event[:3] for event in known}
    run.events[node] = list(heapq.merge(known, [each for each in logged if each[:3] not in seen], key=_order))


def _order(event: Event) -> tuple[float, int]:
    """Within a second: a job's end, its POST script, the next try's PRE script, and then its submission."""
    ranks = {events.TERMINATED: 0, events.ABORTED: 0, events.POST: 1, events.POST_ENDED: 2}
    return event[0], ranks.get(event[1], 4 if event[2] else 3)


def shifted(known: History, seconds: float) -> History:
    """Logs are in the local time of the access point, which need not be that of their reader."""
    for run in known.runs if seconds else ():
        run.shift(seconds)
    return known
