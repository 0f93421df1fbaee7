"""The head of a line of FILE.dagman.out: a time as DEBUG_TIME_FORMAT has it, then the tags of DAGMAN_DEBUG."""

from __future__ import annotations

import re
import time
from functools import lru_cache

# D_FDS, D_PID, D_IDENT, D_BACKTRACE and D_CAT. Their widths differ from line to line.
_TAG = r"\((?:(?:fd|pid|tid|cid|bt):|D_)[^)\s]*\) "
_TAGS = re.compile(_TAG)

# DAGMAN_DEBUG_CACHE_ENABLE heads its lines itself, whatever the site's format.
CACHED = re.compile(r"(?:(?:\d\d/\d\d/\d\d \d\d:\d\d:\d\d|\(\d+\)) (?:\(fd:\?\) )?)?")

_PART = re.compile(r"(?P<number> *\d+)|(?P<word>[^\W\d]+)|(?P<sign>[+-])|.")
_PATTERNS = {"number": r" *\d+", "word": r"[^\W\d]+", "sign": "[+-]"}
_SECONDS = re.compile(r"\(?(\d{9,10})\b")  # D_TIMESTAMP
_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?(?: *([AP])M)?(?:[ .,]*?[.,]\d+| ?[+-]\d\d:?\d\d)*", re.I)
_UNBROKEN = re.compile(r"(\d{4}|\d\d)(\d\d)(\d\d)(?!\d)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY = 86400

_KNOWN_WORDS = re.compile(
    r"(?<= )(?:argv\[0]|Workflow |Default node |Parsing |USING RESCUE|Submitting |Event: |Aborting |Failed to parse"
    r"|ERROR\b|Error: |Warning: |\*\*\*\* )"
)
_REST_OF_A_STAMP = re.compile(rf"(?!.*\.\.)(?:[\W\d]|[A-Z]{{1,5}}\b|(?i:{'|'.join(_MONTHS)})[a-z]*\b)*")


def before_known_words(line: str) -> str | None:
    """HTCondor 25 writes its banner in the default format, and takes up the site's some lines later."""
    words = _KNOWN_WORDS.search(line, 0, 200)
    head = line[: words.start()] if words else ""
    stamp = _TAGS.sub("", head)
    found = _SECONDS.match(stamp) or _TIME_OF_DAY.search(stamp)
    return head if found and _REST_OF_A_STAMP.fullmatch(stamp, found.end()) else None


def like(head: str) -> re.Pattern[str]:
    """What matches the heads of the other lines that the same DAGMan wrote."""
    stamp, tags = _TAGS.subn("", head[:200])
    parts = (_PATTERNS.get(part.lastgroup or "") or re.escape(part[0]) for part in _PART.finditer(stamp))
    return re.compile("".join(parts) + f"(?:{_TAG}){'+' if tags else '*'}")


class Clock:
    """Reads the times in heads, in whole seconds. The log does not say if 03/04 is in March, so events must tell."""

    def __init__(self, near: float) -> None:
        self.near = near  # a time close by, for a head that lacks the year or more
        self._orders = ["mdy", "ymd", "dmy"]

    def read(self, head: str) -> float | None:
        readings = (_moment(head, order, self.near) for order in self._orders)
        return next((each for each in readings if each is not None), None)

    def set_by(self, head: str, known: float) -> None:
        """The head was written at about that time."""
        self.near = known
        self._orders.sort(key=lambda order: abs((_moment(head, order, known) or 0) - known) > _DAY / 2)


def _moment(head: str, order: str, near: float) -> float | None:
    if seconds := _SECONDS.match(head):
        return float(seconds[1])
    found = _TIME_OF_DAY.search(head)
    if not found:
        return None
    hour = int(found[1]) % 12 + 12 * (found[4].upper() == "P") if found[4] else int(found[1])
    date = _TAGS.sub("", f"{head[: found.start()]} {head[found.end() :]}")
    minute = _minute(date, order, hour, int(found[2]), int(near // 3600))
    return minute and minute + int(found[3] or 0)


@lru_cache(maxsize=64)
def _minute(date: str, order: str, hour: int, minute: int, near_hour: int) -> float | None:
    near, numbers = 3600 * near_hour, re.findall(r"\d{1,4}", _UNBROKEN.sub(r"\1 \2 \3", date))
    months = [("m", number) for number, name in enumerate(_MONTHS, 1) if name in date.lower()]
    fields = dict(months + [("y", int(each)) for each in numbers if len(each) == 4])
    short = [int(each) for each in numbers if len(each) < 4]
    if numbers and len(numbers[0]) == 4:
        order = "ymd"
    unnamed = [key for key in order if key not in fields]
    fields.update(zip([key for key in unnamed if key != "y" or len(short) >= len(unnamed)], short))
    today = time.localtime(near)
    if not fields:
        days = [(today.tm_year, today.tm_mon, today.tm_mday + step) for step in (-1, 0, 1)]
    elif 1 <= fields.get("m", 0) <= 12 and 1 <= fields.get("d", 0) <= 31:
        years = [2000 + fields["y"] % 100] if "y" in fields else [today.tm_year + step for step in (-1, 0, 1)]
        days = [(year, fields["m"], fields["d"]) for year in years]
    else:
        return None
    return min((time.mktime((*day, hour, minute, 0, 0, 0, -1)) for day in days), key=lambda each: abs(each - near))
