"""SLOT_WEIGHT: the unit in which the negotiator counts use, quotas and ceilings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from poolwatch.condor import clauses
from poolwatch.condor.clauses import AdText


class Weight(NamedTuple):
    expression: str = "Cpus"

    @classmethod
    def commonest(cls, slots: Iterable[AdText]) -> Weight:
        counted = Counter(slot["slotweight"] for slot in slots if "slotweight" in slot)
        return cls(clauses.readable(counted.most_common(1)[0][0])) if counted else cls()

    @property
    def is_cores(self) -> bool:
        return self.expression.lower() in ("cpus", "my.cpus")

    def of(self, amount: float) -> str:
        figure = f"{round(amount, 1):,.10g}"
        return f"{figure} {'core' if self.is_cores else 'unit'}{'s' * (figure != '1')}" + (
            "" if self.is_cores else " of slot weight"
        )
