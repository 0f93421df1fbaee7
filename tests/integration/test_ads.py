"""What the publisher counts."""

import random
from collections import Counter

import pytest

from lab import ansible, jobs
from lab.jobs import HELD, NEVER_STARTS, WANTS_GPU, custom_ads
from lab.meddling import expire_schedd_ad, site_config
from lab.waiting import wait_for

COUNTS = ("IdleJobs", "RunningJobs", "RunningJobsOSG", "HeldJobs")
CE = [{"host": "ce1.pool.test", "site": "Northern College of Mines", "cc_star": True}]


def publish(manager, ad_type):
    done = manager.attempt("poolwatch ads publish")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    return custom_ads(manager, ad_type)


def counts(ads, names=COUNTS):
    return {name: tuple(ad.get(count) for count in names) for name, ad in ads.items()}


def reconfigure_publisher(**variables):
    ansible.deploy("--limit=cm", "--tags=ads", **variables).checked()


def test_one_user_on_two_schedds_has_two_ads_and_loses_each_with_the_jobs(queues):
    jobs.submit(queues.ap1.as_user("alice"), 3, **WANTS_GPU, **NEVER_STARTS)
    jobs.submit(queues.ap2.as_user("alice"), 2, **WANTS_GPU, hold="true")
    jobs.submit(queues.ap2.as_user("bob"), **NEVER_STARTS, **{"MY.OConnorCOVID": "true", "MY.WantGlidein": "true"})
    ads = publish(queues.cm, "GpuSubmitter")
    assert counts(ads, ("User", "Machine", *COUNTS)) == {
        "alice@pool.test/ap1.pool.test": ("alice@pool.test", "ap1.pool.test", 3, 0, 0, 0),
        "alice@pool.test/ap2.pool.test": ("alice@pool.test", "ap2.pool.test", 0, 0, 0, 2),
    }
    for ad_type in ("OsgSubmitter", "CovidSubmitter"):
        assert counts(custom_ads(queues.cm, ad_type)) == {"bob@pool.test": (1, 0, 0, 0)}
    shown = queues.ap2.as_user("bob").run("poolwatch ads show gpusubmitter").splitlines()
    assert shown[2].split()[:6] == ["alice@pool.test", "ap1.pool.test", "3", "0", "0", "0"]
    jobs.clear(queues.ap2)
    assert counts(publish(queues.cm, "GpuSubmitter")) == {"alice@pool.test": (3, 0, 0, 0)}
    jobs.clear(queues.ap1)
    assert publish(queues.cm, "GpuSubmitter") == {}


def test_a_job_counts_as_on_osg_only_while_it_runs_on_a_glidein(queues):
    alice = queues.ap1.as_user("alice")
    anywhere = {"MY.WantGlidein": "true", "requirements": "Machine == MY.Target_", "MY.Target_": '"ep2.pool.test"'}
    # This job has only the other marker, which HTCondor fills in from the slot.
    marked = {"job_machine_attrs": "Arch", "MY.JOBGLIDEIN_ResourceName": '"$$(GLIDEIN_ResourceName:Local Job)"'}
    glidein = 'GLIDEIN_ResourceName = "Far Away"\nSTARTD_ATTRS = $(STARTD_ATTRS) GLIDEIN_ResourceName'
    with site_config(queues.ep2, glidein):
        wait_for(lambda: "Far Away" in queues.cm.run("condor_status -af GLIDEIN_ResourceName"), "the glidein")
        clusters = [jobs.submit(alice, **anywhere), jobs.submit(alice, **anywhere, **marked)]
        for cluster in clusters:
            jobs.wait_until(alice, cluster, jobs.RUNNING)
        assert counts(publish(queues.cm, "OsgSubmitter")) == {"alice@pool.test": (0, 2, 2, 0)}
        alice.run("condor_hold alice")
        assert counts(publish(queues.cm, "OsgSubmitter")) == {"alice@pool.test": (0, 0, 0, 2)}
        wait_for(lambda: not queues.ap1.succeeds("pgrep condor_shadow"), "the jobs to leave their slots")
        alice.run("condor_qedit alice Target_ '\"ep1.pool.test\"' && condor_release alice")
        for cluster in clusters:
            jobs.wait_until(alice, cluster, jobs.RUNNING)
        assert counts(publish(queues.cm, "OsgSubmitter")) == {"alice@pool.test": (0, 2, 0, 0)}


