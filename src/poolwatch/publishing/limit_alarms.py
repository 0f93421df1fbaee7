"""Decide what is wrong with a concurrency limit. `health`, `limits explain` and `why` all say it in these words."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from poolwatch.condor import limits_in_force
from poolwatch.condor.limits_in_force import UNLIMITED, InForce
from poolwatch.condor.negotiator import Knob
from poolwatch.installation import LIMITS_DROP_IN
from poolwatch.publishing.health import Finding, Level, is_stale
from poolwatch.units import size

TYPE = "PoolwatchLimit"
OVERRIDDEN, NOT_IN_FORCE, AT_FLOOR, FULL = "overridden", "not_in_force", "at_floor", "volume_full"

_INTERVAL = 60

Ad = Mapping[str, Any]


class Alarm(NamedTuple):
    kind: str
    since: int | None
    what: str  # follows "the limit". Times are absolute, so that one trouble keeps one text.
    fix: str


def findings(ads: Mapping[str, Ad], knobs: Mapping[str, Knob] | None, now: float) -> list[Finding]:
    return [
        Finding(Level.CRITICAL, f"limit {name}", f"{alarm.what}. {alarm.fix}")
        for name in sorted({*ads, *limits_in_force.ours(knobs or {})})
        for alarm in of(ads.get(name, {}), limits_in_force.of(name, knobs) if knobs else None, now)
    ]


def of(ad: Ad, in_force: InForce | None, now: float) -> list[Alarm]:
    """`ad` may be empty. Without `in_force` the ad must do, so that a busy negotiator ends no alarm."""
    if ad.get("Shadow"):
        return []
    return [alarm for alarm in (_difference(ad, in_force, now), _floor(ad, in_force, now), _full(ad, now)) if alarm]


def _whole(ad: Ad, attribute: str) -> int | None:
    """Any execute point can publish an ad."""
    found = ad.get(attribute)
    return found if type(found) is int and found >= 0 else None


def _is_current(ad: Ad, now: float) -> bool:
    return not is_stale(now - (_whole(ad, "LastHeardFrom") or 0), _INTERVAL)


def _when(moment: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(min(moment, 10**11)))


def _difference(ad: Ad, in_force: InForce | None, now: float) -> Alarm | None:
    since = _whole(ad, "DiffersSince") if _is_current(ad, now) else None
    if in_force is None and since:
        in_force = InForce(_whole(ad, "InForce"), str(ad.get("SetAt", "")), is_overridden=ad.get("Overridden") is True)
    if in_force is None or in_force.is_ours or not (since or (in_force.is_overridden and "Name" in ad)):
        return None
    has = "another value" if in_force.value is None else "no limit" if in_force.value == UNLIMITED else in_force.value
    what = "does not follow its probe" + (f" (since {_when(since)})" if since else "")
    what += f": the negotiator has {has}" + f", from {in_force.source}" * bool(in_force.source)
    if in_force.is_overridden and f"/{LIMITS_DROP_IN}," not in in_force.source:
        fix = "Remove that line, and run `condor_reconfig -daemon negotiator` on the negotiator's host"
    else:
        fix = f"Run site.yml, which writes {LIMITS_DROP_IN} on the central managers"
    return Alarm(OVERRIDDEN if in_force.is_overridden else NOT_IN_FORCE, since, what, fix)


def _floor(ad: Ad, in_force: InForce | None, now: float) -> Alarm | None:
    lifetime, last_good = _whole(ad, "Lifetime"), _whole(ad, "LastGoodTime")
    good_until = last_good + lifetime if last_good and lifetime else None
    if in_force:
        expiry, floor = in_force.expiry, in_force.value
    else:  # it has fallen by then at the latest
        expiry, floor = None if "DiffersSince" in ad else good_until, _whole(ad, "Floor")
    if expiry is None or now < expiry:
        return None
    heard, host = _whole(ad, "LastHeardFrom"), ad.get("Machine") or "the host that probes it"
    if "UnknownReason" in ad and _is_current(ad, now):
        why = f"its probe on {host} fails ({ad['UnknownReason']})"
        fix = "Mend that, and the next probe lifts it"
    elif heard and (now < good_until if good_until else _is_current(ad, now)):
        why = "`limits apply` has not given the negotiator the probe's figure"
        fix = "Run `poolwatch limits apply` as root on the negotiator's host, and see why cron there does not"
    else:
        why = f"no probe has reported since {_when(heard)}" if heard else "no probe reports"
        fix = f"Start cron on {host}. If it runs, `poolwatch limits publish` as root there shows what fails"
    what = f"fell to its floor of {floor} at {_when(expiry)}" if expiry else f"has never left its floor of {floor}"
    return Alarm(AT_FLOOR, expiry or None, f"{what}, because {why}", fix)


def _full(ad: Ad, now: float) -> Alarm | None:
    if not (since := _whole(ad, "FullSince")) or not _is_current(ad, now):
        return None
    reserve = (_whole(ad, "Reserve") or 0) * (_whole(ad, "Unit") or 1)
    what = f"has had no room for a job since {_when(since)}, because {ad.get('Path')} on {ad.get('Machine')} is full"
    if reserve:
        return Alarm(FULL, since, f"{what} but for its reserve of {size(reserve)}", "Delete files there")
    return Alarm(FULL, since, what, "Delete files there")
