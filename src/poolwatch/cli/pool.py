"""poolwatch pool [--by KEY] [--file F]... | publish | check | withdraw"""

from __future__ import annotations

import argparse
import gc
import sys
from pathlib import Path

from poolwatch.cli import cron_actions
from poolwatch.cli.options import AddCommand, add_pool, seconds
from poolwatch.output import print_json, table

ACTIONS = ("publish", "check", "withdraw")


def register(add_command: AddCommand) -> None:
    parser = add_command(
        "pool",
        help="which cores and GPUs are idle, and why",
        description="Gives each free core and GPU one reason, from the jobs that wait on all schedds.",
        epilog="`poolwatch pool publish` is the cron job that keeps these figures in the collector.",
        allow_abbrev=False,
    )
    only = "only slots for which this ClassAd expression is true"
    parser.add_argument("-constraint", "--constraint", action="append", default=[], metavar="EXPR", help=only)
    add_pool(parser)
    parser.add_argument("--by", metavar="KEY", help="also split the table by machine, gpu_model or any slot attribute")
    saved = "what condor_status or condor_q printed with -long or -json"
    parser.add_argument("-file", "--file", action="append", default=[], type=Path, metavar="F", help=saved)
    parser.add_argument("--timeout", type=seconds, default=60, metavar="S", help="for each query (default: 60)")
    parser.set_defaults(run=_show)


def register_actions(add_command: AddCommand) -> None:
    cron_actions.add_actions(add_command("pool").add_subparsers(required=True).add_parser, "pool", _publish, _check)


def _show(args: argparse.Namespace) -> int:
    from poolwatch.jobs.selection import Selection
    from poolwatch.pool import reading, saved, survey, text

    if args.file and args.pool:
        args.usage_error("--file asks no collector: leave out -pool")
    question = survey.Question(args.by, args.constraint)
    gc.set_threshold(100_000)  # reading makes millions of tuples, and no cycles
    if args.file:
        read = saved.read(list(dict.fromkeys(args.file)), question.expressions)
    else:
        read = reading.of_pool(Selection.of_all(pool=args.pool, timeout=args.timeout), question.expressions)
    found = survey.survey(read, question)
    if args.json:
        print_json(found)
    else:
        print(text.render(found), flush=True)
        if read.damaged:
            print(f"poolwatch: damaged ads that were skipped: {read.damaged}", file=sys.stderr)
    cron_actions.warn(read.problems)
    return 1 if read.problems else 0


def _publish(args: argparse.Namespace) -> int:
    from poolwatch import interval_settings
    from poolwatch.condor import collector
    from poolwatch.pool import publish

    gc.set_threshold(100_000)
    if not args.dry_run:
        return cron_actions.run_cycle(
            "pool",
            lambda cycle: publish.publish(cycle, interval_settings.load("pool", args.config).interval),
            args.json,
        )
    ads, read = publish.find(collector.own())
    if args.json:
        print_json({"ads": ads})
    else:
        columns = ["Name", "Cpus", "Memory", "GPUs", "Machines"]
        print(table(columns, [[ad[name] for name in columns] for ad in ads if ad["MyType"] == publish.IDLE]))
    cron_actions.warn(read.problems)
    return 0


def _check(args: argparse.Namespace) -> int:
    from poolwatch import interval_settings

    return cron_actions.print_settings(interval_settings.load("pool", args.config), args.json)
