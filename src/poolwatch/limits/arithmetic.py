"""The limits' arithmetic. The negotiator subtracts the pool's claims from whatever comes out."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping

from poolwatch.hostnames import same_host, short


def seat_limit(issued: int, in_use: int, covered: int, reserve: int) -> int:
    """Seats that claims cover are added back, or the negotiator would subtract them a second time."""
    return max(0, issued - in_use + min(covered, in_use) - reserve)


def space_limit(free: int, added: int, reserve: int) -> int:
    return max(0, free + added - reserve)


def added_space(policy: str, claimed: int, credit: int) -> int:
    return {"conservative": 0, "optimistic": claimed, "measured": credit}[policy]


def credit(claim_and_written: list[tuple[float, int]], max_credit: int) -> int:
    return min(sum(min(int(claim), written) for claim, written in claim_and_written), max_credit)


def in_pool(pool_hosts: str, *names: str) -> bool:
    return any(re.fullmatch(pool_hosts, form, re.IGNORECASE) for name in names for form in (name, short(name)))


def covered(checked_out: Mapping[str, int], claimed: Mapping[str, float], pool_hosts: str) -> int:
    """Seats that are both checked out and claimed on the same host."""
    machines: dict[str, list[str]] = {}
    for machine in claimed:
        machines.setdefault(short(machine), []).append(machine)
    seats: Counter[str] = Counter()
    for host, count in checked_out.items():
        alike = [machine for machine in machines.get(short(host), []) if same_host(host, machine)]
        if len(alike) == 1 and (not pool_hosts or in_pool(pool_hosts, host, alike[0])):
            seats[alike[0]] += count
    return sum(min(count, int(claimed[machine])) for machine, count in seats.items())
