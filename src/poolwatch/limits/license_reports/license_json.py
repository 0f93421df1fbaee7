"""Read the JSON that a site's script prints for any other server. It is also what `limits lmstat --json` prints."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any

from poolwatch.limits.license_reports.license_report import COUNTED, ERROR, UNCOUNTED, Feature, Listing, Report

_KEYS = ("name", "vendor", "state", "issued", "in_use", "reserved", "queued", "hosts", "error")
_DERIVED = ("in_pool", "limit", "warning")
_FORM = '{"features": [{"name": "solver", "issued": 10, "in_use": 3}]}'


def parse(raw: bytes) -> Report:
    try:
        given = json.loads(raw, parse_float=_number)
    except (ValueError, RecursionError) as error:
        return Report([], f"the report is cut short, or is not JSON ({error})")
    given = given if isinstance(given, dict) else {}
    if problem := given.get("problem") or given.get("error"):
        return Report([], str(problem))
    entries = given.get("features")
    if not isinstance(entries, list) or not all(isinstance(each, dict) and _is_named(each) for each in entries):
        return Report([], f"the report is not of the form {_FORM}")
    features = [_feature(entry) for entry in entries]
    times = Counter((feature.name, feature.vendor) for feature in features)
    twice = "it is listed twice: add its seats up, or give each a vendor"
    return Report.of(
        [Listing(each if times[each.name, each.vendor] == 1 else _unknown(vars(each), twice)) for each in features],
        None,
    )


def _number(text: str) -> float:
    """Some languages print every number as 10.0."""
    return int(number) if (number := float(text)).is_integer() else number


def _is_named(entry: dict[str, Any]) -> bool:
    return isinstance(entry.get("name"), str) and isinstance(entry.get("vendor") or "", str)


def _unknown(entry: dict[str, Any], why: str) -> Feature:
    return Feature(entry["name"], ERROR, error=why, vendor=entry.get("vendor") or None)


def _feature(given: dict[str, Any]) -> Feature:
    """A fault costs only its own feature."""
    entry = {"state": COUNTED, "hosts": {}, "reserved": 0, "queued": 0}
    entry.update((key, value) for key, value in given.items() if value is not None)
    return _unknown(given, fault) if (fault := _fault(entry)) else _known(entry)


def _known(entry: dict[str, Any]) -> Feature:
    keys = ["name", "state", "reserved", "queued", *["issued", "in_use"] * (entry["state"] == COUNTED)]
    return Feature(
        **{key: entry[key] for key in keys}, hosts=Counter(entry["hosts"]), vendor=entry.get("vendor") or None
    )


def _fault(entry: dict[str, Any]) -> str | None:
    if entry.get("error") or entry["state"] == ERROR:
        return str(entry.get("error") or "the report gives no reason")
    if unknown := sorted(set(entry) - {*_KEYS, *_DERIVED}):
        return f"unknown key {unknown[0]!r}: the keys are {', '.join(_KEYS)}"
    if entry["state"] not in (COUNTED, UNCOUNTED):
        return f"state is {json.dumps(entry['state'])}, and must be counted, uncounted or error"
    if not isinstance(entry["hosts"], dict):
        return 'hosts must give the seats of each host, such as {"node1": 2}'
    needed = ["issued", "in_use"] * (entry["state"] == COUNTED)
    figures = {key: entry.get(key) for key in (*needed, "reserved", "queued")}
    for key, seats in [*figures.items(), *((f"hosts.{host}", seats) for host, seats in entry["hosts"].items())]:
        if type(seats) is not int or not 0 <= seats < 10**12:
            return f"{key} is {json.dumps(seats)}, and must be a whole number of seats"
    if needed and entry["reserved"] > entry["in_use"]:
        return "reserved is more than in_use, which must include it"
    return None
