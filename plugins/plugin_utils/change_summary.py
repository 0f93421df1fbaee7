"""What a deploy would change, for a change request. Its length grows with the kinds of host, not with their number."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..module_utils.condor import drop_in_text
from ..module_utils.condor.syntax import some_of
from ..module_utils.host import files, program
from .findings_report import Result, counted, labelled, on_some, wrapped

KINDS = {
    "condor_central_managers": "central managers",
    "condor_access_points": "access points",
    "condor_execute_points": "execute points",
}
LABELS = (
    "Program",
    "System user",
    "New files",
    "Changed files",
    "Removed files",
    "Cron jobs",
    "Reconfigured",
    "For jobs",
)
MOST_PROBLEMS = 30
NOT_TRIED = "Only a deploy shows that cron publishes, that daemons take new files, and that jobs record attributes."

# What a cron job's settings mean to the owners of jobs. The others only read.
_EFFECTS = {
    str(program.config_path("notify")): "Owners get mail about their jobs.",
    str(program.config_path("limits")): "Each limit's figure follows its volume or its licence server.",
}


class Host(NamedTuple):
    groups: Collection[str]
    results: Sequence[Result]  # of the deploy's tasks, in check mode


class Item(NamedTuple):
    label: str
    heading: str  # items that share one share a line
    text: str


def kind_of(groups: Collection[str]) -> str:
    probes = "__poolwatch_cron_hosts" in groups and "condor_central_managers" not in groups
    names = " and ".join(name for group, name in KINDS.items() if group in groups) or "hosts"
    return names + " that probe a limit" * probes


def _of_cron_file(name: str, action: str, text: str) -> Item:
    line = re.search(r"(?m)^(\S+) \* \* \* \* (\w+) ", text)
    if action == "Removed" or not line:
        return Item("Cron jobs", action.lower(), name)
    period = {"*": "minute", "0": "hour"}.get(line[1], f"{line[1][2:]} minutes")
    return Item("Cron jobs", f"{action.lower()}, every {period} as {line[2]}", name)


def _of_file(diff: Result) -> Iterator[Item]:
    path, before, after = Path(diff["after_header"]), diff["before"], diff["after"]
    action = "New" if not before else "Changed" if after else "Removed"
    if daemon := diff.get("reconfigures"):
        yield Item("Reconfigured", "", daemon)
    if path == program.HOME:
        yield Item("Program", "", f"{after.strip()} in {path}, as {program.COMMAND}")
    elif before != after or not daemon:  # or else the daemon had only not read it
        yield Item(f"{action} files", str(path.parent), path.name)
    if path.parent == program.cron_path("").parent:
        yield _of_cron_file(path.name.removeprefix("poolwatch-"), action, after)
    was, will_be = ([line for _, line in files.statements(text)] for text in (before, after))
    if was != will_be and (effect := _effect(path, after)):
        yield Item("For jobs", effect, action.lower())
    elif was != will_be and (effect := _effect(path, before)):
        yield Item("For jobs", effect, "ends")
    elif before and not after and re.fullmatch(r"99_poolwatch-(?!collector)\w+\.conf", path.name):  # of an old release
        yield Item("For jobs", f"What {path.name} did.", "ends")


def _effect(path: Path, text: str) -> str | None:
    is_in_force = text and '"shadow": true' not in text
    return drop_in_text.effect_of(text) or _EFFECTS.get(str(path)) if is_in_force else None


def items_of(results: Sequence[Result]) -> set[Item]:
    found = set()
    for result in (each for each in results if each.get("changed")):
        if result.get("register") == "__poolwatch_user":  # Ansible's own module, which names no file
            found.add(Item("System user", "", program.USER))
            continue
        found.update([Item("System user", "", program.USER)] if result.get("adds_user") else [])
        diffs = result["diff"]
        for diff in [diffs] if isinstance(diffs, Mapping) else diffs:
            found.update(_of_file(diff))
    return found


def _lines_of(items: Counter[Item], hosts: int) -> Iterator[tuple[str, str]]:
    for label in LABELS:
        by_heading: dict[str, list[str]] = {}
        for item in sorted(item for item in items if item.label == label):
            by_heading.setdefault(item.heading, []).append(on_some(item.text, items[item], hosts))
        for heading, texts in list(by_heading.items())[:8]:
            listed = some_of(texts, 12)
            yield label, f"[{listed}] {heading}" if label == "For jobs" else f"{heading}: {listed}".removeprefix(": ")
        if len(by_heading) > 8:
            yield label, f"and {len(by_heading) - 8} more"
        if not by_heading and label in ("Cron jobs", "Reconfigured", "For jobs"):
            yield label, "nothing" if label == "Reconfigured" else "no change"


def problems_of(host: Host) -> list[str]:
    """A large pool always has a few execute points that are down, and they stop no deploy."""
    if any(result.get("unreachable") for result in host.results):
        return [] if kind_of(host.groups) == "execute points" else ["Ansible cannot reach the host"]
    said = (str(result.get("msg") or "a task failed: see above") for result in host.results if result.get("failed"))
    return list(dict.fromkeys(line for message in said for line in message.splitlines() if line))


def _problems(hosts: Mapping[str, Host]) -> list[str]:
    shared: dict[str, list[str]] = {}
    for name, host in hosts.items():
        for problem in problems_of(host):
            shared.setdefault(problem, []).append(name)
    lines = (
        ["", "A deploy would fail, and the above lacks what the failed tasks would change. Mend first:"]
        if shared
        else []
    )
    for number, (problem, names) in enumerate(list(shared.items())[:MOST_PROBLEMS], start=1):
        lines += wrapped(f"  {number}. ", f"On {some_of(names)}: {problem}")
    return lines + [f"  and {len(shared) - MOST_PROBLEMS} more, which are above"] * (len(shared) > MOST_PROBLEMS)


def readable(hosts: Mapping[str, Host]) -> list[str]:
    items = {name: items_of(host.results) for name, host in hosts.items()}
    changing = sum(map(bool, items.values()))
    lines = [f"poolwatch would change {changing:,} of {counted(len(hosts), 'host')}. It restarts no daemon."]
    by_kind: dict[str, list[str]] = {}
    for name, host in hosts.items():
        by_kind.setdefault(kind_of(host.groups), []).append(name)
    for kind, names in by_kind.items():
        if changed := [name for name in names if items[name]]:
            shared = Counter(item for name in changed for item in items[name])
            lines += ["", f"{kind.capitalize()}, {len(changed):,} of {len(names):,}: {some_of(changed)}"]
            lines += labelled(_lines_of(shared, len(changed)), "  ")
    dead = [name for name, host in hosts.items() if any(result.get("unreachable") for result in host.results)]
    unseen = {"Not tried": NOT_TRIED, "Not reached": some_of(dead)}
    return [*lines, "", *labelled(unseen.items()), *_problems(hosts)]
