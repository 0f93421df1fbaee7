"""Jobs whose true use is known, in containers and with GPUs too, on execute points of both versions."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from lab import execute_points, jobs, known_use
from lab.containers import IMAGES
from lab.dag_cases import dag_of, described
from lab.dags import MONITORED, PLAIN, Dag
from lab.meddling import site_config
from lab.topology import ON_DISK
from lab.waiting import wait_for

pytestmark = pytest.mark.long

MIB = 2**20
VERSIONS = {"23": ("ap1", "ep2"), "25": ("ap2", "ap2")}

# It needs no shell. It says what it was given and where it is, works for a while, and fails.
WITNESS = """\
BEGIN {
    for (name in ENVIRON) if (name !~ /ANCESTOR|^POOLWATCH_/) print name > "variables." ENVIRON["TAG"]
    print ARGV[1], ARGV[2], ENVIRON["MINE"], ENVIRON["APPTAINER_NAME"]; print "to stderr" > "/dev/stderr"
    for (i = 0; i < 200000; i++) held[i] = i
    while ((getline line < "/proc/uptime") > 0 && close("/proc/uptime") == 0) { if (!first) first = line + 0; if (line + 0 > first + 0.5) break }
    exit 3
}
"""
AWK = """transfer_executable = false\ntransfer_input_files = witness.awk\narguments = "-f witness.awk one 'two words'"\n"""
SLEEP = "transfer_executable = false\narguments = 9\n"


def asked(image):
    return f"container_image = {IMAGES}/{image}\ntransfer_container = false\n"


def in_docker(image):
    return f"universe = docker\ndocker_image = {image}\n"


def forced(image):
    return f'MY.Team = "{image}"\n'


IN_CONTAINERS = {
    "python": (asked("python") + "arguments = exit 4\n", "witness.sh"),
    "sif": (asked("python.sif") + "universe = container\n", "forks"),
    "forced": (forced("python"), "forks"),
    "no_python": (asked("busybox") + "arguments = signal TERM\n", "witness.sh"),
    "entry_point": (asked("busybox") + "universe = container\narguments = a b\n", ""),
    "cannot_start": (asked("busybox"), "forks"),
    "no_loader": (asked("busybox"), "/bin/true"),
}
HAS_SHELL, OVERRIDES = "MY.PoolwatchImageHasShell = true\n", "docker_override_entrypoint = true\n"
IN_DOCKER = {
    "docker": (in_docker("python") + OVERRIDES + HAS_SHELL, "forks"),
    "docker_witness": (in_docker("entered") + OVERRIDES + HAS_SHELL + "arguments = exit 4\n", "witness.sh"),
    "docker_entered": (in_docker("entered") + "transfer_executable = false\narguments = b\n", "/a"),
    "docker_no_shell": (in_docker("bare") + OVERRIDES + AWK, "/bin/awk"),
}
AWK_IN_PLACE = AWK.replace("transfer_input_files = witness.awk", "should_transfer_files = NO")
WHERE_IMAGES_ARE_NOT_TESTED = {
    "no_shell": (asked("bare") + AWK, "/bin/awk"),
    "forced_no_shell": (forced("bare") + AWK + "transfer_output_files = variables.forced_no_shell0\n", "/bin/awk"),
    "sent_no_shell": (forced("bare") + "arguments = 9\n", "sleep"),
    "no_shell_in_place": (forced("bare") + AWK_IN_PLACE, "/bin/awk"),
    "has_shell": (asked("python") + HAS_SHELL, "witness.sh"),
    "no_container": ("", "witness.sh"),
}
SAMPLED = {"python", "sif", "forced"}

SCRATCH = "#!/bin/sh\nhead -c 150M /dev/zero > file; sleep 1; rm file; sleep 1\n"
ROOMY = "request_memory = 1024\n"
KNOWN = {
    **{name: (ROOMY, name) for name in ("forks", "file_in_memory", "brief_child")},
    "scratch": ("", "scratch.sh"),
    "gpus": (f"{SLEEP}arguments = 20\nrequest_gpus = 2\n", "/bin/sleep"),
}
UNSTARTABLE = {"only": ("", "broken.sh")}


def started(hosts, version, name, nodes, command, under="/home/alice/"):
    submitter, machine = VERSIONS[version]
    here = f'requirements = Machine == "{machine}.pool.test" && TARGET.FileSystemDomain != ""\n'
    descriptions = {
        node: described(here + extra, executable).replace("executable = \n", "")
        for node, (extra, executable) in nodes.items()
    }
    files = {**dag_of(descriptions), **known_use.HOLD, "witness.awk": WITNESS, "scratch.sh": SCRATCH}
    files["broken.sh"] = "#!/no/such/shell\n"
    dag = Dag(getattr(hosts, submitter).as_user("alice"), f"{under}{name}-{command[0]}", files)
    dag.run("cp /usr/bin/busybox sleep")
    return dag.submit(command)


def live_gpus(dag):
    def shown():
        (job,) = dag.user.json(f"poolwatch load {cluster} --json")["jobs"]
        return (
            job["gpus_used"] and job["memory_now_mb"] is not None and (job, dag.user.run(f"poolwatch load {cluster}"))
        )

    cluster = dag.job_of("gpus")
    return wait_for(shown, "the job's GPUs")


def hold_of(dag):
    held = f"-constraint 'DAGManJobId == {dag.cluster} && JobStatus == {jobs.HELD}'"
    (job,) = wait_for(lambda: jobs.ads(dag.user, held, "HoldReasonCode", "HoldReasonSubCode", "HoldReason"), "a hold")
    return {**job, "HoldReason": re.sub(r"(slot1|dir)_\d+", "", job["HoldReason"])}


@pytest.mark.parametrize(("fixture", "submitter"), [("enforced", "ap1"), ("enforced_on_25", "ap2")])
def test_in_a_real_cgroup_mapped_files_count_once_and_the_advice_is_enough(hosts, request, fixture, submitter):
    programs = {name: text.replace("/var/tmp", ON_DISK) for name, text in known_use.HOLD.items() if "map" in name}
    here, alice = f"requirements = {request.getfixturevalue(fixture)}\n", getattr(hosts, submitter).as_user("alice")

    def run(lines):
        nodes = {name: described(f"{here}{lines[name]}\n", name) for name in programs}
        dag = Dag(alice, "/home/alice/mapped", {**dag_of(nodes), **programs}).submit()
        assert dag.verdict() == 0
        return dag

    dag = run(dict.fromkeys(programs, ROOMY))
    peaks = {name: (node["memory_source"], node["peak_memory_bytes"] / MIB) for name, node in dag.nodes().items()}
    assert peaks == dict.fromkeys(programs, ("cgroup", pytest.approx(known_use.WITH_PYTHON, rel=0.1)))
    advice = {each["submit_file"]: each["line"] for each in dag.report()["advice"] if "memory" in each["line"]}
    assert advice["mapped_file_on_disk.sub"] == "request_memory = 300M"
    run({name: advice.get(f"{name}.sub", ROOMY) for name in programs})


def refusal_of(dag):
    """HTCondor 25 holds the job, and 23.9 tries again and again."""
    log = "work.dag.nodes.log"
    said = wait_for(lambda: dag.run(f"grep -o -m1 'FATAL.*actions/test failed' {log} 2>/dev/null; true"), "a refusal")
    dag.run(f"condor_rm {dag.cluster}")
    return said


@pytest.fixture(scope="module")
def containers(hosts):
    with execute_points.with_containers_and_gpus(hosts):
        yield hosts


@pytest.fixture(scope="module")
def untested(containers, runs):
    """By version, the two DAGs at a site that has turned the test of images off."""

    def run(version):
        nodes, under = WHERE_IMAGES_ARE_NOT_TESTED, "/shared/alice-"
        dags = [started(containers, version, version, nodes, each, under) for each in (PLAIN, MONITORED)]
        assert [dag.verdict() for dag in dags] == [1, 1]
        return dags

    off, slots = "SINGULARITY_RUN_TEST_BEFORE_JOB = false", "condor_status -af Machine -const '!PoolwatchTestsImages'"
    with site_config(containers.ep2, off), site_config(containers.ap2, off), ThreadPoolExecutor() as each:
        wait_for(lambda: len(set(containers.cm.run(slots).split())) == 2, "slots that test no image")
        return dict(zip(VERSIONS, each.map(run, VERSIONS)))


@pytest.fixture(scope="module")
def runs(containers):
    hosts = containers

    def run(version):
        plain, monitored = (started(hosts, version, "boxed", IN_CONTAINERS, each) for each in (PLAIN, MONITORED))
        docker = [started(hosts, version, "docker", IN_DOCKER, each) for each in (PLAIN, MONITORED) if version == "23"]
        known = started(hosts, version, "known", KNOWN, MONITORED)
        load = background.submit(live_gpus, known)  # at once, since its job may end while the others are submitted
        broken = [started(hosts, version, "broken", UNSTARTABLE, each) for each in (PLAIN, MONITORED)]
        only = {"only": WHERE_IMAGES_ARE_NOT_TESTED["forced_no_shell"]}
        bare = [started(hosts, version, "bare", only, each) for each in (PLAIN, MONITORED)]
        return SimpleNamespace(
            plain=plain,
            monitored=monitored,
            known=known,
            docker=docker,
            load=load.result(),
            refusals=list(map(refusal_of, bare)),
            holds=list(map(hold_of, broken)),
            verdicts=[each.verdict() for each in (plain, monitored, known, *docker)],
        )

    with ThreadPoolExecutor(2 * len(VERSIONS)) as background:
        return dict(zip(VERSIONS, background.map(run, VERSIONS)))


@pytest.fixture(params=VERSIONS)
def run(runs, request):
    return runs[request.param]


def assert_alike(monitored, plain):
    def files(dag):  # awk lists its variables in no set order
        return {name: sorted(text.split()) if "variables" in name else text for name, text in dag.files().items()}

    assert files(monitored) == files(plain)
    assert monitored.exits() == plain.exits()


def has_htcondors_curve(dag, name):
    page = dag.run("poolwatch dag report work.dag --html .poolwatch.html >/dev/null; cat .poolwatch.html")
    curves, node = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])["curves"], dag.nodes()[name]
    ((_, points),) = curves[node["attempts"][0]["job_id"]]
    return len(points) >= 2 and points[-1][2] > 0 and node["memory_source"] == "htcondor"


def test_a_job_in_a_container_ends_as_a_plain_one(run):
    plain, monitored = run.plain.files(), run.monitored.files()
    for files in (plain, monitored):
        assert "FATAL" in files.pop("cannot_start.0.err")
        assert "FATAL" in files.pop("no_loader.0.err")
    assert monitored == plain
    assert run.monitored.exits() == run.plain.exits()
    assert plain["entry_point.0.out"] == "entry point: a b\n"
    assert {node: code for node, _, _, code, _, _ in run.plain.exits() if code != "0"} == {
        "python": "4",
        "no_python": "143",
        "entry_point": "3",
        "cannot_start": "255",
        "no_loader": "255",
    }


def test_a_starter_that_tests_images_runs_no_job_in_one_with_no_shell(run):
    """The transform leans on this."""
    plain, monitored = run.refusals
    assert monitored == plain


@pytest.mark.parametrize("version", VERSIONS)
def test_where_images_are_not_tested_a_job_in_one_starts_once_and_unwrapped(untested, version):
    plain, monitored = untested[version]
    assert_alike(monitored, plain)
    assert {plain.files()[f"{node}.0.out"] for node in ("forced_no_shell", "no_shell_in_place")} == {
        "one two words  bare\n"
    }
    nodes = monitored.nodes()
    assert {name for name, node in nodes.items() if node["sampled"]} == {"has_shell", "no_container"}
    assert all(node["sampled"] or node["reason"].startswith("its image may have no shell") for node in nodes.values())
    assert has_htcondors_curve(monitored, "sent_no_shell")


def test_a_docker_job_ends_as_a_plain_one_and_is_sampled_if_it_overrides_the_entry_point(runs):
    plain, monitored = runs["23"].docker
    assert_alike(monitored, plain)
    assert plain.files()["docker_entered.0.out"] == "entry point: /a b\n"
    nodes = monitored.nodes()
    assert nodes["docker"]["peak_memory_bytes"] / MIB == pytest.approx(known_use.WITH_PYTHON, rel=0.1)
    assert nodes["docker_entered"]["reason"].startswith("it may run in Docker")
    assert plain.files()["docker_no_shell.0.out"].startswith("one two words")
    assert "may have no shell" in nodes["docker_no_shell"]["reason"]


def test_a_job_that_cannot_start_is_held_with_the_code_and_reason_of_a_plain_one(run):
    plain, monitored = run.holds
    assert (monitored, plain["HoldReasonCode"]) == (plain, 6)


def test_it_is_sampled_where_its_image_has_python_and_else_gets_htcondors_curves(run):
    nodes = run.monitored.nodes()
    assert {name for name, node in nodes.items() if node["sampled"]} == SAMPLED
    for name in ("sif", "forced"):
        assert nodes[name]["peak_memory_bytes"] / MIB == pytest.approx(known_use.WITH_PYTHON, rel=0.1)
    assert has_htcondors_curve(run.monitored, "entry_point")


def test_memory_and_disk_are_within_a_tenth_of_the_truth(run):
    nodes, advice = run.known.nodes(), {each["submit_file"]: each["line"] for each in run.known.report()["advice"]}
    for name in ("forks", "file_in_memory", "brief_child"):
        if nodes[name]["lower_bounds"] and name == "brief_child":  # on a busy machine
            assert f"{name}.sub" not in advice
        else:
            assert nodes[name]["peak_memory_bytes"] / MIB == pytest.approx(known_use.WITH_PYTHON, rel=0.1)
    assert (advice["file_in_memory.sub"], advice["scratch.sub"]) == ("request_memory = 300M", "request_disk = 200M")
    assert "forks.sub" not in advice  # a rule on MemoryUsage counts its memory five times
    assert nodes["scratch"]["peak_disk_bytes"] / MIB == pytest.approx(150, rel=0.01)


def test_gpus_are_shown_against_the_request(run):
    (job, table), node = run.load, run.known.nodes()["gpus"]
    assert (job["gpus_used"], node["gpus_used"]) == (pytest.approx(0.8, abs=0.3), pytest.approx(0.8, abs=0.15))
    assert (job["gpus_requested"], node["request_gpus"]) == (2, 2)
    assert job["gpu_memory_used_mb"] == node["peak_gpu_memory_bytes"] / MIB == 3000
    assert re.search(r"memory (\d+K|[12]\.\dM), sampled .*\n +GPUs [\d.]+/2 on average, peak GPU memory 2.9G", table), (
        table
    )
    assert [each["line"] for each in run.known.report()["advice"] if "told to use each" in each["reason"]] == [""]
    assert '"gpus_used"' in run.known.run("cat $(find work.dag.poolwatch -name 'gpus.*')")
