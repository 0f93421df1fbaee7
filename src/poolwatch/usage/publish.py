"""One cycle of `usage publish`."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass

from poolwatch import storage
from poolwatch.condor.collector import Ad
from poolwatch.installation import STATE_DIR
from poolwatch.interval_settings import Settings
from poolwatch.jobs.picking import DamagedError
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import history, query, schedds
from poolwatch.jobs.sources.history import Cursor
from poolwatch.jobs.use import Parser
from poolwatch.publishing.cycle import Cycle, Report
from poolwatch.publishing.publisher import Publisher
from poolwatch.usage import ledger as ledgers
from poolwatch.usage.ledger import DAY, WEEK, Ledger, News

TYPE = "UserUsage"
MEMORY = STATE_DIR / "usage-memory.json"
SCHEDD_TIMEOUT, DEADLINE = 25, 55

_FIGURES = {
    "jobs": "Jobs",
    "jobs_failed": "FailedJobs",
    "jobs_memory_unknown": "JobsMemoryUnknown",
    **{
        f"{name}_{side}": f"{attribute}{side.title()}"
        for name, attribute in (
            ("core_hours", "CoreHours"),
            ("memory_gb_hours", "MemoryGbHours"),
            ("gpu_hours", "GpuHours"),
        )
        for side in ("requested", "used")
    },
}


@dataclass(frozen=True)
class Findings:
    ads: list[Ad]
    ledgers: dict[str, Ledger]
    schedds_asked: int
    new_jobs: int
    problems: dict[str, str]


def publish(cycle: Cycle, settings: Settings) -> Report:
    cycle.limit_to(DEADLINE)
    publisher = Publisher(cycle, settings.interval)
    found = find(publisher.collector)
    with cycle.despite_a_full_disk():  # the next cycle then reads the same jobs again, into the older ledgers
        storage.save(MEMORY, {"schedds": {name: each.as_data() for name, each in found.ledgers.items()}})
    publisher.sync(found.ads, [TYPE])
    summary = f"read {found.new_jobs} new jobs and published {len(found.ads)} ads"
    return publisher.finish(found.ads, [TYPE], found.schedds_asked, found.problems, summary)


def find(pool: str) -> Findings:
    everyone, now = Selection.of_all(pool=pool, timeout=SCHEDD_TIMEOUT), time.time()
    names, stored = schedds.listed(everyone), (storage.load(MEMORY) or {}).get("schedds", {})
    known = {name: Ledger.of_data(each) for name, each in stored.items() if each["last_read"] > now - WEEK}
    for name in names:
        known.setdefault(name, Ledger(complete_since=now - WEEK))
    counts, problems = schedds.ask_each(everyone, lambda each: _catch_up(each, known[each.schedd or ""], now), names)
    ads = []
    for name, ledger in known.items():
        ledgers.forget_old(ledger, now)
        problem = None if name in counts else problems.get(schedds.called(name), "the collector does not list it")
        ads += [_ad(name, ledger, user, problem, now) for user in ledger.hours]
    return Findings(ads, known, len(names), sum(counts.values()), problems)


def _catch_up(schedd: Selection, ledger: Ledger, now: float) -> int:
    """The number of new jobs. A backlog that no cycle could read is left behind."""
    parser, news, cursor, read_before = Parser(), News(now), Cursor(ledger.cursor.newest), ledger.last_read
    asked = query.history(schedd, until=cursor.until(history.ended_before(now - WEEK)))
    try:
        for text in cursor.following(asked.texts(parser.attributes)):
            news.jobs += 1
            with suppress(DamagedError):
                news.add(parser.parse(text))
        is_whole = news.jobs < history.FEW or news.jobs < (history.most_scanned(schedd) or news.jobs + 1)
    except query.NoHistoryError:
        return 0
    except query.TimedOutError:
        if news.jobs < history.FEW:
            raise
        is_whole = False
    news.enter(ledger, cursor, is_whole)
    if news.jobs:
        ledgers.note_rotation(ledger, read_before, history.begins(schedd))
    return news.jobs


def _ad(schedd: str, ledger: Ledger, user: str, problem: str | None, now: float) -> Ad:
    ad: Ad = {"MyType": TYPE, "Name": f"{user}/{schedd}", "User": user, "Owner": user.partition("@")[0]}
    ad.update(ScheddName=schedd, Accessible=not problem, UnknownReason=problem, LastRead=int(ledger.last_read))
    ad["CompleteSince"] = int(max(ledger.complete_since, now - WEEK))
    for window, seconds in () if problem else (("Day", DAY), ("Week", WEEK)):
        figures = ledgers.of_user(ledger, user, now - seconds)
        ad.update({f"{attribute}Last{window}": figures[key] for key, attribute in _FIGURES.items()})
        ad[f"CoreHoursLostLast{window}"] = sum(value or 0 for key, value in figures.items() if "_lost_" in key)
    return ad
