"""What HTCondor's figures prove about a job's memory. Sizes are in MiB."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from typing import NamedTuple

# Under a cgroup, ImageSize is the peak, and ResidentSetSize only the largest of a reading every five minutes.
# Without one, ImageSize is a virtual size. A slot has HTCondor's own CgroupEnforced only once its job runs, which is
# too late for the job to record it. So the attrs role gives slots this attribute, and has jobs record it.
USES_CGROUPS = "PoolwatchCgroups"

SAYS_CGROUP = ("CgroupEnforced", "MachineAttrCgroupEnforced0", f"MachineAttr{USES_CGROUPS}0")

# A site may define MemoryUsage by another figure. An ImageSize above the slot's memory shows that it had no cgroup.
_READ = (
    '(regexp("ResidentSetSize", unparse(MemoryUsage)) && ResidentSetSize_RAW =!= undefined'
    " ? ResidentSetSize_RAW / 1024.0 : MemoryUsage)"
)
IMAGE_SIZE = "((ImageSize_RAW ?: ImageSize) / 1024.0)"
IS_THE_PEAK = f"({' ?: '.join(SAYS_CGROUP)}) && {IMAGE_SIZE} <= (MemoryProvisioned ?: RequestMemory)"
PEAK = f"(({IS_THE_PEAK} && {_READ} > 0) =?= true ? max({{{IMAGE_SIZE}, {_READ}}}) : {_READ})"

SLOT, RULE, REMOVAL = "slot", "rule", "removal"

_LIMIT = re.compile(r"memory limit of (\d{1,12}) m", re.IGNORECASE)


class Stop(NamedTuple):
    """A job was stopped for going over its memory."""

    by: str  # its slot, a rule of the schedd's or its own that holds it, or one that removes it
    limit: float  # it needs more than this, which is 0 if it is unknown
    is_final: bool  # it has not run since


def limit_in(reason: str) -> float | None:
    """The starter names the cgroup's limit, which is the slot's memory and can be more than the request."""
    found = _LIMIT.search(reason)
    return float(found[1]) if found else None


@lru_cache(maxsize=4096)
def as_the_schedd_rounds(size: float) -> float:
    """What its rules see as MemoryUsage, by the default of SCHEDD_ROUND_ATTR_ResidentSetSize: up to half more."""
    kib = max(1024 * size, 5)
    step = 0.25 * 10.0 ** int(math.log10(kib / 5) + 1)
    return math.ceil(math.ceil(kib / step) * step / 1024)
