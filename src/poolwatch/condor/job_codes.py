"""How HTCondor spells a job's id, and numbers its status and its universe."""

import re

JOB_ID = re.compile(r"[0-9]+(\.[0-9]+)?")
JOB_ID_EXPRESSION = 'strcat(ClusterId, ".", ProcId)'

IDLE, RUNNING, REMOVED, COMPLETED, HELD, SENDING_OUTPUT, SUSPENDED = range(1, 8)

# A job that is sending its output still holds its slot, and condor_q counts it as running.
QUEUED = {IDLE: "idle", RUNNING: "running", SENDING_OUTPUT: "running", HELD: "held", SUSPENDED: "suspended"}

VANILLA_UNIVERSE, SCHEDULER_UNIVERSE, GRID_UNIVERSE, PARALLEL_UNIVERSE, LOCAL_UNIVERSE = 5, 7, 9, 11, 12
