"""Ask every source at once, and keep track of who has answered."""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Union

from poolwatch.ads import building, reading
from poolwatch.ads.reading import Reading
from poolwatch.ads.settings import Settings
from poolwatch.ads.sources import INVENTORY, POOL, Source, to_ask, with_published
from poolwatch.condor import collector
from poolwatch.condor.collector import Ad
from poolwatch.publishing import roster
from poolwatch.publishing.heartbeat import one_line
from poolwatch.workers import Failure, Workers, call_within

# A worker reads a source, or lists the CEs of the CE collector that a string names.
_Task = Union[tuple[str, str], str]


class Survey:
    def __init__(
        self, settings: Settings, pool: str, remembered: Sequence[Source], expected: Collection[str], deadline: float
    ) -> None:
        self._settings = settings
        self._remembered, self._expected = remembered, expected
        self._workers: Workers[_Task, Reading | list[Ad]] = Workers(settings.source_timeout, deadline)
        self._sources: dict[tuple[str, str], Source] = {}
        self._readings: dict[tuple[str, str], Reading] = {}
        self._failed_collectors: dict[str, str] = {}

        listed = call_within(collector.TIMEOUT, partial(collector.schedds, pool))
        if isinstance(listed, Failure):
            raise collector.unreachable(pool, listed.reason)
        self._ask_listed(POOL, listed)
        known = {source.id: source for source in remembered}
        for ce in settings.ces:
            self._ask(known.get((INVENTORY, ce.endpoint)) or Source(INVENTORY, ce.endpoint, ce.host, ce.host))
        for endpoint in settings.ce_collectors:
            self._workers.add(endpoint, partial(reading.list_ces, endpoint))

    @property
    def done(self) -> bool:
        return not self._workers.busy

    def wait(self, seconds: float) -> bool:
        """Take answers until all are in or the time is up. True if any came."""
        answers = self._workers.gather(seconds)
        for task, outcome in answers:
            self._take(task, outcome)
        return bool(answers)

    def recall(self, published: Sequence[Ad]) -> None:
        """Learn from the collector which ads the sources without a reading have."""
        for source in with_published(self._sources.values(), published):
            if source.id in self._sources and source.id not in self._readings:
                self._sources[source.id] = source

    def sources(self) -> list[Source]:
        return building.settle(list(self._sources.values()), self._settings)

    def answered_schedds(self) -> set[str]:
        schedds = [source for source in self._sources.values() if not source.is_ce]
        return {schedd.name for schedd in schedds if schedd.problem or schedd.id in self._readings}

    def ads(self) -> list[Ad]:
        return building.build(self.sources(), self._readings)

    def problems(self) -> dict[str, str]:
        """What could not be read, and why."""
        return {
            **{f"CE collector {endpoint}": reason for endpoint, reason in self._failed_collectors.items()},
            **{
                f"{'CE' if each.is_ce else 'schedd'} {each.name}": each.problem
                for each in self.sources()
                if each.problem
            },
        }

    def _ask(self, source: Source) -> None:
        self._sources[source.id] = replace(source, problem=None)
        self._workers.add(source.id, partial(reading.read, source, self._settings))

    def _ask_listed(self, origin: str, listed: Sequence[Ad]) -> None:
        now, forget_after = int(time.time()), self._settings.forget_after
        for source in to_ask(origin, listed, self._remembered, now, forget_after, self._expected):
            self._ask(source)

    def _take(self, task: _Task, outcome: Reading | list[Ad] | Failure) -> None:
        if isinstance(outcome, Reading):
            users = {ad_type: sorted(counts) for ad_type, counts in outcome.submitters.items()}
            self._readings[outcome.source.id] = outcome
            self._sources[outcome.source.id] = replace(
                outcome.source, users=users, last_good=int(time.time()), problem=None
            )
        elif isinstance(outcome, list):
            self._ask_listed(str(task), outcome)
        elif isinstance(task, str):
            self._failed_collectors[task] = one_line(outcome.reason)
            for source in self._remembered:
                if source.origin == task:
                    self._ask(source)
        else:
            source = self._sources[task]
            has_left = source.unlisted_since and not source.is_ce
            problem = roster.DOWN if has_left else roster.in_plain_words(outcome.reason)
            self._sources[task] = replace(source, problem=one_line(problem))
