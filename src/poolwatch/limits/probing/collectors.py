"""Send each limit's ad to the collectors that need it. One that fails costs the others nothing."""

from __future__ import annotations

from collections.abc import Sequence

from poolwatch.condor import collector
from poolwatch.condor.collector import Ad
from poolwatch.errors import PoolwatchError
from poolwatch.limits.settings import Limit
from poolwatch.publishing.cycle import Cycle, Report
from poolwatch.publishing.limit_alarms import TYPE
from poolwatch.publishing.publisher import Publisher

INTERVAL = 60


class Collectors:
    def __init__(self, cycle: Cycle, limits: Sequence[Limit], own: str | None) -> None:
        self._names = _limits_by_collector(limits, own)
        self._working = {address: Publisher(cycle, INTERVAL, address) for address in self._names}
        self._failures: dict[str, PoolwatchError] = {}
        self._expected = [{"MyType": TYPE, "Name": limit.name} for limit in limits]

    def send(self, ads: Sequence[Ad]) -> None:
        """The ads of limits that have not answered yet stay in the collector."""
        for address, publisher in list(self._working.items()):
            try:
                publisher.sync(self._for(address, ads), [TYPE], spare=self._expected)
            except PoolwatchError as error:
                self._failures[address] = error
                del self._working[address]

    def finish(self, ads: Sequence[Ad], problems: dict[str, str], inventory_name: str) -> Report:
        """Beats the heartbeat in each collector that works, and fails if none does."""
        if not self._working:
            raise next(iter(self._failures.values()))
        problems = {**problems, **{f"collector {address}": str(error) for address, error in self._failures.items()}}
        sources, summary = len(self._expected) + len(self._names), f"published {len(ads)} limits"
        reports = [
            publisher.finish(self._for(address, ads), [TYPE], sources, problems, summary, InventoryName=inventory_name)
            for address, publisher in self._working.items()
        ]
        return reports[0]

    def _for(self, address: str, ads: Sequence[Ad]) -> list[Ad]:
        return [ad for ad in ads if ad["Name"] in self._names[address]]


def _limits_by_collector(limits: Sequence[Limit], own: str | None) -> dict[str, set[str]]:
    """A limit with a host of its own is probed once, for every central manager."""
    hosted = {limit.name for limit in limits if limit.host}
    others = [
        address
        for address in (collector.of_pool() if hosted or not own else [])
        if not (own and collector.is_on_this_host(address))
    ]
    return {**dict.fromkeys(others, hosted), **({own: {limit.name for limit in limits}} if own else {})}
