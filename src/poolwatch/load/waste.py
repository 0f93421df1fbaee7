"""Decide which running jobs waste what they were granted, from one sample of their slots after another."""

from __future__ import annotations

import struct
from binascii import a2b_base64, b2a_base64
from collections.abc import Sequence
from itertools import starmap
from typing import NamedTuple

from poolwatch.condor.job_codes import PARALLEL_UNIVERSE, RUNNING
from poolwatch.jobs.job import Job
from poolwatch.load.settings import Settings
from poolwatch.load.stalls import LONGEST_GAP
from poolwatch.load.waste_rules import RULES, ExcessCores, Rule
from poolwatch.slots.busy import Slot

_NAMES = list(RULES)
_OF_A_WATCH, _OF_A_STREAK, _OF_A_WASTE = struct.Struct("<qqd"), struct.Struct("<Bqf"), struct.Struct("<Bqff")

# A rule's number, since when it has been broken in every sample, and the mean of the job's use in that time.
Streak = tuple[int, int, float]


class Waste(NamedTuple):
    number: int  # of its rule
    since: int
    used: float
    granted: float

    @property
    def rule(self) -> str:
        return _NAMES[self.number]


class Watch(NamedTuple):
    job_start: int
    sampled: int
    gpus_used: float | None  # the average since the job started
    streaks: Sequence[Streak] = ()
    found: Sequence[Waste] = ()


def packed(watch: Watch) -> str:
    """As objects, the watches of a large pool would take ten times the memory."""
    job_start, sampled, gpus_used, streaks, found = watch
    head = _OF_A_WATCH.pack(int(job_start), int(sampled), -1 if gpus_used is None else gpus_used)
    parts = [head, bytes([len(streaks)]), *starmap(_OF_A_STREAK.pack, streaks), *starmap(_OF_A_WASTE.pack, found)]
    return b2a_base64(b"".join(parts), newline=False).decode()


def unpacked(text: str) -> Watch:
    data, first = a2b_base64(text), _OF_A_WATCH.size + 1
    job_start, sampled, gpus_used = _OF_A_WATCH.unpack_from(data)
    last = first + data[first - 1] * _OF_A_STREAK.size
    streaks = list(_OF_A_STREAK.iter_unpack(data[first:last]))
    found = list(map(Waste._make, _OF_A_WASTE.iter_unpack(data[last:]))) if len(data) > last else ()
    return Watch(job_start, sampled, None if gpus_used < 0 else gpus_used, streaks, found)


def after_slot(watch: Watch | None, slot: Slot, settings: Settings) -> Watch | None:
    """None where the next sample needs nothing of this one."""
    start, now = slot.job_start, slot.sampled
    if not start or not settings.waste:
        return None
    if not slot.has_processes:  # remembered, or its time of transfer or suspension would count as time without use
        return Watch(start, now, slot.gpus_used)
    if watch and (watch.job_start != start or now - watch.sampled > max(LONGEST_GAP, 2 * settings.interval)):
        watch = None
    if watch and now <= watch.sampled:
        return watch
    uses = {"cpus": slot.cpus_used, "memory": slot.memory_used, "gpus": _recent_gpu_use(watch, slot, start)}
    streaks = []
    for rule in settings.waste.values():
        used, granted = uses[rule.resource], getattr(slot, rule.resource)
        if used is not None and granted and rule.is_broken(used, granted) and not rule.spares(slot.user):
            streaks.append(_lengthened(rule, used, watch, start, now))
    if not (streaks or slot.gpus):
        return None
    return Watch(start, now, slot.gpus_used, streaks, watch.found if watch else ())


def _recent_gpu_use(watch: Watch | None, slot: Slot, start: int) -> float | None:
    """HTCondor has only the average since the start, so recent use is the growth of its integral."""
    if slot.gpus_used is None or not watch or watch.gpus_used is None:
        return slot.gpus_used
    grown = slot.gpus_used * (slot.sampled - start) - watch.gpus_used * (watch.sampled - start)
    return min(max(grown, 0) / (slot.sampled - watch.sampled), slot.gpus or 0)


