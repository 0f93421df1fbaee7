"""`usage` on a long history, against condor_history piped into a script, and a cron cycle against a full read."""

from lab import ansible, jobs
from lab.meddling import site_config
from lab.pool import Shell

from .measuring import compare, install_scripts, once
from .stage import calm, pause_cron

SIZES, LOGGED = (100_000, 1_000_000), 200_000

_COLUMNS = (
    "Owner RemoteWallClockTime CommittedTime RequestCpus RemoteUserCpu RemoteSysCpu RequestMemory MemoryUsage"
    " RequestDisk DiskUsage RequestGPUs GPUsAverageUsage"
)
OURS, PEER = "poolwatch usage", "condor_history -af, into Python"


def main():
    host, manager = Shell("ap2"), Shell("cm")
    ansible.deploy().checked()
    install_scripts(host, manager)
    alice = host.as_user("alice")
    job = jobs.finished(alice, jobs.submit(alice, arguments="5", request_memory="4096", log="real.log"))["ClusterId"]
    host.run(f"condor_history {job} -limit 1 -long > /srv/bench/real.long")
    calm()
    pause_cron()
    with site_config(host, "MAX_HISTORY_LOG = 100000000000"):
        for written, size in zip((0, *SIZES), SIZES):
            host.run(f"python3 /srv/bench/fill_history.py {written} {size - written}")
            print(f"{size:,} jobs, {host.run('du -h /var/spool/condor/history').split()[0]}", flush=True)
            commands = {
                OURS: "poolwatch usage -allusers",
                PEER: f"condor_history -af {_COLUMNS} | python3 /srv/bench/sum_columns.py",
            }
            medians = compare(host, commands, rounds=1)
            print(f"  {medians[PEER]['seconds'] / medians[OURS]['seconds']:.1f} times as fast", flush=True)
        print(f"An event log of {LOGGED:,} jobs", flush=True)
        host.run(f"python3 /srv/bench/fill_log.py /home/alice/real.log {LOGGED} > /srv/bench/jobs.log")
        seconds = once(host, "poolwatch usage --file /srv/bench/jobs.log")["seconds"]
        print(
            f"  {seconds:.1f} s, {seconds / LOGGED / (medians[OURS]['seconds'] / SIZES[-1]):.1f} times a history's time a job"
        )
        print(f"The first cycle: {manager.run('poolwatch usage publish --json')}", flush=True)
        host.run(f"python3 /srv/bench/fill_history.py {SIZES[-1]} 1000")
        cycle = once(manager, "poolwatch usage publish")
        share = medians[OURS]["seconds"] / cycle["seconds"]
        print(
            f"A cycle with 1,000 new jobs: {cycle['seconds']:.2f} s, 1/{share:.0f} of a full read, {cycle['peak_mb']:.0f} MB"
        )
