"""What is worth a mail, and that one cause is one mail."""

from dataclasses import replace

import pytest

from lab.made_up_history import ad, as_long
from poolwatch.notify import alarms, content, digests, findings, settings
from poolwatch.notify.ledger import Ledger
from poolwatch.notify.templates import Templates
from poolwatch.publishing import cron_mail
from poolwatch.publishing.health import Finding, Level

NOW = 1_800_000_000
SETTINGS = settings.parse({"mail_addresses": {"@example.org": "@example.org"}})
FULL = "cannot write in /var/lib/poolwatch{} (No space left on device): free some space there"
EXAMPLES = {each.topic: each for each in content.example("owner").findings}


def rendered(audience, found, pool=content.Pool(), **of_site):  # noqa: B008
    digest = digests.Digest(audience, ["root"], found, [])
    return Templates(of_site).render(audience, content.of(digest, pool, SETTINGS, "cm", NOW))


def failing(*pairs, level=Level.WARNING):
    return [Finding(level, *pair) for pair in pairs]


def mailed(tmp_path, at_minute, minutes):
    """The minutes at which an alarm leaves, with a check every five."""
    since, sent = {}, []
    for minute in range(0, minutes, 5):
        now, found = NOW + 60 * minute, alarms.of(at_minute(minute), "cm")
        since, book = {cause: since.get(cause, now) for cause in found}, Ledger(tmp_path / "sent", now)
        book.renew(alarms.told(found.values(), book.times, now))
        book.save()
        for digest in alarms.due(found, since, book.times, SETTINGS, now):
            with book.entering(digest.fingerprints):
                sent.append(minute)
    return sent


@pytest.mark.parametrize(
    "pairs",
    [
        [("ads@cm.org", "schedd ap.org: refused"), ("load@cm2.org", "schedd ap.org: late"), ("schedd ap.org", "down")],
        [
            ("ads@cm.org", FULL.format("")),
            ("metrics on this host", f"the last cycle, 5 s ago, failed: {FULL.format('/a')}"),
        ],
        [("this host", "cron is not running: start its service"), ("ads@cm.org", "stale: the last good cycle was 9 s")],
        [("limit a", f"fell to its floor of {n} at 2026-01-0{n} 09:00, because {n * 'x'}. Mend it") for n in (1, 2)],
    ],
)
def test_what_many_jobs_meet_is_one_alarm(pairs):
    assert len(alarms.of(failing(*pairs), "cm.org")) == 1


def test_other_causes_are_other_alarms_and_what_is_sound_is_none():
    pairs = [(f"schedd ap{n}", "it is down") for n in (1, 2)] + [(f"ads@cm{n}", "stale: 1") for n in (1, 2)]
    pairs += [(f"limit {name}", said) for name in ("a1", "a2") for said in ("fell to its floor", "has had no room")]
    assert len(alarms.of([*failing(*pairs), Finding(Level.OK, "load@cm", "3 ads")], "cm")) == 8


@pytest.mark.parametrize(
    ("fails", "sent"),
    [
        (lambda _: True, [5]),
        (lambda minute: minute % 10 == 0, []),
        (lambda minute: minute % 40 < 20, [5]),
        (lambda minute: not 20 < minute < 200, [5, 205]),
    ],
)
def test_an_alarm_must_last_and_is_news_again_only_after_it_was_over(tmp_path, fails, sent):
    assert mailed(tmp_path, lambda at: failing(("ads@cm", f"stale: {at} s")) * fails(at), 600) == sent


def test_an_execute_point_that_stays_away_hides_no_other_and_one_that_returns_is_no_news(tmp_path):
    gone = ["a", "a, b", "b", "a, b, c, d, e and 9 more", "a, b, c, d, e and 7 more", "a, b, c, d, e and 1,900 more"]

    def at(minute):
        return failing(("execute points", f"{gone[minute // 20]} left the collector (since 9). Start each"))

    assert mailed(tmp_path, at, 120) == [5, 25, 65, 105]


