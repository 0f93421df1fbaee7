import pytest

from plugins.module_utils.audit import gpus
from poolwatch.output import table
from poolwatch.publishing import health
from poolwatch.publishing.health import Finding, Level
from poolwatch.publishing.status import CycleStatus

BEAT = {
    "Name": "ads@cm",
    "LastHeardFrom": 1000,
    "Interval": 60,
    "Problems": [],
    "Sources": 2,
    "SourcesFailed": 0,
    "PoolwatchCycle": 5,
    "AdCounts": {"Gpu": 1},
}
AD = {"MyType": "Gpu", "PoolwatchPublisher": "ads@cm", "PoolwatchCycle": 5}


@pytest.mark.parametrize(
    ("beats", "ads", "now", "level", "message"),
    [
        ([BEAT], [AD], 1180, Level.OK, "1 ads from 2 sources"),
        ([BEAT], [AD], 1181, Level.CRITICAL, "stale: the last good cycle was 181 s ago"),
        ([], [AD], 1000, Level.CRITICAL, "no heartbeat"),
        ([BEAT], [], 1000, Level.WARNING, "published 1 Gpu ads, but the collector holds 0"),
        ([BEAT], [AD, {**AD, "PoolwatchCycle": 6}], 1000, Level.OK, "2 ads"),
        ([{**BEAT, "Problems": ["ap: down"], "SourcesFailed": 1}], [AD], 1000, Level.WARNING, "ap: down"),
        ([{**BEAT, "Warnings": ["limit x is overrun"]}], [AD], 1000, Level.WARNING, "overrun"),
    ],
)
def test_findings_of_a_collector(beats, ads, now, level, message):
    (finding,) = health.of_collector("cm", beats, ads, now)
    assert finding.level == level
    assert message in finding.message


def test_findings_of_a_host():
    findings = health.of_host({"ads": CycleStatus(10, True, "refused", "bad token")}, cron_running=False, now=15)
    assert [finding.message for finding in findings] == [
        "cron is not running: start its service",
        "the last cycle, 5 s ago, failed: bad token",
    ]
    assert health.of_host({}, cron_running=False, now=0) == []


@pytest.mark.parametrize(("levels", "overall"), [([0, 0], 0), ([0, 3], 1), ([3], 3), ([2, 3], 2), ([0, 1], 1)])
def test_the_exit_code(levels, overall):
    assert health.overall([Finding(Level(level), "", "") for level in levels]) == overall


def test_2000_execute_points_with_unmeasured_gpus_take_one_short_note():
    (note,) = health.notes([f"gpu{number}.example.org" for number in range(2000)])
    assert "GPUs of 2,000 execute points (gpu0.example.org, " in note
    assert "gpu4.example.org and 1,995 more): add the line `use feature : GPUsMonitor`" in note
    assert health.notes([]) == []


@pytest.mark.parametrize(
    ("cron_jobs", "seconds", "fixes"),
    [("", 5, ["add"]), ("benchmark", 900, ["add"]), ("a, GPUs_MONITOR", 5, []), ("a GPUs_MONITOR", 900, ["run"])],
)
def test_the_audit_tells_a_missing_gpu_monitor_from_a_new_one_and_a_silent_one(cron_jobs, seconds, fixes):
    assert [finding.fix.split()[0] for finding in gpus.without_readings(cron_jobs, seconds)] == fixes


def test_a_table_shows_unknown_as_such_and_sends_no_control_characters():
    assert table(["A", "N"], [["\x1b[2J", None], ["b", 10]]).splitlines() == [
        "A         N",
        "\\x1b[2J   ?",
        "b        10",
    ]
