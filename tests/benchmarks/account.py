"""`poolwatch account` against `usage --file`: an import of a million jobs, and a report on a year of ten million."""

import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from lab import ansible, jobs
from lab.meddling import cron_stopped
from lab.pool import Shell
from lab.waiting import wait_for
from poolwatch.account import booking, store
from poolwatch.account.entries import Entry, Labels, Run

from .measuring import compare, install_scripts, once, timed_with_memory
from .stage import calm, pause_cron

IMPORTED, STORED, YEAR = 1_000_000, 10_000_000, 365 * 86400
OURS, PEER = "poolwatch account import", "poolwatch usage --file"


def fill(path, count):
    """Of 200 users in 20 groups, each with three projects, on 2,000 machines."""
    rng, began = random.Random(1), int(time.time()) - YEAR
    labels = [
        Labels("ap", f"user{each % 200}", f"group{each % 20}", f"project{each // 200}", "") for each in range(600)
    ]
    slots = [f'{{"machine": "node{number}"}}' for number in range(2000)]

    def entry(number):
        ended, wall = began + number * YEAR // count, int(60 + 9000 * rng.random())
        run = Run(ended, False, 100, wall, ended - wall, wall, ended - wall, 0, 1, 0, 4096, wall // 2, None, 2000)
        return Entry(ended - wall - 100, number, 0, labels[int(600 * rng.random())], slots[number % 2000], run)

    store.create(path)
    with store.opened(path, to_write=True) as opened:
        for first in range(0, count, 100_000):
            with store.transaction(opened):
                booking.enter(opened, map(entry, range(first, first + 100_000)))


def against_the_negotiator():
    """Two users' jobs of 4 cores run for 4 minutes. One of alice's is evicted after a minute, and starts again."""
    users = {"alice": Shell("ap1", "alice"), "bob": Shell("ap2", "bob")}
    work = {"arguments": 240, "request_cpus": 4, "accounting_group": "timed"}
    clusters = {name: jobs.start(user, 4, **work) for name, user in users.items()}
    time.sleep(60)
    users["alice"].run(f"condor_vacate_job {clusters['alice']}.0")
    for name, user in users.items():
        wait_for(lambda: not jobs.statuses(user, clusters[name]), "the jobs to end", 400)  # noqa: B023
    time.sleep(15)
    for name, user in users.items():
        user.as_user(None).run("poolwatch account collect")
        allocated = 3600 * user.json("poolwatch account --json --group timed")["total"]["core_hours_allocated"]
        listed = user.run(
            f"condor_userprio -negotiator -allusers -af Name WeightedAccumulatedUsage | grep timed.{name}@"
        )
        charged = float(listed.split()[1])
        print(
            f"  {name}: {allocated:.0f} core-seconds allocated, {charged:.0f} charged: {charged / allocated - 1:+.1%}"
        )


def main():
    host = Shell("ap2")
    ansible.deploy("--limit=ap1,ap2").checked()
    against_the_negotiator()
    install_scripts(host)
    alice = host.as_user("alice")
    job = jobs.finished(alice, jobs.submit(alice, arguments="5", request_memory="4096"))["ClusterId"]
    host.run(f"condor_history {job} -limit 1 -long > /srv/bench/real.long")
    calm()
    pause_cron()
    history, saved = "/var/spool/condor/history", "/srv/bench/store"
    with cron_stopped(host):
        host.run(f"python3 /srv/bench/fill_history.py 0 {IMPORTED}", timeout=900)
        medians = compare(host, {OURS: f"{OURS} {history} --store {saved}", PEER: f"{PEER} {history}"}, rounds=1)
        peer, megabytes = medians[PEER]["seconds"], int(host.run(f"stat -c %s {saved}")) / 1e6
        print(
            f"  An import takes {medians[OURS]['seconds'] / peer:.2f} of the peer's time. The store has {megabytes:.0f} MB."
        )
        assert host.json(f"poolwatch account --json --store {saved}")["total"]["jobs"] > IMPORTED
        slow = once(host, f"poolwatch account --store {saved} --by month,Machine")
        print(f"  Those by a slot attribute: {slow['seconds']:.1f} s, {slow['peak_mb']:.0f} MB", flush=True)
        host.run(f"truncate -s0 {history}")
    with TemporaryDirectory() as folder:
        for count in (STORED // 10, STORED):
            fill(path := Path(folder, str(count)), count)
            seconds, peak = timed_with_memory(
                [sys.executable, "-m", "poolwatch", "account", "--store", path, "--by=month,group"]
            )
            print(
                f"  A year of {count:,} jobs: {seconds:.2f} s, {peak:.0f} MB, {seconds / peer:.3f} of the peer's time",
                flush=True,
            )
