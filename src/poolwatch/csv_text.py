"""CSV in which users' text stays text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable

# What drives a terminal: control characters but for a tab and a line feed, and those that turn text around.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    text = "; ".join(value) if isinstance(value, (list, tuple)) else value
    if not isinstance(text, str):
        return text
    text = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t")) else text


def line(cells: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(map(_cell, cells))
    return text.getvalue()
