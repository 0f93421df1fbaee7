import pytest

from plugins.module_utils.condor.syntax import InputError
from plugins.plugin_utils import pool_plan, release, variables


def test_variables_as_people_type_them():
    typed = {
        "poolwatch_attrs_enforce": "yes",
        "poolwatch_attrs_slot": '{"Rack": 4}',
        "poolwatch_rollout_batches": "2, 50%",
        "poolwatch_ads_metrics": "Metricd gangliad",
    }
    assert [variables.checked(typed).valid[name] for name in typed] == [
        True,
        {"Rack": 4},
        ["2", "50%"],
        ["metricd", "gangliad"],
    ]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"poolwatch_limits_licences": []}, "the nearest is poolwatch_limits_licenses"),
        ({"poolwatch_attrs_slot": None}, "has no value"),
        ({"poolwatch_attrs_enforce": "maybe"}, "poolwatch_attrs_enforce"),
        ({"poolwatch_ads_metrics": ["prometheus"]}, "choices are textfile, metricd, gangliad"),
        ({"poolwatch_limits_lifetime": 30}, "from probe to probe"),
        ({"poolwatch_rollout_batches": [0]}, "counts or shares"),
        ({"POOLWATCH_LIMITS_SHADOW": True}, "the nearest is poolwatch_limits_shadow"),
        ({"poolwatch_agent_python": ["a", "b"]}, "one piece of text"),
        ({"poolwatch_agent_mailto": "Ops <ops@a.org>"}, "not a user or a bare address"),
        ({"poolwatch_agent_mailto": "-oQ/tmp"}, "not a user or a bare address"),
    ],
)
def test_bad_variables(given, message):
    with pytest.raises(InputError, match=message):
        variables.checked(given)


def test_a_name_that_was_meant_for_ours_is_told_from_a_sites_own():
    meant = ["POOLWATCH_LIMITS_SHADOW", "polwatch_limits_shadow", "pool_watch_ads_enabled", "poolwatch-attrs-slot"]
    own = ["vault_poolwatch_agent_token", "POOLWATCH_HOME", "pool_hosts", "limits_shadow", "ansible_host"]
    assert list(filter(variables.is_misspelt, [*meant, *own])) == meant


@pytest.mark.parametrize(
    "given", [{"poolwatch_limits_shadow": True}, {"poolwatch_limits_volumes": [{"name": "w", "path": "/w"}]}]
)
def test_what_only_another_host_says_of_limits_is_not_lost_in_silence(given):
    manager = variables.checked({"poolwatch_limits_volumes": [{"name": "v", "path": "/v"}]})
    pool_plan.require_known_to_managers("ep", variables.checked({}), pool_plan.limits_of([manager]), False)
    with pytest.raises(InputError, match="no central manager has"):
        pool_plan.require_known_to_managers("ep", variables.checked(given), pool_plan.limits_of([manager]), False)


@pytest.mark.parametrize(
    "part", ["plugins/modules/a.py", "playbooks/parts/a.yml", "src/poolwatch/a.py", "roles/a/files/b"]
)
def test_every_part_of_a_release_is_in_a_deploys_name(tmp_path, monkeypatch, part):
    monkeypatch.setattr(release, "ROOT", tmp_path)
    (tmp_path / part).parent.mkdir(parents=True)
    names = {(tmp_path / part).write_text(text) and pool_plan.deploy_name({}) for text in "aba"}
    assert len(names) == 2


def test_a_limits_host_is_found_by_its_short_or_long_name():
    inventory = ["nfs1.a.org", "lic", "twin.a.org", "twin.b.org"]
    assert [pool_plan.inventory_name(host, inventory) for host in ("NFS1", "lic.a.org", "twin.b.org")] == [
        "nfs1.a.org",
        "lic",
        "twin.b.org",
    ]
    for host in ("twin", "none"):
        with pytest.raises(InputError, match="name exactly one"):
            pool_plan.inventory_name(host, inventory)
