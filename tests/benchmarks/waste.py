"""A cycle of `load publish` on 50,000 slots, against condor_status printing the same slots."""

import json
import time

from lab import ansible, jobs
from lab.pool import Shell

from .measuring import compare, install_scripts
from .stage import add_slots, calm, pause_cron

SLOTS = 50_000
MEMORY = "/var/lib/poolwatch/load-memory.json"
CYCLE = "poolwatch load publish --config /tmp/settings.json"
PEER = "condor_status -pool cm -af GlobalJobId Name RemoteOwner Cpus CpusUsage Memory MemoryUsage GPUs GPUsAverageUsage"

# Each job is quiet and has every kind of waste, and its figures differ from the others'.
CHANGES = f"""
Cpus = 8
Memory = 65536
GPUs = 1
CpusUsage = 0.00NUMBER
GPUsAverageUsage = 0.0000NUMBER
MemoryUsage = 100 + NUMBER % 4000
JobStart = {int(time.time())} - 36000 - NUMBER
HasDocker = false
"""
SOON = {"minutes": 0.01}
NO_WASTE = {name: {"minutes": 10_000} for name in ("idle_gpu", "idle_cores", "idle_memory")}
CASES = {  # the settings, and the ads of each slot
    "none flagged yet": ({"waste": NO_WASTE}, 0),
    "every job stalled": ({"stalled_minutes": 0.01}, 1),
    "every job wasteful": ({"waste": {**NO_WASTE, "idle_cores": SOON}}, 1),
    "every job wasteful in three ways": ({"waste": {"idle_cores": SOON}}, 3),
}


def cycle(cm, settings):
    cm.write("/tmp/settings.json", json.dumps(settings))
    cm.run(CYCLE)


def main():
    cm = Shell("cm")
    ansible.deploy().checked()
    pause_cron()
    install_scripts(cm)
    jobs.start(Shell("ap1").as_user("bob"))
    time.sleep(8)  # for its slot's ad, which the others copy, to have its figures
    calm()
    add_slots(cm, SLOTS, changes=CHANGES)
    cm.run(f"rm -f {MEMORY}")
    cycle(cm, {"waste": NO_WASTE})
    cm.run(f"mv {MEMORY} /tmp/memory")
    add_slots(cm, SLOTS, changes=CHANGES)
    for case, (settings, ads) in CASES.items():
        print(f"With {case}", flush=True)
        cm.run(f"cp -p /tmp/memory {MEMORY}")
        cycle(cm, settings)
        ours, peer = compare(cm, {"load publish": CYCLE, "peer": PEER}, [(cm, "collector")], rounds=2).values()
        counts = [
            int(cm.run(f"condor_status -pool cm -subsystem {each} -af Name | wc -l"))
            for each in ("StalledJob", "WastefulJob")
        ]
        assert sum(counts) // SLOTS == ads, counts
        print(f"  It takes {ours['seconds'] / peer['seconds']:.1f} times the peer's time", flush=True)
        cycle(cm, {"stalled": False, "wasteful": False})
