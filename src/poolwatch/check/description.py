"""Make a copy of a submit description that condor_submit can try quickly, and that runs no command."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from poolwatch.condor import matching

MOST_JOBS, LARGEST_FILE = 1000, 2**26

# In place of the items of a queue statement that was not run.
UNKNOWN = "POOLWATCH-UNKNOWN"

_DEEPEST = 10
_ASSIGNMENT = re.compile(r"([+\w.]+)\s*=\s*(.*)", re.DOTALL)
_HERE_TEXT = re.compile(r"([+\w.]+)\s*@=\s*(\w+)")
_INCLUDE = re.compile(r"@?include\b([^:=]*):\s*(.*)", re.IGNORECASE | re.DOTALL)
_QUEUE = re.compile(r"(?:queue|iter(?:a|at|ate)?)(?:\s+(?!=)(.*))?", re.IGNORECASE | re.DOTALL)
_FOR_EACH = re.compile(
    r"(?P<count>.*?)\s*(?P<names>(?:\b[A-Za-z_][\w.]*[\s,]*?)*?)\s*\b(?P<how>in|from|matching)\b"
    r"(?P<only>\s+(?:files|dirs|any|table)\b)?\s*(?:\[(?P<slice>[-\d:\s]*)\])?\s*(?P<items>.*)",
    re.IGNORECASE | re.DOTALL,
)
_MACRO = re.compile(r"\$(ENV)?\(([\w.]+)(?::([^()$]*))?\)")
_LONGEST_HEAD = 300  # of a queue statement, before its items


def lines_of(path: Path) -> list[str]:
    """Byte for byte, since condor_submit is to judge what it would really get."""
    if path.stat().st_size > LARGEST_FILE:
        raise OSError(0, f"it is over the limit of {LARGEST_FILE >> 20} MiB", str(path))
    return path.read_bytes().decode(errors="surrogateescape").split("\n")


@dataclass
class Description:
    directory: Path
    lines: list[str] = field(default_factory=list)
    values: dict[str, list[str]] = field(default_factory=dict)  # all that each name was given, by it in lower case
    jobs: int | None = 0  # None where only condor_submit or a command could tell
    statements: int = 0  # that queue jobs
    is_cut: bool = False
    skipped: list[str] = field(default_factory=list)  # the statements that would run a command, or might
    lacks_settings: bool = False  # one of those is an include

    def assign(self, line: str) -> None:
        if found := _ASSIGNMENT.fullmatch(line.strip()):
            self.values.setdefault(found[1].lower(), []).append(found[2])

    def leave_out(self, names: Collection[str]) -> None:
        """Each becomes a macro that nothing uses. An empty request would crash condor_submit."""
        self.lines = [
            f"unused_{line.strip()}" if line.partition("=")[0].strip().lower() in names else line for line in self.lines
        ]

    def expanded(self, text: str) -> str | None:
        """None unless each macro is plain and has had one value."""
        for _ in range(_DEEPEST):
            text = _MACRO.sub(self._value, text)[: 2**16] if "$" in text else text
        return None if "$" in text else text

    def _value(self, macro: re.Match[str]) -> str:
        if macro[1]:
            return os.environ.get(macro[2], macro[3] or "")
        given = set(self.values.get(macro[2].lower(), [macro[3]] if macro[3] is not None else []))
        return given.pop() if len(given) == 1 else "$"

    def _may_run(self, text: str) -> bool:
        """A source that ends in a bar is a command. Any macro that the text can reach might bring the bar."""
        reached, waiting = set[str](), [text]
        while waiting:
            if "|" in (text := waiting.pop()):
                return True
            words = set(re.findall(r"[\w.]+", text)) if "$" in text else set()
            words |= {*self.values, *os.environ} if re.search(r"\$\w*\([^)]*\$", text) else set()  # a name is made
            for word in words - reached:
                waiting += [*self.values.get(word.lower(), ()), *[os.environ.get(word, "")] * ("ENV" in text.upper())]
            reached |= words
        return False

    def read(self, lines: Iterable[str], depth: int = 0) -> None:
        rest = iter(lines)
        for raw, line in _statements(rest):
            if found := _INCLUDE.fullmatch(line):
                self._include(line, found[1].lower().split(), found[2], depth)
            elif found := _QUEUE.fullmatch(line):
                self._queue(line, found[1] or "", rest)
            elif found := _HERE_TEXT.fullmatch(line):
                text = list(_until(rest, f"@{found[2]}"))
                self.values.setdefault(found[1].lower(), []).append("\n".join(text))
                self.lines += [*raw, *text]
            else:
                self.assign(line)
                self.lines += raw

    def _include(self, line: str, options: list[str], source: str, depth: int) -> None:
        name = None if self._may_run(source) or {"command", "output"} & {*options} else self.expanded(source)
        if name is None or depth > _DEEPEST:
            self.skipped.append(line)
            self.lacks_settings = True
            self.lines.append("")
            return
        try:
            self.read(lines_of(self.directory / name.strip()), depth + 1)
        except (OSError, ValueError):
            self.lines.append("" if options else f"error : the included file {name} cannot be read")

    def _queue(self, line: str, arguments: str, rest: Iterator[str]) -> None:
        found = _FOR_EACH.fullmatch(arguments[:_LONGEST_HEAD])
        items = arguments[found.start("items") :] if found else ""
        listed = [items[1:], *_until(rest, ")")] if items.startswith("(") and not items.endswith(")") else [items[1:]]
        is_inline = items.startswith("(")
        if self._may_run(arguments[: -len(items)] if is_inline else arguments):
            names = re.findall(r"[\w.]+", found["names"]) if found else []
            self.skipped.append(line)
            self.lines += [*(f"{name} = {UNKNOWN}" for name in (*names, "Item")), "queue"]
            self.jobs = None
            return
        count = self._count(found["count"] if found else arguments)
        chosen = self._chosen(found, "\n".join(listed)[:-1] if is_inline else None, items) if found else range(1)
        self.statements += 1
        if count is None or chosen is None:
            self.jobs = None
            if self._is_a_figure(arguments):
                self.is_cut, line = True, f"queue ({arguments}) > {MOST_JOBS} ? {MOST_JOBS} : ({arguments})"
        else:
            self.jobs = None if self.jobs is None else self.jobs + count * len(chosen)
            if self.statements > MOST_JOBS:
                self.is_cut, line, listed = True, "", []
            elif count * len(chosen) > MOST_JOBS:
                self.is_cut, first = True, chosen[: max(MOST_JOBS // count, 1)]
                head = f"{found['names']} {found['how']}{found['only'] or ''}" if found else ""
                cut = f" {head} [{first.start}:{first.stop}:{first.step}] {items}" if found else ""
                line = f"queue {min(count, MOST_JOBS)}{cut}"
        self.lines += [line, *listed[1:]]

    def _is_a_figure(self, text: str) -> bool:
        """Though only condor_submit can tell which."""
        given = self.values.get(found[1].lower(), []) if (found := re.fullmatch(r"\$\((\w+)\)", text)) else []
        return bool(
            re.fullmatch(r"\$(RANDOM_INTEGER|INT)\([^()]*\)", text) or (given and all(map(str.isdecimal, given)))
        )

    def _count(self, expression: str) -> int | None:
        text = self.expanded(expression.strip() or "1")
        count = matching.value({}, text) if text else None
        return count if type(count) is int and count >= 0 else None

    def _chosen(self, found: Mapping[str, str] | re.Match[str], inline: str | None, items: str) -> range | None:
        """The places of the items that make jobs."""
        how, text = found["how"].lower(), self.expanded(items) if inline is None else inline
        if text is None or "table" in (found["only"] or "").lower():
            return None
        try:
            rows = lines_of(self.directory / text.strip()) if how == "from" and inline is None else text.split("\n")
            bounds = [int(each) if each.strip() else None for each in (found["slice"] or ":").split(":")]
            wanted = slice(*bounds) if len(bounds) > 1 and (bounds[2:] or [1])[0] != 0 else None
        except (OSError, ValueError, TypeError):
            return None
        rows = [row for row in map(str.strip, rows) if row and not (inline is not None and row.startswith("#"))]
        words = " ".join(rows).replace(",", " ").split()
        count = len(rows if how == "from" else words if how == "in" else self._matching(words, found["only"] or ""))
        return range(count)[wanted] if wanted and (wanted.step or 1) > 0 else None

    def _matching(self, patterns: Iterable[str], only: str) -> set[str]:
        base = glob.escape(str(self.directory))
        paths = {path for each in patterns for path in glob.glob(os.path.join(base, each))}  # noqa: PTH118, PTH207
        kind = {"files": False, "dirs": True}.get(only.strip().lower())
        return {path for path in paths if kind is None or Path(path).is_dir() == kind}


def _statements(lines: Iterator[str]) -> Iterator[tuple[list[str], str]]:
    """Each with the lines that it is written on. A comment does not end a line that is continued."""
    raw, joined = list[str](), ""
    for line in lines:
        raw.append(line)
        if not (text := line.strip()).startswith("#"):
            joined += text.removesuffix("\\")
        if not (text.endswith("\\") or (joined and text.startswith("#"))) or not joined:
            yield raw, joined
            raw, joined = [], ""
    if raw:
        yield raw, joined


def _until(lines: Iterator[str], closing: str) -> Iterator[str]:
    for line in lines:
        yield line.rstrip()
        if line.strip().startswith(closing):
            return
