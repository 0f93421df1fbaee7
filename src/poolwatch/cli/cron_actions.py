"""The actions that every cron job has: publish, check and withdraw."""

from __future__ import annotations

import argparse
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable

from poolwatch.cli.options import AddCommand
from poolwatch.output import print_json, printable, table

if TYPE_CHECKING:
    from poolwatch.publishing.cycle import Cycle, Report

Run = Callable[[argparse.Namespace], int]


def add_action(add: AddCommand, name: str, meaning: str, run: Run) -> argparse.ArgumentParser:
    action = add(name, help=meaning, description=meaning)
    action.add_argument("--config", type=_absolute, metavar="FILE", help="other settings than those in /etc/poolwatch")
    action.add_argument("--json", action="store_true", help="print JSON")
    action.set_defaults(run=run)
    return action


def add_actions(add: AddCommand, job: str, publish: Run, check: Run) -> None:
    cycle = add_action(add, "publish", "run one publishing cycle, as cron does", publish)
    cycle.add_argument("--dry-run", action="store_true", help="print the ads and publish nothing")
    add_action(add, "check", "check the settings and print them as they will be used", check)
    add("withdraw", help="take this host's ads and heartbeat out of the collector").set_defaults(run=_withdraw, job=job)


def _absolute(name: str) -> Path:
    return Path(name).absolute()


def run_cycle(job: str, work: Callable[[Cycle], Report], as_json: bool, interval: int | None = None) -> int:
    from poolwatch.publishing import cycle

    report = cycle.run(job, work, interval)
    if as_json:
        print_json({"summary": report.summary, "problems": report.lines})
    warn({what: report.problems[what] for what in report.newly_failing})  # a mail for each outage, not each minute
    for warning in report.new_warnings:
        print(printable(f"poolwatch: {warning}"), file=sys.stderr)
    return 0


def warn(problems: dict[str, str]) -> None:
    for what, why in problems.items():
        print(printable(f"poolwatch: cannot read {what}: {why}"), file=sys.stderr)


def print_settings(settings: Any, as_json: bool, **more: object) -> int:  # noqa: ANN401 - any job's dataclass
    described = {**asdict(settings), **more}
    if as_json:
        print_json(described)
    else:
        print(table(["SETTING", "VALUE"], [[name, str(value)] for name, value in described.items()]))
    return 0


def _withdraw(args: argparse.Namespace) -> int:
    from poolwatch.publishing import publisher

    return run_cycle(args.job, publisher.withdraw_all, as_json=False)
