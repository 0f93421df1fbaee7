"""What a word that the parser does not know was meant to be: HTCondor's spelling, or a slip."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from poolwatch.spelling import did_you_mean, nearest


class Habit(NamedTuple):
    """An option of condor_q or condor_history."""

    shortest: int  # the letters of it that they need
    ours: str = ""  # the option that does the same
    instead: str = ""
    needs: str = ""  # the option without which that advice is of no use


_AS_DATA = "for scripts there is --json"
_OF_A_STATUS = "select jobs with -constraint 'JobStatus == {}'"
_ANALYSIS = "`poolwatch why JOB` says why a job does not run"

HABITS = {
    "allusers": Habit(2, "allusers"),
    "all-users": Habit(4, "allusers"),
    "constraint": Habit(1, "constraint"),
    "global": Habit(1, "global"),
    "name": Habit(1, "name"),
    "pool": Habit(1, "pool"),
    "json": Habit(2, "json"),
    "help": Habit(1, "help"),
    "version": Habit(4, "version", "`poolwatch --version` prints it"),
    "since": Habit(4, "since"),
    "completedsince": Habit(4, "since"),
    "file": Habit(2, "file"),
    "userlog": Habit(1, "file"),
    "submitter": Habit(2, instead="name a user with no option, as in `poolwatch why alice`"),
    **dict.fromkeys(
        ("long", "af", "autoformat", "format", "xml", "attributes"), Habit(1, instead=_AS_DATA, needs="--json")
    ),
    **dict.fromkeys(("analyze", "analyse", "better-analyze", "better-analyse"), Habit(2, instead=_ANALYSIS)),
    **dict.fromkeys(("hold", "held"), Habit(2, instead=_OF_A_STATUS.format(5), needs="-constraint")),
    "idle": Habit(3, instead=_OF_A_STATUS.format(1), needs="-constraint"),
    "run": Habit(3, instead=_OF_A_STATUS.format(2), needs="-constraint"),
    "dag": Habit(2, instead="`poolwatch dag report FILE` shows a DAG"),
    **dict.fromkeys(("nobatch", "batch", "wide", "totals", "limit", "match", "debug"), Habit(3)),
}
# No option of condor_submit_dag has one of these names.
NEVER_PASSED_ON = ("allusers", "constraint", "global", "name", "pool", "json", "help")


def _habit(name: str) -> Habit | None:
    return next(
        (habit for each, habit in HABITS.items() if each.startswith(name) and len(name) >= habit.shortest), None
    )


def _name(typed: str) -> str:
    """HTCondor puts an option's modifiers after a colon."""
    return typed.lstrip("-").partition(":")[0]


def option_meant(typed: str, options: Collection[str], may_shorten: bool) -> str | None:
    """Any option takes one dash or two, and with one it may always be cut short."""
    name, own = _name(typed), {each.lstrip("-"): each for each in options}
    if name in own:
        return own[name]
    if (habit := _habit(name)) and habit.ours in own:
        return own[habit.ours]
    begun = [each for each in own if each.startswith(name) and (may_shorten or not typed.startswith("--"))]
    return own[begun[0]] if len(begun) == 1 and name not in HABITS else None


def no_such_option(typed: str, command: str, options: Collection[str], others: Mapping[str, Collection[str]]) -> str:
    name = _name(typed)
    habit, is_begun = _habit(name), name not in HABITS and any(each.lstrip("-").startswith(name) for each in options)
    takers = [other for other, its in others.items() if other and f"--{habit.ours if habit else name}" in its]
    if is_begun or not (habit or takers):
        return f"there is no option {typed}{did_you_mean(nearest(typed, options))}"
    said = f"{typed} has no meaning for `{command}`"
    if habit and habit.instead and (not habit.needs or habit.needs in options):
        return f"{said}: {habit.instead}"
    return f"{said}. These commands take it: {', '.join(takers)}" if takers else said


def no_such_choice(word: str, option: str, choices: Sequence[str]) -> str:
    return (
        f"{option}: invalid choice {word!r}{did_you_mean(nearest(word, choices))} The choices are {', '.join(choices)}"
    )


def no_such_command(word: str, command: str, below: Sequence[Sequence[str]]) -> str:
    """`report` is meant for `dag report`, but `publish` for no command in particular."""
    ends = Counter(path[-1] for path in below)
    known = {path[-1]: " ".join([command, *path]) for path in below if ends[path[-1]] == 1}
    near, listed = nearest(word, known), ", ".join(path[0] for path in below if len(path) == 1)
    return f"there is no command {word!r}{did_you_mean(near and f'`{known[near]}`')} The commands are {listed}"


def action_meant(word: str, command: str, actions: Sequence[str]) -> str:
    """The end of a sentence, for a command that takes either an action or operands."""
    near = nearest(word, actions)
    return did_you_mean(near and f"`poolwatch {command} {near}`")
