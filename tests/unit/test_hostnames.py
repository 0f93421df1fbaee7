import pytest

from poolwatch import hostnames


@pytest.mark.parametrize(
    ("given", "expression"),
    [
        (["ix1", "gpu.*"], "ix1|gpu.*"),
        ("ix1, gpu2  gpu3", "ix1|gpu2|gpu3"),
        (r"ix\d{1,5}, n[1,2]", r"ix\d{1,5}|n[1,2]"),
        ([], ""),
    ],
)
def test_pool_hosts_as_people_type_them(given, expression):
    assert hostnames.pattern(given) == expression


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [("EP1", "ep1.a.org.", True), ("ep1.a.org", "ep1.b.org", False), ("ep1", "ep10", False), ("10", "10.0.0.1", False)],
)
def test_short_and_long_names(one, other, same):
    assert hostnames.same_host(one, other) is hostnames.same_host(other, one) is same
