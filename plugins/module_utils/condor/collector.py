"""Ask the collector for ads until they are as they should be."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any, Callable

from ..condor import ad_checks, daemons, knobs
from ..condor.ad_checks import Ad, Fault, Wanted
from ..condor.syntax import attribute_name, words
from ..host.processes import HostError, complaint, run

Look = Callable[[str], "tuple[list[Ad], Fault | None]"]  # at one collector

TABLES = {
    "machine": "",  # slots; -startd would give the daemons' own ads
    "scheduler": "-schedd",
    "submitter": "-submitters",
    "daemonmaster": "-master",
    "negotiator": "-negotiator",
    "collector": "-collector",
}


def query(pool: str, ad_type: str, constraint: str, attributes: Sequence[str] = ()) -> list[Ad]:
    table = TABLES[ad_type.lower()].split() if ad_type.lower() in TABLES else ["-subsystem", attribute_name(ad_type)]
    projection = ["-attributes", ",".join(["Name", "LastHeardFrom", *attributes])] if attributes else []
    done = run(["condor_status", "-pool", pool, *table, "-constraint", constraint, "-json", *projection])
    if done.returncode:
        raise HostError(f"cannot read the collector: {complaint(done)}")
    ads: list[Ad] = json.loads(done.stdout.strip() or "[]")
    return ads


def _to_ask(pool: str | None) -> list[str]:
    """Left to itself, condor_status picks one of the pool's collectors anew for each query, and they may differ."""
    if one := pool or daemons.address_of("collector"):
        return [one]
    if listed := words(knobs.value_of("COLLECTOR_HOST")):
        return listed
    raise HostError("HTCondor's configuration names no collector: set COLLECTOR_HOST")


def _at_any(look: Look, pools: Sequence[str]) -> tuple[list[Ad], Fault | None]:
    """If none has the ads, the fault of the first that answers."""
    answers: list[tuple[list[Ad], Fault | None]] = []
    errors = []
    for pool in pools:
        try:
            ads, fault = look(pool)
        except HostError as error:
            errors.append(str(error))
            continue
        if not fault or fault.final:
            return ads, fault
        answers.append((ads, fault))
    return answers[0] if answers else ([], Fault("collector_unreachable", errors[0]))


def wait(look: Look, timeout: int, pool: str | None = None) -> tuple[list[Ad], Fault | None]:
    deadline, pause, pools = time.monotonic() + timeout, 0.25, _to_ask(pool)
    while True:
        ads, fault = _at_any(look, pools)
        if not fault or fault.final or time.monotonic() >= deadline:
            return ads, fault
        time.sleep(pause)
        pause = min(2 * pause, 2)


def on_this_host(constraint: str) -> str:
    return f'Machine == "{knobs.value_of("FULL_HOSTNAME")}" && ({constraint})'


def wait_for_slots(attributes: Mapping[str, Any], timeout: int) -> Fault | None:
    """Until this host's slots have these values."""
    constraint = on_this_host("DynamicSlot =!= true")

    def look(pool: str) -> tuple[list[Ad], Fault | None]:
        ads = query(pool, "Machine", constraint, ["MyType", *map(attribute_name, attributes)])
        return ads, ad_checks.of_ads(ads, Wanted("Machine", expect=attributes), time.time())

    return wait(look, timeout)[1]
