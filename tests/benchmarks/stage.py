"""Make the test pool quiet enough, and large enough, to measure in."""

import shlex

from lab.meddling import CONFIG_D, reconfigure
from lab.pool import Shell
from lab.waiting import wait_for


def pause_cron():
    """On the access points too, whose accounts would take in a benchmark's history meanwhile."""
    for name in ("cm", "cm2", "ap1", "ap2"):
        Shell(name).run("systemctl stop cron")


def calm():
    """HTCondor's usual timers in place of the tests' quick ones, and no more matchmaking."""
    Shell("cm").run("condor_off -negotiator")
    for schedd in map(Shell, ("ap1", "ap2")):
        schedd.write(f"{CONFIG_D}/10-calm.config", "SCHEDD_INTERVAL = 300\nSCHEDD_MIN_INTERVAL = 300\n")
        reconfigure(schedd)


def add_slots(cm, count, job_id_file="", changes=""):
    advertise = "condor_advertise -pool cm -multiple UPDATE_STARTD_AD -"
    cm.run(
        f"CHANGES={shlex.quote(changes)} python3 /srv/bench/advertise_slots.py {count} {job_id_file} | {advertise}",
        timeout=900,
    )
    wait_for(lambda: int(cm.run("condor_status -pool cm -af Name | wc -l")) >= count, "the slot ads", timeout=300)
