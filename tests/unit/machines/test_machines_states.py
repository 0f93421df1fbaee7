"""What is said of a suspect that is already being taken out."""

import pytest

from poolwatch.condor import startds
from poolwatch.condor.startds import Slot
from poolwatch.jobs import period
from poolwatch.machines import ranking, text
from poolwatch.machines.ledger import Ledger
from poolwatch.notify import findings
from poolwatch.notify.digests import Digest
from unit.machines.test_machines import burst, fill, sound
from unit.notify.test_notify import rendered

OPEN, CLOSED = Slot(False, False, False, lasts=True), Slot(False, False, True, lasts=True)
CHANGING_JOBS = CLOSED._replace(lasts=False)
DRAINING = CLOSED._replace(is_draining=True)


@pytest.mark.parametrize(
    ("slots", "has_a_master", "state"),
    [
        ([OPEN], True, "in_service"),
        ([CHANGING_JOBS], True, "in_service"),
        ([CLOSED, OPEN], True, "in_service"),
        ([DRAINING, OPEN], True, "in_service"),
        ([CLOSED, CHANGING_JOBS], True, "shutting_down"),
        ([DRAINING], True, "draining"),
        ([DRAINING._replace(is_for_defrag=True)], True, "defragmenting"),
        ([], True, "off"),
        ([], False, "absent"),
    ],
)
def test_a_machine_is_out_only_if_all_its_slots_are(slots, has_a_master, state):
    assert startds.state_of(slots, has_a_master) == state


@pytest.mark.parametrize(
    ("state", "words", "commands"),
    [
        ("in_service", "", ["condor_off", "condor_on"]),
        ("defragmenting", "only until condor_defrag", ["condor_off", "condor_on"]),
        ("draining", "already draining", ["condor_drain"]),
        ("shutting_down", "already shutting down", ["condor_on"]),
        ("off", "already off", ["condor_on"]),
        ("absent", "no ad of it", []),
    ],
)
def test_the_text_and_the_mail_say_so_and_offer_no_condor_off(state, words, commands):
    suspect = ranking.rank(fill(Ledger(0), [*sound(), *burst()]), True)[0][0].in_state(state)
    printed = text.summary([suspect], [], period.covered(0, {}), False)
    assert [line.split()[0] for line in printed.splitlines() if line.startswith("    ")] == commands
    finding = findings.of_machine({"name": "bad", "since": 1, "evidence": suspect.evidence, "state": state})
    mail = rendered(Digest("admins", ["root"], [finding], []))[1]
    assert (words in printed, words in mail, "condor_off" in mail) == (True, True, "condor_off" in commands)


@pytest.mark.parametrize("state", ["", "run `rm -rf /`"])
def test_the_mail_takes_no_words_from_an_ads_state(state):
    machine = findings.of_machine({"name": "bad", "since": 1, "evidence": "", "state": state}).data
    assert (machine["meaning"], machine["command"]) == ("", "condor_off -peaceful -startd -name bad")
