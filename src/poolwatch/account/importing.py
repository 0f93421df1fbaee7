"""Take archived histories into a store. A part is entered whole or not at all, so any import can be repeated."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from poolwatch.account import booking, gaps, store
from poolwatch.account.entries import Batch, Entry, Reader, Run
from poolwatch.errors import PoolwatchError
from poolwatch.jobs.sources import files
from poolwatch.jobs.sources.files import Part
from poolwatch.workers import Failure, Workers

_MOST_PROCESSES, _A_DAY, _AT_ONCE, _FIRST_FEW = 4, 86400, 20_000, 200
_PART = 2**26

Sent = tuple[list[tuple[tuple[Any, ...], tuple[Any, ...]]], int, int]
_new = tuple.__new__


def run(paths: Sequence[Path], target: Path) -> dict[str, int]:
    reader, counts = Reader(), Counter[str]()
    for path in paths:
        _refuse_if_unfit(path, reader)
    store.create(target)
    with store.opened(target, to_write=True) as opened:
        known_gaps = gaps.of(opened)
        read = {path: gaps.File(known_gaps) for path in paths}
        for path, batch in ((file, each) for file in paths for each in _batches(file, reader)):
            with store.transaction(opened):
                added = booking.enter(opened, batch.entries)
            counts.update(added=added, known=len(batch.entries) - added, damaged=batch.damaged)
            counts.update(unfinished=batch.unfinished)
            read[path].note(batch.entries, added)
        gaps.narrow(opened, known_gaps, list(read.values()))
    return {name: counts[name] for name in ("added", "known", "damaged", "unfinished")}


def _refuse_if_unfit(path: Path, reader: Reader) -> None:
    """A pipe can be read only once."""
    if not path.is_file():
        path.stat()
        if path.is_dir():
            raise PoolwatchError(f"{path} is a folder: name its files, as with {path}/history*")
    elif files.is_epoch_history(path) or files.is_event_log(path):
        raise PoolwatchError(f"{path} has runs or events, and not each job's totals: give the schedd's HISTORY files")
    elif (first := reader.batch(islice(files.ads_in(Part(path)), _FIRST_FEW))).damaged and not first.entries:
        raise files.holds_no_jobs(path)


def _batches(path: Path, reader: Reader) -> Iterator[Batch]:
    """Other processes parse the parts of a large file, while this one enters them."""
    parts = files.parts_of(path, 0, path.stat().st_size // _PART + 1)
    if len(parts) < 2:
        ads = files.ads_in(Part(path))
        while any(batch := reader.batch(islice(ads, _AT_ONCE))):
            yield batch
        return
    workers: Workers[None, Sent] = Workers(_A_DAY, time.monotonic() + _A_DAY)
    waiting = (partial(_of_part, part, reader) for part in parts)
    for call in islice(waiting, min(os.cpu_count() or 1, _MOST_PROCESSES)):
        workers.add(None, call)
    while workers.busy:
        for _, parsed in workers.collect():
            if isinstance(parsed, Failure):
                raise PoolwatchError(parsed.reason)
            for call in islice(waiting, 1):
                workers.add(None, call)
            workers.start()
            entries, damaged, unfinished = parsed
            yield Batch([_new(Entry, (*own, _new(Run, run))) for own, run in entries], damaged, unfinished)


def _of_part(part: Part, reader: Reader) -> Sent:
    """Plain tuples are pickled several times as fast as named ones."""
    entries, damaged, unfinished = reader.batch(files.ads_in(part))
    return [(entry[:-1], tuple(entry.run)) for entry in entries], damaged, unfinished
