"""Count finished jobs into groups, as they are read. Its size follows the groups, and not the jobs."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from poolwatch.condor.job_codes import HELD
from poolwatch.errors import PoolwatchError
from poolwatch.jobs.use import QUEUED, Use
from poolwatch.usage import totals
from poolwatch.usage.kinds import Kind
from poolwatch.usage.totals import HOUR

MOST_GROUPS, MOST_KINDS = 20_000, 10_000
OTHERS = "(others)"

# Peaks against the request are counted in steps of a twentieth, and all from twice the request up together.
STEPS = 20

# Adding many rows in one call is ten times as fast as adding each, while they fit the CPU's cache.
_SUMMED_AT_ONCE = 2_000

Key = TypeVar("Key")
Rows = defaultdict[Key, list[Sequence[float]]]

_LABELS = {
    "owner": (),
    "executable": (),
    "batch": ("JobBatchName",),
    "group": ("AcctGroup", "AccountingGroup"),
    "machine": ("MachineAttrMachine0", "RemoteHost", "LastRemoteHost"),
}


@dataclass(frozen=True)
class Grouping:
    key: str
    labels: tuple[str, ...]  # the attributes, of which the first that a job has names its group

    @classmethod
    def by(cls, key: str) -> Grouping:
        if not re.fullmatch(r"[A-Za-z_]\w{0,99}", key, re.ASCII):
            raise PoolwatchError(
                f"--by takes {', '.join(_LABELS)}, or the name of a slot attribute, such as OpSysAndVer"
            )
        is_known = key.lower() in _LABELS
        return cls(key.lower(), _LABELS[key.lower()]) if is_known else cls(key, (f"MachineAttr{key}0", key))

    @property
    def is_of_slots(self) -> bool:
        return self.key == "machine" or self.key not in _LABELS

    def name_of(self, job: Use) -> str | None:
        if self.key == "owner":
            return job.owner or (job.user and job.user.partition("@")[0])
        if self.key == "executable":
            return job.executable
        if self.key == "batch" and not job.label:  # as condor_q has it, with the schedd, since ids repeat
            schedd = job.global_id.strip('"').partition("#")[0]
            return f"ID: {job.cluster}" + f" on {schedd}" * bool(schedd)
        return job.label.rpartition("@")[2] if job.label and self.key == "machine" else job.label


class Tally:
    def __init__(self, grouping: Grouping, for_a_page: bool = False) -> None:
        self.grouping, self._is_for_a_page = grouping, for_a_page
        self.groups: Rows[str | None] = defaultdict(list)
        self.by_hour: Rows[int] = defaultdict(list)
        self.kinds: dict[tuple[object, ...], Kind] = {}
        self.shares: Counter[int] = Counter()  # jobs, by their peak against their request
        self.rough: set[str | None] = set()  # the groups with a peak of memory that only HTCondor measured
        self.damaged = self.unfinished = self.unadvised = self._waiting = 0
        self.lost_runs: dict[str, list[tuple[str | None, bool, float]]] = {}  # by job: its group, a hold, its seconds
        self.out_of_memory: list[str] = []  # the jobs that are held for it now
        self.is_queue_known, self.records = True, 0
        self.first_ended = math.inf  # of all the jobs that were read, selected or not
        self.until = math.inf
        self._is_of_slots = grouping.is_of_slots

    def add_run(self, run: Use, is_held: bool, seconds: float) -> None:
        """One that an epoch history shows as lost. It counts once its job does."""
        self.lost_runs.setdefault(run.global_id, []).append((self.grouping.name_of(run), is_held, seconds))

    def add_queued(self, job: Use, is_selected: bool = True) -> None:
        """It counts in no total. But the small jobs often finish first, so what it has used is evidence."""
        if job.is_queued and (job.stop or job.wall or job.peak_memory) and (kind := self._kind_of(job)):
            kind.add(job)
            if is_selected and job.stop and job.stop.is_final and job.status == str(HELD):
                self.out_of_memory.append(f"{job.cluster}.{job.process}")

    def take(self, job: Use, is_selected: bool, since: float) -> None:
        """Any job that was read."""
        if job.status in QUEUED:
            self.unfinished += is_selected
            self.add_queued(job, is_selected)
            return
        if (ended := job.ended) and ended < self.first_ended:
            self.first_ended = ended
        if is_selected and since <= (ended or since) < self.until:
            self.add(job)

    def add(self, job: Use) -> None:
        name, sums = self.grouping.name_of(job), totals.of_job(job)
        if (rows := self.groups.get(name)) is None:
            name = self._room_for(name)
            rows = self.groups[name]
        rows.append(sums)
        self._waiting += 1
        if self._waiting > _SUMMED_AT_ONCE:
            self.sum_up()
        if self._is_for_a_page:
            self._plot(job, name, sums)
        if not (job.wall or job.peak_memory):
            return
        if job.evicted or job.held:
            self._place_losses(job, name)
        if not (kind := self._kind_of(job)):
            self.unadvised += 1
            return
        kind.add(job)
        kind.groups.add(name)

    def _plot(self, job: Use, name: str | None, sums: Sequence[float]) -> None:
        if job.ended:
            self.by_hour[int(job.ended // HOUR)].append(sums)
        if job.memory and job.peak_memory:
            self.shares[min(int(STEPS * job.peak_memory / job.memory), 2 * STEPS)] += 1
            if not job.is_sampled:
                self.rough.add(name)

    def _kind_of(self, job: Use) -> Kind | None:
        key = job.owner, job.executable, job.submit_file, job.cpus, job.gpus
        return self.kinds.get(key) or (self.kinds.setdefault(key, Kind(job)) if len(self.kinds) < MOST_KINDS else None)

    def sum_up(self) -> None:
        """Leaves one row for each group and hour."""
        for rows in (*self.groups.values(), *self.by_hour.values()):
            if len(rows) > 1:
                rows[:] = [totals.summed(rows)]
        self._waiting = 0

    def merge(self, other: Tally) -> None:
        """With what another process counted."""
        for name, rows in other.groups.items():
            self.groups[self._room_for(name)] += rows
        for hour, rows in other.by_hour.items():
            self.by_hour[hour] += rows
        for key, kind in other.kinds.items():
            if self.kinds.setdefault(key, kind) is not kind:
                self.kinds[key].merge(kind)
        self.shares.update(other.shares)
        self.rough.update(map(self._room_for, other.rough))
        self.unfinished += other.unfinished
        self.out_of_memory += other.out_of_memory
        self.records += other.records
        self.first_ended = min(self.first_ended, other.first_ended)
        self.damaged, self.unadvised = self.damaged + other.damaged, self.unadvised + other.unadvised

    def _room_for(self, name: str | None) -> str | None:
        return name if name in self.groups or len(self.groups) < MOST_GROUPS else OTHERS

    def _place_losses(self, job: Use, name: str | None) -> None:
        """An epoch history has each run's cause and slot. Without it, the last slot is not to blame for the others."""
        runs, lost = self.lost_runs.pop(job.global_id, []), job.evicted + job.held
        known = sum(seconds for _, _, seconds in runs)
        moves = [(group, is_held, seconds * min(lost / known, 1)) for group, is_held, seconds in runs if known]
        rest, elsewhere = max(1 - known / lost, 0), None if self._is_of_slots else name
        moves += [(elsewhere, False, job.evicted * rest), (elsewhere, True, job.held * rest)]
        for group, is_held, seconds in [(name, False, -job.evicted), (name, True, -job.held), *moves]:
            if abs(seconds) > 0.001:
                row = totals.summed([])
                row[totals.HOLDS if is_held else totals.EVICTIONS] = seconds * (job.cpus * job.nodes / HOUR)
                self.groups[self._room_for(group)].append(row)
