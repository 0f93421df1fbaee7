import classad2
import pytest

from poolwatch.ads import settings
from poolwatch.condor.expressions import attributes_of, is_true
from poolwatch.errors import PoolwatchError


def test_types_are_merged_over_the_built_in_ones_in_any_case():
    types = {"gpusubmitter": {"constraint": "RequestGPUs > 1\n"}, "CovidSubmitter": None, "Big": {"constraint": True}}
    parsed = settings.parse({"submitter_types": types}).submitter_types
    assert list(parsed) == ["GpuSubmitter", "OsgSubmitter", "Big"]
    assert parsed["GpuSubmitter"] == "RequestGPUs > 1"


def test_an_apostrophe_in_text_and_a_type_that_a_site_gave_up_are_no_mistakes():
    types = {"A": {"constraint": """Owner == "o'neil" || Owner == "d'arcy" """}, "BigSubmitter": None}
    assert list(settings.parse({"submitter_types": types}).submitter_types)[3:] == ["A"]


def test_a_ce_is_listed_once_however_it_is_written():
    parsed = settings.parse({"ces": ["CE.example.org", {"host": "ce.example.org:9619", "cc_star": "yes"}]})
    assert parsed.ces == [settings.Ce("ce.example.org", 9619, None, cc_star=True)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"submitter_types": {"A B": {"constraint": "true"}}}, "only letters"),
        ({"submitter_types": {"Machine": {"constraint": "true"}}}, "already uses this name"),
        ({"submitter_types": {"A": "true"}}, "not a mapping with the keys constraint"),
        ({"submitter_types": {"A": {"constraint": "true) || (x"}}}, "does not parse"),
        ({"submitter_types": {"A": {"constraint": ""}}}, "does not parse"),
        ({"submitter_types": {"A": {"constraint": "JobCount > 1"}}}, "cannot group"),
        ({"submitter_types": {f"T{n}": {"constraint": "true"} for n in range(50)}}, "limit of 50"),
        ({"submitter_types": {"GpuSubmiter": None}}, "the nearest is GpuSubmitter"),
        ({"submitter_types": {"osg": None}}, "the nearest is OsgSubmitter"),
        ({"submitter_types": {"Big": {"constraint": "true"}, "BIG": None}}, "the same type"),
        ({"submitter_types": {"A": {"constraint": "Owner == 'bob'"}}}, 'for text, write "bob"'),
        ({"on_osg": "Site != 'home'"}, 'for text, write "home"'),
        ({"ces": [{"host": "a", "site": ["b", "c"]}]}, "not one piece of text"),
        ({"ces": [{"hots": "x"}]}, "unknown key 'hots'"),
        ({"ces": ["a;b"]}, "not a host name"),
        ({"interval_minutes": 7}, "does not divide an hour"),
        ({"deadline": 61}, "from 10 to 60"),
        ({"format": 2}, "format 2"),
    ],
)
def test_bad_settings_name_the_variable_and_the_fix(given, message):
    with pytest.raises(PoolwatchError, match=message):
        settings.parse(given)


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ({}, False),
        ({"MachineAttrGLIDEIN_ResourceName0": "Far"}, True),
        ({"MachineAttrGLIDEIN_ResourceName1": "Far"}, False),
        ({"MATCH_EXP_JOBGLIDEIN_ResourceName": "Far"}, True),
        ({"MATCH_EXP_JOBGLIDEIN_ResourceName": "Local Job"}, False),
        ({"MachineAttrGLIDEIN_ResourceName0": "Local Job", "MATCH_EXP_JOBGLIDEIN_ResourceName": "Far"}, False),
    ],
)
def test_the_default_test_for_a_glidein(job, expected):
    assert classad2.ExprTree(is_true(settings.parse({}).on_osg)).eval(classad2.ClassAd(job)) is expected


def test_every_attribute_that_a_constraint_reads_is_found():
    assert attributes_of("MY.a > 1 && member(B, {c})", 'b == "d"') in (["B", "a", "c"], ["a", "b", "c"])
