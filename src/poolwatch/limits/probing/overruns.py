"""Decide which limits are not holding, for the heartbeat and so for `health`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any


def warnings(ads: Sequence[Mapping[str, Any]], negotiators: Sequence[str]) -> dict[str, str]:
    found = {}
    if len(negotiators) > 1:
        found["negotiators"] = f"each of the negotiators {', '.join(negotiators)} admits the whole of every limit"
    for ad in ads:
        name = ad["Name"]
        if ad["InvalidClaims"]:
            found[f"claims on {name}"] = (
                f"limit {name} is switched off by the claim {ad['InvalidClaims'][0]}: hold or remove that job"
            )
        if _is_alarming(ad):
            found[f"overrun of {name}"] = (
                f"limit {name} is overrun: running jobs claim {ad['Claimed']} of {ad['Limit']}."
                f" See `poolwatch limits explain {name}`"
            )
    return found


def _is_alarming(ad: Mapping[str, Any]) -> bool:
    """A conservative limit counts twice what its jobs have written, so a busy volume is over it most of the time."""
    if ad.get("Overrun", 0) <= ad.get("Withheld", 0):  # there is room for what the jobs claim
        return False
    return bool(ad.get("Policy") != "conservative" or ad["Limit"] == 0 or ad["Claimed"] > ad["Ceiling"])
