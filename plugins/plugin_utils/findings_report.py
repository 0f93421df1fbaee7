"""One report of what the audit or verify.yml found on all the hosts."""

from __future__ import annotations

import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..module_utils.condor.syntax import some_of

Result = Mapping[str, Any]

_SEE_HEALTH = "run `poolwatch health` on the host, mend what it names, and run site.yml"
# What a proof's `reason` calls for, where its message does not say.
FIXES = {
    "refused": "run site.yml on this host and the central managers. If it stays, see the CollectorLog",
    "cron_not_running": "start cron, or mend what the message names",
    "program_failed": _SEE_HEALTH,
    "collector_unreachable": "start the collector, or mend the way to it",
    "sources_unreadable": "start the schedds, and have each give the central manager READ",
    "wrong_count": "remove the cron entry of the older script",
    "stale": "wait a minute, and verify again",
    "missing": "start HTCondor on the host. If it runs, its StartLog says why the collector has no slots of it",
    "wrong_attributes": "run site.yml on these hosts. If it changes nothing, their StartLog says why the ads are old",
    "not_recorded": "mend the line that the message leads to, and run site.yml on these hosts",
}
WORST_FIRST = [
    *("unsupported_htcondor", "unsupported_python", "unreadable", "cannot_publish", "limit_overridden"),
    *("several_negotiators", "forced_container", "policy_reads_command", "puppet_purges", "would_not_deploy"),
    *("overridden_by_site", "file_differs", "other_release", *FIXES, "lost_system_defaults", "list_assigned"),
    *("overridden_by_poolwatch", "hidden_by_prefix", "live_backup", "daemon_differs", "unmeasured_gpus"),
    *("not_deployed", "not_audited"),
]


def findings_of(result: Result) -> list[dict[str, Any]]:
    """Of a module that returns findings or failed to, or of a proof that failed."""
    if "findings" in result:
        return [dict(finding) for finding in result["findings"]]
    said = " ".join(str(result.get(key) or "") for key in ("msg", "module_stderr", "module_stdout"))
    if result.get("unreachable"):
        kind, message, fix = "not_audited", "Ansible cannot reach the host", "try it again when it is back"
    elif result.get("reason") in FIXES:
        kind, message, fix = result["reason"], said.strip(), FIXES[result["reason"]]
    elif any(sign in said for sign in ("requires Python", "requires a minimum", "interpreter", "SyntaxError")):
        kind, message = "unsupported_python", "the host has no Python that this Ansible can use"
        fix = "install Python 3.9 or later, and set ansible_python_interpreter"
    else:
        kind, message, fix = "not_audited", " ".join(said.split())[:300], "mend that, and try again"
    return [{"kind": kind, "message": message, "fix": fix, "file": None, "line": None}]


def grouped(results: Mapping[str, Sequence[Result]], passed_over: str = "") -> dict[str, Any]:
    """The hosts with a finding of the kind `passed_over` are only listed, under that name."""
    groups: dict[str, dict[str, Any]] = {}
    for host, of_host in results.items():
        found = {json.dumps(each, sort_keys=True): each for result in of_host for each in findings_of(result)}
        for key, finding in found.items():
            groups.setdefault(key, {**finding, "hosts": []})["hosts"].append(host)
    order = sorted(groups.values(), key=lambda each: (WORST_FIRST.index(each["kind"]), -len(each["hosts"])))
    listed = {passed_over: [host for each in order if each["kind"] == passed_over for host in each["hosts"]]}
    order = [each for each in order if each["kind"] != passed_over]
    affected = {host for each in order for host in each["hosts"]}
    every = [result for of_host in results.values() for result in of_host]
    return {
        "format": 1,
        "hosts": len(results),
        "clean_hosts": sorted(set(results) - affected),
        "findings": order,
        "checked": dict(Counter(subject for result in every for subject in result.get("checked", []))),
        "versions": dict(Counter(result["version"] for result in every if result.get("version")).most_common()),
        **(listed if passed_over else {}),
    }


def readable(report: Result) -> list[str]:
    clean, count, total = len(report["clean_hosts"]), len(report["findings"]), report["hosts"]
    lines = [f"{counted(count, 'finding')} on {counted(total, 'host')}. {clean} of the hosts have none."]
    for number, each in enumerate(report["findings"], start=1):
        details = {
            "Where": each["file"] and each["file"] + (f", line {each['line']}" if each["line"] else ""),
            "Hosts": some_of(each["hosts"]),
            "Fix": each["fix"],
        }
        lines += ["", *wrapped(f"{number}. ", f"{each['message']} [{each['kind']}]"), *labelled(details.items(), "   ")]
    absent = report.get("not_deployed", [])
    coverage = {
        "HTCondor": ", ".join(f"{name} on {counted(hosts, 'host')}" for name, hosts in report["versions"].items()),
        "Checked": "; ".join(on_some(name, hosts, total) for name, hosts in report["checked"].items()) or "nothing",
        "poolwatch is not on": "any of these hosts" if len(absent) == total else some_of(absent),
    }
    return [*lines, "", *labelled(coverage.items())]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def on_some(text: str, hosts: int, total: int) -> str:
    return text if hosts == total else f"{text} (on {hosts:,})"


def labelled(details: Iterable[tuple[str, str | None]], indent: str = "") -> Iterator[str]:
    return (line for label, text in details if text for line in wrapped(f"{indent}{label}: ", text))


def wrapped(label: str, text: str) -> list[str]:
    """A host's files may hold anything, and this goes to a terminal."""
    plain, indent = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text), " " * len(label)
    return textwrap.wrap(
        plain, 100, initial_indent=label, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
