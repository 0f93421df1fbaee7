"""Read the report of `rlmutil rlmstat -a`: each ISV server's licence pools, and further down their checkouts."""

from __future__ import annotations

import re
from typing import NamedTuple

from poolwatch.hostnames import short
from poolwatch.limits.license_reports.license_report import (
    COUNTED,
    ERROR,
    UNCOUNTED,
    Feature,
    Listing,
    Report,
    lines_of,
    summed,
)

_SERVER_UP = "rlm status on "
_SECTION = re.compile(r"(\S+) license (pool|usage) status on (\S+) \(port (\d+)\)")
_ISV = re.compile(r"(\S+) -?\d+ (Yes|No) \d+$")
_POOL = re.compile(r"(\S+) v(\d[^ ,:]*)(?:, pool: \d+)?(?:$|,| \()")
_COUNT = re.compile(r"count: (\d{1,12}), # res(?:ervations)?: (\d{1,12}), inuse: (\d{1,12}),")
_UNCOUNTED = re.compile(r"(count: )?(uncounted|unlimited)\b", re.IGNORECASE)
_CHECKOUT = re.compile(
    r"(?P<product>\S+) v\S+: (?P<user>.*)@(?P<host>[^ @(]+)(?:[ (][^@]*?)??"
    r" (?P<unreserved>\d{1,12})/(?P<reserved>\d{1,12}) at "
)
_LAST_OF_A_LINE = re.compile(r"(checkouts: \d+|\(handle: \w+\)|Token-based license|UNCOUNTED, inuse: \d+)$")
_FAILURE = re.compile(r"Error |.*\(-\d+\)$")


class _Isv(NamedTuple):
    """One ISV server, which is RLM's vendor daemon."""

    name: str | None = None
    host: str = ""
    port: str = ""


_Sections = dict[_Isv, list[str]]


def parse(raw: bytes) -> Report:
    lines = lines_of(raw)
    listed, uses = _sections(lines)
    pools = {isv: _pools(section, isv.name) for isv, section in listed.items()}
    products = {isv: _products(each, uses.get(isv, [])) for isv, each in pools.items()}
    if any(pools.values()) and (cut := _cut_line(lines) or _missing_checkouts(lines, pools, products, uses)):
        return Report.cut_short(cut)
    # A host's ISV servers are one server's daemons, though each has a port of its own.
    alike: dict[tuple[str, str | None, str], list[Feature]] = {}
    for isv, each in products.items():
        for name, product in each.items():
            alike.setdefault((isv.host, isv.name, name), []).append(product)
    listings = [
        Listing(summed(features), frozenset([host and short(host)])) for (host, _, _), features in alike.items()
    ]
    return Report.of(listings, _why_no_features(lines), _outage(lines))


def _sections(lines: list[str]) -> tuple[_Sections, _Sections]:
    """The lines on pools, and those on checkouts. A server that is listed twice counts once."""
    current: list[str] = []
    pools, uses = {_Isv(): current}, {}  # a script may have left out the first heading
    for line in lines:
        if section := _SECTION.match(line):
            isv, current = _Isv(section[1], section[3].lower(), section[4]), []
            if section[2] == "pool":
                pools[isv] = current
            else:
                uses[isv if isv in pools else _Isv()] = current
        elif " status on " in line:
            current = []
        else:
            current.append(line)
    return pools, uses


def _pools(lines: list[str], vendor: str | None) -> list[Feature]:
    pools: list[Feature] = []
    for line in lines:
        if product := _POOL.match(line):
            pools.append(Feature(product[1], ERROR, error="no count", vendor=vendor))
        elif pools and pools[-1].state == ERROR:  # a second count is that of a pool whose heading is damaged
            _add_count(pools[-1], line)
    return [pool for pool in pools if vendor or pool.state != ERROR]  # under no heading, it may be any text


def _add_count(pool: Feature, line: str) -> None:
    if count := _COUNT.match(line):  # neither `count` nor `inuse` includes the reservations
        unreserved, pool.reserved, in_use = map(int, count.groups())
        pool.state, pool.error = COUNTED, None
        pool.issued, pool.in_use = unreserved + pool.reserved, in_use + pool.reserved
    elif _UNCOUNTED.match(line):
        pool.state, pool.error = UNCOUNTED, None
    elif line.startswith("Token-based"):
        pool.error = "it is token-based: give the limit the product whose seats it takes"


def _products(pools: list[Feature], uses: list[str]) -> dict[str, Feature]:
    """A product has a pool for each version and expiry."""
    by_name: dict[str, list[Feature]] = {}
    for pool in pools:
        by_name.setdefault(pool.name, []).append(pool)
    products = {name: summed(each) for name, each in by_name.items()}
    for use in filter(None, map(_CHECKOUT.match, uses)):
        if not (product := products.get(use["product"])):
            continue
        if "queued" in use.string[use.end() :].lower():
            product.queued += int(use["unreserved"])
        else:
            product.check_out(use["user"], use["host"], int(use["unreserved"]) + int(use["reserved"]))
            product.reserved = max(product.reserved - int(use["reserved"]), 0)
    return products


def _cut_line(lines: list[str]) -> str | None:
    if lines[-1] and not _LAST_OF_A_LINE.search(lines[-1]):
        return "in the middle of a line"
    last = next(filter(None, reversed(lines)))
    return "after a heading" if _POOL.match(last) or _SECTION.match(last) else None


def _missing_checkouts(
    lines: list[str], pools: dict[_Isv, list[Feature]], products: dict[_Isv, dict[str, Feature]], uses: _Sections
) -> str | None:
    """Nothing marks the end. Checkouts come in the order of the pools, so only the last product's must add up."""
    in_use = {isv: [products[isv][pool.name] for pool in each if _checked_out(pool)] for isv, each in pools.items()}
    if any(line.startswith(_SERVER_UP) for line in lines):  # or else `rlmstat -l` may have asked for the pools alone
        for isv in pools:
            if in_use[isv] and isv not in uses:
                return f"before the checkouts of {isv.name}"
    last = next(reversed(uses), None)
    if last is None or not in_use[last] or not all(map(_CHECKOUT.match, filter(None, uses[last]))):
        return None
    product = in_use[last][-1]
    if (lines[-1] or lines[-2]) and (listed := sum(product.hosts.values())) < _checked_out(product):
        return f"in {product.name}, after {listed} of {_checked_out(product)} seats in use"
    return None


def _checked_out(feature: Feature) -> int:
    return (feature.in_use or 0) - feature.reserved


def _outage(lines: list[str]) -> str | None:
    if down := [isv[1] for isv in map(_ISV.match, lines) if isv and isv[2] == "No"]:
        return f"the ISV server {', '.join(down)} is not running"
    return next((line for line in lines if _FAILURE.match(line)), None)


def _why_no_features(lines: list[str]) -> str:
    if any(line.startswith(_SERVER_UP) or _SECTION.match(line) for line in lines):
        return "the report has no licence pools: the server has none, it is cut short, or rlmstat was not given -a"
    return "this is not the report of `rlmutil rlmstat -a`, in ASCII or UTF-8"
