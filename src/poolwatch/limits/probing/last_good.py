"""Remember each limit's last good figure: to hold it steady, and for the ads of a probe that fails."""

from __future__ import annotations

import time
from collections.abc import Sequence

from poolwatch import storage
from poolwatch.condor.collector import Ad
from poolwatch.installation import STATE_DIR
from poolwatch.limits.probing import hysteresis
from poolwatch.limits.probing.hysteresis import Held

MEMORY = STATE_DIR / "limits-memory.json"

# A file system that refuses writes may still count a few blocks as free.
_NEXT_TO_NOTHING = 2**20


class LastGood:
    def __init__(self) -> None:
        memory = storage.load(MEMORY) or {}
        self._time_and_limit: dict[str, list[int]] = memory.get("last_good", {})
        self._held = {name: Held(*held) for name, held in memory.get("held", {}).items()}
        self._full_since: dict[str, int] = memory.get("full_since", {})

    def added_to(self, ad: Ad) -> Ad:
        if ad["Accessible"]:
            now = int(time.time())
            ad = self._steadied(ad, now)
            self._time_and_limit[ad["Name"]] = [now, ad["Limit"]]
            if "Free" in ad and (ad["Free"] - ad["Reserve"]) * ad["Unit"] < _NEXT_TO_NOTHING:
                ad["FullSince"] = self._full_since.setdefault(ad["Name"], now)
            else:
                self._full_since.pop(ad["Name"], None)
        when, limit = self._time_and_limit.get(ad["Name"], (None, None))
        return {**ad, "LastGoodTime": when, "LastGoodLimit": limit}

    def _steadied(self, ad: Ad, now: int) -> Ad:
        """Here, and not in `apply`, so that whatever reads the ad has the limit that the negotiator gets."""
        name, figure = ad["Name"], ad["Limit"]
        held = hysteresis.after_probe(self._held.get(name), figure, now, ad["Kind"] == "volume", ad.get("Credit", 0))
        self._held[name], limit = held, held.limit
        return {**ad, "Limit": limit, "Withheld": figure - limit, "Overrun": max(ad["Claimed"] - limit, 0)}

    def save(self, ads: Sequence[Ad]) -> None:
        """A limit that is not among these is forgotten."""
        kept = {ad["Name"]: self._time_and_limit[ad["Name"]] for ad in ads if ad["LastGoodTime"]}
        held = {name: each for name, each in self._held.items() if name in kept}
        full_since = {name: each for name, each in self._full_since.items() if name in kept}
        storage.save(MEMORY, {"last_good": kept, "held": held, "full_since": full_since})
