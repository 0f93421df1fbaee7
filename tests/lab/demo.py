"""make demo: boot the pool, deploy to it, run some jobs, and show what poolwatch adds."""

import subprocess
import sys

from . import jobs, pool
from .ansible import ROOT
from .pool import Shell
from .topology import LabError

ADS = (
    """condor_status -any -cons 'MyType=="GpuSubmitter"'"""
    " -af:h Name Machine IdleJobs RunningJobs RunningJobsOSG HeldJobs"
)
HISTORY = "condor_history -af:jh MachineAttrMachine0 MachineAttrSLOT_INFO0 MachineAttrSlotWeight0"
DEPLOY = "ansible-playbook -i inventory/lab site.yml -e poolwatch_attrs_canary=true -e poolwatch_attrs_canary_user=bob"


def heading(text):
    print(f"\n==> {text}", flush=True)


def main():
    heading("A real HTCondor pool, in containers")
    pool.down()
    pool.up()
    heading("Alice and Bob submit GPU jobs on two access points")
    ap1, ap2 = Shell("ap1"), Shell("ap2")
    jobs.submit(ap1.as_user("alice"), 5, **jobs.WANTS_GPU)
    jobs.submit(ap2.as_user("alice"), 2, **jobs.WANTS_GPU, hold="true")
    jobs.submit(ap2.as_user("bob"), 3, request_gpus="4")
    heading(DEPLOY)
    if subprocess.run(DEPLOY.split(), cwd=ROOT, stdin=subprocess.DEVNULL).returncode:
        raise LabError("site.yml failed; the pool is still up, and `sudo make down` ends it")
    heading("Alice runs three short jobs")
    jobs.finished(ap1, jobs.submit(ap1.as_user("alice"), 3, arguments="1"))
    for command in (ADS, HISTORY):
        heading(f"ap1$ {command}")
        print(ap1.as_user("alice").run(command))
    heading("The pool is still running")
    print("Log in:     sudo /var/lib/poolwatch-lab/ssh ap1    (or cm, ap2, ep1; then `su - alice`, `poolwatch --help`)")
    print("Tear down:  sudo make down")


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(f"demo: {error}")
