"""Gather what the hosts' tasks have registered, and print one report. It runs on the controller, and calls no host."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from . import change_summary, findings_report
from .findings_report import Result

# Where the roles register each task that a deploy may fail at, or that changes a host.
_OF_CRON = ("preflight", "release", "user", "token", "collector", "negotiator", "schedule", "old_token")
_OF_OTHERS = (
    "program",
    "program_for_jobs",
    "account",
    "account_cycle",
    "drop_ins",
    "canary_user",
    "metrics",
    "new_limits",
)
OF_A_DEPLOY = [f"__poolwatch_{name}" for name in (*_OF_CRON, *_OF_OTHERS)]
# Where they register each proof, and what it proves.
PROOFS = {
    "__poolwatch_drop_ins": "the slot attributes in the collector",
    "__poolwatch_slots": "the slot attributes in the collector",
    "__poolwatch_canary": "the attributes that a new job records",
    "__poolwatch_cycles": "the ads of a cycle that cron started",
    "__poolwatch_account_cycle": "a cycle of the accounts that cron started",
}


def registered(seen: Mapping[str, Any], name: str) -> list[Result]:
    """A play keeps in `__poolwatch_earlier` what its roles would register over."""
    results = [*(kept.get(name) for kept in seen.get("__poolwatch_earlier", [])), seen.get(name)]
    return [{**result, "register": name} for result in results if result and not result.get("skipped")]


def _hosts(variables: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    return ((host, variables["hostvars"][host]) for host in variables["ansible_play_hosts_all"])


def _verified(seen: Mapping[str, Any]) -> list[Result]:
    tried = [(subject, result) for name, subject in PROOFS.items() for result in registered(seen, name)]
    failed = [result for _, result in tried if result.get("failed") or result.get("unreachable")]
    return [seen["__poolwatch_differences"], *failed, {"findings": [], "checked": list(dict(tried))}]


class AuditReport(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result, given = super().run(tmp, task_vars), self._task.args

        def results(seen: Mapping[str, Any]) -> list[Result]:
            """Where the audit could not read a host, the comparison failed for the same reason."""
            audit = seen[given["results"]]
            return [audit, *(registered(seen, given.get("differences", "")) if audit.get("version") else [])]

        report = findings_report.grouped(
            {host: results(seen) for host, seen in _hosts(task_vars or {})}, "not_deployed"
        )
        lines, stem = findings_report.readable(report), Path(given["path"]).expanduser().absolute()
        Path(f"{stem}.txt").write_text("\n".join([*lines, ""]), "utf-8")
        Path(f"{stem}.json").write_text(json.dumps(report, indent=2) + "\n", "utf-8")
        return {**result, "changed": False, "lines": [*lines, "", f"This report is in {stem}.txt and {stem}.json."]}


class Summary(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        _, given = self.validate_argument_spec({"of": {"required": True, "choices": ["change", "verification"]}})
        if given["of"] == "change":
            hosts = {
                host: change_summary.Host(
                    seen["group_names"], [each for name in OF_A_DEPLOY for each in registered(seen, name)]
                )
                for host, seen in _hosts(task_vars or {})
            }
            lines = change_summary.readable(hosts)
            at_fault = [name for name, host in hosts.items() if change_summary.problems_of(host)]
        else:
            report = findings_report.grouped({host: _verified(seen) for host, seen in _hosts(task_vars or {})})
            lines = findings_report.readable(report)
            at_fault = sorted({host for finding in report["findings"] for host in finding["hosts"]})
        Display().display("\n".join(["", *lines]))  # a task's result would be printed as JSON, in one line
        return {**result, "changed": False, "hosts_at_fault": at_fault}
