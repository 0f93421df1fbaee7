"""Submit and watch real jobs."""

import shlex

from .waiting import wait_for

IDLE, RUNNING, REMOVED, COMPLETED, HELD, SENDING, SUSPENDED = range(1, 8)

SLEEPER = {
    "executable": "/bin/sleep",
    "arguments": "3600",
    "transfer_executable": "false",
    "should_transfer_files": "yes",
    "request_memory": "32",
    "request_disk": "1024",
}
NEVER_STARTS = {"requirements": "false"}

WANTS_GPU = {"request_gpus": "1"}


def description(count=1, **commands):
    return "".join(f"{name} = {value}\n" for name, value in {**SLEEPER, **commands}.items()) + f"queue {count}\n"


def submit(user, count=1, **commands):
    """The new cluster's number."""
    return int(user.run("condor_submit -terse -", description(count, **commands)).split(".")[0])


def ads(shell, selection, *attributes, tool="condor_q"):
    everyone = "-allusers" * (tool == "condor_q" and not str(selection)[0].isdigit())
    # Without their ids, condor_q takes all the jobs for one.
    found = shell.json(f"{tool} {everyone} {selection} -json -attributes ClusterId,ProcId,{','.join(attributes)}")
    return [{name: ad[name] for name in attributes if name in ad} for ad in found]


def statuses(shell, cluster):
    return [ad["JobStatus"] for ad in ads(shell, cluster, "JobStatus")]


def wait_until(shell, cluster, status, timeout=90):
    def reason_held():
        held = status != HELD and ads(shell, cluster, "HoldReason")
        return held and held[0].get("HoldReason")

    wait_for(lambda: set(statuses(shell, cluster)) == {status}, f"job {cluster}'s status", timeout, reason_held)


def start(user, count=1, **commands):
    cluster = submit(user, count, **commands)
    wait_until(user, cluster, RUNNING)
    return cluster


def finished(shell, job, timeout=90):
    """The job's whole ad from the history."""
    wait_for(lambda: not statuses(shell, job), f"job {job} to leave the queue", timeout)
    return wait_for(lambda: shell.json(f"condor_history {job} -limit 1 -json"), f"job {job}'s history")[0]


def clear(*schedds):
    # Forcing out a job that still has its shadow would leave its slot waiting for the lease to end.
    force = "pgrep condor_shadow >/dev/null || condor_rm -all -forcex >/dev/null 2>&1"
    for schedd in schedds:
        schedd.attempt("condor_rm -all")
    for schedd in schedds:
        wait_for(lambda s=schedd: not s.run(f"{force}; condor_q -all -af ClusterId"), "an empty queue")


def custom_ads(manager, ad_type, constraint="true"):
    """By name, from this host's own collector."""
    query = f"condor_status -pool $(hostname) -subsystem {ad_type} -json -constraint {shlex.quote(constraint)}"
    return {ad["Name"]: ad for ad in manager.json(query)}
