"""The page of a made-up history, in headless Chromium."""

import base64
import json
import re
import time
import zlib

import pytest
from selenium.webdriver import ActionChains, Keys

from lab import browser, made_up_history
from lab.made_up_history import ENDED, ad
from poolwatch.cli import main
from poolwatch.sampler.layout import START_ATTRIBUTES

OWNERS = 51
ODD = "<i>bob & co#1"


def jobs_of(number, owner=None):
    """The waste grows with the number, while the advice is worth most for the lowest."""
    own = {
        "Owner": json.dumps(owner or f"user{number}"),
        "JobSubmitFile": f'"run{number}.sub"',
        "RequestMemory": 200_000 - 1000 * number,
    }
    good = [ad(100 * number + each, 1000 + 10 * number, **own) for each in range(20)]
    return [*good, ad(100 * number + 20, 500, hours=3 * number, ExitCode=1, RequestCpus=32, **own)]


def written(folder, ads, *options):
    (folder / "saved").write_text(made_up_history.as_long(ads))
    assert main(["usage", f"--file={folder}/saved", f"--html={folder}/usage.html", *options]) == 0
    return folder / "usage.html"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    ads = [each for number in range(10, 8 + OWNERS) for each in jobs_of(number)]
    odd = ad(9999, Owner=f'"{ODD}"', RequestGPUs=2, GPUsAverageUsage=0.5)
    return written(tmp_path_factory.mktemp("usage"), [*ads, *made_up_history.skewed(), odd])


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as driver:
        yield driver


@pytest.fixture
def width():
    return 1280


@pytest.fixture
def tab(chromium, page, width):
    browser.set_width(chromium, width)
    chromium.get("about:blank")
    chromium.get(page.as_uri())
    yield chromium
    assert chromium.execute_script("return document.documentElement.scrollWidth") <= width
    assert chromium.execute_script("return $('.wide').scrollWidth - $('.wide').clientWidth") <= 1
    assert chromium.get_log("browser") == []


def one(tab, selector):
    return tab.find_element("css selector", selector)


