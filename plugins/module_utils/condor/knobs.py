"""Ask condor_config_val what settings hold and where they were set. No configuration is parsed here."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..condor.syntax import words
from ..host.processes import HostError, complaint, run

OLDEST_CONDOR = (23, 9)

_ANSWER = re.compile(
    r"^(?:(?P<name>[\w.]+) (?:= ?(?P<line>[^\n]*)|@=\w+\n(?P<lines>.*?)\n@\w+)\n)?"
    r" # at: (?P<source>[^\n]*)\n # raw: (?:\n # +)?(?P<raw_name>[\w.]+)",
    re.MULTILINE | re.DOTALL,
)


class TooOldError(HostError):
    """This HTCondor is older than poolwatch supports."""


@dataclass(frozen=True)
class Knob:
    value: str = ""
    source: str = ""  # "FILE, line N", or <Default>; empty where nothing defines it
    set_as: str = ""  # such as SCHEDD.X, where that hides X

    @property
    def is_from_a_file(self) -> bool:
        return bool(self.source) and not self.source.startswith("<")


def parse(output: str, names: Iterable[str]) -> dict[str, Knob]:
    """The answers of `condor_config_val -verbose`, by the names that were asked for."""
    found: dict[str, Knob] = {}
    for answer in _ANSWER.finditer(output):
        set_as = answer["name"] or answer["raw_name"]
        value = answer["line"] or " ".join((answer["lines"] or "").split())
        for name in (set_as.rpartition(".")[2], set_as):
            found.setdefault(name.lower(), Knob(value.strip(), answer["source"], set_as))
    return {name: found.get(name.lower(), Knob()) for name in names}


def _ask(
    names: Sequence[str], options: Sequence[str], root: str | None = None, user: str | None = None
) -> dict[str, Knob]:
    # Asking for the version as well tells "not defined" from "cannot read the configuration": both exit 1.
    asked = [*names, "CONDOR_VERSION"]
    env = {"CONDOR_CONFIG": root} if root else None
    done = run(["condor_config_val", *options, "-verbose", *asked], env=env, user=user)
    answers = parse(done.stdout, asked)
    version = answers["CONDOR_VERSION"].value
    if not version:
        raise HostError(f"HTCondor cannot read its configuration: {complaint(done)}")
    if tuple(map(int, version.split(".")[:2])) < OLDEST_CONDOR:
        raise TooOldError(f"this host has HTCondor {version}, and poolwatch needs 23.9 or later: upgrade it, or leave it out")
    return {name: answers[name] for name in names}


def in_files(names: Sequence[str], subsystem: str = "TOOL", root: str | None = None) -> dict[str, Knob]:
    return _ask(names, ["-subsystem", subsystem.upper()], root)


def seen_by(user: str, names: Sequence[str]) -> dict[str, Knob]:
    """HTCondor passes over a file that the user cannot read, without a word."""
    return _ask(names, [], user=user)


def built_in(names: Sequence[str]) -> dict[str, Knob]:
    return _ask(names, [], root="ONLY_ENV")


def in_daemon(names: Sequence[str], address: str) -> dict[str, Knob]:
    done = run(["condor_config_val", "-address", address, "-verbose", "SUBSYSTEM", *names])
    answers = parse(done.stdout, ["SUBSYSTEM", *names])
    if not answers["SUBSYSTEM"].value:
        raise HostError(complaint(done))
    return {name: answers[name] for name in names}


def dump(options: Sequence[str] = ()) -> dict[str, str]:
    """Every setting's text, with its macros as written, by its name in capitals."""
    return _listed([*options, "-dump"], "\n# Contributing configuration")


def summary(options: Sequence[str]) -> dict[str, str]:
    """The same of those that are not at their defaults. A daemon is asked for each in a connection of its own."""
    return _listed([*options, "-summary"], "$CondorVersion:")


def _listed(options: Sequence[str], in_any_listing: str) -> dict[str, str]:
    done = run(["condor_config_val", *options])
    if in_any_listing not in done.stdout:
        raise HostError(f"HTCondor cannot list its configuration: {complaint(done)}")
    entries = re.finditer(r"^([\w.]+) (?:= ?([^\n]*)|@=(\w+)\n(.*?)\n@\3)$", done.stdout, re.MULTILINE | re.DOTALL)
    found = {entry[1].upper(): " ".join((entry[2] or entry[4] or "").split()) for entry in entries}
    return {name: text for name, text in found.items() if name not in ("PID", "PPID")}


def value_of(name: str) -> str:
    return in_files([name])[name].value


def drop_in_directories() -> list[Path]:
    """In the order HTCondor reads them. poolwatch's drop-ins go in the last."""
    return [Path(directory) for directory in words(value_of("LOCAL_CONFIG_DIR"))]


def sources() -> list[str]:
    """The root file, then the local files and commands in the order HTCondor reads them."""
    done = run(["condor_config_val", "-config"])
    listed = [line.strip() for line in done.stdout.splitlines() if line.startswith("\t")]
    if not listed:
        raise HostError(f"HTCondor cannot read its configuration: {complaint(done)}")
    return listed
