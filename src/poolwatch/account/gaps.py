"""Narrow a store's gaps by the histories that are imported."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from poolwatch.account import store
from poolwatch.account.entries import Entry

_SHORTEST_HOLE = 10


class Gap(NamedTuple):
    schedd: str
    begins: int
    ends: int
    noticed: int


class Stretch(NamedTuple):
    """One file's part of a history."""

    first: int
    last: int
    lull: int  # the longest time between two of its jobs within the gap


def of(opened: sqlite3.Connection) -> list[Gap]:
    return list(map(Gap._make, opened.execute("SELECT * FROM gaps")))


class File:
    """When its jobs ended, as far as that bears on the gaps."""

    def __init__(self, gaps: Iterable[Gap]) -> None:
        self._ends = {gap: set[int]() for gap in gaps}
        self._has_new_jobs = False

    def note(self, entries: Sequence[Entry], added: int) -> None:
        self._has_new_jobs |= added > 0
        for gap, ends in self._ends.items():
            own = (each.run.ended for each in entries if each.labels.schedd == gap.schedd)
            ends.update(min(max(ended, gap.begins - 1), gap.ends + 1) for ended in own)

    def stretch(self, gap: Gap) -> Stretch | None:
        """The jobs at a gap's very edges may be those that the store had all along."""
        ends = self._ends[gap]
        within = sorted(each for each in ends if gap.begins <= each <= gap.ends)
        if not any(self._has_new_jobs or gap.begins < each < gap.ends for each in within):
            return None
        return Stretch(min(ends), max(ends), max((b - a for a, b in zip(within, within[1:])), default=0))


def holes(gap: Gap, stretches: Sequence[Stretch]) -> Iterator[Gap]:
    """Nothing marks two files as neighbours, so a pause like those within them is taken for no loss."""
    reached, pause = gap.begins, max(_SHORTEST_HOLE, *(2 * each.lull for each in stretches))
    for first, last, _ in [*sorted(stretches), (gap.ends, gap.ends, 0)]:
        if first - reached > pause:
            yield gap._replace(begins=reached, ends=first)
        reached = max(reached, last)


def narrow(opened: sqlite3.Connection, gaps: Iterable[Gap], files: Sequence[File]) -> None:
    with store.transaction(opened):
        for gap in gaps:
            if stretches := [stretch for file in files if (stretch := file.stretch(gap))]:
                opened.execute("DELETE FROM gaps WHERE (schedd, begins, ends, noticed) = (?, ?, ?, ?)", gap)
                opened.executemany("INSERT INTO gaps VALUES (?, ?, ?, ?)", holes(gap, stretches))
