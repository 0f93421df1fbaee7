"""Choose the nodes of a large DAG to try: each costs a run of condor_submit."""

from __future__ import annotations

from collections.abc import Iterable

from poolwatch.check.findings import Findings
from poolwatch.check.submission import Submission

MOST_NODES, MOST_FILES = 100, 500


def of(nodes: Iterable[Submission], findings: Findings) -> list[Submission]:
    """At least one node of each submit file, and an even spread of the rest."""
    by_file: dict[object, list[Submission]] = {}
    for node in nodes:
        by_file.setdefault((node.directory, node.file, node.has_files_yet), []).append(node)
    count, chosen = sum(map(len, by_file.values())), []
    for own in list(by_file.values())[:MOST_FILES]:
        step = -(-count // MOST_NODES)
        chosen += [own[at]._replace(stands_for=len(own[at : at + step])) for at in range(0, len(own), step)]
    if len(by_file) > MOST_FILES:
        findings.skip(f"{len(by_file) - MOST_FILES:,} submit files beyond the first {MOST_FILES:,}, and their jobs")
    return chosen
