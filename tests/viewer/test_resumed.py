"""The page and the text of a run that went on from a checkpoint, against one that never stopped."""

import json
import os
import re
import signal

import pytest
from conftest import only_with_all, sets, wait_for
from test_city import city_write, grid, grid_trips
from test_live import Served
from test_traffic import COMING_AND_GOING

QUICK = ["--fast", "--backend=native"]
VIEW = """const page = JSON.parse(document.getElementById("document").textContent);
    const { replay: view } = new ReportView(document.createElement("main"), page);
    const replay = view.dataRead(page.page_data);"""


def both_run(qfleet, scenario, settings, start, end):
    """Returns the report of the resumed run, which has two workers."""
    qfleet.simulate(settings | {"duration": end}, "--html=whole.html", scenario=scenario)
    qfleet.simulate(settings | {"duration": start}, "--checkpoint=saved", scenario=scenario)
    rest = ["--workers=2", f"--duration={end}", "--html=resumed.html", "--json"]
    return json.loads(qfleet("resume", "saved", *rest).stdout)


def in_both(qfleet, browser, script):
    """It leaves the resumed run's page open."""
    answers = []
    for name in ("whole.html", "resumed.html"):
        browser.open(qfleet.folder / name)
        answers.append(browser.run(VIEW + script))
    return answers


def range_check(browser, start, end):
    assert f"The replay begins at {start:.2f} s, after the run was resumed" in browser.text()
    assert "Thinned" not in browser.text()
    script = """const slider = document.querySelector("input[type=range]");
        return [slider, ...Object.values(Chart.instances).map((chart) => chart.options.scales.x)
          .filter((x) => x.title.text.startsWith("simulated"))].map((x) => [+x.min, +x.max]);"""
    assert browser.run(script) == [pytest.approx([start, end])] * 3
    browser.scrub(end)
    browser.run(
        "const play = document.querySelector('.controls button'); play.click(); play.click()"
    )
    assert start <= browser.time() < start + 1


def test_a_route_shows_no_loss_or_collision_from_before(qfleet, browser):
    crash = {"followers.headway": 0, "followers.standstill": 0, "v2v.loss": 0.5}
    report = both_run(qfleet, "studio", crash, 10, 14)
    times = [contact["t_s"] for contact in report["contacts"]]
    assert min(times) < 10
    script = "return [10, 10.02, 12].map((t) => replay.cars.map((_, car) => replay.pose(car, t)))"
    whole, resumed = in_both(qfleet, browser, script)
    assert whole == resumed
    marked = [float(t) for t in re.findall(r"at ([\d.]+) s", browser.text("button.bad"))]
    assert marked == pytest.approx([t for t in times if t >= 10][:8])
    assert "Cars collided before that" in browser.text() and browser.time() == 10
    range_check(browser, 10, 13.95)


@only_with_all
def test_traffic_has_the_cars_that_had_arrived_and_those_yet_to_come(qfleet, browser):
    traffic = [{"nodes": [0, 2]}, {"nodes": [10, 2, 4], "depart": 14}, COMING_AND_GOING[1]]
    both_run(qfleet, "studio-traffic", {"traffic": traffic}, 12, 16)
    script = """return [replay.census().filter(({ t }) => t >= 12).map(({ buffers, ...of }) => of),
        [12, 12.02, 15].map((t) => replay.cars.map((_, car) => replay.pose(car, t)))]"""
    whole, resumed = in_both(qfleet, browser, script)
    assert whole == resumed
    census, (first, _, last) = resumed
    assert census[0]["arrived"] == 1 and first[:2] == [None, None] and last[1]
    range_check(browser, 12, 15.95)


@only_with_all
def test_an_older_gridlock_keeps_its_mark(qfleet, browser):
    ring = {"traffic": [{"nodes": [16, 17, 16], "vehicles": 5}], "fleet.initial_gap": 0.3}
    report = both_run(qfleet, "studio-traffic", ring | {"followers.standstill": 1}, 30, 32)
    browser.open(qfleet.folder / "resumed.html")
    browser.scrub(31)
    browser.click(f"Gridlock of 5 cars since {report['gridlocks'][0]['t_s']:.2f} s")
    assert browser.time() == 30


def test_a_city_begins_with_its_first_frame_after_the_checkpoint(qfleet, browser):
    city_write(qfleet, grid(3), grid_trips(3, 15))
    both_run(qfleet, "city.yaml", {}, 20, 30)
    script = """return [replay.frameS, replay.frames.filter(({ t }) => t >= 20)
        .map(({ t, onRoad }) =>
          [t, onRoad, replay.poses(t + 0.5).map(({ car, x, y }) => [car.id, x, y]).sort()])]"""
    whole, resumed = in_both(qfleet, browser, script)
    assert whole == resumed and resumed[1][0][2]
    assert "There is a frame each 1.6" in browser.text()
    range_check(browser, 20.8, 28.8)


def test_a_run_with_no_tick_left_still_has_its_verdict(qfleet, browser):
    qfleet("run", "studio", *QUICK, *sets({"duration": 2}), "--checkpoint=saved")
    qfleet("resume", "saved", "--html=resumed.html")
    browser.open(qfleet.folder / "resumed.html")
    verdict = r"No collisions\. Least gap .* No tick was run after the checkpoint\."
    assert re.fullmatch(verdict, browser.text(".verdict"))
    assert not browser.run("return document.querySelector('.scene').checkVisibility()")


def test_the_live_page_follows_a_recovery_and_the_reports_tell_of_it(qfleet, browser):
    served = Served(qfleet, "--checkpoint=saved", "--checkpoint-every=1", "--workers=2")
    browser.open(served.url)
    wait_for(lambda: "Checkpoints go to saved." in browser.text("header"))
    wait_for(lambda: list((qfleet.folder / "saved").glob("*.qfc")))
    os.kill(served.fleet.pids("worker")[0], signal.SIGKILL)
    wait_for(lambda: "after the run last recovered" in browser.text())
    start = float(re.search(r"The replay begins at ([\d.]+) s", browser.text())[1])
    assert 1 <= start <= browser.time()
    run = served.fleet.interrupt()["run"]
    wait_for(lambda: "interrupted" in browser.text("h1"))
    # A request can cross the end of a monitor.
    assert all(".json" in row["message"] for row in browser.complaints())
    (recovery,), (page,) = run["recoveries"], served.fleet.out.glob("*.html")
    browser.open(page)
    told = rf"{run['checkpoints']['saved']} checkpoints saved in saved; .* KiB.* from 1 fault\."
    text = " ".join(page.with_suffix(".txt").read_text().split())
    assert re.search(told, browser.text("header")) and re.search(told, text)
    cause = re.escape(recovery["cause"])
    assert re.search(rf"Recoveries.*cost.*s{cause}", browser.text("details"))
    assert re.search(rf"cost cause {recovery['tick']} {round(start * 20)} 1 .*s {cause}", text)
