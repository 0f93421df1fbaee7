"""Failures that are told to the user in a line, with no traceback."""


class PoolwatchError(Exception):
    """The message names the cause and, where there is one, the fix. `kind` is for scripts."""

    kind = "program_failed"


class CollectorUnreachableError(PoolwatchError):
    kind = "collector_unreachable"


class RefusedError(PoolwatchError):
    kind = "refused"
