"""What a template gets. Every text in it is one printable line, whatever a job or an ad held."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from poolwatch.jobs import holds, waste_kinds
from poolwatch.jobs.cause import Cause
from poolwatch.jobs.job import Job, job_with
from poolwatch.mail_addresses import address_of
from poolwatch.notify import sentences
from poolwatch.notify.digests import Digest, has_opted_out
from poolwatch.notify.findings import Data, Finding, of_machine
from poolwatch.notify.settings import Settings
from poolwatch.units import duration

_OF_USERS, _OF_THE_POOL = ("stalled", "wasteful", "held", "troubles", "advice"), ("machines", "alarms")

# A heading, and what one job does and several do.
_TROUBLES = {
    "never_starts": ("cannot start", ("can never start", "can never start")),
    "all_fail": (
        "failed",
        ("failed, and none of its cluster succeeded", "failed, and none of their cluster succeeded"),
    ),
    "loops": ("looping", ("is in a loop", "are in a loop")),
}


class Pool(NamedTuple):
    """What the commands for held jobs depend on, and what could not be read."""

    held: Sequence[Job] = ()
    most_memory: float | None = None
    most_disk: float | None = None
    unseen: Sequence[str] = ()


def of(digest: Digest, pool: Pool, settings: Settings, host: str, now: float) -> Data:
    topics = *_OF_USERS, *_OF_THE_POOL
    by_topic = {topic: [each.data for each in digest.findings if each.topic == topic] for topic in topics}
    wastes = sorted(by_topic["wasteful"], key=waste_kinds.weight, reverse=True)
    content: Data = {
        "host": host,
        "admins": settings.admins,
        "users": _users(digest.findings, settings),
        "stalled": [_timed(job, now) for job in sorted(by_topic["stalled"], key=lambda job: job["since"])],
        "wasteful": [_of_waste(_timed(job, now)) for job in wastes],
        "held": _of_holds(by_topic["held"], pool),
        "advice": [_timed(each, now) for each in by_topic["advice"]],
        "machines": [_timed(machine, now) for machine in by_topic["machines"]],
        "troubles": [_of_trouble(each) for each in sorted(by_topic["troubles"], key=lambda each: -each["jobs"])],
        "alarms": [_timed(alarm, now) for alarm in by_topic["alarms"]],
        "unseen": pool.unseen,
    }
    content.update(costliest=sentences.costliest(content, now), stuck=sentences.stuck(content))
    return {key: _plain(value) for key, value in content.items()}


def _plain(value: Any) -> Any:  # noqa: ANN401
    if isinstance(value, str):
        return value if value.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in value)
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return list(map(_plain, value)) if isinstance(value, (list, tuple)) else value


def _timed(data: Data, now: float) -> Data:
    return {**data, "duration": duration(min(max(now - data["since"], 0), now))}


def _of_waste(job: Data) -> Data:
    kind = waste_kinds.KINDS[job["kind"]]
    return {
        **job,
        "uses": waste_kinds.use(job),
        "wasted": waste_kinds.wasted(job),
        "meaning": kind.meaning,
        "fix": kind.fix,
    }


def _of_trouble(cause: Data) -> Data:
    heading, verbs = _TROUBLES[cause["trouble"]]
    return {**cause, "heading": heading, "verbs": verbs}


def _of_holds(news: Sequence[Job], pool: Pool) -> list[Data]:
    """The commands must leave out the owner's other held jobs."""
    ids, users = {job.global_id for job in news}, {job.user for job in news}
    others = [job.but(asked=(job.schedd, None)) for job in pool.held if job.user in users and job.global_id not in ids]
    return [
        {**vars(cause), "fix": cause.advice, "verbs": ("is held", "are held")}
        for cause in holds.causes(news, (), pool.most_memory, pool.most_disk, others)
    ]


def _job_or_kind(finding: Finding) -> str:
    """A job with two wastes is one wasteful job."""
    return repr(finding.identity[:1] if finding.topic == "wasteful" else finding.identity)


def _users(findings: Sequence[Finding], settings: Settings) -> list[Data]:
    """The one with the most findings first."""
    counts: dict[str, Counter[str]] = {}
    for user, topic, _ in {(each.user, each.topic, _job_or_kind(each)) for each in findings}:
        if user:
            counts.setdefault(user, Counter())[topic] += 1
    return [
        {
            "name": user,
            "address": address_of(user, settings.addresses),
            "opted_out": has_opted_out(user, settings),
            **{topic: count[topic] for topic in _OF_USERS},
        }
        for user, count in sorted(counts.items(), key=lambda pair: (-sum(pair[1].values()), pair[0]))
    ]


def example(audience: str) -> Digest:
    """With a finding of each topic, to try a template on."""
    user, schedd = "user@example.org", "ap.example.org"
    job = {"global_id": f"{schedd}#1.0#1", "id": "1.0", "schedd": schedd, "user": user, "machine": "ep", "since": 1}
    change = {"reason": "They ask for 4 cores.", "lines": ["request_cpus = 1"]}
    data = {
        "stalled": {**job, "cpus": 1},
        "wasteful": {**job, "kind": "idle_cores", "used": 1.0, "requested": 4, "wasted_hours": 6.0},
        "held": job_with(
            global_id=f"{schedd}#2.0#1",
            id="2.0",
            owner="user",
            user=user,
            since=1,
            hold_code=3,
            hold_reason="By its own rule",
        ),
        "advice": {
            "user": user,
            "schedd": schedd,
            "executable": "a",
            "submit_file": "a.sub",
            "jobs": 20,
            "since": 1,
            "cpus": 4,
            "gpus": 0,
            "shares_its_file": False,
            "changes": [change],
            "core_hours_saved": 60.0,
            "memory_gb_hours_saved": None,
            "gpus_used": None,
        },
        "troubles": {
            **vars(Cause("no_machine_fits", "idle", 1, "3.0", "It is too large.", "Ask less.", [], schedd, "user")),
            "user": user,
            "trouble": "never_starts",
            "fix": "Ask less.",
        },
        "alarms": {"level": "CRITICAL", "subject": "cm", "message": "cron is not running", "also": [], "since": 1},
        "machines": of_machine(
            {"name": "ep", "since": 1, "evidence": "All its jobs failed.", "state": "defragmenting"}
        ).data,
    }
    findings = [Finding(topic, None if topic in _OF_THE_POOL else user, (), each) for topic, each in data.items()]
    return Digest(audience, [user], findings, [])
