"""poolwatch machines [--since WHEN] [--file F]... | publish | check | withdraw"""

from __future__ import annotations

import argparse
import gc
import sys
from pathlib import Path

from poolwatch.cli import cron_actions
from poolwatch.cli.options import AddCommand, add_schedd, moment
from poolwatch.output import print_json, table

ACTIONS = ("publish", "check", "withdraw")

_TIMEOUT = 1800


def register(add_command: AddCommand) -> None:
    parser = add_command(
        "machines",
        help="the execute points on which jobs fail, are held, restart or crawl",
        description="Ranks execute points by how jobs fare there against the same jobs elsewhere. It changes nothing.",
        epilog="`poolwatch machines publish` is the cron job that publishes the suspects.",
        allow_abbrev=False,
    )
    add_schedd(parser)
    since = "runs that ended since, such as 12h or 2026-01-31 (default: 1d, or all of a --file)"
    parser.add_argument("-since", "--since", type=moment, metavar="WHEN", help=since)
    saved = "a history, an epoch history, an event log, or what condor_history or condor_q printed with -long or -json"
    parser.add_argument("-file", "--file", action="append", default=[], type=Path, metavar="F", help=saved)
    parser.add_argument("--all", action="store_true", help="list every machine, and not only the worst")
    parser.set_defaults(run=_show)


def register_actions(add_command: AddCommand) -> None:
    actions = add_command("machines").add_subparsers(required=True)
    cron_actions.add_actions(actions.add_parser, "machines", _publish, _check)


def _show(args: argparse.Namespace) -> int:
    from poolwatch.jobs import period
    from poolwatch.jobs.selection import Selection
    from poolwatch.jobs.sources import schedds
    from poolwatch.machines import ranking, text
    from poolwatch.machines.ledger import Ledger
    from poolwatch.machines.reading import Place, Reader

    if args.file and (args.name or args.pool or args.constraint):
        args.usage_error("--file reads no schedd: leave out -name, -pool and -constraint")
    files = list(dict.fromkeys(args.file))
    ledger = Ledger(args.since or (0 if files else moment("1d")), may_overlap=len(files) > 1)
    reader = Reader(ledger)
    gc.set_threshold(100_000)  # reading makes millions of tuples, and no cycles
    if files:
        reader.read_files(files)
    else:
        everyone = Selection((), args.constraint, args.name, args.pool, all_users=True, timeout=_TIMEOUT)
        reader.read_schedds(
            everyone, {name: Place() for name in ([args.name] if args.name else schedds.listed(everyone))}
        )
    verdicts, common = ranking.rank(ledger, knows_queues=not files)
    problems = {**reader.gaps, **reader.problems}
    verdicts = verdicts if files else ranking.with_states(verdicts, args.pool, problems)
    covered = period.covered(ledger.since, reader.begins)
    if args.json:
        print_json(
            {
                "machines": [vars(each) for each in verdicts],
                "shared": [each._asdict() for each in common],
                **covered,
                "damaged": reader.damaged,
                "problems": [f"{what}: {why}" for what, why in problems.items()],
            }
        )
    else:
        print(text.summary(verdicts, common, covered, args.all), flush=True)
        if reader.damaged:
            print(f"poolwatch: damaged records that were skipped: {reader.damaged}", file=sys.stderr)
    cron_actions.warn(problems)
    return 1 if problems else 0


def _publish(args: argparse.Namespace) -> int:
    from poolwatch import interval_settings
    from poolwatch.condor import collector
    from poolwatch.machines import publish

    gc.set_threshold(100_000)
    if not args.dry_run:
        return cron_actions.run_cycle(
            "machines", lambda cycle: publish.publish(cycle, interval_settings.load("machines", args.config)), args.json
        )
    found = publish.find(collector.own(), {})
    if args.json:
        print_json({"ads": found.ads})
    else:
        columns = ["Machine", "Jobs", "FailedJobs", "Evidence"]
        print(table(columns, [[ad[name] for name in columns] for ad in found.ads]))
    cron_actions.warn(found.problems)
    return 0


def _check(args: argparse.Namespace) -> int:
    from poolwatch import interval_settings

    return cron_actions.print_settings(interval_settings.load("machines", args.config), args.json)
