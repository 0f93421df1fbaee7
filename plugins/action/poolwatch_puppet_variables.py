"""Write, for an admin to review, the inventory variables that match what Puppet set up."""

from __future__ import annotations

import difflib
import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import yaml
from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

spec: Any = spec_from_file_location("packages", Path(__file__).resolve().parents[1] / "plugin_utils/packages.py")
packages = module_from_spec(spec)
spec.loader.exec_module(packages)
site_variables = packages.load("site_variables")

INTRODUCTION = (
    "# What Puppet set up, as poolwatch's variables. Review it, then copy it into your inventory's directory.\n"
)
SEAL = "# Unedited: "


class Dumper(yaml.SafeDumper):  # type: ignore[misc]
    """Text from a host must not become a template."""


def _represent_text(dumper: Dumper, text: str) -> yaml.ScalarNode:
    is_template = any(mark in text for mark in ("{{", "{%", "{#"))
    return dumper.represent_scalar("!unsafe", text) if is_template else dumper.represent_str(text)


Dumper.add_representer(str, _represent_text)


@cache
def hiera_layer(path: str) -> dict[str, Any]:
    try:
        data = yaml.safe_load(Path(path).expanduser().read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise AnsibleActionFail(f"poolwatch_puppet_hiera: cannot read {path}: {error}") from None
    return data if isinstance(data, dict) else {}


def items_of(value: str | Sequence[object] | None) -> list[str]:
    """Only commas separate them, since a path or a title may have a space."""
    items = value.split(",") if isinstance(value, str) else value or []
    return [text for item in items if (text := str(item).strip())]


def unmatched(named: Sequence[str], present: Collection[str]) -> list[str]:
    def warning(name: str) -> str:
        nearest = "".join(f". The nearest is {each!r}" for each in difflib.get_close_matches(name, present, 1, 0))
        return f"Puppet has no cron entry {name!r} on these hosts, unless an earlier run retired it{nearest}"

    return [warning(name) for name in named if name not in present]


def of_host(
    info: Mapping[str, Any], hiera: Sequence[str], submits: bool, executes: bool
) -> tuple[dict[str, Any], list[str]]:
    settings = site_variables.with_hiera(info["settings"], list(map(hiera_layer, hiera)))
    parts = [site_variables.for_access_point(settings)] if submits else []
    if executes:
        parts.append(site_variables.for_execute_point(settings))
    notes = [note for _, notes in parts for note in notes]
    if info["purges"]:
        notes.append(f"{info['purges']}: choose poolwatch_puppet_mode, coexist or take_over.")
    notes += [
        f"To retire it, name {json.dumps(entry['name'])} in poolwatch_puppet_remove_cron: {entry['command']}"
        for entry in info["cron"]
    ]
    return {name: value for variables, _ in parts for name, value in variables.items()}, notes


def inventory(hosts: Mapping[str, tuple[dict[str, Any], list[str]]]) -> str:
    groups: dict[str, list[str]] = {}
    for host, found in hosts.items():
        groups.setdefault(json.dumps(found), []).append(str(host))
    text = INTRODUCTION
    for number, (found_text, members) in enumerate(groups.items(), start=1):
        variables, notes = json.loads(found_text)
        group = {f"from_puppet_{number}": {"hosts": dict.fromkeys(json.loads(json.dumps(members))), "vars": variables}}
        text += "\n" + "".join(f"# {' '.join(note.split())}\n" for note in notes)
        text += yaml.dump(group, Dumper=Dumper, sort_keys=False, allow_unicode=True)
    return text


def sealed(text: str) -> str:
    return f"{text}\n{SEAL}{hashlib.sha256(text.encode()).hexdigest()[:12]}\n"


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result, variables, given = super().run(tmp, task_vars), task_vars or {}, self._task.args
        hosts, cron_names = {}, set()
        for host in variables["ansible_play_hosts"]:
            own = variables["hostvars"][host]
            hiera = items_of(own.get("poolwatch_puppet_hiera") or variables.get("poolwatch_puppet_hiera"))
            roles = [host in given.get(group, [host]) for group in ("access_points", "execute_points")]
            if "settings" in own[given["results"]]:  # or else it could not be reached
                hosts[host] = of_host(own[given["results"]], hiera, *roles)
                cron_names |= {entry["name"] for entry in own[given["results"]]["cron"]}
        for warning in unmatched(items_of(given.get("retiring")), cron_names):
            Display().warning(warning)
        path = Path(given["path"]).expanduser().absolute()
        before = path.read_text("utf-8") if path.exists() else None
        if before is not None and before != sealed(before.rpartition(f"\n{SEAL}")[0]):
            Display().warning(f"{path} has been edited, so it is not written again")
        else:
            path.write_text(sealed(inventory(hosts)), "utf-8")
        return {**result, "changed": False, "path": str(path)}
