"""Slot attributes in job history, beside what a site already has."""

import pytest

from lab import ansible, jobs
from lab.meddling import CONFIG_D, site_config
from lab.waiting import wait_for

OURS = f"{CONFIG_D}/99_poolwatch-history.conf"


def deploy_to(limit, **variables):
    return ansible.deploy("--tags=attrs", f"--limit={limit}", **variables)


def history_of(access_point, **commands):
    user = access_point.as_user("alice")
    return jobs.finished(user, jobs.submit(user, arguments="0", **commands))


def test_a_sites_own_list_is_merged_and_its_longer_history_kept(hosts):
    site = 'JobMachineAttrs = "Arch, machine"\nJobMachineAttrsHistoryLength = 9\nSite = "here"\nSUBMIT_ATTRS = Site'
    with site_config(hosts.ap2, site):
        deploy_to("ap2").checked()
        job = history_of(hosts.ap2)
    assert (
        job["JobMachineAttrs"]
        == "Arch,machine,OpSysAndVer,SLOT_INFO,GLIDEIN_ResourceName,PoolwatchCgroups,GPUs_DeviceName"
    )
    assert (job["JobMachineAttrsHistoryLength"], job["Site"], job["MachineAttrSLOT_INFO0"]) == (9, "here", "rack 4")


def test_a_list_that_the_site_sets_after_the_deploy_is_merged_too(hosts):
    with site_config(hosts.ap1, 'JobMachineAttrs = "Arch"'):
        assert {"MachineAttrArch0", "MachineAttrSLOT_INFO0"} <= set(history_of(hosts.ap1))


def test_the_audit_finds_a_line_that_poolwatch_overrides(hosts):
    with site_config(hosts.ep1, 'SLOT_INFO = "mine"', reconfig=False):
        findings = ansible.module("ep1", "condor_audit", needs_program=False)["findings"]
    assert ("overridden_by_poolwatch", f"{CONFIG_D}/50-test.config") in [
        (each["kind"], each["file"]) for each in findings
    ]


def test_enforce_adds_the_admins_list_to_a_users_own(hosts):
    assert "MachineAttrSLOT_INFO0" not in history_of(hosts.ap1, job_machine_attrs="Arch")
    deploy_to("ap1", poolwatch_attrs_enforce=True).checked()
    job = history_of(hosts.ap1, job_machine_attrs="Arch")
    assert {"MachineAttrArch0", "MachineAttrSLOT_INFO0", "MachineAttrSlotWeight0", "MachineAttrCpus0"} <= set(job)


def test_lost_defaults_are_named_and_restored(hosts):
    with site_config(hosts.ap1, "# accounting\nSYSTEM_JOB_MACHINE_ATTRS = Name, Cpus", name="99_gratia.conf"):
        run = deploy_to("ap1").checked()
        live = hosts.ap1.run("condor_config_val -schedd SYSTEM_JOB_MACHINE_ATTRS")
        job = history_of(hosts.ap1)
    assert run.says(f"{CONFIG_D}/99_gratia.conf, line 2 assigns SYSTEM_JOB_MACHINE_ATTRS"), run
    assert live == "Name, Cpus SlotWeight"
    assert job["MachineAttrSlotWeight0"] == 1


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("zz-late.bak", "\nSUBMIT_ATTRS = Other", "zz-late.bak, line 2 overrides SUBMIT_ATTRS"),
        ("10-early", 'SUBMIT.JobMachineAttrs = "Arch"', "10-early, line 1 sets SUBMIT.JobMachineAttrs, which hides"),
    ],
)
def test_a_file_that_overrides_ours_is_named(hosts, name, text, message):
    before = hosts.ap2.run(f"cat {OURS}")
    with site_config(hosts.ap2, text, name, reconfig=False):
        run = deploy_to("ap2", poolwatch_attrs_history_length=7)
    assert run.hosts_with("failed") == {"ap2"}
    assert run.says(message), run
    assert hosts.ap2.run(f"cat {OURS}") == before


def test_slot_values_keep_their_type_and_text(hosts):
    values = {
        "Rack": 4,
        "Quoted": "4",
        "Cooled": True,
        "Watts": 0.5,
        "Tags": ["a", 2],
        "Note": 'a "b" # c; $HOME C:\\temp é',
    }
    ansible.playbook("site.yml", "--limit=ep2", poolwatch_attrs_slot=values).checked()
    (slot,) = hosts.cm.json("condor_status ep2.pool.test -constraint PartitionableSlot -json")
    assert {name: slot[name] for name in values} == values
    assert [type(slot[name]) for name in values] == list(map(type, values.values()))


def test_an_attribute_that_leaves_the_inventory_leaves_the_slots(hosts):
    deploy_to("ep2", poolwatch_attrs_slot={}).checked()
    assert "SLOT_INFO" not in hosts.ep2.run(f"cat {CONFIG_D}/99_poolwatch-slot.conf")
    query = "condor_status ep2.pool.test -constraint PartitionableSlot -af Rack SLOT_INFO"
    wait_for(lambda: hosts.cm.run(query) == "undefined undefined", "the attributes to go")


def test_the_canary_tells_an_attribute_that_is_not_recorded(hosts):
    result = ansible.module("ap2", "condor_canary_job", attributes=["Machine", "Basement"])
    assert result["failed"]
    assert "would not record Basement" in result["msg"]


def test_a_canary_that_cannot_run_is_removed(hosts):
    arguments = {"attributes": ["Machine"], "user": "bob", "run": True, "timeout": 1, "submit": jobs.NEVER_STARTS}
    result = ansible.module("ap1", "condor_canary_job", **arguments)
    assert "did not finish in 1 s" in result["msg"]
    wait_for(lambda: not jobs.ads(hosts.ap1, "bob", "JobStatus"), "the canary to go", timeout=10)
