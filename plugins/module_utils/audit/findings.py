"""Decide what an audit finds, from HTCondor's own answers about its configuration."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..condor.knobs import Knob, TooOldError
from ..condor.syntax import InputError, unique, words
from ..host.processes import HostError
from ..host.program import DROP_INS

SYSTEM_LIST, SYSTEM_DEFAULTS = "SYSTEM_JOB_MACHINE_ATTRS", ["Cpus", "SlotWeight"]
SYSTEM_LENGTH = "SYSTEM_JOB_MACHINE_ATTRS_HISTORY_LENGTH"
SHARED_LISTS = [
    SYSTEM_LIST,
    *(f"{owner}_{kind}" for owner in ("SUBMIT", "STARTD", "SCHEDD", "STARTD_JOB") for kind in ("ATTRS", "EXPRS")),
    *("JOB_TRANSFORM_NAMES", "SUBMIT_REQUIREMENT_NAMES", "STARTD_CRON_JOBLIST", "SCHEDD_CRON_JOBLIST"),
]

_LEFTOVER = re.compile(
    r".*[._-](bak|backup|tmp|j2|erb|disabled|off|old|orig|save|dist|new|\d{8,}|\d{4}-\d\d-\d\d)\d*", re.I
)


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    fix: str
    file: str | None = None
    line: int | None = None


def at(knob: Knob, kind: str, message: str, fix: str) -> Finding:
    place = re.match(r"(.*?), line (\d+)", knob.source)
    return Finding(kind, message, fix, place[1] if place else knob.source or None, int(place[2]) if place else None)


def result_of(parts: Mapping[str, Iterable[Finding]]) -> dict[str, Any]:
    """For a module to return. Each part is named for what it examines, and one that breaks off stops no other."""
    found: list[Finding] = []
    checked = []
    for subject, part in parts.items():
        try:
            found.extend(part)
            checked.append(subject)
        except TooOldError as error:
            found.append(Finding("unsupported_htcondor", str(error), "upgrade HTCondor"))
        except (HostError, InputError) as error:
            found.append(Finding("unreadable", str(error), "mend that, and try again"))
    return {"changed": False, "findings": [asdict(finding) for finding in dict.fromkeys(found)], "checked": checked}


def lost_defaults(in_schedd: Mapping[str, Knob]) -> list[Finding]:
    knob, length = in_schedd[SYSTEM_LIST], in_schedd[SYSTEM_LENGTH]
    found = []
    if lost := unique(SYSTEM_DEFAULTS, besides=words(knob.value)):
        message = f"{SYSTEM_LIST} has lost HTCondor's default {' and '.join(lost)}, so slot time is counted wrongly"
        fix = f"write {SYSTEM_LIST} = $({SYSTEM_LIST}) ... there; site.yml also appends what was lost"
        found.append(at(knob, "lost_system_defaults", message, fix))
    if length.value == "0":
        message = f"{SYSTEM_LENGTH} is 0, so jobs do not record Cpus and SlotWeight"
        found.append(at(length, "lost_system_defaults", message, "remove that line"))
    return found


def beginnings(text: str) -> list[str]:
    """A file's text up to each line that starts with a shared list's name."""
    starts = re.finditer(rf"^[ \t]*({'|'.join(SHARED_LISTS)})\b", text, re.MULTILINE | re.IGNORECASE)
    return [text[: start.start()] for start in starts]


def assigned_over(stages: Sequence[Mapping[str, Knob]]) -> list[Finding]:
    """`stages` has the shared lists as they stand at each point in turn."""
    found = []
    for before, after in zip(stages, stages[1:]):
        for name in SHARED_LISTS:
            if after[name].source == before[name].source:  # only a macro in it has changed, if anything
                continue
            reported_apart = SYSTEM_DEFAULTS if name == SYSTEM_LIST else []
            survivors = [*words(after[name].value), *words(stages[-1][name].value), *reported_apart]
            if lost := unique(words(before[name].value), besides=survivors):
                earlier = f"set at {before[name].source}" if before[name].is_from_a_file else "HTCondor's default"
                message = f"{name} is assigned, which discards {', '.join(lost)} ({earlier})"
                found.append(at(after[name], "list_assigned", message, f"write {name} = $({name}) ... there"))
    return found


def hidden(plain: Mapping[str, Knob], for_daemon: Mapping[str, Knob]) -> list[Finding]:
    """A daemon's prefix is a fault only where it hides what another line sets, or what poolwatch would."""
    found = []
    for name, hiding in for_daemon.items():
        is_ours = name.upper() in (*SHARED_LISTS, SYSTEM_LENGTH) or name.lower().startswith("jobmachineattrs")
        differs = plain[name].is_from_a_file and unique(words(plain[name].value), besides=words(hiding.value))
        if "." in hiding.set_as and hiding.is_from_a_file and (is_ours or differs):
            other = f", as set at {plain[name].source}" if plain[name].is_from_a_file else ""
            fix = f"set {name} itself there, unless the daemon must differ"
            found.append(at(hiding, "hidden_by_prefix", f"{hiding.set_as} hides {name}{other}", fix))
    return found


