"""A DAG's nodes and their dependencies."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple


class Declared(NamedTuple):
    keyword: str = "JOB"  # or FINAL, SERVICE, PROVISIONER, SUBDAG
    file: str = ""  # a submit file, a sub-DAG, or a key of `descriptions`
    directory: str = ""
    is_done: bool = False
    is_noop: bool = False


class Dependency(NamedTuple):
    """One PARENT line. It stays whole, since 1,000 parents and as many children would make a million pairs."""

    parents: tuple[str, ...]
    children: tuple[str, ...]
    is_weak: bool = False  # the children run though a parent fails


@dataclass
class Graph:
    nodes: dict[str, Declared] = field(default_factory=dict)
    dependencies: list[Dependency] = field(default_factory=list)
    with_pre_script: set[str] = field(default_factory=set)
    with_post_script: set[str] = field(default_factory=set)
    script_outputs: dict[tuple[str, str], str] = field(default_factory=dict)  # by node, and PRE or POST
    variables: dict[str, str] = field(default_factory=dict)  # each node's VARS, as written
    descriptions: dict[str, list[str]] = field(default_factory=dict)  # those written inside the DAG

    @cached_property
    def services(self) -> set[str]:
        """DAGMan neither counts them nor waits for them."""
        return {name for name, each in self.nodes.items() if each.keyword == "SERVICE"}

    @cached_property
    def has_final(self) -> bool:
        return any(each.keyword == "FINAL" for each in self.nodes.values())

    @cached_property
    def _above(self) -> dict[str, list[Dependency]]:
        return _by_node((each, each.children) for each in self.dependencies)

    @cached_property
    def _below(self) -> dict[str, list[Dependency]]:
        return _by_node((each, each.parents) for each in self.dependencies if not each.is_weak)

    def parents_of(self, name: str) -> Iterable[str]:
        if self.nodes.get(name, Declared()).keyword == "FINAL":
            return (other for other, each in self.nodes.items() if each.keyword not in ("FINAL", "SERVICE"))
        return (parent for each in self._above.get(name, ()) for parent in each.parents)

    def waiting_on(self, unfinished: set[str]) -> set[str]:
        """The nodes that have one of these as a parent."""
        held_up = (each for each in self.dependencies if not unfinished.isdisjoint(each.parents))
        finals = (name for name, each in self.nodes.items() if each.keyword == "FINAL")
        return {child for each in held_up for child in each.children}.union(finals)

    def descendants(self, names: Iterable[str], among: set[str]) -> Iterator[str]:
        """Those that can be reached through the nodes of `among`, the nearest first."""
        waiting, seen, followed = deque(names), set[str](), set[int]()
        while waiting:
            for each in self._below.get(waiting.popleft(), ()):
                for child in () if id(each) in followed else each.children:
                    if child in among and child not in seen:
                        seen.add(child)
                        waiting.append(child)
                        yield child
                followed.add(id(each))

    def blockers(self, names: Iterable[str], among: set[str], most: int) -> dict[str, tuple[str, ...]]:
        """Their descendants, each with so many of the names that lead to it."""
        found: dict[str, tuple[str, ...]] = {}
        passed: dict[int, list[str]] = {}
        for name in names:
            waiting = [name]
            while waiting:
                for each in self._below.get(waiting.pop(), ()):
                    earlier = passed.setdefault(id(each), [])
                    if len(earlier) == most or name in earlier:
                        continue
                    earlier.append(name)
                    for child in filter(among.__contains__, each.children):
                        if len(own := found.get(child, ())) < most and name not in own:
                            found[child] = (*own, name)
                            waiting.append(child)
        return found


def _by_node(sides: Iterable[tuple[Dependency, tuple[str, ...]]]) -> dict[str, list[Dependency]]:
    """The nodes that are on only one line share a list."""
    found: dict[str, list[Dependency]] = {}
    for each, names in sides:
        alone = [each]
        for name in names:
            known = found.setdefault(name, alone)
            if len(known) > 1:
                known.append(each)
            elif known is not alone:
                found[name] = [*known, each]
    return found
