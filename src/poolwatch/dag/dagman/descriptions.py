"""What a node's submit description says, as far as that can be told without condor_submit."""

from __future__ import annotations

import glob
import re
from functools import lru_cache
from pathlib import Path

from poolwatch.dag.dagman import text
from poolwatch.dag.dagman.graph import Declared, Graph

_VARIABLE = re.compile(r'([\w.+]+)\s*=\s*"((?:[^"\\]|\\.)*)"')
_MACRO = re.compile(r"\$(\w*)\(([^():]*)(?::([^()]*))?\)")
_UNKNOWN = "\0"
_DEEPEST, _LONGEST = 10, 4096


def name_of(graph: Graph, declared: Declared) -> str:
    if declared.file in graph.descriptions:
        return f"the description {declared.file} in the DAG"
    return _joined(declared.directory, declared.file)


@lru_cache(maxsize=256)
def _joined(directory: str, file: str) -> str:
    return str(Path(directory, file)) if file else ""


def commands(graph: Graph, top: Path, node: str) -> dict[str, str]:
    """By their names in lower case, with the node's VARS."""
    declared = graph.nodes.get(node, Declared())
    inline = graph.descriptions.get(declared.file)
    found = _in_file(top / declared.directory, declared.file) if inline is None else _assigned(inline)
    return {**found, **{name.lower(): value for name, value in variables(graph, node).items()}}


def variables(graph: Graph, node: str) -> dict[str, str]:
    return {name: re.sub(r"\\(.)", r"\1", value) for name, value in _VARIABLE.findall(graph.variables.get(node, ""))}


def _assigned(lines: list[str]) -> dict[str, str]:
    pairs = (("queue", "=", line[6:]) if line[:6].lower() == "queue " else line.partition("=") for line in lines)
    return {name.strip().lower(): value.strip() for name, equals, value in pairs if equals}


@lru_cache(maxsize=256)
def _in_file(directory: Path, name: str) -> dict[str, str]:
    return _assigned(_lines(directory, name, _DEEPEST // 3))


def _lines(directory: Path, name: str, depth: int) -> list[str]:
    try:
        if not (directory / name).is_file() or (directory / name).stat().st_size > 2**20:
            return []
        with text.opened(directory / name) as file:
            lines = list(text.statements(file))
    except OSError:
        return []
    included = [depth and re.match(r"include\s*:\s*(.+)", line, re.IGNORECASE) for line in lines]
    return [
        each
        for line, other in zip(lines, included)
        for each in (_lines(directory, other[1], depth - 1) if other else [line])
    ]


def error_file(graph: Graph, top: Path, node: str, job_id: str, retry: int) -> Path | None:
    """A macro that only condor_submit knows stands for any text, where just one file then fits."""
    cluster, _, process = job_id.partition(".")
    macros = {"job": node, "node_name": node, "dagnodename": node, "retry": str(retry), **commands(graph, top, node)}
    macros.update(cluster=cluster, clusterid=cluster, process=process, procid=process)
    if listed := re.fullmatch(r"(\w+) +in *\(?([^()]+)\)?", macros.get("queue", ""), re.IGNORECASE):
        items = listed[2].replace(",", " ").split()
        macros.update({listed[1].lower(): item for item in items[int(process or 0) :][:1]})
    start, name = (
        _expanded(macros.get(key) or macros.get(other, ""), macros)
        for key, other in (("initialdir", "initial_dir"), ("error", "stderr"))
    )
    path = top / graph.nodes.get(node, Declared()).directory / start / name
    if _UNKNOWN not in str(path):
        return path if name else None
    fitting = glob.glob(glob.escape(str(path)).replace(_UNKNOWN, "*"))  # noqa: PTH207 - the pattern is absolute
    return Path(fitting[0]) if len(fitting) == 1 else None


def _expanded(value: str, macros: dict[str, str]) -> str:
    def of(macro: re.Match[str]) -> str:
        default = _UNKNOWN if macro[3] is None else macro[3]
        return _UNKNOWN if macro[1] else macros.get(macro[2].strip().lower(), default)

    for _ in range(_DEEPEST):
        value = _MACRO.sub(of, value)[:_LONGEST] if "$" in value else value
    return value
