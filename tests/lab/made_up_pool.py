"""A simulated pool whose slots take job after job, for the decisions of `poolwatch machines`."""

import heapq
import random
from collections import Counter
from math import log
from typing import NamedTuple

from poolwatch.jobs.runs import FAILED, HELD, RESTARTED, RUNNING, SUCCEEDED, MachineRun, Run
from poolwatch.machines import failures
from poolwatch.machines.ledger import Ledger, pack

from .made_up_history import ENDED

DAY, MACHINES, HOLES, USERS = 86400, 2000, 5, 20

# Judging after every run would take hours. This is well under the evidence that the real test asks for.
_WORTH_A_LOOK = 14


class Outcome(NamedTuple):
    found_after: list  # for each black hole, how many jobs it had eaten, or None
    false_alarms: set
    runs: int


class Pool:
    """Each user has one cluster in the queue at a time, of 1 to 5,000 jobs. One job in twenty fails anywhere."""

    def __init__(self, seed, slots, jobs_a_day, bad_users=0):
        self.rng, self.ledger, self.bad_users = random.Random(seed), Ledger(0), bad_users
        self.seconds = DAY * MACHINES * slots / jobs_a_day
        self.left, self.clusters, self.busy = [0] * USERS, [0] * USERS, []
        self.eats = {}  # by machine, how its runs end
        for slot in range(MACHINES * slots):
            self.start(f"ep{slot % MACHINES}", ENDED - int(self.rng.uniform(0, self.seconds)))

    def start(self, name, now):
        rng = self.rng
        user = int(USERS * rng.random())
        if not self.left[user]:
            self.left[user], self.clusters[user] = rng.choice((1, 1, 10, 100, 1000, 5000)), rng.getrandbits(32)
        self.left[user] -= 1
        seconds, outcome, luck = self.seconds * (0.5 + rng.random()), SUCCEEDED, rng.random()
        if name in self.eats or user < self.bad_users:
            seconds, outcome = 1 + 20 * luck, self.eats.get(name, FAILED)
        elif luck < 0.05:  # most of them at once
            seconds, outcome = 1 + 600 * luck if luck < 0.035 else seconds * rng.random(), FAILED
        cluster = self.clusters[user]
        run = Run(now, rng.getrandbits(64), int(seconds), outcome, user, 100 + 3 * user + cluster % 3, cluster)
        heapq.heappush(self.busy, (now + run.seconds, name, run))

    def end_one(self):
        now, name, run = heapq.heappop(self.busy)
        self.ledger.add(MachineRun(name, run))
        self.start(name, now)
        return now, name, run

    def suspects(self, now):
        """As a cycle finds them."""
        queue = self.ledger.running["schedd"] = {}
        for _, name, run in self.busy:
            queue.setdefault(name, bytearray()).extend(pack([run._replace(seconds=now - run.started, outcome=RUNNING)]))
        self.ledger.trim()
        return set(failures.find(self.ledger, knows_queues=True))


def simulate(seed, days=7, slots=1, jobs_a_day=1_000_000, looks=range(7, 61), bad_users=0, holes=HOLES):
    """Black holes open half way through, and are repaired when found. Each is judged when it has eaten a number of
    jobs in `looks`, and the pool whenever a machine's failures add up against 5%."""
    pool = Pool(seed, slots, jobs_a_day, bad_users)
    chosen = [f"ep{number}" for number in pool.rng.sample(range(MACHINES), holes)]
    endings = dict(zip(chosen, (FAILED, HELD, RESTARTED, FAILED, HELD)))
    eaten, found, alarms, doubts, now, next_cycle = Counter(), {}, set(), {}, ENDED, ENDED
    while now < ENDED + days * DAY:
        if endings and now > ENDED + days * DAY / 2:
            pool.eats, endings, opened = endings, {}, now
        now, name, run = pool.end_one()
        has_failed = run.outcome >= FAILED
        if name in pool.eats and run.started >= opened:
            eaten[name] += 1
            is_due = eaten[name] in looks
        elif has_failed or name in doubts:
            sums = zip(doubts.pop(name, (0, 0)), (log(18.1), log(8.6)) if has_failed else (log(0.1), log(0.6)))
            doubt = [max(before + more, 0) for before, more in sums]
            doubts.update({name: doubt} if any(doubt) else {})
            is_due = has_failed and max(doubt) > _WORTH_A_LOOK and name not in chosen and now >= next_cycle
        else:
            continue
        if is_due:
            suspects, next_cycle = pool.suspects(now), now + 60
            alarms |= suspects.difference(chosen)
            found.update({each: eaten[each] for each in suspects if pool.eats.pop(each, None)})
            if eaten[name] >= max(looks):
                pool.eats.pop(name, None)
    return Outcome([found.get(name) for name in chosen], alarms, pool.ledger.added)
