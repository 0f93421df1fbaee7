"""Put together the nodes of one DAG file and of its sub-DAGs, from DAGMan's files, the record and the samples."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from poolwatch.dag.dagman import descriptions, history, text
from poolwatch.dag.dagman.events import Event
from poolwatch.dag.dagman.graph import Declared, Graph
from poolwatch.dag.dagman.history import History
from poolwatch.dag.dagman.out_log import Run
from poolwatch.dag.reporting import attempts, failures, nodes, recorded, tries
from poolwatch.dag.reporting.attempts import Attempt
from poolwatch.dag.reporting.evidence import Evidence
from poolwatch.dag.reporting.failures import Failure
from poolwatch.dag.reporting.nodes import Node
from poolwatch.dag.reporting.tries import Try, Verdict
from poolwatch.dag.stored.record import Job
from poolwatch.jobs.period import minute

_DEEPEST, _MOST_BLOCKERS = 50, 5
_BRIEF = 10  # seconds of transfer, which are not worth a look at the submit file


@dataclass
class Scope:
    graph: Graph
    nodes: dict[str, Node] = field(default_factory=dict)
    inner: dict[str, Scope] = field(default_factory=dict)  # by the node that runs it

    def walk(self) -> Iterator[Scope]:
        yield self
        for each in self.inner.values():
            yield from each.walk()

    def all_nodes(self) -> Iterator[Node]:
        for name, node in self.nodes.items():
            yield node
            if name in self.inner:
                yield from self.inner[name].all_nodes()


class Builder:
    def __init__(self, known: History, evidence: Evidence, sub_dag: str, ended: float | None, is_lost: bool) -> None:
        """`ended` is when its DAGMan was last alive, or None while it is. One that is lost has left its jobs to run."""
        self._known, self._evidence, self._sub_dag, self._ended = known, evidence, sub_dag, ended
        self._graph, self._top = known.graph, known.places.working_directory
        self._last = known.runs[-1] if known.runs else Run(0, 0)
        self._scope = Scope(known.graph)
        self._is_lost = is_lost and self._last.exit_code is None
        # What its end left under way.
        self._cut_off = "removed" if known.runs and not (known.is_partial or self._is_lost) else "unknown"

    def build(self) -> Scope:
        self._evidence.problems += self._known.problems
        for name in self._names():
            self._add(name)
        self._judge_those_that_never_ran()
        counted = len(self._scope.nodes.keys() - self._graph.services)
        if self._last.size not in (None, counted):
            dag = self._known.places.dag_files[0]
            self._evidence.problems.append(
                f"DAGMan had {self._last.size} nodes, and {counted} are listed: {dag} has changed or is gone"
            )
        return self._scope

    def _names(self) -> Iterable[str]:
        """A node that was taken out of the DAG before its last run is no longer one of its nodes."""
        is_current = self._last.size == len(self._graph.nodes) - len(self._graph.services)
        runs = self._known.runs[-1:] if is_current else self._known.runs
        logged = (name for run in runs for name in (*run.events, *(run.failed or ())))
        return dict.fromkeys(
            [*self._graph.nodes, *logged, *(() if is_current else self._evidence.names_in(self._sub_dag))]
        )

    def _add(self, name: str) -> None:
        declared = self._graph.nodes.get(name) or Declared()
        tried, verdict = self._tries(name, declared)
        jobs = {job_id: self._job(name, job_id) for each in tried for job_id in each.jobs}
        is_service = declared.keyword == "SERVICE" and jobs and self._evidence.has_record
        if is_service and not any("is_recorded" in job for job in jobs.values()):  # it is the recorder itself
            return
        found = self._attempts(name, tried, jobs)  # which marks their transfers
        timeline = tuple([stretch for each in tried for stretch in each.stretches(is_in_vain=each is not tried[-1])])
        submit_file = descriptions.name_of(self._graph, declared) or _recorded_file(jobs)
        failure = None
        if verdict.status in ("failed", "held"):
            failure = self._failure(name, tried, verdict, jobs)
        count = sum([max([1, *(job.starts for job in each.jobs.values())]) for each in tried])
        node = Node(
            name, self._sub_dag, verdict.status, count, submit_file, found, timeline, failure, *nodes.figures(found)
        )
        if verdict.status == "done" and tried and tried[-1].codes.get("POST") == 0:
            node = node._replace(rescued_from=failures.rescue(tried[-1], jobs))
        self._scope.nodes[name] = node
        self._graph.variables.pop(name, None)  # like its events, to make room for the nodes of a large DAG
        if declared.keyword == "SUBDAG" or self._evidence.has_nodes_in(node.label):
            self._descend(node, declared)

    def _tries(self, name: str, declared: Declared) -> tuple[list[Try], Verdict]:
        """The verdict is that of the last run, and is taken before its end closes what was still going on."""
        tried: list[Try] = []
        verdict = Verdict("done" if declared.is_done else "unready")
        of_runs = [(run, run.events.pop(name, [])) for run in self._known.runs] or [(self._last, [])]
        self._add_unlogged(name, of_runs)
        for run, happened in of_runs:
            own = tries.of_node(happened)
            ended = self._ended if run is self._last else run.last_heard
            if own:
                verdict = own[-1].verdict(bool(self._known.runs) and name in self._graph.with_post_script)
            elif verdict.status != "done" and not run.never_began:
                verdict = Verdict("unready")
            leftover = None if ended is None else self._cut_off
            for each in own:
                each.stop(self._evidence.now if ended is None else ended, leftover)
            if leftover and verdict.status in ("held", "running", "suspended", "idle"):
                verdict = Verdict(leftover)
            tried += own
        return tried, self._as_dagman_says(name, declared, verdict, has_run=bool(of_runs[-1][1]))

    def _add_unlogged(self, name: str, of_runs: list[tuple[Run, list[Event]]]) -> None:
        logged = {event[2] for _, happened in of_runs for event in happened}
        for job_id in self._evidence.take_ids((self._sub_dag, name)):
            if job_id not in logged:
                own = recorded.events_of(job_id, self._evidence.job(job_id))
                happened = next((each for run, each in reversed(of_runs) if run.began <= own[0][0]), None)
                if happened is not None:  # or else it is from before a sub-DAG's new start
                    happened += own

    def _as_dagman_says(self, name: str, declared: Declared, verdict: Verdict, has_run: bool) -> Verdict:
        """Its own list of failures has the last word: a node may tolerate failed jobs, and a log may lack lines."""
        run, done_before = self._last, self._known.done_before
        if name in (run.failed or ()):
            return verdict if verdict.status == "failed" else Verdict("failed", "job")
        if declared.keyword == "SERVICE":
            return Verdict("removed") if verdict.job and verdict.job.status == "removed" else verdict
        is_partial = self._known.is_partial
        is_whole = run.exit_code == 0 and not (
            run.is_aborted or run.is_removed or (is_partial and self._graph.has_final)
        )
        has_listed = run.failed is not None and run.exit_code is not None and not (run.is_removed or is_partial)
        if (verdict.status == "failed" and has_listed) or (is_whole and (has_run or is_partial)):
            return Verdict("done")
        if not has_run and done_before is not None and not declared.is_done:
            return Verdict("done" if name in done_before else "unready")
        return verdict

    def _job(self, name: str, job_id: str) -> Job:
        job = self._known.logged.jobs.pop(job_id, {})
        for resource, key in (("memory", "request_memory_mb"), ("disk", "request_disk_kib")) if job else ():
            share = job.pop(f"provisioned_{resource}", None)
            if share and not descriptions.commands(self._graph, self._top, name).get(f"request_{resource}"):
                job[key] = share
        return self._evidence.with_recorded(job_id, job)

    def _attempts(self, name: str, tried: Sequence[Try], jobs: dict[str, Job]) -> list[Attempt]:
        found = []
        for number, each in enumerate(tried, 1):
            for job_id, course in each.jobs.items():
                job = jobs[job_id]
                starts = self._evidence.starts(job_id, job)
                if seconds := self._known.logged.slot_seconds.pop(job_id, None):
                    executing, in_slot = seconds
                    # HTCondor times only what a job ran since its last checkpoint.
                    if len(starts) > course.starts or (in_slot > executing + _BRIEF and self._checkpoints(name)):
                        executing = in_slot
                    course.mark_transfers(executing, in_slot)
                found.append(attempts.attempt(number, job, course, starts))
        return found

    def _checkpoints(self, name: str) -> bool:
        return "checkpoint_exit_code" in descriptions.commands(self._graph, self._top, name)

    def _failure(self, name: str, tried: Sequence[Try], verdict: Verdict, jobs: dict[str, Job]) -> Failure:
        if not verdict.job and not verdict.code and verdict.part == "job":
            return Failure("job", reason=(self._last.failed or {}).get(name))
        job = jobs[verdict.job.id] if verdict.job else {}
        failure = failures.of_try(tried[-1], verdict, job)
        output = self._graph.script_outputs.get((name, failure.part))
        files = [self._top / self._graph.nodes.get(name, Declared()).directory / output if output else None]
        if verdict.job and verdict.job.starts + bool(verdict.job.code):
            described = descriptions.error_file(self._graph, self._top, name, verdict.job.id, tried[-1].retry)
            files += [described, Path(job["error_file"]) if "error_file" in job else None]
        return failures.with_error_file(failure, files, verdict.job.submitted if verdict.job else 0)

    def _descend(self, node: Node, declared: Declared) -> None:
        """A sub-DAG that never started has no rows: its file may not exist yet, and its log may be an old one."""
        if (not node.attempts and node.status != "done") or node.label.count("/") > _DEEPEST:
            return
        directory = self._top / declared.directory
        traces = (directory / f"{declared.file}.{suffix}" for suffix in ("condor.sub", "dagman.out", "dagman.log"))
        if declared.keyword == "SUBDAG" and declared.file and any(map(text.is_file, traces)):
            known = history.read(directory / declared.file, self._evidence.is_recorded, directory)
            known = history.shifted(known, self._evidence.clock_offset)
        else:
            known = History(self._known.places, Graph(), [])
        last = known.runs[-1] if known.runs else None
        if last and last.error and node.failure:
            self._scope.nodes[node.name] = node._replace(failure=node.failure._replace(reason=last.error))
        ended = node.attempts[-1].ended if node.attempts else self._evidence.now
        ended = last.last_heard if last and last.exit_code is not None else ended
        is_lost = self._is_lost
        if last and ended is None and known.is_silent(self._evidence.now):
            ended, is_lost = last.last_heard, True
            self._evidence.problems.append(f"the DAGMan of {node.label} was last heard from at {minute(ended)}")
        self._scope.inner[node.name] = Builder(known, self._evidence, node.label, ended, is_lost).build()

    def _judge_those_that_never_ran(self) -> None:
        """In DAGMan's words: futile behind a failure, ready once its parents are done, and else unready."""
        found = self._scope.nodes
        unrun = {name for name, node in found.items() if node.status == "unready"}
        if not unrun or self._last.never_began:
            return
        failed = (name for name, node in found.items() if node.status == "failed")
        futile = self._graph.blockers(failed, unrun, _MOST_BLOCKERS)
        labels = {names: tuple(found[each].label for each in names) for names in set(futile.values())}
        waiting = self._graph.waiting_on({name for name, node in found.items() if node.status != "done"})
        could_run = "unknown" if self._known.is_partial else "ready"
        for name in unrun:
            status = "futile" if name in futile else "unready" if name in waiting else could_run
            found[name] = found[name]._replace(status=status, blocked_by=labels.get(futile.get(name, ()), ()))


def _recorded_file(jobs: dict[str, Job]) -> str:
    job = next(reversed(jobs.values()), {})
    return str(job.get("submit_file") or f"the description that runs {Path(job.get('executable', '?')).name}")
