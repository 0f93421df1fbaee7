"""A mistyped word gets the nearest match."""

import pytest

from poolwatch.cli import main
from poolwatch.jobs.selection import Selection, no_jobs_of
from poolwatch.jobs.sources import schedds

USERS = ["alice@example.org", "bob@example.org", "christopher@example.org"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("alcie", "No jobs of user alcie; did you mean alice?"),
        ("Bbo", "No jobs of user Bbo; did you mean bob?"),
        ("chris", "No jobs of user chris; did you mean christopher?"),
        ("alice@example.com", "No jobs of user alice@example.com; did you mean alice@example.org?"),
        ("zoe", "No jobs of user zoe."),
        ("xavier@example.org", "No jobs of user xavier@example.org."),
    ],
)
def test_a_user_with_no_jobs_gets_the_nearest_who_has_some(typed, said):
    assert no_jobs_of(typed, USERS) == said


def test_a_user_is_known_in_any_case_and_with_or_without_the_domain():
    named = Selection(["92", "92.0", "ALICE", "bob@example.org", "bob@example.com", "zoe", "zoe"])
    assert named.users_not_among(USERS) == ["bob@example.com", "zoe"]


def test_no_schedd_is_asked_about_users_that_were_found():
    assert schedds.unknown_users(Selection(["alice", "92"], all_schedds=True, deadline=0), USERS) == []


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["alcie"], "poolwatch: No jobs of user alcie; did you mean alice?\n"),
        (["alcie", "--by", "batch"], "poolwatch: No jobs of user alcie; did you mean alice?\n"),
        (["alice", "zoe"], "poolwatch: No jobs of user zoe.\n"),
        (["chek"], "poolwatch: No jobs of user chek; did you mean `poolwatch usage check`?\n"),
        (["alice", "--since", "1d"], ""),
        (["ALICE"], ""),
    ],
)
def test_usage_knows_the_users_of_a_file(tmp_path, capsys, words, said):
    saved = tmp_path / "jobs"
    saved.write_text('ClusterId = 1\nProcId = 0\nOwner = "alice"\nJobStatus = 4\nEnteredCurrentStatus = 1700000000\n')
    assert main(["usage", "--file", str(saved), *words]) == 0
    assert capsys.readouterr().err == said