@pytest.mark.parametrize("access_point", ["ap1", "ap2"])
def test_a_factorys_jobs_to_come_are_shown_apart(queues, access_point):
    bob = getattr(queues, access_point).as_user("bob")
    cluster = jobs.submit(bob, 50, max_materialize="4", **WANTS_GPU, **NEVER_STARTS)
    wait_for(lambda: len(jobs.statuses(bob, cluster)) == 4, "the first jobs")
    assert counts(publish(queues.cm, "GpuSubmitter"), ("IdleJobs", "UnmaterializedJobs")) == {"bob@pool.test": (4, 46)}


@pytest.mark.long
def test_a_site_adds_and_removes_types_in_the_inventory(queues):
    jobs.submit(queues.ap1.as_user("bob"), 2, **NEVER_STARTS, **WANTS_GPU, **{"MY.Project": '"Ice $ Cube"'})
    assert publish(queues.cm, "GpuSubmitter")
    types = {"IceSubmitter": {"constraint": 'Project == "ice $ cube"'}, "GpuSubmitter": None}
    reconfigure_publisher(poolwatch_ads_submitter_types=types)
    assert counts(publish(queues.cm, "IceSubmitter")) == {"bob@pool.test": (2, 0, 0, 0)}
    assert custom_ads(queues.cm, "GpuSubmitter") == {}
    reconfigure_publisher()
    assert publish(queues.cm, "IceSubmitter") == {}


@pytest.mark.long
def test_a_ce_counts_pilots_and_not_the_routers_copies(queues):
    pilot = queues.ce1.as_user("alice")
    jobs.submit(pilot, 2, **NEVER_STARTS)
    jobs.submit(pilot, 1, **NEVER_STARTS, **WANTS_GPU)
    jobs.submit(pilot, 1, hold="true", **WANTS_GPU)
    wait_for(lambda: len(jobs.ads(queues.ce1, "-constraint 'isString(RoutedFromJobId)'", "ProcId")) == 3, "the router")
    reconfigure_publisher(poolwatch_ads_ces=[*CE, {"host": "ep1.pool.test", "port": 1}])
    queues.cm.run("poolwatch ads publish")
    ads = custom_ads(queues.cm, "OsgCeScheduler")
    names = ("Accessible", "IsCCStar", "IdleJobs", "RunningJobs", "HeldJobs", "IdleJobsGPU", "HeldJobsGPU")
    assert counts(ads, names) == {
        "ce1.pool.test": (True, True, 3, 0, 1, 1, 1),
        "ep1.pool.test": (False, False, None, None, None, None, None),
    }
    digest = queues.cm.run("printf ce1.pool.test | md5sum")[:3]
    assert ads["ce1.pool.test"]["OsgResource"] == ads["ce1.pool.test"]["OsgResrouce"] == f"NCM_{digest}"

    reconfigure_publisher(poolwatch_ads_ce_collectors=["ce1.pool.test"])
    assert counts(publish(queues.cm, "OsgCeScheduler"), ("OsgResource", "IdleJobs")) == {
        "ce1.pool.test": (f"ESU_{digest}", 3)
    }
    reconfigure_publisher()
    assert publish(queues.cm, "OsgCeScheduler") == {}


ODD_USERS = ("o-neil", "j.r.r", "MixedCase", "_9")


def random_commands(rng):
    options = {
        "MY.RequestGPUs": [None, "0", "1", "4", "Wanted * 2", "ifThenElse(ProcId > 1, 1, 0)", "Missing + 1", '"two"'],
        "MY.Wanted": [None, "0", "1"],
        "MY.WantGlidein": [None, "true", "false", '"true"', "1", "undefined", "Wanted > 0"],
        "MY.OConnorCOVID": [None, "true", '"yes"', "error"],
    }
    return {name: value for name, values in options.items() if (value := rng.choice(values))}


def fill_queue(schedd, rng):
    """Jobs in every state that a queue can hold them in."""
    schedd.run(f"for user in {' '.join(ODD_USERS)}; do id $user || useradd --badname -m $user; done")
    stays = {"leave_in_queue": "true"}
    tagged = {"MY.WantGlidein": "true", "MY.OConnorCOVID": "true"}
    alice = schedd.as_user("alice")
    running = jobs.submit(alice, 2, **tagged)
    done = jobs.submit(alice, arguments="0", **stays, **tagged)
    for _ in range(40):
        user, state = schedd.as_user(rng.choice(ODD_USERS)), rng.choice(["idle", "idle", "held", "removed"])
        cluster = jobs.submit(
            user, rng.randint(1, 5), hold=state == "held", **NEVER_STARTS, **stays, **random_commands(rng)
        )
        if state == "removed":
            user.run(f"condor_rm {cluster}")
    jobs.wait_until(alice, running, jobs.RUNNING)
    jobs.wait_until(alice, done, jobs.COMPLETED)
    wait_for(lambda: alice.attempt(f"condor_suspend {running}.0") and 7 in jobs.statuses(alice, running), "suspension")


