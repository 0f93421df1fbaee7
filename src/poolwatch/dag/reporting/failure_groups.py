"""Group the failures that are alike, and find the nodes that they block."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from poolwatch.dag.reporting import failures
from poolwatch.dag.reporting.failures import Group
from poolwatch.dag.reporting.nodes import Node
from poolwatch.dag.reporting.scopes import Scope

# Each failure may block most of the DAG, so these lists are cut, the nearest nodes first.
BLOCKED_BY_A_NODE, _BLOCKED_IN_ALL = 20, 2_000_000


def of_scope(top: Scope) -> list[Group]:
    """The largest first. Each failed or held node also learns which nodes it blocks."""
    alike: dict[tuple[object, ...], list[tuple[Scope, Node]]] = {}
    unrun: dict[int, set[str]] = {}
    for scope in top.walk():
        unrun[id(scope)] = {name for name, node in scope.nodes.items() if node.status in ("futile", "unready")}
        for name, node in scope.nodes.items():
            if node.failure:
                likeness = failures.likeness(name, node.failure, node.status)
                blocked = tuple(islice(_blocked(scope, [node], unrun), BLOCKED_BY_A_NODE))
                scope.nodes[name] = node = node._replace(failure=node.failure._replace(blocked=blocked))
                alike.setdefault((*likeness, name in scope.inner), []).append((scope, node))
    most = max(_BLOCKED_IN_ALL // max(len(alike), 1), BLOCKED_BY_A_NODE)
    return sorted((_group(each, unrun, most) for each in alike.values()), key=lambda group: -len(group.nodes))


def _blocked(scope: Scope, nodes: Sequence[Node], unrun: dict[int, set[str]]) -> Iterator[str]:
    return (scope.nodes[name].label for name in scope.graph.descendants([n.name for n in nodes], unrun[id(scope)]))


def _group(members: Sequence[tuple[Scope, Node]], unrun: dict[int, set[str]], most: int) -> Group:
    by_scope: dict[int, tuple[Scope, list[Node]]] = {}
    for scope, node in members:
        by_scope.setdefault(id(scope), (scope, []))[1].append(node)
    scope, first = members[0]
    found = [node.failure for _, node in members if node.failure]
    return Group(
        first.status,
        failures.explanation(found[0], first.status, first.name in scope.inner),
        [node.label for _, node in members],
        [host for host, _ in Counter(each.host for each in found).most_common() if host],
        list(islice((name for each in by_scope.values() for name in _blocked(*each, unrun)), most)),
        found[0],
    )
