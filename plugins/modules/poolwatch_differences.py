#!/usr/bin/python
"""Find every way in which a host differs from what site.yml would leave there."""

from __future__ import annotations

DOCUMENTATION = r"""
module: poolwatch_differences
short_description: Find every way in which a host differs from what site.yml would leave there
description:
  - Compares the drop-ins, the program, the cron jobs and their settings with a plan, line by line.
  - Finds the site's lines that override poolwatch's, and asks the running negotiator where each limit comes from.
  - It does not fail for what it finds. M(poolwatch.htcondor.poolwatch_plan) with C(whole_host) gives its options.
version_added: 0.3.0
author: poolwatch maintainers
attributes:
  check_mode: {description: It only reads., support: full}
  diff_mode: {description: It changes nothing., support: none}
options:
  drop_ins:
    description: As M(poolwatch.htcondor.condor_drop_ins) takes them.
    type: list
    elements: dict
    default: []
  jobs:
    description: As M(poolwatch.htcondor.poolwatch_cron_jobs) takes them.
    type: dict
    default: {}
  mailto:
    description: Who is to get cron's mail. By default, anyone.
    type: list
    elements: str
  identities:
    description: Of the token of this host, and then of those that probe. An empty one is poolwatch's own.
    type: list
    elements: str
    default: []
  is_manager:
    description: Whether this host's collector is to admit them.
    type: bool
    default: false
  exporters:
    description: The exporters that are to have metric definitions. By default, they are not looked at.
    type: list
    elements: str
  account:
    description: The C(settings) and C(mailto) of M(poolwatch.htcondor.poolwatch_account), on an access point.
    type: dict
  python:
    description: As C(poolwatch_agent_python), for a host that is to have the program. By default, it is not looked at.
    type: str
  archive:
    description: The packed program. The action plugin of the same name supplies it with O(python).
    type: str
"""

EXAMPLES = r"""
- name: Nobody has changed the rack by hand
  poolwatch.htcondor.poolwatch_differences:
    drop_ins:
      - {name: 60-rack.conf, daemon: startd, attributes: {Rack: 4}}
  register: differences
  failed_when: differences.findings | length > 0
"""

