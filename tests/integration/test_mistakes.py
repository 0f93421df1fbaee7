"""A mistake, a missing collector or a closed pipe gets a line, never a traceback."""

import pytest

from lab import ansible, jobs


@pytest.mark.parametrize("playbook", ["site.yml", "playbooks/audit.yml"])
def test_an_inventory_with_other_group_names_is_refused(tmp_path, playbook):
    (tmp_path / "hosts").write_text("[central_managers]\nlocalhost\n")
    run = ansible.command("ansible-playbook", "-i", tmp_path / "hosts", playbook)
    assert run.status != 0
    assert run.says("the inventory has no host in condor_central_managers"), run


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("poolwatch load -name nowhere.pool.test", 1, "no record of"),
        ("poolwatch load --stalled -pool ep1:1", 1, "condor_status failed"),
        ("poolwatch load --watch --interval nan", 2, "seconds"),
        ("poolwatch history 99999.0", 1, "not in the queue or the history"),
        ("poolwatch history alice", 2, "not a job id"),
        ("poolwatch ads show --pool ep1:1", 1, "cannot read the collector"),
        ("poolwatch ads show Machine", 1, "The types are"),
        ("poolwatch ads publish", 1, "--dry-run"),
        ("poolwatch health --pool ep1:1", 3, "POOLWATCH UNKNOWN"),
        ("poolwatch limits explain none", 1, "no limit is called"),
        ("poolwatch limits explain --pool ep1:1", 1, "cannot read the collector"),
        ("poolwatch limits lmstat --reserve -1 /dev/null", 2, "not a number of seats"),
        ("poolwatch limits apply", 1, "only root"),
        ("poolwatch limits lmstat /etc", 1, "Is a directory"),
        ("LC_ALL=de_DE.ISO-8859-1 poolwatch limits lmstat /bin/true", 1, "not the report"),
        ("poolwatch dag submit none.dag", 1, "is not a file"),
        ("poolwatch dag report none.dag", 1, "has no log"),
        ("poolwatch dag record --cluster 99999", 1, "not a DAG"),
        ("poolwatch ads show GpuSubmiter", 1, "did you mean GpuSubmitter?"),
        ("poolwatch load publsh", 0, "No jobs of user publsh; did you mean `poolwatch load publish`?"),
        ("poolwatch run", 2, "give the command"),
        ("poolwatch ads show --json | true; echo closed", 0, "closed"),
    ],
)
def test_no_traceback(hosts, command, status, message):
    done = hosts.ap1.as_user("alice").attempt(command)
    assert "Traceback" not in done.stderr
    assert (done.returncode, message in done.stdout + done.stderr) == (status, True), done


@pytest.mark.parametrize("access_point", ["ap1", "ap2"])
def test_a_constraint_that_does_not_parse_is_blamed_and_no_daemon(hosts, access_point):
    alice = getattr(hosts, access_point).as_user("alice")
    for command in (
        "why",
        "why -global",
        "load",
        "load --stalled",
        "history 1",
        "usage",
        "machines",
        "pool",
        "ads show",
    ):
        done = alice.attempt(f"poolwatch {command} -const true -const 'Owner = \"alice\"'")
        assert (done.returncode, done.stdout, 'Owner = "alice" does not parse' in done.stderr) == (1, "", True), done


def test_a_mistyped_user_gets_the_nearest_and_a_user_with_no_jobs_left_is_no_mistake(queues):
    alice = queues.ap1.as_user("alice")
    jobs.submit(alice, hold="true")
    jobs.clear(queues.ap1)
    places = ((alice, ""), (queues.ap2.as_user("bob"), "-name ap1.pool.test"), (queues.cm, "-global"))
    for shell, command in [
        *((shell, f"load {place}") for shell, place in places),
        (alice, "usage"),
        (alice, "load --stalled"),
    ]:
        done = shell.attempt(f"poolwatch {command} alcie alice -json")
        assert (done.returncode, done.stderr) == (0, "poolwatch: No jobs of user alcie; did you mean alice?\n"), done
    assert "did you mean alice?" in queues.ap2.run("poolwatch load alcie -g 2>&1")


def test_htcondors_spellings_select_as_they_do_for_condor_q(queues):
    job, bob = jobs.submit(queues.ap1.as_user("alice"), hold="true", **jobs.WANTS_GPU), queues.ap2.as_user("bob")
    assert [each["owner"] for each in bob.json("poolwatch load -all -g -const 'JobStatus == 5' -json")["jobs"]] == [
        "alice"
    ]
    assert f"On ap1.pool.test:\nJob {job}" in bob.run(f"poolwatch history {job} -global -all")
    assert "leaves it out" in bob.attempt(f"poolwatch history {job} -n ap1.pool.test -const 'JobStatus == 2'").stderr
    assert bob.json("poolwatch machines -all -global -const false -json")["machines"] == []
    queues.cm.run("poolwatch ads publish")

    def schedds(options):
        return {ad.get("ScheddName") for ad in queues.cm.json(f"poolwatch ads show -all -json {options}")["ads"]}

    assert schedds("-name ap1") == schedds("""-const 'ScheddName == "ap1.pool.test"'""") == {"ap1.pool.test"}
    assert schedds("-name nowhere") == schedds("-const false") == set()


def test_a_mistyped_limit_gets_the_nearest(hosts):
    advertise = "condor_advertise -pool cm {} -"
    hosts.cm.run(advertise.format("UPDATE_AD_GENERIC"), 'MyType = "PoolwatchLimit"\nName = "scratch"\n')
    done = hosts.ap1.as_user("alice").attempt("poolwatch limits explain scrach -pool cm")
    notice = 'MyType = "Query"\nTargetType = "PoolwatchLimit"\nName = "scratch"\n'
    hosts.cm.run(advertise.format("INVALIDATE_ADS_GENERIC"), notice)
    assert "no limit is called 'scrach'; did you mean scratch?" in done.stderr
