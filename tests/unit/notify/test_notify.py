import email
import email.policy
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.made_up_history import ad, as_long
from poolwatch.errors import PoolwatchError
from poolwatch.jobs.job import job_with
from poolwatch.mail_addresses import address_of
from poolwatch.notify import content, digests, findings, ledger, settings, turns
from poolwatch.notify.findings import Finding
from poolwatch.notify.ledger import KEPT_FOR, Ledger, NotSentError
from poolwatch.notify.mail import Mail
from poolwatch.notify.templates import Templates
from poolwatch.notify.turns import Turn

NOW, DAY = 1_800_000_000, 86400
MAP = {"@pool.org": "@mail.org", "al": "a.l@elsewhere.org", "bo@far.org": "bo@far.org", "cy": "a.l@elsewhere.org"}
SETTINGS = settings.parse({"mail_addresses": MAP, "mail_opt_out": "di"})


def stalled(user, number=1):
    job = {"global_id": f"ap#{number}.0#1", "id": f"{number}.0", "schedd": "ap", "user": user, "machine": "ep"}
    return Finding("stalled", user, (job["global_id"],), {**job, "since": NOW - 3600, "cpus": number})


def held(number, code=3, since=NOW - DAY):
    named = {"global_id": f"ap#1.{number}#1", "id": f"1.{number}", "asked": ("ap", "<10.0.0.1>"), "user": "al@pool.org"}
    return job_with(**named, owner="al", since=since, hold_code=code, hold_subcode=0, hold_reason="By its rule")


def rendered(digest, **of_site):
    return Templates(of_site).render(digest.audience, content.of(digest, content.Pool(), SETTINGS, "cm", NOW))


@pytest.mark.parametrize(
    ("user", "address"),
    [
        ("ed@pool.org", "ed@mail.org"),
        ("ed@POOL.org", "ed@mail.org"),
        ("al@pool.org", "a.l@elsewhere.org"),
        ("bo@far.org", "bo@far.org"),
        ("al@far.org", None),
        ("al", None),
        *(
            (f"{name}@pool.org", None)
            for name in ("-oQ/tmp", "a,root", "|sh", "a\nBcc: b", "x@evil.org", "a%b.org", "")
        ),
    ],
)
def test_mail_goes_only_to_a_plain_address_of_a_known_domain(user, address):
    assert address_of(user, SETTINGS.addresses) == address


def test_each_address_gets_one_digest_and_the_admins_all_of_it():
    found = [
        stalled(user, number) for number, user in enumerate(["al@pool.org", "cy@pool.org", "di@pool.org", "x@far.org"])
    ]
    of_admins, own = digests.due(found, {}, SETTINGS, NOW)
    assert (of_admins.to, of_admins.findings, own.to, own.findings) == (
        ["root"],
        found,
        ["a.l@elsewhere.org"],
        found[:2],
    )
    body = rendered(of_admins)[1]
    assert "di@pool.org (opted out)" in body
    assert "x@far.org (not told: no address)" in body


