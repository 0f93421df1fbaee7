"""A stream of real jobs on three like volumes, one for each policy, with cron setting the limits."""

import random
import time

from lab import ansible, jobs
from lab.meddling import CONFIG_D
from lab.pool import Shell
from lab.topology import VOLUMES

POLICIES = dict(zip(("conservative", "optimistic", "measured"), VOLUMES))
MINUTES, CLAIM, KEPT_SECONDS = 20, 125, 45

# It computes, writes its whole claim in five steps, and computes again. Its output stays until it is collected.
JOB = f"""\
#!/bin/sh
mkdir "$1"; sleep "$2"
for step in 1 2 3 4 5; do fallocate -l {CLAIM // 5}M "$1/$step" || {{ touch "$1/ended"; exit 1; }}; sleep 2; done
sleep "$3"; touch "$1/ended"
"""


def set_up(cm, alice):
    volumes = [{"name": name, "path": path, "unit": "MiB", "policy": name} for name, path in POLICIES.items()]
    ansible.deploy(poolwatch_limits_volumes=volumes).checked()
    for point in map(Shell, ("ep1", "ep2")):  # static, or the three streams would queue for one start a cycle
        point.write(
            f"{CONFIG_D}/10-static",
            "NUM_CPUS = 24\nNUM_SLOTS_TYPE_1 = 24\nSLOT_TYPE_1 = cpus=1, gpus=0\nSLOT_TYPE_1_PARTITIONABLE = false\n",
        )
        point.run("systemctl restart condor")
    cm.write(
        f"{CONFIG_D}/10-slower", "NEGOTIATOR_INTERVAL = 20\nNEGOTIATOR_CYCLE_DELAY = 20\n"
    )  # HTCondor's usual least
    cm.run("condor_reconfig -negotiator")
    alice.run("cat > job.sh; chmod +x job.sh", JOB)
    for policy, path in POLICIES.items():
        rng = random.Random(1)
        rows = "".join(f"{rng.randint(0, 70)} {rng.randint(40, 160)}\n" for _ in range(150))
        commands = {
            "executable": "job.sh",
            "transfer_executable": "true",
            "batch_name": policy,
            "concurrency_limits": f"{policy}:{CLAIM}",
        }
        commands.update(
            {"arguments": f"{path}/$(Process) $(before) $(after)", "MY.PoolwatchOutputDir": f'"{path}/$(Process)"'}
        )
        alice.run("condor_submit -", jobs.description(f"before, after from (\n{rows})", **commands))


def main():
    cm, alice = Shell("cm"), Shell("ap1").as_user("alice")
    set_up(cm, alice)
    blocked, last = dict.fromkeys(POLICIES, 0), time.monotonic()
    end = last + 60 * MINUTES
    while last < end:
        time.sleep(2)
        alice.attempt(
            f"find {' '.join(VOLUMES)} -name ended ! -newermt '-{KEPT_SECONDS} seconds' -printf '%h\\n' | xargs rm -rf"
        )
        running = alice.run("condor_q -constraint 'JobStatus == 2' -af PoolwatchOutputDir").split()
        sizes = alice.attempt(f"du -sm {' '.join(f'{path}/*' for path in VOLUMES)}").stdout.split()
        written, now = dict(zip(sizes[1::2], map(int, sizes[::2]))), time.monotonic()
        for policy, path in POLICIES.items():
            spoken_for = {**written, **dict.fromkeys(running, CLAIM)}
            truly_free = 1000 - sum(size for directory, size in spoken_for.items() if directory.startswith(path))
            blocked[policy] += (now - last) * (truly_free >= CLAIM)
        last = now
    ended = [line.split() for line in alice.run("condor_history -af JobBatchName ExitCode").splitlines()]
    for policy in POLICIES:
        finished, overfills = (ended.count([policy, code]) for code in "01")
        print(
            f"  {policy:13} {finished:3} jobs finished, {overfills:3} overfills, blocked {blocked[policy]:4.0f} s while space was free"
        )
