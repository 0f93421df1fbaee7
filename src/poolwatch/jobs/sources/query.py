"""A question to a schedd's queue or history, and the forms in which its answer can be had."""

from __future__ import annotations

import os
import re
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from poolwatch.condor import clauses, identity, tools
from poolwatch.condor.job_codes import JOB_ID
from poolwatch.errors import unparsed_constraint
from poolwatch.jobs import job
from poolwatch.jobs.job import Job
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import ad_texts


class NoHistoryError(tools.ToolError):
    """The schedd is set to keep none."""


class TimedOutError(tools.ToolError):
    """What had come by then is whole, and the newest."""


class Query(NamedTuple):
    """Each method raises tools.ToolError, which for a stream comes at its end."""

    command: list[str]
    selection: Selection

    def rows(self, expressions: Sequence[str]) -> Iterator[list[Any]]:
        with _told_apart():
            yield from tools.streamed_rows(self.command, expressions, self.selection.seconds_left)

    def jobs(self, fields: Sequence[str], **more: str) -> Iterator[Job]:
        """With their ids and these fields. `more` has the expressions of those that job.py does not define."""
        names, asked = ("global_id", "id", *fields), (self.selection.schedd, self.selection.pool)
        make = job.maker(*names, *more, "asked")
        for row in self.rows([*(job.EXPRESSIONS[name] for name in names), *more.values()]):
            if row[0] and JOB_ID.fullmatch(row[1] or ""):
                yield make([*row, asked])

    def texts(self, attributes: Sequence[str], on_read: Callable[[int], None] | None = None) -> Iterator[str]:
        """As they come, which from a history is newest first. With no attributes named, they are whole."""
        command = [*self.command, "-stream-results", "-long", *tools.option("-attributes", ",".join(attributes))]
        # condor_history wants the knob set on this host even to ask another for its epochs, and 23.9 has no default.
        setting = {"_CONDOR_JOB_EPOCH_HISTORY": os.devnull} if "-epochs" in command and self.selection.schedd else {}
        with _told_apart():
            yield from ad_texts.of_long(_printed(command, self.selection.seconds_left, setting, on_read))

    def unevaluated(self, attributes: Sequence[str]) -> Iterator[clauses.AdText]:
        return clauses.ads_with([*self.command, "-stream-results"], attributes, self.selection.seconds_left)

    def ads(self) -> list[dict[str, Any]]:
        with _told_apart():
            return tools.ads(self.command, timeout=self.selection.seconds_left)


def _printed(
    command: Sequence[str], timeout: float, setting: Mapping[str, str], on_read: Callable[[int], None] | None
) -> Iterator[str]:
    with tempfile.TemporaryFile("w+", errors="replace") as complaints:
        with tools.running(command, None, complaints, {**os.environ, **setting}) as process:
            alarm = threading.Timer(timeout, identity.kill, [process])
            alarm.daemon = True
            alarm.start()
            try:
                while process.stdout and (chunk := process.stdout.read(2**16)):
                    if on_read:
                        on_read(len(chunk))
                    yield chunk
                status = process.wait()
            finally:
                alarm.cancel()
        if status == -signal.SIGKILL:
            raise TimedOutError(f"{command[0]} had not finished in {timeout:.0f} s")
        if status:
            complaints.seek(0)
            said = " ".join(complaints.read(300).split()).partition(" Extra Info")[0]
            raise tools.ToolError(f"{command[0]} failed: {said}")


@contextmanager
def _told_apart() -> Iterator[None]:
    try:
        yield
    except tools.ToolError as error:
        if re.search("HISTORY (undefined|is unset)", str(error)):
            said = "the schedd keeps no history: ask its admin to set HISTORY, or give a log with --file"
            raise NoHistoryError(said) from error
        raise


def check_constraint(constraint: str) -> None:
    """The condor_q of 25 says of one that does not parse what it says of a schedd that is down."""
    try:
        tools.output(["condor_history", "-file", os.devnull, "-constraint", " ".join(constraint.splitlines())])
    except tools.ToolError as error:  # for any other, the query itself has better words
        if "could not parse" in str(error):
            raise unparsed_constraint(constraint) from error


def _constraint(tests: Sequence[str]) -> list[str]:
    return tools.option("-constraint", " && ".join(f"({each})" for each in tests if each))


def queue(selection: Selection, *tests: str, options: Sequence[str] = ()) -> Query:
    """condor_q knows best which jobs are one's own, and finds an id at once. It takes no user with a domain."""
    ids, names = (selection.words, ()) if selection.is_by_id else ((), selection.words)
    whose = [*ids, *["-allusers"] * bool(selection.all_users or names)]
    wanted = _constraint([*selection.tests(names), *tests])
    return Query(["condor_q", *selection.place, *whose, *options, *wanted], selection)


def history(selection: Selection, *tests: str, until: str | None = None, options: Sequence[str] = ()) -> Query:
    """It is read back from the newest job, until one for which that expression is true."""
    is_a_search = selection.is_by_id and not (until or tests or selection.constraints)  # which parses no other job
    wanted = selection.words if is_a_search else _constraint([*selection.tests(selection.named), *tests])
    return Query(["condor_history", *selection.place, *options, *wanted, *tools.option("-since", until)], selection)
