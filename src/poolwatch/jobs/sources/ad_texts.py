"""Cut a history, or what -long printed, into the texts of its ads. Each has a line end before each of its lines."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping

_LONGEST_AD = 2**24
_BLANK = re.compile(r"\n[ \t]*(?=\n)")

# Stands for what could not be cut into an ad.
DAMAGED = "\ndamaged"


def of_history(chunks: Iterable[str]) -> Iterator[str]:
    """An ad with no banner after it was cut short."""
    rest = "\n"
    for chunk in chunks:
        text, start, star = rest[-_LONGEST_AD:] + chunk, 0, 0
        while (star := text.find("*", star + 1)) > 0:  # one character is found five times as fast as four
            if text.startswith("\n***", star - 1):
                if "\n" in (ad := text[start : star - 1]):
                    yield ad
                start, star = star + 3, star + 2
        rest = text[start:]
    if rest.partition("\n")[2].strip():
        yield DAMAGED


def of_long(chunks: Iterable[str]) -> Iterator[str]:
    """A last ad with no blank line after it, and far fewer lines than the one before, was cut short."""
    rest, before = "\n", ""
    for chunk in chunks:
        *whole, rest = _BLANK.split(rest[-_LONGEST_AD:] + chunk)
        for before in (ad for ad in whole if ad and not ad.isspace()):
            yield before
    if rest.strip():
        yield DAMAGED if rest.count("\n") < 0.8 * before.count("\n") else rest


def of_values(ad: Mapping[str, object]) -> str:
    """An expression is a string such as /Expr(A + 1)/, as in HTCondor's JSON."""
    return "".join(
        [
            f"\n{name} = {value if type(value) is int else _literal(value)}"
            for name, value in ad.items()
            if value is not None
        ]
    )


def quoted(text: str) -> str:
    """A history escapes only quotes."""
    return '"' + text.replace("\n", " ").replace('"', '\\"') + '"'


def _literal(value: object) -> str:
    """pandas makes floats of whole numbers in a column with gaps, and NaN of the gaps."""
    if isinstance(value, str):
        return value[6:-2].replace("\n", " ") if value.startswith("/Expr(") else quoted(value)
    if isinstance(value, float):
        return "undefined" if math.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, dict):
        return f"[ {'; '.join(f'{name} = {_literal(each)}' for name, each in value.items())} ]"
    if isinstance(value, list):
        return f"{{ {','.join(map(_literal, value))} }}"
    return str(value).lower() if isinstance(value, int) else "undefined"
