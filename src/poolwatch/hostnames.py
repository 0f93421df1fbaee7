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
