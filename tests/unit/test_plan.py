import pytest

from plugins.action import poolwatch_plan as plan

KNOWN = plan.specs()


def test_variables_as_people_type_them():
    typed = {
        "poolwatch_attrs_enforce": "yes",
        "poolwatch_attrs_slot": '{"Rack": 4}',
        "poolwatch_rollout_batches": "2, 50%",
        "poolwatch_ads_metrics": "Metricd gangliad",
    }
    assert [plan.checked(typed, KNOWN)[name] for name in typed] == [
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
        ({"poolwatch_ads_metrics": ["prometheus"]}, "exporters are metricd and gangliad"),
        ({"poolwatch_limits_lifetime": 30}, "from probe to probe"),
        ({"poolwatch_rollout_batches": [0]}, "counts or shares"),
    ],
)
def test_bad_variables(given, message):
    with pytest.raises((ValueError, plan.TEXT["InputError"]), match=message):
        plan.checked(given, KNOWN)


def test_a_limits_host_is_found_by_its_short_or_long_name():
    inventory = ["nfs1.a.org", "lic", "twin.a.org", "twin.b.org"]
    assert [plan.inventory_name(host, inventory) for host in ("NFS1", "lic.a.org", "twin.b.org")] == [
        "nfs1.a.org",
        "lic",
        "twin.b.org",
    ]
    for host in ("twin", "none"):
        with pytest.raises(ValueError, match="name exactly one"):
            plan.inventory_name(host, inventory)
