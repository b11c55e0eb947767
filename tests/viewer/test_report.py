"""The report's page, in a browser, against the recording of the same run."""

import math
import os
import signal

import pytest
from browser import HOSTILE
from conftest import PLAIN, wait_for
from ranks import Ranks

LEADER_COLOUR = "0072b2"
REPLAY = "new ReplayData(JSON.parse(document.getElementById('document').textContent).page_data)"


def page_of(folder):
    return max(folder.glob("performance_report_*.html"), key=lambda path: path.stat().st_mtime_ns)


def test_the_page_has_the_verdict_the_charts_and_a_hostile_name_as_text(qfleet, browser):
    report = qfleet.simulate({"name": HOSTILE}, "--workers=5", "--profile=all", scenario="studio")
    browser.open(page_of(qfleet.folder / "logs"))
    assert browser.text("h1") == HOSTILE + "completed"
    assert browser.driver.title == f"{HOSTILE} - qfleet"
    assert browser.text(".verdict").startswith("No collisions. Least gap 0.300 m.")
    assert report["run"]["fingerprint"] in browser.text("header")
    charts = browser.charts()
    for name in ("CPU", "Memory", "Queue depth", "Latency"):
        assert len(charts[name]) == 7 and any(charts[name])
    assert [name for _, name in charts["By kernel"][0]] == [k["name"] for k in report["kernels"]]
    assert "compute" in [name for _, name in charts["A tick's time by phase"][0]]
    assert browser.text(".flame div").startswith("all\n")


def test_scrubbing_and_playing_move_the_cars_and_the_cursors(qfleet, browser):
    _, cars = qfleet.record({}, scenario="studio")
    browser.open(page_of(qfleet.folder / "logs"))
    cursors = "return [...document.querySelectorAll('.cursor')].map((e) => e.offsetLeft)"
    seen = []
    for time in (0, 10, 25):
        browser.scrub(time)
        row = cars[0][20 * time]
        seen.append((browser.car_pixel(LEADER_COLOUR), (row["x"], row["y"]), browser.run(cursors)))
    scales = [math.dist(a[0], seen[0][0]) / math.dist(a[1], seen[0][1]) for a in seen[1:]]
    assert scales[0] > 30 and scales[0] == pytest.approx(scales[1], rel=0.05)
    assert seen[0][2] < seen[1][2] < seen[2][2] and len(set(seen[1][2])) == 1
    browser.click("Play")
    wait_for(lambda: browser.time() > 25.2)


@pytest.mark.parametrize(
    ("settings", "arguments"),
    [
        ({}, ["--workers=3"]),
        ({"worlds": 70, "route.nodes": [10, 2, 4, 14, 20, 22, 10]}, []),  # many ticks a launch
        ({"worlds": 70, "route": {"circle": 3}, "sensors.fix_noise": 0.02}, ["--backend=opencl"]),
        ({"fleet.vehicles": 40, "route": {"straight": 1e6}, "v2v.jitter": 0.1}, ["--workers=3"]),
    ],
)
def test_the_replay_is_the_recording(qfleet, browser, settings, arguments):
    settings = settings | {"duration": 12, "v2v.loss": 0.3}
    _, cars = qfleet.record(settings, "--out=recorded")
    qfleet.simulate(settings, *arguments)
    browser.open(page_of(qfleet.folder / "logs"))
    script = (
        f"const replay = {REPLAY}; return replay.cars.map((frames, car) => frames.map((frame) =>"
    )
    replayed = browser.run(script + "({ ...frame, ...replay.pose(car, frame.t) })))")
    assert len(replayed) == min(len(cars), 32)
    for rows, frames in zip(cars, replayed, strict=False):
        for row, frame in zip(rows, frames, strict=True):
            assert frame["speed"] == pytest.approx([row["speed"]] * 2, abs=1e-6)
            assert frame["error"][0] == pytest.approx(row.get("gap_error"), abs=1e-6)
            assert math.dist((frame["x"], frame["y"]), (row["x"], row["y"])) < 0.01
            assert math.cos(frame["heading"] - row["heading"]) > 0.999


def test_links_show_exactly_the_beacons_that_were_lost(qfleet, browser):
    outage = {"from": 0, "to": 2, "start": 3, "end": 5}
    qfleet.simulate({"duration": 8, "v2v.outages": [outage]})
    browser.open(page_of(qfleet.folder / "logs"))
    script = f"""const replay = {REPLAY}; return replay.cars
        .flatMap((_, car) => replay.scene.senders[car]
        .filter((__, link) => replay.pose(car, arguments[0]).losses[link])
        .map((from) => [from, car]))"""
    assert [browser.run(script, t) for t in (2.97, 3.02, 4.97, 5.02)] == [
        [],
        [[0, 2]],
        [[0, 2]],
        [],
    ]


