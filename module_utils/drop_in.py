"""Decide what a configuration drop-in says, and whether the whole configuration then does what was asked."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Callable

from ..module_utils import condor_text
from ..module_utils.condor_text import InputError, knob_name, unique, words
from ..module_utils.files import HEADER
from ..module_utils.knobs import CANDIDATE, Knob

Evaluate = Callable[[str], object]


@dataclass(frozen=True)
class Wishes:
    """What the admin asks for. Text is already spelt for a configuration file."""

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

    @property
    def names(self) -> list[str]:
        own = [*self.exact, *self.append, *self.merge, *self.at_least, *self.formulas, *self.transforms]
        return unique([*own, *self.falls_back_to.values(), *self.advertising_lists * bool(self.advertised)])


def wishes_from(params: Mapping[str, Any]) -> Wishes:
    def lists(option: str) -> dict[str, list[str]]:
        return {knob_name(name): unique(words(items)) for name, items in params[option].items() if words(items)}

    advertised = condor_text.advertised(params["attributes"])
    plain = {knob_name(name): _line(value) for name, value in {**params["settings"], **params["expressions"]}.items()}
    advertising_list = f"{params['daemon'].upper()}_ATTRS"
    append = lists("append")
    for name, items in {
        **lists("keep_defaults"),
        **({advertising_list: list(advertised)} if advertised else {}),
        **({"JOB_TRANSFORM_NAMES": list(params["transforms"])} if params["transforms"] else {}),
    }.items():
        append[name] = unique([*items, *append.get(name, [])])
    return Wishes(
        exact={**plain, **advertised},
        expressions=[*params["expressions"], *advertised],
        advertised=list(advertised),
        advertising_lists=[advertising_list, advertising_list.replace("_ATTRS", "_EXPRS")],
        append={name: [_line(item) for item in items] for name, items in append.items()},
        defaults=lists("keep_defaults"),
        falls_back_to={knob_name(name): knob_name(other) for name, other in params["falls_back_to"].items()},
        merge={name: condor_text.attribute_names(items) for name, items in lists("merge").items()},
        at_least={knob_name(name): _whole(name, least) for name, least in params["at_least"].items()},
        formulas={
            **{knob_name(name): " ".join(str(formula).split()) for name, formula in params["formulas"].items()},
            **_fresh_claims(words(params["fresh_claims_for"] or [])),
        },
        transforms={
            f"JOB_TRANSFORM_{knob_name(name)}": _statements(str(rules)) for name, rules in params["transforms"].items()
        },
        include=_line(params["include"]) if params["include"] else None,
    )


def _statements(rules: str) -> str:
    """One to a line, with no comments and nothing that could end the block."""
    lines = (line.strip() for line in re.sub(r"\s*\\\r?\n\s*", " ", rules).splitlines())
    return "\n".join(line for line in lines if line and not line.startswith(("#", "@")))


def _fresh_claims(limits: list[str]) -> dict[str, str]:
    """From 24.7.3 a schedd starts its next job on a claim that it holds without asking the negotiator."""
    if not limits:
        return {}
    names = "|".join(knob_name(name).replace(".", "[.]") for name in limits)
    is_ours = f'regexp("(^|[ ,])({names})(?![A-Za-z0-9_.])", MY.ConcurrencyLimits, "i") =?= true'
    return {"CLAIM_WORKLIFE": f"ifThenElse({is_ours}, 0, $(CLAIM_WORKLIFE))"}


def _line(value: object) -> str:
    return condor_text.text(str(value).lower() if isinstance(value, bool) else str(value).strip())


def _whole(name: str, value: object) -> int:
    if not str(value).isdecimal():
        raise InputError(f"{name}: {value!r} is not a whole number")
    return int(str(value))


def _as_read(text: str) -> str:
    return text.replace("$(DOLLAR)", "$")


def _missing(items: list[str], knob: Knob) -> list[str]:
    return [item for item in items if unique([_as_read(item)], besides=words(knob.value))]


def _typed(name: str, knob: Knob, kind: type[Any], evaluate: Evaluate) -> Any:  # noqa: ANN401 - it is of `kind`
    value = evaluate(knob.value) if knob.value else kind()
    if type(value) is not kind:
        wanted = "a quoted string" if kind is str else "a whole number"
        raise InputError(f"{knob.source} sets {name} to {knob.value}, which is not {wanted}: correct it there")
    return value


def render(wishes: Wishes, site: Mapping[str, Knob], evaluate: Evaluate) -> str | None:
    """The file's text, given the configuration without it. None where it would say nothing."""
    lines = [f"{name} = {value}" for name, value in wishes.exact.items()]
    for name, formula in wishes.formulas.items():
        lines.append(f"{name} = {formula if site[name].value else formula.replace(f'$({name})', 'undefined')}")
    lines += [f"{name} @=end\n{textwrap.indent(rules, '  ')}\n@end" for name, rules in wishes.transforms.items()]
    for name, items in wishes.append.items():
        base = name if site[name].value else wishes.falls_back_to.get(name, name)
        if base != name and not site[base].value:
            raise InputError(f"neither {name} nor {base} is set, so adding to it would shut out all others: set {base}")
        if added := _missing(items, site[base]):
            lines.append(f"{name} = $({base}) {' '.join(added)}")
    for name, items in wishes.merge.items():
        merged = unique([*words(_typed(name, site[name], str, evaluate)), *items])
        lines.append(f"{name} = {condor_text.literal(','.join(merged))}")
    for name, least in wishes.at_least.items():
        if least > _typed(name, site[name], int, evaluate):
            lines.append(f"{name} = {least}")
    include = [f"include ifexist : {wishes.include}"] * bool(wishes.include)
    return "\n".join([f"# {HEADER}", *include, *lines, ""]) if lines else None


