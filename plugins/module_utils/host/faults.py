"""Go on after a fault, so that one run names them all."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ..condor.syntax import InputError
from ..host.processes import HostError


class Faults(list[str]):
    @contextmanager
    def gathered(self) -> Iterator[None]:
        try:
            yield
        except (HostError, InputError) as error:
            self.extend(line for line in str(error).splitlines() if line not in self)

    def raise_any(self) -> None:
        """One to a line."""
        if self:
            raise HostError("\n".join(self))
