"""From ads to Prometheus's text, and what must agree with it: metricd's definitions, the rules, the dashboard, the docs."""

import random
import re
from pathlib import Path

import classad2
import pytest
import yaml

from lab import alert_cases, prometheus
from plugins.module_utils.condor import metrics as metricd
from plugins.module_utils.host import textfile
from plugins.plugin_utils import variables
from poolwatch.errors import PoolwatchError
from poolwatch.metrics import catalogue, export, settings
from poolwatch.metrics.catalogue import PREFIX, Metric
from poolwatch.metrics.reading import Reader

NOW = 1_000_000
TABLES = [catalogue.SUBMITTERS, catalogue.HEARTBEATS, *catalogue.TABLES.values()]
METRICS = [
    *(each for each in vars(catalogue).values() if isinstance(each, Metric)),
    *(metric for table in TABLES for metric in table.metrics),
    *(table.by_kind for table in TABLES if table.by_kind),
]
RULES = yaml.safe_load((prometheus.SHIPPED / "poolwatch.rules.yml").read_text())["groups"][0]["rules"]


def ad(ad_type, age=0, **attributes):
    return classad2.ClassAd({"MyType": ad_type, "PoolwatchPublisher": "p", "LastHeardFrom": NOW - age, **attributes})


def beat(age=0, **more):
    usual = {"Job": "ads", "Machine": "cm", "Interval": 60, "AdCounts": {"Big": 1}, "Problems": []}
    return ad("PoolwatchHeartbeat", age, **{**usual, **more})


def text_of(*ads):
    def value(expression, each):
        each["Asked"] = classad2.ExprTree(expression)
        return None if isinstance(found := each.eval("Asked"), classad2.Value) else found

    def rows(ad_type, expressions):
        return [[value(expression, each) for expression in expressions] for each in ads if each["MyType"] == ad_type]

    return "".join(Reader(rows, NOW).read().lines())


def series(name, *ads):
    """By the labels' values."""
    found = re.findall(rf"^{PREFIX}({name}){{(.*)}} (\S+)$", text_of(*ads), re.MULTILINE)
    return {" ".join(re.findall(r'="(.*?)"', labels)): float(value) for _, labels, value in found}


@pytest.mark.parametrize(
    ("ad_type", "table"), [("Big", catalogue.SUBMITTERS), ("OsgCeScheduler", catalogue.TABLES["OsgCeScheduler"])]
)
def test_names_labels_and_meanings_are_those_that_metricd_is_given(ad_type, table):
    defined = [
        classad2.ClassAd(text) for text in re.findall(r"(?ms)^\[$.*?^\]$", metricd.definitions("metricd", [ad_type]))
    ]
    assert {(f"htcondor_{each['Name']}", each["Desc"], str(each.lookup("Value"))) for each in defined} == {
        (PREFIX + metric.name, metric.meaning, f"int({metric.value})") for metric in table.metrics
    }
    for labels in (each["PrometheusLabels"] for each in defined):
        assert {name: str(labels.lookup(name)) for name in labels} == table.labels


def test_a_heartbeat_names_the_submitter_types_and_what_is_unknown_is_left_out():
    counts = {"Big": 2, "OsgCeScheduler": 0, "PoolwatchMail": 1}
    ads = [
        beat(AdCounts=counts, Problems=["schedd ap2: no answer: at all", "CE c: down"]),
        ad("Big", User="al", ScheddName="ap1", IdleJobs=0, Accessible=True),
        ad("Big", User="al", ScheddName="ap2", Accessible=False),
        ad("Unnamed", User="al", ScheddName="ap1", IdleJobs=5),
    ]
    assert series("submitter_idle_jobs", *ads) == {"Big al ap1": 0}
    assert series("submitter_accessible", *ads) == {"Big al ap1": 1, "Big al ap2": 0}
    assert series("cron_job_published_ads", *ads) == {"ads cm Big": 2, "ads cm OsgCeScheduler": 0}
    assert list(series("cron_job_failing_source", *ads)) == ["ads cm CE c", "ads cm schedd ap2"]


