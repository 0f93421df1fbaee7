"""Match jobs against every slot, a clause at a time. HTCondor's library evaluates each clause.

A set of slots is an integer with a bit for each. A clause is evaluated once for all the slots and jobs that agree in
what it reads. One that compares a slot's attribute with a bound is evaluated once on each side of the bound.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from operator import or_
from typing import Any, NamedTuple

from poolwatch.condor import clauses
from poolwatch.condor.bindings import classad2
from poolwatch.condor.clauses import AdText

_Pairs = tuple[tuple[str, str], ...]
_STRIDE = 32
_WORDS = {"true": True, "false": False}


@lru_cache(maxsize=2**14)
def _parsed(expression: str) -> Any:  # noqa: ANN401
    try:
        return classad2.ExprTree(expression)
    except Exception:  # its type differs between versions
        return classad2.ExprTree("error")


@lru_cache(maxsize=2**14)
def respelt(expression: str) -> str:
    """As `clauses` expects it, from a line of -long, where a backslash escapes only a quote."""
    return repr(_parsed(re.sub(r'\\(?!"(?!$))', r"\\\\", expression)))


@lru_cache(maxsize=2**14)
def _ad(pairs: _Pairs) -> Any:  # noqa: ANN401
    ad = classad2.ClassAd()
    for name, text in pairs:
        ad[name] = _parsed(text)
    return ad


def _evaluated(expression: str, own: _Pairs, other: _Pairs) -> Any:  # noqa: ANN401
    """None for all but a boolean, a number or a string."""
    try:
        found = _parsed(expression).eval(_ad(own), _ad((*other, ("poolwatch_target", "true"))))  # never the same ad
    except Exception:  # such as a string that is not UTF-8
        return None
    return found if type(found) in (bool, int, float, str) else None


def value(ad: AdText, expression: str) -> Any:  # noqa: ANN401
    """With no other ad."""
    if (text := ad.get(expression, "")).isdecimal():
        return int(text)
    if (plain := _WORDS.get(text, clauses.string(text))) is not None:
        return plain
    read = _closure(clauses.names(expression), ad, {})
    return _evaluated(expression, _pairs(ad, read), ())


def part_of(ad: AdText, names: Iterable[str]) -> AdText:
    """These attributes, and every other that they refer to."""
    return dict(_pairs(ad, _closure(frozenset(names), ad, {})))


def _pairs(ad: AdText, read: Iterable[str]) -> _Pairs:
    return tuple([(name, ad[name]) for name in read if name in ad])


def _closure(start: frozenset[str], job: AdText, of_slots: dict[str, set[str]]) -> tuple[str, ...]:
    found, waiting = set(start), list(start)
    while waiting:
        name = waiting.pop()
        more = clauses.names(job.get(name, "")).union(of_slots.get(name, ())) - found
        found |= more
        waiting += more
    return tuple(sorted(found))


def as_set(indexes: Sequence[int]) -> int:
    """They must ascend."""
    return _bits(indexes) << indexes[0] if indexes else 0


def _bits(indexes: Sequence[int]) -> int:
    bits = bytearray((indexes[-1] - indexes[0]) // 8 + 1)
    for index in indexes:
        bits[(index - indexes[0]) >> 3] |= 1 << ((index - indexes[0]) & 7)
    return int.from_bytes(bits, "little")


def members(slots: int) -> Iterator[int]:
    return (found.start() for found in re.finditer("1", f"{slots:b}"[::-1]))


class _Alike(NamedTuple):
    """Slots that agree in what a clause reads. Their set is kept shifted, or 50,000 of these would fill the memory."""

    ad: _Pairs
    first: int
    bits: int

    @property
    def slots(self) -> int:
        return self.bits << self.first


class _Ladder:
    """Slots that differ in one attribute alone, in its order."""

    def __init__(self, rungs: list[tuple[Any, _Alike]]) -> None:
        rungs.sort(key=lambda rung: rung[0])
        self.values, self.rungs = [rung[0] for rung in rungs], [rung[1] for rung in rungs]
        strides = (_union(self.rungs[start : start + _STRIDE]) for start in range(0, len(rungs), _STRIDE))
        self._below = [0, *accumulate(strides, or_)]

    def around(self, bound: Any) -> Iterator[tuple[_Pairs, int]]:  # noqa: ANN401
        """An example of each run of slots that must compare alike with the bound."""
        start = end = 0
        if bound is not None and isinstance(bound, str) == isinstance(self.values[0], str):
            bound = bound.lower() if isinstance(bound, str) else bound
            start, end = bisect_left(self.values, bound), bisect_right(self.values, bound)
        if start:
            yield self.rungs[0].ad, self._first(start)
        yield from ((rung.ad, rung.slots) for rung in self.rungs[start:end])
        if end < len(self.rungs):
            yield self.rungs[-1].ad, self._below[-1] ^ self._first(end)

    def _first(self, count: int) -> int:
        return self._below[count // _STRIDE] | _union(self.rungs[count - count % _STRIDE : count])


def _union(groups: Iterable[_Alike]) -> int:
    slots = 0
    for group in groups:
        slots |= group.slots
    return slots


class _Operand:
    """An expression that is evaluated in the job, or else in each of some slots, which may spell its literals anew."""

    def __init__(self, spellings: dict[str, Sequence[int]], is_the_slots: bool) -> None:
        self.spellings, self.is_the_slots = spellings, is_the_slots
        self.names = clauses.names(next(iter(spellings)))
        self.true: dict[_Pairs, int] = {}  # by what it reads of the job


class _Clause:
    """One clause of a job, or the like clauses of many slots: each machine's START may name another owner."""

    def __init__(self, spellings: Mapping[str, Sequence[int]], is_the_slots: bool) -> None:
        self.spellings, self.text = spellings, next(iter(spellings))
        self.names, self.is_the_slots = clauses.names(self.text), is_the_slots
        self.slots = as_set(sorted(chain(*spellings.values()))) if is_the_slots else 0
        self.tests: dict[_Pairs, Test] = {}
        count = len(clauses.operands(self.text, "||"))
        self.operands = [self._operand(place, "{}") for place in range(count)]
        self.errors = [self._operand(place, "isError(({}) || false)") for place in range(count - 1)]

    def _operand(self, place: int, form: str) -> _Operand:
        parts: dict[str, list[Sequence[int]]] = {}
        for text, indexes in self.spellings.items():
            parts.setdefault(form.format(clauses.operands(text, "||")[place]), []).append(indexes)
        merged = {text: each[0] if len(each) == 1 else sorted(chain(*each)) for text, each in parts.items()}
        return _Operand(merged, self.is_the_slots)