def lost_defaults(wishes: Wishes, site: Mapping[str, Knob]) -> list[str]:
    return [
        f"{site[name].source} assigns {site[name].set_as} and drops HTCondor's default {' and '.join(lost)}."
        f" poolwatch appends what was lost. To mend it there, write {name} = $({name}) ..."
        for name, items in wishes.defaults.items()
        if (lost := _missing(items, site[name]))
    ]


def clashes(wishes: Wishes, site: Mapping[str, Knob], built_in: Mapping[str, Knob]) -> list[str]:
    """Attributes whose names are already settings with another purpose."""
    found = []
    for name in wishes.advertised:
        if built_in[name].source:
            found.append(f"{name} is one of HTCondor's own settings: advertise it under another name")
        elif site[name].value and all(_missing([name], site[listing]) for listing in wishes.advertising_lists):
            found.append(f"{site[name].source} uses {name} for something else: advertise it under another name")
    return found


def unmet(wishes: Wishes, result: Mapping[str, Knob], evaluate: Evaluate) -> list[str]:
    """What the configuration with the drop-in in it would fail to do, and which file is the cause."""
    wrong = [name for name, value in wishes.exact.items() if result[name].value != _as_read(value)]
    for name, items in wishes.append.items():
        in_force = result[name] if result[name].source else result[wishes.falls_back_to.get(name, name)]
        wrong += [name] if _missing(items, in_force) else []
    for name, items in wishes.merge.items():
        wrong += [name] if unique(items, besides=words(_typed(name, result[name], str, evaluate))) else []
    wrong += [name for name, least in wishes.at_least.items() if _typed(name, result[name], int, evaluate) < least]
    wrong += [name for name in (*wishes.formulas, *wishes.transforms) if CANDIDATE not in result[name].source]
    return [_overridden(name, result[name], name in wishes.append) for name in wrong]


def _overridden(name: str, knob: Knob, is_list: bool) -> str:
    if knob.set_as.lower() != name.lower():
        return f"{knob.source} sets {knob.set_as}, which hides {name}: set {name} there instead"
    fix = f"write {name} = $({name}) ... there" if is_list else "remove that line"
    return f"{knob.source} overrides {name} with {knob.value!r}: {fix}, or move it to a file that is read earlier"
