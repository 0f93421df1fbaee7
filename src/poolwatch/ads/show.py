"""Fetch the custom ads that a pool's collector holds."""

from __future__ import annotations

from collections.abc import Sequence

from poolwatch.ads.settings import ALL_JOBS_TYPE, BUILT_IN_TYPES, CE_TYPE, is_custom_type
from poolwatch.condor import collector
from poolwatch.condor.collector import Ad
from poolwatch.errors import PoolwatchError
from poolwatch.hostnames import same_host
from poolwatch.publishing import heartbeat
from poolwatch.spelling import did_you_mean, nearest


def published_ads(ad_type: str | None, pool: str | None, schedd: str | None, constraints: Sequence[str]) -> list[Ad]:
    where = " && ".join(f"({each})" for each in constraints) or "true"
    ads = collector.ask_any(pool, lambda address: _from_collector(address, ad_type, where))
    return [ad for ad in ads if not schedd or same_host(str(ad.get("ScheddName", ad.get("Machine"))), schedd)]


def _from_collector(address: str, wanted: str | None, where: str) -> list[Ad]:
    beats = collector.read(address, [heartbeat.TYPE], 'Job =?= "ads"', ["AdCounts"])
    known = {name.lower(): name for name in [ALL_JOBS_TYPE, *BUILT_IN_TYPES, CE_TYPE, *heartbeat.types_in(beats)]}
    if wanted and wanted.lower() not in known and not (is_custom_type(wanted) and collector.read(address, [wanted])):
        meant = did_you_mean(nearest(wanted, known.values()))
        raise PoolwatchError(
            f"no custom ads are of the type {wanted!r}{meant} The types are {', '.join(known.values())}"
        )
    ads = collector.read(address, [known.get(wanted.lower(), wanted)] if wanted else known.values(), where)
    return sorted(ads, key=lambda ad: (ad["MyType"], ad["Name"]))
