"""Jobs in JSON, as HTCondor or pandas writes it, and in CSV with a column for each attribute."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

_LONGEST_OBJECT = 2**20

# pandas by default writes each column as an object, by the rows' numbers.
_BY_COLUMN = re.compile(r'\s*\{\s*"\w+"\s*:\s*\{\s*"\d+"\s*:')
_HEADER = re.compile(r'^.*?(?:([,;\t])[ "]*ClusterId[ "]*(?:\1|$)|^[ "]*ClusterId[ "]*([,;\t]))', re.I | re.MULTILINE)

_WORDS = {"true": True, "false": False, **dict.fromkeys(["", "undefined", "nan", "none", "null", "<na>", "#n/a"])}
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"\d{1,3}([, \xa0\u202f']\d{3})+(\.\d+)?")

# A cell does not show its type.
_ALWAYS_TEXT = re.compile(r"(?i)owner|user|cmd|jobbatchname|acctgroup|accountinggroup|arg.*|.*reason|.*file")
_MAY_BE_AN_EXPRESSION = re.compile(r"(?i)request\w+|memoryusage|requirements|numvacatesbyreason")


def objects_in(chunks: Iterator[str]) -> Iterator[dict[str, Any] | None]:
    """One at a time, since the whole may not fit in memory. None for damage, after which it goes on at the next {."""
    head = next(chunks, "")
    if _BY_COLUMN.match(head):
        yield from _rows_of(head + "".join(chunks))
        return
    decode, text, place = json.JSONDecoder(strict=False).raw_decode, "", 0
    for chunk in chain([head], chunks, [None]):
        text, place = text[place:] + (chunk or ""), 0
        while (begin := text.find("{", place)) >= 0:
            try:
                found, place = decode(text, begin)
            except (ValueError, RecursionError):
                following = re.compile(r"\n *\{|\},\{").search(text, begin)
                if chunk and len(text) - begin < _LONGEST_OBJECT:
                    break
                found, place = None, following.start() if following else len(text)
            yield found


def typed(job: dict[str, Any]) -> dict[str, Any]:
    """A table that was read as text has its numbers in quotes."""
    if not isinstance(job.get("JobStatus"), str):
        return job
    return {name: _value(name, cell.strip(), ",") if isinstance(cell, str) else cell for name, cell in job.items()}


def _rows_of(text: str) -> list[dict[str, Any] | None]:
    try:
        columns = json.loads(text)
        return [{name: cells.get(row) for name, cells in columns.items()} for row in next(iter(columns.values()))]
    except (ValueError, AttributeError, RecursionError):
        return [None]


def header_in(head: str) -> re.Match[str] | None:
    """A title may stand above it."""
    return _HEADER.search(head, 0, 2**15)


def rows_in(header: re.Match[str], chunks: Iterable[str]) -> Iterator[dict[str, Any] | None]:
    """`chunks` follow the text in which the header was found. None for a row that is cut short."""
    delimiter, texts = header[1] or header[2], chain([header.string[header.start() :]], chunks)
    rows = csv.reader((line for text in texts for line in re.findall(r".*\n|.+", text)), delimiter=delimiter)
    try:
        names = [name.strip() for name in next(rows)]
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells) and cells != names:
                named = ((name, cell) for name, cell in zip(names, cells) if name.isidentifier())
                is_whole = len(cells) >= len(names)
                yield {name: _value(name, cell, delimiter) for name, cell in named} if is_whole else None
    except csv.Error:
        yield None


def _value(name: str, cell: str, delimiter: str) -> object:
    """Where semicolons part the cells, a comma is the decimal mark."""
    if _ALWAYS_TEXT.fullmatch(name):
        return None if cell in ("", "undefined") else cell
    digits = cell.replace(".", "").replace(",", ".") if delimiter == ";" and "," in cell else cell
    digits = re.sub(r"[^\d.]", "", digits) if _GROUPED.fullmatch(digits) else digits
    if _NUMBER.fullmatch(digits):
        return float(digits)
    if cell.lower() in _WORDS:
        return _WORDS[cell.lower()]
    return f"/Expr({cell})/" if _MAY_BE_AN_EXPRESSION.fullmatch(name) and not cell.startswith("/Expr(") else cell