def leftovers(sources: Sequence[str]) -> list[Finding]:
    message = "this looks like a leftover copy, and HTCondor reads it like any other file"
    fix = "move it out of the directory, or start its name with a dot"
    return [Finding("live_backup", message, fix, source, 1) for source in sources if _LEFTOVER.fullmatch(source)]


def _is_for_another(daemon: str, knob: Knob) -> bool:
    """poolwatch reconfigures only the daemon that a file of its own is for, and `limits apply` renews the limits."""
    drop_in = re.search(r"/99_poolwatch-(\w+)\.conf", knob.source)
    return DROP_INS.get(drop_in[1]) != daemon if drop_in else "/poolwatch-admin/" in knob.source


def differing(daemon: str, in_files: Mapping[str, Knob], live: Mapping[str, Knob]) -> dict[str, Knob]:
    """Settings that a daemon holds otherwise than its files say, each with the line that sets it or did."""
    return {
        name: knob if knob.is_from_a_file else live[name]
        for name, knob in in_files.items()
        if (knob.is_from_a_file or live[name].is_from_a_file)
        and knob.value.split() != live[name].value.split()
        and not any(_is_for_another(daemon, each) for each in (knob, live[name]))
    }


def behind(by_daemon: Mapping[str, Mapping[str, Knob]]) -> list[Finding]:
    """One finding for each file, at the first line that differs."""
    by_file: dict[str | None, list[tuple[int, str, str]]] = {}
    for daemon, settings in by_daemon.items():
        for name, knob in settings.items():
            place = at(knob, "", "", "")
            by_file.setdefault(place.file, []).append((place.line or 0, name, daemon))
    fix = "the next reconfig makes the files live, and site.yml does one: check the edit, then run condor_reconfig"
    found = []
    for file, differences in by_file.items():
        lines, names, daemons = zip(*sorted(differences))
        message = f"what runs differs from this file in {', '.join(unique(names))} ({', '.join(sorted(set(daemons)))})"
        found.append(Finding("daemon_differs", message, fix, file, lines[0] or None))
    return found


def unintended(before: Mapping[str, str], after: Mapping[str, str], now: Mapping[str, Knob]) -> list[str]:
    """Of the settings in `now`, whose text a deploy changed, those that are not poolwatch's own doing."""
    wrong = []
    for name, knob in now.items():
        is_ours = "/99_poolwatch-" in knob.source or name.startswith("POOLWATCH_") or name == "LOCAL_CONFIG_DIR"
        lost = name in SHARED_LISTS and unique(words(before.get(name, "")), besides=words(after.get(name, "")))
        if not is_ours or lost:
            wrong.append(f"{name} was {before.get(name)!r} and is {after.get(name)!r} ({knob.source or 'unset'})")
    return wrong
