"""Read one source. Each function runs in a worker process."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from poolwatch.ads import counting, held
from poolwatch.ads.counting import Counts
from poolwatch.ads.settings import ALL_JOBS_TYPE, BUILT_IN_TYPES, WANTS_GPU, Settings
from poolwatch.ads.sources import INVENTORY, Source, located
from poolwatch.condor import collector, schedd
from poolwatch.condor.collector import Ad
from poolwatch.condor.expressions import is_true
from poolwatch.errors import PoolwatchError
from poolwatch.hostnames import same_host

# Only tested, never grouped by: its value differs for each job.
_IS_PILOT = "RoutedFromJobId =?= undefined"


@dataclass(frozen=True)
class Reading:
    source: Source
    submitters: dict[str, dict[str, Counts]] = field(default_factory=dict)
    pilots: Counts = field(default_factory=dict)
    hold_kinds: dict[str, Counts] = field(default_factory=dict)  # by user


def list_ces(ce_collector: str) -> list[Ad]:
    return collector.schedds(ce_collector, extra=["OSG_ResourceGroup", "OSG_Resource", "IsCCStar"])


def read(source: Source, settings: Settings) -> Reading:
    if source.origin == INVENTORY:
        source = located(source, _schedd_of_ce(source.key))
    if not source.address:
        raise PoolwatchError("the collector no longer lists it")
    location = schedd.Location(source.address, source.version)
    if source.is_ce:
        return Reading(source, pilots=counting.of_pilots(schedd.count_jobs(location, _IS_PILOT, [WANTS_GPU])))
    # A site's own types may read what differs for each job, so they are not counted together with all jobs.
    own = {name: test for name, test in settings.submitter_types.items() if test != BUILT_IN_TYPES.get(name)}
    usual = {name: test for name, test in settings.submitter_types.items() if name not in own}
    submitters = _count(location, "true", {ALL_JOBS_TYPE: "true", **usual}, settings.on_osg)
    if own:
        submitters.update(_count(location, " || ".join(map(is_true, own.values())), own, settings.on_osg))
    has_held = any(counts["HeldJobs"] for counts in submitters.get(ALL_JOBS_TYPE, {}).values())
    return Reading(source, submitters, hold_kinds=held.by_user_and_kind(location) if has_held else {})


def _count(
    location: schedd.Location, where: str, types: Mapping[str, str], on_osg: str
) -> dict[str, dict[str, Counts]]:
    tests = [on_osg, *types.values()]
    # Factories first: a job that is made between the two queries is then counted twice for a cycle, not lost.
    groups = schedd.count_unmaterialized(location, where, tests) + schedd.count_jobs(location, where, tests)
    return counting.by_type_and_user(groups, list(types))


def _schedd_of_ce(endpoint: str) -> Ad:
    ads = list_ces(endpoint)
    host = endpoint.rpartition(":")[0]
    if len(ads) > 1:
        ads = [ad for ad in ads if same_host(ad["Machine"], host)]
    if len(ads) != 1:
        raise PoolwatchError(
            f"the collector at {endpoint} lists {len(ads)} schedds for {host}"
            ", and a CE has one: list it in poolwatch_ads_ce_collectors"
        )
    return ads[0]
