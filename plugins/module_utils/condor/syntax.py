"""Check an admin's names and values, and spell them for HTCondor's configuration."""

from __future__ import annotations

import datetime
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

LONGEST_VALUE = 4096
LONGEST_HISTORY = 100  # a job's ad grows by this many attributes for each one recorded
EXPORTERS = ("metricd", "gangliad")

_ATTRIBUTE = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,127}")
_KNOB = re.compile(r"[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*")
_KEYWORDS = re.compile("true|false|undefined|error|is|isnt|parent|my|target|if|elif|else|endif|use|include|warning")

# Advertising X means defining the configuration setting X. These names would reconfigure the startd or
# overwrite what it says of itself. Settings that have a default are found on the host, by asking HTCondor.
_HTCONDORS_OWN = re.compile(
    "activity|arch|condorplatform|condorversion|cpus|currentrank|disk|dynamicslot|execute|filesystemdomain|gpus"
    "|loadavg|log|machine|memory|myaddress|mytype|name|opsys[a-z]*|partitionableslot|rank|requirements|slotid"
    "|slottype|slotweight|start|state|suspend|preempt|kill|continue|targettype|uiddomain|withinresourcelimits"
    "|(total|totalslot|detected)(cpus|memory|disk|gpus)|user_job_wrapper|num_cpus|daemon_list|condor_host"
    r"|(num_slots|slot_type_|slot[0-9]+_|machine_resource_|startd_|starter_|sec_|allow_|deny_)\w*"
)


class InputError(Exception):
    """The message names what is wrong, and how to put it right."""


def words(value: object) -> list[str]:
    """The items of a list, also of one typed as "a, b" or "a b"."""
    items = value if isinstance(value, (list, tuple)) else [value]
    return [word for item in items for word in re.split(r"[\s,]+", str(item)) if word]


def some_of(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def unique(items: Iterable[str], besides: Iterable[str] = ()) -> list[str]:
    """Each item once, in any letter case. A schedd records a name that is listed twice twice over."""
    seen = {item.lower() for item in besides}
    kept = []
    for item in items:
        if item.lower() not in seen:
            seen.add(item.lower())
            kept.append(item)
    return kept


def attribute_name(name: object) -> str:
    if not isinstance(name, str) or not _ATTRIBUTE.fullmatch(name) or _KEYWORDS.fullmatch(name.lower()):
        raise InputError(
            f"{name!r} is not an attribute name: use up to 128 letters, digits and _, with no space,"
            " no digit first, and no word of the ClassAd or configuration languages"
        )
    return name


def attribute_names(value: object) -> list[str]:
    """An item of a real list is one name, so a space in it is a mistake rather than a separator."""
    return unique(attribute_name(name) for name in (value if isinstance(value, (list, tuple)) else words(value)))


def exporter_names(value: object, known: Sequence[str] = EXPORTERS) -> list[str]:
    names = [word.lower() for word in words(value)]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"poolwatch_ads_metrics: the choices are {', '.join(known)}, not {unknown[0]}")
    return names


def mail_addresses(value: object) -> list[str]:
    """Cron hands them to sendmail, and sends nothing if it finds an odd character."""
    if odd := [
        word for word in words(value) if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]*(@[A-Za-z0-9.-]+)?", word)
    ]:
        raise InputError(f"poolwatch_agent_mailto: {odd[0]!r} is not a user or a bare address, such as ops@example.org")
    return words(value)


def knob_name(name: object) -> str:
    if not isinstance(name, str) or not _KNOB.fullmatch(name) or _KEYWORDS.fullmatch(name.lower()):
        raise InputError(f"{name!r} is not the name of a setting: use letters, digits, _ and a daemon's prefix")
    return name


def text(value: str) -> str:
    """One line of configuration that HTCondor reads back as exactly this text."""
    if len(value) > LONGEST_VALUE:
        raise InputError(f"a value of {len(value)} characters is over the limit of {LONGEST_VALUE}: shorten it")
    if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value):
        raise InputError(f"{value!r} has a newline or another control character: write it on one line")
    if "$(" in value:
        raise InputError(f"{value!r} has '$(', which HTCondor takes for a macro: remove it")
    if value.rstrip().endswith("\\"):
        raise InputError(f"{value!r} ends in a backslash, which HTCondor takes for a continuation: remove it")
    return value.replace("$", "$(DOLLAR)")


def literal(value: object) -> str:
    """A ClassAd value of the same type, in the syntax of configuration files, where only a quote is escaped."""
    if isinstance(value, bool):
        return str(value).lower()
    if (isinstance(value, int) and abs(value) < 2**63) or (isinstance(value, float) and math.isfinite(value)):
        return repr(value)
    if isinstance(value, (str, datetime.date)):
        return '"' + text(str(value)).replace('"', '\\"') + '"'
    if isinstance(value, (list, tuple)):
        return "{" + ", ".join(map(literal, value)) + "}"
    raise InputError(f"{value!r} cannot be advertised: use text, a number that fits 64 bits, true, false or a list")


def advertised(attributes: Mapping[str, object]) -> dict[str, str]:
    """The literal for each attribute that a daemon is to advertise."""
    literals: dict[str, str] = {}
    for name, value in attributes.items():
        if _HTCONDORS_OWN.fullmatch(attribute_name(name).lower()):
            raise InputError(f"{name} is HTCondor's own, and setting it would change how jobs run: choose another name")
        if not unique([name], besides=literals):
            raise InputError(f"{name} is given twice, and HTCondor ignores letter case: keep one")
        try:
            literals[name] = literal(value)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    return literals


def check_attrs(record: object, glidein: object, history_length: int, slot: Mapping[str, object]) -> None:
    """The variables of the poolwatch_attrs role."""
    checks: dict[str, Callable[[], object]] = {
        "record": lambda: attribute_names(record),
        "glidein": lambda: attribute_names(glidein),
        "slot": lambda: advertised(slot),
    }
    for option, check in checks.items():
        try:
            check()
        except InputError as error:
            raise InputError(f"poolwatch_attrs_{option}: {error}") from error
    if not 1 <= history_length <= LONGEST_HISTORY:
        raise InputError(f"poolwatch_attrs_history_length must be from 1 to {LONGEST_HISTORY}")
