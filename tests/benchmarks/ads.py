"""One cycle of `ads publish` against the script that a site would write."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from lab import ansible, jobs
from lab.pool import Shell

from .measuring import compare, install_scripts
from .stage import add_slots, calm, pause_cron

CYCLE = "poolwatch ads publish"
PEER = "python3 /srv/bench/count_each_job.py"
COMMANDS = {
    "ads publish": CYCLE,
    "peer: count each job": PEER,
    "floor: bare GroupBy": "python3 /srv/bench/bare_group_by.py",
}


def fill(schedds, each):
    with ThreadPoolExecutor() as submitters:
        list(submitters.map(lambda host: host.run(f"python3 /srv/bench/fill_queue.py {each}", timeout=3600), schedds))


def check_agreement(cm):
    ours = Counter()
    for ad in (ad for ad in cm.json(f"{CYCLE} --dry-run --json")["ads"] if ad["MyType"] != "PoolwatchJobs"):
        for count in ("IdleJobs", "RunningJobs", "HeldJobs", "RunningJobsOSG"):
            ours[f"{ad['MyType']} {ad['User']} {count}"] += ad[count]
    differences = set((+ours).items()) ^ set(cm.json(PEER).items())
    assert not differences, f"the peer counts otherwise: {sorted(differences)[:10]}"
    assert any(name.endswith("OSG") for name in +ours)


def main():
    cm, schedds = Shell("cm"), [Shell("ap1"), Shell("ap2")]
    ansible.deploy(poolwatch_attrs_slot={"GLIDEIN_ResourceName": "Far Away"}).checked()
    pause_cron()
    install_scripts(cm, *schedds)
    for schedd in schedds:
        jobs.start(schedd.as_user("alice"), 8, **{"MY.WantGlidein": "true"})
    calm()
    in_schedds = [(schedd, "schedd") for schedd in schedds]

    print("Two schedds of 100,000 jobs, 200 users", flush=True)
    fill(schedds, 100_000)
    check_agreement(cm)
    small = compare(cm, COMMANDS, in_schedds)
    ours, peer, floor = (figures["seconds"] for figures in small.values())
    print(f"  A cycle is {peer / ours:.1f} times as fast as the peer, and takes {ours / floor:.2f} of the floor's time")

    print("The same, with 50,000 slot ads in the collector", flush=True)
    add_slots(cm, 50_000)
    # Without -pool it asks either collector, and only one has the slots.
    by_any = """condor_status -pool cm -any -constraint 'MyType == "GpuSubmitter"' -af Name"""
    compare(cm, {"ads publish": CYCLE, "one condor_status -any": by_any}, [(cm, "collector")])

    print("Two schedds of 500,000 jobs", flush=True)
    fill(schedds, 400_000)
    large, large_peer, _ = compare(cm, COMMANDS, in_schedds, rounds=3).values()
    print(f"  A cycle is {large_peer['seconds'] / large['seconds']:.1f} times as fast as the peer")
    print(f"  5 times the jobs: {large['seconds'] / ours:.1f} times the time", end=", ")
    print(f"{large['peak_mb'] / small['ads publish']['peak_mb']:.2f} times the memory")
