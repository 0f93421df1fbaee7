"""poolwatch ads publish | show | check"""

from __future__ import annotations

import argparse
import sys
import time
from itertools import groupby
from pathlib import Path
from typing import Any, Callable

from poolwatch.cli.output import print_json, printable, table

_SUBMITTER_COLUMNS = {
    "USER": "User",
    "SCHEDD": "ScheddName",
    "IDLE": "IdleJobs",
    "RUNNING": "RunningJobs",
    "ON_OSG": "RunningJobsOSG",
    "HELD": "HeldJobs",
    "UNMADE": "UnmaterializedJobs",
}
_CE_COLUMNS = {
    "CE": "Name",
    "RESOURCE": "OsgResource",
    "IDLE": "IdleJobs",
    "RUNNING": "RunningJobs",
    "HELD": "HeldJobs",
    "IDLE_GPU": "IdleJobsGPU",
    "RUN_GPU": "RunningJobsGPU",
    "HELD_GPU": "HeldJobsGPU",
}


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    actions = add_command("ads", help="custom ads that count jobs").add_subparsers(metavar="ACTION", required=True)
    publish = actions.add_parser("publish", help="run one publishing cycle, as cron does")
    publish.add_argument("--dry-run", action="store_true", help="print the ads and publish nothing")
    publish.set_defaults(run=_publish)
    show = actions.add_parser("show", help="print the ads that the collector holds")
    show.add_argument("type", nargs="?", metavar="TYPE", help="such as GpuSubmitter (default: every type)")
    show.add_argument("-pool", "--pool", metavar="HOST[:PORT]", help="ask this collector")
    show.set_defaults(run=_show)
    check = actions.add_parser("check", help="check the settings and print them as they will be used")
    check.set_defaults(run=_check)
    for action in (publish, check):
        action.add_argument("--config", type=_absolute, metavar="FILE", help="default: /etc/poolwatch/ads.json")
    for action in (publish, show, check):
        action.add_argument("--json", action="store_true", help="print JSON")


def _absolute(name: str) -> Path:
    return Path(name).absolute()


def _publish(args: argparse.Namespace) -> int:
    from poolwatch.ads import publish, settings
    from poolwatch.publishing import cycle

    if args.dry_run:
        survey = publish.preview(settings.load(args.config))
        _print_ads(survey.ads(), args.json)
        warnings = [f"{what}: {why}" for what, why in survey.problems().items()]
    else:
        report = cycle.run("ads", lambda this: publish.publish(this, settings.load(args.config)))
        if args.json:
            print_json({"summary": report.summary, "problems": report.problems})
        warnings = report.new_problems  # one mail from cron for each outage, not one a minute
    for warning in warnings:
        print(f"poolwatch: cannot count the jobs of {printable(warning)}", file=sys.stderr)
    return 0


def _show(args: argparse.Namespace) -> int:
    from poolwatch.ads.show import published_ads

    _print_ads(published_ads(args.type, args.pool), args.json)
    return 0


def _check(args: argparse.Namespace) -> int:
    from dataclasses import asdict

    from poolwatch.ads import settings

    checked = settings.load(args.config)
    described = {**asdict(checked), "ad_types": checked.ad_types}
    if args.json:
        print_json(described)
    else:
        print(table(["SETTING", "VALUE"], [[name, str(value)] for name, value in described.items()]))
    return 0


def _print_ads(ads: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json({"ads": ads})
        return
    sections = [_section(ad_type, list(group)) for ad_type, group in groupby(ads, key=lambda ad: ad["MyType"])]
    print("\n\n".join(sections) or "No ads. `poolwatch health` tells an idle pool from a publisher that has stopped.")


def _section(ad_type: str, ads: list[dict[str, Any]]) -> str:
    columns = _CE_COLUMNS if "OsgResource" in ads[0] else _SUBMITTER_COLUMNS
    now = int(time.time())
    rows = []
    for ad in ads:
        values = {"User": ad["Name"], "ScheddName": ad.get("Machine"), **ad}  # another publisher's ads lack ours
        counted = ad.get("LastGoodTime") if "Accessible" in ad else ad.get("LastHeardFrom")
        rows.append([*(values.get(name) for name in columns.values()), counted and max(now - counted, 0)])
    unknown = {f"? {ad['Machine']}: {ad['UnknownReason']}" for ad in ads if ad.get("UnknownReason")}
    return "\n".join([printable(ad_type), table([*columns, "AGE_S"], rows), *map(printable, sorted(unknown))])
