"""Whether a job's program ended badly. With no word of its exit, it is not known to have."""

from __future__ import annotations

from collections.abc import Mapping

ENDED_BADLY = "(ExitBySignal =?= true || (ExitCode != (JobSuccessExitCode ?: 0)) =?= true)"
ATTRIBUTES = ("ExitBySignal", "ExitCode", "JobSuccessExitCode")


def ended_badly(ad: Mapping[str, str]) -> bool:
    """ENDED_BADLY, for the text of those attributes."""
    code, wanted = ad.get("ExitCode", "undefined"), ad.get("JobSuccessExitCode", "undefined")
    return ad.get("ExitBySignal") == "true" or code not in ("undefined", "0" if wanted == "undefined" else wanted)
