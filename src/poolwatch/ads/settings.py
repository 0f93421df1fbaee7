"""The publisher's settings, as /etc/poolwatch/ads.json holds them.

Each key is a role variable without its `poolwatch_ads_` prefix, and errors name the variable.
"""

from __future__ import annotations

import difflib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from poolwatch import settings_file
from poolwatch.condor.expressions import attributes_of, normalize

CE_TYPE, ALL_JOBS_TYPE = "OsgCeScheduler", "PoolwatchJobs"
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
    f"|stalledjob|wastefuljob|userusage|suspectmachine|poolwatch.*|{CE_TYPE}",
    re.IGNORECASE,
)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ENDPOINT = re.compile(r"(?P<host>[A-Za-z0-9][A-Za-z0-9._-]*|\[[0-9A-Fa-f:]+\])(?::(?P<port>[0-9]+))?")
_check = settings_file.Checker("poolwatch_ads")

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

    @property
    def published_types(self) -> list[str]:
        """HTCondor's own exporters get definitions for `ad_types` alone."""
        return [ALL_JOBS_TYPE, *self.ad_types]


def is_custom_type(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not _TAKEN_TYPES.fullmatch(name)


def load(path: Path | None = None) -> Settings:
    return parse(settings_file.read("ads", path))


def parse(given: object) -> Settings:
    raw = _check.over(_DEFAULTS, given)
    interval = _check.interval(raw["interval_minutes"])
    ces = [_ce(f"ces[{index}]", entry) for index, entry in enumerate(_check.items("ces", raw["ces"]))]
    return Settings(
        submitter_types=_submitter_types(raw["submitter_types"]),
        on_osg=_expression("on_osg", raw["on_osg"]),
        ces=list({ce.endpoint: ce for ce in ces}.values()),
        ce_collectors=sorted(
            {
                _ce("ce_collectors", {"host": entry}).endpoint
                for entry in _check.items("ce_collectors", raw["ce_collectors"])
            }
        ),
        interval=interval,
        source_timeout=_check.whole("source_timeout", raw["source_timeout"], 1, 3600),
        deadline=_check.whole("deadline", raw["deadline"], 10, interval),
        forget_after=3600 * _check.whole("forget_after_hours", raw["forget_after_hours"], 0, 24 * 365),
    )


def _expression(variable: str, value: object) -> str:
    try:
        expression = normalize(str(value) if isinstance(value, (str, bool)) else "")
    except ValueError:
        raise _check.bad(
            variable, f"{value!r} does not parse as a ClassAd expression: try it in condor_q -constraint"
        ) from None
    if quoted := re.search(r"'[^']*'", re.sub(r'"(?:[^"\\]|\\.)*"', "", str(value))):
        text = quoted[0].replace("'", '"')
        raise _check.bad(variable, f"in a ClassAd, {quoted[0]} names an attribute: for text, write {text}")
    for name in attributes_of(expression):
        if name.lower() in _ROW_ATTRIBUTES or not _NAME.fullmatch(name):
            raise _check.bad(variable, f"a schedd cannot group jobs by the attribute {name!r}: use another")
    if re.search(r"\beval\(", expression, re.IGNORECASE):
        raise _check.bad(variable, "eval() hides which attributes to group jobs by: name them directly")
    return expression


def _submitter_types(value: object) -> dict[str, str]:
    types = dict(BUILT_IN_TYPES)
    given = _check.mapping("submitter_types", value)
    for given_name, entry in given.items():
        variable = f"submitter_types.{given_name}"
        if not _NAME.fullmatch(given_name):
            raise _check.bad(variable, "a type's name has only letters, digits and _, and starts with no digit")
        if _TAKEN_TYPES.fullmatch(given_name):
            raise _check.bad(variable, "HTCondor or poolwatch already uses this name: choose another")
        if twins := [other for other in given if other != given_name and other.lower() == given_name.lower()]:
            raise _check.bad(variable, f"HTCondor ignores letter case, so {twins[0]} is the same type: keep one")
        name = next((known for known in types if known.lower() == given_name.lower()), given_name)
        if entry is None:
            if not types.pop(name, None) and (meant := _built_in_like(name)):
                raise _check.bad(variable, f"there is no such type to remove: the nearest is {meant}")
        else:
            constraint = _check.mapping(variable, entry, allowed=["constraint"]).get("constraint")
            types[name] = _expression(f"{variable}.constraint", constraint)
    if len(types) > MOST_TYPES:
        raise _check.bad(
            "submitter_types", f"{len(types)} types are more than the limit of {MOST_TYPES}: set some to null"
        )
    return types


def _built_in_like(name: str) -> str | None:
    """Any other name that is set to null is a site's own type that it has given up."""
    known = {each.lower(): each for each in BUILT_IN_TYPES}
    begun = [each for each in known if each.startswith(name.lower()) or name.lower().startswith(each[:-6])]
    return next(map(known.get, begun or difflib.get_close_matches(name.lower(), known, 1, 0.85)), None)


def _ce(variable: str, value: object) -> Ce:
    entry = _check.mapping(
        variable, {"host": value} if isinstance(value, str) else value, ["host", "port", "site", "cc_star"]
    )
    endpoint = _ENDPOINT.fullmatch(str(entry.get("host") or "").strip())
    if not endpoint:
        raise _check.bad(variable, f"{entry.get('host')!r} is not a host name, with or without :port")
    cc_star = _check.truth(f"{variable}.cc_star", entry.get("cc_star") or False)
    port = _check.whole(f"{variable}.port", entry.get("port") or endpoint["port"] or CE_PORT, 1, 65535)
    site = _check.text(f"{variable}.site", entry["site"]) if entry.get("site") else None
    return Ce(endpoint["host"].lower(), port, site, cc_star)
