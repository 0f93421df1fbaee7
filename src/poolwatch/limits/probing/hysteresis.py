"""Decide what limit a probe's figure gives. Each change costs a reconfig, so it errs low rather than follow jitter."""

from __future__ import annotations

from typing import NamedTuple

BAND_PERCENT, MARGIN_PERCENT = 5, 2
SETTLED_SECONDS = 300


class Held(NamedTuple):
    limit: int
    figure: int
    since: int  # when the figure last changed


def after_probe(before: Held | None, figure: int, now: int, is_volume: bool, credit: int = 0) -> Held:
    """The limit is never above the figure, so no fall waits."""
    if credit <= _percent(MARGIN_PERCENT, figure):  # not worth a renewal each minute
        figure -= credit
    if before is None:
        return Held(figure, figure, now)
    since = min(before.since, now) if figure == before.figure else now
    if abs(figure - before.limit) > _percent(BAND_PERCENT, figure) or now - since >= SETTLED_SECONDS:
        return Held(figure, figure, since)
    if figure >= before.limit:
        return Held(before.limit, figure, since)
    # Room for the next small falls. A seat is too dear to leave idle for that.
    return Held(figure - _percent(MARGIN_PERCENT, figure) * is_volume, figure, since)


def _percent(share: int, amount: int) -> int:
    return amount * share // 100
