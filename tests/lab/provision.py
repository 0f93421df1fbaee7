"""Turn a copy of an image into one host of an existing pool."""

import shutil
import subprocess

from . import images
from .topology import DOMAIN, STATE, USERS

QUICK_TIMERS = """\
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_MIN_INTERVAL = 1
NEGOTIATOR_CYCLE_DELAY = 1
SCHEDD_MIN_INTERVAL = 1
SCHEDD_INTERVAL = 5
UPDATE_INTERVAL = 3
SHADOW_QUEUE_UPDATE_INTERVAL = 3
PID_SNAPSHOT_INTERVAL = 3
DAGMAN_USER_LOG_SCAN_INTERVAL = 1
GRIDMANAGER_CONTACT_SCHEDD_DELAY = 1
GRIDMANAGER_JOB_PROBE_INTERVAL = 2
MASTER_BACKOFF_CONSTANT = 1
MASTER_BACKOFF_FACTOR = 1
RUNBENCHMARKS = false
ENABLE_KERNEL_TUNING = false
"""

BUILT_ON = {"standby_manager": "central_manager", "compute_entrypoint": "submit"}
ROLES = {
    "standby_manager": "DAEMON_LIST = MASTER COLLECTOR\n",
    # With no cgroup of its own for each job, which not every machine can give, the procd measures their use.
    "execute": """\
NUM_CPUS = 16
MEMORY = 16384
MACHINE_RESOURCE_GPUs = GPU-0 GPU-1
BASE_CGROUP =
STARTER_INITIAL_UPDATE_INTERVAL = 1
STARTER_UPDATE_INTERVAL = 3
POLLING_INTERVAL = 2
""",
    # A pool of its own, with its own key, as a CE at another site is.
    "compute_entrypoint": """\
CONDOR_HOST = $(FULL_HOSTNAME)
COLLECTOR_PORT = 9619
COLLECTOR_HOST = $(FULL_HOSTNAME):9619
SHARED_PORT_PORT = 9619
DAEMON_LIST = MASTER COLLECTOR SCHEDD JOB_ROUTER
OSG_ResourceGroup = "Example State University"
SCHEDD_ATTRS = $(SCHEDD_ATTRS) OSG_ResourceGroup
JOB_ROUTER_POLLING_PERIOD = 2
JOB_ROUTER_ROUTE_NAMES = Batch
JOB_ROUTER_ROUTE_Batch @=end
  UNIVERSE VANILLA
  REQUIREMENTS RoutedFromJobId is undefined
@end
""",
}

NOT_NEEDED = (
    *("apt-daily.timer", "apt-daily-upgrade.timer", "console-getty.service", "systemd-logind.service"),
    *("exim4.service", "collectl.service", "puppet.service", "gridengine-master.service", "gridengine-exec.service"),
    *("docker.service", "docker.socket", "containerd.service"),
    *("prometheus.service", "prometheus-node-exporter.service"),
)


def use_cronie(root):
    """In place of Debian's cron, and under the name of its service, so that tests treat all hosts alike."""
    for name in images.OF_CRONIE:
        shutil.copy(images.CRONIE / name, root / name)
    (root / "usr/sbin/cron").unlink()
    (root / "usr/lib/systemd/system/cronie.service").rename(root / "usr/lib/systemd/system/cron.service")


def provision(root, host, pool, site, pool_password):
    def write(name, text, mode=0o644):
        target = root / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        target.write_text(text)
        target.chmod(mode)

    def inside(*command, stdin=None):
        subprocess.run(["chroot", root, *command], input=stdin, text=True, check=True)

    write("etc/hostname", f"{host.fqdn}\n")
    write("etc/resolv.conf", "")
    write("etc/hosts", "127.0.0.1 localhost\n" + "".join(f"{h.address} {h.fqdn} {h.name}\n" for h in pool))
    write("root/.ssh/authorized_keys", (STATE / "key.pub").read_text(), 0o600)
    for unit in NOT_NEEDED:
        (root / "etc/systemd/system" / unit).symlink_to("/dev/null")
    # The pool starts HTCondor itself, central managers first: the others take minutes to retry.
    (root / "etc/systemd/system/multi-user.target.wants/condor.service").unlink()
    for user in USERS:
        inside("useradd", "--create-home", "--shell=/bin/bash", user)
    shutil.rmtree(root / "var/log/journal", ignore_errors=True)

    managers = ", ".join(h.fqdn for h in pool if h.role.endswith("_manager"))
    role = site.config_for(BUILT_ON.get(host.role, host.role)) + ROLES.get(host.role, "")
    write("etc/condor/config.d/01-role.config", f"CONDOR_HOST = {managers}\n{role}")
    domain = host.fqdn if host.role == "compute_entrypoint" else DOMAIN
    write("etc/condor/config.d/02-site.config", f"TRUST_DOMAIN = {domain}\nUID_DOMAIN = {domain}\n{QUICK_TIMERS}")
    write(f"etc/condor/{'pool_password' if site.security else 'passwords.d/POOL'}", domain + pool_password, 0o600)
    for packaged in root.glob("etc/condor/config.d/00-*") if site.security else ():
        packaged.unlink()
    if host.role in site.root_only:
        write("etc/condor/config.d/03-private.config", site.root_only[host.role], 0o600)
    for service in ("sshd", "cron", "cronie", "runuser"):
        with (root / "etc/pam.d" / service).open("a") as rules:
            rules.write(f"session optional pam_umask.so umask={site.umask} nousergroups\n")
    (root / "etc/condor/tokens.d").mkdir(mode=0o700, exist_ok=True)
