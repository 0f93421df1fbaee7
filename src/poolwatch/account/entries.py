"""What the accounts keep of a finished job. No command, argument or environment is among it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from math import hypot
from typing import NamedTuple

from poolwatch.condor.job_codes import GRID_UNIVERSE
from poolwatch.jobs.picking import ABSENT, DamagedError, unquoted
from poolwatch.jobs.use import Parser, Use

_TIMES = ("QDate", "JobMaterializeDate", "JobStartDate", "JobCurrentStartDate", "NumHolds", "DeferralTime")
_SLOT = ("CpusProvisioned", "MachineAttrCpus0", "MemoryProvisioned", "GPUsProvisioned")
_WEIGHTS = ("CumulativeSlotTime", "MachineAttrSlotWeight0")
_NAMES = ("AcctGroup", "AccountingGroup", "AcctGroupUser", "ProjectName", "JobUniverse", "RoutedToJobId")
_FIGURES = (*_TIMES, *_SLOT, *_WEIGHTS)

_MARK, _LONGEST_RECORD = "\nMachineAttr", 800
_RECORDED = re.compile(rf"{_MARK}(\w{{1,60}})0 = (.*)")
_GPU_MODEL = re.compile(r'DeviceName0? = "([^"\n]*)"')
_MOST_RECORDED, _LONGEST_TEXT = 20, 200

# A job that says it ran outside these years, or for over ten of them, is damaged.
_EARLIEST, _LATEST, _LONGEST_RUN = 6e8, 4e9, 3.2e8


class Labels(NamedTuple):
    """What is not known is empty."""

    schedd: str
    owner: str
    group: str
    project: str
    gpu_model: str


class Run(NamedTuple):
    """Times are in seconds and memory in MiB. What was not measured is None."""

    ended: int
    failed: bool
    wait: int | None
    wall: int = 0  # of all its runs
    last_start: int = 0
    last_wall: int = 0
    first_start: int = 0
    lost: int = 0  # of `wall`
    cores: float = 0  # of all its nodes, and on average over its runs
    gpus: float = 0
    memory: float = 0
    cpu_seconds: float | None = None
    gpus_used: float | None = None
    peak_memory: float | None = None


class Entry(NamedTuple):
    # With the schedd, what GlobalJobId has. The time tells apart the jobs of a schedd whose ids began anew.
    submitted: int
    cluster: int
    process: int
    labels: Labels
    recorded: str  # the attributes of its last slot, as JSON
    run: Run


class Batch(NamedTuple):
    entries: list[Entry]
    damaged: int = 0
    unfinished: int = 0


class Reader:
    def __init__(self) -> None:
        self._parser = Parser(also=[*_FIGURES, *_NAMES])
        self._figures, self._names = (self._parser.getter(names) for names in (_FIGURES, _NAMES))

    def batch(self, ads: Iterable[str]) -> Batch:
        entries, damaged, unfinished = [], 0, 0
        for text in ads:
            try:
                entry = self._entry(text)
            except (DamagedError, OverflowError):
                damaged += 1
                continue
            if entry:
                entries.append(entry)
            else:
                unfinished += 1
        return Batch(entries, damaged, unfinished)

    def _entry(self, text: str) -> Entry | None:
        values = self._parser.values(text)
        job = self._parser.parse(text, values)
        if job.is_queued:
            return None
        try:
            figures = list(map(float, self._figures(values)))
        except ValueError:
            figures = list(map(_plain_number, self._figures(values)))
        *names, universe, routed = self._names(values)
        # A grid job's time is another system's, and a job that was routed ran as its copy.
        run = _run(job, figures, has_a_slot=universe != _GRID and routed in (ABSENT, "undefined"))
        schedd, _, rest = job.global_id.strip('"').partition("#")
        stamp = rest.partition("#")[2]
        model = run.gpus and _GPU_MODEL.search(text)
        return Entry(
            int(stamp) if stamp.isdecimal() and len(stamp) < 12 else max(int(figures[0]), 0),
            min(int(job.cluster[:18]), 2**62),
            min(int(job.process[:18]), 2**62),
            _labels(schedd, job.owner or (job.user or "").partition("@")[0], model[1] if model else "", *names),
            _as_json(_recorded_in(text)),
            run,
        )


_GRID = str(GRID_UNIVERSE)


def _plain_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return -1


@lru_cache(maxsize=2**14)
def _labels(schedd: str, owner: str, model: str, group: str, submitter: str, user: str, project: str) -> Labels:
    """An older submit file gives only AccountingGroup, as GROUP.USER."""
    named, own = (unquoted(submitter) or "").partition("@")[0], unquoted(user) or owner
    before = named.removesuffix(f".{own}") if named.endswith(f".{own}") else named.rpartition(".")[0] or named
    in_group = unquoted(group) or ("" if named == own else before)
    return Labels(*(each[:_LONGEST_TEXT] for each in (schedd, owner, in_group, unquoted(project) or "", model)))


def _recorded_in(text: str) -> str:
    """Their lines. A history has them together, since it sorts its attributes."""
    first = text.find(_MARK)
    end = text.find("\n", text.rfind(_MARK) + 1)
    lines = text[first : end if end > 0 else None] if first >= 0 else ""
    return lines if len(lines) < _LONGEST_RECORD else "".join(found[0] for found in _RECORDED.finditer(lines))


@lru_cache(maxsize=2**14)
def _as_json(lines: str) -> str:
    recorded = _RECORDED.findall(lines)
    known = [(name.lower(), unquoted(text) or text.strip()) for name, text in recorded if text.strip() != "undefined"]
    return json.dumps({name: text[:_LONGEST_TEXT] for name, text in sorted(known)[:_MOST_RECORDED]})


def _run(job: Use, figures: list[float], has_a_slot: bool) -> Run:
    queued, made, first, last, holds, deferred, cores, slot_cores, memory, gpus, slot_time, weight = figures
    ended, wall, last_wall = int(job.ended or 0), round(job.wall), round(job.last_wall)
    if not (_EARLIEST < ended < _LATEST and 0 <= wall < _LONGEST_RUN and hypot(*figures) < 1e15):
        raise DamagedError
    if not (wall and has_a_slot):
        return Run(ended, not job.succeeded, None)
    since = made if made > 0 else queued
    wait = int(first - since) if first >= since > 0 and holds <= 0 and deferred <= 0 else None
    # A job may be held long after its last run, and end when it is removed.
    last_start = int(last) if _EARLIEST < last <= ended - last_wall else ended - last_wall
    earliest = last_start - (wall - last_wall)
    cores = cores if cores > 0 else slot_cores if slot_cores > 0 else job.cpus
    if wall > last_wall and weight == cores and slot_time >= last_wall * cores and job.nodes == 1:
        cores = slot_time / wall  # where a slot weighs its cores, this has each run's own
    return Run(
        ended,
        not job.succeeded,
        wait,
        wall,
        last_start,
        last_wall,
        int(first) if ended - _LONGEST_RUN < first < earliest else earliest,
        round(job.evicted + job.held) if job.succeeded else wall,
        cores * job.nodes,
        (gpus if gpus >= 0 else job.gpus) * job.nodes,
        (memory if memory > 0 else job.memory or 0) * job.nodes,
        job.cpu,
        None if job.gpus_used is None else job.gpus_used * job.nodes,
        None if job.peak_memory is None else round(job.peak_memory * job.nodes),
    )
