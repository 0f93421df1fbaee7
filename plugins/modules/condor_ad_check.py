#!/usr/bin/python
"""Wait for ads to reach the collector, and say why if they do not."""

from __future__ import annotations

DOCUMENTATION = r"""
module: condor_ad_check
short_description: Wait for ads to reach the collector, and say why if they do not
description:
  - With O(type), waits for ads by constraint, count, attributes and freshness.
  - With O(heartbeat), proves poolwatch's cron jobs on this host. Cron must start a cycle of the installed
    release after O(newer_than), and the counts in its heartbeat must match the collector's.
  - Asks this host's own collector where there is one. Elsewhere, one of the pool's collectors must have it all.
version_added: 0.1.0
author: poolwatch maintainers
attributes:
  check_mode: {description: Looks once. It neither waits nor fails and RV(passed) has the answer., support: full}
  diff_mode: {description: It changes nothing., support: none}
options:
  type:
    description: The ads' C(MyType), such as V(GpuSubmitter), V(Machine) or V(Scheduler).
    type: str
  constraint:
    description: A ClassAd expression that selects among them.
    type: str
    default: "true"
  this_host:
    description: Select only ads whose C(Machine) is this host.
    type: bool
    default: false
  count:
    description: How many fresh ads there must be. By default, at least one.
    type: int
  attributes:
    description: Attributes that each must define.
    type: list
    elements: str
    default: []
  expect:
    description: Values that each must have, type included.
    type: dict
    default: {}
  max_age:
    description: Ads that the collector last heard of more than this many seconds ago are stale.
    type: int
  newer_than:
    description: Ads from before this Unix time are stale. With O(heartbeat), the default is when the task starts.
    type: float
  heartbeat:
    description: The cron jobs to prove, such as V(ads), or V(all) that this host has.
    type: list
    elements: str
  pool:
    description: The collector to ask, as C(host) or C(host:port).
    type: str
  timeout:
    description: Seconds to wait. The default is 60, or with O(heartbeat) the job's interval and deadline and 15 more.
    type: int
"""

EXAMPLES = r"""
- name: Cron publishes the ads
  poolwatch.htcondor.condor_ad_check:
    heartbeat: ads

- name: Some GPU jobs run, and their ads are fresh
  poolwatch.htcondor.condor_ad_check:
    type: GpuSubmitter
    constraint: RunningJobs > 0
    attributes: [IdleJobs, HeldJobs]
    max_age: 120
"""

RETURN = r"""
passed:
  description: Whether the collector showed what was asked for.
  type: bool
  returned: always
reason:
  description:
    - Why not. V(refused) by the collector, V(cron_not_running), V(program_failed), V(collector_unreachable),
      V(sources_unreadable), only V(stale) ads, V(missing) ads, V(wrong_count) or V(wrong_attributes).
  type: str
  returned: when it did not pass
ads:
  description: The first 100 ads that were selected, with the attributes asked about, or the heartbeats.
  type: list
  elements: dict
  returned: always
"""

import json
import time
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.condor import ad_checks, classads, knobs
from ..module_utils.condor.ad_checks import Ad, Fault, Wanted
from ..module_utils.condor.collector import Look, on_this_host, query, wait
from ..module_utils.condor.syntax import InputError, attribute_name
from ..module_utils.host import files, program
from ..module_utils.host.processes import HostError
from ..module_utils.host.results import finish


def look_for_ads(params: dict[str, Any]) -> Look:
    constraint = " ".join(params["constraint"].splitlines())
    if classads.unparsable({"constraint": constraint}):
        raise InputError(
            f"the constraint {constraint!r} does not parse as a ClassAd expression: try it with condor_status"
        )
    if params["this_host"]:
        constraint = on_this_host(constraint)
    attributes = ["MyType", *map(attribute_name, [*params["attributes"], *params["expect"]])]

    def look(pool: str) -> tuple[list[Ad], Fault | None]:
        ads, now = query(pool, params["type"], constraint, attributes), time.time()
        newer_than = max(params["newer_than"] or 0, now - params["max_age"] if params["max_age"] else 0)
        wanted = Wanted(params["type"], params["count"], params["attributes"], params["expect"], newer_than)
        return ads, ad_checks.of_ads(ads, wanted, now)

    return look