@pytest.mark.parametrize(("access_point", "seed"), [("ap1", 1), ("ap2", 2)])
def test_counts_equal_a_job_by_job_count_on_a_random_queue(queues, access_point, seed):
    schedd = getattr(queues, access_point)
    fill_queue(schedd, random.Random(seed))
    assert set(schedd.run("condor_q -all -af JobStatus").split()) == {"1", "2", "3", "4", "5", "7"}
    states = {"1": "IdleJobs", "2": "RunningJobs", str(HELD): "HeldJobs", "7": "SuspendedJobs"}
    types = {"Gpu": "RequestGPUs >= 1", "Osg": "WantGlidein =?= true", "Covid": "OConnorCOVID =?= true"}
    for ad_type, constraint in {"PoolwatchJobs": "true", **{f"{x}Submitter": types[x] for x in types}}.items():
        each_job = [
            line.split()
            for line in schedd.run(f"condor_q -all -constraint '{constraint}' -af User JobStatus").splitlines()
        ]
        expected = Counter((user, states[status]) for user, status in each_job if status in states)
        ads = publish(queues.cm, ad_type)
        assert +Counter({(user, state): ad[state] for user, ad in ads.items() for state in states.values()}) == expected
        assert set(ads) == {user for user, _ in expected} != set()


@pytest.mark.parametrize("access_point", ["ap1", "ap2"])
def test_a_row_that_a_backlogged_schedd_sends_twice_counts_once(queues, access_point):
    jobs.submit(getattr(queues, access_point).as_user("bob"), 5000, hold="true")
    queues.cm.write("/tmp/per-job.json", '{"submitter_types": {"RowPerJob": {"constraint": "ProcId >= 0"}}}')
    for _ in range(3):
        ads = queues.cm.json("poolwatch ads publish --dry-run --json --config /tmp/per-job.json")["ads"]
        assert [(ad["MyType"], ad["HeldJobs"]) for ad in ads] == [("PoolwatchJobs", 5000), ("RowPerJob", 5000)]


# No test could wait for each of these to happen, so the schedd is only told why they are held.
HOLDS = {
    "HoldReasonCode 34 HoldReasonSubCode 102": "over_memory",
    "HoldReasonCode 34 HoldReason '\"Job has exceeded request_disk\"'": "over_disk",
    "HoldReasonCode 26 HoldReason '\"Too much memory\"' MemoryUsage 500": "over_memory",
    "HoldReasonCode 26 HoldReason '\"Too much memory\"' MemoryUsage 5": "site_policy",
    "HoldReasonCode 13 HoldReasonSubCode 2 HoldReason '\"reading from file /in: (errno 2)\"'": "missing_input",
    "HoldReasonCode 13 HoldReasonSubCode 2 HoldReason '\"reading from file /bin/sleep: (errno 2)\"'": "missing_executable",
}


def test_all_jobs_are_counted_by_status_and_held_ones_by_the_kind_that_why_gives(queues):
    for schedd in (queues.ap1, queues.ap2):
        alice = schedd.as_user("alice")
        jobs.submit(schedd.as_user("bob"), 3, **NEVER_STARTS)
        cluster = jobs.submit(alice, 2 * len(HOLDS) + 1, hold="true")
        schedd.run(" && ".join(f"condor_qedit {cluster}.{n} {edit}" for n, edit in enumerate([*HOLDS, *HOLDS])))
    assert publish(queues.cm, "GpuSubmitter") == {}
    metrics = queues.ap2.as_user("bob").json("poolwatch metrics -pool cm --json")["metrics"]
    series = {each["name"].removeprefix("htcondor_poolwatch_"): each["series"] for each in metrics}
    causes = queues.cm.json("poolwatch why -global alice --json")["causes"]
    for name in ("ap1.pool.test", "ap2.pool.test"):
        by_status, by_kind = (
            {
                tuple(labels[1:]): each["value"]
                for each in series[metric]
                if (labels := [*each["labels"].values()])[0] == name
            }
            for metric in ("jobs", "held_jobs")
        )
        assert (len(by_status), +Counter(by_status)) == (
            6,
            {("alice@pool.test", "held"): 13, ("bob@pool.test", "idle"): 3},
        )
        by_why = Counter(cause["kind"] for cause in causes if cause["schedd"] == name for _ in range(cause["jobs"]))
        assert by_why == Counter(["submitted_on_hold", *HOLDS.values(), *HOLDS.values()])
        assert by_kind == {("alice@pool.test", kind): count for kind, count in by_why.items()}


