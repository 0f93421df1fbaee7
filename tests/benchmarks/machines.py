"""`machines` and its cron job against `usage` on made-up histories, its decisions at their worst, and many seeds."""

import random
import re
import sys
import tempfile
import time

from lab import ansible, made_up_pool
from lab.made_up_history import ENDED, ad, as_history
from lab.meddling import cron_stopped, file_replaced, site_config
from lab.pool import Shell
from poolwatch.machines import ranking

from .measuring import install_scripts, once, timed_with_memory

JOBS, SCHEDDS = 1_000_000, 20
HISTORY = "/var/spool/condor/made-up-history"


def made_up_day(jobs, ended=ENDED, first=0):
    """Of 2,000 machines and 200 users. Among the last 1,000 jobs, five black holes eat 20 each."""
    rng = random.Random(first)
    for number in range(first, first + jobs):
        machine, left = rng.randrange(2000), first + jobs - number
        is_eaten = left <= 1000 and number % 10 == 0
        has_failed, user = is_eaten or rng.random() < 0.05, (number // 5000 + rng.randrange(20)) % 200
        machine, seconds = number // 10 % 5 if is_eaten else machine, 5 if has_failed else rng.randrange(600, 3000)
        end = ended - left * 80_000 // JOBS
        yield ad(
            number,
            hours=seconds / 3600,
            ClusterId=1 + user + 200 * (number // 200_000),
            ProcId=number,
            Owner=f'"user{user}"',
            ExitCode=int(has_failed),
            JobCurrentStartDate=end - seconds,
            CompletionDate=end,
            EnteredCurrentStatus=end,
            LastRemoteHost=f'"slot1_1@node{machine}.example.org"',
            MachineAttrRack0=f'"rack {machine // 40}"',
        )


def commands():
    with tempfile.NamedTemporaryFile("w") as history:
        history.writelines(as_history([each]) for each in made_up_day(JOBS))
        history.flush()
        for words in (["machines"], ["usage", "--by=machine"]):
            seconds, peak = timed_with_memory([sys.executable, "-m", "poolwatch", *words, f"--file={history.name}"])
            print(f"{' '.join(words)}, {JOBS:,} jobs: {seconds:.1f} s, {peak:.0f} MB", flush=True)


def cycles():
    """One schedd, with a twentieth of the day, is advertised under 20 names. Its ads have a real job's size."""
    host, manager, each = Shell("ap2"), Shell("cm"), JOBS // SCHEDDS
    install_scripts(manager)
    real = dict(re.findall(r"(?m)^(?!Machine)(\w+) = (.*)", host.run("condor_history -limit 1 -long")))

    def append(first, count):
        made_up = made_up_day(count, int(time.time()), first)
        host.run(
            f"cat >> {HISTORY}",
            as_history(
                {**real, "NumShadowStarts": 1, "LastRemoteWallClockTime": job["CommittedTime"], **job}
                for job in made_up
            ),
        )

    def advertise(command, text):
        names = (f'{text}\nName = "copy{number}@ap2.pool.test"\n\n' for number in range(SCHEDDS - 1))
        manager.run(f"condor_advertise -pool cm -multiple {command} -", "".join(names))

    schedd = manager.run(
        "condor_status -schedd ap2.pool.test -long -attributes MyType,MyAddress,ScheddIpAddr,Machine,CondorVersion"
    )
    with (
        cron_stopped(manager),
        cron_stopped(Shell("cm2")),
        cron_stopped(host),
        file_replaced(manager, "/var/lib/poolwatch/machines-memory.json", None),
        file_replaced(manager, "/var/lib/poolwatch/usage-memory.json", None),
        file_replaced(host, HISTORY, ""),
        site_config(host, f"HISTORY = {HISTORY}\nMAX_HISTORY_LOG = 100000000000"),
    ):
        append(0, each)
        advertise("UPDATE_SCHEDD_AD", schedd)
        try:
            for label, news in (("The first cycle", 0), ("A cycle with a minute's jobs", each // 1440)):
                append(each, news)
                for job in ("machines", "usage"):
                    cycle = once(manager, f"poolwatch {job} publish --json > /root/cycle.json")
                    print(
                        f"{label}, {job}: {cycle['seconds']:.1f} s, {cycle['cpu']:.1f} s CPU, {cycle['peak_mb']:.0f} MB"
                    )
                    print(" ", manager.json("cat /root/cycle.json"), flush=True)
            print(manager.run("du -h /var/lib/poolwatch/machines-memory.json"))
        finally:
            advertise("INVALIDATE_SCHEDD_ADS", f'{schedd}\nMyType = "Query"\nTargetType = "Scheduler"')
            manager.run("poolwatch machines withdraw; poolwatch usage withdraw")


def decisions():
    for bad_users in (0, made_up_pool.USERS // 2):
        pool = made_up_pool.Pool(1, slots=25, jobs_a_day=JOBS, bad_users=bad_users)
        pool.suspects(max(pool.end_one()[0] for _ in range(250_000)))
        began = time.process_time()
        suspects = sum(each.suspect for each in ranking.rank(pool.ledger, knows_queues=True)[0])
        seconds = time.process_time() - began
        print(f"50,000 running jobs, {bad_users} users who fail everywhere: {suspects} suspects in {seconds:.1f} s")


def weeks(seeds, **pool):
    results = [made_up_pool.simulate(seed, looks=[10, 20, 40], **pool) for seed in seeds]
    eaten = [count for week in results for count in week.found_after]
    within = {most: sum(bool(count) and count <= most for count in eaten) for most in (10, 20, 40)}
    alarms, runs = sum(len(week.false_alarms) for week in results), sum(week.runs for week in results)
    print(
        f"{len(results)} weeks, {runs:,} runs: of {len(eaten)} black holes, found within {within}; {alarms} false alarms"
    )


def main():
    ansible.deploy().checked()
    cycles()
    commands()
    decisions()
    weeks(range(40), jobs_a_day=15_000)
    weeks(range(3), jobs_a_day=JOBS, slots=16)