def test_collisions_are_marked_where_the_report_has_them(qfleet, browser):
    close = {"v2v.loss": 0.9, "followers.headway": 0.1, "worlds": 1}
    report = qfleet.simulate(close, "--world=7", scenario="emergency-braking")
    first = report["contacts"][0]
    browser.open(page_of(qfleet.folder / "logs"))
    assert "COLLISION" in browser.text(".verdict.bad") and "world 7" in browser.text("header")
    browser.run("document.querySelector('button.bad').click()")
    assert browser.time() == pytest.approx(first["t_s"])
    assert len(browser.charts()["Gap error of each car over time"][0]) == len(report["contacts"])


def test_a_long_run_of_a_big_fleet_is_small_and_keeps_its_peaks(qfleet, browser):
    jolt = [[0, 0.4], [500, 0.4], [500.1, 0.2], [500.2, 0.4]]
    settings = {"fleet.vehicles": 100, "route": {"circle": 3000}, "fleet.initial_speed": 0.4}
    settings |= {"duration": 1638.4, "control_rate": 20, "leader.profile": jolt}
    report = qfleet.simulate(settings)
    page = page_of(qfleet.folder / "logs")
    assert page.stat().st_size < 3.5e6  # with the most frames; the rest of 5 MB is for tables
    browser.open(page)
    assert "The first 32 of 100 cars" in browser.text() and "each 1.6\xa0s" in browser.text()
    peaks = browser.run(
        f"return {REPLAY}.cars.map((fs) => greatest(fs.flatMap((f) => f.error.map(Math.abs))))"
    )
    for peak, car in zip(peaks[1:], report["vehicles"][1:], strict=False):
        assert peak == pytest.approx(car["peak_gap_error_m"], abs=1e-6)


def test_a_thinned_replay_starts_at_the_start_and_misses_no_loss(qfleet, browser):
    settings = {"v2v.outages": [{"from": 0, "to": 1, "start": 0, "end": 0.2}], "control_rate": 20}
    _, cars = qfleet.record(settings | {"duration": 205, "fleet.initial_speed": 0.4})
    browser.open(page_of(qfleet.folder / "logs"))
    for tick in (0, 3, 8, 2001, 4099):
        pose, row = browser.run(f"return {REPLAY}.pose(1, {tick / 20})"), cars[1][tick]
        assert math.dist((pose["x"], pose["y"]), (row["x"], row["y"])) < 0.02
        assert pose["losses"][0] == (4 / 8 if tick < 8 else 0)


def test_a_huge_scenario_and_many_processes_stay_out_of_the_page(qfleet, browser):
    profile = [[step / 100, 0.4] for step in range(50000)]
    scenario = qfleet.write("long.yaml", f"leader: {{profile: {profile}}}")
    qfleet.simulate({"fleet.vehicles": 20, "duration": 1}, "--workers=20", scenario=scenario)
    page = page_of(qfleet.folder / "logs")
    assert page.stat().st_size < 500_000
    browser.open(page)
    assert "too large for this page" in browser.text() and len(browser.charts()["CPU"]) == 16


def test_a_cluster_has_the_cars_of_every_host(qfleet, browser):
    ranks = Ranks(qfleet, 3).start("studio", "--fast", "--workers=5")
    ranks.finish()
    browser.open(page_of(ranks.first.out))
    assert browser.run(f"return {REPLAY}.cars.map((frames) => frames.length)") == [600] * 5
    assert "on 3 hosts" in browser.text("header") and "worker 4@2" in browser.text(".legend")


@pytest.mark.parametrize("role", ["worker", "launcher"])
def test_a_failed_run_has_its_page_with_the_replay_so_far(qfleet, browser, role):
    fleet = qfleet.start("studio", "--duration=0", "--backend=native")
    fleet.wait_for_tick(20)
    os.kill(fleet.pids(role)[0], signal.SIGKILL)
    error = fleet.finish(1 if role == "worker" else -9)["run"]["error"]
    browser.open(page_of(fleet.out))
    assert error in browser.text("header .bad") and browser.run(f"return {REPLAY}.end") > 0.9


def test_a_run_that_never_began_has_a_page_too(qfleet, browser):
    fleet = Ranks(qfleet, 2).start_first(PLAIN, "--wait=0.1")
    fleet.finish(69)
    browser.open(page_of(fleet.out))
    assert "did not join" in browser.text("header")


def test_the_page_follows_a_dark_theme(qfleet, browser):
    qfleet.simulate({})
    browser.open(page_of(qfleet.folder / "logs"))
    for theme, ink in [("dark", "#9ba5b3"), ("light", "#5b6573")]:
        feature = {"name": "prefers-color-scheme", "value": theme}
        browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [feature]})
        script = "return Object.values(Chart.instances)[0].scales.x.options.ticks.color"
        wait_for(lambda script=script, ink=ink: browser.run(script) == ink)
