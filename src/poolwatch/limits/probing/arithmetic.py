"""The limits' arithmetic. The negotiator subtracts the pool's claims from whatever comes out."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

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


def machine_finder(machines: Iterable[str], pool_hosts: str) -> Callable[[str], str | None]:
    """Gives the one machine of the pool that a licence server's name for a host means."""
    by_short_name: dict[str, list[str]] = {}
    for machine in machines:
        by_short_name.setdefault(short(machine), []).append(machine)

    def find(host: str) -> str | None:
        alike = [machine for machine in by_short_name.get(short(host), []) if same_host(host, machine)]
        return alike[0] if len(alike) == 1 and (not pool_hosts or in_pool(pool_hosts, host, alike[0])) else None

    return find


def covered(checked_out: Mapping[str, int], claimed: Mapping[str, float], pool_hosts: str) -> int:
    """Seats that are both checked out and claimed on the same host."""
    return sum(checked_out.values()) - sum(uncovered(checked_out, claimed, pool_hosts).values())


def uncovered(checked_out: Mapping[str, int], claimed: Mapping[str, float], pool_hosts: str) -> Counter[str]:
    """The other seats, by host."""
    machine_of = machine_finder(claimed, pool_hosts)
    left, seats = {machine: int(amount) for machine, amount in claimed.items()}, Counter(checked_out)
    for host, count in checked_out.items():
        if machine := machine_of(host):
            taken = min(count, left[machine])
            seats[host] -= taken
            left[machine] -= taken
    return +seats
