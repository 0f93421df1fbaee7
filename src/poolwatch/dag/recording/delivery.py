"""Put the samples that came home in a job's attributes into that job's files."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from poolwatch.dag.stored import record, samples
from poolwatch.sampler import layout

ATTRIBUTES = [*layout.START_ATTRIBUTES, *layout.TOOL_ATTRIBUTES]

# A job can set these attributes to anything, so whatever does not unpack is passed over.
_LARGEST_UNPACKED = 2**21


def deliver(folder: Path, job_id: str, values: Sequence[str | None]) -> None:
    """`values` are those of ATTRIBUTES. It may be repeated, and writes only what is new."""
    own, starts = folder / layout.folder_of(job_id), len(layout.START_ATTRIBUTES)
    for name, content in filter(None, (_unpacked(job_id, [value]) for value in values[:starts] if value)):
        path = own / name
        if news := later_lines(list(record.lines_of(path)) if path.exists() else [], content):
            own.mkdir(parents=True, exist_ok=True)
            record.append_lines(path, news)
    count = (values[starts] or "").partition(":")[0]
    if count.isdecimal() and (tool := _unpacked(job_id, values[starts:][: int(count)])):
        directory = (own / tool[0]).with_suffix(".tool")
        for name, data in _tool_files(tool[1]):
            if not (directory / name).exists() or (directory / name).read_bytes() != data:
                directory.mkdir(parents=True, exist_ok=True)
                (directory / name).write_bytes(data)


def _unpacked(job_id: str, parts: Sequence[str | None]) -> tuple[str, bytes] | None:
    """The name of one of this job's files, and what follows it."""
    inflate = zlib.decompressobj()
    try:
        packed = base64.b64decode("".join((part or "").partition(":")[2] for part in parts))
        name, _, content = inflate.decompress(packed, _LARGEST_UNPACKED).partition(b"\n")
        match = samples.FILE_NAME.fullmatch(name.decode())
    except (ValueError, zlib.error):
        return None
    return (match[0], content) if inflate.eof and match and match["job"] == job_id and len(name) < 200 else None


def later_lines(stored: Sequence[object], content: bytes) -> list[object]:
    """The samples that are later than those stored, and the header, notes and end where they are not stored yet."""
    came = list(_json_lines(content))
    columns = samples.columns_of(samples.header_of([*stored, *came]))
    last = max((sample["seconds"] for line in stored if (sample := samples.as_sample(line, columns))), default=-1)

    def is_new(line: object) -> bool:
        sample = samples.as_sample(line, columns)
        return sample["seconds"] > last if sample else isinstance(line, dict) and line not in stored

    return list(filter(is_new, came))


def _json_lines(content: bytes) -> Iterator[object]:
    for text in content.splitlines():
        with suppress(ValueError, RecursionError):
            yield json.loads(text)


def _tool_files(content: bytes) -> Iterator[tuple[str, bytes]]:
    while content:
        heading, _, content = content.partition(b"\n")
        size, _, name = heading.decode(errors="replace").partition(" ")
        if not size.isdecimal() or len(size) > 9:
            return
        if name.isprintable() and name.strip(".") and "/" not in name and len(name.encode()) < 250:
            yield name, content[: int(size)]
        content = content[int(size) :]
