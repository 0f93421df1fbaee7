"""What `poolwatch pool` makes of saved slots and jobs."""

import json
import random
from collections import Counter

import pytest

from lab.made_up_slots import HEARD, claim, job, machine, static, text
from poolwatch.cli import main
from poolwatch.errors import PoolwatchError
from poolwatch.pool import publish, saved, survey
from poolwatch.pool import text as shown

RESOURCES = ("cpus", "memory_mb", "gpus")
A100, TWO = {"GPUs_DeviceName": '"A100"'}, ("GPU-a", "GPU-b")


@pytest.fixture
def ask(tmp_path):
    def answer(*ads, by=None, constraints=(), silent=()):
        (path := tmp_path / "ads").write_text(text(ads))
        question = survey.Question(by, constraints)
        reading = saved.read([path], question.expressions)
        reading.silent_schedds = silent
        found = json.loads(json.dumps(survey.survey(reading, question)))
        print(shown.render(found))
        return found

    return answer


def reasons(found, resource="cpus"):
    names = ((" by ".join(filter(None, [row["reason"], row["stranded_by"]])), row) for row in found["idle"])
    return {name: row[resource] for name, row in names if row[resource]}


def row_of(found, reason):
    return next(row for row in found["idle"] if row["reason"] == reason)


def amounts(found, resource):
    return [found[part][resource] for part in ("total", "claimed", "free")]


LIMITED = {"ConcurrencyLimits": '"db"', "LastRejMatchReason": '"concurrency limit db reached"'}


@pytest.mark.parametrize(
    ("held", "waiting", "reason"),
    [
        (claim(2), [], "no_demand"),
        (claim(2), [job(JobStatus=5), job(JobUniverse=7), job(DeferralTime=HEARD + 9999)], "no_demand"),
        (claim(2), [job()], "awaiting_match"),
        (claim(2), [job(**LIMITED)], "held_back"),
        (claim(2), [job(**LIMITED), job()], "awaiting_match"),
        (claim(2), [job(LastRejMatchReason='"submitter limit exceeded"')], "held_back"),
        (claim(2, 7500), [job()], "stranded by memory"),
        (claim(2, 7500), [job(memory=500)], "awaiting_match"),
        (claim(2, 8000), [job(memory=0)], "stranded by memory"),
        (claim(2, 7500), [job(8), job(memory=9000), job()], "stranded by memory"),
        (claim(2, disk=999_999), [job()], "stranded by disk"),
        (claim(2), [job(7)], "fragmented"),
        (claim(2, 7500), [job(7)], "fragmented"),
        (claim(2), [job(9)], "mismatch"),
        (claim(2), [job(requires='OpSys == "Plan9"')], "mismatch"),
        (claim(2), [job(JobUniverse=11, Scheduler='"DedicatedScheduler@ap"')], "mismatch"),
    ],
)
def test_the_job_that_comes_nearest_to_running_gives_the_reason(ask, held, waiting, reason):
    assert reasons(ask(*machine("a", held), *waiting)) == {reason: 6}


@pytest.mark.parametrize(
    ("held", "waiting", "of_gpus", "of_cores"),
    [
        (claim(), job(), {"no_demand": 2}, {"awaiting_match": 7}),
        (claim(), job(gpus=1), {"awaiting_match": 2}, {"awaiting_match": 7}),
        (claim(8), job(gpus=1), {"stranded by cpus": 2}, {}),
        (claim(7), job(2, gpus=1), {"stranded by cpus": 2}, {"fragmented": 1}),
        (claim(1, 7900), job(gpus=1), {"stranded by memory": 2}, {"stranded by memory": 7}),
        (claim(gpus=["GPU-a"]), job(gpus=2), {"fragmented": 1}, {"fragmented": 7}),
        (claim(), job(gpus=3), {"mismatch": 2}, {"mismatch": 7}),
    ],
)
def test_only_jobs_that_want_a_gpu_give_the_gpus_their_reason(ask, held, waiting, of_gpus, of_cores):
    found = ask(*machine("a", held, gpus=TWO), waiting)
    assert (reasons(found, "gpus"), reasons(found)) == (of_gpus, of_cores)