def _lengthened(rule: Rule, used: float, watch: Watch | None, start: int, now: int) -> Streak:
    """A peak of memory and an average of GPUs speak for the whole run so far, and CpusUsage only for the moment."""
    for number, since, mean in watch.streaks if watch else ():
        if watch and number == rule.number:
            new = 1 if rule.resource == "memory" else min((now - watch.sampled) / max(now - since, 1), 1)
            return number, since, mean + new * (used - mean)
    return rule.number, int(now if rule.resource == "cpus" else watch.sampled if watch else min(start, now)), used


def ripe(watch: Watch, settings: Settings) -> list[tuple[Rule, Streak]]:
    """Those for which its schedd is worth asking. The job's own CPU time may reach further back than a streak."""
    return [
        (rule, streak)
        for streak in watch.streaks
        if (rule := settings.waste.get(_NAMES[streak[0]]))
        and watch.sampled - (watch.job_start if rule.resource == "cpus" else streak[1]) >= rule.grace
    ]


def judged(watch: Watch, slot: Slot, job: Job | None, settings: Settings) -> list[Waste]:
    """`job` is None where the collector does not list its schedd. A job has at most one waste of a kind."""
    if job and (job.status != RUNNING or job.transferring or job.universe == PARALLEL_UNIVERSE):
        return []
    found: dict[str, Waste] = {}
    for rule, streak in ripe(watch, settings):
        if rule.kind not in found and not _is_exempt(rule, slot, job):
            waste = _with_the_job(rule, streak, slot, job)
            if waste and watch.sampled - waste.since >= rule.grace and rule.is_broken(waste.used, waste.granted):
                found[rule.kind] = waste
    return list(found.values())


def without_an_answer(watch: Watch) -> list[Waste]:
    """While its schedd does not answer, a job keeps those verdicts that its slot still bears out, and gets no other."""
    broken = {number for number, _, _ in watch.streaks}
    return [waste for waste in watch.found if waste.number in broken]


def _is_exempt(rule: Rule, slot: Slot, job: Job | None) -> bool:
    """Also where that cannot be told. With no job, only a slot that was cut to fit it shows the request."""
    if not job:
        return bool(rule.exempt) or not slot.is_dynamic
    return (job.exempt or "")[rule.number : rule.number + 1] != "0"


def _with_the_job(rule: Rule, streak: Streak, slot: Slot, job: Job | None) -> Waste | None:
    of_slot = getattr(slot, rule.resource)
    requested = getattr(job, f"{rule.resource}_requested") if job else of_slot
    if requested is None or of_slot is None or (rule.resource == "memory" and job and job.may_have_run_out):
        return None
    waste = Waste(*streak, rule.granted(requested, of_slot))
    if rule.resource == "memory" and job:
        return waste._replace(used=slot.peak_memory(job) or waste.used)
    return _with_its_cpu_time(rule, waste, slot, job) if rule.resource == "cpus" else waste


def _with_its_cpu_time(rule: Rule, waste: Waste, slot: Slot, job: Job | None) -> Waste | None:
    """The run's average has the phases that are over, and the processes that the slot does not see."""
    start, is_excess = int(slot.job_start or 0), isinstance(rule, ExcessCores)
    counted_for = job and (job.cpu_counted_for or (job.in_docker and slot.sampled - start))
    late = int(max(job.seconds_to_start or 0, 0)) if job else 0
    if not (job and job.cpu_seconds is not None and counted_for and counted_for >= late + 1):
        return waste if is_excess or not slot.may_miss_cpu else None
    start, counted_for = start + late, counted_for - late
    average = round(job.cpu_seconds / counted_for, 3)
    if not rule.is_broken(average, waste.granted):
        return waste if is_excess else None
    if counted_for < rule.grace:
        return waste if is_excess or not slot.may_miss_cpu else None
    return waste._replace(since=start, used=average)


def hours_wasted(waste: Waste, rule: Rule, until: int) -> float:
    amount = abs(waste.granted - waste.used) / (1024 if rule.resource == "memory" else 1)
    return round(amount * (until - waste.since) / 3600, 4)


def exemptions(settings: Settings) -> str:
    """A ClassAd expression for a job's `exempt`."""
    tests = (rule.exempt if (rule := settings.waste.get(name)) else None for name in RULES)
    return "strcat(" + ", ".join(f'({test}) ? "1" : "0"' if test else '"0"' for test in tests) + ")"