@pytest.mark.long
def test_holds_with_a_reason_each_are_classified_up_to_a_limit(queues):
    schedd = queues.ap2
    cluster = jobs.submit(schedd.as_user("bob"), 12_000, hold="true", **{"MY.Input": '"/in/$(ProcId)"'})
    reason = """'strcat("reading from file ", Input, ": (errno 2)")'"""
    schedd.run(f"condor_qedit {cluster} HoldReasonCode 13 HoldReasonSubCode 2 HoldReason {reason}")
    kinds = publish(queues.cm, "PoolwatchJobs")["bob@pool.test"]["HoldKinds"]
    assert (sorted(kinds), sum(kinds.values())) == (["missing_input", "unclassified"], 12_000)
    assert 9000 < kinds["missing_input"] <= 10_000


@pytest.mark.long
def test_metricd_exports_the_ads(queues):
    jobs.submit(queues.ap1.as_user("alice"), 3, **WANTS_GPU, **NEVER_STARTS)
    ansible.deploy("--tags=ads", poolwatch_ads_metrics="metricd, gangliad", poolwatch_ads_ces=CE).checked()
    assert "GpuSubmitterIdleJobs" in queues.cm.run("cat $(condor_config_val GANGLIAD_METRICS_CONFIG_DIR)/50_poolwatch")
    for manager in (queues.cm, queues.cm2):
        manager.run("poolwatch ads publish")
    with site_config(queues.cm2, "use FEATURE:METRICD\nMETRICD = $(LIBEXEC)/condor_metricd\nMETRICD_INTERVAL = 2"):
        queues.cm2.run("condor_reconfig -master")
        read = "grep ^htcondor_poolwatch_ $(condor_config_val LOG)/metrics.prom"
        lines = wait_for(lambda: queues.cm2.attempt(read).stdout.splitlines(), "metricd's file")
    queues.cm2.run("condor_reconfig -master")
    (idle,) = [line for line in lines if line.startswith("htcondor_poolwatch_submitter_idle_jobs{")]
    assert all(label in idle for label in ('user="alice@pool.test"', 'type="GpuSubmitter"', 'schedd="ap1.pool.test"'))
    assert idle.split("} ")[1].split()[0] == "3"
    assert any(line.startswith("htcondor_poolwatch_ce_accessible{") for line in lines)
    ansible.deploy("--tags=ads").checked()
    assert not queues.cm2.succeeds("ls /etc/condor/metrics.d/50_poolwatch")


def test_a_schedd_that_flocks_here_is_counted(queues):
    token = queues.cm.run("condor_token_create -identity condor@pool.test")
    queues.ce1.run("umask 077; cat > /etc/condor/tokens.d/flock", token)
    with site_config(queues.ce1, "FLOCK_TO = cm.pool.test:9618\nMIN_FLOCK_LEVEL = 1"):
        jobs.submit(queues.ce1.as_user("bob"), 2, **WANTS_GPU, **NEVER_STARTS, **{"MY.RoutedFromJobId": '"0.0"'})
        wait_for(lambda: "ce1" in queues.cm.run("condor_status -pool cm -schedd -af Name"), "the schedd to flock")
        assert counts(publish(queues.cm, "GpuSubmitter"), ("Machine", "IdleJobs")) == {
            "bob@ce1.pool.test": ("ce1.pool.test", 2)
        }
    jobs.clear(queues.ce1)
    assert publish(queues.cm, "GpuSubmitter") == {}
    queues.ce1.run("systemctl restart condor")  # a reconfig does not make a schedd stop flocking
    wait_for(lambda: queues.ce1.succeeds("condor_q"), "the CE's schedd")
    expire_schedd_ad(queues.cm, "ce1.pool.test")
    assert queues.ap1.succeeds("poolwatch load -global -pool cm")  # it is not one that the pool should have
    assert queues.cm.run("poolwatch ads retire ce1").startswith("The schedd ce1.pool.test is retired.")
    assert publish(queues.cm, "GpuSubmitter") == {}
