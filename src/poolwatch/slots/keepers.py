"""What keeps a submitter's jobs from starting, even where there is room for them."""

from __future__ import annotations

import math
import shlex
from typing import NamedTuple

from poolwatch.condor import clauses
from poolwatch.condor.clauses import AdText
from poolwatch.slots import shares
from poolwatch.slots.pool import Pool
from poolwatch.slots.shares import Group, Submitter

# Of a job, what is read here.
ATTRIBUTES = ("User", "AccountingGroup")


class Keeper(NamedTuple):
    kind: str
    explanation: str
    advice: str  # for the job's owner
    remedy: str  # for the admin. Each line after the first is a command or a setting.

    @property
    def advice_and_remedy(self) -> str:
        first, *lines = self.remedy.split("\n")
        return f"{self.advice} Only the pool's admin can change that. {first} {' and '.join(f'`{x}`' for x in lines)}"


def on_the_access_point(job: AdText, schedd: str, pool: Pool) -> Keeper | None:
    known = pool.schedd(schedd)
    if known.most_running is not None and (known.running or 0) >= known.most_running:
        return Keeper(
            "access_point_full",
            f"{schedd} runs as many jobs as its MAX_JOBS_RUNNING allows, {known.most_running:,}.",
            "Wait for some to end.",
            f"If {schedd} has the memory for more shadows, set this there and run condor_reconfig:\n"
            f"MAX_JOBS_RUNNING = {2 * known.most_running or 1}",
        )
    if known.is_curbed:
        return Keeper(
            "access_point_full",
            f"{schedd} is so busy that it asks for no more machines, by its CURB_MATCHMAKING.",
            "Wait until it has caught up.",
            f"This shows the rule, which by default reads its load and its queue of transfers:\n"
            f"condor_config_val -schedd -name {shlex.quote(schedd)} CURB_MATCHMAKING",
        )
    user = clauses.string(job.get("user")) or ""
    running, most = pool.user_limits(schedd).get(user, (0, None))
    if most is None or running < most:
        return None
    edit = ["condor_qusers", "-user", user, "-edit"]
    return Keeper(
        "user_job_limit",
        f"{schedd} lets {user} run {most:,} at a time, by MaxJobsRunning in their user record, and {running:,} run.",
        "Wait for your running jobs to end." if most else "Waiting will not do.",
        f"To raise the limit, as root on {schedd}:\n{shlex.join([*edit, f'MaxJobsRunning={2 * most or 1}'])}",
    )


def in_the_negotiator(job: AdText, pool: Pool) -> Keeper | None:
    if pool.negotiators() == []:
        return Keeper(
            "no_negotiator",
            "The collector lists no negotiator, and without one no job is given a machine.",
            "A collector may lack it for five minutes after it starts.",
            "If it lasts, start it on the central manager:\ncondor_on -negotiator",
        )
    name = shares.name_in(job)
    known = pool.shares(name)
    if (submitter := known.submitter(name)).is_at_ceiling:
        return _at_ceiling(submitter, pool)
    if full := known.full_group(name):
        return _at_quota(full, known.groups_of(name)[0], pool)
    return None


def _at_ceiling(submitter: Submitter, pool: Pool) -> Keeper:
    ceiling, used, weight = int(submitter.ceiling or 0), int(submitter.used), pool.weight()
    enough = max(2 * ceiling, 2 * used, used + math.ceil(submitter.smallest_slot), 2)
    raised = shlex.join(["condor_userprio", "-setceiling", submitter.name, str(enough)])
    rest = f" What is left of it is less than the pool's smallest slot, of {weight.of(submitter.smallest_slot)}."
    return Keeper(
        "user_ceiling",
        f"{submitter.name} holds {weight.of(submitter.used)}, and has a ceiling of {ceiling:,}."
        + rest * (used < ceiling),
        "Wait for your running jobs to end." if ceiling and used else "Waiting may not do.",
        f"To raise the ceiling, as root on the central manager:\n{raised}",
    )


def _at_quota(full: Group, own: Group, pool: Pool) -> Keeper:
    within = f", which {own.name} is part of," * (own is not full)
    weight = pool.weight()
    holds = f"holds {weight.of(full.used)} of a quota of {full.quota:,.10g}" if full.quota >= 1 else "has no quota"
    return Keeper(
        "group_quota",
        f"The group {full.name}{within} {holds}, and may not use what other groups leave.",
        "Wait for the group's running jobs to end." if full.quota >= 1 else "Waiting will not do.",
        "To let it use what is left, set this on the central manager and run condor_reconfig:\n"
        f"GROUP_ACCEPT_SURPLUS_{full.name} = true",
    )