def test_an_alarm_has_the_fix_on_one_line():
    fix = "it is down. Start it with `condor_on -schedd -name " + "a" * 80 + "`"
    found = alarms.of(failing(("ads@cm", "schedd ap: late"), ("schedd ap", fix)), "cm")
    (digest,) = alarms.due(found, dict.fromkeys(found, NOW - 300), {}, SETTINGS, NOW)
    subject, body = rendered("alarms", digest.findings)
    assert subject.startswith("HTCondor pool of cm: WARNING - schedd ap: it is down.")
    assert f"WARNING: schedd ap\n  {fix}\n  The same cause shows in ads@cm.\n" in body
    assert alarms.due(found, dict.fromkeys(found, 0), {}, replace(SETTINGS, admins=[]), NOW) == []


def test_only_the_first_cron_job_to_meet_a_cause_tells_until_none_has_it(tmp_path):
    def untold(job, *messages):
        return cron_mail.untold(job, messages, tmp_path / "notes")

    full, down = FULL.format(""), "schedd ap: refused"
    assert untold("ads", full, FULL.format("/record")) == [full]
    assert (untold("load", full, down), untold("ads", "schedd ap: late"), untold("usage", full)) == ([down], [], [])
    assert [untold(job) for job in ("ads", "load", "usage")] == [[], [], []]
    assert untold("load", full) == [full]
    for job in range(8):
        untold(f"limits-apply{job}", *(f"schedd ap{number}: late" for number in range(500)))
    assert (tmp_path / "notes").stat().st_size < 4096


@pytest.mark.parametrize("text", ["", "[]", '{"jobs": {"a": 1}}', '{"jobs": []}', "\0"])
def test_damaged_notes_hold_no_mail_back(tmp_path, text):
    (tmp_path / "notes").write_text(text)
    assert [cron_mail.untold("ads", ["x"], tmp_path / "notes") for _ in range(2)] == [["x"], []]


@pytest.mark.parametrize(("seconds", "is_mailed"), [(1, False), (7200, True)])
def test_advice_is_mailed_only_for_a_saving_that_is_large_in_itself(usage, seconds, is_mailed):
    (advice,) = usage(as_long(ad(number, hours=seconds / 3600, RequestMemory=16000) for number in range(22)))["advice"]
    advice.update(user="a@example.org", hours=22 * seconds / 3600)
    assert bool(list(findings.of_advice("ap", [advice], SETTINGS.least_saving))) == is_mailed


def test_the_admins_digest_names_the_five_costliest_jobs_and_what_was_not_seen():
    waste = EXAMPLES["wasteful"]
    wastes = [waste._replace(data={**waste.data, "global_id": n, "id": f"{n}.0", "wasted_hours": n}) for n in range(50)]
    body = rendered("admins", [*wastes, EXAMPLES["advice"], EXAMPLES["troubles"]], content.Pool(unseen=["schedd b"]))[1]
    said = [" ".join(each.split()) for each in body.split("\n- ")[1:]]
    assert said[0].startswith(
        "20 finished jobs of user@example.org on ap.example.org, from a.sub, were off by about 60"
    )
    assert (
        said[1] == "Job 49.0 of user@example.org on ap.example.org uses 1.0 of 4 cores, which has cost 49 core-hours."
    )
    assert said[5].startswith("1 job of user on ap.example.org, 3.0, can never start. It is too large. This leaves out")
    assert (len(said), "could not be read: schedd b." in body) == (6, True)


def test_a_sites_template_that_knows_no_troubles_loses_none():
    old, trouble = "Subject: {{ held[0].kind }}\n\nOurs.", EXAMPLES["troubles"]
    subject, body = rendered("owner", [EXAMPLES["held"], trouble], owner=old)
    assert (subject, body.startswith("Ours.\n\nCANNOT START: 1 job")) == ("user_policy", True)
    assert rendered("owner", [trouble], owner=old) == rendered("owner", [trouble])
    for new in ("Subject: a\n\nCANNOT START {{ troubles[0].example }}", '{% extends "owner.j2" %}'):
        assert rendered("owner", [EXAMPLES["held"], trouble], owner=new)[1].count("CANNOT START") == 1


def test_the_marks_of_release_0_2_0_still_hold_mail_back():
    finding = findings.Finding("held", "al@example.org", ("ap#1.0#1", 13), None)
    assert digests.fingerprint_of("owner", finding) == "a8812016f939"
