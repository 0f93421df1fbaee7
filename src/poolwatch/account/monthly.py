"""Last month's report, as a mail."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from poolwatch.account import days, page, report, store, text
from poolwatch.account.rates import Rates
from poolwatch.account.settings import Settings
from poolwatch.account.summing import Question

# Takes the addresses, the subject, the text, and the page with its file's name. False if the mail surely did not leave.
Send = Callable[[Sequence[str], str, str, tuple[str, str]], bool]

# A job that ran at the month's end counts only once it has ended, so the mail waits for most of them.
_DAY_OF_THE_MAIL = 3


def last_month(now: float) -> tuple[int, int]:
    def start(year: int, month: int) -> int:
        return days.day_of(time.mktime((year, month, 1, 12, 0, 0, 0, 0, -1)))[0]

    year, month = time.localtime(now)[:2]
    return start(year - (month == 1), (month - 2) % 12 + 1), start(year, month)


def mail(paths: Sequence[Path], group: str | None, rates: Rates, now: float) -> tuple[str, str, tuple[str, str]]:
    question = Question(["owner" if group else "group"], *last_month(now), group)
    data, month = report.of(paths, question, rates), time.strftime("%Y-%m", time.localtime(question.since))
    html = page.as_html(data, lambda by: report.of(paths, question._replace(by=by), rates))
    schedds = [name for each in data["stores"] for name in each["schedds"]]
    where = f", from {schedds[0]}" if len(schedds) == 1 else ""
    subject = " ".join(f"Use of the pool in {month}{f' by {group}' if group else ''}{where}".split())
    return subject, text.render(data) + "\n", (f"poolwatch-{month}.html", html)


def send_what_is_due(path: Path, settings: Settings, send: Send, now: float) -> None:
    """Each is noted before it leaves, so a crash can lose one and never repeats one."""
    if not settings.mail or time.localtime(now).tm_mday < _DAY_OF_THE_MAIL or not path.exists():
        return
    since, until = last_month(now)
    with store.opened(path, to_write=True) as opened:
        if (store.note(opened, "collected") or 0) < until:
            return
        if not opened.execute("SELECT 1 FROM calendar WHERE day < ?", [until]).fetchone():
            return
        for group, addresses in settings.mail.items():
            name = f"mailed {group}" if group else "mailed"
            if (before := store.note(opened, name)) != since:
                content = mail([path], group, settings.rates, now)
                store.set_note(opened, name, since)
                if not send(addresses, *content):
                    store.set_note(opened, name, before)
