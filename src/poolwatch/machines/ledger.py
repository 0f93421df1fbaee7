"""What is kept of each machine: its counts and its latest runs. The size follows the machines, and not the jobs."""

from __future__ import annotations

import struct
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import starmap
from math import inf
from typing import Any

from poolwatch.jobs import runs
from poolwatch.jobs.runs import FAILED, HELD, RESTARTED, RUNNING, STOPPED, MachineRun, Run

HOUR = 3600

# Runs that start within this of each other started at the same time.
AT_ONCE = 60

_LATEST, _FIRST_FAILURES, _WITNESSES = 50, 25, 50
_TRIM_EVERY, _MOST_SEEN = 250_000, 200_000

# A run that was stopped after this long shows that its machine works. An earlier stop shows nothing.
_LASTED = 600

_PACKED = struct.Struct(">IQIBIII")


def pack(some: Iterable[Run]) -> bytearray:
    return bytearray().join(starmap(_PACKED.pack, some))


def _unpack(packed: bytearray) -> Iterator[Run]:
    return starmap(Run, _PACKED.iter_unpack(packed))


@dataclass
class Machine:
    packed: bytearray = field(default_factory=bytearray)
    hours: dict[str, list[int]] = field(default_factory=dict)  # all runs, then the failed, held and restarted
    attributes: dict[str, str] = field(default_factory=dict)
    attributes_of: int = -HOUR  # when the run that gave them started
    story: str = ""
    story_of: int = 0

    def add(self, on_machine: MachineRun, hour: str) -> None:
        _, run, story, ad = on_machine
        counts = self.hours.setdefault(hour, [0, 0, 0, 0])
        counts[0] += 1
        if run.outcome >= FAILED:
            counts[1 + run.outcome - FAILED] += 1
            if run.started >= self.story_of:
                self.story, self.story_of = story, run.started
        if ad and run.started > self.attributes_of + HOUR * bool(self.attributes):
            self.attributes, self.attributes_of = runs.recorded(ad) or self.attributes, run.started
        if run.outcome != STOPPED or run.seconds >= _LASTED:
            self.packed += _PACKED.pack(*run)

    def counts(self) -> list[int]:
        return [sum(column) for column in zip([0] * 4, *self.hours.values())]


class Ledger:
    def __init__(self, since: float, by_hour: bool = False, may_overlap: bool = False) -> None:
        self.since, self._by_hour, self._may_overlap = since, by_hour, may_overlap
        self.machines: dict[str, Machine] = {}
        self.running: dict[str, dict[str, bytearray]] = {}  # by schedd and machine, as its queue last had them
        self._seen: dict[int, None] = {}  # a run that ended badly is in the epochs, the queue and the history
        self.added = 0
        self.first_ended = inf  # of all the runs that it was given, the older ones too

    def add(self, on_machine: MachineRun) -> None:
        name, run = on_machine[:2]
        ended = run.started + run.seconds
        self.first_ended = min(self.first_ended, ended)
        if ended < self.since:
            return
        if run.outcome >= STOPPED or self._may_overlap:
            if run.id in self._seen:
                return
            self._seen[run.id] = None
        machine = self.machines.get(name) or self.machines.setdefault(name, Machine())
        machine.add(on_machine, str(ended // HOUR) if self._by_hour else "")
        self.added += 1
        if self.added % _TRIM_EVERY == 0:
            self.trim()

    def names(self) -> list[str]:
        return sorted({*self.machines, *(name for queue in self.running.values() for name in queue)})

    def finished_on(self, name: str) -> list[Run]:
        """In the order of their starts."""
        return sorted(_unpack(self.machines[name].packed)) if name in self.machines else []

    def runs_on(self, name: str) -> list[Run]:
        """With those that still run. A failure shows at once and a success after hours, so these balance it."""
        finished = self.finished_on(name)
        over = {run.id for run in finished}
        running = (run for queue in self.running.values() if name in queue for run in _unpack(queue[name]))
        return sorted([*finished, *(run for run in running if run.outcome == RUNNING and run.id not in over)])

    def trim(self) -> None:
        """Where a machine's latest runs failed, the first failures stay too, and so do the same jobs elsewhere."""
        wanted: dict[int, int] = {}  # kinds, and from when
        older: dict[str, bytearray] = {}
        for name, machine in self.machines.items():
            own = _one_for_each_outage(
                [run for run in self.finished_on(name) if run.started + run.seconds >= self.since]
            )
            kept, rest = own[-_LATEST:], own[:-_LATEST]
            if sum(run.outcome >= FAILED for run in kept[-8:]) >= 5:
                onset = max((place + 1 for place, run in enumerate(own) if run.outcome < FAILED), default=0)
                kept, rest = rest[onset : onset + _FIRST_FAILURES] + kept, rest[:onset]
                for run in (each for each in kept if each.outcome >= FAILED):
                    wanted[run.kind] = min(wanted.get(run.kind, run.started), run.started)
            machine.packed, older[name] = pack(kept), pack(rest)
        for name, run in _witnesses(older, wanted) if wanted else ():
            self.machines[name].packed += _PACKED.pack(*run)

    def forget_old(self) -> None:
        """Counts go by the hour."""
        for name, machine in list(self.machines.items()):
            machine.hours = {hour: each for hour, each in machine.hours.items() if int(hour) >= self.since // HOUR}
            if not machine.hours:
                del self.machines[name]

    def as_data(self) -> dict[str, Any]:
        seen = list(self._seen)[-_MOST_SEEN:]
        return {
            "machines": {name: {**vars(each), "packed": _text(each.packed)} for name, each in self.machines.items()},
            "running": {
                schedd: {name: _text(packed) for name, packed in queue.items()}
                for schedd, queue in self.running.items()
            },
            "seen": _text(struct.pack(f">{len(seen)}Q", *seen)),
        }

    def take_up(self, data: dict[str, Any]) -> None:
        for name, each in data["machines"].items():
            self.machines[name] = Machine(**{**each, "packed": bytearray(b64decode(each["packed"]))})
        for schedd, queue in data["running"].items():
            self.running[schedd] = {name: bytearray(b64decode(packed)) for name, packed in queue.items()}
        self._seen = {key: None for (key,) in struct.iter_unpack(">Q", b64decode(data["seen"]))}


def _text(packed: bytes | bytearray) -> str:
    return b64encode(packed).decode()


def _one_for_each_outage(own: Sequence[Run]) -> list[Run]:
    """A reboot breaks off every job on a machine, and is one event. Jobs that are lost at their start each count."""
    kept, until = [], 0
    for run in own:
        if (run.outcome == RESTARTED and run.seconds > AT_ONCE) or (run.outcome == HELD and run.seconds > _LASTED):
            if run.started < until:
                continue
            until = run.started + run.seconds
        kept.append(run)
    return kept


def _witnesses(older: dict[str, bytearray], wanted: dict[int, int]) -> Iterator[tuple[str, Run]]:
    """For each kind, the first runs from that time on."""
    found: dict[int, list[tuple[Run, str]]] = {}
    for name, packed in older.items():
        taken: Counter[int] = Counter()
        for run in _unpack(packed):
            if run.kind in wanted and run.started >= wanted[run.kind] - AT_ONCE and taken[run.kind] < _WITNESSES / 2:
                taken[run.kind] += 1
                same = found.setdefault(run.kind, [])
                same.append((run, name))
                if len(same) > 4 * _WITNESSES:
                    same[:] = sorted(same)[:_WITNESSES]
    return ((name, run) for same in found.values() for run, name in sorted(same)[:_WITNESSES])
