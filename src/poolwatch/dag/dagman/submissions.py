"""What DAGMan would hand to condor_submit for the nodes of a DAG and of its sub-DAGs."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from poolwatch.dag.dagman import dag_file, descriptions, text

_DEEPEST = 10


class Node(NamedTuple):
    file: str
    directory: Path
    lines: list[str] | None  # of a description that is written in the DAG
    before: list[str]
    appended: list[str]
    has_files_yet: bool  # nothing runs before it that could make them


def is_a_dag(path: Path) -> bool:
    """By its statements, since people and tools give both kinds of file any name."""
    with text.opened(path) as lines:
        heads = [line.upper().split()[:3] for _, line in zip(range(1000), text.statements(lines))]
    keywords = ("JOB", "NODE", "SUBDAG", "SPLICE", "FINAL")
    return any(len(words) == 3 and words[0] in keywords and "=" not in words[1] for words in heads) or (
        path.suffix == ".dag" and ["QUEUE"] not in (words[:1] for words in heads)
    )


def of(file: Path, top: Path, has_files_yet: bool = True, depth: int = 0) -> Iterator[Node]:
    graph = dag_file.read([file], top)
    for name, declared in graph.nodes.items():
        directory = top / declared.directory
        is_first = has_files_yet and name not in graph.with_pre_script and not any(graph.parents_of(name))
        if declared.is_done or declared.is_noop:
            continue
        if declared.keyword == "SUBDAG" and text.is_file(directory / declared.file):
            yield from of(directory / declared.file, directory, is_first, depth + 1) if depth < _DEEPEST else ()
            continue
        own = [f"JOB={name}", f"NODE_NAME={name}", f"DAGNodeName={name}", "RETRY=0", "DAGManJobId=1"]
        variables = [f"{key}={value}" for key, value in descriptions.variables(graph, name).items()]
        is_appended = graph.variables.get(name, "").lstrip().upper().startswith("APPEND ")
        lines = graph.descriptions.get(declared.file)
        if lines is not None and not any(line.lower().split()[:1] == ["queue"] for line in lines):
            lines = [*lines, "queue"]
        before, appended = (own, variables) if is_appended else ([*own, *variables], [])
        yield Node(declared.file, directory, lines, before, appended, is_first)
