"""Decide the ads from what is known of each source."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from poolwatch.ads.naming import osg_resources, shared_identities
from poolwatch.ads.reading import Reading
from poolwatch.ads.settings import ALL_JOBS_TYPE, CE_TYPE, Settings
from poolwatch.ads.sources import INVENTORY, Source

Ad = dict[str, Any]


def settle(sources: Sequence[Source], settings: Settings) -> list[Source]:
    """Apply the settings: drop types that were removed, keep each CE once, and name the CEs."""
    types = settings.published_types
    schedds = [
        replace(source, users={name: users for name, users in source.users.items() if name in types})
        for source in sources
        if not source.is_ce
    ]
    ces = _each_ce_once([source for source in sources if source.is_ce], settings)
    resources = osg_resources(ces)
    return [*schedds, *(replace(ce, resource=resources[ce.name]) for ce in ces)]


def _each_ce_once(ces: Sequence[Source], settings: Settings) -> list[Source]:
    configured = {ce.endpoint: ce for ce in settings.ces}
    by_name: dict[str, Source] = {}
    for ce in sorted(ces, key=lambda ce: (ce.origin != INVENTORY, bool(ce.problem), ce.id)):
        twin = by_name.get(ce.name.lower())
        if twin is None and ce.origin == INVENTORY:
            entry = configured[ce.key]
            by_name[ce.name.lower()] = replace(ce, site=entry.site or ce.site, cc_star=entry.cc_star)
        elif twin is None:
            by_name[ce.name.lower()] = ce
        elif ce.resource and not twin.resource:
            by_name[ce.name.lower()] = replace(twin, resource=ce.resource)
    return list(by_name.values())


def build(sources: Sequence[Source], readings: Mapping[tuple[str, str], Reading]) -> list[Ad]:
    """Ads for settled sources. One with neither a reading nor a problem is still being asked, and gets none."""
    shared = shared_identities([source for source in sources if not source.is_ce])
    ads: list[Ad] = []
    for source in sources:
        reading = readings.get(source.id)
        if not reading and not source.problem:
            continue
        common = {
            "Machine": source.machine,
            "Accessible": reading is not None,
            "LastGoodTime": source.last_good,
            "UnknownReason": source.problem,
        }
        ads += [_ce_ad(source, reading, common)] if source.is_ce else _submitter_ads(source, reading, common, shared)
    return sorted(ads, key=lambda ad: (ad["MyType"], ad["Name"]))


def _ce_ad(ce: Source, reading: Reading | None, common: Ad) -> Ad:
    return {
        "MyType": CE_TYPE,
        "Name": ce.name,
        "OsgResource": ce.resource,
        "OsgResrouce": ce.resource,  # as CHTC's documentation spells it
        "IsCCStar": ce.cc_star,
        **common,
        **(reading.pilots if reading else {}),
    }


def _submitter_ads(schedd: Source, reading: Reading | None, common: Ad, shared: set[tuple[str, str]]) -> list[Ad]:
    return [
        {
            "MyType": ad_type,
            "Name": f"{user}/{schedd.name}" if (ad_type, user) in shared else user,
            "User": user,
            "ScheddName": schedd.name,
            **common,
            **(reading.submitters[ad_type][user] if reading else {}),
            **({"HoldKinds": reading.hold_kinds.get(user, {})} if reading and ad_type == ALL_JOBS_TYPE else {}),
        }
        for ad_type, users in schedd.users.items()
        for user in users
    ]
