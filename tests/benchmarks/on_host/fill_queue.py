"""fill_queue.py JOBS: add that many jobs, from 200 users. Each job is of at least one built-in type."""

import subprocess
import sys
from pathlib import Path

USERS = [f"user{number:03}" for number in range(200)]
KINDS = [
    "request_gpus = 1",
    "request_gpus = 2\nMY.WantGlidein = true",
    'MY.WantGlidein = true\nMY.MachineAttrGLIDEIN_ResourceName0 = "Site {site}"',
    "MY.OConnorCOVID = true\nhold = true",
]

if USERS[0] not in Path("/etc/passwd").read_text():
    with Path("/etc/passwd").open("a") as passwd:
        passwd.writelines(f"{user}:x:{5000 + index}:100::/tmp:/bin/sh\n" for index, user in enumerate(USERS))
for index, user in enumerate(USERS):
    for kind in (KINDS[index % 4], KINDS[(index + 1) % 4]):
        commands = f"executable = /bin/true\nrequirements = false\n{kind.format(site=index % 20)}\n"
        count = int(sys.argv[1]) // len(USERS) // 2
        subprocess.run(
            ["condor_submit", "-terse", "-"],
            input=f"{commands}queue {count}\n".encode(),
            stdout=subprocess.DEVNULL,
            user=user,
            cwd="/tmp",
            check=True,
        )
