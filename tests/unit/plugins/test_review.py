"""What an admin reads before and after a deploy: the drop-ins' comments, the differences, and the summaries."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.audit import edits
from plugins.module_utils.condor import authentication, drop_in_spec, drop_in_text, negotiator
from plugins.module_utils.condor.knobs import Knob
from plugins.module_utils.host import files
from plugins.plugin_utils import change_summary, findings_report, pool_plan, report_actions, variables, whole_host
from plugins.plugin_utils.host_plan import Planner
from plugins.plugin_utils.tags import Tags
from poolwatch.limits import settings as limit_settings
from poolwatch.limits.applying import negotiator_config

ROOT = Path(__file__).parents[3]
EVERYTHING = {
    "poolwatch_limits_volumes": [{"name": "disk", "path": "/v"}, {"name": "lab.disk", "path": "/w"}],
    "poolwatch_attrs_slot": {"Rack": 4},
    "poolwatch_attrs_enforce": True,
}


def whole(groups, **tags):
    own = variables.checked(EVERYTHING)
    pool = pool_plan.of_pool(pool_plan.Inventory({"host": own}, ["host"], ["host"], ["host"], ["host"]))
    chosen = Tags(**{kind: frozenset([name]) for kind, name in tags.items()})
    return whole_host.of(Planner("host", own, pool, chosen, [], None, "__poolwatch_cron_hosts" in groups), groups, [""])


def text_of(options):
    spec = drop_in_spec.spec_from({**drop_in_spec.DEFAULTS, **options})
    return drop_in_text.render(spec, defaultdict(Knob), json.loads)


DROP_INS = [*whole(whole_host.PLAYS_OF_GROUP).drop_ins, negotiator.drop_in_with({"DISK_LIMIT": "$(X:0)"})]


@pytest.mark.parametrize("options", DROP_INS, ids=lambda options: options["name"])
def test_a_drop_in_says_what_it_does_to_jobs_and_each_expression_has_a_comment(options):
    text = text_of(options)
    lines = [line.strip() for line in text.splitlines()]
    of_a_block = re.compile(r"@end|else|endif|include .*|REQUIREMENTS .*")
    bare = [
        line
        for number, line in files.statements(text)
        if not (of_a_block.fullmatch(line) or lines[number - 2].startswith(("#", "if defined", "else")))
    ]
    assert (bare, drop_in_text.effect_of(text)) == ([], options["effect"])


@pytest.mark.parametrize("path", sorted(ROOT.glob("roles/*/files/*.rules")), ids=lambda path: path.stem)
def test_comments_and_line_breaks_change_no_rule(path):
    joined = re.sub(r"\s*\\\n\s*", " ", path.read_text()).splitlines()
    written = files.statements(text_of({"daemon": "schedd", "transforms": {"T": path.read_text()}}))
    assert [line for _, line in written[1:-2]] == [line for line in joined if not line.startswith("#")]


@given(st.text())
def test_a_comment_is_never_a_setting(comment):
    text = text_of({"daemon": "startd", "settings": {"A": 1}, "comments": {"A": comment}, "effect": comment})
    assert ([line for _, line in files.statements(text)], "\\" in text) == (["A = 1"], False)


def test_the_modules_and_the_program_agree_on_a_limits_macro_and_the_role_on_the_collectors_file():
    for limit in limit_settings.parse(variables.checked(EVERYTHING).limits).limits:
        ((name, formula),) = negotiator_config.negotiator_settings([limit]).items()
        assert formula == f"$({negotiator.figure_of(name)}:0)"
    (of_role,) = (task["condor_config"] for task in tasks("roles/poolwatch_cron/*/*.yml") if "condor_config" in task)
    ours = authentication.drop_in_with([])
    assert [of_role[key] for key in ours if key != "append"] == [ours[key] for key in ours if key != "append"]


def test_a_host_is_compared_with_all_that_its_groups_and_the_tags_give_it():
    point, access, manager = (
        whole([group]) for group in ("condor_execute_points", "condor_access_points", "__poolwatch_cron_hosts")
    )
    assert [(len(each.drop_ins), each.python, bool(each.jobs)) for each in (point, access, manager)] == [
        (2, None, False),
        (3, "", False),
        (0, "", True),
    ]
    assert [len(whole(["condor_execute_points"], run=tag).drop_ins) for tag in ("verify", "attrs", "ads")] == [2, 1, 0]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("# mine\n  A = 1\n\nB = x \\\n  y\n", []),
        ("A = 2\nB = x y\nC=3\n", [(1, "`A = 2` stands where site.yml writes `A = 1`"), (3, "`C=3` was added")]),
        ("#A = 1\nB = x y\n", [(None, "the line `A = 1` is missing")]),
        (None, [(None, "this file is missing")]),
    ],
)
def test_each_edited_line_is_named(text, found):
    assert [(each.line, each.message) for each in edits.of_text("/f", text, "# ours\nA = 1\nB = x y\n")] == found


LINES = st.lists(st.sampled_from(["A = 1", "B = 2", "C = " + "x" * 3000, "C = " + "x" * 2000 + "y" * 1000]))


@given(LINES, LINES)
def test_any_edit_is_found_and_told_briefly(has, wanted):
    found = list(edits.of_text("/f", "\n".join(has), "\n".join(wanted)))
    assert bool(found) == (has != wanted)
    assert all(len(each.message) < 200 for each in found)


def test_an_override_is_found_at_its_own_line():
    found = edits.of_problem("/d/zz, line 2 overrides X with 'a ? b: c': remove that line")
    assert (found.file, found.line, found.message) == ("/d/zz", 2, "this line overrides X with 'a ? b: c'")


def test_every_code_has_a_rank_and_is_in_the_manual():
    source = "".join(path.read_text() for path in ROOT.glob("plugins/**/*.py"))
    codes = set(re.findall(r'(?:\b(?:Finding|Fault)\(\s*|\bat\(\s*[\w\[\]]+,\s*|"reason": )"(\w+)"', source))
    manual = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("puppet", "troubleshooting"))
    assert (len(codes) > 25, codes - set(findings_report.WORST_FIRST)) == (True, set())
    assert [code for code in findings_report.WORST_FIRST if not re.search(rf"(?m)^\| [^|]*`{code}`", manual)] == []


def test_a_clean_audit_says_what_it_checked_and_met():
    absent = {"findings": [{"kind": "not_deployed"}], "checked": []}
    results = {
        "cm": [{"findings": [], "checked": ["files", "ads"], "version": "25.0.1"}],
        "ep": [{"findings": [], "checked": ["files"], "version": "23.9.6"}, absent],
    }
    assert findings_report.readable(findings_report.grouped(results, "not_deployed")) == [
        "0 findings on 2 hosts. 2 of the hosts have none.",
        "",
        "HTCondor: 25.0.1 on 1 host, 23.9.6 on 1 host",
        "Checked: files; ads (on 1)",
        "poolwatch is not on: ep",
    ]


def execute_point(before, after, daemon="startd"):
    diff = {**files.diff(Path("/d/99_poolwatch-slot.conf"), before, after), "reconfigures": daemon}
    return change_summary.Host(["condor_execute_points"], [{"changed": True, "diff": [diff]}])


def test_the_summary_of_2000_execute_points_is_as_short_as_that_of_a_few():
    hosts = {
        f"ep{n}": execute_point(None, f"# For jobs: Slots say so.\nRack = {n}\n", n % 4 and "startd")
        for n in range(2000)
    }
    hosts["same"] = change_summary.Host(["condor_execute_points"], [{"changed": False}])
    hosts["down"] = change_summary.Host(["condor_execute_points"], [{"unreachable": True}])
    lines = change_summary.readable(hosts)
    assert lines[:7] + lines[-1:] == [
        "poolwatch would change 2,000 of 2,002 hosts. It restarts no daemon.",
        "",
        "Execute points, 2,000 of 2,002: ep0, ep1, ep2, ep3, ep4, ep5, ep6, ep7 and 1992 more",
        "  New files: /d: 99_poolwatch-slot.conf",
        "  Cron jobs: no change",
        "  Reconfigured: startd (on 1,500)",
        "  For jobs: [new] Slots say so.",
        "Not reached: down",
    ]
    assert (len(lines), any(map(change_summary.problems_of, hosts.values()))) == (11, False)


@pytest.mark.parametrize(
    ("before", "after", "effect"),
    [
        ("A = 1\n", "# For jobs: So.\nA = 1\n", "no change"),
        ("A = 1\n", "# For jobs: So.\nA = 2\n", "[changed] So."),
        ("# For jobs: So.\nA = 1\n", None, "[ends] So."),
        ("# For jobs: So.\nA = 1\nB = 2\n", "B = 2\n", "[ends] So."),
        ("A = 1\n", None, "[ends] What 99_poolwatch-slot.conf did."),
    ],
)
def test_the_summary_says_what_changes_for_jobs(before, after, effect):
    assert f"  For jobs: {effect}" in change_summary.readable({"ep": execute_point(before, after)})


def tasks(pattern):
    return [
        task for path in ROOT.glob(pattern) if path.parent.name == "tasks" for task in yaml.safe_load(path.read_text())
    ]


def test_check_mode_tries_the_roles_of_a_deploy_and_its_summary_sees_each_task():
    def plays(name):
        for play in yaml.safe_load((ROOT / f"playbooks/parts/{name}.yml").read_text())[:-1]:
            imported = [task for task in play.get("tasks", []) if "ansible.builtin.import_role" in task]
            roles = [{"role": task["ansible.builtin.import_role"]["name"], "tags": task["tags"]} for task in imported]
            yield play["hosts"], play.get("vars"), play.get("roles", roles)

    assert list(plays("rehearse")) == [play for play in plays("deploy") if play[1] != {"__poolwatch_play": "accounts"}]
    of_modules = [
        task
        for task in tasks("roles/poolwatch_[!p]*/*/*.yml")
        if not re.search(r"poolwatch_plan\b|builtin\.(import|include)", " ".join(task))
    ]
    seen = {*report_actions.OF_A_DEPLOY, *report_actions.PROOFS}
    unseen = [task for task in of_modules if task.get("register") not in seen]
    assert (len(of_modules) > 12, [task for task in unseen if "not ansible_check_mode" not in task["when"]]) == (
        True,
        [],
    )
