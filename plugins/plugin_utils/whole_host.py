"""What all the plays of site.yml together leave on one host, as the options of the module poolwatch_differences."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from .drop_ins import DropIn
from .host_plan import Planner
from .tags import ROLES

PLAYS_OF_GROUP = {
    "__poolwatch_cron_hosts": ("cron_jobs", "central_manager"),
    "condor_execute_points": ("execute_point",),
    "condor_access_points": ("access_point",),
}


@dataclass(frozen=True)
class WholeHost:
    drop_ins: list[DropIn]
    jobs: dict[str, dict[str, Any] | None]
    mailto: list[str] | None
    identities: list[str]
    is_manager: bool
    exporters: list[str] | None
    account: dict[str, Any] | None  # its settings and its mailto, where the run has a say on them
    python: str | None  # None for a host that needs no program


def of(planner: Planner, groups: Collection[str], identities: Sequence[str]) -> WholeHost:
    """The tag verify chooses every role."""
    tags = replace(planner.tags, run=planner.tags.run | ROLES) if "verify" in planner.tags.run else planner.tags
    plays = [play for group, of_group in PLAYS_OF_GROUP.items() if group in groups for play in of_group]
    plans = [replace(planner, tags=tags, roles=sorted(ROLES), play=play).plan() for play in plays]
    cron = next((plan.cron for plan in plans if plan.cron), None)
    has_program = bool(cron and any(cron.jobs.values())) or any(plan.program_for_users for plan in plans)
    return WholeHost(
        drop_ins=[drop_in for plan in plans for drop_in in plan.drop_ins],
        jobs=cron.jobs if cron else {},
        mailto=cron.mailto if cron else None,
        identities=list(identities) if cron and cron.agent != "skipped" else [],
        is_manager=planner.is_manager,
        exporters=next((plan.metrics for plan in plans if plan.metrics is not None), None),
        account=next((asdict(plan.account) for plan in plans if plan.account.deploys), None),
        python=planner.variables.of("agent")["python"] if has_program else None,
    )
