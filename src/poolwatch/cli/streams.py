"""Standard output that is written whole, or else fails the command."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Output(io.FileIO):
    """It keeps its first failure, which argparse would swallow, and then takes no more."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:  # noqa: ANN401
        if self.failure:
            return len(data)
        try:
            return os.write(self.fileno(), data)
        except OSError as error:
            self.failure = OSError(error.errno, f"{error.strerror}, so it is not whole", "standard output")
            raise self.failure from None


@contextmanager
def checked() -> Iterator[None]:
    """With PYTHONUNBUFFERED, Python's own stream drops the rest of a write that a full disk has cut short."""
    given = sys.stdout
    if given is not sys.__stdout__:  # the caller's own
        yield
        return
    # Where a stream is closed, print would drop the output, or put the errors into it.
    output = _Output(given.fileno() if given else os.open(os.devnull, os.O_RDONLY), "w", closefd=False)
    sys.stderr = sys.stderr or io.StringIO()
    is_prompt = output.isatty() or getattr(given, "write_through", False)
    sys.stdout = stream = io.TextIOWrapper(
        io.BufferedWriter(output), getattr(given, "encoding", None), "backslashreplace", line_buffering=is_prompt
    )
    try:
        yield
    finally:
        sys.stdout = given
        stream.close()
        if output.failure:
            raise output.failure
