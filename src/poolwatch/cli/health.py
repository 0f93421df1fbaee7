"""poolwatch health"""

from __future__ import annotations

import argparse

from poolwatch.cli.options import AddCommand, add_pool
from poolwatch.installation import release
from poolwatch.output import print_json, printable


def register(add_command: AddCommand) -> None:
    parser = add_command(
        "health",
        help="are the cron jobs alive and the ads fresh?",
        epilog="Exits 0 for OK, 1 for WARNING, 2 for CRITICAL and 3 for UNKNOWN, as Nagios expects.",
    )
    add_pool(parser)
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from poolwatch.publishing import checkup, cron, health

    cycles = checkup.last_cycles()
    findings, unmeasured_gpus = checkup.run(args.pool, cycles)
    level, notes = health.overall(findings), health.notes(unmeasured_gpus or [])
    if args.json:
        print_json(
            {
                "status": level.name,
                "findings": [{**vars(finding), "level": finding.level.name} for finding in findings],
                "notes": notes,
                "unmeasured_gpus": unmeasured_gpus,
                "release": release(),
                "cron_running": cron.is_running(),
                "last_cycles": {job: cycle and vars(cycle) for job, cycle in cycles.items()},
            }
        )
    else:
        # Nagios shows the first line alone, so the worst finding goes there.
        ranked = sorted(findings, key=lambda finding: (finding.level != level, finding.level == health.Level.OK))
        first, *rest = (printable(f"{finding.subject}: {finding.message}") for finding in ranked)
        print(f"POOLWATCH {level.name} - {first}")
        for finding, line in zip(ranked[1:], rest):
            print(f"{finding.level.name} - {line}")
        for note in notes:
            print(f"NOTE - {printable(note)}")
    return int(level)
