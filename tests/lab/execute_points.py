"""Restart execute points, or give them cgroups, Apptainer or simulated GPUs for the length of a `with` block."""

from contextlib import contextmanager
from pathlib import Path

from . import cgroups, containers, jobs
from .meddling import CONFIG_D, file_replaced, site_config
from .pool import Shell
from .provision import ROLES
from .waiting import wait_for

# Debian's HTCondor lacks the image with which it would find out that it can run SIF files.
_BOTH = f"""\
NUM_CPUS = 32
SINGULARITY = /usr/bin/apptainer
HasSIF = true
HasSandboxImage = true
STARTD_ATTRS = $(STARTD_ATTRS) HasSIF HasSandboxImage
SINGULARITY_JOB = isString(TARGET.Team)
SINGULARITY_IMAGE_EXPR = isString(TARGET.Team) ? strcat("{containers.IMAGES}/", TARGET.Team) : undefined
DOCKER_PERFORM_TEST = false
MACHINE_RESOURCE_GPUs =
GPU_MONITOR = /shared/gpu-monitor
GPU_DISCOVERY_EXTRA = -simulate:1,2
use FEATURE:GPUs
"""

# A negotiator of 23.9 misreads the ?: in the WithinResourceLimits of 25.
_BESIDE_A_SCHEDD = f"""\
{ROLES["execute"]}DAEMON_LIST = $(DAEMON_LIST) STARTD
WithinResourceLimits = RequestCpus <= MY.Cpus && RequestMemory <= MY.Memory && (RequestGPUs ?: 0) <= MY.GPUs
"""

_SLOT = "99_poolwatch-slot.conf"  # the roles give it to execute points alone

_ENFORCING = "BASE_CGROUP = htcondor\n"


def _slots(constraint):
    return Shell("cm").run(f"condor_status -pool $(hostname) -af Machine -constraint '{constraint}'").split()


def _on(host):
    return f'Machine == "{host.host}.pool.test"'


def withdraw(constraint):
    query = f'MyType = "Query"\nTargetType = "Machine"\nRequirements = {constraint}\n'
    for manager in map(Shell, ("cm", "cm2")):
        manager.run("condor_advertise -pool $(hostname) INVALIDATE_STARTD_ADS -", query)


def stop(*hosts):
    """The ad of a slot that its startd did not withdraw would stay for a quarter of an hour, into other tests."""
    for host in hosts:
        host.run("systemctl daemon-reload; systemctl stop condor")
        withdraw(_on(host))


def restart(*hosts):
    """Until the new daemons answer, and the collector has the slots of those hosts that have any."""
    stop(*hosts)
    daemons = [
        host.run("systemctl reset-failed; systemctl start condor; condor_config_val DAEMON_LIST") for host in hosts
    ]
    for host, running in zip(hosts, daemons):
        if "SCHEDD" in running:
            wait_for(lambda host=host: host.succeeds("condor_q"), f"the schedd on {host.host}")
        if "STARTD" in running:
            wait_for(lambda host=host: _slots(_on(host)), f"the slots of {host.host}")


def empty(hosts):
    """Once the queues are. A starter of 23.9 may stay for minutes after its job was held."""

    def wait(seconds):
        wait_for(lambda: len(_slots("true")) == 2, "the last claims to end", seconds)

    try:
        wait(15)
    except TimeoutError:
        for host in (hosts.ep1, hosts.ep2):
            host.run("systemctl kill -s KILL condor")
        restart(hosts.ep1, hosts.ep2)
        wait(60)


@contextmanager
def with_cgroups(hosts, config=""):
    """ep1 kills a job at its request. Gives the requirements of a job that is to run there."""
    with site_config(hosts.ep1, _ENFORCING + config, "60-cgroups.config", reconfig=False):  # each starter reads it
        yield _on(hosts.ep1)


def with_cgroups_on_25(hosts, config=""):
    return with_a_startd_on_25(hosts, _ENFORCING + config, cgroups.FOR_CONDOR)


@contextmanager
def with_a_startd_on_25(hosts, config, of_the_service=""):
    """On ap2, whose HTCondor is restarted before and after. Gives the requirements of a job that is to run there."""
    hosts.ap2.run(f"mkdir -p {Path(cgroups.DROP_IN).parent}")
    try:
        with (
            file_replaced(hosts.ap2, cgroups.DROP_IN, of_the_service),
            site_config(hosts.ap2, _BESIDE_A_SCHEDD + config, "60-startd.config", reconfig=False),
        ):
            restart(hosts.ap2)
            yield _on(hosts.ap2)
    finally:
        jobs.clear(hosts.ap1, hosts.ap2)
        restart(hosts.ap2)


@contextmanager
def with_containers_and_gpus(hosts):
    """ep2 runs HTCondor 23.9 and has Docker too, and ap2 gets a startd of 25."""
    hosts.ap2.run(
        "cat > /shared/gpu-monitor; chmod 755 /shared/gpu-monitor",
        Path(__file__).with_name("gpu_monitor.py").read_text(),
    )
    containers.install_apptainer(hosts.ep2)
    for host in (hosts.ep2, hosts.ap2):
        host.run("test -e /dev/fuse || mknod -m 666 /dev/fuse c 10 229")  # SIF files are mounted through it
    containers.build_images(hosts.ap2)
    containers.start_docker(hosts.ep2)
    try:
        with (
            site_config(hosts.ep2, _BOTH, "60-containers.config", reconfig=False),
            site_config(hosts.ap2, _BESIDE_A_SCHEDD + _BOTH, "60-containers.config", reconfig=False),
            site_config(hosts.ap2, hosts.ep2.run(f"cat {CONFIG_D}/{_SLOT}"), _SLOT, reconfig=False),
        ):
            hosts.ap2.run("condor_reconfig")
            restart(hosts.ep2)
            wait_for(lambda: len(set(_slots("HasSIF && HasContainer"))) == 2, "slots with Apptainer")
            yield
    finally:
        jobs.clear(hosts.ap1, hosts.ap2)  # a shadow whose startd has gone waits for it
        hosts.ep2.run("systemctl stop dockerd; ip link del docker0")
        restart(hosts.ap2, hosts.ep2)
    for manager in (hosts.cm, hosts.cm2):  # which fails if no cycle saw its slots
        manager.attempt("poolwatch ads retire ap2.pool.test")
