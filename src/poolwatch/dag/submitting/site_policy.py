"""What a schedd's configuration means for a wrapped job. The site's rules must judge it as they would the user's."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Mapping
from pathlib import Path

from poolwatch.condor import tools

TRANSFORM = "PoolwatchWrap"

_SETTINGS = "JOB_TRANSFORM_NAMES|LIMIT_DIRECTORY_ACCESS|SUBMIT_REQUIREMENT_|SYSTEM_PERIODIC_|SYSTEM_ON_EXIT_"
_ENTRY = re.compile(r"^([\w.]+) (?:= ?([^\n]*)|@=(\w+)\n(.*?)\n@\3)$", re.MULTILINE | re.DOTALL)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')

# What wrapping changes. The transform can try a rule with the first two both ways, before it wraps.
_TRIED = re.compile(r"\b(Cmd|TransferExecutable)\b", re.IGNORECASE)
_UNTRIED = re.compile(r"\b(TransferInput|Env|Environment|OnExitHold)\b", re.IGNORECASE)
_OF_THE_SCHEDD = re.compile(r"\b(MY|SCHEDD)\.\w+", re.IGNORECASE)


def read() -> dict[str, str]:
    """By name in capitals. From the running schedd, since a user may not be able to read all of its files."""
    listing = tools.output(["condor_config_val", "-schedd", "-dump", "-expand", _SETTINGS])
    return {entry[1].upper(): " ".join((entry[2] or entry[4] or "").splitlines()) for entry in _ENTRY.finditer(listing)}


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _reads(pattern: re.Pattern[str], expression: str) -> str | None:
    found = pattern.search(_STRING.sub("", expression))
    return found[0] if found else None


def _requirements(settings: Mapping[str, str]) -> dict[str, str]:
    names = (f"SUBMIT_REQUIREMENT_{name.upper()}" for name in _words(settings.get("SUBMIT_REQUIREMENT_NAMES", "")))
    return {name: settings[name] for name in names if settings.get(name)}


def obstacle(settings: Mapping[str, str], directory: Path) -> str | None:
    """Why no job may get a wrapper that is kept in this directory."""
    if TRANSFORM not in _words(settings.get("JOB_TRANSFORM_NAMES", "")):
        return "this schedd has no poolwatch transform, which the poolwatch_jobs role installs"
    allowed = _words(settings.get("SHADOW.LIMIT_DIRECTORY_ACCESS", settings.get("LIMIT_DIRECTORY_ACCESS", "")))
    if allowed and not any(_is_under(directory, prefix) for prefix in allowed):
        return f"LIMIT_DIRECTORY_ACCESS lets jobs read no file in {directory}: keep the DAG under {allowed[0]}"
    for name, rule in _requirements(settings).items():
        if attribute := _reads(_UNTRIED, rule) or (_reads(_OF_THE_SCHEDD, rule) and _reads(_TRIED, rule)):
            return f"this site's {name} reads {attribute}, which the wrapper changes"
    for name, rule in settings.items():
        is_policy = re.search(r"\bSYSTEM_", name) and not name.endswith(("_REASON", "_NAMES"))
        if is_policy and (attribute := _reads(_TRIED, rule) or _reads(_UNTRIED, rule)):
            return f"this site's {name} reads {attribute}, which the wrapper changes"
    return None


def _is_under(directory: Path, prefix: str) -> bool:
    """As a shadow judges it: by real paths, with one * at most."""
    pattern = re.sub(r"([?[])", r"[\1]", os.path.realpath(prefix)) + "/" * (not prefix.endswith("*"))
    return fnmatch.fnmatchcase(f"{directory.resolve()}/", f"{pattern}*")


def requirement_on_command(settings: Mapping[str, str], wrapper: str) -> str | None:
    """For a job's own ad: the submit requirements that read the command take both the user's and the wrapper.

    Any other job stays unwrapped, so the schedd takes or refuses it as it would without poolwatch.
    """

    def in_job(rule: str, values: Mapping[str, str]) -> str:
        token = re.compile(rf"{_STRING.pattern}|\b(?:(?:TARGET|JOB)\.)?(\w+)", re.IGNORECASE)
        return token.sub(lambda found: values.get(found[1].lower(), found[1]) if found[1] else found[0], rule)

    rules = [rule for rule in _requirements(settings).values() if _reads(_TRIED, rule)]
    both: tuple[dict[str, str], ...] = ({}, {"cmd": wrapper, "transferexecutable": "true"})
    return " && ".join(f"({in_job(rule, values)})" for rule in rules for values in both) or None
