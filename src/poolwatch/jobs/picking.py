"""Pick attributes out of an ad's text, several times as fast as HTCondor parses it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import repeat
from math import hypot
from operator import itemgetter
from typing import NamedTuple

from poolwatch.errors import PoolwatchError

# Each attribute's text, by its name as the picker was given it.
Ad = dict[str, str]

# In place of an attribute that an ad lacks. As a number it is negative, and so unknown.
ABSENT = "-1.0e0"

_START_OF_A_LINE = re.compile(r"\n(\w+ = )", re.ASCII)
_LOOK_EVERY, _MOST_LAYOUTS, _MOST_ALIKE = 20, 2000, 12
_IDENTITY = ("ClusterId", "ProcId", "GlobalJobId")
LARGEST = 1e15


class DamagedError(ValueError):
    """The record is cut short, joined to another, or holds what no job could."""


class _Layout(NamedTuple):
    match: Callable[[str], re.Match[str] | None]
    in_order: Callable[[tuple[str, ...]], tuple[str, ...]]


class Picker:
    """The text has a line end before each line. Of an attribute that is repeated, the last value counts.

    The jobs of a history have few layouts, that is, sequences of attributes. One that recurs gets a pattern of its own.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._spelling = {name.lower(): name for name in reversed(list(names))}
        self.names = list(reversed(self._spelling.values()))
        self._find = re.compile(rf"\n({_any_of(sorted(self._spelling))}) *= *(.*)", re.IGNORECASE).findall
        self._beginnings = {f"{name} "[:length] for name in self._spelling for length in range(len(name) + 2)}
        self._layouts: dict[int, list[_Layout]] = {}  # by their number of lines
        self._last = _Layout(lambda _: None, tuple)
        self._misses, self._seen = 0, set[int]()

    def spelt(self, name: str) -> str:
        return self._spelling[name.lower()]

    def pick(self, text: str) -> Ad:
        return self.as_ad(self.values(text))

    def as_ad(self, values: Sequence[str]) -> Ad:
        return {name: value for name, value in zip(self.names, values) if value is not ABSENT}

    def values(self, text: str) -> tuple[str, ...]:
        """In the order of `names`. Raises DamagedError."""
        layout = self._last
        if not (found := layout.match(text)):
            for layout in self._layouts.get(text.count("\n"), ()):
                if found := layout.match(text):
                    self._last = layout
                    break
            else:
                return self._of_any_layout(text)
        return layout.in_order(found.groups(ABSENT))

    def _of_any_layout(self, text: str) -> tuple[str, ...]:
        pairs = [(self._spelling.get(name.lower(), name), value.rstrip()) for name, value in self._find(text)]
        ad = dict(pairs)
        self._misses += 1
        if len(ad) == len(pairs) and self._misses % _LOOK_EVERY == 0 and len(self._seen) < _MOST_LAYOUTS:
            self._learn(text)
        elif len(ad) < len(pairs) and any(name in _IDENTITY and value != ad[name] for name, value in pairs):
            raise DamagedError
        return tuple(map(ad.get, self.names, repeat(ABSENT)))

    def _learn(self, text: str) -> None:
        """Of a line that is not wanted, the pattern has just enough to prove that."""
        starts = tuple(_START_OF_A_LINE.findall(text))
        is_new = hash(starts) not in self._seen
        self._seen.add(hash(starts))
        alike = self._layouts.setdefault(len(starts), [])
        if is_new or len(alike) >= _MOST_ALIKE or len(starts) != text.count("\n") or " \n" in text:
            return
        parts, groups = [".*"], dict[str, int]()
        for start in starts:
            if name := self._spelling.get(start[:-3].lower()):
                groups[name] = len(groups)
                parts.append(f"{start}(.*)" if name != "JobStatus" else rf"{start}(\d+)")
            else:
                proof = next(start[:n] for n in range(len(start) + 1) if start[:n].lower() not in self._beginnings)
                parts.append(f"{proof}.*")
        in_order = itemgetter(*(groups.get(name, len(groups)) for name in self.names))
        alike.append(_Layout(re.compile("\n".join(parts) + r"(\0)?").fullmatch, in_order))


def _any_of(names: Sequence[str]) -> str:
    """A pattern in which names share their beginnings, so that most lines fail at their first letter or two."""
    branches: dict[str, list[str]] = {}
    for name in names:
        branches.setdefault(name[:1], []).append(name[1:])
    parts = [first + _any_of(rests) if first else "" for first, rests in branches.items()]
    return parts[0] if len(parts) == 1 else f"(?:{'|'.join(parts)})"


def numbers(ad: Ad, names: Sequence[str], text: str) -> list[float]:
    """What is unknown is negative. An expression is evaluated in the whole text."""
    found = [_number(ad.get(name, ABSENT), name, text) for name in names]
    if not hypot(*found) < LARGEST:
        raise DamagedError
    return found


def _number(value: str, name: str, text: str) -> float:
    try:
        return float(value)
    except ValueError:
        return -1 if value == "undefined" else _evaluated(name, text)


def _evaluated(name: str, text: str) -> float:
    try:
        from poolwatch.condor import ad_text
    except PoolwatchError:  # without the bindings it is unknown
        return -1
    try:
        value = ad_text.evaluated(text, name)
    except ValueError as error:
        raise DamagedError from error
    return value if isinstance(value, (int, float)) else -1


@lru_cache(maxsize=4096)
def unquoted(value: str | None) -> str | None:
    if not value or value[0] != '"':
        return None
    return value.rstrip()[1:-1].replace('\\"', '"')  # a history escapes nothing else
