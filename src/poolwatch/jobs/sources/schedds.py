"""Ask a pool's schedds side by side. One that fails or is too slow costs only its own answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeVar

from poolwatch.condor import tools
from poolwatch.errors import PoolwatchError
from poolwatch.hostnames import same_host
from poolwatch.jobs.selection import Selection, no_jobs_of
from poolwatch.jobs.sources import query
from poolwatch.publishing import heartbeat, roster
from poolwatch.publishing.roster import Roster

MOST_AT_ONCE = 64

Answer = TypeVar("Answer")


class Roll(NamedTuple):
    present: list[str]
    absent: dict[str, str]  # those that the pool should have and the collector does not list, with the reason
    absent_execute_points: Sequence[str] = ()

    @property
    def problems(self) -> dict[str, str]:
        return {called(name): reason for name, reason in self.absent.items()}

    def explain(self, name: str, error: str) -> str:
        """HTCondor's own words for a schedd that is down blame its name, or security."""
        if any(same_host(name, each) for each in self.present):
            return roster.in_plain_words(error)
        return next((reason for each, reason in self.absent.items() if same_host(name, each)), error)


def roll(selection: Selection) -> Roll:
    command = ["condor_status", *tools.option("-pool", selection.pool), "-subsystem", heartbeat.TYPE]
    command += ["-constraint", 'Job =?= "ads"', "-attributes", ",".join(roster.OF_THE_ABSENT)]
    with ThreadPoolExecutor() as background:
        beats = background.submit(tools.ads, command, timeout=min(selection.seconds_left, tools.TIMEOUT))
        present = in_the_collector(selection)
    rosters = list(map(Roster.of, beats.result()))
    absent = dict(pair for each in rosters for pair in each.missing_from(present).items())
    return Roll(present, absent, sorted({name for each in rosters for name in each.absent_execute_points}))


def listed(selection: Selection) -> list[str]:
    """Also those that are down, so that `ask_each` names them."""
    found = roll(selection)
    return sorted([*found.present, *found.absent])


def in_the_collector(selection: Selection) -> list[str]:
    command = ["condor_status", *tools.option("-pool", selection.pool), "-schedd"]
    timeout = min(selection.seconds_left, tools.TIMEOUT)
    return sorted({name for (name,) in tools.rows(command, [tools.text("Name")], timeout) if name})


def called(name: str | None) -> str:
    """In a list of problems."""
    return f"schedd {name}" if name else "the schedd"


def ask_each(
    selection: Selection, ask: Callable[[Selection], Answer], names: Iterable[str] | None = None
) -> tuple[dict[str, Answer], dict[str, str]]:
    """The answers by schedd, with "" for this host's, and why each other gave none. By default, those selected."""
    if names is None:
        names = listed(selection) if selection.all_schedds and not selection.schedd else [selection.schedd or ""]
    answers, errors, found = {}, {}, Roll([], {})
    with ThreadPoolExecutor(MOST_AT_ONCE) as askers:
        asked = {name: askers.submit(_asked, ask, replace(selection, schedd=name or None)) for name in names}
        for name, answer in asked.items():
            try:
                answers[name] = answer.result()
            except (PoolwatchError, ArithmeticError, ValueError) as error:  # also of a job that is beyond belief
                errors[name] = str(error)
    if any(errors):  # this host's own schedd is not found through the collector
        with suppress(tools.ToolError):
            found = roll(selection)
    return answers, {called(name): found.explain(name, error) for name, error in errors.items()}


def _asked(ask: Callable[[Selection], Answer], schedd: Selection) -> Answer:
    try:
        return ask(schedd)
    except tools.ToolError as error:
        if "Unable to send history command" in str(error):  # condor_history does not say why, and condor_q does
            query.queue(replace(schedd, words=["1.0"], constraints=(), timeout=min(schedd.timeout, 3))).ads()
        raise


def unknown_users(selection: Selection, found: Iterable[str] = ()) -> list[str]:
    """A sentence for each named user who has never submitted to these schedds, with the nearest who has.

    Nothing is asked if each is among the users that were found, and nothing is said unless every schedd answers.
    """
    if not (missing := selection.users_not_among(found)):
        return []
    answers, problems = ask_each(selection, _users)
    known = [user for users in answers.values() for user in users]
    return [no_jobs_of(user, known) for user in selection.users_not_among(known) if user in missing and not problems]


def _users(schedd: Selection) -> list[str]:
    """A schedd keeps a record of each, which outlasts their jobs."""
    rows = tools.rows(["condor_qusers", *schedd.place], [tools.text("User")], min(schedd.seconds_left, 10))
    return [user for (user,) in rows if user]


def setting(name: str, of: Selection | None = None) -> str | None:
    """As that schedd runs with it, or else as this host's files have it."""
    place = [*of.place, "-schedd"] if of else []
    try:
        value = tools.output(["condor_config_val", *place, name], timeout=20).strip()
    except tools.ToolError:  # it is not defined, or the schedd does not say
        return None
    return None if value in ("", "Not defined") else value
