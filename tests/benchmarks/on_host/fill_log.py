"""fill_log.py LOG COUNT: print copies of the events of a real job's log, with other ids and sizes."""

import random
import re
import sys
from pathlib import Path

events, rng = Path(sys.argv[1]).read_text().replace("%", "%%"), random.Random(1)
events = re.sub(r"(?m)^(\d{3}) \(\d+\.\d+", r"\1 (%(cluster)s.%(process)03d", events)
events = re.sub(r"(Memory \(MB\) +: +)\d+", r"\g<1>%(memory)s", events)
for number in range(int(sys.argv[2])):
    sys.stdout.write(
        events % {"cluster": 100 + number // 1000, "process": number % 1000, "memory": rng.randrange(2000)}
    )
