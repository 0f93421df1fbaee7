import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.lmutil import feature, lmx_feature, lmx_report, report, rlm_checkout, rlm_pool, rlm_report
from poolwatch.cli import main
from poolwatch.errors import PoolwatchError
from poolwatch.limits import settings
from poolwatch.limits.claims import Claim
from poolwatch.limits.license_reports import license_formats
from poolwatch.limits.probing import licenses
from poolwatch.workers import call_within

USES = [("node1", 2), ("desk", 11)]
ENTRY = {"name": "f", "issued": 20, "in_use": 13, "hosts": dict(USES)}
SAME = {
    "flexlm": report(feature("idle", 1), feature("f", 20, USES)),
    "rlm": rlm_report([rlm_pool("idle", 1), rlm_pool("f", 20, 13)], [rlm_checkout("f", *use) for use in USES]),
    "lmx": lmx_report(lmx_feature("idle", 1), lmx_feature("f", 20, USES)),
    "json": json.dumps({"features": [{"name": "idle", "issued": 1, "in_use": 0}, ENTRY]}, indent=1),
}
DOWN = {
    "rlm": 'rlmutil v15.1\n\nError connecting to "rlm" server\n',
    "lmx": f"{'+' * 40}\nLM-X license server(s):\n{'-' * 40}\nThere are no license server(s) available.\n",
    "json": '{"problem": "no answer from lic"}',
}


def parse(report_format, text):
    return license_formats.parse(text if isinstance(text, bytes) else text.encode(), report_format)


def licence(**given):
    return settings.parse({"licenses": [{"name": "f", **given}]}).licenses[0]


def figures(report_format, text, claims=(("node1.pool.org", 2),), **given):
    claimed = [Claim(amount, machine, "run") for machine, amount in claims]
    return licenses.figures(licence(command=["x"], format=report_format, **given), parse(report_format, text), claimed)


def totals(ad):
    return ad["Issued"], ad["InUse"], ad["Covered"], ad["Limit"]


@pytest.mark.parametrize("report_format", SAME)
@pytest.mark.parametrize(
    "saved",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), lambda text: text.rstrip().encode()],
)
def test_every_format_gives_the_same_limit(report_format, saved):
    assert totals(figures(report_format, saved(SAME[report_format]))) == (20, 13, 2, 9)
    assert figures(report_format, SAME[report_format], feature="other")["State"] == "absent"


@pytest.mark.parametrize(("report_format", "said"), [("rlm", "Error conn"), ("lmx", "no license"), ("json", "no answ")])
def test_a_server_that_is_down_gives_its_reason_and_no_figure(report_format, said):
    ad = figures(report_format, DOWN[report_format])
    assert (ad["State"], "Limit" in ad, said in ad["UnknownReason"]) == ("error", False, True)


@pytest.mark.parametrize(("report_format", "other"), [(one, other) for one in SAME for other in SAME if one != other])
def test_a_report_in_another_format_is_named_as_such(report_format, other):
    assert "not" in parse(report_format, SAME[other]).problem


@pytest.mark.parametrize("report_format", ["rlm", "lmx", "json"])
def test_a_report_that_is_cut_anywhere_before_its_last_seat_gives_no_figure(report_format):
    whole = SAME[report_format]
    assert [cut for cut in range(whole.index("desk") + 5) if "Limit" in figures(report_format, whole[:cut])] == []


@given(st.sampled_from(["rlm", "lmx"]), st.binary(max_size=60), st.integers(0, 16))
def test_one_odd_line_changes_nothing(report_format, junk, position):
    lines = SAME[report_format].encode().split(b"\n")
    text = b"\n".join([*lines[:position], b"? " + junk, *lines[position:]])
    assert totals(figures(report_format, text)) == (20, 13, 2, 9)


def test_rlm_counts_reservations_apart_and_a_products_pools_together():
    pools = [rlm_pool("f", 6, 1, reserved=4), rlm_pool("f", 5, 2, version="2.0, pool: 2")]
    text = rlm_report(pools, [rlm_checkout("f", "desk", 3), rlm_checkout("f", "node1", 0, reserved=1)])
    assert totals(figures("rlm", text)) == (15, 7, 1, 9)
    assert parse("rlm", text).features[0].reserved == 3


