"""The settings of condor_defrag that make room for some waiting jobs, and what draining costs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from statistics import median_low

from poolwatch.jobs.cause import plural
from poolwatch.slots.capacity import Holding
from poolwatch.slots.slot import Slot
from poolwatch.units import duration

# With DEFRAG_INTERVAL at its default of 10 minutes, each round then starts that many.
_ROUNDS_AN_HOUR = 6
_MACHINES_TO_A_DRAIN = 100


def fix(wanted: Mapping[str, int], holdings: Sequence[Holding], everywhere: Sequence[Slot], now: float) -> str:
    """`wanted` is a request, by the slot's attribute. `holdings` could meet it if they were empty."""
    at_once = math.ceil(len(holdings) / _MACHINES_TO_A_DRAIN)
    # condor_defrag also counts a machine that has the room and that the jobs will not take.
    roomy = sum(
        all((getattr(slot, name.lower()) or 0) >= amount for name, amount in wanted.items())
        for slot in everywhere
        if slot.is_partitionable
    )
    claims = [claim for holding in holdings for claim in holding.claims if claim.job_start]
    is_harmful = not all(claim.retirement for claim in claims)
    suited = ["PartitionableSlot && Offline =!= true", *(f"TotalSlot{name} >= {size}" for name, size in wanted.items())]
    settings = {
        "DAEMON_LIST": "$(DAEMON_LIST) DEFRAG",
        "DEFRAG_WHOLE_MACHINE_EXPR": " && ".join(f"{name} >= {amount}" for name, amount in wanted.items()),
        "DEFRAG_REQUIREMENTS": " && ".join([*suited, "MaxJobRetirementTime > 0"]),
        "DEFRAG_DRAINING_MACHINES_PER_HOUR": _ROUNDS_AN_HOUR * at_once,
        "DEFRAG_MAX_CONCURRENT_DRAINING": at_once,
        "DEFRAG_MAX_WHOLE_MACHINES": roomy + at_once,
    }
    idle = f"{plural(at_once, 'machine')} at a time then take{'s' * (at_once == 1)} no new job until there is room"
    cost = _harm(holdings, now) if is_harmful else _wait(everywhere)
    advice = (
        f"Room comes as jobs end, unless smaller ones keep taking it. If they do, let condor_defrag drain. The cost:"
        f" {idle}. {cost} If the jobs suit only some machines, add that to DEFRAG_REQUIREMENTS."
        " Set this on the central manager and run condor_reconfig:"
    )
    return "\n".join([advice, *(f"{name} = {value}" for name, value in settings.items())])


def _harm(holdings: Sequence[Holding], now: float) -> str:
    unprotected = ([claim for claim in each.claims if claim.job_start and not claim.retirement] for each in holdings)
    lost = [[(claim.cpus or 0) * max(now - (claim.job_start or 0), 0) for claim in each] for each in unprotected]
    typical = median_low(sorted((sum(each), len(each)) for each in lost if each))
    return (
        f"Draining would now evict jobs at once, on a typical machine {plural(typical[1], 'job')} with"
        f" {typical[0] / 3600:,.1f} core-hours of work. So first set MAXJOBRETIREMENTTIME on the execute points to the"
        " longest that a job may run, in seconds: these settings drain no machine without it."
    )


def _wait(everywhere: Sequence[Slot]) -> str:
    """A machine that is full may be drained too."""
    left = [claim.retirement for claim in everywhere if claim.job_start and claim.retirement]
    return f"Jobs that outlast their retirement time are evicted, the first in {duration(min(left))}." if left else ""
