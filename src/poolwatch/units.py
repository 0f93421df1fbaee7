"""Sizes and times, spelt briefly."""

from __future__ import annotations

import time


def size(byte_count: float | None) -> str:
    """In powers of 1024, as HTCondor counts."""
    if byte_count is None:
        return "?"
    for unit in "BKMGTP":
        if byte_count < 999.5 or unit == "P":
            break
        byte_count /= 1024
    return f"{byte_count:.1f}".removesuffix(".0") + unit if byte_count < 10 else f"{byte_count:.0f}{unit}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "?"
    minutes, hours, days = (round(seconds) // unit for unit in (60, 3600, 86400))
    if days:
        return f"{days}d{hours % 24:02}h"
    if hours:
        return f"{hours}h{minutes % 60:02}m"
    return f"{minutes}m" if minutes >= 2 else f"{round(seconds)}s"


def when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(min(max(moment, 0), 1e11)))