def test_memory_beside_no_free_core_is_stranded_by_the_cores(ask):
    assert reasons(ask(*machine("a", claim(8)), job()), "memory_mb") == {"stranded by cpus": 7000}


def test_draining_is_not_advised_for_gpus_that_are_all_claimed(ask):
    row = row_of(ask(*machine("a", claim(gpus=TWO), gpus=TWO), job(gpus=1)), "fragmented")
    assert ("Every GPU here is claimed" in row["explanation"], "DEFRAG" in row["fix"]) == (True, False)
    row = row_of(ask(*machine("a", claim(2, gpus=TWO), gpus=TWO), job(gpus=1), job(gpus=1), job(7)), "fragmented")
    assert "DEFRAG_WHOLE_MACHINE_EXPR = Cpus >= 7" in row["fix"]


@pytest.mark.parametrize(
    ("state", "said"),
    [
        ({"Draining": "true", "DrainReason": '"new kernel"', "Requirements": "false"}, "draining (new kernel)"),
        (
            {"State": '"Owner"', "Start": "KeyboardIdle > 900", "KeyboardIdle": 3},
            "owner's hands (`KeyboardIdle > 900`)",
        ),
        ({"Start": "false"}, "refusing every job (`false`)"),
        ({"Start": 'IsHealthy && TARGET.Owner == "alice"', "IsHealthy": "false"}, "refusing every job (`false`)"),
        ({"Requirements": "false"}, "shutting down"),
        ({"Offline": "true"}, "offline"),
        (
            {"SlotBrokenReason": '"no scratch"', "Cpus": 0, "Memory": 0, "Requirements": '"no scratch"'},
            "broken (no scratch)",
        ),
    ],
)
@pytest.mark.parametrize("waiting", [[], [job()]])
def test_a_machine_that_is_out_of_service_is_unavailable_whoever_waits(ask, state, said, waiting):
    found = ask(*machine("a", **state), *waiting)
    assert (reasons(found), found["largest_free"]) == ({"unavailable": 8}, [])
    assert said in row_of(found, "unavailable")["explanation"]


def test_stranded_names_who_holds_the_memory_and_what_they_use(ask):
    hoarded = claim(1, 3000, owner="carol", MemoryUsage="((ResidentSetSize + 1023) / 1024)", ResidentSetSize=204_800)
    row = row_of(ask(*machine("a", hoarded, hoarded, claim(1, 1900, MemoryUsage=1850)), job()), "stranded")
    assert "carol holds 5.9G in 2 claims, and uses 400M at the peak. bob holds 1.9G" in row["explanation"]
    assert row["fix"].split("\n")[1:] == ["poolwatch usage -global carol"]
    row = row_of(ask(*machine("a", claim(1, 7900, MemoryUsage=7800)), job()), "stranded")
    assert row["fix"].startswith("The jobs use what they hold")


def test_a_peak_is_that_of_load_where_the_files_have_the_running_job(ask):
    running = job(JobStatus=2, ImageSize_RAW=5000 * 1024, MemoryProvisioned=7900, owner="bob")
    held = claim(1, 7900, MemoryUsage=10, CgroupEnforced="true", GlobalJobId=running["GlobalJobId"])
    assert "uses 4.9G" in row_of(ask(*machine("a", held), running, job()), "stranded")["explanation"]


def test_a_mismatch_names_the_clause_that_turns_most_away(ask):
    picky = machine("a", Start='TARGET.Project =?= "physics"')
    alien = [job(requires='OpSys == "Plan9"', Project='"physics"', owner="bob") for _ in range(3)]
    assert '`TARGET.Project is "physics"` turns most away: 4 jobs' in (
        row_of(ask(*picky, *alien, *(job() for _ in range(4))), "mismatch")["explanation"].replace("=?=", "is")
    )
    row = row_of(ask(*picky, *alien, job()), "mismatch")
    assert ('jobs\' own `OpSys == "Plan9"`' in row["explanation"], row["fix"][-16:]) == (True, " why -global bob")


