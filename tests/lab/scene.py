"""A pool with something to show for each command: what the demo runs, and what the manual's output comes from."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from . import ansible, jobs, lmutil, made_up_history
from .dags import Dag
from .meddling import CONFIG_D, cron_hurried, reconfigure
from .pool import Shell
from .topology import LabError
from .waiting import wait_for

INVENTORY = "inventory/demo"
DEPLOY = f"ansible-playbook -i {INVENTORY} site.yml"
WORK = "/home/alice/work"

MANAGERS, EP1, EP2 = (Shell("cm"), Shell("cm2")), Shell("ep1"), Shell("ep2")
ALICE, BOB = Shell("ap1", "alice"), Shell("ap2", "bob")

# A job that was handed another's larger slot would not outgrow it.
POLICY = "use POLICY : HOLD_IF_MEMORY_EXCEEDED\nCLAIM_WORKLIFE = 0\n"
GROUPS = "GROUP_NAMES = physics, biology\nGROUP_QUOTA_physics = 2\nGROUP_QUOTA_biology = 2\n"
SOLVER = "/usr/local/bin/solver"
FIT = """\
#!/usr/bin/python3
import sys, time
held = b"x" * (int(sys.argv[1]) << 20)
sum(range(2 * 10**7 * (len(sys.argv) > 3)))
time.sleep(float(sys.argv[2]))
if "--fats" in sys.argv:
    sys.exit("fit: unknown option --fats (did you mean --fast?)")
"""
RUNS_FIT = {"executable": "fit", "transfer_executable": "true"}


def _node(megabytes, request):
    node = {"arguments": f"{megabytes} 3 $(JOB) $(options)", "error": "$(JOB).err", "request_disk": "100M"}
    return jobs.description(**RUNS_FIT, **node, request_memory=request)


FILES = {
    "fit": FIT,
    "spin": "#!/usr/bin/python3\nimport time\nwhile True: sum(range(10**6)); time.sleep(0.04)\n",
    "workflow.dag": "JOB prepare prepare.sub\nSCRIPT PRE prepare /bin/sleep 3\n"
    + "".join(f"JOB {name} step.sub\n" for name in ("fit1", "fit2", "fit3", "plot"))
    + "PARENT prepare CHILD fit1 fit2 fit3\nPARENT fit1 fit2 fit3 CHILD plot\nRETRY fit3 1\n"
    + 'VARS fit3 options="--fats"\n',
    "prepare.sub": _node(300, "4G"),
    "step.sub": _node(100, "1G"),
    "sleep.sub": jobs.description(),
    "spin.sub": jobs.description(executable="spin", transfer_executable="true", request_cpus=4, request_memory="4G"),
    "train.sub": jobs.description(request_gpus=1),
    "scan.sub": jobs.description(
        22,
        executable="scan",
        transfer_executable="true",
        arguments="$INT(Size) 5",
        Size="20 + 2 * $(Process)",
        request_memory=700,
    ),
    "scan": FIT,
    "grow.sub": jobs.description(4, **RUNS_FIT, arguments="150 3600", request_memory=100),
    "merge.sub": jobs.description(3, transfer_input_files="part$(Process).csv", skip_filechecks="true"),
    "huge.sub": jobs.description(10, request_memory="64G"),
    "draft.sub": "executable = fit\narguments = 100 5\nrequest_memory = 2\nreqest_cpus = 4\ninput = part$(Process).csv\nqueue 50\n",
    "saved.long": made_up_history.as_long(made_up_history.skewed()),
    "rlmstat.txt": lmutil.rlm_report(
        [lmutil.rlm_pool("nuke_r", 10, 3)],
        [lmutil.rlm_checkout("nuke_r", "ep1", 2), lmutil.rlm_checkout("nuke_r", "desk7")],
    ),
}
SUBMITTED = ("sleep", "spin", "train", "scan", "grow", "merge", "huge")


def typed(prompt, command, show=False):
    """A command's exit status and output, as typed at one of the manual's prompts."""
    if prompt == "controller#":
        path = {"PATH": f"{ansible.TOOLS}:{os.environ['PATH']}", "PYTHONWARNINGS": "ignore"}
        captured = {} if show else {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(
            ["sh", "-ec", command],
            cwd=ansible.ROOT,
            env={**os.environ, **path},
            stdin=subprocess.DEVNULL,
            text=True,
            **captured,
        )
    else:
        user, _, host = prompt[:-1].partition("@")
        done = Shell(host, None if user == "root" else user).attempt(
            f"exec 2>&1; set -e; [ -d work ] && cd work\n{command}"
        )
    return done.returncode, done.stdout or ""


def _on_each(hosts, action):
    with ThreadPoolExecutor() as each:
        return list(each.map(action, hosts))


def deploy(show=False):
    """The pool holds jobs that outgrow their memory, and its licence server has two of four seats in use elsewhere."""
    _on_each(MANAGERS, lmutil.install)
    MANAGERS[1].run("mkdir -p /var/lib/prometheus/node-exporter")  # as if it had the package too
    MANAGERS[0].write(lmutil.REPORT, lmutil.report(lmutil.feature("matlab", 4, [("laptop", 2)])))
    for host, script in ((EP1, "exit 0"), (EP2, "echo 'libblas.so.3: cannot open shared object file' >&2; exit 127")):
        host.run(f"cat > {SOLVER}; chmod 755 {SOLVER}", f"#!/bin/sh\n{script}\n")
        host.write(f"{CONFIG_D}/20-policy.config", POLICY)
    MANAGERS[0].run(f"cat > {CONFIG_D}/20-groups.config; condor_reconfig", GROUPS)
    _on_each((EP1, EP2), lambda host: (host.run("condor_reconfig"), reconfigure(host)))
    with cron_hurried(*MANAGERS, and_accounts=True):
        status, output = typed("controller#", DEPLOY, show)
    if status:
        raise LabError(f"site.yml failed\n{output[-3000:]}")
    for manager in (*MANAGERS, MANAGERS[0]):  # cron then mails nothing for 15 minutes, so a dry run has it to show
        manager.attempt("poolwatch notify")


def start():
    """Alice has a DAG to submit, and jobs that stall, waste, are held and cannot match."""
    Dag(ALICE, WORK, FILES).run("; ".join(f"condor_submit {name}.sub" for name in SUBMITTED))
    jobs.submit(BOB, 2, request_gpus=2)
    jobs.submit(BOB, 3, concurrency_limits="matlab")
    jobs.submit(BOB, 5, accounting_group="physics")


def settle():
    """Waits for the DAG, which must have been submitted, has Bob's jobs fail on ep2, and waits for the ads."""

    def has_every_ad(manager):
        manager.run("for job in ads load usage machines pool limits; do poolwatch $job publish; done")
        return all(jobs.custom_ads(manager, name) for name in ("StalledJob", "WastefulJob", "SuspectMachine"))

    brief = 'JobUniverse != 5 || DAGManJobId > 0 || (JobStatus != 5 && regexp("(scan|fit|solver)$", Cmd))'
    for user in (ALICE, BOB):
        if user is BOB:  # last, since good runs on ep2 would clear it
            jobs.submit(
                BOB, 24, executable=SOLVER, requirements='Machine == (ProcId < 12 ? "ep2.pool.test" : "ep1.pool.test")'
            )
        wait_for(
            lambda user=user: not user.run(f"condor_q -af ClusterId -constraint '{brief}'"), "the jobs to end", 180
        )
    _on_each(MANAGERS, lambda manager: wait_for(lambda: has_every_ad(manager), "the ads"))
