"""Check a host's variables against the roles' argument specs, and against what HTCondor's configuration can hold."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from poolwatch import cron_jobs
from poolwatch.account import settings as account_settings
from poolwatch.limits import settings as limit_settings

from ..module_utils.condor import syntax, tokens
from ..module_utils.condor.syntax import InputError
from . import ROOT

SHORTEST_LIFETIME = 120  # cron's minute, and a slow probe
CRON_JOBS = cron_jobs.declared()
SPECS: dict[str, dict[str, Any]] = {
    "poolwatch_rollout_batches": {"type": "raw", "default": ["1", "5", "10%", "100%"]},
    **{f"poolwatch_{name}": {"type": "str"} for name in ("audit_report", "account_directory", "account_options")},
    **{
        name: option
        for path in sorted(ROOT.glob("roles/*/meta/argument_specs.yml"))
        for name, option in yaml.safe_load(path.read_bytes())["argument_specs"]["main"]["options"].items()
    },
}


@dataclass(frozen=True)
class Variables:
    given: Mapping[str, Any]  # as they were typed
    valid: Mapping[str, Any]  # each of its proper type, with the defaults

    def of(self, role: str) -> dict[str, Any]:
        """The valid ones, without their prefix."""
        prefix = f"poolwatch_{role}_"
        return {name.removeprefix(prefix): value for name, value in self.valid.items() if name.startswith(prefix)}

    def as_typed(self, name: str) -> object:
        """For a reader that takes "a b" as two items, where Ansible makes one."""
        return self.given.get(name, self.valid[name])

    @property
    def limits(self) -> dict[str, Any]:
        return {name: self.valid[f"poolwatch_limits_{name}"] for name in CRON_JOBS["limits"].settings}

    @property
    def account(self) -> dict[str, Any]:
        return {key: self.as_typed(f"poolwatch_jobs_account_{key}") for key in account_settings.KEYS}


def checked(given: Mapping[str, Any]) -> Variables:
    variables = Variables(given, _typed(given))
    attrs, agent = variables.of("attrs"), variables.of("agent")
    record, glidein = (variables.as_typed(f"poolwatch_attrs_{name}") for name in ("record", "glidein"))
    syntax.check_attrs(record, glidein, attrs["history_length"], attrs["slot"])
    if agent["token"] and not tokens.identity_of(agent["token"]):
        raise InputError(
            "poolwatch_agent_token is not an IDTOKEN for one user@domain: give condor_token_create's output"
        )
    if agent["token"] and agent["authentication"] not in ("auto", "token"):
        raise InputError("poolwatch_agent_token is set, so poolwatch_agent_authentication must be auto or token")
    syntax.mail_addresses(agent["mailto"])
    account_settings.parse(variables.account)
    if limit_settings.parse(variables.limits).lifetime < SHORTEST_LIFETIME:
        raise InputError(f"poolwatch_limits_lifetime must be {SHORTEST_LIFETIME} or more, to last from probe to probe")
    if not all(re.fullmatch(r"[1-9][0-9]*%?", size) for size in variables.valid["poolwatch_rollout_batches"] or [""]):
        raise InputError("poolwatch_rollout_batches must be counts or shares of the hosts, such as [1, 10%, 100%]")
    return variables


def _typed(given: Mapping[str, Any]) -> dict[str, Any]:
    for name in sorted(set(given) - set(SPECS)):
        (nearest,) = difflib.get_close_matches(name.lower(), SPECS, n=1, cutoff=0)
        raise InputError(f"poolwatch has no variable {name}: the nearest is {nearest}")
    if empty := [name for name, value in given.items() if value is None]:
        raise InputError(f"{empty[0]} has no value: give it one, or remove the line")
    if several := [name for name in given if SPECS[name]["type"] == "str" and isinstance(given[name], (list, dict))]:
        raise InputError(f"{several[0]} takes one piece of text, not {given[several[0]]!r}")
    result = ArgumentSpecValidator(SPECS).validate(dict(given))
    if result.error_messages:
        raise InputError(result.error_messages[0])
    valid: dict[str, Any] = result.validated_parameters
    for switch in (f"poolwatch_jobs_{name}" for name in ("wasteful", "usage", "machines", "pool")):
        if valid[switch] is None:  # so that one variable keeps the role's cron jobs off an access point
            valid[switch] = valid["poolwatch_jobs_stalled"]
    valid["poolwatch_ads_metrics"] = syntax.exporter_names(
        valid["poolwatch_ads_metrics"], ("textfile", *syntax.EXPORTERS)
    )
    valid["poolwatch_rollout_batches"] = syntax.words(valid["poolwatch_rollout_batches"])
    return valid


@cache
def is_misspelt(name: str) -> bool:
    """A name that was meant for one of ours and does not begin as they do, such as POOLWATCH_LIMITS_SHADOW."""
    plain = re.sub("[^a-z]", "", name.lower())
    if "poolwatch" in name[1:] or not difflib.get_close_matches(plain[:9], ["poolwatch"], cutoff=0.75):
        return False
    return bool(difflib.get_close_matches(plain, [known.replace("_", "") for known in SPECS], cutoff=0.9))
