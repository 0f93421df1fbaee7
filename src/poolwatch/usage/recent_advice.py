"""The advice for every user of one schedd, from as much of its last week as can be read in a cron job's cycle."""

from __future__ import annotations

import time
from collections import Counter
from contextlib import suppress
from operator import itemgetter
from typing import Any

from poolwatch.condor import largest_slot
from poolwatch.jobs import hold_kinds
from poolwatch.jobs.picking import DamagedError
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import history, query
from poolwatch.jobs.use import Parser
from poolwatch.usage import report
from poolwatch.usage.ledger import WEEK
from poolwatch.usage.tally import Grouping, Tally


def of_schedd(schedd: Selection, must_be_whole: bool = False) -> list[dict[str, Any]]:
    """As in the JSON of `poolwatch usage`, each with its `user`, its jobs' `hours`, and `since` when they were read."""
    tally, since = Tally(Grouping.by("owner")), time.time()
    parser, users = Parser(tally.grouping.labels), {}
    seconds: Counter[object] = Counter()
    for text in query.queue(schedd, hold_kinds.SHOWS_ITS_MEMORY).texts(parser.attributes):
        with suppress(DamagedError):
            tally.add_queued(parser.parse(text))
    with suppress(query.NoHistoryError, *[query.TimedOutError] * (not must_be_whole)):
        for text in query.history(schedd, until=history.ended_before(since - WEEK)).texts(parser.attributes):
            with suppress(DamagedError):
                job = parser.parse(text)
                tally.add(job)
                seconds[job.owner, job.executable, job.submit_file, job.cpus, job.gpus] += int(job.last_wall)
                users[job.owner], since = job.user, min(since, job.ended or since)
    advice = report.as_data(tally, since, {}, largest_slot.on_demand(schedd.pool), {})["advice"]
    kind_of = itemgetter("owner", "executable", "submit_file", "cpus", "gpus")
    return [
        {**each, "user": user, "since": since, "peaks": [], "hours": seconds[kind_of(each)] / 3600}
        for each in advice
        if (user := users.get(each["owner"]))
    ]
