"""The first process of the pool's own mount, network and pid namespaces: it boots every host.

Mounts, links and processes all belong to those namespaces, so the kernel removes them when
this process ends, however it ends.
"""

import os
import secrets
import subprocess
import sys

from . import cgroups, images
from .provision import provision, use_cronie
from .sites import SITES
from .topology import CAN_ENFORCE, ON_DISK, RUNS_CRONIE, SHARED, STATE, SUBNET, VOLUME_MIB, VOLUMES, hosts

DISKS = STATE / "disks"


def run(command):
    subprocess.run(command.split(), check=True)


def connect(host):
    run(f"ip netns add {host.name}")
    run(f"ip link add {host.name} type veth peer name eth0 netns {host.name}")
    run(f"ip link set {host.name} master pool up")
    run(f"ip -n {host.name} address add {host.address}/24 dev eth0")
    run(f"ip -n {host.name} link set eth0 up")
    run(f"ip -n {host.name} link set lo up")


def mount_root(host):
    upper, work, root = (DISKS / host.name / part for part in ("upper", "work", "root"))
    for directory in (upper, work, root):
        directory.mkdir(parents=True)
    lower = ":".join(map(str, images.layers(host.condor)))
    run(f"mount -t overlay overlay -o lowerdir={lower},upperdir={upper},workdir={work} {root}")
    return root


def boot(host, root, lent):
    options = f"--boot --register=no --keep-unit --resolv-conf=off --console=pipe --machine={host.name}"
    options += f" --bind={DISKS}{SHARED}:{SHARED}"
    options += " --capability=CAP_NET_ADMIN --system-call-filter=@keyring --system-call-filter=bpf"  # for Docker
    binds = [f"--bind={group}:{cgroups.LENT_AT}/{controller}" for controller, group in lent.items()]
    if lent:
        run(f"install -d -m 1777 {STATE}/on-disk/{host.name}")
        binds.append(f"--bind={STATE}/on-disk/{host.name}:{ON_DISK}")
    subprocess.Popen(
        [
            "systemd-nspawn",
            *options.split(),
            *binds,
            f"--directory={root}",
            f"--network-namespace-path=/run/netns/{host.name}",
        ],
        stdin=subprocess.DEVNULL,
        env={**os.environ, "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1", "SYSTEMD_NSPAWN_LOCK": "0"},
        preexec_fn=lambda: cgroups.join(host.name, lent),
    )


def main(site, full):
    os.umask(0o022)
    pool = hosts(full)
    DISKS.mkdir()
    run(f"mount -t tmpfs -o mode=755 tmpfs {DISKS}")
    run("mount -t tmpfs -o mode=755 tmpfs /run")
    run(f"install -d -m 1777 {DISKS}{SHARED}")
    for volume in VOLUMES:
        run(f"mount --mkdir -t tmpfs -o size={VOLUME_MIB}m tmpfs {DISKS}{volume}")
    run("ip link add pool type bridge")
    run(f"ip address add {SUBNET}.1/24 dev pool")
    run("ip link set pool up")
    pool_password = secrets.token_hex(32)
    for host in pool:
        connect(host)
        root = mount_root(host)
        if host.name in RUNS_CRONIE:
            use_cronie(root)
        lent = cgroups.lend(host.name) if host.name in CAN_ENFORCE else {}
        provision(root, host, pool, site, pool_password)
        if lent and host.role == "execute":  # unused until BASE_CGROUP is set
            drop_in = root / cgroups.DROP_IN.lstrip("/")
            drop_in.parent.mkdir(exist_ok=True)
            drop_in.write_text(cgroups.FOR_CONDOR)
        boot(host, root, lent)
    while True:
        os.wait()  # as pid 1, reap whatever ends


if __name__ == "__main__":
    main(SITES[sys.argv[1]], full="--full" in sys.argv)