def look_for_heartbeats(jobs: list[str], since: float) -> Look:
    host = knobs.value_of("FULL_HOSTNAME")
    proven: dict[str, Ad] = {}

    def fault_of(job: str, release: str, pool: str) -> Fault | None:
        own = f'PoolwatchPublisher =?= "{attribute_name(job)}@{host}"'
        beats = query(pool, "PoolwatchHeartbeat", own)
        if fault := ad_checks.of_heartbeat(job, beats[0] if beats else None, release, since, time.time()):
            return fault
        held = {ad_type: len(query(pool, ad_type, own, ["MyType"])) for ad_type in beats[0]["AdCounts"]}
        if not (fault := ad_checks.of_counts(beats[0], held)):
            proven[job] = beats[0]
        return fault

    def look(pool: str) -> tuple[list[Ad], Fault | None]:
        try:
            health = json.loads(program.ask("health", "--json", "--pool", pool))
        except HostError as error:
            return [], Fault("program_failed", str(error), final=True)
        faults = [
            ad_checks.of_host(job, health, since) or fault_of(job, health["release"], pool)
            for job in jobs
            if job not in proven
        ]
        if "limits" in jobs and program.APPLY_JOB in health["last_cycles"]:
            faults.append(ad_checks.of_applying(program.APPLY_JOB, health, since))
        return list(proven.values()), max(filter(None, faults), key=lambda fault: fault.final, default=None)

    return look


def time_for_a_cycle(job: str) -> int:
    try:
        settings = json.loads(files.read(program.config_path(job)) or "{}")
    except ValueError:  # the next cycle will say what is wrong with the file
        settings = {}
    return 60 * int(settings.get("interval_minutes") or 1) + int(settings.get("deadline") or 45) + 15


def check(module: AnsibleModule) -> dict[str, Any]:
    params = module.params
    jobs = params["heartbeat"]
    if "all" in (jobs or []):
        jobs = program.deployed_jobs() or ["ads"]
    if jobs:
        look = look_for_heartbeats(jobs, params["newer_than"] or time.time())
        timeout = max(map(time_for_a_cycle, jobs), default=0)
    else:
        look, timeout = look_for_ads(params), 60
    if params["timeout"] is not None:
        timeout = params["timeout"]
    ads, fault = wait(look, 0 if module.check_mode else timeout, params["pool"])
    result = {"changed": False, "passed": not fault, "ads": ads[:100]}
    if fault:
        return {**result, "failed": not module.check_mode, "reason": fault.reason, "msg": fault.message}
    for problem in (problem for beat in ads if jobs for problem in beat["Problems"]):
        module.warn(f"poolwatch cannot read {problem}")
    for warning in (warning for beat in ads if jobs for warning in beat.get("Warnings", [])):
        module.warn(warning)
    return result


def main() -> None:
    options = {
        "type": {"type": "str"},
        "constraint": {"type": "str", "default": "true"},
        "this_host": {"type": "bool", "default": False},
        "count": {"type": "int"},
        "attributes": {"type": "list", "elements": "str", "default": []},
        "expect": {"type": "dict", "default": {}},
        "max_age": {"type": "int"},
        "newer_than": {"type": "float"},
        "heartbeat": {"type": "list", "elements": "str"},
        "pool": {"type": "str"},
        "timeout": {"type": "int"},
    }
    either = [("type", "heartbeat")]
    finish(AnsibleModule(options, required_one_of=either, mutually_exclusive=either, supports_check_mode=True), check)


if __name__ == "__main__":
    main()
