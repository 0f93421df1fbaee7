"""Cases for `promtool test rules`: each alert where it must fire, and where it nearly should."""

import re

from .prometheus import RULES

NOW, FROZEN = "0+60x200", "0+60x10 600x190"  # a value for each minute
ADS, SCHEDD = 'cron_job="ads",host="cm"', 'cron_job="ads",source="schedd ap1"'


def on(instance, **series):
    """Each keyword is a metric, and has its labels and its values."""
    return [
        {"series": f'htcondor_poolwatch_{name}{{job="node",instance="{instance}",{labels}}}', "values": values}
        for name, (labels, values) in series.items()
    ]


def exported(instance="cm", times=NOW, **series):
    return on(instance, export_timestamp_seconds=("", times), **series)


def on_both(**series):
    return [*exported("cm", **series), *exported("cm2", **series)]


def beats(values, interval=60):
    return {
        "cron_job_heartbeat_timestamp_seconds": (ADS, values),
        "cron_job_interval_seconds": (ADS, f"{interval}x200"),
    }


def free(values):
    return {"limit_free_bytes": ('limit="scratch"', values)}


def expiry(values):
    return {"limit_expiry_timestamp_seconds": ('limit="matlab"', values)}


def stalled(gpus):
    return {"stalled_gpus": ('user="alice",schedd="ap1"', f"{gpus}x200")}


def free_gpus(reason, values, waiting=5):
    return {"pool_idle_gpus": (f'reason="{reason}"', values), "pool_waiting_gpu_jobs": ("", f"{waiting}x200")}


SCHEDULED = {"cron_job_scheduled": (ADS, "1x200")}
SUSPECT = {"suspect_machine": ('machine="ep2"', "1x60 stale")}
GPUS = {"wasteful_gpus": ('user="alice",schedd="ap1",kind="idle_gpu"', "2x60 stale")}

# The alert, the series, and for some minutes the one label and value of each that fires.
CASES = [
    ("CronJobDead", exported(**beats(NOW)), {100: []}),
    ("CronJobDead", exported(**beats(FROZEN)), {13: [], 14: ["cron_job=ads"]}),
    ("CronJobDead", exported(**beats(FROZEN, 1800)), {70: [], 72: ["cron_job=ads"]}),
    ("CronJobDead", exported(times=FROZEN, **beats(FROZEN)), {13: [], 14: ["cron_job=metrics"]}),
    ("HeartbeatMissing", exported(**SCHEDULED, **beats(NOW)), {100: []}),
    ("HeartbeatMissing", exported(**SCHEDULED), {60: [], 66: ["cron_job=ads"]}),
    ("HeartbeatMissing", exported(**SCHEDULED, collector_up=("", "0x200")), {100: []}),
    ("MetricsMissing", [*exported(), *exported("cm2", "0+60x10 stale")], {15: [], 25: ["instance=cm2"]}),
    ("MetricsMissing", [], {5: [], 11: ["severity=warning"]}),
    ("CollectorDown", exported(collector_up=("", "1 0 1 1 0x20")), {2: [], 5: [], 8: ["instance=cm"]}),
    (
        "SourceUnreachable",
        on_both(cron_job_failing_source=(SCHEDD, "1x20 stale")),
        {9: [], 11: ["source=schedd ap1"], 22: []},
    ),
    ("SourceUnreachable", exported(times=FROZEN, cron_job_failing_source=(SCHEDD, "1x200")), {20: []}),
    ("LimitAtFloor", exported(**expiry("300+60x200")), {100: []}),
    ("LimitAtFloor", exported(**expiry("0x200")), {1: [], 3: ["limit=matlab"]}),
    ("LimitAtFloor", exported(times=FROZEN, **expiry("300+60x10 900x190")), {14: [], 18: ["limit=matlab"]}),
    ("VolumeFilling", on_both(**free("2000-10x200")), {20: [], 45: ["limit=scratch"]}),
    ("VolumeFilling", on_both(**free("9000-10x200")), {100: []}),
    ("VolumeFilling", on_both(**free("0x200")), {45: ["limit=scratch"]}),
    ("SuspectMachine", on_both(**SUSPECT), {4: [], 6: ["machine=ep2"], 62: []}),
    ("SuspectMachine", exported(times=FROZEN, **SUSPECT), {20: []}),
    ("GpusIdle", on_both(**GPUS), {29: [], 31: ["user=alice"], 62: []}),
    ("GpusIdle", on_both(**stalled(1)), {31: ["user=alice"]}),
    ("GpusIdle", on_both(**stalled(0)), {31: []}),
    ("GpusIdle", exported(times=FROZEN, **GPUS), {40: []}),
    (
        "GpusFreeWhileJobsWait",
        on_both(**free_gpus("stranded", "2x60 0x60")),
        {29: [], 31: ["severity=warning"], 62: []},
    ),
    ("GpusFreeWhileJobsWait", on_both(**free_gpus("unavailable", "2x200")), {40: []}),
    ("GpusFreeWhileJobsWait", on_both(**free_gpus("stranded", "2x200", waiting=0)), {40: []}),
    ("GpusFreeWhileJobsWait", exported(times=FROZEN, **free_gpus("stranded", "2x200")), {40: []}),
]


def _check(alert, minute, firing):
    label = firing[0].partition("=")[0] if firing else "alertname"
    return {
        "expr": f'count by ({label}) (ALERTS{{alertname="Poolwatch{alert}",alertstate="firing"}})',
        "eval_time": f"{minute}m",
        "exp_samples": [{"labels": re.sub(r"(\w+)=(.*)", r'{\1="\2"}', each), "value": 1} for each in firing],
    }


def for_promtool():
    idle = {
        "alertname": "PoolwatchGpusIdle",
        "eval_time": "31m",
        "exp_alerts": [
            {
                "exp_labels": {"user": "alice", "severity": "warning"},
                "exp_annotations": {
                    "summary": "The jobs of alice leave 5.0 GPUs idle",
                    "description": "Run `poolwatch load --wasteful` and `poolwatch load --stalled` for the jobs.",
                },
            }
        ],
    }
    tests = [
        {"input_series": series, "promql_expr_test": [_check(alert, *each) for each in expected.items()]}
        for alert, series, expected in CASES
    ]
    tests.append({"input_series": on_both(**GPUS, **stalled(3)), "alert_rule_test": [idle]})
    return {"rule_files": [RULES], "tests": [{"interval": "1m", **test} for test in tests]}
