"""What some roles are to do on one host. Tasks hand each field to a module, and leave alone what is empty."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..module_utils.condor.syntax import EXPORTERS
from . import drop_ins
from .pool_plan import PoolPlan
from .tags import Tags
from .variables import CRON_JOBS, Variables

# The plays of site.yml. A role that is used alone does its part of every one.
PLAYS = ("cron_jobs", "execute_point", "access_point", "central_manager", "accounts")

_DROP_INS = (
    ("attrs", "access_point", drop_ins.history),
    ("attrs", "execute_point", drop_ins.slot),
    ("jobs", "access_point", drop_ins.dag),
    ("limits", "execute_point", drop_ins.claims),
    ("limits", "access_point", drop_ins.submit),
)


@dataclass(frozen=True)
class Cron:
    jobs: dict[str, dict[str, Any] | None]  # None stops a job
    checks: bool
    changes: bool
    agent: str  # chosen, needed or skipped
    authentication: str
    mailto: list[str] | None
    only_probes: bool
    applies_limits: bool
    publishers: list[str]  # the hosts whose tokens this host's collector admits
    keeps_admitted: bool  # a host that publishes here is not in the run
    has_manager: bool  # in the run
    probed_elsewhere: list[str]  # the limits whose host --limit leaves out
    heartbeats: list[str] | None  # None where the run does not wait for cron
    verify_timeout: int


@dataclass(frozen=True)
class Canary:
    attributes: list[str]
    history_length: int
    user: str
    run: bool
    submit: dict[str, Any]
    timeout: int


@dataclass(frozen=True)
class Account:
    settings: dict[str, Any] | None  # None stops the job
    mailto: list[str] | None
    deploys: bool
    verifies: bool
    timeout: int


@dataclass(frozen=True)
class HostPlan:
    deploy: str
    ignore_puppet: bool
    python: str
    program_for_users: bool
    cron: Cron | None
    drop_ins: list[drop_ins.DropIn]
    slot_attributes: dict[str, Any]  # to find in the collector
    canary: Canary | None
    account: Account
    metrics: list[str] | None  # HTCondor's own exporters
    new_limits: str | None  # probe, or probe and apply
    probed_elsewhere: list[str]


@dataclass(frozen=True)
class Planner:
    host: str
    variables: Variables
    pool: PoolPlan
    tags: Tags
    roles: Sequence[str]
    play: str | None  # None for a role that is used alone
    is_manager: bool  # a role that is used alone takes every host for one

    def plan(self) -> HostPlan:
        ads = self.variables.of("ads")
        exporters = [name for name in ads["metrics"] if name in EXPORTERS]
        has_metrics = self._deploys("ads", "central_manager") and self.is_manager
        return HostPlan(
            deploy=self.pool.deploy,
            ignore_puppet=self.variables.of("puppet")["mode"] == "ignore",
            python=self.variables.of("agent")["python"],
            program_for_users=self._program_for_users(),
            cron=self._cron(),
            drop_ins=[
                say(self.variables, self.pool)
                for role, play, say in _DROP_INS
                if self._deploys(role, play) and (role != "limits" or self.pool.limits_are_known)
            ],
            slot_attributes=self.variables.of("attrs")["slot"] if self._verifies("attrs", "execute_point") else {},
            canary=self._canary() if self._verifies("attrs", "access_point") else None,
            account=self._account(),
            metrics=(exporters if ads["enabled"] else []) if has_metrics else None,
            new_limits=self._new_limits(),
            probed_elsewhere=self.pool.probed_elsewhere,
        )

    def _covers(self, role: str, play: str) -> bool:
        return role in self.roles and self.play in (play, None)

    def _deploys(self, role: str, play: str) -> bool:
        return self._covers(role, play) and self.tags.deploy(role)

    def _verifies(self, role: str, play: str) -> bool:
        return self._covers(role, play) and self.tags.verify(role)

    def _program_for_users(self) -> bool:
        """Monitored DAGs need it, also where the run has not chosen the agent."""
        agent_installs = self.play and (self.tags.deploy("agent") or "agent" in self.tags.skipped)
        is_cron_host = not self.play and self.variables.of("agent")["publisher"]
        for_agent = self._deploys("agent", "access_point") and not is_cron_host
        return for_agent or (self._deploys("jobs", "access_point") and not agent_installs)

    def _account(self) -> Account:
        """In site.yml its proof has a play of its own, so that all access points share one wait for cron."""
        agent, is_on = self.variables.of("agent"), self.variables.of("jobs")["account"]
        return Account(
            settings=self.variables.account if is_on else None,
            mailto=None if "agent" in self.tags.skipped else agent["mailto"],
            deploys=self._deploys("jobs", "access_point"),
            verifies=is_on and self._verifies("jobs", "accounts"),
            timeout=agent["verify_timeout"],
        )

    def _canary(self) -> Canary:
        attrs = self.variables.of("attrs")
        options = {name: attrs[f"canary_{name}"] for name in ("user", "submit", "timeout")}
        return Canary(drop_ins.recorded(self.variables), attrs["history_length"], run=attrs["canary"], **options)

    def _new_limits(self) -> str | None:
        if not self._deploys("limits", "central_manager") or not self._job_settings().get("limits"):
            return None
        return "apply" if self.is_manager else "probe"

    def _job_settings(self) -> dict[str, dict[str, Any] | None]:
        """Of every cron job that this host has a say on."""
        if not self.is_manager:
            return {"limits": self._to_probe(self.pool.limits, self.host in self.pool.probe_hosts)}
        jobs: dict[str, dict[str, Any] | None] = {}
        for name, job in CRON_JOBS.items():
            settings = {key: self.variables.as_typed(f"poolwatch_{job.role}_{key}") for key in job.settings}
            jobs[name] = settings if job.is_on(self.variables.of(job.role)) else None
        may_probe = self.variables.of("limits")["probe"]
        jobs["limits"] = self._to_probe(self.variables.limits, may_probe and jobs["limits"] is not None)
        if not (may_probe or self.play):  # an execute point, which may lack the bindings that the program needs
            del jobs["limits"]
        return jobs

    def _to_probe(self, limits: dict[str, Any], probes: bool) -> dict[str, Any] | None:
        return {**limits, "inventory_name": self.host} if probes else None

    def _cron(self) -> Cron | None:
        """In site.yml the agent deploys every role's cron job, so that they share each call and one wait for cron."""
        if self.play not in ("cron_jobs", None):
            return None
        agent, tags = self.variables.of("agent"), self.tags
        own = {
            name: (CRON_JOBS[name].role, settings)
            for name, settings in self._job_settings().items()
            if self.play or CRON_JOBS[name].role in self.roles
        }
        has_agent = bool(self.play or ("agent" in self.roles and agent["publisher"]))
        jobs = {name: settings for name, (role, settings) in own.items() if tags.deploy(role)}
        chosen, skipped = has_agent and tags.deploy("agent"), "agent" in tags.skipped
        verifies_all = tags.only == "verify" and tags.verify("agent")
        heartbeats = [
            name
            for name, (role, settings) in own.items()
            if settings and (tags.verify(role) or (verifies_all and role not in tags.skipped))
        ]
        if not (jobs or chosen or heartbeats):
            return None
        has_every_probe = self.pool.has_every_probe and tags.deploy("limits")
        return Cron(
            jobs=jobs,
            checks=bool(jobs or chosen),
            changes=bool(jobs or chosen) and tags.only != "check",
            agent="chosen" if chosen else "skipped" if skipped else "needed",
            authentication=agent["authentication"],
            mailto=None if skipped else agent["mailto"],
            only_probes=not self.is_manager,
            applies_limits=self.is_manager and bool(jobs.get("limits")) and not self.variables.limits["shadow"],
            publishers=[self.host, *self.pool.probe_hosts],
            keeps_admitted=bool(self.pool.probe_hosts) and not has_every_probe,
            has_manager=self.pool.has_manager,
            probed_elsewhere=self.pool.probed_elsewhere if self.play else [],
            heartbeats=heartbeats if tags.only in (None, "verify") else None,
            verify_timeout=agent["verify_timeout"],
        )
