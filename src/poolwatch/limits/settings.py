"""The limits' settings. Each key is a role variable without its `poolwatch_limits_` prefix."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from poolwatch import hostnames, settings_file, units
from poolwatch.errors import PoolwatchError
from poolwatch.limits.license_reports import license_formats

POLICIES = ("conservative", "optimistic", "measured")
MOST_LIMITS = 500

# The negotiator counts in doubles, which hold whole numbers exactly up to here.
LARGEST = 10**15

_DEFAULTS: dict[str, Any] = {
    "shadow": False,
    "lifetime": 300,
    "probe_timeout": 20,
    "record": True,
    "inventory_name": "",
}
_COMMON = {"name": None, "host": "", "reserve": 0, "floor": 0, "ceiling": None}
_VOLUME = {**_COMMON, "path": None, "mount_point": "", "unit": "KiB", "policy": POLICIES[0], "max_credit": None}
_LICENSE = {
    **_COMMON,
    "feature": None,
    "vendor": "",
    "format": license_formats.DEFAULT,
    "server": "",
    "command": None,
    "pool_hosts": "",
}

_NAME = re.compile(r"[a-z_][a-z0-9_]{0,63}(\.[a-z_][a-z0-9_]{0,63})?")
_SIZE = re.compile(r"([0-9]{1,18}(?:\.[0-9]+)?)? ?(?:([kmgtp])(?:i?b)?|b|bytes?)", re.IGNORECASE)
_check = settings_file.Checker("poolwatch_limits")


@dataclass(frozen=True)
class Limit:
    """Amounts are in the units that jobs claim."""

    name: str
    host: str
    reserve: int
    floor: int
    ceiling: int
    unit: int  # bytes, or 1 for a seat

    def ad_attributes(self) -> dict[str, str]:
        """Its `Kind`, and what is probed."""
        raise NotImplementedError


@dataclass(frozen=True)
class Volume(Limit):
    path: str
    mount_point: str
    policy: str
    max_credit: int

    def ad_attributes(self) -> dict[str, str]:
        return {"Kind": "volume", "Path": self.path, "Policy": self.policy}


@dataclass(frozen=True)
class License(Limit):
    feature: str
    command: tuple[str, ...]
    format: str
    pool_hosts: str
    vendor: str

    def ad_attributes(self) -> dict[str, str]:
        return {"Kind": "license", "Feature": self.feature, "Format": self.format}


@dataclass(frozen=True)
class Settings:
    volumes: list[Volume]
    licenses: list[License]
    shadow: bool
    lifetime: int
    probe_timeout: int
    record: bool
    inventory_name: str

    @property
    def limits(self) -> list[Limit]:
        return [limit for kind in KINDS for limit in getattr(self, kind)]


def load(path: Path | None = None) -> Settings:
    return parse(settings_file.read("limits", path))


def deployed_volumes() -> list[Volume]:
    try:
        return load().volumes
    except PoolwatchError:  # the deploy that asks is about to replace them
        return []


def parse(given: object) -> Settings:
    raw = _check.over({"format": 1, **{kind: [] for kind in KINDS}, **_DEFAULTS}, given)
    entries = {kind: _check.items(kind, raw[kind]) for kind in KINDS}
    if sum(map(len, entries.values())) > MOST_LIMITS:
        raise _check.bad(
            "volumes", f"with the licences, these are more than the {MOST_LIMITS} limits allowed: remove some"
        )
    lists: dict[str, Any] = {
        kind: [parse_entry(f"{kind}[{index}]", entry) for index, entry in enumerate(entries[kind])]
        for kind, parse_entry in KINDS.items()
    }
    settings = Settings(
        **lists,
        shadow=_check.truth("shadow", raw["shadow"]),
        lifetime=_check.whole("lifetime", raw["lifetime"], 5, 86400),
        probe_timeout=_check.whole("probe_timeout", raw["probe_timeout"], 1, 40),
        record=_check.truth("record", raw["record"]),
        inventory_name=str(raw["inventory_name"]),
    )
    names = [limit.name.replace(".", "__") for limit in settings.limits]
    if twice := next((limit for limit, name in zip(settings.limits, names) if names.count(name) > 1), None):
        raise _check.bad("volumes", f"two limits are called {twice.name}, and HTCondor ignores case: rename one")
    return settings


def _bytes(text: str) -> float | None:
    """Every unit is a power of 1024, as in HTCondor."""
    size = _SIZE.fullmatch(text.strip())
    return float(size[1] or 1) * 1024 ** " kmgtp".index((size[2] or " ").lower()) if size else None


def _amount(variable: str, value: object, unit: int | None, round_up: bool = False) -> int:
    """A bare number is in the limit's own unit."""
    if unit is None or str(value).isdecimal():
        return _check.whole(variable, value, 0, LARGEST)
    size = _bytes(str(value)) if str(value)[:1].isdecimal() else None
    if size is None or size / unit > LARGEST:
        raise _check.bad(variable, f"{value!r} is not a size: write a whole number of the unit, or such as 50G")
    if 0 < size < unit and not round_up:
        raise _check.bad(
            variable, f"{value} is less than one unit of {units.size(unit)}, so it would be 0: lower `unit`"
        )
    return int(-(-size // unit) if round_up else size // unit)


def _common(variable: str, entry: dict[str, Any], unit: int | None) -> dict[str, Any]:
    name = _check.text(f"{variable}.name", "" if entry["name"] is None else entry["name"]).lower()
    if not _NAME.fullmatch(name):
        example = re.sub("[^a-z0-9]+", "_", name or str(entry.get("feature") or "scratch").lower()).lstrip("0123456789")
        raise _check.bad(
            f"{variable}.name",
            f"{entry['name']!r} is not a limit's name: use letters, digits, _ and at most one dot, with no digit"
            f" first, such as {example}",
        )
    floor = _amount(f"{variable}.floor", entry["floor"], unit)
    ceiling = LARGEST if entry["ceiling"] is None else _amount(f"{variable}.ceiling", entry["ceiling"], unit)
    if floor > ceiling:
        raise _check.bad(
            f"{variable}.floor", f"{floor} is above the ceiling of {ceiling}: lower it, or raise the ceiling"
        )
    reserve = _amount(f"{variable}.reserve", entry["reserve"], unit, round_up=True)
    if not isinstance(host := entry["host"], str):
        raise _check.bad(f"{variable}.host", f"{host!r} is not the name of one host: give it as the inventory does")
    return {"name": name, "host": host, "reserve": reserve, "floor": floor, "ceiling": ceiling, "unit": unit or 1}


def _path(variable: str, value: object) -> str:
    if not isinstance(value, str) or not value.startswith("/") or "\0" in value:
        raise _check.bad(variable, f"{value!r} is not an absolute path, such as /scratch")
    return posixpath.normpath("/" + value.lstrip("/"))


def _one_of(variable: str, value: object, names: Collection[str]) -> str:
    if str(value).lower() not in names:
        raise _check.bad(variable, f"{value!r} is not one of {', '.join(names)}")
    return str(value).lower()


def _volume(variable: str, given: object) -> Volume:
    entry = _check.over(_VOLUME, given, variable)
    unit = int(_bytes(str(entry["unit"])) or 0)
    if not unit:
        raise _check.bad(f"{variable}.unit", f"{entry['unit']!r} is not a unit: use B, KiB, MiB, GiB or TiB")
    policy = _one_of(f"{variable}.policy", entry["policy"], POLICIES)
    path = _path(f"{variable}.path", entry["path"])
    credit = entry["max_credit"]
    return Volume(
        **_common(variable, entry, unit),
        path=path,
        mount_point=_path(f"{variable}.mount_point", entry["mount_point"] or path),
        policy=policy,
        max_credit=LARGEST if credit is None else _amount(f"{variable}.max_credit", credit, unit),
    )


def _license(variable: str, given: object) -> License:
    entry = _check.over(_LICENSE, given, variable)
    common = _common(variable, entry, None)
    try:
        pool_hosts = hostnames.pattern(entry["pool_hosts"])
    except ValueError as error:
        raise _check.bad(f"{variable}.pool_hosts", str(error)) from error
    feature = _check.text(f"{variable}.feature", entry["name"] if entry["feature"] in (None, "") else entry["feature"])
    if re.search(r"[\s,]", feature.strip()):
        raise _check.bad(f"{variable}.feature", f"{feature!r} is not one feature's name: give each a limit of its own")
    report_format = _one_of(f"{variable}.format", entry["format"], license_formats.PARSERS)
    return License(
        **common,
        feature=feature.strip(),
        command=_command(variable, entry, report_format),
        format=report_format,
        pool_hosts=pool_hosts,
        vendor=_check.text(f"{variable}.vendor", entry["vendor"]).strip(),
    )


def _command(variable: str, entry: dict[str, Any], report_format: str) -> tuple[str, ...]:
    command, server = entry["command"], _check.text(f"{variable}.server", entry["server"]).strip()
    if not (server and command is None) and not (isinstance(command, list) and command):
        tool = license_formats.TOOLS.get(report_format)
        example = f"[/opt/{report_format}/{', '.join(tool)}]" if tool else "[/usr/local/bin/seats]"
        otherwise = ": give one, or `server`" * bool(tool and not server)
        raise _check.bad(f"{variable}.command", f"{command!r} is not a list such as {example}{otherwise}")
    words = tuple(_check.text(f"{variable}.command", word) for word in command or [])
    try:
        return license_formats.command_for(report_format, server, words) if server else words
    except ValueError as error:
        raise _check.bad(f"{variable}.server", str(error)) from error


# Each list of limits in `Settings`, and what parses one of its entries.
KINDS: dict[str, Callable[[str, object], Limit]] = {"volumes": _volume, "licenses": _license}
