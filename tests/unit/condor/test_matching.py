"""Matching a clause at a time gives what HTCondor's own match of whole ads gives."""

import random

import classad2
import pytest

from poolwatch.condor import clauses, matching

OF_JOBS = [
    "TARGET.Memory >= RequestMemory", "Memory > RequestMemory * 2", "RequestMemory == TARGET.Memory", "Memory < Cpus * 900",
    'Machine != MY.Last', 'TARGET.Machine =!= Last', 'Machine == "NODE3"', 'Machine =?= "Node3"', 'Machine > "node2"',
    "Odd > 1", "Odd =?= 2", 'Odd == "x"', "Odd", "!Odd", "Odd > 1 || Cpus > 2", "Missing || Cpus > 2", "Cpus > 3 ? Odd : true",
    "(Cpus > 1 && Odd > 0) || Memory > 3000", "Cpus > 1 && Odd > 0 || Memory > 3000", "Odd ?: true", "Memory >= Flexible",
    'regexp("[13] && ;", Machine) == false', "Derived > 2000", "Cpus", "Memory >= TARGET.Memory / Cpus", "Cpus >= true",
    "countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) >= 1",
]  # fmt: skip
OF_SLOTS = [
    "true", "false", 'TARGET.Owner == "alice"', 'Owner == "bob"', "RequestMemory <= MY.Memory / 2", "Cpus > 2 || Last =?= undefined",
    '(TARGET.RequestMemory - Cpus) <= Memory && Owner != "eve"', "undefined", "Odd >= RequestMemory",
    'Owner == "bob" || RequestMemory > 900', 'Owner == "eve" || RequestMemory > 900', 'Owner != "eve" && Owner != "bob"', "Odd > 1 || Last > 2",
]  # fmt: skip


def a_slot(chance):
    odd = chance.choice(
        [
            "",
            "Odd = 2;",
            "Odd = 2.0;",
            "Odd = 0;",
            'Odd = "x";',
            "Odd = true;",
            "Odd = Cpus - 1;",
            'Odd = "a; b = \\"]";',
        ]
    )
    return classad2.ClassAd(
        f'[Machine = "{chance.choice(["node", "Node"])}{chance.randrange(6)}"; Cpus = {chance.randrange(5)}; {odd}'
        f" Memory = {chance.randrange(90) * 50}; Derived = Memory + Cpus; Start = {chance.choice(OF_SLOTS)};"
        f" AvailableGPUs = {{[Capability = {chance.randrange(9)}; Id = 1]}};"
        " Within = (MY.Cpus > 0 && TARGET.RequestMemory <= MY.Memory); Requirements = START && (Within)]"
    )


def a_job(chance):
    wanted = " && ".join(f"({each})" for each in chance.sample(OF_JOBS, chance.randint(1, 2)))
    last = chance.choice(["", 'Last = "node1";', "Last = 3;"])
    return classad2.ClassAd(
        f'[Owner = "{chance.choice(["alice", "bob", "eve"])}"; RequestMemory = {chance.randrange(40) * 50}; {last}'
        f" Flexible = TARGET.Cpus * 500; Least = {chance.randrange(9)}; RequireGPUs = Capability >= Least; Requirements = {wanted}]"
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_slots_that_pass_every_test_are_those_that_match(seed):
    chance = random.Random(seed)
    ads = [a_slot(chance) for _ in range(120)]
    slots, matches = matching.Slots([clauses.attributes(repr(ad)) for ad in ads]), 0
    for job in (a_job(chance) for _ in range(100)):
        passing = slots.all
        for test in slots.tests(clauses.attributes(repr(job))):
            passing &= test.passing
        expected = [index for index, ad in enumerate(ads) if job.symmetricMatch(ad)]
        assert list(matching.members(passing)) == expected, job
        matches += len(expected)
    assert matches > 300


def test_a_bound_is_not_tried_on_every_slot(monkeypatch):
    slots = matching.Slots(
        [{"disk": str(size), "requirements": "TARGET.RequestDisk <= MY.Disk"} for size in range(2000)]
    )
    evaluate, calls = matching._evaluated, []
    monkeypatch.setattr(matching, "_evaluated", lambda *given: calls.append(1) or evaluate(*given))
    tests = slots.tests({"requestdisk": "1500", "requirements": "(TARGET.Disk >= RequestDisk)"})
    assert [len(list(matching.members(test.passing))) for test in tests] == [500, 500]
    assert len(calls) < 10


def test_an_ad_is_taken_apart_only_outside_its_strings_and_brackets():
    ad = '[ A = "x; B = \\"; ["; Gpu = [ Id = 1; Name = "]" ]; L = { 1,2 } ]'
    assert clauses.attributes(ad) == {"a": '"x; B = \\"; ["', "gpu": '[ Id = 1; Name = "]" ]', "l": "{ 1,2 }"}
    assert clauses.operands('((a && f(b && c)) && (d == " && ")) && (e || g)', "&&") == (
        "a",
        "f(b && c)",
        'd == " && "',
        "e || g",
    )