def texts(tab, selector):
    return tab.execute_script("return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)


def names(tab, rows="tr.group"):
    return texts(tab, f"{rows} a")


def opened(tab):
    return names(tab, "tr.group:has(+ tr.detail)")


def sort_by(tab, heading):
    tab.find_element("xpath", f"//th/button[starts-with(., '{heading}')]").click()


def cell(tab, name, column):
    return tab.find_element("xpath", f"//tr[td/a = '{name}']/td[@data-label = '{column}']")


@pytest.mark.parametrize("width", [1020, 390])
def test_each_owners_row_has_the_waste_and_the_lines_of_the_json(tab, page, capsys):
    assert main(["usage", f"--file={page.with_name('saved')}", "--json"]) == 0
    groups = json.loads(capsys.readouterr().out)["groups"]
    assert (len(groups), names(tab)) == (OWNERS, [each["name"] for each in groups])
    waste = [float(each.replace(",", "")) for each in texts(tab, "td[data-label=Waste]")]
    assert waste == pytest.approx([each["waste"] for each in groups], abs=0.51)
    for shown, group in zip(texts(tab, "td.lines"), groups):
        assert "\n".join(line for change in group["advice"]["changes"] for line in change["lines"]) in shown
    cell(tab, "user56", "Jobs").click()
    assert (names(tab)[2], texts(tab, ".kind pre")) == ("user56", ["request_memory = 1800M"])
    assert "Only for those with request_cpus = 1 and request_gpus = 0" in one(tab, "tr.detail").text


def test_it_gives_the_period_marks_its_figures_and_names_no_option(tab):
    cell(tab, ODD, "Jobs").click()
    assert "No advice for 1 job: " in one(tab, "tr.detail").text
    assert not re.search(r"\b1 jobs|\s--\w|NaN|undefined|null", one(tab, "body").text)
    first, last = (time.localtime(ENDED + seconds) for seconds in (0, 749 * 600 + 3600))
    assert re.match(
        rf"Jobs that ended between Sep {first.tm_mday}, .* and Sep {last.tm_mday}, ", one(tab, "#made").text
    )
    assert cell(tab, "alice", "Memory GiB-hours").text == "~ 1,985 of 4,413 (45%)"
    assert texts(tab, "td span.over") == ["1,655 of 1,104 (150%)"]


def test_sorting_keeps_rows_open(tab):
    for name in ("user12", "alice"):
        cell(tab, name, "Jobs").click()
    sort_by(tab, "Owner")
    assert (names(tab)[:3], opened(tab)) == ([ODD, "alice", "user10"], ["alice", "user12"])
    sort_by(tab, "Owner")
    assert (one(tab, "th[aria-sort=descending]").text, opened(tab)) == ("Owner ▼", ["user12", "alice"])


@pytest.mark.parametrize("leave", ["to another page", "by a link"])
def test_back_restores_the_search_the_order_and_the_open_rows(tab, leave):
    one(tab, "#filter").send_keys("RUN2")
    sort_by(tab, "Owner")
    cell(tab, "user21", "Jobs").click()
    one(tab, "tr.group a").click() if leave == "by a link" else tab.get("about:blank")
    assert names(tab) == ["user20"] * (leave == "by a link")
    for come_back in (tab.back, tab.refresh):
        come_back()
        assert (one(tab, "#filter").get_property("value"), opened(tab)) == ("RUN2", ["user21"])
        assert names(tab) == [f"user{number}" for number in range(20, 30)]


@pytest.mark.parametrize("width", [1280, 390])
def test_a_link_opens_its_owners_row_on_the_screen(tab, page):
    link = tab.find_element("link text", ODD).get_property("href")
    tab.get("about:blank")
    tab.get(link)
    assert names(tab) == opened(tab) == [ODD]
    assert browser.is_on_the_screen(tab, one(tab, "tr.group"))
    one(tab, "#all").click()
    assert len(names(tab)) == OWNERS
    tab.get(f"{page.as_uri()}#owner=nobody")
    assert one(tab, "#range").text == "nobody has no jobs in this period"
    one(tab, "#filter").send_keys("alice")
    assert (names(tab), "nobody" in tab.current_url) == (["alice"], False)


def test_a_row_and_its_chart_work_by_keyboard(tab):
    one(tab, "#filter").send_keys("alice")
    one(tab, "tr.group").send_keys(Keys.ENTER)
    ActionChains(tab).send_keys(Keys.TAB, Keys.TAB, Keys.END).perform()
    assert one(tab, "tr.detail output").text == "0 jobs at 4.3G to 4.5G"


def test_groups_of_slots_have_all_the_advice_below_them(tab, tmp_path):
    tab.get(written(tmp_path, [each for number in range(10, 35) for each in jobs_of(number)], "--by=machine").as_uri())
    tab.find_element("xpath", "//section[h2 = 'Lines to change']//button").click()
    assert (names(tab), len(texts(tab, ".kind"))) == (["ep1.pool.test"], 25)


def test_memory_is_rough_unless_the_sampler_measured_every_job(tab, tmp_path):
    header = {"started": ENDED - 3600, "memory": "cgroup", "columns": ["seconds", "cpu_seconds", "peak_memory_bytes"]}
    packed = zlib.compress(f"name\n{json.dumps(header)}\n[3600, 1800, {2**31}]\n".encode())
    samples = {START_ATTRIBUTES[0]: f'"0:{base64.b64encode(packed).decode()}"'}
    ads = [ad(1, **samples), ad(2, Owner='"bob"', **samples), ad(3, Owner='"bob"')]
    tab.get(written(tmp_path, ads).as_uri())
    assert [cell(tab, name, "Memory GiB-hours").text for name in ("alice", "bob")] == ["2 of 4 (50%)", "~ 3 of 8 (38%)"]


def test_a_page_of_no_jobs_has_no_error(tab, tmp_path):
    tab.get(written(tmp_path, [ad(1)], "nobody").as_uri())
    assert (one(tab, "#range").text, one(tab, "dd").text) == ("none", "0")


def test_a_page_of_2000_owners_is_small_and_has_the_last_ones_lines(chromium, tmp_path):
    page = written(tmp_path, (each for number in range(2000) for each in jobs_of(number % 100 + 1, f"owner{number}")))
    chromium.get(page.as_uri())
    assert (page.stat().st_size < 1_500_000, len(names(chromium))) == (True, 100)
    one(chromium, "#next").click()
    assert one(chromium, "#range").text == "101\N{EN DASH}200 of 2,000"
    one(chromium, "#filter").send_keys("owner1900")
    assert (names(chromium), texts(chromium, "td.lines pre")) == (["owner1900"], ["request_memory = 1200M"])