def test_all_jobs_are_counted_by_status_and_kind_and_a_schedd_that_is_down_has_no_zeros():
    counts = {"IdleJobs": 1, "RunningJobs": 0, "HeldJobs": 6, "SuspendedJobs": 0}
    ads = [
        beat(AdCounts={"PoolwatchJobs": 2}, Schedds=["a", "b"], InaccessibleSchedds=["b"], AbsentExecutePoints=["e"]),
        ad("PoolwatchJobs", User="al", ScheddName="a", **counts, HoldKinds={"over_memory": 4, "credentials": 2}),
        ad("PoolwatchJobs", User="al", ScheddName="b", Accessible=False),
        ad("PoolwatchJobs", 181, User="old", ScheddName="a", **counts, HoldKinds={"over_memory": 6}),
    ]
    assert series("jobs", *ads) == {"a al idle": 1, "a al running": 0, "a al held": 6}
    assert series("held_jobs", *ads) == {"a al over_memory": 4, "a al credentials": 2}
    assert series("schedd_accessible|absent_execute_point|submitter_held_jobs", *ads) == {"a": 1, "b": 0, "e": 1}


@pytest.mark.parametrize(("interval", "age", "shown"), [(60, 180, True), (60, 181, False), (600, 1200, True)])
def test_the_figures_of_a_dead_cron_job_go_and_its_times_stay(interval, age, shown):
    ads = [
        beat(age, Interval=interval, Sources=3),
        ad("PoolwatchLimit", age, Name="v", Kind="volume", Limit=5, LastGoodTime=17),
        ad("StalledJob", age, User="al"),
    ]
    assert [bool(series(name, *ads)) for name in ("limit_probed", "cron_job_sources", "stalled_jobs")] == [shown] * 3
    assert series("limit_last_good_timestamp_seconds", *ads) == {"v volume": 17}
    assert series("cron_job_heartbeat_timestamp_seconds", *ads) == {"ads cm": NOW - age}


def test_jobs_are_added_up_in_base_units_and_twins_are_not():
    job = {"User": "al", "ScheddName": "ap"}
    ads = [
        *(ad("StalledJob", **job, RequestMemory=2, StalledSince=since) for since in (9, 5)),
        ad("StalledJob", **job, RequestMemory=1, RequestCpus=1, StalledSince=7),
        *(ad("WastefulJob", **job, Kind="idle_gpu", Requested=2, Used=0.25, WastedHours=0.5) for _ in range(2)),
        ad("WastefulJob", **job, Kind="excess_cores", Requested=1, Used=4),
        ad("WastefulJob", **job, Kind="invented", Requested=1, Used=4),
        *(ad("UserUsage", age, **job, CoreHoursUsedLastDay=age) for age in (9, 2, 5)),
        ad("PoolwatchLimit", Name="v", Kind="volume", Free=3, Unit=1024),
    ]
    assert [
        series(f"stalled_{name}", *ads) for name in ("jobs", "memory_bytes", "since_timestamp_seconds", "cores")
    ] == [
        {"al ap": 3},
        {"al ap": 5 * 2**20},
        {"al ap": 5},
        {},
    ]
    assert series("wasteful_jobs", *ads) == {"al ap idle_gpu": 2, "al ap excess_cores": 1}
    assert series("wasteful_gpus|wasteful_cores", *ads) == {"al ap idle_gpu": 3.5, "al ap excess_cores": 3}
    assert series("wasteful_gpu_seconds", *ads) == {"al ap idle_gpu": 3600}
    assert series("usage_used_core_seconds", *ads) == {"al ap day": 7200}
    assert series("limit_free_bytes", *ads) == {"v volume": 3072}


