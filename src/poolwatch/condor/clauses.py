"""Take apart ads and expressions as HTCondor unparses them, in its new syntax. Nothing here evaluates."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache

from poolwatch.condor import tools

# Each attribute's text, by its name in lower case.
AdText = dict[str, str]

_ESCAPE = re.compile(r"\\([0-7]{1,3}|.)")
_ESCAPED = dict(zip("abfnrtv", "\a\b\f\n\r\t\v"))
_STRING = r'"(?:[^"\\]|\\.)*"' + r"|'(?:[^'\\]|\\.)*'"
_TOKEN = re.compile(rf"{_STRING}|[][(){{}}\"']")
_NAME = re.compile(rf"{_STRING}|\b([A-Za-z_]\w*)\b(?!\()")
_LITERAL = re.compile(rf"{_STRING}|\b\d[\d.]*(E[+-]\d+)?")
_REAL = re.compile(rf"{_STRING}|\b(\d\.\d+E[+-]\d+)")
_KEYWORDS = {"", "true", "false", "undefined", "error", "is", "isnt", "my", "self", "parent", "currenttime"}
_COMPARISON = re.compile(r" ([<>]=?|[=!]=|=[?!]=|is|isnt) ")
_LOOSER_THAN_COMPARISON = re.compile(r" (&&?|\|\|?|\^|\?:?) ")

# One argument of a command may have 128 KiB.
_LONGEST_PROJECTION = 100_000


def _outline(text: str) -> str | None:
    """The same length, with what is inside strings and brackets blanked. None if one of them is left open."""
    parts, depth, done = [], 0, 0
    for token in _TOKEN.finditer(text):
        if token[0] in "\"'":
            return None
        if not depth:
            parts.append(text[done : token.start()])
            done = token.start()
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if not depth:
            parts.append(token[0][-1].rjust(token.end() - done, "#"))
            done = token.end()
    return None if depth else "".join(parts) + text[done:]


@lru_cache(maxsize=2**14)
def operands(expression: str, operator: str) -> tuple[str, ...]:
    """Of && or of ||, through any parentheses. An expression of another kind is its own only operand."""
    outline = _outline(expression) or ""
    if expression.startswith("(") and outline.lstrip("#") == ")":
        return operands(expression[1:-1].strip(), operator)
    cuts = [found.start() for found in re.finditer(re.escape(f" {operator} "), outline)]
    if not cuts or re.search(r" \?:? ", outline) or (operator == "&&" and " || " in outline):
        return (expression,)
    parts = (expression[start + 4 : end] for start, end in zip([-4, *cuts], [*cuts, len(expression)]))
    return tuple(operand for part in parts for operand in operands(part, operator))


@lru_cache(maxsize=2**14)
def comparison(expression: str) -> tuple[str, str, str] | None:
    """Its left side, operator and right side."""
    outline = _outline(expression) or ""
    found = list(_COMPARISON.finditer(outline))
    if len(found) != 1 or _LOOSER_THAN_COMPARISON.search(outline):
        return None
    return expression[: found[0].start()], found[0][1], expression[found[0].end() :]


@lru_cache(maxsize=2**14)
def spelt_names(expression: str) -> tuple[str, ...]:
    """The attributes that it mentions, in either ad. TARGET counts as one."""
    return tuple(name for name in dict.fromkeys(_NAME.findall(expression)) if name.lower() not in _KEYWORDS)


@lru_cache(maxsize=2**14)
def names(expression: str) -> frozenset[str]:
    return frozenset(name.lower() for name in spelt_names(expression))


@lru_cache(maxsize=2**14)
def without_literals(expression: str) -> str:
    return _LITERAL.sub("_", expression)


def readable(expression: str) -> str:
    """With 8.2 for 8.199999999999999E+00, which is how HTCondor unparses it."""
    return _REAL.sub(lambda real: repr(float(f"{float(real[1]):.15g}")) if real[1] else real[0], expression)


def number(text: str | None) -> float | None:
    return float(text) if text and re.fullmatch(r"-?\d+(\.\d+)?(E[+-]\d+)?", text) else None


def string(text: str | None) -> str | None:
    return _ESCAPE.sub(_unescaped, text[1:-1]) if text and text[0] == '"' and re.fullmatch(_STRING, text) else None


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 8)) if escape[1][0] in "01234567" else _ESCAPED.get(escape[1], escape[1])


@lru_cache(maxsize=2**14)
def _attribute(piece: str) -> tuple[str, str] | None:
    name, _, text = piece.partition(" = ")
    is_whole = not _TOKEN.search(piece) or _outline(piece) is not None
    return (sys.intern(name.lower()), text) if is_whole else None


def attributes(ad: str) -> AdText:
    """From `[ A = 1; B = "x" ]`."""
    found, unfinished = {}, ""
    for piece in ad.strip()[1:-1].strip().split("; "):
        if pair := _attribute(unfinished + piece):
            found[pair[0]], unfinished = pair[1], ""
        else:
            unfinished += piece + "; "
    return found


def ads_with(command: Sequence[str], wanted: Sequence[str], timeout: float) -> Iterator[AdText]:
    """These attributes of each ad, unevaluated, and every other that they refer to.

    A daemon adds the latter to any projection. -long would leave them out again, so the ad prints itself.
    """
    listed = ",".join(name for name in dict.fromkeys(wanted) if name.lower() != "target")
    if len(listed) > _LONGEST_PROJECTION:
        raise tools.ToolError("the jobs and slots refer to too many attributes: select fewer jobs")
    printed = tools.output([*command, "-af:t", f"size({{{listed}}})", "string(MY)"], timeout)
    return (attributes(line[1]) for line in re.finditer(r"^\d+\t(\[.*\])$", printed, re.MULTILINE))
