"""Read the sampler's files. There is one for each start of a job."""

from __future__ import annotations

import codecs
import json
import os
import re
import sys
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from poolwatch.dag.stored import record
from poolwatch.sampler.layout import SECOND_COPY, folder_of

# By column name. It always has `seconds`, and lacks whatever was not measured.
Sample = dict[str, float]

# For a file whose header names none, or is lost.
_FIRST_COLUMNS = ["seconds", "cpu_seconds", "rss_bytes", "peak_rss_bytes", "read_bytes", "written_bytes", "processes"]

MEMORY_SOURCES = ("cgroup", "proportional")

FILE_NAME = re.compile(r"(?P<start>[^/\0]*\.(?P<job>\d+\.\d+)\.\d+-\d+)\.jsonl(\.b)?", re.ASCII)
_OTHER_LINE, _SAMPLE_LINE = re.compile(rb"\{.*"), re.compile(rb"\n(\[.*)")


class Start(NamedTuple):
    started: float
    host: str
    rows: list[Sample]
    ended: bool = False
    notes: Sequence[str] = ()
    tool_output: str | None = None
    memory_source: str | None = None
    is_prompt: bool = False  # each new peak was sent at once, so a sampler that was killed with its job missed none
    lower_bounds: tuple[float, Sequence[str]] = (0, ())  # since when, and the columns that may fall short
    busiest: float | None = None  # where its curve is not at hand


def summed(starts: Sequence[Start]) -> Sample:
    """For the columns that count up through each start. One that any start lacks is unknown, as in the next two."""
    return _of_lasts(starts, sum)


def highest(starts: Sequence[Start]) -> Sample:
    """For the columns that hold the peak so far. Only a start's last sample is sure to be unrounded."""
    return _of_lasts(starts, max)


def peak(starts: Sequence[Start], column: str) -> float | None:
    """Of a column that rises and falls."""
    values = [[row[column] for row in start.rows if column in row] for start in starts]
    return max(map(max, values)) if values and all(values) else None


def _of_lasts(starts: Sequence[Start], combined: Callable[[list[float]], float]) -> Sample:
    if len(starts) < 2:
        return starts[0].rows[-1] if starts else {}
    lasts = [start.rows[-1] for start in starts]
    return {name: combined([row[name] for row in lasts]) for name in lasts[0] if all(name in row for row in lasts)}


def busiest(start: Start) -> float | None:
    """The most cores that it used for a twentieth of its time."""
    if len(start.rows) == 1:
        return start.busiest
    points = [(row["seconds"], row["cpu_seconds"]) for row in start.rows if "cpu_seconds" in row]
    stretch, rates = max(start.rows[-1]["seconds"] / 20, 2), []
    since, cpu_then = points[0] if points else (0, 0)
    for seconds, cpu in points:
        if seconds - since >= stretch:
            rates.append(round((cpu - cpu_then) / (seconds - since), 2))
            since, cpu_then = seconds, cpu
    return max(rates, default=None)


def folder(dag: Path, job: record.Job) -> Path:
    """Of the job's submission. By its last name only, so that a DAG's directory can be moved or copied elsewhere."""
    return record.data_directory(dag) / Path(job.get("samples", "")).name / "samples"


class Finder:
    """Finds a job's files: in its own folder, or with all the others where the first release put them."""

    def __init__(self, dag: Path) -> None:
        self._dag = dag
        self._submissions: dict[str, tuple[str, dict[str, list[str]]]] = {}

    def starts(self, job_id: str, job: record.Job, most_rows: int) -> list[Start]:
        """A file that was copied has the same start as its original, and counts once."""
        if "samples" not in job or not re.fullmatch(r"\d+\.\d+", job_id, re.ASCII):
            return []
        if job["samples"] not in self._submissions:
            top = str(folder(self._dag, job))
            self._submissions[job["samples"]] = top, _files_in(top)
        top, loose = self._submissions[job["samples"]]
        files = [*loose.get(job_id, ()), *_files_in(f"{top}/{folder_of(job_id)}").get(job_id, ())]
        paths = dict.fromkeys(file.removesuffix(SECOND_COPY) for file in files if not file.endswith(".tool"))
        found = [start for path in paths if (start := read(path, most_rows, files))]
        if len(found) < 2:
            return found
        found.sort(key=lambda start: (start.started, start.rows[-1]["seconds"], start.ended))
        return list({(start.started, start.host): start for start in found}.values())


