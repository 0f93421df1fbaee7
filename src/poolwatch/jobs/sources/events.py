"""Read a job event log. HTCondor's own reader needs the bindings and a file, and gives up at a stray line."""

from __future__ import annotations

import calendar
import re
import time
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

SUBMIT, EXECUTE, EVICTED, TERMINATED, IMAGE_SIZE, SHADOW_EXCEPTION = "000", "001", "004", "005", "006", "007"
ABORTED, SUSPENDED, UNSUSPENDED, HELD, RELEASED, NODE_EXECUTE = "009", "010", "011", "012", "013", "014"
POST_ENDED, RECONNECT_FAILED, PRE_SKIP, FACTORY_OPENED, FACTORY_CLOSED = "016", "024", "034", "035", "036"
FILE_TRANSFER = "040"

HEAD = re.compile(r"^(\d{3}) \((\d{1,18})\.(-?\d{1,18})\.(-?\d+)\) ([\d/-]+[ T]\d\d:\d\d):([\d.]+)(Z?) ?", re.M | re.A)

_LONGEST_EVENT = 2**20
_HALF_A_YEAR = 183 * 86400
_SPACED_END, _TRAILING = re.compile(r"\n\.\.\.[ \t]"), re.compile(r"(?<![ \t])[ \t]+$", re.MULTILINE)
_SLOT, _ERROR, _ALIAS = map(re.compile, (r"SlotName: (\S+)", r"Error from (\S+):", r"alias=([\w.-]+)"))
_AT_FAULT = re.compile(
    r"(?:Error from (?:starter on )?|failure at execution point |Can not reconnect to )([\w@.-]+)[:, ]"
)
_ENDING = re.compile(r"termination \((return value|signal) (\d{1,9})\)")
_CODE = re.compile(r"Code (-?\d{1,9}) Subcode (-?\d{1,9})$", re.MULTILINE)
_CPU = re.compile(r"Usr (\d{1,9}) (\d\d):(\d\d):(\d\d), Sys (\d{1,9}) (\d\d):(\d\d):(\d\d) +- +(Run|Total) Remote")
_TIMES = re.compile(r"TimeExecute \(s\) +: +(\d{1,9})\s+TimeSlotBusy \(s\) +: +(\d{1,9})")
_NUMBER = r" +(\d{1,15}(?:\.\d+)?)"
_ROW = re.compile(rf"\n\s+(Cpus|Disk|Memory|GPUs|GPUsMemory)\b[^:\n]*:{_NUMBER}(?:{_NUMBER})?(?:{_NUMBER})?", re.I)
_SIZE = re.compile(r"\n\s+(Cpus|Disk|Memory|GPUs) = (\d{1,15})$", re.MULTILINE)


class Event(NamedTuple):
    code: str
    cluster: int
    process: int
    subprocess: str
    time: float
    text: str  # after the time


def events_in(chunks: Iterable[str], codes: Container[str], share: tuple[int, int] = (0, 1)) -> Iterator[Event | None]:
    """Those of these kinds, and None for each piece of damage, such as a last event that is still being written.

    `share` is one of so many shares of the jobs. The first has the damage that is no job's.
    """
    last, match, new, (own, shares) = time.time() - _HALF_A_YEAR + 86400, HEAD.match, tuple.__new__, share
    for entries in _cut(chunks):
        for entry in entries:
            head = match(entry)
            if not head or "\n0" in entry:
                *lost, head = [None, *HEAD.finditer(entry)]
                yield from [None] * (not own and (len(lost) > 1 or not head or bool(entry[: head.start()].strip())))
            if not head or ((cluster := int(head[2])) + (process := int(head[3]))) % shares != own:
                continue
            code, _, _, subprocess, minute, second, zone = head.groups()
            if code not in codes:
                continue
            try:
                last = _minute(minute, zone, 0 if "-" in minute else int(last // 86400)) + float(second)
            except (ValueError, OverflowError):
                yield None
            else:
                yield new(Event, (code, cluster, process, subprocess, last, entry[head.end() :]))


def _cut(chunks: Iterable[str]) -> Iterator[list[str]]:
    rest = ""
    for chunk in chunks:
        text = rest[-_LONGEST_EVENT:] + chunk
        *whole, rest = (_TRAILING.sub("", text) if _SPACED_END.search(text) else text).split("\n...\n")
        yield whole
    if rest.strip():
        yield [rest.rstrip()[:-4] if rest.rstrip().endswith("\n...") else "cut short"]


@lru_cache(maxsize=4096)
def _minute(stamp: str, zone: str, near_day: int) -> float:
    """An old log has no year. It gets the one that puts it nearest to the event before, or in the last year."""
    *date, hour, minute = map(int, re.findall(r"\d+", stamp))
    seconds = calendar.timegm if zone else time.mktime
    if len(date) == 3:
        year, month, day = date if date[0] > 31 else (2000 + date[2] % 100, *date[:2])
        return seconds((year, month, day, hour, minute, 0, 0, 0, -1))
    (month, day), year = date, time.gmtime(86400 * near_day).tm_year
    moments = (seconds((each, month, day, hour, minute, 0, 0, 0, -1)) for each in (year - 1, year, year + 1))
    return min(moments, key=lambda each: abs(each - 86400 * near_day))


def slot(text: str) -> str:
    """Or only its host, or nothing."""
    found = _SLOT.search(text) or _ERROR.search(text) or _ALIAS.search(text)
    return found[1] if found else ""


def slot_at_fault(text: str) -> str:
    """That an error names, or nothing. An address in it may be the access point's."""
    found = _AT_FAULT.search(text)
    return found[1] if found else ""


def slot_sizes(text: str) -> dict[str, int]:
    return {name: int(size) for name, size in _SIZE.findall(text)}


def reason(text: str) -> str:
    return "".join(text.split("\n", 2)[1:2]).strip()


def codes_of(text: str) -> tuple[int | None, int | None]:
    """Of a hold or an eviction, with its subcode."""
    found = _CODE.search(text)
    return (int(found[1]), int(found[2])) if found else (None, None)


def ending(text: str) -> int | None:
    """The exit code, or a signal as a negative number."""
    found = _ENDING.search(text)
    return int(found[2]) * (-1 if found[1] == "signal" else 1) if found else None


def cpu_seconds(text: str) -> dict[str, int]:
    """Of the `Run`, and in a job's last event the `Total`."""
    return {
        scope: (int(days) + int(days_2)) * 86400
        + (int(h) + int(h_2)) * 3600
        + (int(m) + int(m_2)) * 60
        + int(s)
        + int(s_2)
        for days, h, m, s, days_2, h_2, m_2, s_2, scope in _CPU.findall(text)
    }


def slot_seconds(text: str) -> tuple[int, int] | None:
    """Executing, and in the slot."""
    found = _TIMES.match(text, text.rfind("TimeE"))
    return (int(found[1]), int(found[2])) if found else None


def resources(text: str) -> dict[str, tuple[float | None, float | None, float | None]]:
    """The use, the request and the slot's share, by name in lower case. Of three, only the use can be blank."""
    return {
        name.lower(): (_number(first), _number(second), _number(third))
        if third
        else (None, _number(first), _number(second))
        if second
        else (_number(first), None, None)
        for name, first, second, third in _ROW.findall(text, text.find("Partitionable"))
    }


@lru_cache(maxsize=4096)
def _number(cell: str) -> float:
    number = float(cell)
    return int(number) if number.is_integer() else number
