"""What each play of site.yml, and each role by itself, is to do on a host."""

import json
from dataclasses import asdict

import pytest

from plugins.module_utils.condor import negotiator
from plugins.module_utils.host.processes import HostError
from plugins.plugin_utils import pool_plan, variables
from plugins.plugin_utils.host_plan import PLAYS, Planner
from plugins.plugin_utils.tags import ROLES, Tags

LIMITS = {"poolwatch_limits_volumes": [{"name": "near", "path": "/v"}, {"name": "far", "path": "/w", "host": "NFS"}]}
HOSTS = ["cm", "ap", "ep", "nfs.a.org"]


def pool_of(given, in_run=HOSTS):
    hosts = dict.fromkeys(HOSTS[:3], variables.checked(given))
    return pool_plan.of_pool(pool_plan.Inventory(hosts, ["cm"], ["ap"], HOSTS, in_run))


def plan(host, play, roles=ROLES, given=LIMITS, in_run=HOSTS, **tags):
    chosen = Tags(**{kind: frozenset(names.split()) for kind, names in tags.items()})
    own = variables.checked(given)
    if play is None:
        return Planner(host, own, pool_plan.of_role_alone(own, [host], "run"), chosen.alone(), roles, None, True).plan()
    return Planner(host, own, pool_of(given, in_run), chosen, roles, play, host == "cm").plan()


def drop_ins(planned):
    return [each["name"].removeprefix("99_poolwatch-").removesuffix(".conf") for each in planned.drop_ins]


@pytest.mark.parametrize("role", sorted(ROLES))
def test_a_role_alone_has_the_drop_ins_and_cron_jobs_that_site_yml_gives_for_its_tag(role):
    alone, under_site = plan("cm", None, [role]), [plan("cm", play, run=role) for play in PLAYS]
    assert sorted(alone.drop_ins, key=str) == sorted((each for part in under_site for each in part.drop_ins), key=str)
    assert (alone.cron and alone.cron.jobs) == (under_site[0].cron and under_site[0].cron.jobs)
    assert alone.drop_ins or alone.cron


@pytest.mark.parametrize(
    ("tags", "jobs", "heartbeats", "agent"),
    [
        ({}, "ads limits load machines pool usage", "ads limits load machines pool usage", "chosen"),
        ({"run": "ads"}, "ads", "ads", "needed"),
        ({"skipped": "ads"}, "limits load machines pool usage", "limits load machines pool usage", "chosen"),
        ({"skipped": "agent verify"}, "ads limits load machines pool usage", "", "skipped"),
        (
            {"run": "verify jobs", "skipped": "limits"},
            "load machines pool usage",
            "ads load machines pool usage",
            "needed",
        ),
        (
            {"run": "mine", "inherited": "mine never"},
            "ads limits load machines pool usage",
            "ads limits load machines pool usage",
            "chosen",
        ),
    ],
)
def test_tags_choose_the_cron_jobs(tags, jobs, heartbeats, agent):
    cron = plan("cm", "cron_jobs", **tags).cron
    scheduled = [name for name, settings in cron.jobs.items() if settings or name == "limits"]
    assert (scheduled, cron.heartbeats, cron.agent) == (jobs.split(), heartbeats.split(), agent)


def test_a_job_that_is_switched_off_is_stopped_and_one_that_is_left_out_is_not_named():
    jobs = plan("cm", "cron_jobs", given={"poolwatch_ads_enabled": "no"}, run="ads").cron.jobs
    assert jobs == {"ads": None, "metrics": None}
    assert plan("cm", "cron_jobs", run="attrs").cron is None


@pytest.mark.parametrize(("given", "scheduled"), [({}, []), ({"poolwatch_jobs_machines": True}, ["machines"])])
def test_the_other_cron_jobs_of_the_role_follow_stalled_jobs_unless_they_are_set(given, scheduled):
    jobs = plan("cm", "cron_jobs", given={"poolwatch_jobs_stalled": False, **given}, run="jobs").cron.jobs
    assert [name for name, settings in jobs.items() if settings] == scheduled


def test_verifying_changes_nothing():
    given = {**LIMITS, "poolwatch_attrs_slot": {"Rack": 4}}
    cron, point, access, manager, accounts = (plan("cm", play, given=given, run="verify") for play in PLAYS)
    assert (cron.cron.changes, point.drop_ins, access.drop_ins, access.program_for_users) == (False, [], [], False)
    assert (access.account.deploys, accounts.account.deploys, accounts.account.verifies) == (False, False, True)
    assert (manager.metrics, manager.new_limits, point.slot_attributes) == (None, None, {"Rack": 4})
    assert access.canary.attributes == [
        "Machine",
        "OpSysAndVer",
        "GLIDEIN_ResourceName",
        "PoolwatchCgroups",
        "GPUs_DeviceName",
    ]


