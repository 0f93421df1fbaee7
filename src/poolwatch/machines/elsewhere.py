"""How the jobs that failed on a machine fared on the others."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from math import inf
from typing import NamedTuple

from poolwatch.jobs.runs import FAILED, RUNNING, Run
from poolwatch.machines.ledger import AT_ONCE, Ledger

# No job is taken to be safer than this, since failures are never quite independent.
LEAST_RATE = 0.05

# A few runs of a cluster do not outweigh a worse record of its kind or its owner, which counts as so many runs.
_WEIGHT_OF_THE_WIDER = 10

_MOST_LOOKED_AT, _SLACK = 200, 15

# One user who fails everywhere puts every machine in doubt. Among so many machines, one's own runs need not be left
# out, and one figure serves all. Jobs that fail this often need no closer look.
_MANY_MACHINES, _HOPELESS = 100, 0.9


class Share(NamedTuple):
    failed: float
    runs: int

    @property
    def rate(self) -> float:
        return self.failed / self.runs if self.runs else 0


class Peers(NamedTuple):
    """What a failure is measured against. Failures with one `group` share their luck."""

    group: int
    rate: float
    runs: int
    counts_each_cluster_once: bool = False


Placed = tuple[Run, str]


def failures_by_group(own: Iterable[Run]) -> dict[int, list[Run]]:
    """Each is under its owner, its kind and its cluster."""
    found: dict[int, list[Run]] = {}
    for run in (each for each in own if each.outcome >= FAILED):
        for key in (run.owner, run.kind, run.cluster):
            found.setdefault(key, []).append(run)
    return found


def _share(placed: Sequence[Placed]) -> Share:
    """A black hole takes most of a cluster's jobs, so only the first few of each machine count."""
    each = max(2, 40 // max(len({name for _, name in placed}), 1))
    taken: dict[str, int] = {}
    failed = 0
    for run, name in placed:
        if (before := taken.get(name, 0)) < each:
            taken[name] = before + 1
            failed += run.outcome >= FAILED
    counted = sum(taken.values())
    runs = max(counted, sum(run.outcome < FAILED for run, _ in placed))
    return Share(failed * runs / max(counted, 1), runs)


def _span(times: Sequence[int]) -> tuple[int, int]:
    """Of the first large bunch. A stray failure long before must not stretch it back to when all was well."""
    gaps = [later - earlier for earlier, later in zip(times, times[1:])]
    widest = max(AT_ONCE, 10 * sorted(gaps or [0])[len(gaps) // 4])
    cuts = [0, *(place for place, gap in enumerate(gaps, 1) if gap > widest), len(times)]
    largest = max(end - first for first, end in zip(cuts, cuts[1:]))
    first, end = next((first, end) for first, end in zip(cuts, cuts[1:]) if 3 * (end - first) > largest)
    return times[first], times[end - 1]


class _Timeline:
    def __init__(self, placed: Iterable[Placed], by_end: bool) -> None:
        self.by_end = by_end
        self._placed = sorted(placed, key=lambda each: (self.time_of(each[0]), each[0].id))
        self._times = [self.time_of(run) for run, _ in self._placed]
        is_spread = len({name for _, name in self._placed}) >= _MANY_MACHINES
        self._for_all = self.share(0, inf, "", _SLACK) if is_spread else None

    def overall(self, but: str, patience: float) -> Share:
        return self._for_all or self.share(0, inf, but, patience)

    def time_of(self, run: Run) -> int:
        return run.started + run.seconds * self.by_end

    def share(self, first: float, last: float, but: str, patience: float) -> Share:
        """Of an even sample. A job that runs is a success once it has outlasted the failures."""
        low, high = bisect_left(self._times, first), bisect_right(self._times, last)
        sample = self._placed[low : high : (high - low) // _MOST_LOOKED_AT + 1]
        return _share(
            [(run, name) for run, name in sample if name != but and (run.outcome != RUNNING or run.seconds >= patience)]
        )


class Elsewhere:
    def __init__(self, ledger: Ledger, names: Iterable[str], keys: Collection[int], knows_queues: bool) -> None:
        """Without the queues, the latest successes are missing by their starts, and are looked for by their ends."""
        placed: defaultdict[int, list[Placed]] = defaultdict(list)
        for name in names if keys else ():
            for run in ledger.runs_on(name):
                here = run, name
                for key in (run.owner, run.kind, run.cluster):
                    if key in keys:
                        placed[key].append(here)
        self._placed, self._clocks = placed, (False,) if knows_queues else (False, True)
        self.knows_queues = knows_queues
        self._timelines: dict[int, list[_Timeline]] = {}

    def _of(self, key: int) -> list[_Timeline]:
        if key not in self._timelines:
            self._timelines[key] = [_Timeline(self._placed[key], by_end) for by_end in self._clocks]
        return self._timelines[key]

    def _meanwhile(self, key: int, failures: Sequence[Run], name: str, patience: float) -> Share | None:
        """None if no such job ran elsewhere at the time. The jobs may have broken everywhere just then."""
        found = []
        for line in self._of(key):
            first, last = _span(sorted(map(line.time_of, failures)))
            for slack in (_SLACK, AT_ONCE):
                if (share := line.share(first - slack, last + slack, name, patience)).runs:
                    found.append(share)
                    break
        return min(found, key=lambda share: share.rate, default=None)

    def peers(self, name: str, own: Sequence[Run], patience: float) -> dict[int, Peers]:
        """For each cluster that has failed on the machine."""
        failures = failures_by_group(own)
        overall = {key: self._of(key)[0].overall(name, patience) for key in failures}
        found, of_kind = {}, {}
        for cluster, last in {run.cluster: run for run in own if run.cluster in failures}.items():
            owner, kind = last.owner, last.kind
            if (closest := overall[cluster if overall[cluster].runs else kind]).rate >= _HOPELESS:
                found[cluster] = Peers(cluster, closest.rate, closest.runs)
                continue
            then = self._meanwhile(cluster, failures[cluster], name, patience) if overall[cluster].runs else None
            if not then and last.outcome >= FAILED:  # had they worked here again, the bad jobs were just used up
                first, _ = _span([run.started for run in failures[cluster]])
                later = self._of(cluster)[0].share(first, inf, name, patience)
                then = later if later.runs else None
            if then:
                found[cluster] = _peers(cluster, [overall[key] for key in (owner, kind, cluster)], then)
                continue
            if kind not in of_kind:
                of_kind[kind] = self._meanwhile(kind, failures[kind], name, patience)
            if then := of_kind[kind]:
                peers = _peers(kind, [overall[owner], overall[kind]], then)
            else:  # all of an owner's jobs that ran nowhere else may have one fault
                peers = Peers(owner, max(overall[owner].rate, 2 * LEAST_RATE), 0)
            found[cluster] = peers._replace(counts_each_cluster_once=True)
        return found


def _peers(group: int, widest_first: Sequence[Share], meanwhile: Share) -> Peers:
    rate = LEAST_RATE
    for share in widest_first:
        rate = max(share.rate, (share.failed + _WEIGHT_OF_THE_WIDER * rate) / (share.runs + _WEIGHT_OF_THE_WIDER))
    return Peers(group, *((meanwhile.rate, meanwhile.runs) if meanwhile.rate > rate else (rate, widest_first[-1].runs)))
