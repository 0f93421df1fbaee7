"""HTCondor's Python bindings, or a plain word about why they are missing."""

import sys

from poolwatch.errors import PoolwatchError

try:
    import classad2
    import htcondor2
except ImportError as error:
    raise PoolwatchError(
        f"{sys.executable} cannot import HTCondor's bindings ({error}): install HTCondor 23.9 or later with them"
    ) from error

__all__ = ["classad2", "htcondor2"]
