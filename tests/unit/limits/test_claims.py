"""The submit requirement, as HTCondor's own library evaluates it, and limits that are not holding."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolwatch.condor.bindings import classad2  # with htcondor2, which adds functions to it
from poolwatch.condor.concurrency_limits import amounts
from poolwatch.limits import claims, settings, submit_requirement
from poolwatch.limits.probing import overruns

LIMITS = {
    "volumes": [{"name": "scratch", "path": "/v"}, {"name": "far.disk", "path": "/w", "unit": "GiB"}],
    "licenses": [{"name": "matlab", "command": ["lmutil"]}],
}
REQUIREMENT, REASON = (
    classad2.ExprTree(formula.replace("TARGET.", ""))
    for formula in submit_requirement.formulas(settings.parse(LIMITS)).values()
)


def refusal(claim):
    job = classad2.ClassAd({} if claim is None else {"ConcurrencyLimits": claim})
    accepted = REQUIREMENT.eval(job)
    assert type(accepted) is bool
    return None if accepted else REASON.eval(job)


@pytest.mark.parametrize(
    "claim",
    [
        None,
        7,
        "",
        "matlab",
        "MATLAB:2",
        "matlab:0.5,scratch:1e6",
        "other:nan",
        "mymatlab:10G",
        "farxdisk:x",
        "g,matlab:1",
    ],
)
def test_a_plain_claim_and_another_limits_pass(claim):
    assert refusal(claim) is None


@pytest.mark.parametrize(
    ("claim", "advice"),
    [
        ("scratch:10G", "Write: concurrency_limits = scratch:10485760"),
        ("a:1,Scratch:1.5MiB,matlab:2", "Write: concurrency_limits = a:1,scratch:1536,matlab:2"),
        ("far.disk:500m", "units of 1G. Write: concurrency_limits = far.disk:1"),
        ("far.disk:2TB", "far.disk:2048"),
        ("gb,scratch:10", "to get the line."),
        *(
            (f"matlab:{amount}", "seats. Write one above 0, such as matlab:2")
            for amount in ("NaN", "inf", "0", "-1", "", "2g")
        ),
    ],
)
def test_a_claim_that_would_be_misread_is_refused_with_the_form_to_write(claim, advice):
    assert refusal(claim).endswith(advice)


@given(st.text("0123456789.e+-naifxg", max_size=6))
def test_a_claim_that_passes_is_read_as_the_number_that_it_spells(amount):
    if refusal(f"matlab:{amount}") is None and float(amount) < 2**63:
        assert amounts(f"matlab:{amount}") == {"matlab": float(amount)}


def test_shadow_mode_refuses_nothing():
    assert submit_requirement.formulas(settings.parse({**LIMITS, "shadow": True})) == {}


def warned(negotiators=("cm",), **ad):
    usual = {"Name": "x", "InvalidClaims": [], "Limit": 2, "Claimed": 2, "Overrun": 0, "Ceiling": 99}
    return list(overruns.warnings([{**usual, **ad}], negotiators))


def test_what_health_is_told():
    assert warned() == warned(Policy="conservative", Claimed=6, Overrun=4) == []
    assert warned(Claimed=6, Overrun=4) == warned(Policy="conservative", Limit=0, Overrun=2) == ["overrun of x"]
    assert warned(InvalidClaims=list(claims.invalid("y:1, X:-NaN").values())) == ["claims on x"]
    assert warned(negotiators=["a", "b"]) == ["negotiators"]
