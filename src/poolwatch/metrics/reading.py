"""Turn a collector's ads into series. Any execute point can forge an ad, so nothing in one is trusted."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from poolwatch.condor.tools import text
from poolwatch.metrics import catalogue
from poolwatch.metrics.catalogue import Table
from poolwatch.metrics.exposition import Exposition, label
from poolwatch.publishing import health, heartbeat, roster

# From an ad type and expressions, their values for each ad.
Rows = Callable[[str, Sequence[str]], Iterable[Sequence[Any]]]

MOST_SUBMITTER_TYPES = 100  # twice what one publisher may have; each costs a query
_LARGEST = 1e24  # no sum of such values overflows
_USUAL_INTERVAL = 60
_MOST_KINDS = 100
_COUNT = re.compile(r"[\[;] ([A-Za-z_]\w{0,127}) = (\d{1,15})(?=;| \])", re.ASCII)
_INTERNAL_TYPE = "PoolwatchMail"


class _Ad(NamedTuple):
    publisher: str
    heard: float
    labels: tuple[str, ...]
    values: Sequence[Any]  # one for each of its table's metrics
    texts: Sequence[str | None]


def _amount(value: Any) -> float | None:  # noqa: ANN401 - whatever the ad holds
    return value if isinstance(value, (int, float)) and 0 <= value < _LARGEST else None


def _scalar(expression: str) -> str:
    """True becomes 1, and text or a list an error."""
    return f"({expression}) * 1"


class Reader:
    def __init__(self, rows: Rows, now: float) -> None:
        self._rows, self._now = rows, now
        self._intervals: dict[str, float] = {}
        self._found = Exposition()

    def read(self) -> Exposition:
        for ad_type in self._read_heartbeats():
            self._export(catalogue.SUBMITTERS, self._ads(ad_type, catalogue.SUBMITTERS))
        for ad_type, table in catalogue.TABLES.items():
            self._export(table, self._ads(ad_type, table, [f"string({table.by_kind.value})"] if table.by_kind else []))
        return self._found

    def _ads(self, ad_type: str, table: Table, texts: Sequence[str] = ()) -> Iterator[_Ad]:
        values = list(dict.fromkeys(metric.value for metric in table.metrics))
        strings = ["MyType", "PoolwatchPublisher", *table.labels.values(), *texts]
        places = [len(strings) + values.index(metric.value) for metric in table.metrics]
        labels_end = 2 + len(table.labels)
        for row in self._rows(ad_type, [*map(text, strings), *map(_scalar, [*values, "LastHeardFrom"])]):
            said = [cell if isinstance(cell, str) else None for cell in row[: len(strings)]]
            if (said[0] or "").lower() == ad_type.lower() and said[1] is not None and (heard := _amount(row[-1])):
                labels = tuple(map(label, said[2:labels_end]))
                yield _Ad(said[1], heard, labels, [row[place] for place in places], said[labels_end:])

    def _is_current(self, ad: _Ad) -> bool:
        """The collector keeps ads long after their cron job has died."""
        return not health.is_stale(self._now - ad.heard, self._intervals.get(ad.publisher, _USUAL_INTERVAL))

    def _read_heartbeats(self) -> list[str]:
        """Returns the submitter types."""
        table = catalogue.HEARTBEATS
        interval = [metric.value for metric in table.metrics].index("Interval")
        # No problem has two spaces in a row.
        lists = ("Problems", "Schedds", "InaccessibleSchedds", "AbsentExecutePoints")
        beats = _newest(self._ads(heartbeat.TYPE, table, ["string(AdCounts)", *(f'join("  ", {x})' for x in lists)]))
        self._intervals = {beat.publisher: _amount(beat.values[interval]) or _USUAL_INTERVAL for beat in beats}
        self._export(table, beats)
        taken = {name.lower() for name in (*catalogue.TABLES, heartbeat.TYPE, _INTERNAL_TYPE)}
        types: dict[str, str] = {}
        for beat in beats:
            labels, (listed, problems, *members) = dict(zip(table.labels, beat.labels)), beat.texts
            counts = [pair for pair in _COUNT.findall(listed or "") if pair[0] != _INTERNAL_TYPE][:MOST_SUBMITTER_TYPES]
            if labels["cron_job"] == "ads":
                types.update({name.lower(): name for name, _ in counts if name.lower() not in taken})
            if self._is_current(beat):
                for name, count in counts:
                    self._found.set(catalogue.PUBLISHED, int(count), {**labels, "type": name})
                for problem in filter(None, (problems or "").split("  ")[: heartbeat.MOST_PROBLEMS]):
                    self._found.set(catalogue.FAILING, 1, {**labels, "source": problem.partition(": ")[0]})
                self._export_roster(*(roster.names((names or "").split()) for names in members))
        return list(types.values())[:MOST_SUBMITTER_TYPES]

    def _export_roster(self, schedds: list[str], inaccessible: list[str], absent: list[str]) -> None:
        for name in schedds:
            self._found.set(catalogue.SCHEDD_ACCESSIBLE, name not in inaccessible, {"schedd": name})
        for name in absent:
            self._found.set(catalogue.ABSENT, 1, {"machine": name})

    def _export(self, table: Table, ads: Iterable[_Ad]) -> None:
        for ad in _combined(table, filter(self._is_current, ads)) if table.of_jobs else _newest(ads):
            labels, is_current = dict(zip(table.labels, ad.labels)), self._is_current(ad)
            for metric, value in zip(table.metrics, ad.values):
                if (is_current or metric.lasting) and (not metric.kinds or labels["kind"] in metric.kinds):
                    self._found.set(metric, _amount(value), labels)
            if table.by_kind and is_current:
                for kind, count in _COUNT.findall(ad.texts[0] or "")[:_MOST_KINDS]:
                    self._found.set(table.by_kind, int(count), {**labels, "kind": kind})


def _newest(ads: Iterable[_Ad]) -> list[_Ad]:
    """One ad for each set of labels. A submitter's has a twin for a moment when its name changes."""
    newest: dict[tuple[str, ...], _Ad] = {}
    for ad in ads:
        if ad.heard >= newest.get(ad.labels, ad).heard:
            newest[ad.labels] = ad
    return list(newest.values())


def _combined(table: Table, ads: Iterable[_Ad]) -> Iterable[_Ad]:
    """A sum is unknown if a part of it is."""
    groups: dict[tuple[str, ...], _Ad] = {}
    for ad in ads:
        values = list(map(_amount, ad.values))
        if group := groups.get(ad.labels):
            values = [
                None if one is None or other is None else metric.combine(one, other)
                for metric, one, other in zip(table.metrics, group.values, values)
            ]
        groups[ad.labels] = ad._replace(values=values)
    return groups.values()