@pytest.mark.parametrize("seed", range(5))
def test_over_months_nothing_is_sent_twice_or_too_soon_and_what_lasts_is_sent(tmp_path, seed):
    chance, times, sent, live = random.Random(seed), [], [], [stalled("al@pool.org", 0)]
    for number, now in enumerate(range(NOW, NOW + 70 * DAY, DAY // 2), 1):
        live = [live[0], *(each for each in live[1:] if chance.random() < 0.8), stalled("al@pool.org", number)]
        book = Ledger(tmp_path / "sent", now)
        book.keep(digests.fingerprint_of(audience, each) for each in live for audience in ("owner", "admins"))
        book.save()
        for digest in digests.due(live, book.times, SETTINGS, now):
            with book.entering(digest.fingerprints):
                times += [now] * (digest.audience == "owner")
                sent += digest.findings * (digest.audience == "owner")
    assert len(sent) == len({each.identity for each in sent}) > 100
    assert {later - earlier for earlier, later in zip(times, times[1:])} == {DAY}
    assert len(book.times) < 200


def test_a_mail_that_was_refused_is_forgotten_and_one_that_may_have_left_is_not(tmp_path):
    book = Ledger(tmp_path / "sent", NOW)
    book.save()
    for fingerprints, failure in ((["a1"], NotSentError), (["b2"], PoolwatchError), (["c3"], KeyboardInterrupt)):
        with pytest.raises(failure), book.entering(fingerprints):
            raise failure
    assert Ledger(tmp_path / "sent", NOW).times == book.times == {"b2": NOW, "c3": NOW}


def test_a_ledger_of_format_1_opens_though_its_end_is_torn_and_a_later_format_is_refused(tmp_path):
    path = tmp_path / "sent"
    path.write_text(f'{{"format": 1}}\n{NOW - KEPT_FOR}=00;{NOW - 5}=aa,bb;\n{NOW + DAY}=cc;\n{NOW}=dd,e')
    assert Ledger(path, NOW).times == {"aa": NOW - 5, "bb": NOW - 5, "cc": NOW}
    path.write_text('{"format": 2}\n')
    with pytest.raises(PoolwatchError, match="format 2"):
        Ledger(path, NOW)


@given(st.dictionaries(st.integers().map(ledger.fingerprint), st.integers(NOW - DAY, NOW)))
def test_a_ledger_passes_whole_through_its_ads(tmp_path_factory, times):
    book = Ledger(tmp_path_factory.getbasetemp() / "absent", NOW)
    for line in ledger.as_lines(times):
        book.merge(line)
    assert book.times == times


@pytest.mark.parametrize("seed", range(30))
def test_a_central_manager_never_mails_beside_another_or_cut_off_from_what_that_has_sent(seed):
    """Crons stop, collectors stop and restart empty, and the link between the two fails."""
    chance, hosts = random.Random(seed), ("cm1", "cm2")
    works = dict.fromkeys(("link", *(f"{part} {host}" for part in ("cron", "collector") for host in hosts)), True)
    ads, last, sent_at = {}, dict.fromkeys(hosts, Turn()), dict.fromkeys(hosts, 0)
    heard_at = dict(sent_at)
    for now in range(NOW, NOW + DAY, 60):
        works = {part: chance.random() < (0.99 if is_up else 0.05) for part, is_up in works.items()}
        ads = {host: ad for host, ad in ads.items() if works[f"collector {host}"] and now - ad[1] < 900}
        for me, other in chance.sample([hosts, hosts[::-1]], 2):
            if not (works[f"cron {me}"] and works[f"collector {me}"]):
                continue
            if me not in ads:
                ads[me], last[me] = (True, now), last[me]._replace(claimed_since=None)
            views = {host: {f"notify@{host}": ads[host][0]} if host in ads else {} for host in hosts}
            views[other] = views[other] if works["link"] and works[f"collector {other}"] else None
            last[me] = turn = turns.next_turn(last[me], f"notify@{me}", views, now, 600)
            ads[me] = (bool(turn.claimed_since), now)
            if not turn.waits_because:
                may_lack_fingerprints = views[other] is None and sent_at[other] > max(sent_at[me], heard_at[me])
                assert not may_lack_fingerprints
                assert now != sent_at[other] or (views[other] and not any(views[other].values()))
                sent_at[me] = now
            heard_at[me] = now if views[other] else heard_at[me]
    assert sent_at["cm1"]


def test_the_first_goes_on_while_the_standby_is_down():
    assert not turns.next_turn(
        Turn(1, NOW - 60), "notify@a", {"a": {"notify@a": True}, "b": None}, NOW, 600
    ).waits_because
    assert turns.next_turn(Turn(), "notify@a", {"a": {"notify@a": True}, "b": None}, NOW, 600).needs_an_admin


def test_a_hold_that_was_meant_or_is_recent_is_no_finding_and_the_commands_leave_it_out():
    queue = [*map(held, range(0, 40, 2)), *(held(number, code=1) for number in range(1, 40, 2)), held(50, since=NOW)]
    found = list(findings.of_held(queue, NOW - 1800))
    (cause,) = content.of(digests.due(found, {}, SETTINGS, NOW)[1], content.Pool(queue), SETTINGS, "cm", NOW)["held"]
    assert cause["jobs"] == len(found) == 20
    assert cause["commands"]
    assert not any("-pool" in command for command in cause["commands"])
    assert all("HoldReasonCode =?= 3" in each or "ProcId == 38" in each for each in cause["commands"])


def test_a_mailed_request_for_memory_fits_the_largest_machine():
    job = held(0, code=34).but(hold_subcode=102, memory_requested=150_000, memory_counted=151_000)
    digest = digests.due(list(findings.of_held([job], NOW)), {}, SETTINGS, NOW)[1]
    (cause,) = content.of(digest, content.Pool([job], 256_000), SETTINGS, "cm", NOW)["held"]
    assert cause["commands"][0].endswith("RequestMemory 256000")


def test_a_second_sender_in_a_hosts_own_collector_needs_an_admin():
    assert turns.next_turn(Turn(1, NOW), "notify@b", {"b": {"a": False, "notify@b": True}}, NOW, 600).needs_an_admin


def test_ten_thousand_jobs_make_a_short_mail():
    subject, body = rendered(
        digests.due([stalled("al@pool.org", number) for number in range(10_000)], {}, SETTINGS, NOW)[1]
    )
    assert (subject, "and 9990 more" in body, body.count("\n") < 25) == (
        "Your HTCondor jobs: 10000 stalled",
        True,
        True,
    )


@given(st.text() | st.sampled_from(["=?utf-8?q?=0ABcc:_x?=", "a\r\nBcc: x", "a\n\n.\n", "{{ 1 }}", "a\u2028b"]))
def test_users_text_stays_text_in_the_subject_and_the_body(text):
    finding = stalled("al@pool.org")
    digest = digests.due([finding._replace(data={**finding.data, "machine": text})], {}, SETTINGS, NOW)[1]
    subject, body = rendered(digest, owner="Subject: On {{ stalled[0].machine }}.\n\nOn {{ stalled[0].machine }}.")
    raw = Mail(digest.to, subject, body).as_bytes("poolwatch", ["root"], "cm")
    parsed = email.message_from_bytes(raw, policy=email.policy.default)
    assert (parsed["Subject"].split(), parsed.get_content(), parsed["Bcc"]) == (subject[:200].split(), body, None)
    assert (body.count("\n"), raw.isascii()) == (1, True)


def test_a_sites_template_may_extend_the_usual_one():
    own = '{% extends "owner.j2" %}{% block footer %}{{ super() }}Ask the help desk.{% endblock %}'
    subject, body = rendered(content.example("owner"), owner=own)
    assert subject == "Your HTCondor jobs: 1 held, 1 cannot start, 1 stalled, 1 wasteful, advice on what to request"
    assert ("    request_cpus = 1\n" in body, body.endswith("say so.\nAsk the help desk.\n")) == (True, True)


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("Hello", "must begin with a line `Subject"),
        ("Subject: x\n{% if %}", "fails in line 2"),
        ("Subject: {{ jobs }}", "'jobs' is undefined"),
    ],
)
def test_a_bad_template_names_its_fault(template, said):
    with pytest.raises(PoolwatchError, match=said):
        rendered(content.example("owner"), owner=template)


