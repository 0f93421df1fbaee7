"""Decide which machines fail jobs that work elsewhere.

It is a CUSUM test. Each run adds the logarithm of how much likelier its outcome is on a broken machine than on a
sound one. On a sound machine the sum passes h once in e^h runs at most, however often it is looked at.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from math import inf, log
from statistics import median
from typing import NamedTuple

from poolwatch.jobs.runs import FAILED, RUNNING, Run
from poolwatch.machines.elsewhere import LEAST_RATE, Elsewhere, Peers, failures_by_group
from poolwatch.machines.ledger import AT_ONCE, Ledger

# The shares of its jobs that may fail on a broken machine. Each has a sum of its own.
_FAILURE_RATES = (0.9, 0.4)

# A sound machine may raise one alarm in so many weeks of so many runs, divided by the number of machines.
_WEEKS, _RUNS_A_WEEK = 10, 5000

# A machine that is suspect stays so on this share of the evidence, so that its ad does not come and go.
_TO_STAY = 0.6

# It is repaired after so many good runs in a row, or as many more as it would manage with this chance if it were not.
_GOOD_RUNS, _P_VALUE = 5, 1e-4


class Finding(NamedTuple):
    """The stretch of runs that condemns a machine."""

    runs: list[Run]
    since: int  # when the evidence became enough


def find(ledger: Ledger, knows_queues: bool, suspects: Collection[str] = ()) -> dict[str, Finding]:
    names = ledger.names()
    needed = log(max(len(names), 1) * _WEEKS * _RUNS_A_WEEK)
    doubted: dict[str, float] = {}
    keys: set[int] = set()
    for name in names:
        if name in ledger.machines and sum(ledger.machines[name].counts()[1:]) >= 3:
            own, bar = (
                _decided(ledger.runs_on(name), name in suspects)[0],
                needed * (_TO_STAY if name in suspects else 1),
            )
            if _stretch(own, [LEAST_RATE] * len(own), bar):  # against the best that its jobs could have done
                doubted[name] = bar
                keys.update(failures_by_group(own))
    found: dict[str, Finding] = {}
    for _ in range(2):  # black holes that eat the same jobs excuse each other, until the first are left out
        elsewhere = Elsewhere(ledger, [name for name in names if name not in found], keys, knows_queues)
        for name, bar in doubted.items():
            if name not in found and (finding := _judged(name, ledger, elsewhere, bar, name in suspects)):
                found[name] = finding
        if len(found) in (0, len(doubted)):
            break
    return found


def _judged(name: str, ledger: Ledger, elsewhere: Elsewhere, bar: float, is_suspect: bool) -> Finding | None:
    own, patience = _decided(ledger.runs_on(name), is_suspect)
    peers = elsewhere.peers(name, own, patience)
    finding = _stretch(own, _chances(own, peers), bar)
    if finding and not elsewhere.knows_queues:  # a saved history ends with the failures among jobs that still ran
        own.sort(key=lambda run: (run.started + run.seconds, run.id))
        return finding if _stretch(own, _chances(own, peers), bar, may_mend=False) else None
    return finding


def _decided(own: Sequence[Run], is_suspect: bool) -> tuple[list[Run], float]:
    """Without the running jobs that may yet fail as the others did, and how long those must last."""
    times = [run.seconds for run in own if run.outcome >= FAILED]
    patience = 2 * median(times or [0]) + 5
    is_open = [run.outcome == RUNNING and run.seconds < patience for run in own]
    # Of jobs that start together, the failures come first. But what a silent schedd last said must not hold up all.
    lately = max((run.started + run.seconds for run in own), default=0) - 2 * AT_ONCE
    starts = [run.started for run, waits in zip(own, is_open) if waits and run.started + run.seconds >= lately]
    until = starts[0] if starts and not is_suspect else inf
    return [run for run, waits in zip(own, is_open) if not waits and run.started < until], patience


def _chances(own: Sequence[Run], peers: dict[int, Peers]) -> list[float]:
    """Of each run's failing on a sound machine. The failures here count in it too, so that a cluster that is simply
    bad soon stops being evidence, and the sooner the fewer of its jobs ran elsewhere."""
    failed: Counter[int] = Counter()
    ran: Counter[int] = Counter()
    counted, chances = set(), []
    for run in own:
        if run.cluster not in peers:
            chances.append(LEAST_RATE)
            continue
        group, rate, runs, is_once = peers[run.cluster]
        if is_once and run.cluster in counted:
            chances.append(1)
            continue
        chances.append(max((rate * (runs + 1) + failed[group]) / (runs + 1 + ran[group]), rate, LEAST_RATE))
        ran[group] += 1
        if run.outcome >= FAILED:
            failed[group] += 1
            counted.add(run.cluster)
    return chances


def _stretch(own: Sequence[Run], chances: Sequence[float], bar: float, may_mend: bool = True) -> Finding | None:
    sums, starts = [0.0] * len(_FAILURE_RATES), [0] * len(_FAILURE_RATES)
    first: int | None = None
    since = last = failures = 0
    for place, (run, chance) in enumerate(zip(own, chances)):
        has_failed = run.outcome >= FAILED
        if first is None:
            for which, rate in enumerate(_FAILURE_RATES):
                starts[which] = starts[which] if sums[which] else place
                odds = 1 + rate * (1 - chance) / chance if has_failed else 1 - rate
                sums[which] = max(sums[which] + log(odds), 0)
            if max(sums) >= bar:
                first, since, last = starts[sums.index(max(sums))], run.started + run.seconds, place
                failures = sum(each.outcome >= FAILED for each in own[first : place + 1])
        elif has_failed:
            last, failures = place, failures + 1
        elif may_mend and place - last >= max(_GOOD_RUNS, log(_P_VALUE) / log(1 - failures / (last - first + 2))):
            first, sums = None, [0.0] * len(_FAILURE_RATES)
    return None if first is None else Finding(list(own[first:]), since)
