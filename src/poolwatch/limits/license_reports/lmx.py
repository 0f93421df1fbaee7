"""Read the report of `lmxendutil -licstat`: for each server, a block for each feature and version."""

from __future__ import annotations

import re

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

_SERVER = re.compile(r"LM-X License Server on (.+):$", re.IGNORECASE)
_FEATURE = re.compile(r"Feature: (\S+) Version: \S+ Vendor: (\S+)")
_TOTALS = re.compile(r"(\d{1,12}) of (\d{1,12}|unlimited) license\(s\) used", re.IGNORECASE)
_CHECKOUT = re.compile(r"(\d{1,12}) license\(s\) (?:used|borrowed) by (.*)@([^ @]+)")
_OTHER_USE = re.compile(r"(\d{1,12}) license\(s\) (reserved|queued)\b")
_FAILURE = re.compile(r"There are no license server|LM-X Error|Unable to |Error\b", re.IGNORECASE)
_TOKEN_BASED = "it is token-based: give the limit the feature whose seats it takes"


def parse(raw: bytes) -> Report:
    lines = _whole_lines(raw)
    servers: dict[frozenset[str], list[Feature]] = {}
    blocks, feature = None, None
    for line in lines:
        if server := _SERVER.match(line):  # one that is listed twice counts once
            blocks = servers[frozenset(re.split(r"[ :;,]+", server[1].lower()))] = []
            feature = None
        elif line.startswith("+++++"):  # local, borrowed and trial licences follow such a line too
            blocks, feature = None, None
        elif blocks is not None and (heading := _FEATURE.match(line)):
            feature = Feature(heading[1], ERROR, error="no totals", vendor=heading[2])
            blocks.append(feature)
        elif line.startswith(("-----", "Feature:")):
            feature = None
        elif feature:
            _add_line(feature, line)
    if blocks is not None and (cut := _cut_short(next(filter(None, reversed(lines))), feature)):
        return Report.cut_short(cut)
    listings = [Listing(each, server) for server, listed in servers.items() for each in _over_versions(listed)]
    failure = next(filter(_FAILURE.match, lines), None)
    no_report = "this is not the report of `lmxendutil -licstat`, in ASCII or UTF-8"
    return Report.of(listings, None if servers else no_report, failure)


def _whole_lines(raw: bytes) -> list[str]:
    """Without a last checkout whose host may be cut."""
    lines = lines_of(raw)
    return lines[:-1] if _CHECKOUT.match(lines[-1]) and not lines[-1].endswith("]") else lines


def _add_line(feature: Feature, line: str) -> None:
    if feature.state == ERROR and (totals := _TOTALS.match(line)):
        feature.state, feature.error = COUNTED if totals[2].isdecimal() else UNCOUNTED, None
        if feature.state == COUNTED:
            feature.in_use, feature.issued = int(totals[1]), int(totals[2])
    elif checkout := _CHECKOUT.match(line):
        feature.check_out(checkout[2], checkout[3], int(checkout[1]))
    elif other := _OTHER_USE.match(line):
        setattr(feature, other[2], getattr(feature, other[2]) + int(other[1]))
    elif line.startswith("Key type: TOKEN"):
        feature.error = _TOKEN_BASED


def _cut_short(last_line: str, last: Feature | None) -> str | None:
    """Nothing marks the end, so the last feature's checkouts must add up."""
    if not last:
        begins_a_feature = "Feature:".startswith(last_line[:8]) or last_line.startswith("-")
        return "in a heading" if begins_a_feature or _SERVER.match(last_line) else None
    if last.state == ERROR and last.error != _TOKEN_BASED:
        return f"in {last.name}, before its totals"
    if (listed := sum(last.hosts.values()) + last.reserved) < (last.in_use or 0):
        return f"in {last.name}, after {listed} of {last.in_use} seats in use"
    return None


def _over_versions(blocks: list[Feature]) -> list[Feature]:
    alike: dict[tuple[str, str | None], list[Feature]] = {}
    for block in blocks:
        if block.in_use is not None:  # reservations that the figure has no room for are not in it
            block.in_use = max(block.in_use, min(sum(block.hosts.values()), block.in_use) + block.reserved)
        alike.setdefault((block.name, block.vendor), []).append(block)
    return [summed(versions) for versions in alike.values()]
