"""Ask through HTCondor's command-line tools, which need no bindings, evaluate for us, and can be timed out."""

from __future__ import annotations

import json
import signal
import subprocess
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import zip_longest
from operator import getitem
from subprocess import PIPE
from typing import IO, TYPE_CHECKING, Any, cast

from poolwatch import ending
from poolwatch.condor import autoformat, identity
from poolwatch.condor.autoformat import Column, Kind
from poolwatch.errors import PoolwatchError

if TYPE_CHECKING:
    from io import TextIOWrapper
    from pathlib import Path

TIMEOUT = 60


# One argument of a command may have 128 KiB.
_LONGEST_LOOKUP = 100_000


class ToolError(PoolwatchError):
    """A tool failed or gave no answer."""


def missing(tool: str) -> ToolError:
    return ToolError(f"{tool} is not on the PATH: run this on a host that has HTCondor")


def output(command: Sequence[str], timeout: float = TIMEOUT, stdin: str = "") -> str:
    with _started(command) as answer:
        return answer(timeout, stdin)


@contextmanager
def running(
    command: Sequence[str],
    stdin: int | None = PIPE,
    stderr: int | IO[str] | None = PIPE,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> Iterator[subprocess.Popen[str]]:
    """Start a tool, from any thread. It outlives neither the block nor a signal that ends poolwatch."""
    prepare = identity.regain_root if identity.kept_root() else None
    try:
        with ending.starting() as children:
            process = subprocess.Popen(
                command,
                stdin=stdin,
                stdout=PIPE,
                stderr=stderr,
                env=env,
                cwd=cwd,
                encoding="utf-8",
                errors="replace",
                preexec_fn=prepare,
            )
            children.add(process.pid)
    except FileNotFoundError as error:
        raise missing(command[0]) from error
    with process:
        try:
            yield process
        finally:
            identity.kill(process)
            ending.forget(process.pid)


@contextmanager
def _started(command: Sequence[str]) -> Iterator[Callable[[float, str], str]]:
    """Gives a function that waits for the command's output."""

    def answer(timeout: float, stdin: str) -> str:
        try:
            printed, complaint = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired as error:
            raise _too_late(command[0], timeout) from error
        if process.returncode:
            raise _failed(command[0], complaint.strip() or printed)
        return printed

    with running(command) as process:
        yield answer


def _too_late(tool: str, timeout: float) -> ToolError:
    return ToolError(f"{tool} gave no answer in {timeout:.0f} s")


def _failed(tool: str, complaint: str) -> ToolError:
    said = [line.strip("- ") for line in complaint.splitlines() if line.strip()]
    return ToolError(f"{tool} failed: {' '.join(said[:2]).partition(' Extra Info')[0]}")


def text(attribute: str) -> str:
    """For `rows`: a string, or else None. Users and execute points can put anything in their ads."""
    return f"isString({attribute}) ? {attribute} : undefined"


def number(attribute: str) -> str:
    """For `rows`: a number, or else None."""
    return f"(isInteger({attribute}) || isReal({attribute})) ? {attribute} : undefined"


def rows(command: Sequence[str], expressions: Sequence[str], timeout: float = TIMEOUT) -> Iterator[list[Any]]:
    """The expressions' values for each ad that the command selects."""
    return iter(list(streamed_rows(command, expressions, timeout)))


def streamed_rows(
    command: Sequence[str], expressions: Sequence[str], timeout: float = TIMEOUT, kinds: Sequence[Kind] = ()
) -> Iterator[list[Any]]:
    """As `rows`, for a whole pool: no text is kept, and an error comes at the end.

    The tools print a plain attribute three times as fast as an expression, so `kinds` can check the first columns here.
    """
    columns = [Column(kind) for kind, _ in zip_longest(kinds, expressions)]
    others: list[str] = []
    with running([*command, "-af:tV", *expressions]) as process:
        alarm = threading.Timer(timeout, identity.kill, [process])
        alarm.daemon = True
        alarm.start()
        try:
            lines = cast("TextIOWrapper", process.stdout)
            lines.reconfigure(newline="\n")  # a carriage return is a part of its string
            for cells in autoformat.cells_in(lines, len(expressions), others):
                yield list(map(getitem, columns, cells))
            complaint = process.stderr and process.stderr.read().strip()
            status = process.wait()
        finally:
            alarm.cancel()
    if status:
        raise (
            _too_late(command[0], timeout)
            if status == -signal.SIGKILL
            else _failed(command[0], complaint or "".join(others))
        )


def ads(*commands: Sequence[str], timeout: float = TIMEOUT) -> list[dict[str, Any]]:
    """The ads that the commands select. They run side by side."""
    with ExitStack() as stack:
        answers = [stack.enter_context(_started([*command, "-json"])) for command in commands]
        return [ad for answer in answers for ad in json.loads(answer(timeout, "").strip() or "[]", strict=False)]


def quote(string: str, mark: str = '"') -> str:
    return mark + string.replace("\\", "\\\\").replace(mark, f"\\{mark}") + mark


def among(attribute: str, values: Collection[str]) -> str:
    """True at least where the attribute has one of the values. An ad is a hash table, and a list is not."""
    table = ";".join(quote(each, "'") + "=true" for each in values)
    return f"[{table}][{attribute}]" if len(table) < _LONGEST_LOOKUP else f"isString({attribute})"


def option(name: str, given: str | None) -> list[str]:
    return [name, given] if given else []
