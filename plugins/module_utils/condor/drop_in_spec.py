"""What an admin asks of a drop-in, checked and spelt for HTCondor's configuration."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..condor import syntax
from ..condor.syntax import InputError, knob_name, unique, words
from ..condor import daemons

_TABLES = "settings expressions formulas transforms attributes append keep_defaults falls_back_to merge at_least"
OPTIONS: dict[str, dict[str, Any]] = {
    "name": {"type": "str", "required": True},
    "daemon": {"type": "str", "required": True, "choices": daemons.NAMES},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "include": {"type": "path"},
    "fresh_claims_for": {"type": "list", "elements": "str", "default": []},
    "timeout": {"type": "int", "default": 30},
    "effect": {"type": "str"},
    "comments": {"type": "dict", "default": {}},
    **{table: {"type": "dict", "default": {}} for table in _TABLES.split()},
}
DEFAULTS = {name: option.get("default") for name, option in OPTIONS.items()}


@dataclass(frozen=True)
class DropInSpec:
    exact: dict[str, str] = field(default_factory=dict)
    expressions: list[str] = field(default_factory=list)
    advertised: list[str] = field(default_factory=list)
    advertising_lists: list[str] = field(default_factory=list)
    append: dict[str, list[str]] = field(default_factory=dict)
    defaults: dict[str, list[str]] = field(default_factory=dict)
    falls_back_to: dict[str, str] = field(default_factory=dict)
    merge: dict[str, list[str]] = field(default_factory=dict)
    at_least: dict[str, int] = field(default_factory=dict)
    formulas: dict[str, str] = field(default_factory=dict)
    transforms: dict[str, str] = field(default_factory=dict)  # by the setting's name
    include: str | None = None
    effect: str = ""  # on jobs
    comments: dict[str, str] = field(default_factory=dict)  # by the setting's name

    @property
    def names(self) -> list[str]:
        own = [*self.exact, *self.append, *self.merge, *self.at_least, *self.formulas, *self.transforms]
        return unique([*own, *self.falls_back_to.values(), *(self.advertising_lists if self.advertised else [])])


def spec_from(params: Mapping[str, Any]) -> DropInSpec:
    def lists(option: str) -> dict[str, list[str]]:
        return {knob_name(name): unique(words(items)) for name, items in params[option].items() if words(items)}

    advertised = syntax.advertised(params["attributes"])
    plain = {knob_name(name): _line(value) for name, value in {**params["settings"], **params["expressions"]}.items()}
    advertising_list = f"{params['daemon'].upper()}_ATTRS"
    append = lists("append")
    for name, items in {
        **lists("keep_defaults"),
        **({advertising_list: list(advertised)} if advertised else {}),
        **({"JOB_TRANSFORM_NAMES": list(params["transforms"])} if params["transforms"] else {}),
    }.items():
        append[name] = unique([*items, *append.get(name, [])])
    return DropInSpec(
        exact={**plain, **advertised},
        expressions=[*params["expressions"], *advertised],
        advertised=list(advertised),
        advertising_lists=[advertising_list, advertising_list.replace("_ATTRS", "_EXPRS")],
        append={name: [_line(item) for item in items] for name, items in append.items()},
        defaults=lists("keep_defaults"),
        falls_back_to={knob_name(name): knob_name(other) for name, other in params["falls_back_to"].items()},
        merge={name: syntax.attribute_names(items) for name, items in lists("merge").items()},
        at_least={knob_name(name): _whole(name, least) for name, least in params["at_least"].items()},
        formulas={
            **{knob_name(name): " ".join(str(formula).split()) for name, formula in params["formulas"].items()},
            **_fresh_claims(words(params["fresh_claims_for"] or [])),
        },
        transforms={
            f"JOB_TRANSFORM_{knob_name(name)}": _block(str(rules)) for name, rules in params["transforms"].items()
        },
        include=_line(params["include"]) if params["include"] else None,
        effect=_prose(params["effect"] or ""),
        comments={name: _prose(comment) for name, comment in params["comments"].items()},
    )


def _prose(text: object) -> str:
    """A backslash would swallow the next line."""
    return " ".join(str(text).replace("\\", "").split())


def _block(rules: str) -> str:
    """With its comments and line breaks, which HTCondor drops as it reads, and nothing that could end the block."""
    statements = (each.strip() for each in re.split(r"(?<!\\)\n", rules.replace("\r", "")))
    return "\n".join(
        f"# {_prose(each[1:])}" if each.startswith("#") else each
        for each in statements
        if each and not each.startswith("@")
    )


def _fresh_claims(limits: list[str]) -> dict[str, str]:
    """From 24.7.3 a schedd starts its next job on a claim that it holds without asking the negotiator."""
    if not limits:
        return {}
    names = "|".join(knob_name(name).replace(".", "[.]") for name in limits)
    is_ours = f'regexp("(^|[ ,])({names})(?![A-Za-z0-9_.])", MY.ConcurrencyLimits, "i") =?= true'
    return {"CLAIM_WORKLIFE": f"ifThenElse({is_ours}, 0, $(CLAIM_WORKLIFE))"}


def _line(value: object) -> str:
    return syntax.text(str(value).lower() if isinstance(value, bool) else str(value).strip())


def _whole(name: str, value: object) -> int:
    if not str(value).isdecimal():
        raise InputError(f"{name}: {value!r} is not a whole number")
    return int(str(value))