@pytest.mark.parametrize(
    "line", ["f v1.0: Ann Lee@example.org@node1 2/0 at 01/05 09:30  (handle: 1)", "f v1: a@node1(v1.0) (9f) 2/0 at 1/5"]
)
def test_the_shapes_of_an_rlm_checkout(line):
    assert parse("rlm", rlm_report([rlm_pool("f", 9, 2)], [line + "\n"])).features[0].hosts == {"node1": 2}


def test_rlm_products_with_no_count_and_an_isv_server_that_is_down():
    text = rlm_report(["\tf v1.0\n\t\tUNCOUNTED, inuse: 0\n\tt v1.0\n\t\tToken-based license\n"])
    assert figures("rlm", text, ceiling=7)["Limit"] == 7
    assert "token-based" in figures("rlm", text, feature="t")["UnknownReason"]
    for down in (rlm_report([], running="No"), rlm_report([], running="No") + rlm_report([rlm_pool("g", 1)], isv="z")):
        ad = figures("rlm", down)
        assert (ad["State"], "ISV server acme is not running" in ad["UnknownReason"]) == ("error", True)


@pytest.mark.parametrize(
    ("report_format", "on"),
    [
        ("rlm", lambda host: rlm_report([rlm_pool("f", 5)], host=host)),
        ("lmx", lambda host: lmx_report(lmx_feature("f", 5), server=f"1@{host}")),
    ],
)
def test_a_server_counts_once_and_two_add_up(report_format, on):
    assert [figures(report_format, on("a") + on(other))["Issued"] for other in "Ab"] == [5, 10]


def test_lmx_versions_reservations_and_local_licences():
    reserved = lmx_feature("f", 5, [("node1", 1)]) + "\n2 license(s) reserved for user ann\n"
    local = f"{'+' * 40}\nLocal license(s):\n{lmx_feature('f', 99)}"
    assert totals(figures("lmx", lmx_report(reserved, lmx_feature("f", 4)) + local)) == (9, 3, 1, 7)
    assert figures("lmx", lmx_report(lmx_feature("f", "UNLIMITED")))["State"] == "uncounted"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"in_use": None}, "in_use is null"),
        ({"issued": None}, "issued is null"),
        ({"issued": "20"}, 'issued is "20"'),
        ({"in_use": -1}, "whole number"),
        ({"in_use": True}, "whole number"),
        ({"hosts": ["a"]}, "the seats of each host"),
        ({"hosts": {"a": 0.5}}, "hosts.a is 0.5"),
        ({"inuse": 1}, "unknown key 'inuse'"),
        ({"reserved": 14}, "must include it"),
        ({"state": "fine"}, "must be counted"),
        ({"error": "expired"}, "f: expired"),
    ],
)
def test_a_fault_in_json_costs_only_its_feature(change, message):
    text = json.dumps({"features": [{**ENTRY, **change}, {**ENTRY, "name": "g", "issued": 20.0}]})
    assert message in figures("json", text)["UnknownReason"]
    assert figures("json", text, feature="g")["Limit"] == 9


def test_json_that_lists_a_feature_twice_is_not_guessed_at():
    assert "listed twice" in figures("json", json.dumps({"features": [ENTRY, ENTRY]}))["UnknownReason"]


@pytest.mark.parametrize("report_format", SAME)
def test_the_commands_json_is_the_json_format(report_format, tmp_path, capsys):
    (tmp_path / "report").write_text(SAME[report_format])
    assert main(["limits", "lmstat", str(tmp_path / "report"), "--format", report_format, "--json"]) == 0
    assert totals(figures("json", capsys.readouterr().out)) == (20, 13, 2, 9)


def test_a_script_may_complain_but_must_succeed():
    def probe(status):
        command = ["sh", "-c", f'echo slow server >&2; echo "$0"; exit {status}', SAME["json"]]
        return call_within(5, lambda: licenses.probe(command, "json", 5))

    assert probe(0).find("f").issued == 20
    assert probe(3).reason == "sh exited with status 3: slow server"