def test_defragmentation_is_priced_and_evicts_nothing_unless_jobs_may_retire(ask):
    fix = row_of(ask(*machine("a", claim(2), claim(1)), *machine("b", Start="false"), job(8)), "fragmented")["fix"]
    assert "on a typical machine 2 jobs with 3.0 core-hours" in fix
    settings = dict(line.split(" = ", 1) for line in fix.split("\n")[1:])
    assert settings["DEFRAG_REQUIREMENTS"].endswith(" && MaxJobRetirementTime > 0")
    assert (settings["DEFRAG_WHOLE_MACHINE_EXPR"], settings["DEFRAG_MAX_WHOLE_MACHINES"]) == (
        "Cpus >= 8 && Memory >= 1000",
        "2",
    )
    fix = row_of(ask(*machine("a", claim(2, RetirementTimeRemaining=7200)), job(8)), "fragmented")["fix"]
    assert ("the first in 2h00m" in fix, "MaxJobRetirementTime > 0" in fix) == (True, True)


def test_the_demand_of_a_silent_schedd_is_unknown(ask):
    found = ask(*machine("a", gpus=TWO), job(), silent=["ap2"])
    assert (reasons(found), reasons(found, "gpus")) == ({"awaiting_match": 8}, {"unknown_demand": 2})
    assert "ap2 gave no answer" in row_of(found, "unknown_demand")["explanation"]


def test_claimed_is_not_busy(ask):
    in_docker = job(JobStatus=2, WantDocker="true")
    claims = [
        claim(4, gpus=["GPU-a"], CpusUsage=0.5, MemoryUsage=1, GPUsAverageUsage=0.25),
        claim(1, CpusUsage=3.0, MemoryUsage=1),
        claim(2, gpus=["GPU-b"], Activity='"Idle"'),
        claim(3, CpusUsage=0.0),
        claim(5, CpusUsage=0.0, MemoryUsage=1, HasDocker="true", GlobalJobId=in_docker["GlobalJobId"]),
    ]
    found = ask(*machine("a", *claims, cpus=16, gpus=TWO), in_docker)
    assert found["unused"] == {"claims": 1, "cpus": 3.5, "gpus": 0.75}
    assert found["without_job"] == {"claims": 1, "cpus": 2, "gpus": 1}
    assert found["unmeasured"] == {"claims": 2, "cpus": 8, "gpus": 0}


def test_static_slots_and_glideins_that_share_a_host(ask):
    whole = {"TotalCpus": 64, "DetectedCpus": 64}
    found = ask(
        *(static("slot1@s", **whole), static("slot2@s", **claim(**whole))),
        *(*machine("glidein_1@g", claim(3), **whole), *machine("glidein_2@g", claim(1), **whole)),
        job(6),
    )
    assert (amounts(found, "cpus"), found["machines"]) == ([18, 5, 13], 2)
    assert reasons(found) == {"awaiting_match": 7, "fragmented": 5, "mismatch": 1}


def test_backfill_slots_add_nothing_and_their_jobs_are_at_work(ask):
    primary = machine("a", claim(2, gpus=["GPU-a"]), gpus=(*TWO, "GPU-c"), Start='Owner == "bob"', **A100)
    behind = machine("a", claim(1, gpus=["GPU-b"]), gpus=(*TWO, "GPU-c"), slot="backfill2", BackfillSlot="true")
    found = ask(*primary, *behind, job(gpus=1))
    assert (amounts(found, "cpus"), amounts(found, "gpus")) == ([8, 3, 5], [3, 2, 1])
    assert found["gpu_models"] == [{"name": "A100", "total": 3, "claimed": 2, "free": 1}]
    assert (reasons(found), reasons(found, "gpus")) == ({"awaiting_match": 5}, {"awaiting_match": 1})


def test_a_divided_gpu_is_one_gpu(ask):
    found = ask(*machine("a", claim(gpus=["GPU-a"]), gpus=TWO * 4, **A100))
    assert (amounts(found, "gpus"), found["largest_free"][0]["gpus"]) == ([2, 0.25, 1.75], 7)
    shared = [static("slot1@b", gpus=["GPU-a"]), static("slot2@b", **claim(gpus=["GPU-a"]))]
    assert amounts(ask(*shared), "gpus") == [1, 0.5, 0.5]


