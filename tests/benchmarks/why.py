"""`poolwatch why` against `condor_q -better-analyze`, with 100,000 jobs in a queue and 50,000 slots in the collector."""

import re
from collections import Counter

from lab import ansible
from lab.meddling import CONFIG_D, daemon_pids
from lab.pool import Shell
from lab.waiting import wait_for

from .measuring import compare, install_scripts, once
from .stage import calm, pause_cron

JOBS, SLOTS = 100_000, 50_000
TOOLS = "condor_q condor_history condor_status condor_config_val"

# The peer would take hours, so it is stopped once it has had this many times as long, or this many seconds.
PEERS_ALLOWANCE, LONGEST = 11, 270


def counted(user, words):
    """The causes. It prints how often `why` ran each of HTCondor's tools for them."""
    user.run(
        f"mkdir -p counting; for tool in {TOOLS}; do"
        """ printf '#!/bin/sh\\necho %s >> %s\\nexec %s "$@"\\n' $tool $PWD/counting/log $(command -v $tool) > counting/$tool;"""
        " chmod +x counting/$tool; done"
    )
    causes = user.json(f"PATH=$PWD/counting:$PATH poolwatch why --json {words}")["causes"]
    print(f"  why {words} runs {dict(Counter(user.run('cat counting/log; rm -r counting').split()))}", flush=True)
    return causes


def fill(cm, ap, options=""):
    cm.write(
        f"{CONFIG_D}/10-database.config",
        "DATABASE_LIMIT = 500\nNEGOTIATOR_SLOT_CONSTRAINT = false\nNEGOTIATOR_INTERVAL = 3600\nNEGOTIATOR_MIN_INTERVAL = 3600\n",
    )
    wait_for(lambda: "condor_negotiat" not in daemon_pids(cm), "the negotiator to stop")
    cm.run("condor_on -negotiator")  # to be asked for its limits. It matches nothing.
    ap.write(f"{CONFIG_D}/10-one-collector", "TOOL.COLLECTOR_HOST = cm.pool.test\n")  # the one with the slots
    ap.run(f"python3 /srv/bench/varied_jobs.py {JOBS} {options}", timeout=900)
    ap.attempt("condor_qedit -constraint 'JobStatus == 5 && ProcId % 3 > 0' HoldReasonCode 34 HoldReasonSubCode 102")
    cm.run(
        f"python3 /srv/bench/varied_slots.py {SLOTS} | condor_advertise -pool cm -multiple UPDATE_STARTD_AD -",
        timeout=900,
    )
    wait_for(lambda: int(cm.run("condor_status -pool cm -af Name | wc -l")) >= SLOTS, "the slot ads", timeout=300)


def measure(cm, ap):
    alice = ap.as_user("alice")
    causes = counted(alice, "-allusers")
    kinds = Counter()
    for cause in causes:
        kinds[cause["kind"]] += cause["jobs"] * (cause["status"] != "failing")
    print(f"  {len(causes)} causes: {dict(kinds.most_common())}", flush=True)
    assert kinds.total() == JOBS
    one = next(cause["example"] for cause in causes if cause["kind"] in ("machines_busy", "fair_share"))
    commands = {"why, one job": f"poolwatch why {one}", "why, every job": "poolwatch why -allusers"}
    counted(alice, one)
    commands["peer: -better-analyze, one job"] = f"condor_q -better-analyze {one}"
    single, ours, peers_single = (
        each["seconds"] for each in compare(alice, commands, [(ap, "schedd")], rounds=1).values()
    )
    allowed = min(round(PEERS_ALLOWANCE * ours), LONGEST)
    peer = once(alice, f"timeout {allowed} stdbuf -oL condor_q -allusers -better-analyze > /tmp/analysis; true")
    done = len(
        re.findall(
            r"(?m)^\d+\.\d+: +(Run analysis summary|Job is held)", alice.run("cat /tmp/analysis; rm /tmp/analysis")
        )
    )
    print(f"  peer: -better-analyze, every job: {done:,} done after {peer['seconds']:.0f} s, {peer['peak_mb']:.0f} MB")
    bound = "under " * (peer["seconds"] >= allowed)
    print(
        f"  One job takes {single / peers_single:.2f} of the peer's time, and all take {bound}{ours / peer['seconds']:.3f}"
    )


def main():
    cm, ap = Shell("cm"), Shell("ap1")
    ansible.deploy("--limit=ap1").checked()
    pause_cron()
    install_scripts(cm, ap)
    calm()
    fill(cm, ap)
    measure(cm, ap)