RETURN = r"""
findings:
  description:
    - As M(poolwatch.htcondor.condor_audit) returns them.
    - The kinds are V(file_differs), V(overridden_by_site), V(limit_overridden), V(daemon_differs), V(live_backup),
      V(other_release), V(not_deployed), V(would_not_deploy), V(unsupported_htcondor) and V(unreadable).
  type: list
  elements: dict
  returned: success
checked:
  description: What was examined to the end.
  type: list
  elements: str
  returned: success
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.audit import edits, findings, running
from ..module_utils.audit.edits import REDEPLOY
from ..module_utils.audit.findings import Finding
from ..module_utils.condor import authentication, daemons, drop_in, drop_in_spec, metrics, negotiator
from ..module_utils.condor.syntax import EXPORTERS, mail_addresses
from ..module_utils.condor.tokens import identity_of
from ..module_utils.host import accounts, cron_files, files, journal, program, textfile
from ..module_utils.host.faults import Faults
from ..module_utils.host.releases import Release
from ..module_utils.host.results import finish

Params = Mapping[str, Any]


def of_file(path: Path, wanted: str | None) -> Iterator[Finding]:
    yield from edits.of_text(str(path), files.read(path), wanted)
    if wanted is not None and path.exists() and not files.is_owned_by("root", path, 0o644):
        yield Finding("file_differs", "this file is to be root's, with the mode 644", REDEPLOY, str(path))


def of_drop_in(options: Params) -> Iterator[Finding]:
    trial = drop_in.try_out({**drop_in_spec.DEFAULTS, **options})
    yield from of_file(trial.path, trial.content)
    yield from map(edits.of_problem, trial.problems)


def of_drop_ins(drop_ins: list[Params]) -> Iterator[Finding]:
    found = [finding for options in drop_ins for finding in of_drop_in(options)]
    yield from found
    edited = {finding.file for finding in found}  # a reconfig would put those edits in force
    yield from (
        each for each in running.behind_their_files() if "/99_poolwatch-" in str(each.file) and each.file not in edited
    )


def of_limits(wanted: Mapping[str, str], address: str | None) -> Iterator[Finding]:
    overridden, faults = [], Faults()
    with faults.gathered():
        overridden = list(running.overridden_limits(list(wanted), address)) if wanted and address else []
    yield from overridden
    named = {(each.file, each.line) for each in overridden}
    yield from (each for each in of_drop_in(negotiator.drop_in_with(wanted)) if (each.file, each.line) not in named)
    faults.raise_any()


def of_program(release: Release) -> Iterator[Finding]:
    installed = (files.read(program.STAMP) or "none").strip()
    if installed != release.name:
        yield Finding("other_release", f"the program's release is {installed}, not {release.name}", REDEPLOY)
    else:
        message = "this part of the program is not as it was installed"
        yield from (Finding("file_differs", message, REDEPLOY, str(path)) for path in release.damaged)
    yield from (Finding("would_not_deploy", fault, f"mend that, and {REDEPLOY}") for fault in release.faults)


def of_cron_jobs(params: Params, applies_limits: bool) -> Iterator[Finding]:
    user = (authentication.deployed() or authentication.Identity()).cron_user
    mailto = None if params["mailto"] is None else ",".join(mail_addresses(params["mailto"]))
    for job, settings in params["jobs"].items():
        for path, wanted in cron_files.contents(
            job, settings, applies_limits and job == "limits", user, mailto
        ).items():
            yield from of_file(path, wanted)
        for copy in program.live_copies(program.cron_path(job)):
            yield Finding("live_backup", "cronie runs this copy too", f"move it out of {copy.parent}", str(copy))
    for link in textfile.wanted_links(params["jobs"].get(textfile.JOB)) - set(textfile.deployed_links()):
        yield Finding("file_differs", "the link to the metrics is missing", REDEPLOY, str(link))


def of_account(account: Params) -> Iterator[Finding]:
    mailto = None if account["mailto"] is None else ",".join(mail_addresses(account["mailto"]))
    for path, wanted in accounts.contents(account["settings"], mailto).items():
        yield from of_file(path, wanted)


def of_identity(params: Params) -> Iterator[Finding]:
    own, *others = (name or authentication.token_identity("") for name in params["identities"])
    has_token = (authentication.deployed() or authentication.Identity()).authentication == "token"
    is_private = files.is_owned_by(program.USER, program.TOKEN, 0o600)
    if has_token and not (is_private and identity_of(files.read(program.TOKEN) or "") == own):
        message = f"this is to be a token for {own}, which only the user {program.USER} can read"
        yield Finding("file_differs", message, REDEPLOY, str(program.TOKEN))
    if params["is_manager"]:
        # Whether a host that probes has a token is known only there.
        admitted = [*[own] * has_token, *(name for name in authentication.admitted() if name in others)]
        yield from of_drop_in(authentication.drop_in_with(admitted))


def of_metrics(exporters: list[str], ad_types: list[str]) -> Iterator[Finding]:
    for exporter in EXPORTERS:
        if path := metrics.path_for(exporter):
            yield from of_file(path, metrics.definitions(exporter, ad_types) if exporter in exporters else None)


def parts_of(params: Params) -> Iterator[tuple[str, Iterator[Finding]]]:
    jobs, checked = params["jobs"], {}
    yield "poolwatch's drop-ins", of_drop_ins(params["drop_ins"])
    if params["python"] is not None:
        release = Release(params["archive"], params["python"], Faults())
        checked = release.check(jobs) if jobs else {}
        yield "the program", of_program(release)
    is_known = "limits" in checked or jobs.get("limits") is None
    limits = checked.get("limits", {}).get("negotiator", {}) if is_known else negotiator.deployed_limits()
    if jobs:
        yield "the cron jobs and their settings", of_cron_jobs(params, bool(limits))
    if params["identities"] and any(settings is not None for settings in jobs.values()):
        yield "their right to publish", of_identity(params)
    if "limits" in jobs and (limits or negotiator.drop_ins()):
        address = daemons.address_of("negotiator")
        yield "the limits in the running negotiator" if address else "the limits' drop-in", of_limits(limits, address)
    if params["exporters"] is not None and ("ads" in checked or not params["exporters"]):
        yield "the metric definitions", of_metrics(params["exporters"], checked.get("ads", {}).get("ad_types", []))


def compare(module: AnsibleModule) -> dict[str, Any]:
    if not (journal.load()["deploys"] or program.STAMP.exists() or drop_in.any_deployed()):
        absent = Finding("not_deployed", "poolwatch is not on this host", REDEPLOY)
        return {"changed": False, "findings": [asdict(absent)], "checked": []}
    parts, account = dict(parts_of(module.params)), module.params["account"]
    return findings.result_of({**parts, **({"the cron job of the accounts": of_account(account)} if account else {})})


def main() -> None:
    options = {
        "drop_ins": {"type": "list", "elements": "dict", "default": [], "options": drop_in_spec.OPTIONS},
        "jobs": {"type": "dict", "default": {}},
        "mailto": {"type": "list", "elements": "str"},
        "identities": {"type": "list", "elements": "str", "default": []},
        "is_manager": {"type": "bool", "default": False},
        "exporters": {"type": "list", "elements": "str"},
        "account": {"type": "dict"},
        "python": {"type": "str"},
        "archive": {"type": "str", "no_log": True},
    }
    finish(AnsibleModule(options, supports_check_mode=True), compare)


if __name__ == "__main__":
    main()
