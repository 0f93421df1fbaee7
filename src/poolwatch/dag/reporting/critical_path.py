"""Where a DAG's time went: along the chain of nodes, each of which the next had to wait for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from poolwatch.dag.reporting.job_course import HELD, LOST, RUNNING, SCRIPTS, TRANSFER, WAITING, Stretch
from poolwatch.dag.reporting.nodes import Node
from poolwatch.dag.reporting.scopes import Scope

_KINDS = (WAITING, SCRIPTS, TRANSFER, RUNNING, LOST)
_NEVER = (-1.0, -1.0)


class Step(NamedTuple):
    """With the keys of the JSON."""

    node: str
    seconds: dict[str, float]  # by kind, from the end of the step before
    waiting_seconds: dict[str, float]  # for DAGMan, in the queue, and on hold


class Path(NamedTuple):
    steps: list[Step]
    seconds: dict[str, float]  # by kind. They add up to the elapsed time.
    waiting: dict[str, float]  # for DAGMan, in the queue, and on hold


def through(scope: Scope, windows: Sequence[tuple[float, float]]) -> Path:
    """Each run has a path of its own, and the time between runs does not count."""
    steps: dict[str, dict[str, float]] = {}
    for begin, end in windows:
        reached, spent = begin, {}
        for node, (kind, since, until) in _stretches(scope, begin, end):
            spent = steps.setdefault(node.label, {})
            since, until = min(max(since, reached), end), min(max(until, reached), end)
            _add(spent, "dagman", since - reached)
            _add(spent, kind, until - since)
            reached = until
        _add(spent or steps.setdefault("", {}), "dagman", end - reached)
    whole: dict[str, float] = {}
    for kind, seconds in (each for spent in steps.values() for each in spent.items()):
        _add(whole, kind, seconds)
    named = [Step(node, _by_kind(spent), _waits(spent)) for node, spent in steps.items() if node]
    return Path(named, _by_kind(whole), _waits(whole))


def _waits(spent: dict[str, float]) -> dict[str, float]:
    return {"dagman": spent.get("dagman", 0), "queue": spent.get(WAITING, 0), "held": spent.get(HELD, 0)}


def _add(spent: dict[str, float], kind: str, seconds: float) -> None:
    spent[kind] = round(spent.get(kind, 0) + seconds, 2)


def _by_kind(spent: dict[str, float]) -> dict[str, float]:
    waiting = round(sum(spent.get(kind, 0) for kind in ("dagman", WAITING, HELD)), 2)
    return {**{kind: spent.get(kind, 0) for kind in _KINDS}, WAITING: waiting}


def _stretches(scope: Scope, begin: float, end: float) -> Iterator[tuple[Node, Stretch]]:
    """While a sub-DAG runs, its own path stands for it."""
    for node in _chain(scope, begin, end):
        inner = scope.inner.get(node.name)
        for stretch in _within(node, begin, end):
            own = list(_stretches(inner, stretch[1], stretch[2])) if inner and stretch[0] in (RUNNING, LOST) else []
            if own:
                yield node, (WAITING, stretch[1], stretch[1])
                yield from own
            else:
                yield node, stretch


def _within(node: Node, begin: float, end: float) -> list[Stretch]:
    return [stretch for stretch in node.timeline if begin <= stretch[1] <= end]


def _chain(scope: Scope, begin: float, end: float) -> list[Node]:
    """Back from the node that ended last, each time to the parent that ended last."""
    passed = set(scope.graph.services)

    def ending(name: str) -> tuple[float, float]:
        own = _within(scope.nodes[name], begin, end) if name in scope.nodes and name not in passed else []
        return (own[-1][2], own[0][1]) if own else _NEVER

    chain, candidates = [], iter(reversed(scope.nodes))
    while (name := max(candidates, key=ending, default=None)) is not None and ending(name) != _NEVER:
        chain.append(scope.nodes[name])
        passed.add(name)
        candidates = iter(scope.graph.parents_of(name))
    return chain[::-1]
