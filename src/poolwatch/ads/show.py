"""Fetch the custom ads that a pool's collector holds."""

from __future__ import annotations

from poolwatch.ads.settings import BUILT_IN_TYPES, CE_TYPE, is_custom_type
from poolwatch.condor import collector
from poolwatch.condor.collector import Ad
from poolwatch.errors import PoolwatchError
from poolwatch.publishing import heartbeat


def published_ads(ad_type: str | None, pool: str | None) -> list[Ad]:
    return collector.ask_any(pool, lambda address: _from_collector(address, ad_type))


def _from_collector(address: str, wanted: str | None) -> list[Ad]:
    beats = collector.read(address, [heartbeat.TYPE], 'Job =?= "ads"', ["AdCounts"])
    known = {name.lower(): name for name in [*BUILT_IN_TYPES, CE_TYPE, *heartbeat.types_in(beats)]}
    if wanted is None:
        ads = collector.read(address, known.values())
    elif wanted.lower() in known:
        ads = collector.read(address, [known[wanted.lower()]])
    elif not is_custom_type(wanted) or not (ads := collector.read(address, [wanted])):
        raise PoolwatchError(f"no custom ads are of the type {wanted!r}: the types are {', '.join(known.values())}")
    return sorted(ads, key=lambda ad: (ad["MyType"], ad["Name"]))
