"""varied_jobs.py COUNT: submit that many jobs of 100 users, in 400 clusters. In half, the requests vary by job.

With --idle none is held, and they are of 1,000 kinds.
"""

import random
import subprocess
import sys
from pathlib import Path

USERS = [f"user{number:03}" for number in range(100)]
KINDS = [
    "",
    "request_cpus = 8",
    "request_cpus = 4\nMY.IsResumable = true\nrequirements = HasAvx512 && OpSysMajorVer == 9",
    "MY.MaxHours = {hours}\nrequirements = OpSysMajorVer == {system}",
    "request_gpus = {gpus}\ngpus_minimum_capability = {capability}",
    'MY.Avoid = "node$INT(Process,%04d).pool.test"\nrequirements = TARGET.Machine =!= MY.Avoid',
    "concurrency_limits = database",
    "request_memory = {memory}G",
    "hold = true",
]

ALL_IDLE = "--idle" in sys.argv
if ALL_IDLE:
    KINDS = [kind for kind in KINDS if "hold" not in kind and "Process" not in kind]

if USERS[0] not in Path("/etc/passwd").read_text():
    with Path("/etc/passwd").open("a") as passwd:
        passwd.writelines(f"{user}:x:{5000 + index}:100::/tmp:/bin/sh\n" for index, user in enumerate(USERS))
chance = random.Random(1)
for user in USERS:
    for place, kind in enumerate(chance.sample(KINDS, 4)):
        figures = {
            "hours": [12, 200],
            "system": [7, 8, 9],
            "gpus": [1, 2, 8],
            "capability": [7.5, 9.0, 12.0],
            "memory": [64, 500, 2000],
        }
        text = (
            "executable = /bin/true\nshould_transfer_files = yes\n"
            f"Part = $(Process) % {place + 1 if ALL_IDLE else chance.choice([1, 1, 10, 250])}\nMegabytes = {chance.randrange(1, 32) * 500} + 64 * ($(Part))\n"
            f"Kilobytes = {chance.randrange(10**5, 10**8)} + 1111 * ($(Part))\nrequest_memory = $INT(Megabytes)\nrequest_disk = $INT(Kilobytes)\n"
            f"{kind.format(**{name: chance.choice(each) for name, each in figures.items()})}\n"
            f"queue {int(sys.argv[1]) // len(USERS) // 4}\n"
        )
        subprocess.run(
            ["condor_submit", "-terse", "-"],
            input=text.encode(),
            stdout=subprocess.DEVNULL,
            user=user,
            cwd="/tmp",
            check=True,
        )