@pytest.mark.parametrize(
    "bad",
    [
        {"mail_admins": ["Ops <ops@x.org>"]},
        {"mail_from": "-f"},
        {"mail_addresses": {"@a.org": "b c"}},
        {"mail_addresses": {"al": ["a", "b"]}},
        {"mail_templates": {"user": ""}},
    ],
)
def test_a_bad_setting_names_its_variable(bad):
    with pytest.raises(PoolwatchError, match=f"^poolwatch_jobs_{next(iter(bad))}"):
        settings.parse(bad)


def test_advice_names_the_period_that_was_read_and_idle_gpus_are_news_of_their_own(usage):
    (advice,) = usage(as_long(ad(number, RequestGPUs=1, GPUsAverageUsage=0.04) for number in range(20)))["advice"]
    advice.update(user="al@pool.org", since=NOW - 3600)
    with_gpus, without = findings.of_advice("ap", [advice, {**advice, "gpus_used": None}])
    digest = next(each for each in digests.due([with_gpus], {}, SETTINGS, NOW) if each.audience == "owner")
    body = " ".join(rendered(digest)[1].split())
    assert ("20 finished jobs on ap, in the last 1h00m" in body, "1 GPU and use 4%" in body) == (True, True)
    assert with_gpus.identity != without.identity
