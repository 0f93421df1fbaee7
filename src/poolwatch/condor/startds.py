"""Whether execute points still take jobs, as the collector has it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from poolwatch.condor import tools

_TIMEOUT = 10

TAKE_OUT, TURN_ON = "condor_off -peaceful -startd -name {}", "condor_on -startd -name {}"


class State(NamedTuple):
    meaning: str
    takes_jobs: bool  # now, or again by itself
    way_back: str | None


STATES = {
    "in_service": State("", True, TURN_ON),
    "defragmenting": State("It is draining, but only until condor_defrag has made room on it.", True, TURN_ON),
    "draining": State("It is already draining.", False, "condor_drain -cancel {}"),
    "shutting_down": State("It is already shutting down, and takes no new job.", False, TURN_ON),
    "off": State("It is already off: the collector has its master, and no slot.", False, TURN_ON),
    "absent": State("The collector has no ad of it: it is down, or is not of this pool.", False, None),
}


class Slot(NamedTuple):
    is_draining: bool
    is_for_defrag: bool
    refuses_all: bool
    lasts: bool  # a static slot that only changes jobs refuses all too, for a moment


_OF_A_SLOT = [
    "Draining =?= true",
    'regexp("^Defrag", DrainReason) =?= true',
    'unparse(Requirements) =?= "false"',
    'PartitionableSlot =?= true || Activity =?= "Retiring"',
]


def named(state: str | None) -> State:
    """A machine of which nothing is known may still take jobs."""
    return STATES.get(state or "", STATES["in_service"])


def state_of(slots: Sequence[Slot], has_a_master: bool) -> str:
    """`slots` are without the dynamic ones."""
    if not slots:
        return "off" if has_a_master else "absent"
    if all(slot.is_draining for slot in slots):
        return "defragmenting" if any(slot.is_for_defrag for slot in slots) else "draining"
    is_closing = all(slot.refuses_all for slot in slots) and any(slot.lasts for slot in slots)
    return "shutting_down" if is_closing else "in_service"


def states(pool: str | None, machines: Collection[str]) -> dict[str, str]:
    """Of machines that are named in lower case. Raises ToolError."""

    def rows(names: Collection[str], options: Sequence[str], columns: Sequence[str]) -> list[list[object]]:
        command = [
            "condor_status",
            *tools.option("-pool", pool),
            *options,
            "-constraint",
            tools.among("Machine", names),
        ]
        return list(tools.rows(command, ["toLower(Machine)", *columns], _TIMEOUT)) if names else []

    slots: dict[object, list[Slot]] = {}
    for machine, *flags in rows(machines, ["-constraint", "DynamicSlot =!= true && Offline =!= true"], _OF_A_SLOT):
        slots.setdefault(machine, []).append(Slot(*map(bool, flags)))
    masters = {row[0] for row in rows([each for each in machines if each not in slots], ["-master"], [])}
    return {each: state_of(slots.get(each, []), each in masters) for each in machines}
