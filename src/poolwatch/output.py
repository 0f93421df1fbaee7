"""Tables and JSON."""

from __future__ import annotations

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Sequence

_WIDEST = 110


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def printable(text: str) -> str:
    """Text from ads is not ours: it must not drive the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def wrapped(text: str) -> list[str]:
    """An indented paragraph."""
    width = max(min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST), 40)
    return textwrap.wrap(
        printable(text),
        width,
        initial_indent="  ",
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


class Figure(str):
    """Text that a table sets to the right, as it does a number."""


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Numbers are set to the right, and what is unknown is a question mark."""
    cells = [list(headings), *([printable("?" if cell is None else str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    is_text = [any(type(row[index]) is str for row in rows) for index in range(len(headings))]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if text else cell.rjust(width) for cell, width, text in zip(row, widths, is_text)
        ).rstrip()
        for row in cells
    )
