"""`limits apply`: from this central manager's collector to its negotiator."""

from __future__ import annotations

import math
import os
import syslog
import time
from collections.abc import Mapping

from poolwatch import storage
from poolwatch.condor import collector, limits_in_force, negotiator
from poolwatch.condor.negotiator import Knob
from poolwatch.errors import PoolwatchError
from poolwatch.installation import ADMIN_DIR, APPLY_JOB, LIMITS_FILE
from poolwatch.limits import claims
from poolwatch.limits.applying import applied, negotiator_config, renewal
from poolwatch.limits.applying.negotiator_config import Value
from poolwatch.limits.settings import Settings
from poolwatch.publishing import cron, cron_mail, cycle, status
from poolwatch.publishing.limit_alarms import TYPE

RECHECK_SECONDS = 1


def run(settings: Settings, follow: bool) -> dict[str, Value]:
    """With `follow`, go on until this minute's probes are in. For a measured volume, go on to the minute's end."""
    if os.geteuid():
        raise PoolwatchError("only root may write HTCondor's configuration: use sudo, or `poolwatch limits explain`")
    if settings.shadow or not settings.limits:
        return {}
    outcome = status.CycleStatus(time.time(), cron.started_this_process(), interval=60)
    minute = outcome.started // 60 * 60
    measured = [volume.name for volume in settings.volumes if volume.policy == "measured"]
    mailed = status.already_mailed(APPLY_JOB, outcome)
    while True:
        began = time.monotonic()
        with cycle.lock(APPLY_JOB, ADMIN_DIR):
            values, all_are_in, failure = _once(settings, measured, minute)
            if failure:
                status.save_failure(APPLY_JOB, outcome, failure)
            else:
                status.save(APPLY_JOB, outcome)
        pause = max(RECHECK_SECONDS, 4 * (time.monotonic() - began))  # a large collector is kept busy a fifth at most
        if not follow or (all_are_in and not measured) or time.time() + pause >= minute + 60:
            break
        time.sleep(pause)
        if APPLY_JOB not in cron.scheduled_jobs():  # it was retired meanwhile, and its files may be gone
            break
    syslog.openlog("poolwatch", syslog.LOG_PID, syslog.LOG_DAEMON)
    is_news = not outcome.by_cron or cron_mail.untold(APPLY_JOB, [str(failure)] if failure else [])
    if failure:
        syslog.syslog(syslog.LOG_ERR, f"{APPLY_JOB}: {failure}")
        failure.already_mailed = str(failure) == mailed or not is_news
        raise failure
    syslog.syslog(syslog.LOG_INFO, f"{APPLY_JOB}: {summary(settings, applied.limit_knobs(), time.time())}")
    return values


def summary(settings: Settings, knobs: Mapping[str, Knob] | None, now: float) -> str:
    """What the negotiator has, which in a long cycle is not yet what it was given."""
    if not knobs:
        return f"wrote {LIMITS_FILE}, and the negotiator did not say what it has"
    said = []
    for limit in settings.limits:
        in_force = limits_in_force.of(limit.name, knobs)
        remark = " (its floor)" * (now >= (in_force.expiry or 0))
        if not in_force.is_ours:
            remark = f" (not poolwatch's: {in_force.source or 'nothing sets it'})"
        said.append(f"{limit.name} {in_force.value}{remark}")
    return ", ".join(said)


def _once(
    settings: Settings, measured: list[str], minute: float
) -> tuple[dict[str, Value], bool, PoolwatchError | None]:
    memory = applied.load()
    ads, live, failure = {}, None, None
    try:
        pool = collector.own()
        ads = {ad.get("Name"): ad for ad in collector.read(pool, [TYPE]) if isinstance(ad.get("Name"), str)}
        live = claims.by_limit(pool) if measured else {}
    except PoolwatchError as error:
        failure = error
    now = int(time.time())
    values = negotiator_config.from_ads(settings, ads, memory.latest, now)
    for name in values.keys() & measured:  # claims that cannot be seen may all have ended
        running = {claim.run: math.ceil(claim.amount) for claim in (live or {}).get(name, [])}
        values[name] = negotiator_config.after_claims(values[name], running, negotiator_config.spare(ads.get(name, {})))
    all_are_in = all(ads.get(limit.name, {}).get("LastHeardFrom", 0) >= minute for limit in settings.limits)
    given = renewal.to_give(settings, memory.told, memory.given, values, now, all_are_in)
    try:
        _hand_over(negotiator_config.limits_file(settings, given), given, values, memory)
    except PoolwatchError as error:
        failure = error
    return values, all_are_in, failure


def _hand_over(text: str, given: Mapping[str, Value], latest: Mapping[str, Value], memory: applied.Memory) -> None:
    """With a reconfig. NEGOTIATOR_READ_CONFIG_BEFORE_CYCLE would drop the settings of root-only files."""
    told = memory.told
    if not LIMITS_FILE.exists() or LIMITS_FILE.read_text() != text:
        storage.replace(LIMITS_FILE, text, durable=True)
        told = None
    try:
        if told != text and negotiator.reconfigure():
            told = text
    finally:
        if (now := applied.Memory(latest, given, told)) != memory:
            applied.save(now)
