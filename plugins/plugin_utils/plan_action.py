"""Gather from Ansible what a plan is made of. It runs on the controller, with no call to any of 2,000 hosts."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from poolwatch.errors import PoolwatchError

from ..module_utils.condor.syntax import InputError
from ..module_utils.condor.tokens import identity_of
from . import host_plan, pool_plan, tags, variables, whole_host
from .pool_plan import PoolPlan

OPTIONS: dict[str, dict[str, Any]] = {
    "hosts": {"type": "list", "elements": "str"},
    "managers": {"type": "list", "elements": "str", "default": []},
    "handover": {"type": "bool", "default": False},
    "roles": {"type": "list", "elements": "str", "default": []},
    "play": {"type": "str", "choices": list(host_plan.PLAYS)},
    "pool": {"type": "dict"},
    "whole_host": {"type": "bool", "default": False},
    "only": {"type": "str", "choices": ["check", "deploy", "verify"]},
}


def _ours(seen: Mapping[str, Any]) -> list[str]:
    """Also those that are misspelt. Under site.yml, the pool's plan has looked for them."""
    return sorted(name for name in map(str, seen) if name.startswith("poolwatch_") or variables.is_misspelt(name))


class PlanAction(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = {**super().run(tmp, task_vars), "changed": False}
        _, given = self.validate_argument_spec(
            OPTIONS, required_by={"play": ["pool"]}, required_if=[("whole_host", True, ["pool"])]
        )
        self._checked: dict[str, variables.Variables] = {}
        make = self._plan_host if given["hosts"] is None else self._plan_pool
        try:
            return {**result, **asdict(make(given, task_vars or {}))}
        except (InputError, PoolwatchError) as error:
            raise AnsibleActionFail(str(error)) from None

    def _plan_pool(self, given: Mapping[str, Any], seen: Mapping[str, Any]) -> PoolPlan:
        if not given["hosts"]:
            raise InputError(
                "the inventory has no host in condor_central_managers, condor_access_points or condor_execute_points:"
                " give one with -i, as in inventory/example"
            )
        hosts = ((host, seen["hostvars"][host]) for host in given["hosts"])
        inventory = pool_plan.Inventory(
            hosts={host: self._variables_of(host, _ours(own), own) for host, own in hosts},
            managers=given["managers"],
            access_points=seen["groups"].get("condor_access_points", []),
            every_name=seen["groups"]["all"],
            in_run={
                host
                for host in seen["ansible_play_hosts_all"]
                if not given["handover"] or seen["hostvars"][host].get("poolwatch_puppet_mode", "report") != "report"
            },
        )
        return pool_plan.of_pool(inventory)

    def _plan_host(
        self, given: Mapping[str, Any], seen: Mapping[str, Any]
    ) -> host_plan.HostPlan | whole_host.WholeHost:
        host, play = seen["inventory_hostname"], host_plan.PLAYS[0] if given["whole_host"] else given["play"]
        own = self._variables_of(
            host, [name for name in variables.SPECS if name in seen] if play else _ours(seen), seen
        )
        of_admin = self._task.get_play().tags
        run, skipped, inherited = map(frozenset, (seen["ansible_run_tags"], seen["ansible_skip_tags"], of_admin))
        chosen = tags.Tags(run, skipped, inherited, given["only"])
        if play:
            pool = PoolPlan(*(given["pool"][field.name] for field in fields(PoolPlan)))
        else:  # Ansible makes that directory anew for each run
            pool = pool_plan.of_role_alone(own, seen["ansible_play_hosts_all"], constants.DEFAULT_LOCAL_TMP)
        is_manager = not play or "condor_central_managers" in seen["group_names"]
        planner = host_plan.Planner(
            host, own, pool, chosen if play else chosen.alone(), given["roles"], play, is_manager
        )
        if not given["whole_host"]:
            return planner.plan()
        of_probes = [seen["hostvars"][name].get("poolwatch_agent_token") for name in pool.probe_hosts if is_manager]
        tokens = (own.of("agent")["token"], *of_probes)
        return whole_host.of(planner, seen["group_names"], [identity_of(str(token)) or "" for token in tokens])

    def _variables_of(self, host: str, names: list[str], seen: Mapping[str, Any]) -> variables.Variables:
        """Hosts mostly share their variables, so each distinct set is checked once."""
        text = json.dumps({name: self._templar.template(seen[name]) for name in names}, default=str)
        if text not in self._checked:
            try:
                self._checked[text] = variables.checked(json.loads(text))
            except (InputError, PoolwatchError) as error:
                raise InputError(f"{host}: {error}") from None
        return self._checked[text]
