"""Put one drop-in in place: try it on a copy of the configuration, write it, and read it back from the daemon."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..condor import classads, daemons, drop_in_text, knobs, trial_config
from ..condor.drop_in_spec import DropInSpec, spec_from
from ..condor.syntax import InputError, unique, words
from ..host import files
from ..host.changes import Change
from ..host.faults import Faults
from ..host.processes import HostError

# Each question to HTCondor is a process, and most hosts of a large pool have nothing to change.
evaluate = cache(classads.evaluate)
_sources = cache(knobs.sources)
_address_of = cache(daemons.address_of)


@cache
def _reading_rules() -> dict[str, knobs.Knob]:
    return knobs.in_files(["LOCAL_CONFIG_DIR", "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP"])


def any_deployed() -> bool:
    return any("/99_poolwatch-" in source for source in _sources())


def locate(name: str) -> tuple[Path, list[str]]:
    found = _reading_rules()
    directories = [str(Path(directory)) for directory in words(found["LOCAL_CONFIG_DIR"].value)]
    if not directories:
        raise HostError("LOCAL_CONFIG_DIR is not set, so HTCondor reads no drop-ins: set it in condor_config")
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"{name!r} is not a plain file name: use letters, digits, dots, - and _")
    excluded = found["LOCAL_CONFIG_DIR_EXCLUDE_REGEXP"]
    if excluded.value and re.search(excluded.value, name):
        raise InputError(f"HTCondor would not read {name}: it matches {excluded.set_as} at {excluded.source}")
    return Path(directories[-1], name), directories


@dataclass(frozen=True)
class Trial:
    path: Path
    content: str | None
    expected: dict[str, str] = field(default_factory=dict)  # the values that the daemon will then hold
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def try_out(params: Mapping[str, Any]) -> Trial:
    daemon, (path, directories) = params["daemon"], locate(params["name"])
    spec = spec_from(params) if params["state"] == "present" else DropInSpec()
    # What the old file set must be read back too, to see it go. The old file is in our own form.
    old = files.read(path)
    names = unique([*spec.names, *(name for name, _ in drop_in_text.assignments(old or ""))])
    if not names:
        return Trial(path, None)
    before, after = trial_config.reading_order(_sources(), path, directories)
    with trial_config.root_file(before, "", after) as root:
        site = knobs.in_files(names, daemon, root)
    content = drop_in_text.render(spec, site, evaluate)
    with trial_config.root_file(before, content or "", after) as root:
        result = knobs.in_files(names, daemon, root)
        problems = [*drop_in_text.clashes(spec, site), *drop_in_text.unmet(spec, result, evaluate)]
        if daemon == "schedd":  # condor_submit reads an access point's settings under its own prefix
            problems += drop_in_text.unmet(spec, knobs.in_files(names, "submit", root), evaluate)
    if content != old:  # the same text passed when it was written
        problems = [*_faults_of_the_text(spec, result), *problems]
    changing = spec.formulas if spec.include else {}
    expected = {name: knob.value for name, knob in result.items() if name not in changing}
    return Trial(path, content, expected, unique(problems), drop_in_text.lost_defaults(spec, site))


def _change_for(module: AnsibleModule, trial: Trial) -> Change:
    faults = Faults()
    with faults.gathered():
        change = Change.to(module, trial.path, trial.content)
    if trial.problems:
        faults.append(f"{trial.path} was not changed. {'. '.join(trial.problems)}.")
    faults.raise_any()
    for warning in trial.warnings:
        module.warn(warning)
    return change


def _faults_of_the_text(spec: DropInSpec, result: dict[str, knobs.Knob]) -> Iterator[str]:
    for name, knob in knobs.built_in(spec.advertised).items() if spec.advertised else ():
        if knob.source:
            yield f"{name} is one of HTCondor's own settings: advertise it under another name"
    for name in classads.unparsable({name: result[name].value for name in [*spec.expressions, *spec.formulas]}):
        yield f"{name} = {result[name].value} does not parse as a ClassAd expression"
    for name, rules in spec.transforms.items():
        if fault := classads.transform_fault("\n".join(line for _, line in files.statements(rules))):
            yield f"{name}: {fault}"


def go_live(change: Change, daemon: str, expected: dict[str, str], timeout: int) -> None:
    change.apply(daemon)
    for answers in (_sources, _reading_rules):
        answers.cache_clear()
    address = None
    try:
        if address := daemons.address_of(daemon):
            daemons.reconfigure(daemon, address)
            daemons.wait_for_values(daemon, address, expected, timeout)
    except HostError as error:
        change.undo()
        with suppress(HostError):  # the first failure is the one to report
            if address:
                daemons.reconfigure(daemon, address)
        raise HostError(f"{change.path} is as it was before: {error}") from error


def converge(module: AnsibleModule, params: Mapping[str, Any]) -> dict[str, Any]:
    daemon, trial = params["daemon"], try_out(params)
    change, expected = _change_for(module, trial), trial.expected
    address = _address_of(daemon)
    # Asked even when the file changes: a daemon that does not answer is found before anything is written.
    daemon_is_behind = bool(address and expected and daemons.differences(daemon, address, expected))
    changed = change.needed or daemon_is_behind
    if changed and not module.check_mode:
        go_live(change, daemon, expected, params["timeout"])
    return {
        "changed": changed,
        "diff": {**change.diff, "reconfigures": address and daemon},
        "path": str(change.path),
        "running": address is not None,
        "effective": expected,
    }


