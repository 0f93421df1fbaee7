"""What a negotiator's settings make of a concurrency limit, and whether poolwatch still decides it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from poolwatch.condor.negotiator import Knob
from poolwatch.installation import LIMITS_DROP_IN, LIMITS_FILE

UNLIMITED = 2308032  # what the negotiator takes for a name that nothing defines
_BUILT_IN = "<Default>"


class InForce(NamedTuple):
    value: float | None  # None for an expression that gives no number
    source: str = ""  # the line that decides it, if any does
    is_ours: bool = False
    is_overridden: bool = False  # by a line that wins over poolwatch's, which no deploy under way can explain
    expiry: int | None = None  # when one of ours is at its floor; 0 if it has had no figure


def figure_knob(name: str) -> str:
    """The setting that `limits apply` writes. The drop-in's NAME_LIMIT refers to it."""
    return f"POOLWATCH_LIMIT_{name.replace('.', '__')}".upper()


def names(knobs: Mapping[str, Knob]) -> list[str]:
    """Of the limits that a file defines. HTCondor's own settings may end in _LIMIT too."""
    return [
        name.removeprefix("negotiator.").removesuffix("_limit")
        for name, knob in knobs.items()
        if name.endswith("_limit") and knob.value and knob.source != _BUILT_IN
    ]


def ours(knobs: Mapping[str, Knob]) -> list[str]:
    """The negotiator still has a limit long after its ad has expired."""
    return [name for name in names(knobs) if of(name, knobs).is_ours]


def of(name: str, knobs: Mapping[str, Knob]) -> InForce:
    """As Accountant::GetLimitMax finds it."""
    from poolwatch.condor import expressions  # `why` and `health` start without the bindings

    own, figure = (knobs.get(each.lower()) for each in (f"{name}_limit", figure_knob(name)))
    defaults = f"concurrency_limit_default_{name.rpartition('.')[0]}", "concurrency_limit_default"
    deciding = next((knob for knob in (own, *map(knobs.get, defaults)) if knob and knob.value), None)
    value = expressions.number(deciding.value) if deciding else UNLIMITED
    if own is None:
        return InForce(value, deciding.source if deciding and deciding.source != _BUILT_IN else "")
    if not re.fullmatch(rf"[\w.]+ = \$\({figure_knob(name)}:\d+\)", own.raw):
        is_later = PurePosixPath(own.source).name >= LIMITS_DROP_IN or own.raw.lower().startswith("negotiator.")
        return InForce(value, own.source, is_overridden=is_later)
    if figure and not figure.source.startswith(f"{LIMITS_FILE},"):
        return InForce(value, figure.source, is_overridden=True)
    expiry = max(map(int, re.findall(r"time\(\) < (\d+)", own.value)), default=0)
    return InForce(value, own.source, is_ours=True, expiry=expiry)
