"""One cycle of `machines publish`."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from poolwatch import storage
from poolwatch.condor.collector import Ad
from poolwatch.installation import STATE_DIR
from poolwatch.interval_settings import Settings
from poolwatch.jobs import period, run_ids
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import schedds
from poolwatch.machines import ranking
from poolwatch.machines.ledger import HOUR, Ledger
from poolwatch.machines.ranking import Verdict
from poolwatch.machines.reading import Place, Reader
from poolwatch.machines.shared import Shared
from poolwatch.publishing.cycle import Cycle, Report
from poolwatch.publishing.publisher import Publisher

TYPE = "SuspectMachine"
MEMORY = STATE_DIR / "machines-memory.json"
SCHEDD_TIMEOUT, DEADLINE, DAY = 30, 55, 24 * HOUR


@dataclass(frozen=True)
class Findings:
    ads: list[Ad]
    memory: dict[str, Any]
    schedds_asked: int
    new_runs: int
    problems: dict[str, str]


def publish(cycle: Cycle, settings: Settings) -> Report:
    cycle.limit_to(DEADLINE)
    publisher = Publisher(cycle, settings.interval)
    # The ads stand in for a file that was lost, and the file for a collector that was restarted.
    published = {ad["Name"]: ad["SuspectSince"] for ad in publisher.own_ads([TYPE], ["SuspectSince"])}
    found = find(publisher.collector, published)
    with cycle.despite_a_full_disk():  # the next cycle then reads the same jobs again, into the older ledger
        storage.save(MEMORY, found.memory)
    publisher.sync(found.ads, [TYPE])
    summary = f"read {found.new_runs} new runs and found {len(found.ads)} suspect machines"
    return publisher.finish(found.ads, [TYPE], found.schedds_asked, found.problems, summary)


def find(pool: str, published: Mapping[str, int]) -> Findings:
    everyone = Selection.of_all(pool=pool, timeout=SCHEDD_TIMEOUT)
    names, ledger = schedds.listed(everyone), Ledger(time.time() - DAY, by_hour=True)
    places, before, begins = _recalled(ledger)
    reader = Reader(ledger)
    reader.read_schedds(everyone, {name: places.setdefault(name, Place()) for name in names})
    ledger.forget_old()
    before.update(published)
    covered = period.covered(ledger.since, {**begins, **{name: at for name, at in reader.begins.items() if at}})
    verdicts, common = ranking.rank(ledger, knows_queues=True, suspects=before)
    named = [each for each in verdicts if each.command]  # a made-up name might not go into an ad
    hosts = ranking.with_states(named, pool, reader.problems)
    ads = [_ad(each, before.get(each.name, each.suspect_since), common, covered["complete_since"]) for each in hosts]
    memory = {
        "ledger": ledger.as_data(),
        "hash": run_ids.HASH,
        "schedds": {name: place.as_data() for name, place in places.items()},
        "short_histories": {each["schedd"]: each["since"] for each in covered["short_histories"]},
        "suspects": {ad["Name"]: ad["SuspectSince"] for ad in ads},
    }
    return Findings(ads, memory, len(names), ledger.added, reader.problems)


def _recalled(ledger: Ledger) -> tuple[dict[str, Place], dict[str, int], dict[str, int]]:
    """Where each schedd was left, since when each machine is suspect, and where each short history began."""
    if not (stored := storage.load(MEMORY)):
        return {}, {}, {}
    if stored.get("hash", run_ids.USUAL) != run_ids.HASH:  # FIPS mode was switched, and no run would be known again
        return {}, stored["suspects"], {}
    ledger.take_up(stored["ledger"])
    places = {name: Place.of_data(each) for name, each in stored["schedds"].items() if each["last_read"] > ledger.since}
    ledger.running = {name: queue for name, queue in ledger.running.items() if name in places}
    # 0.2.0 did not note it, and then the ledger's first hour is all that tells.
    hours = [int(hour) for machine in ledger.machines.values() for hour in machine.hours]
    guessed = dict.fromkeys(places, int(min((min(hours) + 1) * HOUR, time.time()))) if hours else {}
    return places, stored["suspects"], stored.get("short_histories", guessed)


def _ad(verdict: Verdict, since: int | None, common: list[Shared], complete_since: int | None) -> Ad:
    own = next((each for each in common if verdict.attributes.get(each.attribute) == each.value), None)
    return {
        "MyType": TYPE,
        "Name": verdict.name,
        "Machine": verdict.name,
        "Jobs": verdict.jobs,
        "FailedJobs": verdict.failed,
        "HeldJobs": verdict.held,
        "RestartedJobs": verdict.restarted,
        "CompleteSince": complete_since,
        "Slowness": verdict.slowness,
        "Evidence": verdict.evidence,
        "MachineState": verdict.state,
        "Command": verdict.command,
        "UndoCommand": verdict.undo_command,
        "SuspectSince": since,
        "SharedAttribute": own and own.attribute,
        "SharedValue": own and own.value,
    }
