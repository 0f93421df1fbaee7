"""One cycle of `ads publish`."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import partial

from poolwatch.ads import members, memory, sources
from poolwatch.ads.members import Members
from poolwatch.ads.settings import Settings
from poolwatch.ads.sources import Source
from poolwatch.ads.survey import Survey
from poolwatch.condor import collector
from poolwatch.condor.collector import Ad
from poolwatch.condor.tools import ToolError
from poolwatch.jobs.sources.schedds import called
from poolwatch.publishing import heartbeat, roster
from poolwatch.publishing.cycle import Cycle, Report
from poolwatch.publishing.publisher import Publisher
from poolwatch.publishing.roster import Roster
from poolwatch.workers import Failure, Workers

# What has been read is published this often while slower sources are awaited.
ROUND_SECONDS = 2

# The end of the cycle's time is kept for publishing.
PUBLISHING_SECONDS = 5

# An execute point may miss two updates, and at least so many seconds, before its absence is a fault.
LEAST_GRACE = 60


def publish(cycle: Cycle, settings: Settings) -> Report:
    deadline = cycle.limit_to(settings.deadline)
    publisher = Publisher(cycle, settings.interval)
    before = memory.load() or _recovered_memory(publisher, settings)
    types = list({name.lower(): name for name in [*before.types, *settings.published_types]}.values())
    roll_call = _RollCall(cycle, publisher, deadline - PUBLISHING_SECONDS)
    expected = roll_call.before.schedds
    survey = Survey(settings, publisher.collector, before.sources, expected, deadline - PUBLISHING_SECONDS)

    news = survey.wait(ROUND_SECONDS)
    # Only a cycle with sources that are slow or failing needs to know what the collector holds for them.
    published = [] if survey.done and not survey.problems() else publisher.own_ads(types)
    survey.recall(published)
    while not survey.done:
        if news:
            publisher.sync(survey.ads(), types, spare=_awaiting(published, survey))
        news = survey.wait(ROUND_SECONDS)

    ads, problems, read = survey.ads(), survey.problems(), survey.sources()
    publisher.sync(ads, types)
    after = roll_call.after(read)
    with cycle.despite_a_full_disk():
        memory.save(memory.Memory(read, settings.published_types))
        members.save(after)
    no_longer_asked = after.schedds.keys() - {source.name for source in read if not source.is_ce}
    problems.update({called(name): roster.DOWN for name in sorted(no_longer_asked)})
    cycle.still_down.update(map(called, [*no_longer_asked, *(each.name for each in before.sources if each.problem)]))
    source_count = len(read) + len(no_longer_asked) + len(settings.ce_collectors)
    summary = f"published {len(ads)} ads from {source_count} sources"
    told = after.as_roster(read, max(LEAST_GRACE, 2 * collector.update_interval())).as_attributes()
    return publisher.finish(ads, settings.published_types, source_count, problems, summary, **told)


class _RollCall:
    """The collector looks for the execute points while the schedds count."""

    def __init__(self, cycle: Cycle, publisher: Publisher, deadline: float) -> None:
        self._cycle, self._pool = cycle, publisher.collector
        self.before = members.load() or Members.of(Roster.of(next(iter(publisher.own_ads([heartbeat.TYPE])), {})))
        self._worker: Workers[None, dict[str, bool]] = Workers(collector.TIMEOUT + 1, deadline)
        missed = members.absent(self.before.execute_points)
        self._worker.add(None, partial(members.execute_points_in, self._pool, missed))
        self._answers = self._worker.collect(0)

    def after(self, read: Sequence[Source]) -> Members:
        """What the collector does not say stays as it was."""
        now, points, masters = int(time.time()), self.before.execute_points, set()
        try:
            masters = members.masters_of(self._pool, members.newcomers(self.before.schedds, read))
        except ToolError as error:
            self._cycle.warnings["masters"] = f"cannot tell which schedds are the pool's own: {error}"
        while not self._answers:
            self._answers = self._worker.collect()
        if isinstance(seen := self._answers[0][1], Failure):
            self._cycle.warnings["slots"] = f"cannot tell which execute points have left: {seen.reason}"
        else:
            points = members.execute_points_after(points, seen, now)
        return Members(members.schedds_after(self.before.schedds, read, masters, now), points)


def preview(settings: Settings) -> Survey:
    """A finished survey, with nothing published or stored."""
    before, expected = memory.load(), (members.load() or Members()).schedds
    deadline = time.monotonic() + settings.deadline
    survey = Survey(settings, collector.own(), before.sources if before else [], expected, deadline)
    while not survey.done:
        survey.wait(ROUND_SECONDS)
    return survey


def _recovered_memory(publisher: Publisher, settings: Settings) -> memory.Memory:
    types = sorted({*settings.published_types, *publisher.last_types()})
    return memory.Memory(sources.with_published([], publisher.own_ads(types)), types)


def _awaiting(published: list[Ad], survey: Survey) -> list[Ad]:
    """Ads that must stay as they are for now: all but those of the schedds that have answered or failed."""
    answered = survey.answered_schedds()
    return [ad for ad in published if ad.get("ScheddName") not in answered]
