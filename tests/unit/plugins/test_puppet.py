import os
from collections import defaultdict
from pathlib import Path

import pytest
from ansible.module_utils.basic import AnsibleModule

from plugins.action import poolwatch_puppet_variables as variables
from plugins.module_utils.audit import findings
from plugins.module_utils.condor.knobs import Knob
from plugins.module_utils.host import crontabs, files, journal
from plugins.module_utils.puppet import agent as puppet_agent
from plugins.module_utils.puppet import coexistence
from plugins.plugin_utils import findings_report, site_variables

PURGED = {"recurse": True, "purge": True}


@pytest.mark.parametrize(
    ("managed", "culprit"),
    [
        ({"/c/d": PURGED}, "/c/d"),
        ({"/c": {"recurse": "true", "purge": "true"}}, "/c"),
        ({"/c": PURGED, "/c/d": {}}, None),
        ({"/c": {**PURGED, "recurselimit": 1}}, None),
        ({"/c/d": {**PURGED, "ignore": "99_*"}}, None),
        ({"/c/d": {"recurse": "remote", "purge": True}}, None),
        ({"/c/d": {"purge": True}}, None),
        ({"/c/d/99_x": {"ensure": "absent"}}, "/c/d/99_x"),
        ({"/c/d": None}, "/c/d"),
        ({"/c": None}, None),
    ],
)
def test_what_puppet_would_purge(managed, culprit):
    found = puppet_agent.purging({Path(path): given for path, given in managed.items()}, Path("/c/d/99_x"))
    assert found == (culprit and Path(culprit))


CRONTAB = (
    "# HEADER\n1 * * * * own\n# Puppet Name: ads\nMAILTO=x\n* * * * * publish a=b\n# Puppet Name: last\nA=1\n@daily b\n"
)


def test_only_the_named_entry_goes_and_settings_that_others_may_need_stay():
    ads, last = crontabs.in_crontab("root", CRONTAB)
    assert (ads.name, ads.command) == ("ads", "* * * * * publish a=b")
    assert crontabs.without(CRONTAB, ads) == "# HEADER\n1 * * * * own\nMAILTO=x\n# Puppet Name: last\nA=1\n@daily b\n"
    assert crontabs.without(CRONTAB, last) == CRONTAB.partition("# Puppet Name: last")[0]
    assert [crontabs.with_entry(crontabs.without(CRONTAB, each), each) for each in (ads, last)] == [CRONTAB] * 2


@pytest.mark.parametrize("typed", ["gpu ads, osg-ads", ["/etc/cron.d/gpu-ads"], "GPU-ADS", "gpu-ads osg-ads", [10]])
def test_a_name_that_is_no_cron_entrys_is_reported(typed):
    (warning,) = variables.unmatched(variables.items_of(typed), {"gpu-ads", "osg-ads"})
    assert warning.endswith("-ads'")


def test_the_line_in_condor_config_comes_and_goes_cleanly():
    assert coexistence.unlinked(coexistence.linked(coexistence.linked("A = 1\r\n"))) == "A = 1\r\n"


def stage(text, line=1):
    return defaultdict(Knob, STARTD_ATTRS=Knob(text, f"/f, line {line}", "STARTD_ATTRS"))


def test_an_assignment_is_a_finding_only_if_something_stays_lost():
    (found,) = findings.assigned_over([stage("a b"), stage("B, c", line=7), stage("B, c d")])
    assert (found.file, found.line, "discards a (" in found.message) == ("/f", 7, True)
    assert findings.assigned_over([stage("a"), stage("b", line=2), stage("b a", line=3)]) == []


def test_a_list_in_which_only_a_macro_changes_is_no_finding():
    assert findings.assigned_over([stage("a"), stage("b")]) == []


def test_a_file_is_read_up_to_each_line_that_sets_a_shared_list():
    lines = ["STARTD_ATTRS = a\n", "X = $(STARTD_ATTRS)\nSTARTD_ATTRS_2 = 1\n", " startd_attrs=b\n"]
    assert findings.beginnings("".join(lines)) == ["", "".join(lines[:2])]


