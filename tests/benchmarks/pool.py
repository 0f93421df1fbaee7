"""`poolwatch pool` against `condor_status -long`, with 50,000 slots and 100,000 idle jobs of 1,000 kinds."""

from lab import ansible
from lab.pool import Shell

from . import why
from .measuring import compare, install_scripts, once
from .stage import calm, pause_cron

OURS, PEER = "poolwatch pool", "condor_status -long"


def main():
    cm, ap = Shell("cm"), Shell("ap1")
    ansible.deploy("--limit=cm,ap1").checked()
    pause_cron()
    install_scripts(cm, ap)
    calm()
    why.fill(cm, ap, "--idle")
    found = ap.json("poolwatch pool -pool cm --json")
    assert found["waiting"]["jobs"] == why.JOBS
    kinds = ap.run(
        "condor_q -allusers -group-by -stream-results -af Owner RequestMemory RequestDisk Requirements | sort -u | wc -l"
    )
    print(
        f"  {kinds} kinds of job. Free cores: { ({row['reason']: row['cpus'] for row in found['idle']}) }", flush=True
    )
    medians = compare(ap, {OURS: f"{OURS} -pool cm", PEER: f"{PEER} -pool cm"}, [(ap, "schedd")], rounds=3)
    print(f"  It takes {medians[OURS]['seconds'] / medians[PEER]['seconds']:.2f} of the peer's time")
    for name in ("The first cycle, which measures the waits", "A later cycle"):
        cycle = once(cm, "poolwatch pool publish")
        print(f"  {name}: {cycle['seconds']:.1f} s, {cycle['peak_mb']:.0f} MB")
