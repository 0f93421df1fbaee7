"""What an hour that was allocated costs."""

from __future__ import annotations

import re
from collections.abc import Iterable

from poolwatch.errors import PoolwatchError

_RATE = re.compile(r"\s*(core|gib|gpu(?:\s*:[^=]*[^=\s])?)\s*=\s*(\d{0,9}\.?\d{1,20}(?:e-\d\d?)?)\s*", re.I | re.ASCII)


class Rates(dict[str, float]):
    """By core, gib, gpu or gpu:MODEL, in lower case."""

    @classmethod
    def of(cls, words: Iterable[str]) -> Rates:
        rates = cls()
        for word in words:
            if not (found := _RATE.fullmatch(word)):
                raise PoolwatchError(
                    f"{word!r} is no rate: give one such as core=0.02, gib=0.003, gpu=0.5 or gpu:A100=1.2"
                )
            rates[re.sub(r"\s*:\s*", ":", found[1].lower(), count=1)] = float(found[2])
        return rates

    def of_gpu(self, model: str) -> float | None:
        """A model's rate is for each name that has it as whole words, so that A10 is not the A100.

        None where only other models have a rate.
        """
        named = [name for name in self if name.startswith("gpu:")]
        own = (name for name in named if re.search(rf"(?<![a-z0-9]){re.escape(name[4:])}(?![a-z0-9])", model.lower()))
        return self.get(max(own, key=len, default="gpu"), None if named else 0)
