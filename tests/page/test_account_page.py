"""The accounts' page of a made-up history, in headless Chromium."""

import base64
import json
import re

import pytest

from lab import browser
from lab.made_up_history import as_history, ended
from poolwatch.cli import main

ODD = "<script>alert(1)</script> & co"
GROUPS = {"physics": 4, "biology": 2, ODD: 1}


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Each group's hours grow with the month, and nothing ran in March."""
    folder = tmp_path_factory.mktemp("account")
    ads = [
        ended(10 * month + cores, f"2026-0{month}-15T12:00", 10 * month, RequestCpus=cores, AcctGroup=json.dumps(name))
        for month in (1, 2, 4)
        for name, cores in GROUPS.items()
    ]
    (folder / "history").write_text(as_history(ads))
    store = f"--store={folder}/store"
    assert main(["account", "import", f"{folder}/history", store]) == 0
    assert main(["account", store, "--by=month,group", "--rate=core=0.5", f"--html={folder}/account.html"]) == 0
    with browser.chromium() as driver:
        driver.get((folder / "account.html").as_uri())
        yield driver
        assert driver.get_log("browser") == []


def texts(within, selector):
    return [each.text for each in within.find_elements("css selector", selector)]


def test_the_bars_have_the_sizes_and_places_of_their_months(page):
    bars = [each.rect for each in page.find_elements("css selector", "body > .plots figure:first-child .allocated")]
    assert [bar["height"] / bars[0]["height"] for bar in bars] == pytest.approx([1, 2, 4], rel=0.02)
    assert (bars[2]["x"] - bars[1]["x"]) / (bars[1]["x"] - bars[0]["x"]) == pytest.approx(2, rel=0.02)


def test_a_groups_link_leads_to_its_statement_and_its_name_stays_text(page):
    assert texts(page, "nav a") == list(GROUPS)
    page.find_element("link text", "biology").click()
    statement = page.find_element("css selector", "section:target")
    assert browser.is_on_the_screen(page, statement.find_element("tag name", "h2"))
    figures = dict(zip(texts(statement, "dt"), texts(statement, "dd")))
    assert [figures[name] for name in ("Jobs", "Core-hours", "Cost")] == ["3", "140", "70.00"]
    assert "physics" not in statement.text


def test_each_statement_prints_on_a_page_of_its_own(page):
    assert len(re.findall(rb"/Type /Page\b", base64.b64decode(page.print_page()))) == 1 + len(GROUPS)


def test_it_fits_a_phone(page):
    browser.set_width(page, 360)
    assert page.execute_script("return document.documentElement.scrollWidth") <= 360
