"""The charts of both pages, under a finger and by keyboard, in headless Chromium."""

import pytest
from selenium.webdriver import ActionChains, Keys

from lab import browser, made_up_dag, made_up_history
from poolwatch.cli import main


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as driver:
        yield driver


@pytest.fixture(scope="module", params=["dag", "usage"])
def page(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("charts") / "small.dag"
    if request.param == "dag":
        made_up_dag.write(path, 20)
    else:
        path.write_text(made_up_history.as_long(made_up_history.skewed()))
    command = ["dag", "report"] if request.param == "dag" else ["usage", "--file"]
    assert main([*command, str(path), "--html", f"{path}.html"]) == 0
    return f"file://{path}.html"


def charts(tab, page, width, height=900):
    """Each with its readout, those of an open row too."""
    browser.set_width(tab, width, height)
    tab.get("about:blank")
    tab.get(page)
    tab.execute_script("document.querySelector('tr[aria-expanded=false]')?.click()")
    found = [(svg, svg.find_element("xpath", "../output")) for svg in tab.find_elements("tag name", "svg")]
    assert len(found) >= 3
    return found


def pointer_at(tab, svg):
    return tab.execute_script("return arguments[0].querySelector('.pointer').getBoundingClientRect().x", svg)


def test_a_tap_and_a_drag_show_the_value_under_the_finger(chromium, page):
    for svg, readout in charts(chromium, page, 390):
        chromium.execute_script("arguments[0].scrollIntoView({block: 'center'})", svg)
        box = chromium.execute_script("return arguments[0].getBoundingClientRect()", svg)
        said = set()
        for stroke in ([300], [150], [100, 150, 220]):
            browser.touch(chromium, [(x, box["y"] + 60) for x in stroke])
            assert pointer_at(chromium, svg) == pytest.approx(stroke[-1], abs=20)
            said.add(readout.text)
        assert len(said) == 3


@pytest.mark.parametrize("width", [1280, 390])
def test_by_keyboard_the_readout_is_on_the_screen(chromium, page, width):
    for svg, readout in charts(chromium, page, width, 400):
        for keys in ([Keys.TAB], [Keys.ARROW_RIGHT]):
            chromium.execute_script(AT_THE_LOWER_EDGE, svg, keys == [Keys.TAB])
            ActionChains(chromium).send_keys(*keys).perform()
            assert (chromium.switch_to.active_element, bool(readout.text)) == (svg, True)
            assert browser.is_on_the_screen(chromium, readout)


AT_THE_LOWER_EDGE = """
const [svg, isBefore] = arguments, all = [...document.querySelectorAll("[tabindex], a:not([hidden]), button:not([hidden]), input")];
(isBefore ? all[all.indexOf(svg) - 1] : svg)?.focus({ preventScroll: true });
svg.scrollIntoView({ block: "end" });
"""
