"""Options that several commands take."""

from __future__ import annotations

import argparse
from collections.abc import Callable

AddCommand = Callable[..., argparse.ArgumentParser]


def seconds(word: str) -> float:
    if not 0.01 <= float(word) <= 86400:
        raise argparse.ArgumentTypeError("give from 0.01 to 86400 seconds")
    return float(word)


def add_pool(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-pool", "--pool", metavar="HOST[:PORT]", help="ask this collector")
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_schedd(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-name", "--name", metavar="SCHEDD", help="ask this schedd")
    add_pool(parser)


def add_tool(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tool", metavar="NAME", help="also run collectl, prmon or a shell command, which gets the job's id in JOB_PID"
    )
