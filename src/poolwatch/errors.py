"""Failures that are told to the user in a line, with no traceback."""


class PoolwatchError(Exception):
    """The message names the cause and, where there is one, the fix. `kind` is for scripts."""

    kind = "program_failed"
    already_mailed = False


class CollectorUnreachableError(PoolwatchError):
    kind = "collector_unreachable"


class DiskFullError(PoolwatchError):
    """Also over a quota."""


class RefusedError(PoolwatchError):
    kind = "refused"


class GapError(PoolwatchError):
    """The cycle did its work, and the accounts lack some jobs."""

    kind = "gap"


def unparsed_constraint(constraint: str, example: str = "RequestCpus > 1") -> PoolwatchError:
    return PoolwatchError(
        f"the constraint {constraint} does not parse: write a ClassAd expression, such as '{example}'"
    )
