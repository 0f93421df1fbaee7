"""Read what condor_status and condor_q printed with -long or -json."""

from __future__ import annotations

import re
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from poolwatch.condor import clauses, matching
from poolwatch.condor.clauses import AdText
from poolwatch.condor.job_codes import IDLE, RUNNING
from poolwatch.errors import PoolwatchError
from poolwatch.jobs import job
from poolwatch.jobs.job import Job
from poolwatch.jobs.sources import ad_texts, files
from poolwatch.pool.reading import OF_A_JOB, OF_A_RUNNING_JOB, Reading, Waiting
from poolwatch.slots import slot
from poolwatch.slots.slot import Slot

_LINE = re.compile(r"^[ \t]*(\w+)[ \t]*=[ \t]*(.*\S)", re.MULTILINE)
_IS_OF_A_JOB = re.compile(r'\n\s*(?:MyType\s*=\s*"Job"|JobStatus\s*=)', re.IGNORECASE)
_IS_OF_A_SLOT = re.compile(r'\n\s*(?:MyType\s*=\s*"(?:Machine|Slot)"|State\s*=)', re.IGNORECASE)
_PLAIN = re.compile(r'\d+|"[^"\\]*"')
_POLICY = ("requirements", "start", "withinresourcelimits")


def _parsed(text: str) -> AdText:
    return {
        sys.intern(name.lower()): sys.intern(value) if _PLAIN.fullmatch(value) else matching.respelt(value)
        for name, value in _LINE.findall(text)
    }


def read(paths: Sequence[Path], asked: Sequence[str]) -> Reading:
    """The slots come first, since they say what matters of a job. A pipe can be read only once."""
    piped = {path: list(files.any_ads_in(path)) for path in paths if path.exists() and not path.is_file()}

    def texts() -> Iterator[str]:
        return (text for path in paths for text in (piped[path] if path in piped else files.any_ads_in(path)))

    running: dict[str, Job] = {}
    reading = Reading([], {}, {}, [], lambda _: running)
    _take_slots(reading, (text for text in texts() if _IS_OF_A_SLOT.search(text) or text == ad_texts.DAMAGED), asked)
    if not reading.slots:
        raise PoolwatchError(
            f"no slot is in {', '.join(map(str, paths))}: also give, with --file, what `condor_status -long` prints"
        )
    of_jobs = (text for text in texts() if _IS_OF_A_JOB.search(text) and not _IS_OF_A_SLOT.search(text))
    _take_jobs(reading, map(_parsed, of_jobs), running)
    return reading


def _take_slots(reading: Reading, texts: Iterable[str], asked: Sequence[str]) -> None:
    """Of two ads of one slot, the later counts."""
    newest: dict[str, Slot] = {}
    for ad in map(_parsed, texts):
        found = slot.of_ad(ad, asked)
        if not (found.name and found.state and found.cpus is not None):
            reading.damaged += 1
        elif (found.heard or 0) >= (newest.get(found.name, found).heard or 0):
            newest[found.name] = found
            reading.offers.pop(found.name, None)
            if found.is_offline or not (found.is_dynamic or found.is_claimed):
                reading.offers[found.name] = ad
                own = [text for name, text in ad.items() if name.startswith("gpus_") and text.startswith("[")]
                reading.gpus[ad["name"]] = own
    reading.slots = list(newest.values())
    reading.now = max(each.heard or 0 for each in reading.slots or [Slot("")]) or time.time()


def _take_jobs(reading: Reading, ads: Iterable[AdText], running: dict[str, Job]) -> None:
    policies = {text for ad in reading.offers.values() for text in matching.part_of(ad, _POLICY).values()}
    wanted = frozenset().union(map(str.lower, OF_A_JOB), *map(clauses.names, policies))
    fields = ["global_id", *OF_A_RUNNING_JOB]
    counts: Counter[tuple[str, tuple[tuple[str, str], ...]]] = Counter()
    seen = set()
    for ad in ads:
        global_id = clauses.string(ad.get("globaljobid"))
        if global_id and global_id in seen:
            continue
        seen.add(global_id)
        if ad.get("jobstatus") == str(RUNNING) and global_id:
            running[global_id] = job.maker(*fields)(matching.value(ad, job.EXPRESSIONS[name]) for name in fields)
        elif ad.get("jobstatus") == str(IDLE) and "requirements" in ad:
            counts[(global_id or "").partition("#")[0], tuple(matching.part_of(ad, wanted).items())] += 1
        else:
            reading.damaged += ad.get("jobstatus", str(IDLE)) == str(IDLE)
    reading.waiting = [Waiting(dict(pairs), jobs, schedd) for (schedd, pairs), jobs in counts.items()]
