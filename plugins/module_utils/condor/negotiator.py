"""The drop-in that gives the negotiator poolwatch's concurrency limits, and the changes that would floor one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..condor import drop_in_text, knobs
from ..condor.syntax import some_of
from ..host import files, journal
from ..host.processes import HostError

NAME = "99_poolwatch-limits.conf"
FIGURES = journal.ADMIN_DIR / "limits.conf"  # which `poolwatch limits apply` writes


def drop_ins() -> list[Path]:
    return [path for directory in knobs.drop_in_directories() if (path := directory / NAME).exists()]


def figure_of(name: str) -> str:
    """The macro in FIGURES from which the setting X_LIMIT takes its value."""
    return f"POOLWATCH_LIMIT_{name.removesuffix('_LIMIT').replace('.', '__')}"


def deployed_limits() -> dict[str, str]:
    texts = (files.read(path) or "" for path in drop_ins())
    return {name: formula.strip() for text in texts for name, formula in drop_in_text.assignments(text)}


def live_limits(wanted: Mapping[str, str]) -> dict[str, str]:
    """Those of the wanted settings that the negotiator already has. A new one waits for its first probe."""
    live = deployed_limits()
    return {name: formula for name, formula in wanted.items() if name in live}


def drop_in_with(limits: Mapping[str, str]) -> dict[str, Any]:
    claimed = some_of([name.removesuffix("_LIMIT").lower() for name in limits])
    return {
        "name": NAME,
        "daemon": "negotiator",
        "state": "present" if limits else "absent",
        "include": str(FIGURES),
        "formulas": dict(limits),
        "effect": f"A job that claims a limit ({claimed}) waits until enough of it is free.",
        "comments": dict.fromkeys(limits, "The figure from the included file, or else the floor, after the colon."),
    }


def _agreed(settings: Mapping[str, Any]) -> dict[str, tuple[str, str]]:
    """For each limit, what its probe and the negotiator's host must agree on: who probes, and in which unit."""
    limits = [limit for listed in settings.values() if isinstance(listed, list) for limit in listed]
    return {
        str(each["name"]).lower(): (str(each.get("host") or "").lower().partition(".")[0], str(each.get("unit") or "KiB"))
        for each in limits
    }


def refuse_half_a_change(
    deployed: Mapping[str, Any], wanted: Mapping[str, Any], probed_elsewhere: Sequence[str], has_manager: bool
) -> None:
    after = _agreed(wanted)
    for name, before in _agreed(deployed).items():
        if after.get(name) != before and (not has_manager or (name in probed_elsewhere and name in after)):
            missing = (after[name][0] if has_manager else "") or "the central managers"
            raise HostError(f"limit {name} would change here alone, and fall to its floor: add {missing} to --limit")
