"""Read runs into a ledger: from saved files, or from each schedd's epoch history, queue and history."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import Any

from poolwatch.condor.job_codes import COMPLETED, HELD, IDLE, REMOVED
from poolwatch.jobs import runs
from poolwatch.jobs.outcome import ENDED_BADLY
from poolwatch.jobs.picking import DamagedError
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import files, history, query, schedds
from poolwatch.jobs.sources.history import Cursor
from poolwatch.machines.ledger import HOUR, Ledger, pack

# Epochs and queues are read again from this long before the last time, since clocks differ.
_OVERLAP = 300

# The runs that succeeded come from the history, which reaches further back.
_CUT_SHORT = f"VacateReasonCode =!= undefined || HoldReasonCode =!= undefined || {ENDED_BADLY}"
_ENTERED = re.compile(r"\nEnteredCurrentStatus = ([0-9]{1,10})\b")
_SAMPLE = 20


@dataclass
class Place:
    """Where reading a schedd stopped."""

    last_read: float = 0
    cursor: Cursor = field(default_factory=Cursor)
    recorded: list[str] = field(default_factory=list)  # the slot attributes that its jobs record
    recorded_at: float = 0

    @classmethod
    def of_data(cls, data: dict[str, Any]) -> Place:
        return cls(data["last_read"], Cursor(data["marks"]), data["recorded"], data["recorded_at"])

    def as_data(self) -> dict[str, Any]:
        kept = {"last_read": self.last_read, "recorded": self.recorded, "recorded_at": self.recorded_at}
        return {**kept, "marks": self.cursor.newest}


class Reader:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._lock = ledger, threading.Lock()
        self.damaged = 0
        self.problems: dict[str, str] = {}
        self.gaps: dict[str, str] = {}  # where older jobs were left out
        self.begins: dict[str, float] = {}  # from when each schedd's history was read; 0 if from before what was wanted

    def read_files(self, paths: Sequence[Path]) -> None:
        """An epoch history goes first, since it tells most of a run."""
        for path in sorted(paths, key=lambda each: not files.is_epoch_history(each)):
            damaged = self.damaged
            if 0 < self._take(files.ads_in(files.Part(path)), None) == self.damaged - damaged:
                raise files.holds_no_jobs(path)
        self.begins = {"": self._ledger.first_ended} if self._ledger.first_ended < inf else {}

    def read_schedds(self, selection: Selection, places: Mapping[str, Place]) -> None:
        def read(schedd: Selection) -> None:
            try:
                self._read_schedd(schedd, places[schedd.schedd or ""])
            except query.NoHistoryError as error:  # its failures would stand against no successes
                self.gaps[schedds.called(schedd.schedd)] = str(error)

        self.problems = schedds.ask_each(selection, read, places)[1]

    def _read_schedd(self, schedd: Selection, place: Place) -> None:
        name, now, due, read_before = (
            schedd.schedd or "",
            time.time(),
            time.monotonic() + schedd.timeout,
            place.last_read,
        )
        since, called, oldest = int(max(self._ledger.since, read_before - _OVERLAP)), schedds.called(name), ""

        def within(share: float) -> Selection:
            return replace(schedd, timeout=max(share * (due - time.monotonic()), 1))

        def ads(asked: query.Query, attributes: Sequence[str]) -> Iterator[str]:
            """A backlog that does not fit in its share of the time is left behind."""
            nonlocal oldest
            count = 0
            try:
                for count, oldest in enumerate(asked.texts(attributes), 1):  # noqa: B007
                    yield oldest
            except query.TimedOutError as error:
                if count < history.FEW:
                    raise
                self.gaps[called] = str(error)

        if not place.recorded or place.recorded_at < now - HOUR:
            sample = ads(query.history(within(0.3), options=["-limit", str(_SAMPLE)]), [])
            place.recorded, place.recorded_at = sorted({each for text in sample for each in runs.recorded(text)}), now
        wanted = [*runs.ATTRIBUTES, *(f"MachineAttr{each}0" for each in place.recorded)]
        with suppress(query.NoHistoryError, query.TimedOutError):  # the jobs' own counts then stand in
            epochs = query.history(within(0.3), _CUT_SHORT, until=f"EpochWriteDate < {since}", options=["-epochs"])
            self._take(ads(epochs, wanted), None)
        running: dict[str, bytearray] = {}
        self._take(ads(query.queue(within(0.5), _in_the_queue(since)), wanted), running)
        with self._lock:
            self._ledger.running[name], place.last_read = running, now
        finished = query.history(within(1), until=place.cursor.until(history.ended_before(self._ledger.since)))
        count = self._take(place.cursor.following(ads(finished, wanted)), None)
        begins = self._begins(schedd, count, oldest) if count >= (history.FEW if read_before else 1) else 0
        self.begins[name] = begins if begins > max(self._ledger.since, read_before) else 0

    def _begins(self, schedd: Selection, count: int, oldest: str) -> float:
        """Asked only after many jobs or at a first read, since a few rotate no history away."""
        limit = history.most_scanned(schedd) if count >= history.FEW else None
        if limit and count >= limit:
            self.gaps[schedds.called(schedd.schedd)] = history.only_its_last(limit)
        if schedds.called(schedd.schedd) not in self.gaps:
            return history.begins(schedd) or 0
        return int(found[1]) if (found := _ENTERED.search(oldest)) else 0

    def _take(self, ads: Iterable[str], running: dict[str, bytearray] | None) -> int:
        count, now = 0, time.time()
        for count, text in enumerate(ads, 1):  # noqa: B007
            try:
                found = runs.of_ad(text, now)
            except DamagedError:
                self.damaged += 1
                continue
            for each in found:
                if each.run.outcome != runs.RUNNING:
                    with self._lock:
                        self._ledger.add(each)
                elif running is not None:
                    running.setdefault(each.machine, bytearray()).extend(pack([each.run]))
        return count


def _in_the_queue(since: int) -> str:
    """Every job that runs, and those that have come back from a machine since then."""
    waits = f"member(JobStatus, {{{IDLE}, {HELD}}})"
    return (
        f"JobCurrentStartDate > 0 && JobStatus != {REMOVED} && JobStatus != {COMPLETED}"
        f" && (!{waits} || EnteredCurrentStatus >= {since})"
    )
