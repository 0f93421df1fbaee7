"""A report on 10,000 nodes against merely parsing its files, and a licence report against merely splitting it."""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import lmutil
from poolwatch.dag import record
from poolwatch.limits import lmstat
from poolwatch.sampler import watch

from .measuring import timed

NODES = 10_000


def write_dag(dag, nodes):
    """Made-up jobs of ten to sixty minutes, sampled as often as the sampler would."""
    rng, samples = random.Random(1), record.data_directory(dag) / "run/samples"
    samples.mkdir(parents=True)
    lines = [{"run": 1, "job": "1.0", "status": 4, "exit_code": 0, "universe": 7}]
    for number in range(2, nodes + 2):
        submitted = 1.8e9 + number
        started, length = submitted + rng.uniform(5, 600), rng.uniform(600, 3600)
        job = {"node": f"step{number}", "dagman": 1, "status": 4, "exit_code": 0, "submitted": submitted}
        job.update(started=started, changed=started + length, request_cpus=1, request_memory_mb=4096)
        lines.append({"run": 1, "job": f"{number}.0", "samples": "run", "submit_file": "step.sub", **job})
        rows, now = [f'{{"format": 1, "started": {started}, "host": "node"}}'], 0
        while now < length:
            rows.append(f"[{now:.2f},{0.9 * now:.2f},{int(2e5 * now)},{int(2e5 * now)},{int(now)},{int(now)},3]")
            now += watch.pause_after(now)
        (samples / f"step.{number}.0.1-1.jsonl").write_text("\n".join([*rows, '{"ended": true}\n']))
    record.append(record.path_for(dag), lines)
    return samples


def main():
    with tempfile.TemporaryDirectory() as scratch:
        dag, page = Path(scratch, "big.dag"), Path(scratch, "big.html")
        samples = write_dag(dag, NODES)
        command = [sys.executable, "-m", "poolwatch", "dag", "report", dag, "--html", page]
        ours = timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))
        peer = timed(
            lambda: [len([json.loads(line) for line in path.read_text().splitlines()]) for path in samples.iterdir()]
        )
        print(f"  {NODES:,} nodes: {ours:.1f} s, {ours / peer:.2f} of the {peer:.1f} s that parsing each line takes")
        print(f"  The page has {page.stat().st_size / 1e6:.0f} MB")
        if browser := shutil.which("chromium"):
            flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
            opened = timed(
                lambda: subprocess.run(
                    [browser, *flags.split(), f"--user-data-dir={scratch}", page], capture_output=True, check=True
                )
            )
            print(f"  Chromium starts, builds it and exits in {opened:.1f} s")
    text = lmutil.report(
        *(lmutil.feature(f"f{n}", 999, [(f"ix{h}", 2) for h in range(494)]) for n in range(100))
    ).encode()
    ours = min(timed(lambda: lmstat.parse(text)) for _ in range(5))
    peer = min(timed(lambda: [line.split() for line in text.decode().splitlines()]) for _ in range(5))
    print(
        f"  lmstat, {len(text.splitlines()):,} lines: {ours:.2f} s, {ours / peer:.1f} times as long as splitting them into words"
    )