class Test(NamedTuple):
    clause: str
    passing: int  # a slot's own clause is passed by every slot that does not have it
    is_the_slots: bool
    reads_the_job: bool
    spellings: Mapping[str, Sequence[int]]

    def clause_of(self, slot: int) -> str:
        return next(text for text, indexes in self.spellings.items() if slot in indexes)


class Slots:
    def __init__(self, ads: Sequence[AdText]) -> None:
        self.ads, self.all = ads, (1 << len(ads)) - 1
        self._reads: dict[str, set[str]] = {}
        for name, text in {pair for ad in ads for pair in ad.items()}:
            self._reads.setdefault(name, set()).update(clauses.names(text))
        alike: dict[tuple[str, int], dict[str, list[int]]] = {}
        for index, ad in enumerate(ads):
            forms: list[str] = []
            for clause in _own_clauses(ad.get("requirements", "false"), ad, 4):
                forms.append(form := clauses.without_literals(clause))
                alike.setdefault((form, forms.count(form)), {}).setdefault(clause, []).append(index)
        self._of_slots = [_Clause(spellings, is_the_slots=True) for spellings in alike.values()]
        self._of_jobs: dict[str, _Clause] = {}
        self._groups: dict[object, tuple[list[_Ladder], list[_Alike]]] = {}
        self._closures: dict[frozenset[str], tuple[str, ...]] = {}

    def defines(self, name: str) -> bool:
        return name in self._reads

    def tests(self, job: AdText) -> list[Test]:
        """The clauses of the job's Requirements, and then of the slots'. A slot matches if it passes them all."""
        own = dict.fromkeys(clauses.operands(job.get("requirements", "undefined"), "&&"))
        leading = _leading(job)
        return [self._test(clause, job, leading) for clause in (*map(self._of_a_job, own), *self._of_slots)]

    def passing(self, clause: str, job: AdText) -> int:
        """If the job required it."""
        return self._test(self._of_a_job(clause), job, _leading(job)).passing

    def _of_a_job(self, text: str) -> _Clause:
        if text not in self._of_jobs:
            self._of_jobs[text] = _Clause({text: range(len(self.ads))}, is_the_slots=False)
        return self._of_jobs[text]

    def _read(self, mentioned: frozenset[str], job: AdText, leading: set[str]) -> tuple[str, ...]:
        """`leading` has the job's attributes that mention others. Most clauses read none of them."""
        if mentioned not in self._closures:
            self._closures[mentioned] = _closure(mentioned, {}, self._reads)
        read = self._closures[mentioned]
        return read if leading.isdisjoint(read) else _closure(mentioned, job, self._reads)

    def _test(self, clause: _Clause, job: AdText, leading: set[str]) -> Test:
        read = self._read(clause.names, job, leading)
        if (key := _pairs(job, read)) not in clause.tests:
            passing = self._true(clause.operands[-1], job, leading)
            for operand, error in reversed(list(zip(clause.operands, clause.errors))):
                if passing & ~(true := self._true(operand, job, leading)):  # error || true is an error
                    passing &= ~self._true(error, job, leading)
                passing |= true
            if clause.is_the_slots:
                passing |= self.all ^ clause.slots
            reads_the_job = not clause.is_the_slots or not all(map(self.defines, read))
            clause.tests[key] = Test(clause.text, passing, clause.is_the_slots, reads_the_job, clause.spellings)
        return clause.tests[key]

    def _true(self, operand: _Operand, job: AdText, leading: set[str]) -> int:
        read = self._read(operand.names, job, leading)
        if (of_job := _pairs(job, read)) in operand.true:
            return operand.true[of_job]

        def evaluated(text: str, slot: _Pairs) -> Any:  # noqa: ANN401
            return _evaluated(text, slot, of_job) if operand.is_the_slots else _evaluated(text, of_job, slot)

        slots, of_slots = 0, tuple(filter(self.defines, read))
        for text, indexes in operand.spellings.items():
            attribute, bound = self._compared(text, job, operand.is_the_slots)
            ladders, rest = self._grouped(indexes, of_slots, attribute)
            test = f"({text}) && true"
            for ladder in ladders:
                for example, run in ladder.around(evaluated(bound, ladder.rungs[0].ad)):
                    slots |= run if evaluated(test, example) else 0
            slots |= _union(group for group in rest if evaluated(test, group.ad))
        operand.true[of_job] = slots
        return slots

    def _compared(self, expression: str, job: AdText, is_the_slots: bool) -> tuple[str | None, str]:
        """The slot's attribute and the bound, if the expression compares one with a bound that does not read it."""
        left, _, right = clauses.comparison(expression) or ("", "", "")
        for side, bound in ((left, right), (right, left)):
            name = side.lower().removeprefix("my." if is_the_slots else "target.")
            is_in_slot = self.defines(name) and (is_the_slots or name not in job or name != side.lower())
            if is_in_slot and name not in _closure(clauses.names(bound), job, self._reads):
                return name, bound
        return None, ""

    def _grouped(
        self, indexes: Sequence[int], read: tuple[str, ...], attribute: str | None
    ) -> tuple[list[_Ladder], list[_Alike]]:
        key = indexes if isinstance(indexes, range) else id(indexes), read, attribute
        if key not in self._groups:
            alike: dict[_Pairs, list[int]] = {}
            for index in indexes:
                alike.setdefault(_pairs(self.ads[index], read), []).append(index)
            groups = [_Alike(ad, each[0], _bits(each)) for ad, each in alike.items()]
            self._groups[key] = _ladders(groups, attribute) if attribute else ([], groups)
        return self._groups[key]


def _leading(job: AdText) -> set[str]:
    return {name for name, text in job.items() if clauses.names(text)}


def _ladders(groups: list[_Alike], attribute: str) -> tuple[list[_Ladder], list[_Alike]]:
    """The groups in which the attribute is a number or a plain string, and then the others."""
    rungs: dict[object, list[tuple[Any, _Alike]]] = {}
    rest = []
    for group in groups:
        text = dict(group.ad).get(attribute, "")
        height = text[1:-1].lower() if re.fullmatch(r'"[^"\\]*"', text) else clauses.number(text)
        if height is None:
            rest.append(group)
        else:
            others = tuple(pair for pair in group.ad if pair[0] != attribute)
            rungs.setdefault((type(height), others), []).append((height, group))
    return [_Ladder(each) for each in rungs.values()], rest


def _own_clauses(expression: str, ad: AdText, depth: int) -> Iterator[str]:
    """START and WithinResourceLimits are taken apart too."""
    for clause in clauses.operands(expression, "&&"):
        inner = ad.get(clause.lower().removeprefix("my."), "") if len(clause) < 40 else ""
        if depth and inner:
            yield from _own_clauses(inner, ad, depth - 1)
        elif clause != "true":
            yield clause
