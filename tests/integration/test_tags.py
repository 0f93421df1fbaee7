"""What a run leaves out stays as it was, and what it runs is verified."""

import itertools
import json

import pytest

from lab import ansible
from lab.limits import in_force
from lab.meddling import CONFIG_D, cron_stopped

LIMIT = "--limit=cm,ap1,ep1"
PARTS = {
    "attrs": {"ap1": f"{CONFIG_D}/*-history.conf", "ep1": f"{CONFIG_D}/*-slot.conf"},
    "ads": {"cm": "/etc/poolwatch/ads.json"},
    "jobs": {"cm": "/etc/poolwatch/load.json"},
    "limits": {
        "cm": f"{CONFIG_D}/*-limits.conf",
        "ap1": f"{CONFIG_D}/*-submit.conf",
        "ep1": f"{CONFIG_D}/*-claims.conf",
    },
}
versions = itertools.count(1)

pytestmark = pytest.mark.long


def all_changed():
    """Variables that differ in every part from those of any earlier run."""
    number = next(versions)
    return {
        "poolwatch_attrs_history_length": 5 + number,
        "poolwatch_attrs_slot": {"Rack": number},
        "poolwatch_ads_submitter_types": {f"Type{number}": {"constraint": "true"}},
        "poolwatch_jobs_stalled_minutes": 30 + number,
        "poolwatch_limits_volumes": [{"name": name, "path": "/shared/volume1"} for name in ("kept", f"disk{number}")],
        "poolwatch_agent_mailto": f"admin{number}",
        "poolwatch_rollout_batches": "100%",
    }


def state(hosts):
    files = {
        (part, name): getattr(hosts, name).run(f"cat {path}") for part in PARTS for name, path in PARTS[part].items()
    }
    for part, job in {"ads": "ads", "jobs": "load", "limits": "limits"}.items():
        files[f"mail of {part}", "cm"] = hosts.cm.run(f"cat /etc/cron.d/poolwatch-{job}")
    return files


@pytest.fixture(scope="module")
def pool(hosts):
    with cron_stopped(hosts.cm):
        ansible.deploy(LIMIT, **all_changed()).checked()
        yield hosts


MAIL = ["mail of ads", "mail of jobs", "mail of limits"]


@pytest.mark.parametrize(
    ("option", "changed"),
    [
        ("--tags=attrs,ads", ["attrs", "ads", "mail of ads"]),
        ("--tags=agent", MAIL),
        ("--skip-tags=attrs,limits", ["ads", "jobs", *MAIL]),
        ("--skip-tags=agent", list(PARTS)),
    ],
)
def test_only_the_chosen_parts_change(pool, option, changed):
    before = state(pool)
    ansible.deploy(LIMIT, option, **all_changed()).checked()
    assert {key for key, text in state(pool).items() if text != before[key]} == {
        key for key in before if key[0] in changed
    }
    assert in_force(pool, "kept") == 1000 * 1024


@pytest.mark.parametrize(
    ("option", "verified"),
    [
        ("--skip-tags=ads", "limits load machines pool usage"),
        ("--tags=verify", "ads limits load machines pool usage"),
    ],
)
def test_the_cron_jobs_that_a_run_touches_are_verified(pool, option, verified):
    run = ansible.playbook("site.yml", "--limit=cm", "-vvv", option, **all_changed())
    assert run.says("cron is not running on this host"), run
    assert run.says("heartbeat: " + " ".join(f"- {job}" for job in verified.split()) + " max_age"), run
    assert in_force(pool, "kept") == 1000 * 1024


def test_a_run_that_knows_nothing_of_the_limits_leaves_them(pool, tmp_path):
    before = state(pool)
    assert ansible.deploy(LIMIT, "--skip-tags=always").status != 0
    (tmp_path / "group_vars").symlink_to(ansible.ROOT / "inventory/lab/group_vars")
    groups = {"condor_access_points": {"hosts": {"ap1": None}}, "condor_execute_points": {"hosts": {"ep1": None}}}
    (tmp_path / "hosts.json").write_text(json.dumps(groups))
    ansible.command("ansible-playbook", "-i", tmp_path / "hosts.json", "site.yml", "--tags=limits").checked()
    assert state(pool) == before


def test_an_admin_can_turn_off_the_check_on_claims(pool):
    ansible.deploy("--limit=ap1", "--tags=limits", **all_changed(), poolwatch_limits_check_claims=False).checked()
    assert "Poolwatch" not in pool.ap1.attempt("condor_config_val -schedd SUBMIT_REQUIREMENT_NAMES").stdout
