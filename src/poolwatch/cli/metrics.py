"""poolwatch metrics | publish | check | withdraw"""

from __future__ import annotations

import argparse
import sys

from poolwatch.cli import cron_actions
from poolwatch.cli.options import AddCommand, add_pool
from poolwatch.output import print_json

ACTIONS = ("publish", "check", "withdraw")


def register(add_command: AddCommand) -> None:
    parser = add_command(
        "metrics",
        help="print poolwatch's ads in Prometheus's text format",
        epilog="Exits 1 if no collector answers. `poolwatch metrics publish` is the cron job, which writes the file"
        " that the node exporter reads.",
    )
    add_pool(parser)
    parser.set_defaults(run=_print)


def register_actions(add_command: AddCommand) -> None:
    actions = add_command("metrics").add_subparsers(required=True)
    cron_actions.add_actions(actions.add_parser, "metrics", _publish, _check)
    actions.choices["withdraw"].set_defaults(run=_withdraw)


def _print(args: argparse.Namespace) -> int:
    from poolwatch.limits.applying import applied
    from poolwatch.metrics import export

    found, failure = export.of_pool(getattr(args, "pool", None), applied.by_name)
    if args.json:
        print_json({"metrics": found.as_data(), "error": failure and str(failure)})
    else:
        sys.stdout.buffer.writelines(line.encode() for line in found.lines())  # UTF-8 in any locale
    if failure:
        raise failure
    return 0


def _publish(args: argparse.Namespace) -> int:
    from poolwatch.limits.applying import applied
    from poolwatch.metrics import export

    if args.dry_run:
        return _print(args)
    return cron_actions.run_cycle("metrics", lambda cycle: export.publish(cycle, applied.by_name), args.json)


def _check(args: argparse.Namespace) -> int:
    from poolwatch.metrics import export, settings

    checked = settings.load(args.config)
    export.require_directory(checked)
    return cron_actions.print_settings(checked, args.json, file=str(export.TEXTFILE))


def _withdraw(_: argparse.Namespace) -> int:
    from poolwatch.metrics import export

    return cron_actions.run_cycle("metrics", export.withdraw, as_json=False)
