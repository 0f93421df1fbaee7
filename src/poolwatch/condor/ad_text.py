"""Evaluate in an ad that is given as text, with HTCondor's own library."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from poolwatch.condor.bindings import classad2

_NAME = re.compile(r"[A-Za-z_]\w*")


@lru_cache(maxsize=1024)
def _parsed(expression: str) -> Any:  # noqa: ANN401
    try:
        return classad2.ExprTree(expression)
    except Exception as error:  # its type differs between versions
        raise ValueError(expression) from error


def evaluated(text: str, expression: str) -> object:
    """Only the lines that it refers to are parsed. ValueError if one of them is no expression."""
    lines = {name.strip().lower(): value for name, _, value in (line.partition("=") for line in text.split("\n"))}
    ad, waiting = classad2.ClassAd(), _NAME.findall(expression)
    while waiting:
        name = waiting.pop()
        if (value := lines.pop(name.lower(), None)) is not None:
            ad[name] = _parsed(re.sub(r'\\(?!")', r"\\\\", value))  # an ad's text escapes only quotes
            waiting += _NAME.findall(value)
    tree = _parsed(expression)
    try:
        result = tree.eval(ad)
    except Exception:  # as for an attribute that refers to itself; the type differs between versions
        return None
    return result if type(result) in (bool, int, float, str) else None
