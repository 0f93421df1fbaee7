"""What the hosts of a pool must know of each other. Its size does not grow with the number of hosts."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from poolwatch import hostnames
from poolwatch.limits import settings as limit_settings
from poolwatch.limits import submit_requirement
from poolwatch.limits.settings import KINDS

from ..module_utils.condor.syntax import InputError
from . import release
from .variables import Variables

# How a deploy is carried out is no part of what it deploys.
_HOW = re.compile("_(puppet|rollout|audit|canary|verify)")


@dataclass(frozen=True)
class PoolPlan:
    """The module poolwatch_plan documents each field."""

    deploy: str
    batches: list[str]
    limits: dict[str, Any]
    limits_are_known: bool
    applies_limits: bool
    claims_requirement: dict[str, str]
    wraps_jobs: bool
    probe_hosts: list[str]
    probed_elsewhere: list[str]
    has_every_probe: bool
    has_manager: bool


@dataclass(frozen=True)
class Inventory:
    hosts: Mapping[str, Variables]  # those of the pool, also where the run leaves them out
    managers: Sequence[str]
    access_points: Sequence[str]
    every_name: Sequence[str]
    in_run: Collection[str]


def of_pool(inventory: Inventory) -> PoolPlan:
    hosts, in_run = inventory.hosts, inventory.in_run
    managers = [hosts[name] for name in inventory.managers]
    access_points = [hosts[name] for name in inventory.access_points if name in hosts]
    distinct = {id(variables): (name, variables) for name, variables in hosts.items()}
    limits = limits_of(managers or [variables for _, variables in distinct.values()])
    for name, variables in distinct.values():
        require_known_to_managers(name, variables, limits, any(each.limits["shadow"] for each in managers))
    parsed = limit_settings.parse(limits)
    probes = {limit.name: inventory_name(limit.host, inventory.every_name) for limit in parsed.limits if limit.host}
    has_manager = any(name in in_run for name in inventory.managers)
    checks_claims = all(each.of("limits")["check_claims"] for each in (*managers, *access_points))
    return PoolPlan(
        deploy=deploy_name(hosts),
        batches=next(iter(hosts.values())).valid["poolwatch_rollout_batches"],
        limits=limits,
        limits_are_known=bool(managers or parsed.limits),
        applies_limits=bool(parsed.limits) and not parsed.shadow,
        claims_requirement=submit_requirement.formulas(parsed) if checks_claims else {},
        wraps_jobs=any(each.of("jobs")["transform"] for each in access_points),
        probe_hosts=sorted(set(probes.values())),
        probed_elsewhere=[
            limit.name for limit in parsed.limits if not (probes[limit.name] in in_run if limit.host else has_manager)
        ],
        has_every_probe=all(host in in_run for host in probes.values()),
        has_manager=has_manager,
    )


def of_role_alone(variables: Variables, in_play: Collection[str], run: str) -> PoolPlan:
    """A role in another's playbook knows only its own host's variables, so each run of that playbook is one deploy."""
    parsed, limits = limit_settings.parse(variables.limits), variables.of("limits")
    return PoolPlan(
        deploy=hashlib.sha256(run.encode()).hexdigest()[:16],
        batches=[],
        limits=variables.limits,
        limits_are_known=True,
        applies_limits=bool(parsed.limits) and not parsed.shadow,
        claims_requirement=submit_requirement.formulas(parsed) if limits["check_claims"] else {},
        wraps_jobs=variables.of("jobs")["transform"],
        probe_hosts=[],
        probed_elsewhere=[
            limit.name
            for limit in parsed.limits
            if limit.host and not any(hostnames.same_host(limit.host, host) for host in in_play)
        ],
        has_every_probe=True,
        has_manager=True,
    )


def inventory_name(host: str, inventory: Sequence[str]) -> str:
    """A short name is any long name's."""
    same = [name for name in inventory if name.lower() == host.lower()]
    alike = same or [
        name
        for name in inventory
        if host.lower() == name.lower().partition(".")[0] or name.lower() == host.lower().partition(".")[0]
    ]
    if len(alike) != 1:
        raise InputError(f"a limit's host {host} matches {len(alike)} hosts of the inventory: name exactly one")
    return alike[0]


def limits_of(managers: Sequence[Variables]) -> dict[str, Any]:
    """For the other hosts. Each central manager probes and applies by its own variables."""
    limits = {**managers[0].limits, "shadow": all(manager.limits["shadow"] for manager in managers)}
    for kind in KINDS:
        entries = [entry for manager in managers for entry in manager.limits[kind]]
        limits[kind] = list({str(entry["name"]).lower(): entry for entry in entries}.values())
    return limits


def require_known_to_managers(host: str, variables: Variables, of_pool: Mapping[str, Any], any_in_shadow: bool) -> None:
    """Only the central managers' variables count, so a limit or a shadow mode that they lack would be lost."""
    own, names = variables.limits, {str(each["name"]).lower() for kind in KINDS for each in of_pool[kind]}
    lost = [f"limit {each['name']}" for kind in KINDS for each in own[kind] if str(each["name"]).lower() not in names]
    if own["shadow"] and names and not (of_pool["shadow"] or any_in_shadow):
        lost.append("poolwatch_limits_shadow")
    if lost:
        raise InputError(f"{host} has {lost[0]}, and no central manager has: set it for all, or for them")


def deploy_name(hosts: Mapping[str, Variables]) -> str:
    """A run that finishes another, or reaches more hosts, is the same deploy, and is rolled back with it."""
    hashed = hashlib.sha256(release.digest())
    for host in sorted(hosts):
        deployed = {name: value for name, value in hosts[host].valid.items() if not _HOW.search(name)}
        hashed.update(json.dumps([host, deployed], sort_keys=True).encode())
    return hashed.hexdigest()[:16]
