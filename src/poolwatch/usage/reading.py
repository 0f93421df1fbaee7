"""Read the jobs that a selection names into a tally, from files or from schedds."""

from __future__ import annotations

import math
import mmap
import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from poolwatch.condor import tools
from poolwatch.errors import PoolwatchError, unparsed_constraint
from poolwatch.jobs import hold_kinds
from poolwatch.jobs.picking import DamagedError
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import files, history, query, schedds
from poolwatch.jobs.sources.files import Part
from poolwatch.jobs.use import Parser, Use
from poolwatch.usage.tally import Tally
from poolwatch.workers import Failure, Workers

TIMEOUT = 1800

# An access point is shared, so a long history gets only so many of its cores.
_MOST_PROCESSES, _A_DAY = 4, 86400

# In an epoch history, a run that was cut short has a reason. Its ad's sums of time are still those of earlier runs.
_OF_A_RUN = ("EpochAdType", "VacateReasonCode", "EpochWriteDate", "JobCurrentStartDate")
_RUN = re.compile(rf"\n({'|'.join(_OF_A_RUN)}) = (.*)")
_FIRST_CODE_OF_NO_HOLD = 1000


class Reader:
    def __init__(
        self, selection: Selection, since: float, paths: Sequence[Path], tally: Tally, on_read: Callable[[int], None]
    ) -> None:
        self._selection = replace(selection, all_users=selection.all_users or bool(paths))
        self._since, self._paths, self._tally, self._on_read = since, paths, tally, on_read
        self._parser = Parser(tally.grouping.labels)
        self._constraint = " && ".join(selection.tests(()))
        self._seen: set[int] | None = set() if len(paths) > 1 else None  # saved files may overlap
        self._lock = threading.Lock()
        self.problems: dict[str, str] = {}
        self.history_begins: dict[str, float] = {}
        self.size: int | None = None  # of all that is to be read, where that is known

    def read(self) -> None:
        selection, tally = self._selection, self._tally
        if self._paths:
            self._read_files(self._paths, [0] * len(self._paths))
            if 0 < tally.damaged == tally.records:
                raise files.holds_no_jobs(self._paths[0] if len(self._paths) == 1 else "each file")
            self.history_begins = {"": tally.first_ended} if tally.first_ended < math.inf else {}
        elif selection.all_schedds:
            self.problems.update(schedds.ask_each(selection, self._read_schedd)[1])
        elif selection.place or self._constraint or not self._read_local_files():
            self._read_schedd(selection)
        else:
            self._read_the_rest(selection)

    def _read_the_rest(self, schedd: Selection) -> None:
        """How far back the history goes, and the jobs that have run and have not reached it."""
        if begins := history.begins(schedd):
            self.history_begins[schedd.schedd or ""] = begins
        owners = replace(schedd, words=() if schedd.has_ids else schedd.named, constraints=(), all_users=True)
        try:
            for text in query.queue(owners, hold_kinds.SHOWS_ITS_MEMORY).texts(self._parser.attributes):
                with suppress(DamagedError), self._lock:
                    job = self._parser.parse(text)
                    self._tally.add_queued(job, self._is_named(job))
        except tools.ToolError as error:
            self._tally.is_queue_known = False
            self.problems.setdefault(schedds.called(schedd.schedd), str(error))

    def _read_local_files(self) -> bool:
        of_jobs = history.local_files("HISTORY", self._since)
        if of_jobs is not None:
            paths = [*(history.local_files("JOB_EPOCH_HISTORY", self._since) or ()), *of_jobs]
            self._read_files(paths, [files.offset_of(path, self._since - history.DISORDER) for path in paths])
        return of_jobs is not None

    def _read_files(self, paths: Sequence[Path], starts: Sequence[int]) -> None:
        self.size = sum(path.stat().st_size - start for path, start in zip(paths, starts))
        epochs = [path for path in paths if files.is_epoch_history(path)]
        if epochs and len(epochs) == len(self._paths):
            raise PoolwatchError(f"{epochs[0]} is an epoch history, which has runs: give the history of jobs with it")
        count = min(os.cpu_count() or 1, _MOST_PROCESSES) if self._seen is None else 1
        parts = [part for path, start in zip(paths, starts) for part in files.parts_of(path, start, count)]
        for part in (each for each in parts if each.path in epochs):
            self._take_runs(files.ads_in(part, self._on_read))
        parts = [part for part in parts if part.path not in epochs]
        if count > 1 and len(parts) > 1:
            self._share_out([parts[first::count] for first in range(count)])
        else:
            for part in parts:
                self._take(files.ads_in(part, self._on_read), self._constraint)

    def _share_out(self, shares: Sequence[Sequence[Part]]) -> None:
        """Each process counts into a copy of the tally, which is still empty, and tells how far it has read."""
        read, told = memoryview(mmap.mmap(-1, 8 * len(shares))).cast("q"), 0

        def count(number: int) -> Tally:
            def on_read(more: int) -> None:
                read[number] += more

            for part in shares[number]:
                self._take(files.ads_in(part, on_read), self._constraint)
            self._tally.sum_up()
            self._tally.lost_runs = {}
            return self._tally

        workers: Workers[int, Tally] = Workers(_A_DAY, time.monotonic() + _A_DAY)
        for number in range(len(shares)):
            workers.add(number, partial(count, number))
        while workers.busy:
            for _, counted in workers.collect(0.2):
                if isinstance(counted, Failure):
                    raise PoolwatchError(counted.reason)
                self._tally.merge(counted)
            self._on_read(-told + (told := sum(read)))

    def _read_schedd(self, schedd: Selection) -> None:
        attributes, until = self._parser.attributes, history.ended_before(self._since)
        limit = history.most_scanned(schedd) if schedd.schedd else None
        is_counted = bool(limit and limit < 10**6 and not self._constraint)  # only all its jobs show if it was reached
        wanted = replace(schedd, words=() if is_counted else schedd.named, all_users=True, timeout=TIMEOUT)
        with suppress(tools.ToolError):  # it keeps no epoch history
            if schedds.setting("JOB_EPOCH_HISTORY", schedd if schedd.schedd else None):
                runs = query.history(wanted, until=until, options=["-epochs"])
                self._take_runs(runs.texts([*attributes, *_OF_A_RUN], self._on_read))
        count = self._take(query.history(wanted, until=until).texts(attributes, self._on_read), "")
        if limit and count >= limit:
            self.problems[schedds.called(schedd.schedd)] = history.only_its_last(limit, "run this on it, or raise")
        self._read_the_rest(schedd)

    def _take(self, ads: Iterable[str], constraint: str) -> int:
        count, tally, parse, is_another = 0, self._tally, self._parser.parse, self._is_another_owners
        is_all = not (self._selection.spellings or constraint) and self._seen is None
        passed_over = 0
        for count, text in enumerate(ads, 1):  # noqa: B007
            if is_another and is_another(text):
                continue
            try:
                job = parse(text)
            except DamagedError:
                passed_over += 1
                continue
            with self._lock:
                is_selected = is_all or (self._selects(job) and (not constraint or _satisfies(text, constraint)))
                tally.take(job, is_selected, self._since)
        with self._lock:
            tally.damaged, tally.records = tally.damaged + passed_over, tally.records + count
        return count

    @property
    def _is_another_owners(self) -> Callable[[str], object] | None:
        """Most of a history is other people's, and need not be parsed, unless it is to show where a file begins."""
        selection = self._selection
        if not selection.spellings or selection.has_ids or (self._paths and self._since):
            return None
        owners = "|".join(re.escape(name.partition("@")[0]) for name in selection.spellings)
        return re.compile(rf'\nOwner = "(?!(?i:{owners})")').search

    def _is_named(self, job: Use) -> bool:
        return self._selection.names(job.owner, job.user, f"{job.cluster}.{job.process}")

    def _selects(self, job: Use) -> bool:
        if not self._is_named(job):
            return False
        if self._seen is None or not job.global_id:
            return True
        before = len(self._seen)
        # A log lacks the last part of the id.
        self._seen.add(hash((job.global_id.rpartition("#")[0], (job.ended or 0) // _A_DAY, job.is_queued)))
        return len(self._seen) > before

    def _take_runs(self, ads: Iterable[str]) -> None:
        for text in (each for each in ads if "\nVacateReasonCode = " in each):
            run = dict(_RUN.findall(text))
            with suppress(ValueError, KeyError), self._lock:  # the job's own counts then stand in
                seconds = max(int(run["EpochWriteDate"]) - int(run["JobCurrentStartDate"]), 0)
                if run.get("EpochAdType", '"EPOCH"') == '"EPOCH"':
                    is_held = 0 < int(run["VacateReasonCode"]) < _FIRST_CODE_OF_NO_HOLD
                    self._tally.add_run(self._parser.parse(text), is_held, seconds)


def _satisfies(text: str, constraint: str) -> bool:
    from poolwatch.condor import ad_text

    try:
        return bool(ad_text.evaluated(text, constraint))
    except ValueError as error:
        if str(error) == constraint:
            raise unparsed_constraint(constraint) from error
        return False
