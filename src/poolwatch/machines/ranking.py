"""Rank the machines, the worst first, and put the evidence into words."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from poolwatch.condor import startds, tools
from poolwatch.jobs.runs import FAILED, HELD, RESTARTED, Run
from poolwatch.machines import failures, shared, slowness
from poolwatch.machines.failures import Finding
from poolwatch.machines.ledger import Ledger
from poolwatch.machines.shared import Shared
from poolwatch.machines.slowness import Pace
from poolwatch.units import duration

# A machine's name comes from ads that users can write, and goes into a line that root will paste.
_HOST_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,252}")
_ENDINGS = {FAILED: "exited with an error", HELD: "held", RESTARTED: "restarted"}
_NOTABLY_SLOW = 1.5


@dataclass(frozen=True)
class Verdict:
    """The fields are the JSON's keys."""

    name: str
    jobs: int
    failed: int
    held: int
    restarted: int
    recent_failure_rate: float | None
    failure_rate_elsewhere: float | None
    slowness: float | None
    suspect: bool
    suspect_since: int | None
    evidence: str
    command: str | None
    undo_command: str | None
    attributes: dict[str, str]
    state: str | None = None  # of a suspect, where the collector was asked

    def in_state(self, state: str) -> Verdict:
        _, takes_jobs, way_back = startds.STATES[state]
        command, undo_command = self.command if takes_jobs else None, way_back and way_back.format(self.name)
        return replace(self, state=state, command=command, undo_command=undo_command)


def rank(ledger: Ledger, knows_queues: bool, suspects: Collection[str] = ()) -> tuple[list[Verdict], list[Shared]]:
    """`suspects` are those of the cycle before."""
    ledger.trim()
    findings, paces = failures.find(ledger, knows_queues, suspects), slowness.find(ledger, suspects)
    condemned = {*findings, *(name for name, pace in paces.items() if pace.is_too_slow)}
    common = shared.find({name: each.attributes for name, each in ledger.machines.items()}, condemned)
    ranked = []
    for name, (here, there, excess) in _rates(ledger, findings):
        machine, finding, pace = ledger.machines[name], findings.get(name), paces.get(name)
        jobs, exited, held, restarted = machine.counts()
        since = finding.since if finding else pace.last_ended if pace and pace.is_too_slow else None
        own = [each for each in common if name in condemned and machine.attributes.get(each.attribute) == each.value]
        sentences = [*_of_failures(finding, here, there), *_of_pace(pace), *map(str, own[:1])]
        can_be_named = name in condemned and _HOST_NAME.fullmatch(name)
        verdict = Verdict(
            name=name,
            jobs=jobs,
            failed=exited + held + restarted,
            held=held,
            restarted=restarted,
            recent_failure_rate=None if here is None else round(here, 3),
            failure_rate_elsewhere=None if there is None else round(there, 3),
            slowness=round(pace.slowness, 2) if pace else None,
            suspect=name in condemned,
            suspect_since=since,
            evidence=" ".join([*sentences, *[f"The latest was {machine.story}"] * bool(finding)]),
            command=startds.TAKE_OUT.format(name) if can_be_named else None,
            undo_command=startds.TURN_ON.format(name) if can_be_named else None,
            attributes=machine.attributes,
        )
        lost = excess + (pace.runs * (1 - 1 / pace.slowness) if pace and pace.slowness >= _NOTABLY_SLOW else 0)
        ranked.append(((not verdict.suspect, -verdict.failed if finding else 0, -lost, name), verdict))
    return [verdict for _, verdict in sorted(ranked, key=lambda each: each[0])], common


def with_states(verdicts: list[Verdict], pool: str | None, problems: dict[str, str]) -> list[Verdict]:
    """Asks the collector about the suspects that can be named."""
    try:
        states = startds.states(pool, [each.name for each in verdicts if each.command])
    except tools.ToolError as error:
        problems["whether the suspects still take jobs is unknown"] = str(error)
        return verdicts
    return [each.in_state(states[each.name]) if each.name in states else each for each in verdicts]


def _tally(runs: Sequence[Run]) -> tuple[Counter[int], Counter[int]]:
    return Counter(run.kind for run in runs), Counter(run.kind for run in runs if run.outcome >= FAILED)


def _rates(
    ledger: Ledger, findings: dict[str, Finding]
) -> Iterator[tuple[str, tuple[float | None, float | None, float]]]:
    """The share of a machine's latest runs that failed, that of their kinds on sound machines, and the excess."""
    ran: Counter[int] = Counter()
    failed: Counter[int] = Counter()
    for name in (each for each in ledger.names() if each not in findings):
        for total, part in zip((ran, failed), _tally(ledger.runs_on(name))):
            total.update(part)
    for name in ledger.machines:
        own = findings[name].runs if name in findings else ledger.runs_on(name)
        (ran_here, failed_here), is_in_totals = _tally(own), name not in findings
        compared = expected = actual = 0.0
        for kind, count in ran_here.items():
            if others := ran[kind] - count * is_in_totals:
                compared, actual = compared + count, actual + failed_here[kind]
                expected += count * (failed[kind] - failed_here[kind] * is_in_totals) / others
        here = sum(failed_here.values()) / len(own) if own else None
        yield name, (here, expected / compared if compared else None, actual - expected)


def _of_failures(finding: Finding | None, here: float | None, there: float | None) -> list[str]:
    against = "Its jobs ran nowhere else." if there is None else f"Elsewhere {there:.0%} of the same jobs failed."
    if not finding:
        return [] if here is None else [f"{here:.0%} of its latest runs failed.", against]
    lost = [run for run in finding.runs if run.outcome >= FAILED]
    endings = ", ".join(
        f"{count} {_ENDINGS[each]}" for each, count in Counter(run.outcome for run in lost).most_common()
    )
    owners = len({run.owner for run in lost})
    return [
        f"{len(lost)} of {len(finding.runs)} recent runs failed ({endings}), typically after"
        f" {duration(median(run.seconds for run in lost))}, for {owners} user{'s' * (owners > 1)}.",
        against,
    ]


def _of_pace(pace: Pace | None) -> list[str]:
    if not pace or pace.slowness < _NOTABLY_SLOW:
        return []
    return [f"Its last {pace.runs} jobs took {pace.slowness:.1f} times as long as the same jobs elsewhere."]
