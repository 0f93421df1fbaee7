"""Enter jobs in a store, each once, and forget single jobs that are old. Call these within a transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from poolwatch.account.days import SUMS, Totals
from poolwatch.account.entries import Entry, Labels, Run

_FORGOTTEN_AT_ONCE = 100_000


def _blanks(count: int) -> str:
    return ", ".join("?" * count)


def _ids_in(store: sqlite3.Connection, table: str, columns: Sequence[str]) -> Callable[..., int]:
    listed, blanks = ", ".join(f'"{name}"' for name in columns), _blanks(len(columns))

    @cache
    def id_of(*values: str) -> int:
        if found := store.execute(f"SELECT id FROM {table} WHERE ({listed}) = ({blanks})", values).fetchone():
            return int(found[0])
        return store.execute(f"INSERT INTO {table} ({listed}) VALUES ({blanks})", values).lastrowid or 0

    return id_of


def enter(store: sqlite3.Connection, entries: Iterable[Entry]) -> int:
    """Gives how many were new."""
    schedd, slot = _ids_in(store, "schedds", ["name"]), _ids_in(store, "slots", ["recorded"])
    label = _ids_in(store, "labels", Labels._fields)
    rows, totals, execute = [], Totals(), store.cursor().execute
    for submitted, cluster, process, labels, recorded, run in entries:
        key = schedd(labels.schedd), submitted, cluster, process
        if execute("INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?)", key).rowcount:
            own = label(*labels)
            rows.append((own, slot(recorded), *run))
            totals.add(own, run)
    store.executemany(f"INSERT INTO jobs VALUES ({_blanks(2 + len(Run._fields))})", rows)
    _add(store, "days", totals)
    return len(rows)


def _add(store: sqlite3.Connection, table: str, totals: Totals) -> None:
    added = ", ".join(f"{name} = {name} + excluded.{name}" for name in SUMS)
    store.executemany(
        f"INSERT INTO {table} VALUES ({_blanks(2 + len(SUMS))}) ON CONFLICT (day, label) DO UPDATE SET {added}",
        ((day[0], label, *sums) for label, day, sums in totals.summed()),
    )
    store.executemany("INSERT OR IGNORE INTO calendar VALUES (?, ?)", {day for _, day in totals})


def forget(store: sqlite3.Connection, before: float) -> bool:
    """Some of the single jobs that ended before then. True once none is left. Their totals and their ids stay."""
    asked = f"SELECT rowid, label, {', '.join(Run._fields)} FROM jobs WHERE ended < ? LIMIT {_FORGOTTEN_AT_ONCE}"
    rows, totals = store.execute(asked, [before]).fetchall(), Totals()
    for _, label, *run in rows:
        totals.add(label, Run._make(run))
    _add(store, "forgotten_days", totals)
    store.executemany("DELETE FROM jobs WHERE rowid = ?", (row[:1] for row in rows))
    return len(rows) < _FORGOTTEN_AT_ONCE
