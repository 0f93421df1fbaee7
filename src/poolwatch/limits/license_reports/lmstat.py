"""Read the report of `lmutil lmstat -a`. A line that is not understood counts for nothing, and costs nothing else."""

from __future__ import annotations

import re
from collections.abc import Iterator

from poolwatch.limits.license_reports.license_report import (
    COUNTED,
    ERROR,
    UNCOUNTED,
    Feature,
    Listing,
    Report,
    lines_of,
)

_SERVER = "License server status:"
_SERVER_UP = "license server UP"
_DAEMON_DOWN = "(-97,"
_DAEMON_UP = re.compile(r"(\S+): UP v\S+$")
_VENDOR = re.compile(r'"\S+" v\S+, vendor: ([^ ,]+)')
_HEADER = re.compile(r"(?:Users of|Cannot get users of) (\S+?):(?: (.*))?$")
_TOTALS = re.compile(r"Total of (\d{1,12}) licenses? issued; Total of (\d{1,12}) (.*?)licenses? in use")
_RESERVED_APART = re.compile(r"\(Total of .*Total of (\d{1,12}) licenses? reserved")
_RESERVATION = re.compile(r"(\d{1,12}) RESERVATIONs? for ")
_USE = re.compile(r" \([^ ()]+/[^ ()]+ \d+\)(?:, start (?P<start>.*)|,? queued for (?P<queued>\d{1,12}))")
_SEATS = re.compile(r", (\d{1,12}) licenses?\b")
_FAILURE = re.compile(r".*\(-\d+,\d+|Error getting status|.*[Cc]annot (connect|find|read)")
_DISPLAY = re.compile(r"/dev/\S+|[\w.-]*:\d+(\.\d+)?")
_PART_OF_A_NAME = re.compile(r"[^\d/:=@_.]+\.?")


def parse(raw: bytes) -> Report:
    listings: list[Listing] = []
    server: frozenset[str] = frozenset()
    feature, outside_features = None, []
    lines = lines_of(raw)
    for line, daemon in zip(lines, _daemons(lines)):
        if line.startswith(_SERVER):
            server, feature = frozenset(line.lower().partition(":")[2].replace(",", " ").split()), None
        elif header := _HEADER.match(line):
            feature = _from_header(header[1], header[2] or "")
            listings.append(Listing(feature, server, daemon))
        elif line.startswith("Users of "):  # a damaged header: what follows is not the last feature's
            feature = None
        elif feature:
            _add_line(feature, line)
        else:
            outside_features.append(line)
    if cut := _cut_short(lines, feature):
        return Report.cut_short(cut)
    daemons = {each.daemon for each in listings} - {None}  # one may repeat another's features
    listings = [each._replace(daemon=None) if each.feature.vendor in daemons else each for each in listings]
    return Report.of(listings, _why_no_features(outside_features), _outage(lines) if listings else None)


def _daemons(lines: list[str]) -> Iterator[str | None]:
    """For each line, the vendor daemon that it is under. None where several share one list of features."""
    names: list[str] = []
    has_features = False
    for line in lines:
        is_up = _DAEMON_UP.match(line)
        if line.startswith(_SERVER) or (is_up and has_features):
            names, has_features = [], False
        if is_up:
            names.append(is_up[1])
        has_features = has_features or line.startswith(("Feature usage info", "Users of "))
        yield names[0] if len(names) == 1 else None


def _outage(lines: list[str]) -> str | None:
    """A server or a vendor daemon that is down. One of three redundant servers is no outage."""
    for section in "\n".join(lines).split(_SERVER):
        heading = section.partition("Users of ")[0].splitlines()
        failures = [line for line in heading if _SERVER_UP not in line and _FAILURE.match(line)]
        if down := [line for line in failures if "Users of " not in section or _DAEMON_DOWN in line]:
            return down[0]
    return None


def _why_no_features(lines: list[str]) -> str | None:
    """None for a server that is up and has none."""
    if failure := next((line for line in lines if _SERVER_UP not in line and _FAILURE.match(line)), None):
        return failure
    is_up = any(_SERVER_UP in line for line in lines)
    return None if is_up else "this is not the report of `lmutil lmstat -a`, in ASCII or UTF-8"


def _cut_short(lines: list[str], last: Feature | None) -> str | None:
    """lmstat ends a feature's checkouts with an empty line. Only where that is missing must they add up."""
    *whole, unfinished = lines
    if unfinished.startswith("Users of") and not unfinished.endswith(")"):
        return "in a feature's heading"
    if not last or not last.in_use or not (unfinished or whole[-1]):
        return None
    listed = sum(last.hosts.values()) + last.reserved
    only_headings = not listed and (not unfinished or unfinished.startswith(("Users of", "(Total")))
    if listed < last.in_use and not only_headings:  # as a script may have filtered it
        return f"in {last.name}, after {listed} of {last.in_use} seats in use"
    return None


def _from_header(name: str, rest: str) -> Feature:
    if totals := _TOTALS.search(rest):
        return Feature(name, COUNTED, int(totals[1]), int(totals[2]))
    if rest.lower().startswith("(uncounted"):
        return Feature(name, UNCOUNTED)
    return Feature(name, ERROR, error=(rest[1:-1] if rest.startswith("(") else rest) or "no totals")


def _add_line(feature: Feature, line: str) -> None:
    if use := _USE.search(line):
        if use["queued"]:
            feature.queued += int(use["queued"])
        elif hosts := _hosts(line[: use.start()]):
            seats = int(several[1]) if (several := _SEATS.search(use["start"])) else 1
            feature.check_out(line.partition(f" {hosts[0]} ")[0], hosts[0], seats)
            if len(hosts) > 1:
                feature.unsure[hosts] += seats
    elif vendor := _VENDOR.match(line):
        feature.vendor = feature.vendor or vendor[1]
    elif reservation := _RESERVATION.match(line):
        feature.reserved += int(reservation[1])
    elif (apart := _RESERVED_APART.match(line)) and feature.in_use is not None:
        feature.in_use += int(apart[1])  # newer servers leave reservations out of the header's figure


def _hosts(who: str) -> tuple[str, ...]:
    """What may be the host in `user host [display] (version)`, likeliest first. The others may be several words."""
    words = who.rsplit(" (v", 1)[0].split(" ")
    last = 1
    while last + 2 < len(words) and _PART_OF_A_NAME.fullmatch(words[last]):
        last += 1
    for host, display in zip(words[1 : last + 1], words[2:]):
        if _DISPLAY.fullmatch(display) or display.lower() == host.lower():  # on Windows, the display is the host
            return (host,)
    likeliest = 1
    while likeliest < last and _is_capitalised(words[likeliest - 1]) and _is_capitalised(words[likeliest]):
        likeliest += 1
    return tuple(dict.fromkeys([*words[likeliest : likeliest + 1], *words[1 : last + 1]]))


def _is_capitalised(word: str) -> bool:
    return word.istitle() and word.rstrip(".").isalpha()
