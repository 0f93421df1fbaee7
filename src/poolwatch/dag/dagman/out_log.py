"""Read FILE.dagman.out. DAGMan appends to it at each start, so it alone has the earlier runs and the scripts."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from poolwatch.condor.versions import Version, version_in
from poolwatch.dag.dagman import complaints, events, line_heads
from poolwatch.dag.dagman.events import Event


@dataclass
class Run:
    """One submission of the DAG, however often DAGMan was restarted in it."""

    began: float
    last_heard: float
    restarted: float = 0  # its last start
    cluster: int | None = None
    events: dict[str, list[Event]] = field(default_factory=dict)  # by node
    failed: dict[str, str] | None = None  # DAGMan's own list, with its reasons, where it has printed one
    size: int | None = None  # its number of nodes, which only a log with the jobs' events gives
    condor_version: Version | None = None
    rescue_file: str | None = None
    nodes_log: str = ""
    stopped_by: str | None = None  # why it ended with nodes left to run
    has_begun: bool = False  # on its nodes
    is_recovery: bool = False
    is_removed: bool = False
    is_aborted: bool = False
    exit_code: int | None = None
    error: str | None = None  # DAGMan's own, which ended it
    longest_pause: int | None = None  # between two lines of a DAGMan that lives, unless it was told to be quiet

    @property
    def never_began(self) -> bool:
        return bool(self.error) and not self.has_begun

    def shift(self, seconds: float) -> None:
        self.began, self.last_heard = self.began + seconds, self.last_heard + seconds
        for node, happened in self.events.items():
            self.events[node] = [(event[0] + seconds, *event[1:]) for event in happened]


# DAGMan asks to be started again with this status, unless it is that of an ABORT-DAG-ON.
_RESTART = 3

# The default of DAGMAN_PENDING_REPORT_INTERVAL.
_USUAL_PAUSE = 600

_START = "(CONDOR_DAGMAN) STARTING UP"
_PAUSE = re.compile(r"DAGMAN_(?:PENDING_REPORT|USER_LOG_SCAN)_INTERVAL setting: (\d{1,9})")
_EVENT = re.compile(r"Event: ULOG_(\w+) for (?:HT)?Condor Node (.+?) \((-?\d+\.-?\d+)\.-?\d+\)(?: \{(.*?)\}|$)")
_FAILED = re.compile(r"Node (.+) job proc \(\S+\) failed with (status|signal) (\d{1,9})")
_SCRIPT_BEGUN = re.compile(r"Running (PRE|POST) script of Node (.+)\.\.\.")
_SCRIPT_ENDED = re.compile(
    r"(PRE|POST) Script of (?:[Nn]ode|Job) (.+) (?:completed succ|failed with (status) (\d{1,9})|died on \D*(\d{1,9}))"
)
_SCRIPT_UNSTARTED = re.compile(r"Error: Failed to execute (PRE|POST) for Node (.+)")
_NODE = re.compile(r"(?:Submitting (?:HT)?Condor Node|Retrying node|PRE_SKIP .* with node) (\S+)")
_CLUSTER = re.compile(r"(?:Workflow batch-id: <|\*\* condor_scheduniv_exec\.)(\d{1,18})\.")
_RESCUE = re.compile(r"USING RESCUE DAG (.+)|Loading saved progress from (.+) for DAG")
_NO_ERROR = re.compile(
    r"Submitting node|Submit warning|.*unused by DAGMAN|Event: |Running: |ERROR: submit attempt|Recursive "
)


def runs_in(lines: Iterable[str], written: float, submitted: dict[int, float]) -> list[Run]:
    """The last run, after those that it rescued. When the file was written and a cluster submitted help with dates."""
    reader = _Reader(written, submitted)
    handlers, usual, head, width = reader.handlers, line_heads.like(""), "", 0
    for line in lines:
        if not (fits := line[:width] == head) and (found := usual.match(line)):
            head, width, fits = found[0], found.end(), True
        if fits and (handler := handlers.get(line[width : width + 5])):
            handler(head, line[width:].rstrip())
        elif _START in line and line.rstrip().endswith(_START) and "** " in line:
            width = line.index("** ")
            head, usual = line[:width], line_heads.like(line[:width])
            reader.start(head, line[width:])
        elif (reader.is_listening or not fits) and (changed := reader.take_unknown(line, head, fits)):
            head, width, usual = changed, len(changed), line_heads.like(changed)
    reader.hear_at(head)
    return reader.finish()


class _Reader:
    def __init__(self, written: float, submitted: dict[int, float]) -> None:
        self._chain: list[Run] = []
        self._run = Run(0, 0)
        self._clock, self._submissions, self._day = line_heads.Clock(written), submitted, ""
        self._node = self._listed = self._submitted = self._resumed_by = ""
        self._is_duplicate = False
        self._before_duplicate: tuple[list[Run], Run] = [], self._run
        self._complaints = complaints.Complaints()
        self._refusals: list[str] | None = None  # of a submission that is under way
        self.is_listening = False  # to every line, during the start and a submission
        table: list[tuple[Callable[[str, str], None], tuple[str, ...]]] = [
            (self._error, complaints.STARTS),
            (self._event, ("Event",)),
            (self._submission, ("Submi", "\tassi", "Job s")),
            (self._job_failed, ("Node ",)),
            (self._halt, ("DAG i", "DAG g", "DAG s")),
            (self._hold_reason, ("  Hol",)),
            (self._script, ("Runni", "PRE S", "POST ", "PRE_S", "Retry", "Error")),
            (self._failed_list, ("     ",)),
            (self._setting_out, ("Workf", "USING", "Loadi", "Parsi", "Dag c", "Defau", "DAGMA", "** $C")),
            (self._ending, ("Recei", "Abort", "**** ")),
        ]
        self.handlers = {start: handler for handler, starts in table for start in starts}

    def start(self, prefix: str, line: str) -> None:
        self._before_duplicate = self._chain, self._run
        self._clock = line_heads.Clock(self._clock.near)
        if (found := _CLUSTER.match(line)) and int(found[1]) in self._submissions:
            self._clock.set_by(prefix, self._submissions[int(found[1])])
        self._chain, when = _joined(self._chain, self._run), self._clock.read(prefix) or self._clock.near
        self._run, self._complaints, self._day = Run(when, when, when), complaints.Complaints(), ""
        self._refusals, self.is_listening = None, True
        self._setting_out(prefix, line)

    def take_unknown(self, line: str, last_head: str, fits: bool) -> str | None:
        """A line of no interest, from DAGMan's cache, with no head, or in a new format, whose head is then returned."""
        said = line[len(last_head) :] if fits else line_heads.CACHED.sub("", line, count=1)
        is_settled = self._run.has_begun if fits else said[:5] in self.handlers
        head = None if is_settled else line_heads.before_known_words(line)
        if head and not self._run.has_begun:
            self._clock.set_by(head, self._run.restarted)
        said = line[len(head) :] if head else said
        self.handlers.get(said[:5], self.hear)(head or last_head, said.rstrip())
        return head

    def finish(self) -> list[Run]:
        return _joined(self._chain, self._run, is_last=True)

    def hear(self, prefix: str, line: str) -> None:
        self._complaints.hear(line)
        if self._refusals is not None and len(self._refusals) < 3 and line.strip() and not _NO_ERROR.match(line):
            self._refusals.append(line.strip().removeprefix("ERROR: "))

    def hear_at(self, prefix: str) -> float:
        self._run.last_heard = max(self._clock.read(prefix) or self._clock.near, self._run.last_heard)
        return self._run.last_heard

    def _set_clock(self, prefix: str, when: float) -> None:
        """At each day's first event. What was read before the run's first may have had its day for its month."""
        before = self._clock.read(prefix) or self._clock.near
        self._clock.set_by(prefix, when)
        if not self._day:
            error = (self._clock.read(prefix) or when) - before
            self._run.shift(error)
            self._run.restarted += error
            self.is_listening = self._refusals is not None

    def _add(self, node: str, event: Event | None) -> None:
        if event:
            self._run.has_begun = True
            self._run.events.setdefault(sys.intern(node), []).append(event)

    def _amend(self, node: str, kind: str, detail: int | str) -> None:
        """DAGMan gives an event's detail on a later line."""
        known = self._run.events.get(node)
        if known and known[-1][1] == kind:
            known[-1] = (*known[-1][:3], detail)

    def _event(self, prefix: str, line: str) -> None:
        if found := _EVENT.match(line):
            name, node, job_id, stamp = found.groups()
            when = events.moment(stamp) if stamp else None
            if when and stamp[:6] != self._day:
                self._set_clock(prefix, when)
                self._day = stamp[:6]
            when = self._clock.near = when or self.hear_at(prefix)
            self._node, self._complaints.said = node, []
            self._add(node, events.event(when, name, sys.intern(job_id), 0 if "TERMINATED" in name else None))

    def _job_failed(self, prefix: str, line: str) -> None:
        if " failed " not in line:
            return
        if found := _FAILED.match(line):
            self._amend(found[1], events.TERMINATED, int(found[3]) * (1 if found[2] == "status" else -1))
        else:
            self._submission(prefix, line)

    def _hold_reason(self, prefix: str, line: str) -> None:
        self._amend(self._node, events.HELD, line.partition(": ")[2])

    def _submission(self, prefix: str, line: str) -> None:
        if line.startswith(("Submitting H", "Submitting C")) and (found := _NODE.match(line)):
            self._submitted, self._refusals, self._run.has_begun = found[1], [], True
        elif line.startswith(("Job submit failed after", "Node submit failed after")) and self._refusals is not None:
            self._add(self._submitted, (self.hear_at(prefix), events.UNSUBMITTED, "", "; ".join(self._refusals)))
            self._refusals = None
        elif not line.startswith("Submit"):
            self._refusals = None
        elif line.startswith("Submit error"):
            self.hear(prefix, line)
        self.is_listening = self._refusals is not None

    def _script(self, prefix: str, line: str) -> None:
        if found := _SCRIPT_BEGUN.match(line):
            self._add(found[2], (self.hear_at(prefix), events.PRE if found[1] == "PRE" else events.POST, "", None))
        elif found := _SCRIPT_ENDED.match(line):
            code = int(found[4]) if found[3] else -int(found[5] or 0)
            self._node = found[2]
            if found[1] == "PRE":
                self._add(found[2], (self.hear_at(prefix), events.PRE_ENDED, "", code))
            else:
                self._amend(found[2], events.POST_ENDED, code)
        elif found := _SCRIPT_UNSTARTED.match(line):
            self._add(found[2], (self.hear_at(prefix), events.UNSTARTED, "", found[1]))
        elif found := _NODE.match(line):
            self._add(found[1], (self.hear_at(prefix), events.RETRIED if line[0] == "R" else events.SKIPPED, "", None))
        elif line.startswith("Running in RECOVERY"):
            self._run.is_recovery = True
        else:
            self.hear(prefix, line)

    def _failed_list(self, prefix: str, line: str) -> None:
        label, _, value = line.strip().partition(": ")
        if label == "Node Name":
            self._listed = value
        elif label == "Error" and self._run.failed is not None:
            self._run.failed[self._listed] = value
        elif self.is_listening:
            self.hear(prefix, line)

    def _error(self, prefix: str, line: str) -> None:
        if line.startswith("DAGMan Runtime"):
            return
        run, said = self._run, line.partition(": ")[2]
        if said.startswith("the following"):
            run.failed = run.failed or {}
        elif said.startswith("condor_submit_dag -no_submit failed for node "):
            self._submitted, self._refusals = said.rpartition(" ")[2][:-1], ["condor_submit_dag refused its DAG file"]
        elif said.startswith("a cycle exists"):
            run.error = "its nodes depend on each other in a cycle"
        elif line.startswith("Failed to parse") and run.size is None and not run.has_begun:
            run.error = "; ".join([line, *self._complaints.first()])
        else:
            run.error = run.error or complaints.crash_in(line)
            self.hear(prefix, line)

    def _setting_out(self, prefix: str, line: str) -> None:
        run = self._run
        self._clock.set_by(prefix, run.restarted)  # the banner may have had another order of day and month
        if found := _CLUSTER.match(line):
            run.cluster = run.cluster or int(found[1])
        elif line.startswith("** $CondorVersion"):
            run.condor_version = version_in(line)
        elif found := _RESCUE.match(line):
            run.rescue_file = found[1] or found[2]
        elif line.startswith("Default node log file is: <"):
            run.nodes_log = line.partition("<")[2][:-1]
        elif found := _PAUSE.match(line):
            run.longest_pause = max(run.longest_pause or 0, int(found[1]))
        elif found := re.match(r"Dag contains (\d{1,9}) ", line):
            run.size, run.longest_pause = int(found[1]), run.longest_pause or _USUAL_PAUSE
        if line.startswith("Dag contains") or line.endswith(" dagfiles"):
            self._complaints.said = []

    def _ending(self, prefix: str, line: str) -> None:
        run = self._run
        self.hear_at(prefix)
        if "EXITING WITH STATUS" in line:
            self._exit(line.rpartition(" ")[2])
        elif line.startswith("Aborting DAG because we got the ABORT"):
            run.stopped_by = f"The node {self._node} stopped it, by ABORT-DAG-ON"
        elif line.startswith("Aborting DAG..."):
            self._blame_dagman()
        run.is_removed |= line.startswith("Received SIGUSR1")
        run.is_aborted |= line.startswith("Aborting DAG")
        self._is_duplicate |= line.startswith("Aborting because it looks like another")

    def _halt(self, prefix: str, line: str) -> None:
        """23.9 says when it is halted and when no longer. Later versions only put it in their status."""
        if line.startswith("DAG is halted") or line.endswith("(DAG_STATUS_HALTED)"):
            self._run.stopped_by = "It was halted"
            self._resumed_by = "DAG going from halted" if line.startswith("DAG is") else "DAG status: 0"
        elif self._resumed_by and line.startswith(self._resumed_by):
            self._run.stopped_by, self._resumed_by = None, ""

    def _blame_dagman(self) -> None:
        """For an end that neither its nodes nor a person brought about."""
        run = self._run
        if run.failed is None and not (run.error or run.is_removed or run.is_aborted or run.stopped_by):
            run.error = self._complaints.last()

    def _exit(self, status: str) -> None:
        run = self._run
        if self._is_duplicate:  # what follows is the first DAGMan's again
            (self._chain, self._run), self._is_duplicate = self._before_duplicate, False
        elif status.isdecimal() and len(status) < 4 and (int(status) != _RESTART or run.is_aborted):
            run.exit_code = int(status)
            if run.exit_code:
                self._blame_dagman()


def _joined(chain: list[Run], run: Run, is_last: bool = False) -> list[Run]:
    """A run that did not parse changed nothing, and so ends no chain of rescues."""
    if not run.began or (run.never_began and not is_last):
        return chain
    if chain and (run.is_recovery or (run.cluster == chain[-1].cluster and chain[-1].exit_code is None)):
        _take_over(run, chain[-1])
        return [*chain[:-1], run]
    return [*chain, run] if run.rescue_file else [run]


def _take_over(run: Run, earlier: Run) -> None:
    """A DAGMan that recovers reads all the events again, with those that came while it was away."""
    for node, known in earlier.events.items():
        seen = {event[:3] for event in known}
        run.events[node] = known + [event for event in run.events.get(node, ()) if event[:3] not in seen]
    run.began = earlier.began
