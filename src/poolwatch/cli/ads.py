"""poolwatch ads publish | show | retire | check | withdraw"""

from __future__ import annotations

import argparse
import time
from itertools import groupby
from typing import Any

from poolwatch.cli import cron_actions
from poolwatch.cli.options import AddCommand, add_schedd
from poolwatch.errors import PoolwatchError
from poolwatch.output import print_json, printable, table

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


def register(add_command: AddCommand) -> None:
    actions = add_command("ads", help="custom ads that count jobs").add_subparsers(metavar="ACTION", required=True)
    show = actions.add_parser("show", help="print the ads that the collector holds")
    show.add_argument("type", nargs="?", metavar="TYPE", help="such as GpuSubmitter (default: every type)")
    add_schedd(show, of="ads")
    show.set_defaults(run=_show)
    meaning = "stop expecting a schedd or an execute point that is gone for good"
    retire = actions.add_parser("retire", help=meaning, description=meaning)
    retire.add_argument("names", nargs="+", metavar="NAME", help="as `poolwatch health` gives it")
    retire.set_defaults(run=_retire)
    cron_actions.add_actions(actions.add_parser, "ads", _publish, _check)


def _publish(args: argparse.Namespace) -> int:
    from poolwatch.ads import publish, settings

    if not args.dry_run:
        return cron_actions.run_cycle(
            "ads", lambda cycle: publish.publish(cycle, settings.load(args.config)), args.json
        )
    survey = publish.preview(settings.load(args.config))
    _print_ads(survey.ads(), survey.problems(), args.json)
    cron_actions.warn(survey.problems())
    return 0


def _show(args: argparse.Namespace) -> int:
    from poolwatch.ads.show import published_ads
    from poolwatch.jobs.selection import Selection
    from poolwatch.jobs.sources import schedds

    ads = published_ads(args.type, args.pool, args.name, args.constraint)
    absent = {} if args.name else schedds.roll(Selection(pool=args.pool)).problems
    if not ads and not args.json and (args.name or args.constraint):
        print("No such ads.")
    else:
        _print_ads(ads, absent, args.json)
    cron_actions.warn(absent)
    return 0


def _retire(args: argparse.Namespace) -> int:
    from poolwatch.ads import retire, settings

    known = retire.remembered()
    named = {word: retire.named(word, known) for word in args.names}
    retired = sorted(set().union(*named.values()))
    cron_actions.run_cycle("ads", lambda cycle: retire.forget(cycle, settings.load(), retired), as_json=False)
    still_there = retire.remembered()
    for what, name in (each for each in retired if each not in still_there):
        print(printable(f"The {what} {name} is retired. If it comes back, it is expected again."))
    if stay := [word for word, found in named.items() if found <= still_there]:
        raise PoolwatchError(
            f"the collector still lists {', '.join(stay)}: stop it first. The ad of one that crashed takes up to 30"
            " minutes to expire"
        )
    return 0


def _check(args: argparse.Namespace) -> int:
    from poolwatch.ads import settings

    checked = settings.load(args.config)
    return cron_actions.print_settings(checked, args.json, ad_types=checked.ad_types)


def _print_ads(ads: list[dict[str, Any]], problems: dict[str, str], as_json: bool) -> None:
    if as_json:
        print_json({"ads": ads, "problems": list(map(": ".join, problems.items()))})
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
