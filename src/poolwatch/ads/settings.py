"""The publisher's settings, as /etc/poolwatch/ads.json holds them.

Each key is a role variable without its `poolwatch_ads_` prefix, and errors name the variable.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from poolwatch.condor.expressions import attributes_of, normalize
from poolwatch.errors import PoolwatchError
from poolwatch.installation import CONFIG_DIR

PATH = CONFIG_DIR / "ads.json"
CE_TYPE = "OsgCeScheduler"
CE_PORT = 9619
WANTS_GPU = "RequestGPUs >= 1"
MOST_TYPES = 50

BUILT_IN_TYPES = {
    "GpuSubmitter": WANTS_GPU,
    "OsgSubmitter": "WantGlidein =?= true",
    "CovidSubmitter": "OConnorCOVID =?= true",
}

_DEFAULTS: dict[str, Any] = {
    "format": 1,
    "submitter_types": {},
    "on_osg": (
        'isString(MachineAttrGLIDEIN_ResourceName0) ? MachineAttrGLIDEIN_ResourceName0 != "Local Job"'
        ' : MATCH_EXP_JOBGLIDEIN_ResourceName != "Local Job"'
    ),
    "ces": [],
    "ce_collectors": [],
    "interval_minutes": 1,
    "source_timeout": 20,
    "deadline": 45,
    "forget_after_hours": 24,
}

# Types that HTCondor, condor_status -subsystem or another part of poolwatch gives a meaning.
_TAKEN_TYPES = re.compile(
    "accounting|any|ckptserver|cluster|collector|credd|daemonmaster|defrag|generic|grid|had|job|job_router|license"
    "|machine|machineprivate|master|negotiator|query|schedd|scheduler|slot|startd|startdaemon|storage|submitter"
    f"|stalledjob|poolwatch.*|{CE_TYPE}",
    re.IGNORECASE,
)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ENDPOINT = re.compile(r"(?P<host>[A-Za-z0-9][A-Za-z0-9._-]*|\[[0-9A-Fa-f:]+\])(?::(?P<port>[0-9]+))?")
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}

# A GroupBy row has its own attributes of these names.
_ROW_ATTRIBUTES = ("id", "jobcount", "jobids")


@dataclass(frozen=True)
class Ce:
    host: str
    port: int
    site: str | None = None
    cc_star: bool = False

    @property
    def endpoint(self) -> str:
        return f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Settings:
    submitter_types: dict[str, str]
    on_osg: str
    ces: list[Ce]
    ce_collectors: list[str]
    interval: int
    source_timeout: int
    deadline: int
    forget_after: int

    @property
    def ad_types(self) -> list[str]:
        return [*self.submitter_types, *([CE_TYPE] if self.ces or self.ce_collectors else [])]


def is_custom_type(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not _TAKEN_TYPES.fullmatch(name)


def load(path: Path | None = None) -> Settings:
    """With no path, the deployed settings, or the defaults on a host that has none."""
    if path is None and not PATH.exists():
        return parse({})
    try:
        given = json.loads((path or PATH).read_bytes())
    except (OSError, ValueError) as error:
        raise PoolwatchError(f"cannot read {path or PATH} ({error}): site.yml writes a good one") from error
    return parse(given)


def parse(given: object) -> Settings:
    checked = _mapping("settings", given, allowed=list(_DEFAULTS))
    raw = {**_DEFAULTS, **{key: value for key, value in checked.items() if value is not None}}
    if raw["format"] != 1:
        raise PoolwatchError(f"the settings are of format {raw['format']}, and this release reads 1: run site.yml")
    minutes = _number("interval_minutes", raw["interval_minutes"], 1, 60)
    if 60 % minutes:
        raise _bad("interval_minutes", f"{minutes} does not divide an hour: use 1, 2, 5, 10, 15, 30 or 60")
    ces = [_ce(f"ces[{index}]", entry) for index, entry in enumerate(_list("ces", raw["ces"]))]
    return Settings(
        submitter_types=_submitter_types(raw["submitter_types"]),
        on_osg=_expression("on_osg", raw["on_osg"]),
        ces=list({ce.endpoint: ce for ce in ces}.values()),
        ce_collectors=sorted(
            {_ce("ce_collectors", {"host": entry}).endpoint for entry in _list("ce_collectors", raw["ce_collectors"])}
        ),
        interval=60 * minutes,
        source_timeout=_number("source_timeout", raw["source_timeout"], 1, 3600),
        deadline=_number("deadline", raw["deadline"], 10, 60 * minutes),
        forget_after=3600 * _number("forget_after_hours", raw["forget_after_hours"], 0, 24 * 365),
    )


def _bad(variable: str, problem: str) -> PoolwatchError:
    return PoolwatchError(f"poolwatch_ads_{variable}: {problem}")


def _mapping(variable: str, value: object, allowed: list[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        shape = "a mapping" + (f" with the keys {', '.join(allowed)}" if allowed else "")
        raise _bad(variable, f"{value!r} is not {shape}")
    if allowed and (unknown := sorted(set(value) - set(allowed))):
        raise _bad(variable, f"unknown key {unknown[0]!r}: the keys are {', '.join(allowed)}")
    return value


def _list(variable: str, value: object) -> list[Any]:
    if isinstance(value, str):
        return value.replace(",", " ").split()
    if not isinstance(value, list):
        raise _bad(variable, f"{value!r} is not a list")
    return value


def _number(variable: str, value: object, least: int, most: int) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", str(value)) or not least <= int(str(value)) <= most:
        raise _bad(variable, f"{value!r} is not a whole number from {least} to {most}")
    return int(str(value))


def _expression(variable: str, value: object) -> str:
    try:
        expression = normalize(str(value) if isinstance(value, (str, bool)) else "")
    except ValueError:
        raise _bad(
            variable, f"{value!r} does not parse as a ClassAd expression: try it in condor_q -constraint"
        ) from None
    for name in attributes_of(expression):
        if name.lower() in _ROW_ATTRIBUTES or not _NAME.fullmatch(name):
            raise _bad(variable, f"a schedd cannot group jobs by the attribute {name!r}: use another")
    if re.search(r"\beval\(", expression, re.IGNORECASE):
        raise _bad(variable, "eval() hides which attributes to group jobs by: name them directly")
    return expression


def _submitter_types(value: object) -> dict[str, str]:
    types = dict(BUILT_IN_TYPES)
    for given_name, entry in _mapping("submitter_types", value).items():
        variable = f"submitter_types.{given_name}"
        if not _NAME.fullmatch(given_name):
            raise _bad(variable, "a type's name has only letters, digits and _, and starts with no digit")
        if _TAKEN_TYPES.fullmatch(given_name):
            raise _bad(variable, "HTCondor or poolwatch already uses this name: choose another")
        name = next((known for known in types if known.lower() == given_name.lower()), given_name)
        if entry is None:
            types.pop(name, None)
        else:
            constraint = _mapping(variable, entry, allowed=["constraint"]).get("constraint")
            types[name] = _expression(f"{variable}.constraint", constraint)
    if len(types) > MOST_TYPES:
        raise _bad("submitter_types", f"{len(types)} types are more than the limit of {MOST_TYPES}")
    return types


def _ce(variable: str, value: object) -> Ce:
    entry = _mapping(
        variable, {"host": value} if isinstance(value, str) else value, ["host", "port", "site", "cc_star"]
    )
    endpoint = _ENDPOINT.fullmatch(str(entry.get("host") or "").strip())
    if not endpoint:
        raise _bad(variable, f"{entry.get('host')!r} is not a host name, with or without :port")
    cc_star = _TRUTH.get(str(entry.get("cc_star") or False).lower())
    if cc_star is None:
        raise _bad(f"{variable}.cc_star", f"{entry['cc_star']!r} is not true or false")
    port = _number(f"{variable}.port", entry.get("port") or endpoint["port"] or CE_PORT, 1, 65535)
    return Ce(endpoint["host"].lower(), port, str(entry["site"]) if entry.get("site") else None, cc_star)
