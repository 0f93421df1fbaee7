"""make demo: boot the pool, deploy to it, run jobs, and show each command at work."""

import sys

from . import pool, scene
from .topology import LabError

TOUR = {
    "Who has GPU jobs?": "alice@ap1$ poolwatch ads show GpuSubmitter",
    "Why are Alice's jobs stuck?": "alice@ap1$ poolwatch why",
    "What do running jobs use?": "alice@ap1$ poolwatch load -allusers -global -constraint 'JobStatus == 2'",
    "Which of them are wasteful?": "alice@ap1$ poolwatch load --wasteful",
    "What should Alice request next time?": "alice@ap1$ poolwatch usage",
    "Why did her DAG fail?": "alice@ap1$ poolwatch dag report workflow.dag",
    "Which cores and GPUs are idle, and why?": "root@cm# poolwatch pool",
    "Whose turn is it?": "alice@ap1$ poolwatch share",
    "Would this file run?": "alice@ap1$ poolwatch check spin.sub",
    "Who has used the pool?": "root@ap1# poolwatch account collect; poolwatch account",
    "Which machine is bad?": "root@cm# poolwatch machines",
    "How were the concurrency limits worked out?": "root@cm# poolwatch limits explain",
    "What would be mailed?": "root@cm# poolwatch notify --dry-run | head -12",
    "What would Prometheus get?": "root@cm# poolwatch metrics | grep -v '^#' | head -5",
    "What does the history now record?": "alice@ap1$ condor_history -limit 3 -constraint 'JobUniverse == 5' -af:jh MachineAttrMachine0 MachineAttrSLOT_INFO0",
    "Is poolwatch itself well?": "root@cm# poolwatch health | head -1",
}


def heading(text):
    print(f"\n==> {text}", flush=True)


def show(line):
    status, output = scene.typed(*line.split(" ", 1))
    print(f"{line}\n{output.rstrip()}", flush=True)
    if status:
        raise LabError(f"that command exited with {status}")


def main():
    heading("Booting a real HTCondor pool, in containers")
    pool.down()
    pool.up(full=True)
    heading(f"Deploying: {scene.DEPLOY}")
    scene.deploy(show=True)
    heading("Alice and Bob submit jobs, some with mistakes. One execute point lacks a library.")
    scene.start()
    show("alice@ap1$ poolwatch dag submit workflow.dag")
    heading("Waiting for the DAG and the short jobs to end (under a minute)")
    scene.settle()
    for question, line in TOUR.items():
        heading(question)
        show(line)
    heading("The pool is still running. docs/tutorial.md goes on from here.")
    print("Log in:     sudo /var/lib/poolwatch-lab/ssh ap1    (then `su - alice`, `cd work` and `poolwatch --help`)")
    print("Tear down:  sudo make down")


if __name__ == "__main__":
    try:
        main()
    except (LabError, TimeoutError) as error:
        sys.exit(f"demo: {error}\nIf the pool is still up, `sudo make down` ends it.")