@pytest.mark.parametrize("seed", range(5))
def test_no_ad_makes_a_bad_line_or_a_series_twice(seed):
    chance = random.Random(seed)
    texts = ['"', "\\", "\n", "\\n", "\r", "\u2028", "é", "", "volume", "idle_gpu", "ads", "x" * 300, "x" * 301]
    numbers = [0, 1.5, -1, 1e23, 1e308, 2**63 - 1, True, [1], {"a": 1}, *map(classad2.ExprTree, ['real("NaN")', "1/0"])]
    ads = [beat()]
    for ad_type, table in zip(["Big", "PoolwatchHeartbeat", *catalogue.TABLES], TABLES):
        names = {"AdCounts", "Problems", *re.findall(r"[A-Z]\w+", " ".join(each.value for each in table.metrics))}
        for _ in range(25):
            labels = {name: chance.choice([*texts, 7]) for name in table.labels.values() if name != "MyType"}
            ads.append(ad(ad_type, **labels, **{name: chance.choice([*numbers, "7"]) for name in sorted(names)}))
    lines = [line for line in text_of(*ads).splitlines() if not line.startswith("#")]
    label = r'[a-z_]+="([^"\\]|\\["\\])*"'
    assert [line for line in lines if not re.fullmatch(rf"\w+({{{label}(,{label})*}})? \d[\d.e+-]*", line)] == []
    assert len({line.rpartition(" ")[0] for line in lines}) == len(lines) > 100


def test_a_row_whose_cells_have_shifted_harms_nothing():
    def rows(ad_type, expressions):
        return [[ad_type, "p"][:known] + [NOW] * (len(expressions) - known) for known in range(3)]

    assert f'{PREFIX}stalled_jobs{{user="",schedd=""}} {NOW}\n' in Reader(rows, NOW).read().lines()


def test_the_rules_the_dashboard_and_the_manual_go_by_the_catalogue():
    names = {metric.name for metric in METRICS}
    queries = [*prometheus.dashboard_queries().values(), *(rule["expr"] for rule in RULES)]
    assert set(re.findall(rf"{PREFIX}(\w+)", " ".join(queries))) <= names
    manual = (Path(__file__).parents[3] / "docs/metrics.md").read_text()
    rows = re.findall(r"(?m)^\| `(\w+_)` \|[^|]*\|(.*)\|$", manual)
    listed = {start + end for start, cell in rows for end in re.findall(r"`(\w+)`", cell)}
    assert names - listed - set(re.findall(r"`(\w+)`", manual)) == set()
    assert [rule["alert"] for rule in RULES if f"`{rule['alert']}`" not in manual] == []


def test_each_alert_has_a_case_that_fires_and_one_that_does_not():
    seen = {(f"Poolwatch{alert}", bool(each)) for alert, _, expected in alert_cases.CASES for each in expected.values()}
    assert seen == {(rule["alert"], fires) for rule in RULES for fires in (True, False)}


@pytest.mark.parametrize(("given", "is_on"), [([], False), (["metricd"], False), ("metricd, Textfile", True)])
def test_only_textfile_schedules_the_cron_job(given, is_on):
    assert variables.CRON_JOBS["metrics"].is_on(variables.checked({"poolwatch_ads_metrics": given}).of("ads")) is is_on


def test_the_directory_is_checked(tmp_path):
    assert (export.TEXTFILE, settings.parse({}).directory) == (textfile.FILE, textfile.DEFAULT_DIRECTORY)
    with pytest.raises(PoolwatchError, match="not a whole path"):
        settings.parse({"metrics_directory": "textfiles"})
    with pytest.raises(PoolwatchError, match="has no directory"):
        export.require_directory(settings.Settings(str(tmp_path / "absent")))
    (tmp_path / "poolwatch.prom").symlink_to(export.TEXTFILE)
    export.require_directory(settings.Settings(str(tmp_path)))
    (tmp_path / "poolwatch.prom").unlink()
    (tmp_path / "poolwatch.prom").touch()
    with pytest.raises(PoolwatchError, match="not poolwatch's link"):
        export.require_directory(settings.Settings(str(tmp_path)))