def _files_in(directory: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    try:
        names = os.listdir(directory)  # noqa: PTH208 - pathlib is several times as slow
    except (OSError, ValueError):
        return found
    for name in names:
        if match := FILE_NAME.fullmatch(name[:-5] + ".jsonl" if name.endswith(".tool") else name):
            found.setdefault(match["job"], []).append(f"{directory}/{name}")
    return found


def _parsed(lines: list[bytes]) -> list[Any]:
    """One call to the parser is several times as fast as one for each line, where no line is damaged."""
    with suppress(ValueError, RecursionError):
        whole: list[Any] = json.loads("[" + b",".join(lines).decode() + "]")
        return whole
    return [each for line in lines for each in _parsed([line])] if len(lines) > 1 else []


def header_of(lines: Iterable[object]) -> dict[str, Any]:
    return next((line for line in lines if isinstance(line, dict) and "format" in line), {})


def columns_of(header: dict[str, Any]) -> list[str]:
    """None at all where they are damaged, since no cell could then be told from another."""
    names = header.get("columns", _FIRST_COLUMNS)
    is_sound = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return names if is_sound and len(set(names)) == len(names) else []


def as_sample(line: object, columns: Sequence[str]) -> Sample | None:
    """None for a line that is damaged, has no time, or is no sample."""
    if not isinstance(line, list) or len(line) < len(columns):
        return None
    sample = {name: cell for name, cell in zip(columns, line) if cell is not None}
    return sample if "seconds" in sample and record.are_numbers(sample.values()) else None


def read(path: Path | str, most_rows: int, beside: Container[str] | None = None) -> Start | None:
    """Of a start's two files, one may have the finer curve and the other the later totals."""
    name = str(path)
    beside = [str(each) for each in Path(path).parent.iterdir()] if beside is None else beside
    tool = directory if (directory := name.removesuffix(".jsonl") + ".tool") in beside else None
    copies = (copy for copy in (name, name + SECOND_COPY) if copy in beside)
    first, second, *_ = [*(_read_one(copy, most_rows, tool) for copy in copies), None, None]
    if not first or not second:
        return first or second
    later = [row for row in second.rows if row["seconds"] > first.rows[-1]["seconds"]]
    notes = list(dict.fromkeys([*first.notes, *second.notes]))
    return first._replace(
        rows=[*first.rows, *later],
        ended=first.ended or second.ended,
        notes=notes,
        is_prompt=second.is_prompt,
        lower_bounds=max(first.lower_bounds, second.lower_bounds),
    )


def _read_one(path: str, most_rows: int, tool: str | None) -> Start | None:
    """None for a file with no header or no sample. The last sample is kept, and others evenly up to `most_rows`."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            content = file.read().removeprefix(codecs.BOM_UTF8)
    except OSError:
        return None
    others = [line for line in _parsed(_OTHER_LINE.findall(content)) if type(line) is dict]
    header = header_of(others)
    record.check_format(path, header)
    rows = _rows(content, columns_of(header), most_rows)
    if not rows or not record.is_number(header.get("started")):
        return None
    return Start(
        header["started"],
        sys.intern(str(header.get("host"))),
        rows,
        any(line.get("ended") for line in others),
        [str(line["note"]) for line in others if "note" in line],
        tool,
        header["memory"] if header.get("memory") in MEMORY_SOURCES else None,
        header.get("prompt") is True,
        max(map(_lower_bounds, others)),
    )


def _rows(content: bytes, columns: Sequence[str], most: int) -> list[Sample]:
    """Only the lines that are kept are parsed."""
    end, last = len(content), None
    while not last and (end := content.rfind(b"\n[", 0, end)) >= 0:
        line = content[end + 1 :].partition(b"\n")[0]
        last = next((as_sample(each, columns) for each in _parsed([line])), None)
    if not last or most == 1:
        return [last] if last else []
    earlier = _SAMPLE_LINE.findall(content, 0, end)
    step = -(-(len(earlier) + 1) // most)
    kept = _parsed(earlier[len(earlier) % step :: step])
    return [*(sample for line in kept if (sample := as_sample(line, columns))), last]


def _lower_bounds(line: dict[str, Any]) -> tuple[float, Sequence[str]]:
    names = line.get("lower_bounds")
    is_sound = isinstance(names, list) and record.is_number(line.get("seconds"))
    return (line["seconds"], tuple(map(str, line["lower_bounds"]))) if is_sound else (0, ())
