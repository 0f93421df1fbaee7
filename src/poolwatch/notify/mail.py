"""Make a mail, and hand it to the host's sendmail."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Sequence
from email.charset import QP, Charset
from email.header import Header
from email.message import Message
from email.mime.text import MIMEText
from email.utils import formatdate, make_msgid
from typing import NamedTuple

from poolwatch.errors import PoolwatchError
from poolwatch.notify.ledger import NotSentError

TIMEOUT = 10

_LONGEST_SUBJECT = 200


class Mail(NamedTuple):
    to: Sequence[str]
    subject: str
    body: str
    page: tuple[str, str] | None = None  # to attach: its file's name, and its HTML

    def as_bytes(self, sender: str, reply_to: Sequence[str], host: str) -> bytes:
        """EmailMessage would read `=?utf-8?...?=` in a subject as markup, so this is the older Message."""
        subject, message, utf8 = self.subject[:_LONGEST_SUBJECT], Message(), Charset("utf-8")
        utf8.header_encoding = utf8.body_encoding = QP
        message["From"], message["To"] = sender, ", ".join(self.to)
        if reply_to:
            message["Reply-To"] = ", ".join(reply_to)
        is_plain = subject.isascii() and "=?" not in subject
        message["Subject"] = subject if is_plain else Header(subject, utf8, header_name="Subject").encode()
        message["Date"], message["Message-ID"] = formatdate(localtime=True), make_msgid("poolwatch", host)
        message["Auto-Submitted"] = "auto-generated"
        fits = (
            self.body.isascii() and max(map(len, self.body.split("\n"))) < 998
        )  # and so can be pasted from a raw file
        text = Message() if self.page else message
        text.set_payload(self.body, "us-ascii" if fits else utf8)
        if self.page:
            page = MIMEText(self.page[1], "html", "utf-8")
            page.add_header("Content-Disposition", "attachment", filename=self.page[0])
            message["MIME-Version"], message["Content-Type"] = "1.0", "multipart/mixed"
            message.set_payload([text, page])
        return message.as_bytes()


def sendmail() -> str:
    if found := shutil.which("sendmail", path="/usr/sbin:/usr/bin:/usr/lib:/usr/local/sbin"):
        return found
    raise NotSentError("this host has no sendmail: install a mail server, such as postfix or exim")


def send(to: Sequence[str], message: bytes) -> None:
    """The recipients are arguments, so that nothing in the message can add one."""
    try:
        done = subprocess.run(
            [sendmail(), "-oi", "--", *to],
            input=message,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=TIMEOUT,
            check=False,
        )
    except OSError as error:
        raise NotSentError(f"cannot run sendmail ({error.strerror}): mend the host's mail server") from error
    except subprocess.TimeoutExpired as error:
        raise PoolwatchError(
            f"sendmail had not ended in {TIMEOUT} s. The mail may have left, and is not sent again"
        ) from error
    said = " ".join(done.stderr.decode(errors="replace").split())[:200]
    if done.returncode > 0:
        raise NotSentError(f"sendmail refused it with status {done.returncode} ({said}), and it will be tried again")
    if done.returncode:
        raise PoolwatchError("sendmail was killed. The mail may have left, and is not sent again")
