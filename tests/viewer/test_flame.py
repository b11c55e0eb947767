"""Flame graphs of a command's processes, and the differential one of a comparison."""

import sys

from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

PROGRAM = """
import os, time
def {name}():
    time.sleep(1)
def work():
    while time.process_time() < 0.3: pass
if os.fork():
    os.wait()
else:
    work()
    {name}()
"""
BARS = """return Object.fromEntries([...document.querySelectorAll(".flame div")].map((bar) =>
    [bar.textContent, [bar.offsetWidth, getComputedStyle(bar).backgroundColor.match(/\\d+/g)]]))"""


def test_each_process_has_a_flame_graph_and_a_comparison_colours_what_changed(qfleet, browser):
    for side, name in [("base", "before"), ("new", "after")]:
        path = qfleet.write(f"<b>{side}.py", PROGRAM.format(name=name))
        qfleet(
            "monitor", "exec", "--profile=functions", f"--out={side}", "--", sys.executable, path
        )
    browser.open(next(qfleet.folder.glob("new/*.html")))
    assert browser.text("h3").count("Flame graph of <b>new.py (pid") == 2
    assert "`after` (<b>new.py:4), waiting" in browser.text(".cards")
    narrow = browser.run(BARS)["work (<b>new.py)"][0]
    for shown in browser.driver.find_elements(By.TAG_NAME, "select"):
        Select(shown).select_by_value("cpu")
    bars = browser.run(BARS)
    assert "[waiting]" not in bars and bars["work (<b>new.py)"][0] > narrow

    qfleet("compare", "base", "new", "--html=both.html", status=None)
    browser.open(qfleet.folder / "both.html")
    assert "afterfunction<b>new.py:40\xa0s" in browser.text("tbody tr")
    colours = {name: [*map(int, colour)] for name, (_, colour) in browser.run(BARS).items()}
    assert colours["after"][0] > colours["after"][2] + 100
    assert colours["before"][2] > colours["before"][0] + 100
