"""A finished job's totals, as one text in the record. A large report then need not open a file for each job."""

from __future__ import annotations

import json
from collections.abc import Sequence

from poolwatch.dag.stored import record, samples
from poolwatch.dag.stored.samples import Start

_COLUMNS = (
    *("seconds", "cpu_seconds", "peak_rss_bytes", "peak_memory_bytes", "peak_disk_bytes", "read_bytes"),
    *("written_bytes", "gpus_used", "peak_gpu_memory_bytes"),
)


def of_starts(starts: Sequence[Start]) -> str | None:
    """None where a node may still be writing, or where there is more to tell than figures."""
    if not starts or any(each.notes or each.tool_output or not (each.ended or each.is_prompt) for each in starts):
        return None
    rows = [
        [
            *(each.host, each.memory_source, each.ended, each.lower_bounds[1], each.started, samples.busiest(each)),
            *map(each.rows[-1].get, _COLUMNS),
        ]
        for each in starts
    ]
    return json.dumps(rows, separators=(",", ":"))


def as_starts(text: str) -> list[Start]:
    """Each has only its last sample. None at all where the text is damaged."""
    try:
        return [_start(*row) for row in json.loads(text)]
    except (ValueError, TypeError, RecursionError):
        return []


def _start(
    host: str, source: str | None, ended: bool, short: list[str], started: float, busiest: float | None, *cells: float
) -> Start:
    last = {name: cell for name, cell in zip(_COLUMNS, cells) if cell is not None}
    if not record.are_numbers([started, busiest or 0, last.get("seconds"), *last.values()]):
        raise ValueError
    source = source if source in samples.MEMORY_SOURCES else None
    return Start(started, str(host), [last], ended, (), None, source, True, (0, tuple(map(str, short))), busiest)
