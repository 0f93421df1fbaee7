"""What a cron job needs of its host. The program's own check stops at the first, and cannot run without the bindings.

Each is in the program's words, so that it is said once.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping
from typing import Any

from ..host import textfile
from ..host.processes import run


def of_mail() -> Iterator[str]:
    if not shutil.which("sendmail", path="/usr/sbin:/usr/bin:/usr/lib:/usr/local/sbin"):
        yield "this host has no sendmail: install a mail server, such as postfix or exim"


def missing(job: str, settings: Mapping[str, Any], python: str) -> Iterator[str]:
    if job == "notify":
        if run([python, "-I", "-c", "import jinja2.sandbox"]).returncode:
            yield f"{python} cannot import Jinja2, which mail needs: install python3-jinja2"
        yield from of_mail()
    for link in textfile.wanted_links(settings) if job == textfile.JOB else ():
        if not link.parent.is_dir():
            yield (
                f"poolwatch_ads_metrics_directory: this host has no directory {link.parent}. Install Prometheus's node"
                " exporter, or name the directory of its --collector.textfile.directory"
            )
