"""Read the sampler's files. There is one for each start of a job."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from poolwatch.dag import record

SECONDS, CPU, RSS, PEAK_RSS, READ, WRITTEN, PROCESSES = range(7)

_NAME = re.compile(r".*\.(\d+\.\d+)\.\d+-\d+\.jsonl")
_READ_WHOLE_BELOW = 2**22


@dataclass(frozen=True)
class Start:
    started: float
    host: str
    rows: list[list[float]]
    ended: bool
    notes: list[str]
    tool_output: str | None


def index(directory: Path) -> dict[str, list[Path]]:
    """By job id."""
    found: dict[str, list[Path]] = {}
    with suppress(OSError, ValueError):
        for name in os.listdir(directory):  # noqa: PTH208 - there may be 100,000
            if match := _NAME.fullmatch(name):
                found.setdefault(match[1], []).append(directory / name)
    return found


def _lines(path: Path) -> list[Any]:
    """One call to the parser is several times as fast as one for each line, where no line is damaged."""
    with suppress(ValueError, RecursionError):
        if path.stat().st_size < _READ_WHOLE_BELOW:
            whole: list[Any] = json.loads(b"[" + path.read_bytes().rstrip().replace(b"\n", b",") + b"]")
            return whole
    return list(record.lines_of(path))


def is_sample(row: object) -> bool:
    return isinstance(row, list) and len(row) > PROCESSES and all(map(record.is_number, row))


def read(path: Path, most_rows: int) -> Start | None:
    """Samples that came through a starter are in two files, and the later may be damaged."""
    tool = path.with_suffix(".tool")
    copies = (_read_one(copy, most_rows, tool) for copy in (path, path.with_suffix(".jsonl.b")))
    return max(filter(None, copies), key=lambda start: (start.rows[-1][SECONDS], start.ended), default=None)


def _read_one(path: Path, most_rows: int, tool: Path) -> Start | None:
    """None for a file with no header or no sample. The last sample is kept, and others evenly up to `most_rows`."""
    try:
        lines = _lines(path)
    except OSError:
        return None
    rows = [line for line in lines if type(line) is list]
    others = [line for line in lines if type(line) is dict]
    header = next((line for line in others if "format" in line), {})
    record.check_format(path, header)
    while rows and not is_sample(rows[-1]):
        rows.pop()
    if not rows or not record.is_number(header.get("started")):
        return None
    step = -(-len(rows) // most_rows)
    return Start(
        header["started"],
        str(header.get("host")),
        list(filter(is_sample, rows[::-step][::-1])),
        any(line.get("ended") for line in others),
        [str(line["note"]) for line in others if "note" in line],
        str(tool) if tool.exists() else None,
    )
