"""python -m benchmarks [NAME]...: each prints its figures, from a pool of its own if it needs one."""

import importlib
import os
import sys

from lab import pool

NAMES = (
    *("ads", "load", "waste", "why", "pool", "usage", "account", "machines"),
    *("sampler", "samples", "report", "limits", "rollout", "quiet"),
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"no benchmark is called {unknown.pop()}: the names are {', '.join(NAMES)}")
for name in sys.argv[1:] or NAMES:
    print(f"\n# {name}", flush=True)
    if name != "report":
        pool.up(full=True, owner=os.getpid())
    try:
        importlib.import_module(f"benchmarks.{name}").main()
    finally:
        pool.down()
