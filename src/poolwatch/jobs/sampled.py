"""What the sampler measured of a job, from the attributes in which its samples came home."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from poolwatch.sampler.layout import START_ATTRIBUTES

_FIRST, *_LATER = START_ATTRIBUTES
_JOINED = "".join(f', " ", {name} ?: ""' for name in _LATER)
EXPRESSION = f"isString({_FIRST}) ? strcat({_FIRST}{_JOINED}) : undefined"

# A job can set these attributes to anything, so whatever does not unpack is passed over.
_LARGEST_UNPACKED, _LARGEST_FIGURE = 2**21, 1e18
_MIB = 2**20


class Sampled(NamedTuple):
    """One start. Sizes are in MiB, and what is unknown is None."""

    started: float
    seconds: float
    cpu: float | None
    peak_memory: float | None
    summed_memory: float | None  # the peak of the sum of its resident sets, where it had no cgroup
    peak_disk: float | None
    lower_bounds: Sequence[str]  # the columns that may fall short


def unpacked(parts: Iterable[str | None]) -> tuple[str, bytes] | None:
    """The name of a file, and its content."""
    inflate = zlib.decompressobj()
    try:
        packed = base64.b64decode("".join((part or "").partition(":")[2] for part in parts))
        name, _, content = inflate.decompress(packed, _LARGEST_UNPACKED).partition(b"\n")
        return (name.decode(), content) if inflate.eof else None
    except (ValueError, zlib.error):
        return None


def starts(values: Iterable[str | None]) -> list[Sampled]:
    """The earliest first. A job keeps its last four."""
    return sorted(_starts(values), key=lambda start: start.started)


def _starts(values: Iterable[str | None]) -> Iterator[Sampled]:
    for _, content in filter(None, (unpacked([value]) for value in values if value)):
        lines = content.splitlines()
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            header, *notes = (json.loads(line) for line in lines if line.startswith(b"{"))
            last = dict(zip(header["columns"], json.loads([line for line in lines if line.startswith(b"[")][-1])))
            short = [str(name) for note in notes for name in note.get("lower_bounds", ())]
            summed = last.get("peak_rss_bytes") if header.get("memory") == "proportional" else None
            sizes = (
                _figure(each, _MIB) for each in (last.get("peak_memory_bytes"), summed, last.get("peak_disk_bytes"))
            )
            began, seconds, cpu = (
                _figure(each, 1) for each in (header["started"], last["seconds"], last["cpu_seconds"])
            )
            yield Sampled(began or 0, seconds or 0, cpu, *sizes, short)  # type: ignore[call-arg,arg-type]


def _figure(value: Any, unit: int) -> float | None:  # noqa: ANN401
    if value is not None and not 0 <= value < _LARGEST_FIGURE:
        raise ValueError
    return None if value is None else value / unit


def peak_memory(found: Iterable[Sampled]) -> float | None:
    return max(filter(None, (start.peak_memory for start in found)), default=None)
