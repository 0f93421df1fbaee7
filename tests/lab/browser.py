"""Headless Chromium, which can reach no host."""

import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.common.proxy import Proxy, ProxyType

from .topology import LabError

_FLAGS = (
    *("--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1280,900"),
    *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
)


@contextmanager
def chromium():
    if not (path := shutil.which("chromedriver")):  # Selenium would download one
        raise LabError("chromedriver not found: on Debian or Ubuntu, `make lab-tools` installs it")
    options = webdriver.ChromeOptions()
    options.proxy = Proxy({"proxyType": ProxyType.DIRECT})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in _FLAGS:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(path)) as driver:
        yield driver


def set_width(driver, pixels, height=900):
    metrics = {"width": pixels, "height": height, "deviceScaleFactor": 1, "mobile": pixels < 500}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": pixels < 500})


def touch(driver, points):
    """A finger lands on the first point of the screen, moves through the rest and lifts."""
    steps = [("touchMove" if place else "touchStart", [{"x": x, "y": y}]) for place, (x, y) in enumerate(points)]
    for kind, fingers in [*steps, ("touchEnd", [])]:
        driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})


def is_on_the_screen(driver, element):
    script = "const box = arguments[0].getBoundingClientRect(); return box.top > -1 && box.bottom < innerHeight + 1"
    return driver.execute_script(script, element)
