"""One pass over a pool's slots, and one question to each schedd that has a job in doubt."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from sys import intern
from typing import Any, NamedTuple

from poolwatch.condor import tools
from poolwatch.condor.job_codes import RUNNING
from poolwatch.jobs.job import Job
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query, schedds
from poolwatch.load import jobs, stalls, waste
from poolwatch.load.settings import Settings
from poolwatch.slots import busy
from poolwatch.slots.busy import Slot

SCHEDD_TIMEOUT = 15
_IN_A_PART = 1000


class Asked(NamedTuple):
    """What an ad needs of a job. The whole of 50,000 would take too much memory."""

    startd: str | None
    cpus: float | None
    memory: float | None


class Survey:
    def __init__(self, settings: Settings, memory: Iterable[dict[str, Any]]) -> None:
        """`memory` is the last cycle's."""
        self.settings = settings
        self.slots: dict[str, Slot] = {}  # of the jobs in doubt
        self.asked: dict[str, Asked] = {}
        self.stalls: dict[str, str] = {}  # packed, as are the wastes
        self.wastes: dict[str, str] = {}
        self.running = self.schedds_asked = 0
        self.problems: dict[str, str] = {}
        self._ripe: set[str] = set()
        for part in memory:  # interned, since 50,000 ids are in three tables each
            self.stalls.update({intern(job): kept for job, kept in part.get("stalls", {}).items()})
            self.wastes.update({intern(job): kept for job, kept in part.get("wastes", {}).items()})

    def memory(self) -> Iterator[dict[str, Any]]:
        for name, watches in (("stalls", iter(self.stalls.items())), ("wastes", iter(self.wastes.items()))):
            while part := dict(islice(watches, _IN_A_PART)):
                yield {name: part}

    def stall_of(self, global_id: str) -> stalls.Watch | None:
        return stalls.unpacked(self.stalls[global_id]) if global_id in self.stalls else None

    def wastes_of(self, global_id: str) -> Sequence[waste.Waste]:
        return waste.unpacked(self.wastes[global_id]).found if global_id in self._ripe else ()

    def run(self, pool: str) -> None:
        self.take_slots(busy.all_busy(pool), time.time())
        wanted: dict[str, list[str]] = {}
        for global_id in self.slots:
            wanted.setdefault(global_id.partition("#")[0], []).append(global_id)
        everyone = Selection.of_all(pool=pool, timeout=SCHEDD_TIMEOUT)
        roll = schedds.roll(everyone)
        names = [name for name in roll.present if name in wanted]

        def ask(schedd: Selection) -> None:
            global_ids = wanted[schedd.schedd or ""]
            self.take_queue(global_ids, self._running(schedd, global_ids))

        self.problems = {**schedds.ask_each(everyone, ask, names)[1], **roll.problems}
        self.schedds_asked += len(roll.absent)
        self.take_unlisted(global_id for name in wanted.keys() - names for global_id in wanted[name])

    def take_slots(self, busy: Iterable[Slot], now: float) -> None:
        several: dict[str, list[Slot]] = {}
        for slot in busy:
            if (first := self.slots.setdefault(slot.global_job_id, slot)) is not slot:
                several.setdefault(slot.global_job_id, [first]).append(slot)
        self.slots.update({global_id: stalls.as_one(own) for global_id, own in several.items()})
        self.running = len(self.slots)
        self._forget(self.stalls, stalls.unpacked, now)
        self._forget(self.wastes, waste.unpacked, now)
        for global_id in [job for job, slot in self.slots.items() if not self._is_in_doubt(slot, job not in several)]:
            del self.slots[global_id]

    def _forget(self, watches: dict[str, str], unpacked: Callable[[str], Any], now: float) -> None:
        """A restarted collector shows no slot for some minutes, and their jobs' clocks run on."""
        for global_id in [job for job in watches if job not in self.slots]:
            if unpacked(watches[global_id]).sampled <= now - stalls.LONGEST_GAP:
                del watches[global_id]

    def _is_in_doubt(self, slot: Slot, is_alone: bool) -> bool:
        global_id, settings = slot.global_job_id, self.settings
        was_quiet = self.stall_of(global_id)
        quiet = stalls.after_slot(was_quiet, slot, settings) if settings.stalled else None
        self._keep_stall(global_id, quiet, was_quiet)
        is_still_stalled = quiet and was_quiet and quiet.stalled and quiet.since == was_quiet.since
        before = waste.unpacked(self.wastes[global_id]) if global_id in self.wastes else None
        watch = waste.after_slot(before, slot, settings) if is_alone and not is_still_stalled else None
        if watch and watch.streaks and waste.ripe(watch, settings):
            self._ripe.add(global_id)
        elif watch and watch.found:
            watch = watch._replace(found=())
        if not watch:
            self.wastes.pop(global_id, None)
        elif watch is not before:
            self.wastes[global_id] = waste.packed(watch)
        return bool(quiet) or global_id in self._ripe

    def _keep_stall(self, global_id: str, watch: stalls.Watch | None, before: stalls.Watch | None) -> None:
        if not watch:
            self.stalls.pop(global_id, None)
        elif watch != before:
            self.stalls[global_id] = stalls.packed(watch)

    def _running(self, schedd: Selection, global_ids: list[str]) -> Iterator[Job]:
        running = query.queue(schedd, f"JobStatus == {RUNNING}", tools.among("GlobalJobId", global_ids))
        fields = (*jobs.OF_A_RUN, "may_have_run_out", "seconds_to_start")
        return running.jobs(fields, exempt=waste.exemptions(self.settings))

    def take_queue(self, global_ids: list[str], queue: Iterable[Job]) -> None:
        """If the schedd fails, its jobs keep their verdicts, and its error is raised."""
        waiting = set(global_ids)
        self.schedds_asked += 1
        try:
            for job in queue:
                if job.global_id in waiting:
                    waiting.remove(job.global_id)
                    self._judge(self.slots[job.global_id].global_job_id, job)
        except tools.ToolError:
            for global_id in waiting:
                self._keep_verdicts(global_id)
            raise
        for global_id in waiting:  # it has left its slot
            self.stalls.pop(global_id, None)
            self.wastes.pop(global_id, None)
            self._ripe.discard(global_id)

    def take_unlisted(self, global_ids: Iterable[str]) -> None:
        """Jobs of a schedd that the collector does not list are judged by their slots alone."""
        for global_id in global_ids:
            self._judge(global_id, None)

    def _judge(self, global_id: str, job: Job | None) -> None:
        slot, settings = self.slots[global_id], self.settings
        if job:
            self.asked[global_id] = Asked(job.startd, job.cpus_requested, job.memory_requested)
        quiet = before = self.stall_of(global_id)
        if quiet:
            quiet = stalls.after_job(quiet, slot, job, settings) if job else quiet
            quiet = quiet and stalls.judged(quiet, slot, settings, schedd_failed=False)
            self._keep_stall(global_id, quiet, before)
        if global_id in self._ripe:  # a stall says all that there is to say
            is_stalled = quiet and quiet.stalled
            self._find(global_id, lambda watch: [] if is_stalled else waste.judged(watch, slot, job, settings))

    def _keep_verdicts(self, global_id: str) -> None:
        if quiet := self.stall_of(global_id):
            self._keep_stall(global_id, stalls.judged(quiet, self.slots[global_id], self.settings, True), quiet)
        if global_id in self._ripe:
            self._find(global_id, waste.without_an_answer)

    def _find(self, global_id: str, judge: Callable[[waste.Watch], list[waste.Waste]]) -> None:
        watch = waste.unpacked(self.wastes[global_id])
        found = judge(watch)
        if found != list(watch.found):
            self.wastes[global_id] = waste.packed(waste.Watch(*watch[:4], found))
        if not found:
            self._ripe.remove(global_id)
