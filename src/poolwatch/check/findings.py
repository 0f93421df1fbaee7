"""What a check has found, and what it could not look at."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Problem:
    kind: str
    explanation: str  # of the first job that has it
    fix: str
    file: str = ""
    jobs: int = 0


@dataclass
class Findings:
    problems: dict[object, Problem] = field(default_factory=dict)
    unchecked: dict[str, None] = field(default_factory=dict)  # each completes "Not checked:"
    remarks: dict[str, None] = field(default_factory=dict)
    file: str = ""  # the one in hand

    def add(self, kind: str, explanation: str, fix: str, key: object = None, jobs: int = 1) -> None:
        """One file has one problem of a kind and a key, whatever the number of its jobs."""
        problem = Problem(kind, " ".join(explanation.splitlines()), " ".join(fix.splitlines()), self.file)
        self.problems.setdefault((self.file, kind, key), problem).jobs += jobs

    def skip(self, what: str) -> None:
        self.unchecked[what] = None