@pytest.mark.parametrize(
    ("given", "command"),
    [
        ({"server": "1@a,1@b,1@c"}, "lmutil lmstat -a -c 1@a,1@b,1@c"),
        ({"server": "/etc/a.lic", "command": ["/opt/lmutil"]}, "/opt/lmutil lmstat -a -c /etc/a.lic"),
        ({"server": "@a", "command": ["lmstat", "-f", "f"]}, "lmstat -f f -c @a"),
        ({"format": "rlm", "server": "5053@a"}, "rlmutil rlmstat -a -c 5053@a"),
        ({"format": "lmx", "server": "6300@a"}, "lmxendutil -licstat -host a -port 6300"),
        ({"format": "lmx", "server": "@a"}, "lmxendutil -licstat -host a -port 6200"),
    ],
)
def test_each_formats_command(given, command):
    assert licence(**given).command == tuple(command.split())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"format": "rlm"}, r"such as \[/opt/rlm/rlmutil, rlmstat, -a\]: give one, or `server`"),
        ({"format": "json", "server": "1@a"}, "give only `command`"),
        ({"server": "lic:27000"}, "is not PORT@HOST"),
        ({"format": "lmx", "server": "1@a:1@b"}, "not one PORT@HOST"),
        ({"server": "1@a", "command": ["lmutil", "lmstat", "-c", "1@b"]}, "in one place"),
    ],
)
def test_a_bad_server(given, message):
    with pytest.raises(PoolwatchError, match=message):
        licence(**given)


@pytest.mark.parametrize(
    ("who", "covered"),
    [
        ("ann lee node1 /dev/pts/1", 1),
        ("ann van der berg node1 console", 1),
        ("Operator Node1 /dev/tty Batch Solver", 1),
        ("Operator Smith Smith:0 Mesher", 1),
        ("Operator Smith Batch Solver", 1),
        ("John Smith desk desk", 0),
        ("ann desk node1", 0),
        ("ann desk7 node1 remote session", 0),
    ],
)
def test_the_pools_machines_settle_which_word_is_the_host(who, covered):
    text = report(feature("f", 5, [("HOST", 1)])).replace("someone HOST /dev/tty", who)
    assert figures("flexlm", text, [("node1.pool.org", 1), ("smith.pool.org", 1)])["Covered"] == covered
    assert licenses.without_slots(parse("flexlm", text).features[0], "node1|smith", 0)["in_pool"] == covered


def under(daemon, issued, checkouts=()):
    block = feature("f", issued, checkouts).replace("acme", daemon)
    return f"  {daemon}: UP v11.19\nFeature usage info:\n\n" + (block if checkouts else block.split("\n")[0] + "\n\n")


TWO_VENDORS = [
    ("flexlm", report(under("acme", 10, [("desk", 1)]), under("zenith", 2, [("desk", 1)]))),
    ("flexlm", report(under("acme", 10), under("zenith", 2))),
    ("flexlm", report(under("acme", 10)) + report(under("zenith", 2), server="1@other")),
    ("rlm", rlm_report([rlm_pool("f", 10)]) + rlm_report([rlm_pool("f", 2)], isv="zenith", port=4001)),
    ("lmx", lmx_report(lmx_feature("f", 10), lmx_feature("f", 2, vendor="zenith"))),
    (
        "json",
        json.dumps({"features": [{**ENTRY, "vendor": v, "issued": n} for v, n in [("acme", 10), ("zenith", 2)]]}),
    ),
]


@pytest.mark.parametrize(("report_format", "text"), TWO_VENDORS)
def test_of_two_vendors_the_named_one_is_taken_or_else_the_smaller_with_a_warning(report_format, text):
    unnamed, named, wrong = (figures(report_format, text, vendor=name) for name in ("", "Acme", "nobody"))
    assert (unnamed["Issued"], unnamed["Vendor"], named["Issued"]) == (2, "zenith", 10)
    assert ("give the limit a `vendor`" in unnamed["Warning"], "Warning" in named) == (True, False)
    assert wrong["UnknownReason"].lower().endswith("of the vendor nobody, only of acme, zenith")


def test_a_feature_that_a_second_daemon_repeats_is_still_the_firsts():
    own = under("acme", 10, [("desk", 1)])
    text = report(own, own.replace("acme: UP", "zenith: UP"))
    assert ("Warning" in figures("flexlm", text), figures("flexlm", text, vendor="zenith")["State"]) == (
        False,
        "absent",
    )


def test_the_command_warns_of_two_vendors_and_takes_one(tmp_path, capsys):
    (tmp_path / "report").write_text(TWO_VENDORS[0][1])
    for options, issued, warning in ([], 2, True), (["--vendor", "acme"], 10, False):
        assert main(["limits", "lmstat", str(tmp_path / "report"), "--json", *options]) == 0
        printed, said = capsys.readouterr()
        assert (json.loads(printed)["features"][0]["issued"], "--vendor" in said) == (issued, warning)
    assert main(["limits", "lmstat", str(tmp_path / "report"), "--vendor", "nobody"]) == 1