def test_models_that_differ_within_a_machine_and_a_gpu_that_is_offline(ask):
    properties = {
        f"GPUs_GPU_{each}": f'[ Id = "GPU-{each}"; DeviceName = "{name}" ]' for each, name in zip("abc", "XYY")
    }
    parent, child = machine("a", claim(gpus=["GPU-b"]), gpus=(*TWO, "GPU-c"), OfflineGPUs='"GPU-c"')
    found = ask({**parent, **properties, "GPUs": 1, "AvailableGPUs": "{ GPUs_GPU_a }"}, child)
    assert [list(each.values()) for each in found["gpu_models"]] == [["Y", 2, 1, 1], ["X", 1, 0, 1]]
    assert reasons(found, "gpus") == {"no_demand": 1, "unavailable": 1}


def test_an_offline_machine_runs_nothing_and_an_ad_that_is_given_twice_counts_once(ask):
    older = machine("b", claim(5), LastHeardFrom=HEARD - 300)[0]
    found = ask(*machine("a", claim(3), Offline="true"), *machine("b", claim(2)), older, twice := job(), twice)
    assert (amounts(found, "cpus"), reasons(found)) == ([16, 2, 14], {"awaiting_match": 6, "unavailable": 8})
    assert found["waiting"]["jobs"] == 1


def test_the_largest_jobs_that_could_start(ask):
    found = ask(*machine("a", claim(1, 7000)), *machine("b", claim(6)), *machine("c", claim(8), gpus=TWO))
    assert [list(each.values()) for each in found["largest_free"]] == [
        ["cpus", 7, 1000, 0, "a"],
        ["memory_mb", 2, 7000, 0, "b"],
    ]


def test_the_table_is_split_by_any_attribute_and_narrowed_by_a_constraint(ask):
    ads = [*machine("a", claim(2), claim(1, owner="carol"), Site='"north"', gpus=TWO, **A100), *machine("b", claim(4))]

    def split(by):
        return {each["key"]: amounts(each, "cpus") for each in ask(*ads, by=by)["groups"]}

    assert split("machine") == {"a": [8, 3, 5], "b": [8, 4, 4]}
    assert split("SITE") == {"north": [8, 3, 5], None: [8, 4, 4]}
    assert split("gpu_model") == {"A100": [8, 3, 5], None: [8, 4, 4]}
    assert split("RemoteOwner") == {"bob@site": [6, 6, 0], "carol@site": [1, 1, 0], None: [9, 0, 9]}
    assert amounts(ask(*ads, constraints=['Site == "north"']), "cpus") == [8, 3, 5]


@pytest.mark.parametrize(
    "saved_as",
    [
        lambda plain: ("\ufeff" + plain.replace("\n", "\r\n")).encode(),
        lambda plain: plain.rstrip().encode(),
        lambda plain: plain.replace(" && ", "&&").replace("true", "True").replace(" = ", "=", 3).encode(),
        lambda plain: ("\n\n-- Schedd: ap : <192.0.2.1:9618?... @ 01/01/27 10:00:00\n" + plain).encode(),
    ],
)
def test_a_file_as_people_save_it(tmp_path, ask, saved_as):
    ads = [*machine("a", claim(2, 7500)), *machine("b", Start='Site == "x" && false'), job(Iwd=r'"C:\new\"')]
    (tmp_path / "saved").write_bytes(saved_as(text(ads)))
    assert survey.survey(saved.read([tmp_path / "saved"], ()), survey.Question()) == ask(*ads)


@pytest.mark.parametrize(
    ("content", "question", "error"),
    [
        (text([job()]), {}, "no slot is in .* `condor_status -long`"),
        ("", {}, "no slot is in"),
        ("Name OpSys Arch\nslot1@a LINUX X86_64\n", {}, "holds no ads .* -long or -json"),
        (text(machine("a")), {"by": "a b"}, "no attribute's name"),
        (text(machine("a")), {"constraints": ["Cpus >"]}, "does not parse"),
    ],
)
def test_bad_input_is_refused_with_the_fix(tmp_path, content, question, error):
    (tmp_path / "ads").write_text(content)
    with pytest.raises(PoolwatchError, match=error):
        saved.read([tmp_path / "ads"], survey.Question(**question).expressions)


