"""What the negotiator has, and the alarms that follow from it."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab import lmutil
from plugins.module_utils.condor import negotiator as deployed
from poolwatch import installation, spelling
from poolwatch.condor import limits_in_force, negotiator
from poolwatch.condor.limits_in_force import UNLIMITED, InForce
from poolwatch.condor.negotiator import Knob
from poolwatch.errors import PoolwatchError
from poolwatch.jobs.job import job_with
from poolwatch.limits import settings
from poolwatch.limits.applying import applied, apply
from poolwatch.limits.claims import Claim
from poolwatch.limits.explaining import holders
from poolwatch.limits.license_reports import license_formats
from poolwatch.limits.probing import differences, features, last_good, licenses
from poolwatch.limits.probing.differences import Seen
from poolwatch.limits.records import recording, timeline
from poolwatch.limits.records.record import Entry, Record
from poolwatch.publishing import limit_alarms
from poolwatch.slots import concurrency
from poolwatch.why import slips
from poolwatch.workers import Failure

PAST, FUTURE, NOW = 10**9, 4 * 10**9, 2 * 10**9
DROP_IN, SITE = "/etc/condor/config.d/99_poolwatch-limits.conf, line 3", "/etc/condor/config.d/zz.conf, line 1"
SETTINGS = settings.parse({"licenses": [{"name": "x", "command": ["lmutil"], "floor": 1}]})
AD = {"Name": "x", "Machine": "cm", "Limit": 8, "Floor": 1, "Lifetime": 300, "LastHeardFrom": NOW, "LastGoodTime": NOW}
DEAD = {**AD, "LastHeardFrom": PAST - 200, "LastGoodTime": PAST - 200}


def ours(expiry=FUTURE, figure_at="/var/lib/poolwatch-admin/limits.conf, line 2"):
    formula = f"ifThenElse(time() < {expiry}, 8, 1)" if expiry else "1"
    return {
        "x_limit": Knob(formula, DROP_IN, "X_LIMIT = $(POOLWATCH_LIMIT_X:1)"),
        "poolwatch_limit_x": Knob(formula, figure_at, f"POOLWATCH_LIMIT_X = {formula}"),
    }


def site(value="5000", source=SITE, name="X_LIMIT"):
    return {**ours(), "x_limit": Knob(value, source, f"{name} = {value}")}


OTHER = {"other_limit": Knob("3", SITE), "concurrency_limit_default": Knob(str(UNLIMITED), "<Default>")}
EARLIER = "/etc/condor/config.d/10.conf, line 1"


def test_the_program_and_the_deploy_agree_on_the_files():
    assert (deployed.NAME, deployed.FIGURES) == (installation.LIMITS_DROP_IN, installation.LIMITS_FILE)


@given(st.dictionaries(st.from_regex(r"[a-z][a-z_.]{0,8}", fullmatch=True), st.sampled_from(["", "7", "a = b # c"])))
def test_a_dump_is_read_whatever_its_settings_hold(values):
    blocks = [f"{name.upper()} = {value}\n # at: {SITE}\n # raw: {name} = {value}\n" for name, value in values.items()]
    long = "M2 @=end\n   1 +\n   2\n@end\n # at: f, line 9\n # raw: M2 = 1 +\n #   2\n # default: 4\n"
    assert negotiator.knobs_in("".join(["# Configuration from master\n\n", long, *blocks])) == {
        "m2": Knob("1 + 2", "f, line 9", "M2 = 1 +"),
        **{name: Knob(value, SITE, f"{name} = {value}") for name, value in values.items()},
    }


@pytest.mark.parametrize(
    ("ad", "knobs", "said"),
    [
        (AD, ours(), None),
        (AD, None, None),
        ({**AD, "Limit": 3}, ours(), None),  # between a probe and `apply`
        ({**AD, "UnknownReason": "down"}, ours(), None),  # the last good figure still stands
        (AD, OTHER, None),  # a deploy is under way
        (AD, site(source=EARLIER), None),  # and will replace the site's own
        ({**AD, "DiffersSince": 5}, ours(), None),  # mended since the probe
        ({**DEAD, "Shadow": True, "FullSince": 5}, site(), None),
        ({}, site(), None),
        (AD, site(), f"the negotiator has 5000, from {SITE}. Remove that line"),
        (AD, site("2.5"), "has 2.5, from"),
        (AD, site(""), "has no limit, from"),
        (AD, site(source=EARLIER, name="NEGOTIATOR.X_LIMIT"), "10.conf, line 1. Remove"),
        (AD, site(source=DROP_IN), "line 3. Run site.yml"),
        (AD, ours(figure_at=SITE), f"from {SITE}. Remove"),
        ({**AD, "DiffersSince": 5}, OTHER, "has no limit. Run site.yml"),
        ({**AD, "DiffersSince": 5, "InForce": 9, "SetAt": SITE, "Overridden": True}, None, f"has 9, from {SITE}. Rem"),
        (DEAD, ours(PAST), "because no probe has reported since 2001-09-0"),
        (DEAD, None, "fell to its floor of 1 at 2001-09-0"),
        ({}, ours(PAST), "because no probe reports. Start cron"),
        (AD, ours(PAST), "because `limits apply` has not"),
        ({**AD, "UnknownReason": "down"}, ours(0), "never left its floor of 1, because its probe on cm fails (down)"),
        ({**AD, "FullSince": 5, "Path": "/v", "Reserve": 2, "Unit": 2**30}, ours(), "full but for its reserve of 2G"),
        ({**AD, "FullSince": "5", "Lifetime": [], "DiffersSince": 1.5}, None, None),
    ],
)
def test_what_health_says(ad, knobs, said):
    found = [finding.message for finding in limit_alarms.findings({"x": ad} if ad else {}, knobs, NOW)]
    assert [said in message for message in found] == [True] * bool(said), found


def test_the_ads_that_count_are_those_of_the_negotiators_host():
    address = "<192.0.2.1:9618?addrs=192.0.2.1-9618&alias=cm2.org&noUDP&sock=negotiator>"
    assert [negotiator.own_collector(["cm", "CM2:9620"], each) for each in ([address], [None])] == ["CM2:9620", None]


def test_a_missing_setting_must_last_and_a_silent_negotiator_changes_nothing():
    def alarms(*readings):
        seen, found = Seen(), []
        for now, in_force in readings:
            seen = differences.after_reading(seen, in_force, now)
            found.append(seen.attributes.get("DiffersSince"))
        return found

    good, missing, overridden = (limits_in_force.of("x", knobs) for knobs in (ours(), OTHER, site()))
    assert alarms((1, good), (2, missing), (181, missing), (182, missing), (183, None), (184, good)) == [
        *[None] * 3,
        *[2, 2, None],
    ]
    assert alarms((1, missing), (3600, missing), (3601, missing)) == [None, None, 1]
    assert alarms((1, overridden)) == [1]


@pytest.mark.parametrize(
    ("knobs", "value", "expiry", "logged"),
    [
        (ours(), 8, FUTURE, "x 8"),
        (ours(PAST), 1, PAST, "x 1 (its floor)"),
        (site(), 5000, None, f"x 5000 (not poolwatch's: {SITE})"),
        (OTHER, UNLIMITED, None, "(not poolwatch's: nothing sets it)"),
        (None, None, 0, "did not say what it has"),
    ],
)
def test_the_metrics_and_syslog_have_the_negotiators_value(knobs, value, expiry, logged):
    assert applied.reported(SETTINGS, applied.Memory({}, {}, None), knobs) == {"x": ("license", value, expiry)}
    assert apply.summary(SETTINGS, knobs, NOW).endswith(logged)


def test_the_record_has_the_negotiators_value():
    probed = [Entry(when, 300, 1, 1, False, heard=when, limit=8, applied=when) for when in range(60, 1260, 60)]
    overridden = [probed[0], probed[1]._replace(overridden=5000, set_at=SITE)]
    found = timeline.summary(timeline.periods(Record(overridden, [], 0), 0, 1120))
    assert (found["lowest"], found["highest"], found["overridden_seconds"], found["floor_seconds"]) == (
        8,
        5000,
        1000,
        0,
    )
    unheeded = [recording.as_in_force(each, InForce(1, expiry=360)) for each in probed]
    assert timeline.periods(Record(unheeded, [], 0), 0, 1201)[-2][2:5] == ("floor", 1, "not_applied")


def test_a_volume_is_full_from_its_first_probe_with_no_room(monkeypatch, tmp_path):
    monkeypatch.setattr(last_good, "MEMORY", tmp_path / "memory.json")

    def since(now, free):
        monkeypatch.setattr(last_good.time, "time", lambda: now)
        figures = {"Name": "v", "Kind": "volume", "Accessible": True, "Limit": 0, "Claimed": 0}
        memory = last_good.LastGood()
        memory.save([ad := memory.added_to({**figures, "Free": free, "Reserve": 100, "Unit": 1024})])
        return ad.get("FullSince")

    assert [since(*each) for each in enumerate([5000, 104, 0, 5000, 100], start=1)] == [None, 2, 2, None, 5]


@pytest.mark.parametrize(("ad", "knobs"), [(DEAD, ours(PAST)), ({}, ours(PAST)), (DEAD, None)])
def test_why_does_not_tell_an_owner_to_wait_for_a_limit_that_has_fallen(ad, knobs):
    limit = concurrency.Limits(Counter(), knobs, {"x": ad}, NOW).named("x")
    explanation, advice = concurrency.explain(limit, [2])
    assert (limit.blocks(2), limit.could_fit(2), advice[:21]) == (True, None, "Tell the pool's admin")
    assert "fell to its floor of 1 at" in explanation


def test_a_full_volume_is_no_fault_of_the_claim():
    ad = {**AD, "Kind": "volume", "Path": "/v", "Free": 0, "Unit": 1, "FullSince": PAST}
    limit = concurrency.Limits(Counter(), ours(), {"x": ad}, NOW).named("x")
    assert (limit.could_fit(9), concurrency.explain(limit, [9])[1][:20]) == (None, "Delete files from /v")


def flexlm(text):
    return license_formats.parse(text.encode(), "flexlm")


UP = lmutil.report(*(lmutil.feature(name, 4) for name in ("SIMULINK", "MATLAB")))
REFUSED = "Cannot connect to license server system. (-15,570:115)"


def licence(**given):
    return settings.parse({"licenses": [{"name": "m", "command": ["lmutil"], **given}]}).licenses[0]


@pytest.mark.parametrize(
    ("given", "text", "said"),
    [
        ({"feature": "MATLB"}, UP, r"m: the report has no feature MATLB \(the nearest that it has: MATLAB, SIMULINK\)"),
        ({"feature": "MATLAB", "vendor": "mlm"}, UP, "of the vendor mlm, only of acme. Correct"),
        ({}, lmutil.report(), "no feature m, nor any other"),
        ({}, UP.replace("\n\nFeature", f"\nlic2: {REFUSED}\n\nFeature"), "no feature m"),  # one of three is down
    ],
)
def test_a_feature_that_an_answering_server_lacks_is_refused(given, text, said):
    with pytest.raises(PoolwatchError, match=said):
        features.judged([(licence(**given), flexlm(text))])


@pytest.mark.parametrize(
    "answer",
    [
        Failure("no answer in 20 s"),
        flexlm(f"Error getting status: {REFUSED}\n"),
        flexlm(f"{UP}License server status: 1@lic2\n\nlic2: {REFUSED}\n"),
        flexlm(UP.replace("\n\nFeature", "\n  MLM: The desired vendor daemon is down. (-97,121)\n\nFeature")),
    ],
)
def test_a_server_that_may_have_it_and_is_silent_is_only_named(answer):
    (warning,) = features.judged([(licence(), answer), (licence(feature="matlab"), flexlm(UP))])
    assert warning.startswith("the feature of limit m could not be checked: ")


CHECKOUTS = [("desk", 2), ("EP1", 3)]


@pytest.mark.parametrize(
    ("report_format", "text"),
    [
        ("flexlm", lmutil.report(lmutil.feature("m", 9, CHECKOUTS))),
        ("rlm", lmutil.rlm_report([lmutil.rlm_pool("m", 9, 5)], [lmutil.rlm_checkout("m", *c) for c in CHECKOUTS])),
        ("lmx", lmutil.lmx_report(lmutil.lmx_feature("m", 9, CHECKOUTS))),
    ],
)
def test_who_holds_the_seats_that_no_claim_covers(report_format, text):
    ad = licenses.figures(licence(), license_formats.parse(text.encode(), report_format), [Claim(2, "ep1.org", "run")])
    assert [tuple(each.values()) for each in holders.outside({**ad, "InUse": 6})] == [
        ("desk", 2, "someone"),
        ("EP1", 1, "someone"),
        (None, 1, None),
    ]


@given(st.text("ab", max_size=5), st.text("ab", max_size=5))
def test_one_slip(typed, name):
    cuts = [(name[:index], name[index:]) for index in range(len(name) + 1)]
    edits = {head + new + tail[drop:] for head, tail in cuts for new in ("", "a", "b") for drop in (0, 1)}
    swaps = {head + tail[1::-1] + tail[2:] for head, tail in cuts}
    assert spelling.is_one_slip(typed, name) == (typed in (edits | swaps) - {name})


@pytest.mark.parametrize(
    ("knobs", "said"),
    [
        (OTHER, "so HTCondor does not limit that claim"),
        ({**OTHER, "concurrency_limit_default": Knob("9")}, "gives it the default, 9"),
        (None, "Unless the site has a limit called sharde"),
    ],
)
def test_a_mistyped_claim_gets_a_line_that_keeps_the_others(knobs, said):
    names = slips.meant(["sharde", "shared", "db2", "unlike"], ["shared", "db1"], knobs)
    told = slips.sentence("db2,sharde:500", [job_with(id="7.0", owner="al", global_id="ap#7.0#1")], names, knobs)
    assert (said in told, "`concurrency_limits = db2, shared:500`" in told) == (True, True)


def test_a_limit_of_the_sites_own_is_no_slip_and_may_be_what_was_meant():
    assert slips.meant(["other", "othre"], ["others"], OTHER) == {"othre": "other"}
