"""poolwatch limits explain | lmstat | apply | publish | check | withdraw"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from poolwatch import hostnames
from poolwatch.cli import cron_actions
from poolwatch.cli.options import AddCommand, add_pool, moment
from poolwatch.errors import PoolwatchError
from poolwatch.installation import LIMITS_FILE
from poolwatch.limits.explaining import history_text, holders_text, text
from poolwatch.limits.license_reports import license_formats
from poolwatch.output import print_json, printable, table


def register(add_command: AddCommand) -> None:
    parser = add_command("limits", help="concurrency limits from free disk and licences")
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    explain = actions.add_parser("explain", help="show each limit's arithmetic, and the age of its figures")
    explain.add_argument(
        "name", nargs="?", metavar="NAME", help="one limit, with who holds it and who waits (default: all)"
    )
    since = "also what it has been since, such as 1d or 2026-01-31, from a central manager's record"
    explain.add_argument("-since", "--since", type=moment, metavar="WHEN", help=since)
    add_pool(explain)
    explain.set_defaults(run=_explain)
    lmstat = actions.add_parser("lmstat", help="read a saved report of a licence server")
    lmstat.add_argument("file", metavar="FILE", help="or - for standard input")
    lmstat.add_argument(
        "--format",
        type=str.lower,
        choices=license_formats.PARSERS,
        default=license_formats.DEFAULT,
        help="the kind of report: flexlm (the default), rlm, lmx or json",
    )
    lmstat.add_argument("--vendor", metavar="NAME", help="only the features of this vendor daemon")
    lmstat.add_argument("--pool-hosts", type=_pattern, metavar="REGEX", help="fully matches the pool's hosts")
    lmstat.add_argument("--reserve", type=_seats, default=0, metavar="SEATS", help="seats kept from the pool")
    lmstat.add_argument("--json", action="store_true", help="print JSON")
    lmstat.set_defaults(run=_lmstat)
    apply = cron_actions.add_action(actions.add_parser, "apply", "hand the limits to the negotiator", _apply)
    apply.add_argument("--follow", action="store_true", help="keep at it for the rest of this minute, as cron does")
    cron_actions.add_actions(actions.add_parser, "limits", _publish, _check)


def _pattern(word: str) -> str:
    try:
        return hostnames.pattern(word)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _seats(word: str) -> int:
    if not word.isdecimal():
        raise argparse.ArgumentTypeError(f"{word!r} is not a number of seats, such as 0 or 2")
    return int(word)


def _explain(args: argparse.Namespace) -> int:
    from poolwatch.limits.explaining import history
    from poolwatch.limits.explaining.explain import explain

    elsewhere = args.since and history.why_not_here(args.pool)
    limits = explain(args.name, args.pool, has_record=bool(args.since and not elsewhere))
    for limit in limits if args.since else []:
        limit["history"] = None if elsewhere else history.of_limit(limit["name"], args.since)
    if args.json:
        print_json({"limits": limits})
    else:
        texts = [_explanation(limit, in_full=bool(args.name)) for limit in limits]
        print("\n\n".join(texts) or "The collector has no limits of poolwatch's.", flush=True)
    if elsewhere and limits:
        raise PoolwatchError(elsewhere)
    return 0


def _explanation(limit: dict[str, Any], in_full: bool) -> str:
    parts = [text.explanation(limit), *(holders_text.sections(limit) if "holders" in limit else [])]
    if history := limit.get("history"):
        parts.append(history_text.summary(history))
        parts += [history_text.steps(history)] if in_full and history["periods"] else []
    return ("\n\n" if in_full else "\n").join(parts)


def _lmstat(args: argparse.Namespace) -> int:
    from poolwatch.limits.probing import licenses

    with sys.stdin.buffer if args.file == "-" else Path(args.file).open("rb") as file:
        report = license_formats.parse(file.read(license_formats.LARGEST_REPORT + 1), args.format)
    if args.vendor:
        vendors = sorted({each.vendor for each in report.listings if each.vendor})
        report = report.of_vendor(args.vendor)
        if vendors and not report.features:
            raise PoolwatchError(f"{args.file} has no vendor {args.vendor}: its vendors are {', '.join(vendors)}")
    features = [licenses.without_slots(feature, args.pool_hosts, args.reserve) for feature in report.features]
    if args.json:
        print_json({"features": features, "problem": report.problem})
    elif not report.problem:
        columns = ["name", "state", "issued", "in_use", "in_pool", "limit"]
        print(table([name.upper() for name in columns], [[feature[name] for name in columns] for feature in features]))
        cron_actions.warn({feature.name: feature.error for feature in report.features if feature.error})
    if report.problem:
        raise PoolwatchError(f"{args.file} lists no features: {report.problem}")
    doubts = [
        f"{each.warning}{': choose with --vendor' * (not args.vendor)}" for each in report.features if each.warning
    ]
    for warning in filter(None, [report.outage, *doubts]):
        print(printable(f"poolwatch: {warning}"), file=sys.stderr)
    return 0


def _apply(args: argparse.Namespace) -> int:
    from poolwatch.limits import settings
    from poolwatch.limits.applying import apply

    values = apply.run(settings.load(args.config), args.follow)
    if args.json:
        print_json({"limits": {name: value.current for name, value in values.items()}})
    return 0


def _publish(args: argparse.Namespace) -> int:
    from poolwatch.limits import publish, settings
    from poolwatch.limits.probing import probes

    if not args.dry_run:
        return cron_actions.run_cycle(
            "limits", lambda cycle: publish.publish(cycle, settings.load(args.config)), args.json
        )
    given = settings.load(args.config)
    ads = [ad for batch in probes.probe_all(given, probes.probed_here(given), None, remember=False) for ad in batch]
    if args.json:
        print_json({"ads": ads})
    else:
        print(table(["NAME", "STATE", "LIMIT"], [[ad["Name"], ad["State"], ad.get("Limit")] for ad in ads]))
    cron_actions.warn({f"limit {ad['Name']}": ad["UnknownReason"] for ad in ads if not ad["Accessible"]})
    return 0


def _check(args: argparse.Namespace) -> int:
    from poolwatch.condor import collector
    from poolwatch.limits import settings
    from poolwatch.limits.applying import negotiator_config
    from poolwatch.limits.probing import features, probes, volumes

    checked = settings.load(args.config)
    unchecked = []
    if args.config:  # settings that are about to be deployed
        volumes.require_paths(probes.probed_here(checked), settings.deployed_volumes())
        unchecked = features.require(probes.probed_here(checked), checked.probe_timeout)
    applied = checked.limits if collector.runs_here() and not checked.shadow else []
    more = {"negotiator": negotiator_config.negotiator_settings(applied), "limits_file": str(LIMITS_FILE)}
    return cron_actions.print_settings(checked, args.json, **more, unchecked=unchecked)
