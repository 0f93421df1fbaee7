"""A report on 100,000 nodes against merely parsing its record, and a licence report against merely splitting it."""

import sys
import tempfile
from pathlib import Path

from lab import browser, lmutil, made_up_dag
from poolwatch.dag.stored import record
from poolwatch.limits.license_reports import lmstat

from .measuring import timed, timed_with_memory

NODES = 100_000

_PARSE_EACH_LINE = "import json, sys; lines = [json.loads(line) for line in open(sys.argv[1])]"


def main():
    with tempfile.TemporaryDirectory() as scratch:
        dag, page = Path(scratch, "big.dag"), Path(scratch, "big.html")
        made_up_dag.write(dag, NODES)
        report = [sys.executable, "-m", "poolwatch", "dag", "report", dag]
        peer, _ = timed_with_memory([sys.executable, "-c", _PARSE_EACH_LINE, record.path_for(dag)])
        print(f"  Parsing each line of the record of {NODES:,} nodes takes {peer:.1f} s")
        for name, command in (("as text", report), ("with its page", [*report, "--html", page])):
            seconds, megabytes = timed_with_memory(command)
            print(f"  The report {name}: {seconds:.1f} s, {seconds / peer:.1f} times as long, and {megabytes:.0f} MB")
        with browser.chromium() as driver:
            opened = timed(lambda: driver.get(page.as_uri()))
            found = timed(lambda: driver.find_element("id", "filter").send_keys("failed"))
        print(
            f"  The page has {page.stat().st_size / 1e6:.1f} MB. It opens in {opened:.1f} s, and finds in {found:.1f} s"
        )
    text = lmutil.report(
        *(lmutil.feature(f"f{n}", 999, [(f"ix{h}", 2) for h in range(494)]) for n in range(100))
    ).encode()
    ours = min(timed(lambda: lmstat.parse(text)) for _ in range(5))
    peer = min(timed(lambda: [line.split() for line in text.decode().splitlines()]) for _ in range(5))
    print(
        f"  lmstat, {len(text.splitlines()):,} lines: {ours:.2f} s, {ours / peer:.1f} times as long as splitting them into words"
    )