def test_our_own_drop_in_is_behind_only_in_the_daemon_that_it_is_for():
    written, live = {"Rack": Knob("4", "/d/99_poolwatch-slot.conf, line 2")}, {"Rack": Knob()}
    assert [list(findings.differing(daemon, written, live)) for daemon in ("startd", "master")] == [["Rack"], []]


def test_leftover_copies():
    names = ["a.bak", "a.conf.tmp", "a.j2", "a.disabled", "a.conf.20240101", "10_schedd", "a.config", "99-bold"]
    assert [found.file for found in findings.leftovers(names)] == names[:5]


def test_a_lost_list_item_is_unintended_even_from_our_own_file():
    ours = {"STARTD_ATTRS": Knob(source="/d/99_poolwatch-slot.conf, line 2")}
    assert findings.unintended({"STARTD_ATTRS": "a"}, {"STARTD_ATTRS": "a b"}, ours) == []
    assert len(findings.unintended({"STARTD_ATTRS": "a"}, {"STARTD_ATTRS": "b"}, ours)) == 1


@pytest.mark.parametrize(
    ("text", "value"),
    [('"a \\"b\\""', 'a "b"'), ("TRUE", True), ("-4", -4), ('"$(X)"', None), ("a > 1", None), ('"a" + "b"', None)],
)
def test_only_literals_become_variables(text, value):
    assert site_variables.literal(text) == value


def test_a_host_with_an_old_python_is_a_finding_and_shared_findings_are_grouped():
    old = {"msg": "Ansible requires Python 3.8 or newer on the target."}
    report = findings_report.grouped({**{f"ep{n}": [old] for n in range(20)}, "fine": [{"findings": []}]})
    assert [(each["kind"], len(each["hosts"])) for each in report["findings"]] == [("unsupported_python", 20)]
    assert "ep7 and 12 more" in "\n".join(findings_report.readable(report))


@pytest.fixture
def module():
    with pytest.importorskip("ansible.module_utils.testing", reason="it came with 2.19").patch_module_args({}):
        return AnsibleModule({})


def test_a_replaced_file_keeps_its_extended_attributes_and_a_new_secret_is_never_readable(
    module, tmp_path, monkeypatch
):
    """An SELinux label is such an attribute."""
    old, modes, move = tmp_path / "old", [], module.atomic_move
    old.write_text("old")
    os.setxattr(old, "user.label", b"kept")
    monkeypatch.setattr(
        module, "atomic_move", lambda *paths: (move(*paths), modes.append(Path(paths[1]).stat().st_mode))
    )
    for path in (old, tmp_path / "new"):
        files.write(module, path, "secret", 0o600)
    assert (old.read_text(), os.getxattr(old, "user.label"), modes) == ("secret", b"kept", [0o100600] * 2)


def test_a_journal_of_format_1_puts_files_back(module, tmp_path, monkeypatch):
    """As the first release wrote it. Every later release must be able to roll it back."""
    monkeypatch.setattr(journal, "PATH", tmp_path / "deploys.json")
    owner = [tmp_path.stat().st_uid, tmp_path.stat().st_gid]
    journal.PATH.write_text(
        '{"format": 1, "from_puppet": [], "deploys": [{"name": "a", "time": 1.5, "paths": {'
        f'"old": {{"was": {{"content": "x", "mode": 384, "owner": {owner}}}, "daemon": "startd"}},'
        '"link": {"was": {"link": "old"}, "daemon": null}, "new": {"was": {}, "daemon": null}}}]}'
    )
    (tmp_path / "new").touch()
    for name, entry in journal.load()["deploys"][0]["paths"].items():
        journal.put_back(module, tmp_path / name, entry["was"])
        assert journal.state_of(tmp_path / name) == entry["was"]


def test_going_back_to_earlier_variables_rolls_back_only_where_that_changed_something():
    first, second, again = ({"name": name, "time": time} for time, name in enumerate("aba"))
    assert [last for last in (again, second, first, {}) if journal.is_of_newest(last, [again, second])] == [again]
    assert journal.is_of_newest(first, [again])


def test_a_title_whose_command_is_commented_out_claims_no_other():
    assert crontabs.in_crontab("root", "# Puppet Name: old\n# * * * * * publish\n0 3 * * * backup\n") == []
