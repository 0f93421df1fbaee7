"""Job ads that no schedd wrote, in the forms in which people save them."""

import csv
import io
import json
import random
from datetime import datetime

ENDED = 1_790_000_000


def ad(number, peak=1024, hours=1.0, cores=0.5, **changes):
    """Values are ClassAd text. A change to None leaves an attribute out."""
    seconds = round(3600 * hours)
    plain = {
        "ClusterId": number,
        "ProcId": 0,
        "GlobalJobId": f'"ap1.pool.test#{number}.0#1"',
        "Owner": '"alice"',
        "User": '"alice@pool.test"',
        "Cmd": '"/home/alice/fit"',
        "JobUniverse": 5,
        "JobStatus": 4,
        "ExitCode": 0,
        "CompletionDate": ENDED,
        "EnteredCurrentStatus": ENDED,
        "RemoteWallClockTime": float(seconds),
        "CommittedTime": seconds,
        "RemoteUserCpu": cores * seconds,
        "RemoteSysCpu": 0.0,
        "NumJobStarts": 1,
        "RequestCpus": 1,
        "RequestMemory": 4096,
        "RequestDisk": 2**20,
        "DiskUsage": 2**19,
        "ResidentSetSize": round(1024 * peak),
        "MemoryUsage": "((ResidentSetSize + 1023) / 1024)",
        "LastRemoteHost": '"slot1_1@ep1.pool.test"',
    }
    return {name: str(value) for name, value in {**plain, **changes}.items() if value is not None}


def ended(number, when, hours=1.0, **changes):
    """A job that waited for a minute and ended at a time such as 2026-01-31T22:00, in UTC."""
    end = int(datetime.fromisoformat(f"{when}+00:00").timestamp())
    start = end - round(3600 * hours)
    times = {"QDate": start - 60, "JobStartDate": start, "JobCurrentStartDate": start}
    return ad(number, hours=hours, **{**times, "CompletionDate": end, "EnteredCurrentStatus": end, **changes})


def _lines(each):
    return "".join(f"{name} = {value}\n" for name, value in each.items())


def as_long(ads):
    return "".join(_lines(each) + "\n" for each in ads)


def as_history(ads, kind="Offset = 0"):
    return "".join(f"{_lines(each)}*** {kind} ClusterId = {each['ClusterId']} ProcId = 0\n" for each in ads)


def as_json(ads):
    def value(text):
        try:
            return json.loads(text)
        except ValueError:
            return f"/Expr({text})/"

    return json.dumps([{name: value(text) for name, text in each.items()} for each in ads], indent=2)


def as_table(ads):
    """As pandas holds them: every row has every column, and whole numbers are floats."""
    rows = json.loads(as_json(ads))
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [{name: float(row[name]) if type(row.get(name)) is int else row.get(name) for name in names} for row in rows]


def as_csv(ads, delimiter=","):
    rows, text = as_table(ads), io.StringIO()
    cells = [
        [str(cell).replace(".", ",") if delimiter == ";" and type(cell) is float else cell for cell in row.values()]
        for row in rows
    ]
    csv.writer(text, delimiter=delimiter).writerows(
        [["", *rows[0]], *([number, *row] for number, row in enumerate(cells))]
    )
    return text.getvalue()


def skewed(jobs=750, seed=1):
    """Most jobs peak at half to two thirds of their request, a few short ones near it, and a quarter run for seconds."""
    rng = random.Random(seed)
    for number in range(jobs):
        ended = {"CompletionDate": ENDED + 600 * number, "EnteredCurrentStatus": ENDED + 600 * number}
        if number % 4 == 0:
            yield ad(number, 0, 0.002, **ended)
        elif number % 50 == 1:
            yield ad(number, rng.uniform(3100, 3900), rng.uniform(0.2, 0.6), 1.5, **ended)
        else:
            yield ad(number, rng.triangular(600, 3000, 1800), rng.uniform(1, 3), 1.5, **ended)
