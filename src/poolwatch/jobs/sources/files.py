"""Cut the files that people save of their jobs into ads: a history, -long, JSON, CSV, or an event log."""

from __future__ import annotations

import gzip
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

from poolwatch.errors import PoolwatchError
from poolwatch.jobs.sources import ad_texts, event_log, events, structured_log, tables

_CHUNK, _WORTH_A_PROCESS = 2**18, 2**24

# The first chunk must show a file's form. A later one is below the size at which malloc maps new pages for each.
_LATER_CHUNK = 2**16

_STRUCTURED_LOG = re.compile(r'\s*[<{\[].*"EventTypeNumber"', re.DOTALL)
_AN_ATTRIBUTE = re.compile(r"^\w+ = ", re.MULTILINE)
_AFTER_A_BANNER, _AFTER_A_BLANK = re.compile(rb"\n\*\*\*.*\n"), re.compile(rb"\n\s*\n")
_EPOCH = re.compile(r"\n\*\*\* (?:EPOCH|SPAWN|INPUT|OUTPUT|CHECKPOINT|COMMON) |\nEpochWriteDate = ")
_TIME = re.compile(rb"\nEnteredCurrentStatus = (\d+)")


class Part(NamedTuple):
    """Of a file, from the start of an ad. Of an event log, one of so many shares of its jobs."""

    path: Path
    start: int = 0
    end: int | None = None
    share: tuple[int, int] = (0, 1)


def _head(path: Path) -> str:
    """Nothing for a pipe, which can be read only once."""
    if not path.is_file():
        return ""
    with _opened(path) as file:
        return file.read(_CHUNK).replace(b"\r\n", b"\n").decode("utf-8-sig", "replace")


@contextmanager
def _opened(path: Path) -> Iterator[BufferedIOBase]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise PoolwatchError(f"{path} cannot be unpacked to its end ({error}): give a whole copy") from error


def is_event_log(path: Path) -> bool:
    return _form_of(_head(path)).endswith("log")


def is_epoch_history(path: Path) -> bool:
    return bool(_EPOCH.search(_head(path)[: 2**16]))


def _form_of(head: str) -> str:
    if _STRUCTURED_LOG.match(head, 0, 2**13):
        return "structured log"
    if events.HEAD.search(head, 0, 2**13):
        return "log"
    if head.lstrip()[:1] in ("[", "{"):
        return "json"
    if "\0" in head[:100] or (head.strip() and not _AN_ATTRIBUTE.search(head)):
        return "csv" if tables.header_in(head) else "unknown"
    return "history" if "\n***" in head else "long"


def parts_of(path: Path, start: int, count: int) -> list[Part]:
    """From about that place on, for as many processes as its size is worth."""
    head, size = _head(path), path.stat().st_size
    form, count = _form_of(head), min(count, (size - start) // _WORTH_A_PROCESS + 1)
    if path.suffix == ".gz":
        return [Part(path)]
    if form == "log":
        return [Part(path, share=(number, count)) for number in range(count)]
    if not head or form not in ("history", "long"):
        return [Part(path)]
    between = _AFTER_A_BANNER if form == "history" else _AFTER_A_BLANK
    starts: list[int] = []
    with path.open("rb") as file:
        for place in (start + number * (size - start) // count for number in range(count)):
            file.seek(place)
            found = between.search(file.read(_CHUNK)) if place else None
            starts += [place + found.end()] if found else [0] * (not starts)
    return [Part(path, begin, end) for begin, end in zip(starts, [*starts[1:], None])]


def ads_in(part: Part, on_read: Callable[[int], None] | None = None) -> Iterator[str]:
    """ad_texts.DAMAGED stands for each piece that could not be read."""
    path, rest = part.path, _chunks(part, None if part.share[0] else on_read)
    head = next(rest, "")
    form, chunks = _form_of(head), chain([head], rest)
    if form.endswith("log"):
        return event_log.ads_in(
            chunks if form == "log" else structured_log.as_plain(head, chunks), path.name, part.share
        )
    if form in ("json", "csv"):
        header = tables.header_in(head) if form == "csv" else None
        rows = tables.rows_in(header, rest) if header else tables.objects_in(chunks)
        return (ad_texts.of_values(tables.typed(row)) if row else ad_texts.DAMAGED for row in rows)
    if form == "unknown" and not part.start:
        raise holds_no_jobs(path)
    return ad_texts.of_history(chunks) if form == "history" else ad_texts.of_long(chunks)


def any_ads_in(path: Path) -> Iterator[str]:
    """Of jobs or of slots, which differ so much in length that a short last ad is no sign of damage."""
    rest = _chunks(Part(path), None)
    head = next(rest, "")
    if (form := _form_of(head)) == "json":
        return (ad_texts.of_values(row) if row else ad_texts.DAMAGED for row in tables.objects_in(chain([head], rest)))
    if form != "long":
        raise PoolwatchError(
            f"{path} holds no ads that can be read: give what condor_status or condor_q prints with -long or -json,"
            " as UTF-8, plain or in a .gz"
        )
    return ad_texts.of_long(chain([head], rest, ["\n\n"]))


def users_in(paths: Iterable[Path]) -> list[str]:
    """With a domain and without, as the ads have them."""
    named = re.compile(r'\n(?:Owner|User) = "(.*)"')
    return sorted({user for path in paths for text in ads_in(Part(path)) for user in named.findall(text)})


def holds_no_jobs(path: object) -> PoolwatchError:
    return PoolwatchError(
        f"{path} holds no job that can be read: give a history file, an event log, what condor_history -long or -json"
        " prints, or CSV with ClusterId, ProcId and JobStatus among its columns, as UTF-8, plain or in a .gz"
    )


def _chunks(part: Part, on_read: Callable[[int], None] | None) -> Iterator[str]:
    """Each ends with a line, so that no character is cut in two."""
    left = float("inf") if part.end is None else part.end - part.start
    sizes = chain([_CHUNK], repeat(_LATER_CHUNK))
    with _opened(part.path) as file:
        if part.start:
            file.seek(part.start)
        while left > 0 and (chunk := file.read(int(min(next(sizes), left)))):
            chunk += file.readline(_CHUNK) if len(chunk) < left else b""
            left -= len(chunk)
            if on_read:
                on_read(len(chunk))
            yield (chunk.replace(b"\r\n", b"\n") if b"\r" in chunk else chunk).decode("utf-8-sig", "replace")


def offset_of(path: Path, moment: float) -> int:
    """In a history, a place before every job that ended after that moment. Jobs enter it nearly in order."""
    low, high = 0, path.stat().st_size
    with path.open("rb") as file:
        while high - low > _CHUNK:
            file.seek(middle := (low + high) // 2)
            latest = max(map(int, _TIME.findall(file.read(2**18))), default=moment)
            low, high = (middle, high) if latest < moment else (low, middle)
    return low
