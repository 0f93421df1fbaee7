"""One cycle of `notify`, and its dry run."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from poolwatch import __version__, storage
from poolwatch.condor import collector, largest_slot
from poolwatch.errors import CollectorUnreachableError, DiskFullError, RefusedError
from poolwatch.installation import STATE_DIR
from poolwatch.jobs import holds
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import schedds
from poolwatch.notify import alarms, content, digests, findings, mail, peers, turns
from poolwatch.notify.digests import Digest
from poolwatch.notify.findings import Adviser, Data
from poolwatch.notify.ledger import Ledger
from poolwatch.notify.mail import Mail
from poolwatch.notify.settings import Settings
from poolwatch.notify.templates import Templates
from poolwatch.notify.watch import HEALTH_EVERY, Watch, Why
from poolwatch.publishing import cron_mail, heartbeat
from poolwatch.publishing.cycle import Cycle, Report
from poolwatch.publishing.publisher import Publisher

MEMORY, LEDGER = STATE_DIR / "notify-memory.json", STATE_DIR / "notify-sent.txt"
SCHEDD_TIMEOUT, DEADLINE = 15, 58

# Cron's cycles in between only keep the central managers in step, and read the histories a few at a time.
LOOK_EVERY, ADVICE_EVERY, HISTORIES_IN_A_CYCLE = 900, 86400, 2

# Seconds that must be left of a cycle for it to ask `why`, and to look for news.
_FOR_WHY, _FOR_A_LOOK = 36, 25


@dataclass
class Memory:
    """If it is lost, only time is."""

    turn: list[object] = field(default_factory=list)
    looked: float = 0
    advice: dict[str, Data] = field(default_factory=dict)  # for each schedd, when it was read and what it gave
    problems: dict[str, str] = field(default_factory=dict)  # of the last look
    warnings: dict[str, str] = field(default_factory=dict)


class Look:
    """At the pool, for what to mail."""

    def __init__(self, pool: str, settings: Settings, memory: Memory, watch: Watch, ledger: Ledger) -> None:
        domain = collector.uid_domain()
        home = {f"@{domain.lower()}": f"@{collector.mail_domain()}"}
        self.settings = replace(settings, addresses={**home, **settings.addresses})
        self.problems: dict[str, str] = {}
        self._everyone = Selection.of_all(pool=pool, timeout=SCHEDD_TIMEOUT)
        self.schedds = schedds.listed(self._everyone)
        self.now = time.time()
        self._pool, self._memory, self._watch, self._ledger = pool, memory, watch, ledger
        self.seen = content.Pool()

    def read_histories(self, adviser: Adviser, most: int | None) -> bool:
        """Whether each has been asked by now. One that fails is asked again in an hour."""
        known = self._memory.advice = {
            name: self._memory.advice.get(name, {"due": 0, "advice": []}) for name in self.schedds
        }
        stale = sorted((name for name in known if known[name]["due"] <= self.now), key=lambda name: known[name]["due"])[
            :most
        ]
        answers = self._ask(adviser, stale)
        for name in stale:
            known[name] = {
                "by": __version__,
                "due": self.now + (ADVICE_EVERY if name in answers else 3600),
                "advice": answers.get(name, known[name]["advice"]),
            }
        return all(each["due"] for each in known.values())

    def ask_why(self, why: Why, until: float) -> bool:
        return self._watch.ask_why(why, self._everyone, self.schedds, self.settings, until)

    def still_failing(self, problems: dict[str, str]) -> dict[str, str]:
        """Or a schedd that failed once would fail `health` until the next look, and so seem to last."""
        unasked = problems.keys() - self.problems.keys()
        self._ask(holds.held, [name for name in self.schedds if schedds.called(name) in unasked])
        return self.problems

    def _ask(self, ask: Callable[[Selection], list[Any]], names: list[str]) -> dict[str, list[Any]]:
        """A schedd that fails costs only its own findings, which a later digest has."""
        answers, problems = schedds.ask_each(self._everyone, ask, names)
        self.problems.update(problems)
        return answers

    def digests(self) -> list[Digest]:
        queues = self._ask(holds.held, self.schedds)
        held = [job for queue in queues.values() for job in queue]
        if held:
            largest = largest_slot.of_pool(self._pool, collector.TIMEOUT)
            self.seen = content.Pool(held, largest.memory, largest.disk)
        self.seen = self.seen._replace(unseen=sorted({*self.problems, *self._watch.unseen}))
        looping = {job for each in self._watch.queues.values() for job in each.get("looping", ())}
        resting = [job for job in held if job.global_id not in looping]
        found = [*findings.from_ads(self._pool), *findings.of_held(resting, time.time() - self.settings.held_for)]
        for each in self._watch.queues.values():
            found += findings.of_troubles(each.get("troubles", []))
        for name, read in self._memory.advice.items():
            found += findings.of_advice(name, read["advice"], self.settings.least_saving)
        self._ledger.keep(digests.fingerprint_of(audience, each) for audience in ("owner", "admins") for each in found)
        return digests.due(found, self._ledger.times, self.settings, self.now)


def _mail(digest: Digest, seen: content.Pool, settings: Settings, templates: Templates) -> Mail:
    shown = content.of(digest, seen, settings, collector.host_name(), time.time())
    return Mail(digest.to, *templates.render(digest.audience, shown))


def _alarms(watch: Watch, ledger: Ledger, settings: Settings) -> list[Digest]:
    now = time.time()
    found = watch.ask_health(collector.host_name(), now)
    ledger.renew(alarms.told(found.values(), ledger.times, now))
    return alarms.due(found, watch.failing, ledger.times, settings, now)


def _remembered() -> Memory:
    """Another release may have advised what this one would not."""
    memory = Memory(**storage.load(MEMORY) or {})
    return replace(memory, advice={name: read for name, read in memory.advice.items() if read.get("by") == __version__})


def dry_run(settings: Settings, adviser: Adviser, why: Why) -> tuple[list[Mail], dict[str, str]]:
    ledger = Ledger(LEDGER, time.time())
    peers.read(heartbeat.publisher_name("notify", collector.host_name()), ledger, time.time())
    watch = replace(Watch.load(), queues={})
    look = Look(collector.own(), settings, replace(_remembered(), advice={}), watch, ledger)
    look.read_histories(adviser, None)
    look.ask_why(why, math.inf)
    due = [*_alarms(watch, ledger, settings), *look.digests()]
    templates = Templates(settings.templates)
    return [_mail(digest, look.seen, look.settings, templates) for digest in due], {**watch.unseen, **look.problems}


class Mailer:
    def __init__(self, cycle: Cycle, settings: Settings, adviser: Adviser, why: Why) -> None:
        self._deadline = cycle.limit_to(DEADLINE)
        self._cycle, self._settings, self._adviser, self._why = cycle, settings, adviser, why
        self._publisher = Publisher(cycle, settings.interval)
        self._me = heartbeat.publisher_name(cycle.job, collector.host_name())
        self._memory, self._ledger = _remembered(), Ledger(LEDGER, cycle.started)
        self._watch, self._numbers = Watch.load(), count()

    def publish(self, at_once: bool) -> Report:
        """Cron looks at the pool only now and then."""
        memory, turn = self._memory, self._take_turn()
        memory.turn = list(turn)
        if turn.waits_because:
            summary, memory.problems = "sent no mail", {}
            memory.warnings = {"turn": f"{summary}: {turn.waits_because}"} if turn.needs_an_admin else {}
        else:
            memory.warnings.pop("turn", None)
            alarmed = self._raise_alarms(at_once)
            summary = self._look_and_send(at_once) + ", and an alarm" * alarmed
        with self._cycle.despite_a_full_disk():
            self._ledger.save()
            storage.save(MEMORY, vars(memory))
            self._watch.save()
        self._cycle.warnings.update(memory.warnings)
        is_heard = bool(self._settings.admins) and not self._cycle.warnings
        cron_mail.leave_to_notify(2.5 * self._settings.interval if is_heard else 0)
        counts = self._publisher.sync(peers.ads(self._me, self._ledger.times, bool(turn.claimed_since)), [peers.TYPE])
        sources = 1 + len(memory.advice)
        sends = not turn.waits_because
        report = self._publisher.finish(counts, [peers.TYPE], sources, memory.problems, summary, SendsMail=sends)
        return replace(report, summary=summary if sends else f"{summary}: {turn.waits_because}")

    def _take_turn(self) -> turns.Turn:
        """A host that is new shows its claim before it looks for others', so two never both miss the other's."""
        now, last = self._cycle.started, turns.Turn(*self._memory.turn)  # type: ignore[arg-type]
        views = peers.read(self._me, self._ledger, now)
        if not any(self._me in (view or ()) for view in views.values()):
            self._publisher.sync(peers.ads(self._me, self._ledger.times, claims=True), [peers.TYPE])
            views, last = peers.read(self._me, self._ledger, now), last._replace(claimed_since=None)
        return turns.next_turn(last, self._me, views, now, max(600, 2.5 * self._settings.interval))

    def _raise_alarms(self, at_once: bool) -> bool:
        """Before the look, which a pool in trouble may not let finish."""
        every = min(HEALTH_EVERY, self._settings.alarm_after) - 30
        if not self._settings.admins or (not at_once and 0 <= time.time() - self._watch.checked < every):
            return False
        self._memory.warnings.pop("alarms", None)
        return any(self._send(_alarms(self._watch, self._ledger, self._settings), content.Pool(), self._settings))

    def _look_and_send(self, at_once: bool) -> str:
        memory = self._memory
        look = Look(self._publisher.collector, self._settings, memory, self._watch, self._ledger)
        if at_once:
            memory.advice, self._watch.queues = {}, {}
        has_all = look.read_histories(self._adviser, None if at_once else HISTORIES_IN_A_CYCLE)
        until = self._deadline - _FOR_WHY
        has_all &= look.ask_why(self._why, until if at_once else min(until, time.monotonic() + 2))
        is_due = not 0 <= look.now - memory.looked < min(LOOK_EVERY, self._settings.least_interval)
        has_time = time.monotonic() < self._deadline - _FOR_A_LOOK
        if not at_once and not (is_due and has_time and (has_all or memory.looked)):  # the first waits for every schedd
            memory.problems = look.still_failing(memory.problems) if has_time else {**memory.problems, **look.problems}
            return "did not look for news"
        due = look.digests()
        memory.looked, memory.problems = look.now, look.problems
        memory.warnings.pop("mail", None)
        return f"sent {sum(self._send(due, look.seen, look.settings))} of {len(due)} digests"

    def _send(self, due: list[Digest], seen: content.Pool, settings: Settings) -> Iterator[bool]:
        templates = Templates(settings.templates)
        if due:
            self._ledger.save()
        for digest, number in zip(due, self._numbers):
            if time.monotonic() > self._deadline - mail.TIMEOUT - 5:
                self._memory.looked = 1  # the next cycle sends the rest
                return
            try:
                reply_to = self._settings.admins if digest.audience == "owner" else []
                written = _mail(digest, seen, settings, templates)
                message = written.as_bytes(settings.sender, reply_to, collector.host_name())
                self._publisher.send(peers.pending(self._me, number, digest.fingerprints, time.time()))
                with self._ledger.entering(digest.fingerprints):
                    mail.send(digest.to, message)
            except (DiskFullError, CollectorUnreachableError, RefusedError):
                raise
            except Exception as error:  # one odd job must not cost everyone their mail
                subject = "alarms" if digest.audience == "alarms" else "mail"
                self._memory.warnings[subject] = f"the digest for {', '.join(digest.to)}: {error}"
            else:
                yield True
