"""Options that several commands take."""

from __future__ import annotations

import argparse
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from poolwatch.jobs.selection import Selection

AddCommand = Callable[..., argparse.ArgumentParser]

# The help of an option that asks for what the command does anyway.
NEEDLESS = argparse.SUPPRESS
EVERY_SCHEDD = "on every schedd"

_JOB_OR_USER = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})?|(?![0-9.]+$)\w[^\s\"\\]*")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def moment(word: str) -> float:
    if ago := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", word.strip().lower(), re.ASCII):
        return max(time.time() - float(ago[1]) * _UNITS[ago[2]], 1)
    try:
        return time.mktime(time.strptime(word.strip(), "%Y-%m" if word.count("-") == 1 else "%Y-%m-%d"))
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(
            "give a time such as 90m, 12h, 7d or 2w, or a date such as 2026-01-31"
        ) from None


def seconds(word: str) -> float:
    if not 0.01 <= float(word) <= 86400:
        raise argparse.ArgumentTypeError("give from 0.01 to 86400 seconds")
    return float(word)


def add_pool(parser: argparse.ArgumentParser, allusers: str = NEEDLESS, all_schedds: str = NEEDLESS) -> None:
    parser.add_argument("-allusers", "--allusers", action="store_true", help=allusers)
    parser.add_argument("-global", "--global", action="store_true", dest="all_schedds", help=all_schedds)
    parser.add_argument("-pool", "--pool", metavar="HOST[:PORT]", help="ask this collector")
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_schedd(
    parser: argparse.ArgumentParser, allusers: str = NEEDLESS, all_schedds: str = NEEDLESS, of: str = "jobs"
) -> None:
    only = f"only {of} for which this ClassAd expression is true"
    parser.add_argument("-constraint", "--constraint", action="append", default=[], metavar="EXPR", help=only)
    parser.add_argument("-name", "--name", metavar="SCHEDD", help=f"only this schedd's {of}")
    add_pool(parser, allusers, all_schedds)


def add_selection(parser: argparse.ArgumentParser) -> None:
    """Jobs, as condor_q selects them."""
    parser.add_argument("words", nargs="*", metavar="JOB|USER", help="such as 92, 92.0 or alice")
    add_schedd(parser, allusers="everyone's jobs", all_schedds=EVERY_SCHEDD)


def selection_of(args: argparse.Namespace) -> Selection:
    from poolwatch.jobs.selection import Selection

    for word in args.words:
        if not _JOB_OR_USER.fullmatch(word):
            args.usage_error(f"{word!r} is neither a job nor a user: give one such as 92, 92.0 or alice")
    return Selection(args.words, args.constraint, args.name, args.pool, args.allusers, args.all_schedds)


def add_tool(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tool", metavar="NAME", help="also run collectl, prmon or a shell command, which gets the job's id in JOB_PID"
    )
