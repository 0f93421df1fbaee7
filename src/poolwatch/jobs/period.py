"""The time that an answer covers. A history that has been rotated may not go back as far as was asked."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from typing import Any

_MOST_NAMED = 3


def covered(asked: float, begins: Mapping[str, float]) -> dict[str, Any]:
    """With the keys of the JSON. `begins` has where each schedd's history does, with "" for this host's or a file."""
    short = sorted(
        ((int(moment), name) for name, moment in begins.items() if moment > asked > 0 and name), reverse=True
    )
    return {
        "since": int(max(asked, min(begins.values(), default=0))) if asked else None,
        "complete_since": int(max([asked, *begins.values()])) if asked else None,
        "since_asked": int(asked) or None,
        "short_histories": [{"schedd": name, "since": moment} for moment, name in short],
    }


def minute(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def shortfall(period: Mapping[str, Any]) -> Iterator[str]:
    short = period["short_histories"]
    for each in short[:_MOST_NAMED]:
        yield f"The history of {each['schedd']} goes back only to {minute(each['since'])}."
    if len(short) > _MOST_NAMED:
        yield f"Other schedds whose history is short: {len(short) - _MOST_NAMED}. --json names them."
    if not short and period["since"] != period["since_asked"]:
        yield f"The history goes back only to {minute(period['since'])}."
