"""A hold has the same kind from the few attributes that a schedd groups by as from its whole ad."""

import random

import classad2
import pytest

from poolwatch.condor.expressions import attributes_of
from poolwatch.jobs import hold_codes, hold_kinds, job

REASONS = ["Too much memory", "over request_disk", "reading from file /x: (errno 2)", "sending file /p: (errno 2)"]
CHOICES = {
    "HoldReasonSubCode": [0, 2, 2, 102, 104, 666670],
    "HoldReason": REASONS,
    "Cmd": ["/x", "/y"],
    "x509userproxy": ["/p"],
    "PoolwatchDag": ["d"],
    "ExitSignal": [61],
    **{
        name: [10, 5000]
        for each in ("Memory", "Disk")
        for name in (f"{each}Usage", f"Request{each}", f"{each}Provisioned")
    },
}


def kind_from(attributes, fields):
    expressions = [job.EXPRESSIONS[name] for name in fields]
    row = classad2.ClassAd({name: attributes[name] for name in attributes_of(*expressions) if name in attributes})
    values = (classad2.ExprTree(each).eval(row) for each in expressions)
    known = {name: value for name, value in zip(fields, values) if not isinstance(value, classad2.Value)}
    return hold_kinds.kind_of(job.job_with(**known))


@pytest.mark.parametrize("seed", range(3))
def test_the_kind_needs_no_more_than_is_grouped_by(seed):
    chance = random.Random(seed)
    for code in [*hold_codes.CODES, 1005, *[3, 6, 12, 13, 21, 26, 34] * 10]:
        given = {name: chance.choice(values) for name, values in CHOICES.items() if chance.random() < 0.8}
        attributes = {"JobStatus": 5, "HoldReasonCode": code, **given}
        is_vague = classad2.ExprTree(hold_kinds.NEEDS_MORE_THAN_CODES).eval(classad2.ClassAd(attributes))
        fields = hold_kinds.KIND_FIELDS if is_vague else hold_kinds.CODE_FIELDS
        assert kind_from(attributes, fields) == kind_from(attributes, list(job.EXPRESSIONS)), attributes