def test_a_name_cannot_pass_for_a_command_or_drive_the_terminal(tmp_path, capsys):
    odd = {"MyType": "Machine", "Name": "slot1@x", "Machine": "x\nrm -rf \x1b[2J", "State": "Drained", "Cpus": 1}
    (tmp_path / "ads").write_text(json.dumps([odd]))
    assert main(["pool", "--file", str(tmp_path / "ads"), "--by", "machine"]) == 0
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert r"    condor_drain -cancel 'x rm -rf \x1b[2J'" in printed


def test_every_reason_has_an_ad(ask):
    ads = {ad["Name"]: ad for ad in publish.ads_of(ask(*machine("a", claim(2, 7500), gpus=TWO, **A100), job()), True)}
    assert [ads["pool"][name] for name in ("TotalCpus", "FreeMemory", "WaitingJobs", "UnmeasuredCpus")] == [
        8,
        500,
        1,
        2,
    ]
    assert (ads["stranded_memory"]["Cpus"], ads["no_demand"]["GPUs"], ads["mismatch"]["Cpus"]) == (6, 2, 0)
    assert ads["A100"]["FreeGPUs"] == 2


def random_machine(rng, name):
    """With what it truly has, and what is claimed of that."""
    cpus, memory, shares = rng.randint(1, 16), rng.randint(1, 16) * 1000, rng.choice([1, 1, 3])
    gpus = [f"GPU-{number}" for number in range(rng.choice([0, 0, 1, 4]))] * shares
    left, claims = [cpus, memory, rng.sample(gpus, len(gpus))], []
    while left[0] and left[1] and rng.random() < 0.8:
        taken = [left[2].pop() for _ in range(rng.randint(0, len(left[2])))]
        claims.append(claim(rng.randint(1, left[0]), rng.randint(1, left[1]), taken, rng.choice(["bob", "carol"])))
        left[:2] = left[0] - claims[-1]["cpus"], left[1] - claims[-1]["memory"]
    state = rng.choice([{}, {}, {}, {"Start": "false"}, {"Draining": "true"}, {"Start": 'Owner == "bob"'}])
    whole, behind = {"cpus": cpus, "memory": memory, "gpus": gpus, **state}, rng.choice([None, None, 0, 1])
    ads = machine(name, *claims[behind or 0 :], **whole)
    if behind is not None:
        ads += machine(name, *claims[:behind], slot="backfill2", BackfillSlot="true", **whole)
    if not claims and behind is None:
        ads = [static(f"slot1@{name}", **whole)]
    return ads, (cpus, memory, len(gpus) / shares), (left[0], left[1], len(left[2]) / shares)


@pytest.mark.parametrize("seed", range(60))
def test_the_reasons_add_up_to_what_is_free_however_it_is_split(ask, seed):
    rng = random.Random(seed)
    made = [random_machine(rng, f"glidein_{number}@host{rng.randrange(6)}") for number in range(rng.randint(1, 12))]
    waiting = [
        job(rng.randint(1, 17), rng.randint(1, 17) * 900, rng.choice([0, 0, 1, 2]), **rng.choice([{}, {}, LIMITED]))
        for _ in range(rng.randrange(4))
    ]
    ads = [*(ad for each, _, _ in made for ad in each), *waiting]
    found = ask(*rng.sample(ads, len(ads)), by=rng.choice(["machine", "RemoteOwner"]), silent=["ap"] * (seed % 5 == 0))
    for index, resource in enumerate(RESOURCES):
        whole, free = (sum(each[part][index] for each in made) for part in (1, 2))
        assert amounts(found, resource) == pytest.approx([whole, whole - free, free])
        assert sum(reasons(found, resource).values()) == pytest.approx(free)
        assert sum(each["total"][resource] for each in found["groups"]) == pytest.approx(whole)
        split = sum((Counter(reasons(each, resource)) for each in found["groups"]), Counter())
        assert dict(split) == pytest.approx(reasons(found, resource))
    assert sum(each["free"] for each in found["gpu_models"]) == pytest.approx(found["free"]["gpus"])
    assert all(row["explanation"] and row["machines"] for row in found["idle"])
