"""Check every host's variables on the controller, with no call to any of 2,000 hosts, and plan the deploy."""

from __future__ import annotations

import difflib
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from ansible.errors import AnsibleActionFail
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase

ROOT = Path(__file__).resolve().parent.parent

# By path: a checkout and an installed collection give module_utils different import names.
TEXT: dict[str, Any] = {}
exec((ROOT / "module_utils/condor_text.py").read_bytes(), TEXT)
TOKENS: dict[str, Any] = {}
exec((ROOT / "module_utils/tokens.py").read_bytes(), TOKENS)

OF_PLAYBOOKS = {
    "poolwatch_rollout_batches": {"type": "raw", "default": ["1", "5", "10%", "100%"]},
    "poolwatch_audit_report": {"type": "str"},
}
LIMIT_OPTIONS = ("volumes", "licenses", "shadow", "lifetime", "probe_timeout")
SHORTEST_LIFETIME = 120  # cron's minute, and a slow probe


def specs() -> dict[str, dict[str, Any]]:
    files = sorted(ROOT.glob("roles/*/meta/argument_specs.yml"))
    options = [yaml.safe_load(path.read_bytes())["argument_specs"]["main"]["options"] for path in files]
    return {**{name: option for of_role in options for name, option in of_role.items()}, **OF_PLAYBOOKS}


def checked(given: dict[str, Any], known: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The variables, each of its proper type, with the defaults."""
    for name in sorted(set(given) - set(known)):
        (nearest,) = difflib.get_close_matches(name, known, n=1, cutoff=0)
        raise ValueError(f"poolwatch has no variable {name}: the nearest is {nearest}")
    if empty := [name for name, value in given.items() if value is None]:
        raise ValueError(f"{empty[0]} has no value: give it one, or remove the line")
    result = ArgumentSpecValidator(known).validate(given)
    if result.error_messages:
        raise ValueError(result.error_messages[0])
    valid: dict[str, Any] = result.validated_parameters
    names = [given.get(name, valid[name]) for name in ("poolwatch_attrs_record", "poolwatch_attrs_glidein")]
    TEXT["check_attrs"](*names, valid["poolwatch_attrs_history_length"], valid["poolwatch_attrs_slot"])
    valid["poolwatch_ads_metrics"] = TEXT["exporter_names"](valid["poolwatch_ads_metrics"])
    if valid["poolwatch_agent_token"] and not TOKENS["identity_of"](valid["poolwatch_agent_token"]):
        raise ValueError(
            "poolwatch_agent_token is not an IDTOKEN for one user@domain: give condor_token_create's output"
        )
    if valid["poolwatch_limits_lifetime"] < SHORTEST_LIFETIME:
        raise ValueError(f"poolwatch_limits_lifetime must be {SHORTEST_LIFETIME} or more, to last from probe to probe")
    valid["poolwatch_rollout_batches"] = TEXT["words"](valid["poolwatch_rollout_batches"])
    if not all(re.fullmatch(r"[1-9][0-9]*%?", size) for size in valid["poolwatch_rollout_batches"] or [""]):
        raise ValueError("poolwatch_rollout_batches must be counts or shares of the hosts, such as [1, 10%, 100%]")
    return valid


def inventory_name(host: str, inventory: Sequence[str]) -> str:
    """A short name is any long name's."""
    same = [name for name in inventory if name.lower() == host.lower()]
    alike = same or [
        name
        for name in inventory
        if host.lower() == name.lower().partition(".")[0] or name.lower() == host.lower().partition(".")[0]
    ]
    if len(alike) != 1:
        raise ValueError(f"a limit's host {host} matches {len(alike)} hosts of the inventory: name exactly one")
    return alike[0]


def limits_of(managers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    limits = {option: managers[0][f"poolwatch_limits_{option}"] for option in LIMIT_OPTIONS}
    for kind in ("volumes", "licenses"):
        entries = (entry for manager in managers for entry in manager[f"poolwatch_limits_{kind}"])
        limits[kind] = list({str(entry.get("name")).lower(): entry for entry in entries}.values())
    return limits


def deploy_name(variables: Mapping[str, str]) -> str:
    """A run that finishes another, or reaches more hosts, is the same deploy, and is rolled back with it."""
    digest = hashlib.sha256()
    for path in sorted(
        path for part in ("src/poolwatch", "roles", "module_utils") for path in (ROOT / part).rglob("*.*")
    ):
        if path.is_file() and path.suffix != ".pyc":
            digest.update(path.read_bytes())
    digest.update(json.dumps(variables, sort_keys=True).encode())
    return digest.hexdigest()[:16]


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result, variables = {**super().run(tmp, task_vars), "changed": False}, task_vars or {}
        hosts, self._known = self._task.args.get("hosts"), specs()
        self._verdicts: dict[str, dict[str, Any]] = {}
        if hosts is None:
            self._check(variables["inventory_hostname"], variables)
            return result
        if not hosts:
            raise AnsibleActionFail(
                "the inventory has no host in condor_central_managers, condor_access_points or condor_execute_points:"
                " give one with -i, as in inventory/example"
            )
        each = {host: self._check(host, variables["hostvars"][host]) for host in hosts}
        valid = {host: self._verdicts[text] for host, text in each.items()}
        limits = limits_of([valid[host] for host in self._task.args.get("managers") or hosts[:1]])
        try:
            named = {
                str(entry["host"]) for kind in ("volumes", "licenses") for entry in limits[kind] if entry.get("host")
            }
            probes = sorted({inventory_name(host, variables["groups"]["all"]) for host in named})
        except ValueError as error:
            raise AnsibleActionFail(str(error)) from None
        # How a deploy is carried out is no part of what it deploys.
        deployed = {host: _as_text(_deployed(valid[host])) for host in hosts}
        batches = valid[hosts[0]]["poolwatch_rollout_batches"]
        return {**result, "deploy": deploy_name(deployed), "limits": limits, "probe_hosts": probes, "batches": batches}

    def _check(self, host: str, variables: Mapping[str, Any]) -> str:
        """Hosts mostly share their variables, so each distinct set is checked once."""
        names = [name for name in variables if name.startswith("poolwatch_")]
        text = _as_text({name: self._templar.template(variables[name]) for name in names})
        if text not in self._verdicts:
            try:
                self._verdicts[text] = checked(json.loads(text), self._known)
            except (ValueError, TEXT["InputError"]) as error:
                raise AnsibleActionFail(f"{host}: {error}") from None
        return text


def _deployed(variables: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value for name, value in variables.items() if not re.search("_(puppet|rollout|audit|canary|verify)", name)
    }


def _as_text(variables: Mapping[str, Any]) -> str:
    return json.dumps(dict(sorted(variables.items())), default=str)
