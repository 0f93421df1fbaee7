"""Work out the inventory variables that say what a site's own configuration says."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils.condor import syntax

HIERA_KNOBS = "htcondor::custom_knobs"
HIERA_SLOT = ("htcondor::custom_machine_attributes", "htcondor::custom_machine_attribute")
HIERA_JOB = "htcondor::custom_job_attributes"

_RECORDED_ANYWAY = ("cpus", "slotweight", "glidein_resourcename")


def _words(text: object) -> list[str]:
    return re.findall(r'[^\s,"]+', " ".join(map(str, text)) if isinstance(text, list) else str(text))


def literal(text: object) -> object:
    """The value that a setting's text spells. None for an expression, a macro or one of Hiera's lookups."""
    spelt = str(text).strip()
    if spelt.lower() in ("true", "false"):
        return spelt.lower() == "true"
    if re.fullmatch(r"-?\d{1,18}(\.\d+)?", spelt):
        return float(spelt) if "." in spelt else int(spelt)
    if re.fullmatch(r'"(?:[^"\\]|\\.)*"', spelt) and not re.search(r"\$\w*\(|%\{", spelt):
        return spelt[1:-1].replace('\\"', '"')
    return None


def with_hiera(settings: Mapping[str, str], layers: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Hiera fills in what Puppet has not put on the host yet. As in Hiera, the first layer wins."""
    merged = dict(settings)
    known = {name.lower() for name in merged}
    lists = {**dict.fromkeys(HIERA_SLOT, "STARTD_ATTRS"), HIERA_JOB: "SUBMIT_ATTRS", HIERA_KNOBS: ""}
    for layer in layers:
        for key, listing in lists.items():
            for name, value in layer[key].items() if isinstance(layer.get(key), dict) else ():
                if str(name).lower() not in known:
                    known.add(str(name).lower())
                    merged[str(name)] = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
                    if listing:
                        merged[listing] = f"{merged.get(listing, '')} {name}"
    return merged


def for_access_point(settings: Mapping[str, str]) -> tuple[dict[str, Any], list[str]]:
    """The variables, and notes on what has none."""
    value = {name.upper(): text for name, text in settings.items()}.get

    def names(setting: str) -> list[str]:
        return [
            word for word in _words(value(setting, "")) if word.isidentifier() and word.lower() not in _RECORDED_ANYWAY
        ]

    system = names("SYSTEM_JOB_MACHINE_ATTRS")
    recorded = list({name.lower(): name for name in [*system, *names("JOBMACHINEATTRS")]}.values())
    lengths = [
        literal(value(name, "")) for name in ("SYSTEM_JOB_MACHINE_ATTRS_HISTORY_LENGTH", "JOBMACHINEATTRSHISTORYLENGTH")
    ]
    length = max((each for each in lengths if type(each) is int), default=0)
    variables: dict[str, Any] = {"poolwatch_attrs_record": recorded} if recorded else {}
    variables.update({"poolwatch_attrs_enforce": True} if system else {})
    variables.update({"poolwatch_attrs_history_length": min(length, 100)} if length > 1 else {})
    others = [
        name for name in names("SUBMIT_ATTRS") + names("SUBMIT_EXPRS") if not name.lower().startswith("jobmachineattrs")
    ]
    return variables, [f"The job attribute {name} has no variable, and stays in the site's files." for name in others]


def _can_advertise(name: str, value: object) -> bool:
    try:
        syntax.advertised({name: value})
    except syntax.InputError:
        return False
    return True


def for_execute_point(settings: Mapping[str, str]) -> tuple[dict[str, Any], list[str]]:
    value = {name.upper(): text for name, text in settings.items()}.get
    slot, notes = {}, []
    for name in {
        word.upper(): word for word in _words([value("STARTD_ATTRS", ""), value("STARTD_EXPRS", "")])
    }.values():
        spelt = literal(value(name.upper(), ""))
        if spelt is not None and _can_advertise(name, spelt):
            slot[name] = spelt
        elif name.upper() in map(str.upper, settings):
            notes.append(
                f"The slot attribute {name} is an expression or HTCondor's own, and stays in the site's files."
            )
    return {"poolwatch_attrs_slot": slot} if slot else {}, notes
