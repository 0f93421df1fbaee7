"""The page of a made-up DAG of 1,100 nodes, in headless Chromium."""

import re
import time

import pytest
from selenium.webdriver import ActionChains, Keys

from lab import browser, made_up_dag
from lab.dagman_logs import built, end, post, ran, start
from lab.waiting import wait_for
from poolwatch.cli import main
from poolwatch.dag.reporting import evidence, report
from poolwatch.dag.showing import page

NODES = 1100


@pytest.fixture(scope="module")
def dag(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "big.dag"
    made_up_dag.write(path, NODES)
    assert main(["dag", "report", str(path), "--html", f"{path}.html"]) == 0
    return path


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as driver:
        yield driver


@pytest.fixture
def tab(chromium, dag):
    browser.set_width(chromium, 1280)
    chromium.get(f"file://{dag}.html")
    yield chromium
    assert chromium.get_log("browser") == []


def one(tab, selector):
    return tab.find_element("css selector", selector)


def every(tab, selector):
    return tab.find_elements("css selector", selector)


def column(tab, heading):
    return tab.execute_script(
        f"return [...document.querySelectorAll('td[data-label={heading}]')].map((e) => e.textContent)"
    )


def press(tab, *keys):
    ActionChains(tab).send_keys(*keys).perform()
    return tab.switch_to.active_element


def find(tab, text):
    one(tab, "#filter").send_keys(Keys.CONTROL, "a", Keys.NULL, text)
    return column(tab, "Node")


def test_it_says_why_the_dag_failed_where_the_time_went_and_when_it_was_made(tab):
    failures = one(tab, "#failures").text
    assert re.search(r"step7, step1007: the job exited with 3\nOn node.*Blocks last\.", failures), failures
    assert "ValueError: <b>no column</b>" in failures
    assert re.search(r"step0: waiting .* running", one(tab, "#path").text)
    assert time.strftime("%Y") in one(tab, "#made time").text
    assert every(tab, "tr.job")[0] == one(tab, "tr.critical")
    assert [each.text for each in every(tab, ".scale span")][:2] == ["0 s", "30 min"]
    assert re.fullmatch(r"node\d+.pool.test", column(tab, "Machine")[0])


@pytest.mark.parametrize("by_click", [True, False])
def test_a_row_that_has_the_focus_swallows_no_key_of_the_browsers(tab, by_click):
    first, second = every(tab, "tr.job")[:2]
    first.click() if by_click else tab.execute_script("arguments[0].focus()", first)
    tab.execute_script("window.kept = []; addEventListener('keydown', (e) => e.defaultPrevented && kept.push(e.key))")
    scrolled = tab.execute_script("return scrollY")
    ActionChains(tab).key_down(Keys.CONTROL).send_keys("c", "f").key_up(Keys.CONTROL).send_keys(Keys.F5).perform()
    press(tab, Keys.ARROW_DOWN * 5)
    assert tab.execute_script("return kept") == []
    time.sleep(0.5)  # it scrolls smoothly
    assert tab.execute_script("return scrollY") > scrolled
    assert press(tab, Keys.TAB) == (one(tab, "tr.detail svg") if by_click else second)


def test_all_of_it_works_by_keyboard(tab):
    assert press(tab, Keys.TAB).get_attribute("aria-label") == "Nodes over time"
    press(tab, Keys.TAB, "step1", Keys.TAB, Keys.TAB, Keys.ENTER)
    assert one(tab, "#range").text == "101\N{EN DASH}200 of 210"
    press(tab, Keys.TAB, Keys.ENTER, Keys.ENTER)
    assert column(tab, "Node")[0].startswith("step1098")
    row = press(tab, Keys.TAB * len(every(tab, "th")), Keys.ENTER)
    press(tab, Keys.TAB, Keys.TAB, Keys.END)
    assert re.fullmatch(r"at [\d.]+ min: \d+M", every(tab, "tr.detail output")[1].text)
    row.send_keys(Keys.SPACE)
    assert every(tab, "tr.detail") == []


def test_a_chart_has_ticks_a_readout_and_room_for_a_small_use(tab, dag):
    one(tab, "tr.job").click()
    chart, peak = one(tab, "svg[aria-label=Memory]"), report.build(dag).nodes[0].peak_memory_bytes
    labels = [each.text for each in chart.find_elements("tag name", "text")]
    assert ("requested 4G, above this scale" in labels, len(labels) > 7, peak < 2**32 / 10) == (True, True, True)
    assert chart.find_element("tag name", "polyline").size["height"] > chart.size["height"] / 2
    ActionChains(tab).scroll_to_element(chart).move_to_element_with_offset(
        chart, chart.size["width"] // 2 - 5, 0
    ).perform()
    assert every(tab, "tr.detail output")[1].text.endswith(f": {peak / 2**20:.0f}M")


def test_sorting_shows_its_direction(tab, dag):
    heading = next(each for each in every(tab, "th") if each.text == "Ran")
    by_time = sorted((node for node in report.build(dag).nodes if node.attempts), key=lambda node: node.run_seconds)
    for direction, arrow, first in (("descending", "▼", by_time[-1]), ("ascending", "▲", by_time[0])):
        heading.find_element("tag name", "button").click()
        assert (heading.get_attribute("aria-sort"), heading.text) == (direction, f"Ran {arrow}")
        assert first.label in [name.split()[0] for name in column(tab, "Node")[:3]]


def test_find_matches_all_that_a_row_shows(tab):
    assert find(tab, "exit 3") == find(tab, "FAILED") == ["step7", "step1007"]
    cells = [each.text for each in every(tab, "tr.job")[1].find_elements("tag name", "td") if each.text]
    assert find(tab, " ".join(cells).replace("\n", " ")) == ["step1007"]
    assert find(tab, "futile") == ["last"]
    assert find(tab, "critical")[0] == "step0 critical"


def test_back_restores_the_filter_with_its_text(tab):
    assert find(tab, "exit 3") == ["step7", "step1007"]
    tab.execute_script("addEventListener('unload', () => {})")  # so that the page is loaded anew
    tab.get("about:blank")
    tab.back()
    wait_for(lambda: column(tab, "Node") == ["step7", "step1007"], "the filter", timeout=5)
    assert one(tab, "#filter").get_attribute("value") == "exit 3"


def test_open_rows_stay_open_through_sorting_and_finding(tab):
    one(tab, "tr.job").click()
    opened = one(tab, "tr.detail").text
    one(tab, "th button").click()
    find(tab, "step0")
    assert [each.text for each in every(tab, "tr[aria-expanded=true] + tr.detail")] == [opened]
    one(tab, "tr.job").click()
    assert every(tab, "tr.detail") == []


@pytest.mark.parametrize("width", [1280, 390])
def test_scripts_waits_and_futile_nodes_are_told_truly(tab, tmp_path, width):
    (tmp_path / "w.dag.nodes.log").write_text("001 (003.000.000) 2026-01-01 00:00:00 On\n\tSlotName: s@ep7\n...\n")
    rescued = [*ran("c", "2.0", 1, 2, 3, code=3), *post("c", 3, 4, 0)]
    found = built(tmp_path, start(0), rescued, ran("a", "3.0", 39, 39, 45), post("a", 45, 46, 1), end(46, 1, "a"))
    (path := tmp_path / "page.html").write_text(page.as_html(found))
    browser.set_width(tab, width)
    tab.get(path.as_uri())
    for row in every(tab, "tr.job"):
        row.click()
    assert "The script ran on the access point, and the job before it on ep7." in one(tab, "#failures").text
    assert column(tab, "Status") == ["failed POST exit 1", "futile blocked by a", "done by its POST script"]
    failed, futile, done = (each.text for each in every(tab, "tr.detail"))
    assert "Its POST script failed, on the access point." in failed
    assert "since it needs a, which failed" in futile
    assert "done because its POST script succeeded, though the job exited with 3" in done
    assert ("a: waiting 39 s for DAGMan," in one(tab, "#path").text, column(tab, "Waited")[0]) == (True, "0 s")
    assert not re.search(r"\b1 (jobs|nodes|processes|runs)", one(tab, "body").text)
    assert tab.execute_script("return document.documentElement.scrollWidth") <= width


def test_it_can_be_read_at_390_pixels(tab):
    browser.set_width(tab, 390)
    tab.refresh()
    one(tab, "tr.job").click()
    sticking_out = "[...document.querySelectorAll('body *')].filter((e) => e.getBoundingClientRect().right > 391)"
    cut_off = "[...document.querySelectorAll('td, .wide')].filter((e) => e.scrollWidth > e.clientWidth + 2)"
    assert tab.execute_script(f"return [innerWidth, {sticking_out}.length, {cut_off}.length]") == [390, 0, 0]
    assert one(tab, "td[data-label=Machine]").is_displayed()


def test_a_large_dags_page_keeps_every_row_and_the_curves_that_matter(tab, dag, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_CURVES", 1000)
    large = report.build(dag)
    (path := dag.with_name("large.html")).write_text(page.as_html(large))
    tab.get(path.as_uri())
    assert one(tab, "#range").text.endswith(f"of {NODES}")
    curves, with_jobs = set(tab.execute_script("return Object.keys(report.curves)")), large.nodes[:-1]
    matter = [max(with_jobs, key=lambda node: getattr(node, figure)) for figure in ("run_seconds", "peak_memory_bytes")]
    matter += [node for node in with_jobs if node.failure or node.label in {step.node for step in large.path.steps}]
    assert ({node.attempts[0].job_id for node in matter} <= curves, len(curves) < NODES / 3) == (True, True)
