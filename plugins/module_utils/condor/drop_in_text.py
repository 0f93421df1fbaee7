"""Decide what a configuration drop-in says, and whether the whole configuration then does what was asked."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, Callable

from ..condor import syntax
from ..condor.drop_in_spec import DropInSpec
from ..condor.knobs import Knob
from ..condor.syntax import InputError, unique, words
from ..condor.trial_config import CANDIDATE
from ..host.files import HEADER

Evaluate = Callable[[str], object]

_EFFECT = "# For jobs: "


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


def render(spec: DropInSpec, site: Mapping[str, Knob], evaluate: Evaluate) -> str | None:
    """The file's text, given the configuration without it. None where it would say nothing."""
    lines = []
    for name, text in _settings(spec, site, evaluate):
        lines += [*(f"# {line}" for line in textwrap.wrap(spec.comments.get(name, ""), 118)), text]
    effect = [_EFFECT + spec.effect] if spec.effect else []
    include = [f"include ifexist : {spec.include}"] if spec.include else []
    return "\n".join([f"# {HEADER}", *effect, *include, *lines, ""]) if lines else None


def _settings(spec: DropInSpec, site: Mapping[str, Knob], evaluate: Evaluate) -> Iterator[tuple[str, str]]:
    yield from ((name, f"{name} = {value}") for name, value in spec.exact.items())
    for name, formula in spec.formulas.items():
        defined = formula if site[name].value else formula.replace(f"$({name})", f"$({name}:undefined)")
        yield name, f"{name} = {defined}"
    for name, rules in spec.transforms.items():
        yield name, f"{name} @=end\n{textwrap.indent(rules, '  ')}\n@end"
    yield from _appended(spec, site)
    for name, items in spec.merge.items():
        _typed(name, site[name], str, evaluate)
        added_to = ", ".join(f'stringListIMember("{item}", _site) ? "" : ",{item}"' for item in items)
        merged = f'[_site = replaceAll("[ ,]+", $({name}), ","); _all = strcat(_site, {added_to})]._all'
        yield name, _with_the_sites(name, merged, alone=syntax.literal(",".join(items)))
    for name, least in spec.at_least.items():
        if least > _typed(name, site[name], int, evaluate):
            yield name, _with_the_sites(name, f"max({{$({name}), {least}}})", alone=str(least))


def _appended(spec: DropInSpec, site: Mapping[str, Knob]) -> Iterator[tuple[str, str]]:
    for name, items in spec.append.items():
        base = name if site[name].value else spec.falls_back_to.get(name, name)
        if base != name and not site[base].value:
            raise InputError(f"neither {name} nor {base} is set, so adding to it would shut out all others: set {base}")
        if added := _missing(items, site[base]):
            existing = name if base == name else f"{name}:$({base})"
            yield name, f"{name} = $({existing}) {' '.join(added)}"


def _with_the_sites(name: str, combined: str, alone: str) -> str:
    """HTCondor combines them each time that it reads the files, so a value that the site sets later counts too."""
    return f"if defined {name}\n  {name} = {combined}\nelse\n  {name} = {alone}\nendif"


def effect_of(text: str) -> str | None:
    return next((line.removeprefix(_EFFECT) for line in text.splitlines() if line.startswith(_EFFECT)), None)


def assignments(text: str) -> list[tuple[str, str]]:
    """The names and first lines of the settings in a file that `render` wrote, or that someone then added."""
    return re.findall(r"^[ \t]*([\w.]+)[ \t]*@?=(.*)", re.sub(r"(?s)(@=end)\n.*?\n@end", r"\1", text), re.MULTILINE)


def lost_defaults(spec: DropInSpec, site: Mapping[str, Knob]) -> list[str]:
    return [
        f"{site[name].source} assigns {site[name].set_as} and drops HTCondor's default {' and '.join(lost)}."
        f" poolwatch appends what was lost. To mend it there, write {name} = $({name}) ..."
        for name, items in spec.defaults.items()
        if (lost := _missing(items, site[name]))
    ]


def clashes(spec: DropInSpec, site: Mapping[str, Knob]) -> list[str]:
    """Attributes whose names are already settings with another purpose."""
    return [
        f"{site[name].source} uses {name} for something else: advertise it under another name"
        for name in spec.advertised
        if site[name].is_from_a_file and site[name].value and all(_missing([name], site[listing]) for listing in spec.advertising_lists)
    ]


def unmet(spec: DropInSpec, result: Mapping[str, Knob], evaluate: Evaluate) -> list[str]:
    """What the configuration with the drop-in in it would fail to do, and which file is the cause."""
    wrong = [name for name, value in spec.exact.items() if result[name].value != _as_read(value)]
    for name, items in spec.append.items():
        in_force = result[name] if result[name].source else result[spec.falls_back_to.get(name, name)]
        wrong += [name] if _missing(items, in_force) else []
    for name, items in spec.merge.items():
        wrong += [name] if unique(items, besides=words(_typed(name, result[name], str, evaluate))) else []
    wrong += [name for name, least in spec.at_least.items() if _typed(name, result[name], int, evaluate) < least]
    wrong += [name for name in (*spec.formulas, *spec.transforms) if CANDIDATE not in result[name].source]
    return [_overridden(name, result[name], name in spec.append) for name in wrong]


def _overridden(name: str, knob: Knob, is_list: bool) -> str:
    if knob.set_as.lower() != name.lower():
        return f"{knob.source} sets {knob.set_as}, which hides {name}: set {name} there instead"
    fix = f"write {name} = $({name}) ... there" if is_list else "remove that line"
    return f"{knob.source} overrides {name} with {knob.value!r}: {fix}, or move it to a file that is read earlier"
