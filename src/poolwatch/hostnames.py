"""Host names as people and programs write them: short or long, in any letter case."""

from __future__ import annotations

import re


def short(host: str) -> str:
    """An IP address stays whole."""
    return host if re.fullmatch(r"[0-9.]+", host) else host.lower().partition(".")[0]


def same_host(one: str, other: str) -> bool:
    """A short name is any long name's. Two long names must agree."""
    one, other = one.lower().rstrip("."), other.lower().rstrip(".")
    return one == other or short(one) == other or one == short(other)


def pattern(given: object) -> str:
    """One regular expression from one or several, in a list or typed as "a, b". ValueError if it is none."""
    items = map(str, given if isinstance(given, list) else [given])
    # A comma inside brackets is the expression's own.
    either = "|".join(part for item in items for part in re.split(r"[\s,]+(?![^][{}]*[]}])", item) if part)
    try:
        return re.compile(either).pattern
    except (re.error, OverflowError) as error:
        raise ValueError(f"it is not a regular expression: {error}") from error
