"""A sound pool at work, with mail and alerts on and every threshold at its default, raises no alarm."""

import itertools
import time
from collections import Counter
from functools import partial

from lab import ansible, jobs, lmutil, prometheus
from lab.pool import Shell
from lab.topology import FULL, VOLUMES
from lab.waiting import wait_for

MINUTES, EVERY = 15, 20
SETTINGS = {
    "poolwatch_jobs_mail": True,
    "poolwatch_jobs_mail_admins": ["bob@localhost"],
    "poolwatch_jobs_mail_addresses": {"@pool.test": "@localhost"},
    "poolwatch_ads_metrics": ["textfile"],
    "poolwatch_limits_volumes": [{"name": "scratch", "path": VOLUMES[0], "unit": "MiB"}],
    "poolwatch_limits_licenses": [{"name": "solver", "command": lmutil.COMMAND}],
}


def work(alice, bob):
    """More is claimed than the limits allow at once, so some jobs wait. One is held by its owner, and let go."""
    jobs.submit(alice, 3, arguments=25, concurrency_limits="solver")
    jobs.submit(bob, 2, arguments=25, concurrency_limits="scratch:300")
    jobs.submit(bob, 8, arguments=1)
    alice.attempt("condor_release alice")
    jobs.submit(alice, arguments=1, hold="true")


def alarms(managers):
    for manager in managers:
        for finding in manager.json("poolwatch health --json || true")["findings"]:
            if finding["level"] != "OK":
                yield f"health: {finding['subject']}: {finding['message']}"
    for labels, _ in prometheus.query(managers[0], 'ALERTS{alertstate="firing"}'):
        yield f"alert: {labels['alertname']}"


def main():
    managers, users = [Shell("cm"), Shell("cm2")], [Shell("ap1").as_user("alice"), Shell("ap2").as_user("bob")]
    for manager in managers:
        lmutil.install(manager)
        manager.write(lmutil.REPORT, lmutil.report(lmutil.feature("solver", 5, [("laptop", 1)])))
    managers[1].run("mkdir -p /var/lib/prometheus/node-exporter")  # as if it had the package too
    for name in ("ap1", "ap2", "ce1"):  # a schedd mails root when it starts
        wait_for(partial(Shell(name).succeeds, "rm /var/mail/*"), "the schedd's own mail")
    with prometheus.node_exporter(managers[0]), prometheus.rules(managers[0]):
        ansible.deploy(**SETTINGS).checked()
        raised, began = Counter(), time.monotonic()
        with prometheus.server(managers[0]):
            for look in itertools.takewhile(lambda _: time.monotonic() < began + 60 * MINUTES, itertools.count(1)):
                work(*users)
                for alarm in alarms(managers):
                    if not raised[alarm]:
                        print(f"  after {time.monotonic() - began:.0f} s, {alarm}", flush=True)
                    raised[alarm] += 1
                time.sleep(max(began + look * EVERY - time.monotonic(), 0))
            assert prometheus.query(managers[0], "htcondor_poolwatch_collector_up"), "Prometheus saw no metrics"
    codes = Counter(code for user in users for code in user.run("condor_history -af ExitCode").split())
    mails = "".join(Shell(host.name).attempt("cat /var/mail/*").stdout for host in FULL)
    print(f"{MINUTES} minutes, {codes['0']} of {codes.total()} jobs succeeded, {look} looks at health and the alerts")
    print(f"  {raised.total()} alarms, {sum(line.startswith('From ') for line in mails.splitlines())} mails\n{mails}")
    assert not raised
    assert not mails