def test_a_tag_of_another_playbook_does_not_skip_a_role_that_is_used_alone():
    assert drop_ins(plan("ap", None, ["jobs"], skipped="jobs")) == ["dag"]


def test_the_tags_never_and_always_of_another_playbook_mean_what_they_do_in_ansible():
    assert (
        drop_ins(plan("ap", "access_point", ["jobs"], inherited="never mine")),
        plan("cm", "cron_jobs", inherited="never").cron,
    ) == ([], None)
    assert drop_ins(plan("ap", "access_point", ["jobs"], run="other", inherited="always")) == ["dag"]


def test_verifying_the_agent_verifies_each_cron_job():
    tags = Tags(run=frozenset({"agent"}), only="verify")
    planner = Planner("cm", variables.checked({}), pool_of({}), tags, ["agent"], "cron_jobs", True)
    assert planner.plan().cron.heartbeats == ["ads", "load", "machines", "pool", "usage"]


def test_a_central_manager_in_shadow_mode_leaves_the_others_limits_live():
    hosts = {"cm": variables.checked({**LIMITS, "poolwatch_limits_shadow": True}), "cm2": variables.checked(LIMITS)}
    pool = pool_plan.of_pool(pool_plan.Inventory(hosts, list(hosts), [], HOSTS, HOSTS))
    crons = [Planner(host, own, pool, Tags(), ROLES, "cron_jobs", True).plan().cron for host, own in hosts.items()]
    assert ([cron.jobs["limits"]["shadow"] for cron in crons], pool.applies_limits) == ([True, False], True)


@pytest.mark.parametrize(
    ("volumes", "has_manager", "missing"),
    [
        ([{"name": "far", "host": "other"}], True, "other"),
        ([{"name": "far", "host": "nfs", "unit": "MiB"}], True, "nfs"),
        ([{"name": "far", "host": "nfs", "unit": "MiB"}], False, "the central managers"),
        ([], False, "the central managers"),
    ],
)
def test_a_change_to_a_limit_that_reaches_only_one_side_is_refused(volumes, has_manager, missing):
    deployed, elsewhere = {"volumes": [{"name": "Far", "host": "NFS.a.org"}]}, ["far"] * has_manager
    negotiator.refuse_half_a_change(
        deployed, {"volumes": [{"name": "far", "host": "nfs", "floor": 1}]}, elsewhere, has_manager
    )
    with pytest.raises(HostError, match=f"add {missing} to --limit"):
        negotiator.refuse_half_a_change(deployed, {"volumes": volumes}, elsewhere, has_manager)


def test_a_host_probes_only_while_a_limit_names_it():
    assert plan("nfs.a.org", "cron_jobs", given=LIMITS).cron.jobs["limits"]["inventory_name"] == "nfs.a.org"
    assert plan("nfs.a.org", "cron_jobs", given={}).cron.jobs == {"limits": None}
    assert [plan(host, "central_manager").new_limits for host in ("cm", "nfs.a.org", "ep")] == ["apply", "probe", None]


def test_a_probe_that_the_run_leaves_out_keeps_its_right_to_publish():
    whole, part = plan("cm", "cron_jobs"), plan("cm", "cron_jobs", in_run=["cm"])
    assert (whole.cron.keeps_admitted, whole.probed_elsewhere) == (False, [])
    assert (part.cron.keeps_admitted, part.probed_elsewhere) == (True, ["far"])
    assert plan("nfs.a.org", "cron_jobs", in_run=["nfs.a.org"]).cron.has_manager is False


def test_the_limits_role_alone_where_it_does_not_probe_leaves_cron_alone():
    planned = plan("ep", None, ["limits"], {**LIMITS, "poolwatch_limits_probe": False})
    assert (planned.cron, planned.new_limits, drop_ins(planned)) == (None, None, ["claims", "submit"])


def test_a_plan_is_plain_data_with_no_token_in_it():
    token = "a.eyJzdWIiOiAibWVAcG9vbCJ9.secret"
    assert "secret" not in json.dumps(asdict(plan("cm", None, ROLES, {"poolwatch_agent_token": token})))
