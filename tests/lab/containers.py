"""The real Apptainer and Docker, and images for them that are built from the pool's own hosts."""

import subprocess

from . import images
from .topology import SSH

IMAGES = "/shared/images"

# `bare` has programs and no shell, and `busybox` a shell and no Python.
_BUILD = f"""\
set -e
mkdir -p {IMAGES}/roots && cd {IMAGES}/roots
for image in bare busybox python; do
    mkdir -p $image/bin $image/etc $image/tmp $image/var/tmp $image/proc $image/sys $image/dev $image/.singularity.d
    touch $image/etc/passwd $image/etc/group
    cp /usr/bin/busybox $image/bin/
    for applet in awk env sleep; do ln -s busybox $image/bin/$applet; done
done
for image in busybox python; do
    for applet in sh cat grep ls tr cut sort xargs; do ln -s busybox $image/bin/$applet; done
    printf '#!/bin/sh\\necho "entry point: $*"; sleep 6; exit 3\\n' > $image/.singularity.d/runscript
    chmod 755 $image/.singularity.d/runscript
done
cp -L --parents /usr/bin/python3 $(ldd /usr/bin/python3 | grep -o '/[^ ]*') python
cp -a --parents /usr/lib/python3.* python
for image in bare busybox python; do apptainer -s build --sandbox ../$image $image; done
apptainer -s build --mksquashfs-args '-noD -noF' ../python.sif python
chmod -R a+rX {IMAGES}
"""


def install_apptainer(host):
    """From the image of HTCondor 25, since Debian has none beside 23."""
    files = (images.path("25") / "var/lib/dpkg/info/apptainer.list").read_text().replace("\n/", "\n")[1:]
    pack = ["tar", "-C", images.path("25"), "-c", "--no-recursion", "--files-from=-"]
    packed = subprocess.run(pack, input=files.encode(), stdout=subprocess.PIPE, check=True)
    subprocess.run([SSH, host.host, "tar -C / -x --skip-old-files"], input=packed.stdout, check=True)


def start_dockerd(host):
    """Its network ends at its host."""
    host.run(
        "usermod -aG docker condor; systemd-run -q --collect -u dockerd -p Delegate=yes -p Type=notify"
        " -E DOCKER_ALLOW_IPV6_ON_IPV4_INTERFACE=1"
        " dockerd --storage-driver=vfs --iptables=false --ip6tables=false --ip-forward=false"
    )


def start_docker(host):
    """The image `entered` has an entry point, and the others have none."""
    start_dockerd(host)
    entry_point = """-c 'ENTRYPOINT ["/.singularity.d/runscript"]'"""
    for name, root, options in (("entered", "busybox", entry_point), ("python", "python", ""), ("bare", "bare", "")):
        host.run(f"tar -C {IMAGES}/roots/{root} -c . | docker import {options} - {name}")


def build_images(host):
    if not host.succeeds(f"test -e {IMAGES}/python.sif"):
        host.run("sh", f"rm -rf {IMAGES}\n{_BUILD}")
