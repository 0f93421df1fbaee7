"""Ask condor_config_val what settings hold and where they were set. No configuration is parsed here."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..module_utils import outside
from ..module_utils.processes import HostError, complaint, run

OLDEST_CONDOR = (23, 9)
CANDIDATE = "the-new-file"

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


def _ask(names: Sequence[str], options: Sequence[str], root: str | None = None) -> dict[str, Knob]:
    # Asking for the version as well tells "not defined" from "cannot read the configuration": both exit 1.
    asked = [*names, "CONDOR_VERSION"]
    done = run(["condor_config_val", *options, "-verbose", *asked], env={"CONDOR_CONFIG": root} if root else None)
    answers = parse(done.stdout, asked)
    version = answers["CONDOR_VERSION"].value
    if not version:
        raise HostError(f"HTCondor cannot read its configuration: {complaint(done)}")
    if tuple(map(int, version.split(".")[:2])) < OLDEST_CONDOR:
        raise TooOldError(f"this host has HTCondor {version}, and poolwatch needs 23.9 or later")
    return {name: answers[name] for name in names}


def in_files(names: Sequence[str], subsystem: str = "TOOL", root: str | None = None) -> dict[str, Knob]:
    return _ask(names, ["-subsystem", subsystem.upper()], root)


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
    done = run(["condor_config_val", *options, "-dump"])
    listing = done.stdout.rpartition("\n# Contributing configuration")[0]
    if not listing:
        raise HostError(f"HTCondor cannot list its configuration: {complaint(done)}")
    entries = re.finditer(r"^([\w.]+) (?:= ?([^\n]*)|@=(\w+)\n(.*?)\n@\3)$", listing, re.MULTILINE | re.DOTALL)
    found = {entry[1].upper(): " ".join((entry[2] or entry[4] or "").split()) for entry in entries}
    return {name: text for name, text in found.items() if name not in ("PID", "PPID")}


def value_of(name: str) -> str:
    return in_files([name])[name].value


def sources() -> list[str]:
    """The root file, then the local files and commands in the order HTCondor reads them."""
    done = run(["condor_config_val", "-config"])
    listed = [line.strip() for line in done.stdout.splitlines() if line.startswith("\t")]
    if not listed:
        raise HostError(f"HTCondor cannot read its configuration: {complaint(done)}")
    return listed


def reading_order(current: Sequence[str], drop_in: Path, directories: Sequence[str]) -> tuple[list[str], list[str]]:
    """The other sources, split into those read before the drop-in and those read after it."""
    earlier_directories = [Path(directory) for directory in directories[: directories.index(str(drop_in.parent))]]
    others = [source for source in current if Path(source) != drop_in]
    if directories == [str(outside.DIRECTORY)]:  # named from within another directory, and so read after everything
        return others, []
    position = 1
    for index, source in enumerate(map(Path, others), start=1):
        sorts_first = source.parent == drop_in.parent and bytes(source) < bytes(drop_in)
        if sorts_first or source.parent in earlier_directories:
            position = index
    return others[:position], others[position:]


@contextmanager
def rehearsal(before: Sequence[str], content: str, after: Sequence[str]) -> Iterator[str]:
    """A root file for HTCondor's tools that reads the host's real sources, with `content` among them."""
    with tempfile.TemporaryDirectory() as scratch:
        candidate, root = Path(scratch, CANDIDATE), Path(scratch, "root")
        candidate.write_text(content, "utf-8")
        includes = [
            f"include command : {source[:-1]}" if source.endswith("|") else f"include ifexist : {source}"
            for source in [*before, str(candidate), *after]
        ]
        lines = [f"CONFIG_ROOT = {Path(before[0]).parent}", *includes, "LOCAL_CONFIG_DIR =", "LOCAL_CONFIG_FILE ="]
        root.write_text("\n".join([*lines, ""]), "utf-8", "surrogateescape")
        yield str(root)


def unparsable(expressions: dict[str, str]) -> list[str]:
    """The names of those that HTCondor's own ClassAd parser rejects, in the syntax that daemons use."""

    def all_parse(names: Sequence[str]) -> bool:
        ad = "".join(f"Value{index} = {expressions[name]}\n" for index, name in enumerate(names))
        parsed = run(["condor_status", "-ads:long", "-", "-json"], stdin=ad).stdout
        return len(re.findall(r'^ *"Value\d+":', parsed, re.MULTILINE)) == len(names)

    if not expressions or all_parse(list(expressions)):
        return []
    return [name for name in expressions if not all_parse([name])]


def evaluate(expression: str) -> object:
    """None for what is undefined, an error or no expression at all."""
    done = run(["condor_status", "-ads:long", "-", "-af:V", "Value"], stdin=f"Value = {expression}\n")
    try:
        return json.loads(done.stdout)
    except ValueError:
        return None


def transform_fault(rules: str) -> str | None:
    """What HTCondor's own engine says against a job transform. Its exit status tells nothing in 23.9."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(rules + "\n")
        file.flush()
        done = run(["condor_transform_ads", "-rules", file.name, "-in", "-"], stdin='MyType = "Job"\n')
    return complaint(done) if done.stderr.strip() else None
