"""Read a DAG file, with its includes and splices. DAGMan judges it, so a line that makes no sense is passed over."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

from poolwatch.dag.dagman import text
from poolwatch.dag.dagman.graph import Declared, Dependency, Graph

_DEEPEST = 50
_NODES = ("JOB", "FINAL", "SERVICE", "PROVISIONER", "SUBDAG")

_NAMES_A_FILE = re.compile(r'(?:(?:JOB|SPLICE|SUBDAG +\S+) +\S+|INCLUDE) +("[^"]+"|[^\s{@]+)(?:.* DIR +(\S+))?.*', re.I)

_declared = lru_cache(maxsize=256)(Declared)  # most nodes are declared alike, and can share it


def read(files: Sequence[Path], working_directory: Path, uses_dag_directory: bool = False) -> Graph:
    """DAGMan numbers the nodes of several files apart, as 0.A and 1.A."""
    graph = Graph()
    for number, file in enumerate(files):
        directory = os.path.relpath(file.parent, working_directory) if uses_dag_directory else ""
        _Scope(graph, working_directory, "", f"{number}." * (len(files) > 1), directory, ()).read(file)
    return graph


def first_paths(file: Path) -> list[Path]:
    """A few of the files that it names."""
    if not text.is_file(file):
        return []
    with text.opened(file) as lines:
        found = filter(None, map(_NAMES_A_FILE.fullmatch, islice(text.statements(lines), 1000)))
        return [Path(each[2] or "", each[1].strip('"')) for each in islice(found, 20)]


def done_in(rescue_file: Path) -> set[str]:
    with text.opened(rescue_file) as lines:
        split = map(str.split, text.statements(lines))
        return {words[1] for words in split if len(words) > 1 and words[0].upper() == "DONE"}


class _Scope:
    """The top DAG or a splice, each with names of its own."""

    def __init__(
        self, graph: Graph, top: Path, splice: str, number: str, directory: str, outer: tuple[Path, ...]
    ) -> None:
        self._graph, self._top, self._directory = graph, top, directory
        self._prefix, self._number, self._reading = splice + number, number, outer
        self._own: list[str] = []
        self._splices: dict[str, _Scope] = {}
        self._pins: dict[tuple[str, str], list[str]] = {}
        self._ends: dict[str, list[str]] = {}

    def read(self, file: Path) -> None:
        """Twice, as DAGMan does: a node may be named before it is declared."""
        self._file = file
        first_node, first_dependency = len(self._graph.nodes), len(self._graph.dependencies)
        for keyword, line, inline in self._commands(file):
            self._declare(keyword, line, inline)
        for keyword, line, _ in self._commands(file):
            if keyword in _ABOUT_NODES:
                _ABOUT_NODES[keyword](self, line)
        if self._reading:
            inside, dependencies = list(self._graph.nodes)[first_node:], self._graph.dependencies[first_dependency:]
            for side in ("parents", "children"):
                taken = {name for each in dependencies for name in getattr(each, side)}
                self._ends[side] = [name for name in inside if name not in taken]

    def _commands(self, file: Path, including: tuple[Path, ...] = ()) -> Iterator[tuple[str, str, list[str] | None]]:
        """Each keyword, the rest of its line, and the submit description that follows it."""
        around = (*self._reading, *including)
        if not text.is_file(file) or file in around or len(around) > _DEEPEST:
            return
        with text.opened(file) as opened:
            lines = text.statements(opened)
            for line in lines:
                first = line.split(None, 1)[0]
                keyword, rest = first.upper().replace("-", "_"), line[len(first) :]
                if keyword == "INCLUDE":
                    for name in text.words(rest)[:1]:
                        yield from self._commands(self._top / self._directory / name, (*including, file))
                elif (line.endswith("{") or "@=" in line) and keyword in (*_NODES, "SUBMIT_DESCRIPTION"):
                    yield keyword, *_with_description(rest, lines)
                else:
                    yield keyword, rest, None

    def _declare(self, keyword: str, line: str, inline: list[str] | None) -> None:
        if keyword not in _NODES and keyword not in ("SPLICE", "SUBMIT_DESCRIPTION"):
            return
        words = text.words(line)[keyword == "SUBDAG" :]
        if len(words) < 2:
            return
        name, file, flags = sys.intern(self._prefix + words[0]), words[1], [word.upper() for word in words[2:]]
        directory = self._directory
        if "DIR" in flags[:-1]:
            directory = os.path.normpath(Path(directory, words[3 + flags.index("DIR")]))
        if inline is not None:
            file = name if keyword in _NODES else words[0]
            self._graph.descriptions[file] = inline
        if keyword == "SPLICE":
            outer = (*self._reading, self._file)
            self._splices[name] = _Scope(self._graph, self._top, f"{name}+", self._number, directory, outer)
            self._splices[name].read(self._top / directory / file)
        elif keyword in _NODES:
            self._graph.nodes[name] = _declared(keyword, file, directory, "DONE" in flags, "NOOP" in flags)
            self._own += [name] * (keyword in ("JOB", "SUBDAG"))

    def _named(self, word: str) -> list[str]:
        return self._own if word.upper() == "ALL_NODES" else [sys.intern(self._prefix + word)]

    def _side(self, words: list[str], side: str) -> tuple[str, ...]:
        """As a parent a splice is its last nodes, and as a child its first."""
        names = [sys.intern(self._prefix + word) for word in words]
        if not self._splices:
            return tuple(names)
        return tuple(
            each for name in names for each in (self._splices[name]._ends[side] if name in self._splices else [name])
        )

    def _parent(self, line: str, is_weak: bool = False) -> None:
        words, upper = line.split(), line.upper().split()
        if "CHILD" in upper:
            cut = upper.index("CHILD")
            sides = self._side(words[is_weak:cut], "parents"), self._side(words[cut + 1 :], "children")
            self._graph.dependencies.append(Dependency(*sides, is_weak))

    def _script(self, line: str) -> None:
        words, output = text.words(line), None
        while len(words) > 3 and words[0].upper() in ("DEFER", "DEBUG"):
            output, words = words[1] if words[0].upper() == "DEBUG" else output, words[3:]
        for name in self._named(words[1]) if len(words) > 1 else ():
            if words[0].upper() == "PRE":
                self._graph.with_pre_script.add(name)
            if words[0].upper() == "POST":
                self._graph.with_post_script.add(name)
            if output:
                self._graph.script_outputs[name, words[0].upper()] = output

    def _variables(self, line: str) -> None:
        word, *assignments = line.split(None, 1) or [""]
        for name in self._named(word) if assignments else ():
            self._graph.variables[name] = f"{self._graph.variables.get(name, '')} {assignments[0]}"

    def _done(self, line: str) -> None:
        for name in self._graph.nodes.keys() & [self._prefix + word for word in line.split()[:1]]:
            self._graph.nodes[name] = self._graph.nodes[name]._replace(is_done=True)

    def _pin(self, way: str, line: str) -> None:
        if len(words := line.split()) > 1:
            self._pins.setdefault((way, words[1]), []).append(self._prefix + words[0])

    def _connect(self, line: str) -> None:
        splices = [self._splices.get(self._prefix + word) for word in line.split()]
        if len(splices) == 2 and splices[0] and splices[1]:
            for (way, pin), parents in splices[0]._pins.items():
                children = splices[1]._pins.get(("in", pin), []) if way == "out" else []
                self._graph.dependencies += [Dependency(tuple(parents), tuple(children))] * bool(children)


def _with_description(line: str, lines: Iterator[str]) -> tuple[str, list[str]]:
    """A description is closed by } or by its @tag, which the node's options may follow."""
    name, *opening = line.split() or [""]
    closing = "@" + opening[0][2:] if opening and opening[0].startswith("@=") else "}"
    description: list[str] = []
    for each in lines:
        if each.split(None, 1)[0] == closing:
            return f"{name} inline {each[len(closing) :]}", description
        description.append(each)
    return "", description


_ABOUT_NODES: dict[str, Callable[[_Scope, str], None]] = {
    "PARENT": _Scope._parent,
    "WEAK": lambda scope, line: scope._parent(line, is_weak=True),
    "SCRIPT": _Scope._script,
    "VARS": _Scope._variables,
    "DONE": _Scope._done,
    "PIN_IN": lambda scope, line: scope._pin("in", line),
    "PIN_OUT": lambda scope, line: scope._pin("out", line),
    "CONNECT": _Scope._connect,
}
