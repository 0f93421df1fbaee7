"""Add up a store's jobs over a period, by any keys."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from poolwatch.account import days
from poolwatch.account.days import SUMS, Totals
from poolwatch.account.entries import Labels, Run

PERIODS = {"day": "%Y-%m-%d", "month": "%Y-%m", "year": "%Y"}
KEYS = (*PERIODS, *Labels._fields)

Key = tuple[str, ...]  # a value for each key that was asked for, and last the model of the GPUs, for their rate

_AT_ONCE = 50_000


class Question(NamedTuple):
    by: Sequence[str]
    since: float = 0
    until: float = 2**62
    group: str | None = None


class Summer:
    def __init__(self, store: sqlite3.Connection, question: Question, spellings: dict[str, str]) -> None:
        """HTCondor takes a group's name in any case. `spellings` has the first that was met, in any store."""
        self._store, self._question = store, question
        labels = {row[0]: Labels._make(row[1:]) for row in store.execute("SELECT * FROM labels ORDER BY id")}
        self._labels = {
            number: each._replace(group=spellings.setdefault(each.group.lower(), each.group))
            for number, each in labels.items()
        }
        self._recorded = [name.lower() for name in question.by if name not in KEYS]
        self._slot = lru_cache(maxsize=2**14)(self._read_slot)
        self._key = lru_cache(maxsize=2**14)(self._make_key)
        self.first_day: int | None = None
        # Of the jobs that are no longer kept singly, the days were cut in another zone, or the slots are unknown.
        self.is_rough = False

    def rows(self) -> Iterator[tuple[Key, list[float]]]:
        """The totals of whole days serve, if those are this zone's days and no attribute of a slot is asked for."""
        calendar = self._store.execute("SELECT day, next_day FROM calendar ORDER BY day").fetchall()
        self.first_day = calendar[0][0] if calendar else None
        if not self._recorded and all(days.day_of(day[0]) == day for day in calendar):
            yield from self._of_days("days", calendar)
            return
        for row in self._of_days("forgotten_days", calendar):
            self.is_rough = True
            yield row
        yield from self._of_single_jobs()

    def _of_days(self, table: str, calendar: Sequence[tuple[int, int]]) -> Iterator[tuple[Key, list[float]]]:
        """A day of another zone goes with the one that has its noon."""
        finest = next((form for name, form in PERIODS.items() if name in self._question.by), "")
        spans: dict[str, list[tuple[int, int]]] = {}
        for day, next_day in dict(calendar).items():
            if self._question.since <= (noon := (day + next_day) // 2) < self._question.until:
                spans.setdefault(time.strftime(finest, time.localtime(noon)), []).append((day, noon))
        sums = ", ".join(f"total({name})" for name in SUMS)
        asked = f"SELECT label, {sums} FROM {table} WHERE day BETWEEN ? AND ? GROUP BY label"
        for span in spans.values():
            for label, *figures in self._store.execute(asked, (span[0][0], span[-1][0])):
                if key := self._key(span[0][1], label, ()):
                    yield key, figures

    def _of_single_jobs(self) -> Iterator[tuple[Key, list[float]]]:
        since, until = self._question.since, self._question.until
        asked = f"SELECT label, slot, {', '.join(Run._fields)} FROM jobs WHERE ended >= ? AND first_start < ?"
        cursor = self._store.execute(asked, (since, until))
        while rows := cursor.fetchmany(_AT_ONCE):
            totals = Totals()
            for label, slot, *run in rows:
                totals.add((label, self._slot(slot) if self._recorded else ()), Run._make(run))
            for (label, values), day, figures in totals.summed():
                if since <= day[0] < until and (key := self._key(day[0], label, values)):
                    yield key, figures

    def _read_slot(self, slot: int) -> tuple[str, ...]:
        recorded = json.loads(self._store.execute("SELECT recorded FROM slots WHERE id = ?", [slot]).fetchone()[0])
        return tuple(recorded.get(name, "") for name in self._recorded)

    def _make_key(self, moment: int, label: int, values: tuple[str, ...]) -> Key | None:
        labels, group = self._labels[label], (self._question.group or "").lower()
        if group and not f"{labels.group.lower()}.".startswith(f"{group}."):
            return None
        periods = {name: time.strftime(form, time.localtime(moment)) for name, form in PERIODS.items()}
        known = {**dict(zip(self._recorded, values)), **labels._asdict(), **periods}
        return (*(known.get(name.lower(), "") for name in self._question.by), labels.gpu_model)

    def recorded_names(self) -> set[str]:
        return {name for (text,) in self._store.execute("SELECT recorded FROM slots") for name in json.loads(text)}
