"""The record of a DAG: a file of JSON lines beside it, only ever appended to."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from poolwatch.errors import PoolwatchError

FORMAT = 1
LARGEST_FILE = 2**31
_SUFFIX = ".poolwatch.jsonl"

Job = dict[str, Any]

_TEXT_KEYS = ("node", "host", "hold_reason", "unwrapped", "samples", "submit_file", "executable", "error_file")
_NUMBER_KEYS = (
    *("dagman", "status", "universe", "submitted", "started", "changed", "starts", "exit_code", "exit_signal"),
    *("request_cpus", "request_memory_mb", "cpu_seconds", "rss_kib", "final"),
    *("request_disk_kib", "request_gpus", "disk_kib", "gpus_used", "gpu_memory_mb", "measured", "nodes"),
)
_TEXT, _NUMBERS = ({key: key for key in keys} for keys in (_TEXT_KEYS, _NUMBER_KEYS))
_PACKED = tuple(dict.fromkeys(("node", "dagman", "universe", *_TEXT_KEYS, *_NUMBER_KEYS, "totals", "readings")))
READING = ("started", "measured", "cpu_seconds", "rss_kib", "disk_kib", "gpus_used")


@dataclass
class Run:
    """One submission of the DAG."""

    cluster: int
    jobs: dict[str, Job] = field(default_factory=dict)  # by id, with DAGMan's own among them
    history_read_to: str | None = None
    packed: dict[str, tuple[Any, ...]] = field(default_factory=dict)  # the same, as a report holds them
    ended: bool = False
    damaged_lines: int = 0  # among its own, or next to them


def dag_named(given: Path) -> Path:
    """Also by the name of a file beside it, which a shell's completion offers."""
    name = re.sub(r"(?<=.)\.(poolwatch(\.jsonl)?|dagman\.(out|log)|condor\.sub|nodes\.log)$", "", given.name)
    return given.with_name(name)


def path_for(dag: Path) -> Path:
    return dag.with_name(dag_named(dag).name + _SUFFIX)


def data_directory(dag: Path) -> Path:
    return path_for(dag).with_suffix("")


def is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool) and abs(value) < 1e18


def are_numbers(values: Iterable[Any]) -> bool:
    return not [each for each in values if type(each) not in (int, float) or not -1e18 < each < 1e18]


def unpacked(packed: tuple[Any, ...]) -> Job:
    return {key: value for key, value in zip(_PACKED, packed) if value is not None}


def lines_of(path: Path) -> Iterator[Any]:
    """None for a line that is cut off or damaged."""
    if path.stat().st_size > LARGEST_FILE:
        raise PoolwatchError(f"{path} is over the limit of {LARGEST_FILE >> 30} GiB: move it away to start a new one")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while lines := file.readlines(2**18):
            yield from _parsed(lines)


def _parsed(lines: list[str]) -> list[Any]:
    """One call to the parser is twice as fast as one for each line, where no line is damaged."""
    with suppress(ValueError, RecursionError):
        whole: list[Any] = json.loads(f"[{','.join(lines)}]")
        if len(whole) == len(lines):
            return whole
    if len(lines) == 1:
        return [None if lines[0].strip() else {}]
    return [each for line in lines for each in _parsed([line])]


def check_format(path: Path | str, line: dict[str, Any]) -> None:
    if line.get("format", FORMAT) != FORMAT:
        raise PoolwatchError(
            f"{path} is of format {line['format']}, and this release reads {FORMAT}: upgrade poolwatch"
        )


def read(path: Path, packs: bool = False) -> list[Run]:
    """A packed job takes half the memory, and begins with its node, its DAGMan and its universe."""
    runs: dict[int, Run] = {}
    run, damaged = Run(0), 0
    for line in lines_of(path):
        if type(line) is dict and type(line.get("run")) is int:
            if line["run"] != run.cluster or not runs:
                run = runs.setdefault(line["run"], Run(line["run"]))
                run.damaged_lines += damaged
            damaged = 0
            take(run, line, packs)
        elif type(line) is dict and ("format" in line or not line):
            check_format(path, line)
        else:
            damaged, run.damaged_lines = damaged + 1, run.damaged_lines + 1
    for run in runs.values() if packs else ():
        run.packed.update((job_id, tuple(map(job.get, _PACKED))) for job_id, job in run.jobs.items())
        run.jobs.clear()
    return list(runs.values())


def take(run: Run, line: dict[str, Any], packs: bool = False) -> None:
    job_id = line.get("job")
    if type(job_id) is str and len(job_id) < 30 and job_id.replace(".", "", 1).isdecimal():
        job = run.jobs.get(job_id)
        if job is None:
            job = run.jobs[sys.intern(job_id)] = unpacked(run.packed.pop(job_id)) if job_id in run.packed else {}
        _update(job, line)
        if packs and "final" in job:
            run.packed[sys.intern(job_id)] = tuple(map(run.jobs.pop(job_id).get, _PACKED))
    if type(line.get("history_read_to")) is str:
        run.history_read_to = line["history_read_to"]
    run.ended = run.ended or line.get("ended") is True


def _update(job: Job, line: dict[str, Any]) -> None:
    """The job also keeps each of HTCondor's earlier reports of its use, under `readings`.

    Its keys and texts are shared with other jobs, which halves the memory of a large record.
    """
    for key, value in line.items():
        kind = type(value)
        if (kind is int or kind is float) and key in _NUMBERS and -1e18 < value < 1e18:
            job[_NUMBERS[key]] = value
        elif kind is str and key in _TEXT:
            job[_TEXT[key]] = sys.intern(value)
        elif kind is str and key == "totals":
            job["totals"] = value
        elif value is None:
            job.pop(key, None)
    if "measured" in line and "measured" in job and "started" in job and "totals" not in job:
        job.setdefault("readings", []).append(tuple(map(job.get, READING)))


def append(path: Path, lines: Sequence[dict[str, Any]]) -> None:
    append_lines(path, lines, header=[{"format": FORMAT}])


def append_lines(path: Path, lines: Sequence[object], header: Sequence[object] = ()) -> None:
    """In one write. A line that a full disk cut off is ended first, and may have been the header."""
    with path.open("a+b") as file:
        size = file.tell()
        cut_off = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
        whole = lines if size and not cut_off else [*header, *lines]
        file.write(("\n" * cut_off + "".join(json.dumps(line) + "\n" for line in whole)).encode())
