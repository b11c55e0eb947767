"""The page of a network, in a browser, against the recording of the same run."""

import csv
import itertools
import json
import math
import re

import pytest
from conftest import ROOT, only_with_all, output_of, wait_for
from test_live import Served

TRAFFIC = "studio-traffic"
REPLAY = "new TrafficData(JSON.parse(document.getElementById('document').textContent).page_data)"
LENGTH, WIDTH, TICK = 0.425, 0.192, 0.05
RED, GREEN, BAD, FIRST_CAR = "e3122c", "00b050", "c24a00", "0072b2"
COMING_AND_GOING = [
    {"nodes": [10, 2, 4, 14], "vehicles": 3, "depart": 1.3, "every": 3.1, "speed": 0.8},
    {"roam": True, "vehicles": 3},
]


def open_page(qfleet, browser):
    pages = (qfleet.folder / "logs").glob("performance_report_*.html")
    page = max(pages, key=lambda path: path.stat().st_mtime_ns)
    browser.open(page)
    return page


def poses_at(browser, times):
    """By time and then by car."""
    script = "return arguments[0].map((t) => replay.cars.map((_, car) => replay.pose(car, t)))"
    return browser.run(f"const replay = {REPLAY}; {script}", times)


def errors_against(browser, cars, ticks):
    """Of place and of heading. A car must be in the replay just when it is in the recording."""
    rows = [{round(row["t"] / TICK): row for row in own} for own in cars]
    places, headings = [], []
    for tick, poses in zip(ticks, poses_at(browser, [tick * TICK for tick in ticks]), strict=True):
        assert [pose is not None for pose in poses] == [tick in own for own in rows], tick
        for pose, row in [(p, own[tick]) for p, own in zip(poses, rows, strict=True) if p]:
            places.append(math.dist((pose["x"], pose["y"]), (row["x"], row["y"])))
            headings.append(abs(math.remainder(pose["heading"] - row["heading"], math.tau)))
    return places, headings


def grid_map(size, block):
    """Two-way streets with the Studio's lanes and bends, which cross at size x size junctions."""
    half, side, nodes, edges = 1.0, 0.135, {}, []
    steps = [(1, 0), (0, 1), (-1, 0), (0, -1)]

    def node(i, j, way, ahead):
        dx, dy = steps[way]
        pose = (i * block + ahead * dx + side * dy, j * block + ahead * dy - side * dx, 90 * way)
        return nodes.setdefault(pose, len(nodes))

    def leads_on(i, j, way):
        return 0 <= i + steps[way][0] < size and 0 <= j + steps[way][1] < size

    for i, j, way in itertools.product(range(size), range(size), range(4)):
        if not leads_on(i, j, way):
            continue
        leaving = node(i, j, way, half)
        edges.append([leaving, node(i + steps[way][0], j + steps[way][1], way, -half)])
        for turn, radius in ((0, []), (1, [0.89]), (-1, [0.62])):
            if leads_on(i, j, (way - turn + 2) % 4):
                edges.append([node(i, j, (way - turn) % 4, -half), leaving, *radius])
    lines = [f"  {number}: {list(pose)}" for pose, number in nodes.items()]
    return "\n".join(["nodes:", *lines, "edges:", *[f"  - {edge}" for edge in edges], ""])


@pytest.mark.parametrize(
    ("settings", "arguments"),
    [
        ({}, ["--workers=4"]),
        ({"worlds": 70}, []),  # many ticks a launch
        ({"worlds": 2, "sensors.fix_noise": 0.02}, ["--workers=3"]),
        pytest.param({"worlds": 33}, ["--backend=opencl"], marks=only_with_all),  # as on a GPU
    ],
)
def test_cars_are_where_and_when_the_recording_has_them(qfleet, browser, settings, arguments):
    settings = settings | {"duration": 25, "traffic": COMING_AND_GOING}
    report, cars = qfleet.record(settings, "--out=recorded", scenario=TRAFFIC)
    assert cars[0][0]["t"] > 1 and cars[0][-1]["t"] < 24 and report["metrics"]["traffic.arrived"]
    if "--backend=opencl" in arguments:
        mock = qfleet.compile_library("mock.so", (ROOT / "tests/data/mock_driver.c").read_text())
        qfleet.env |= {"LD_PRELOAD": str(mock), "MOCK_GPUS": "0"}
    qfleet.simulate(settings, *arguments, scenario=TRAFFIC)
    open_page(qfleet, browser)
    places, headings = errors_against(browser, cars, range(500))
    assert max(places) < 1e-4 and max(headings) < 1e-3
    on_road, standing, _ = browser.charts()["Cars on the road, standing and arrived over time"]
    ticks = [[r for own in cars for r in own if round(r["t"] / TICK) == k] for k in range(500)]
    assert [count for _, count in on_road] == [len(rows) for rows in ticks]
    stood = [sum(row["speed"] < 0.024 * LENGTH for row in rows) for rows in ticks]
    assert [count for _, count in standing] == pytest.approx(stood, abs=1) and any(stood)


def test_between_distant_frames_cars_keep_to_their_roads(qfleet, browser):
    settings = {"duration": 1700, "traffic": COMING_AND_GOING}
    qfleet.simulate(settings, scenario=TRAFFIC)
    _, cars = qfleet.record(settings | {"duration": 100}, "--out=recorded", scenario=TRAFFIC)
    open_page(qfleet, browser)
    assert "a frame each 3.2\u00a0s" in browser.text()
    places, _ = errors_against(browser, cars, range(1000))
    assert sum(places) / len(places) < 0.03
    # A chord between two frames would miss a bend by 0.3 m.
    for poses in poses_at(browser, [0.8 + 1.6 * k for k in range(55)]):
        for pose, rows in [each for each in zip(poses, cars, strict=True) if each[0]]:
            off = min(math.dist((pose["x"], pose["y"]), (row["x"], row["y"])) for row in rows)
            assert off < WIDTH / 2


def test_lights_have_the_colours_that_the_cars_obeyed(qfleet, browser):
    lights = {"network.rule": "lights", "network.green": 5, "network.amber": 1.5}
    grid = {"network.map": str(qfleet.write("grid.yaml", grid_map(3, 4.0))), "duration": 120}
    _, cars = qfleet.record(lights | grid, scenario=TRAFFIC)
    open_page(qfleet, browser)
    script = f"""const replay = {REPLAY}; return replay.map.lights.map((line) => [line.x, line.y,
        line.heading, Array.from({{ length: 2400 }}, (_, k) => replay.light(line, k * 0.05))])"""
    crossed, waited = [], []
    for x, y, heading, colours in browser.run(script):
        spells = [(colour, len(list(ticks))) for colour, ticks in itertools.groupby(colours)]
        assert {spell for spell in spells[:-1] if spell[0] != "red"} == {
            ("green", 100),
            ("amber", 30),
        }
        for before, row in itertools.chain(*map(itertools.pairwise, cars)):
            ahead = [
                (at["x"] - x) * math.cos(heading) + (at["y"] - y) * math.sin(heading) + LENGTH / 2
                for at in (before, row)
            ]
            is_there = math.dist((row["x"], row["y"]), (x, y)) < LENGTH / 2 + 0.06
            if is_there and math.cos(row["heading"] - heading) > 0.8:
                colour = colours[round(row["t"] / TICK)]
                crossed += [colour] * (ahead[0] < -0.01 <= ahead[1])
                waited += [colour] * (row["speed"] < 0.01 and ahead[1] < 0)
    assert len(crossed) > 20 and "red" not in crossed
    assert waited.count("red") > len(waited) / 2
    seen = []
    for time in (1, 7.5):
        browser.scrub(time)
        seen.append((browser.car_pixel(RED), browser.car_pixel(GREEN)))
    assert all(seen[0] + seen[1]) and seen[0][0] != seen[1][0] and seen[0][1] != seen[1][1]
    assert re.search(r"\d junctions: lights", browser.text(".legend"))


def test_a_car_that_a_program_drives_off_the_map_is_shown_there(qfleet, browser):
    program = """
        traffic = [{"nodes": [10, 2, 4]}, {"roam": True}]
        arguments = ["--backend=native", "--record=cars.csv", "--out=logs"]
        settings = {"duration": 60, "traffic": traffic}
        with qfleet.start("studio-traffic", settings, cars=[0], fast=True,
                          arguments=arguments) as fleet:
            while fleet.step():
                fleet.cars[0].accelerate(3 * (0.4 - fleet.cars[0].speed), -0.06)
    """
    output_of(qfleet.script(program))
    with open(qfleet.folder / "cars.csv") as file:
        rows = [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(file)]
    cars = [[row for row in rows if row["vehicle"] == car] for car in (0, 1)]
    farthest = min(cars[0], key=lambda row: row["y"])
    assert farthest["y"] < -5
    open_page(qfleet, browser)
    places, headings = errors_against(browser, cars, range(1200))
    assert max(places) < 0.005 and max(headings) < 0.02
    browser.scrub(farthest["t"])
    assert browser.car_pixel(FIRST_CAR)


def test_only_cars_in_a_platoon_are_joined(qfleet, browser):
    outage = {"from": 1, "to": 2, "start": 4, "end": 8}
    traffic = [{"nodes": [10, 2, 4, 14, 20, 22, 10], "vehicles": 3}]
    radio = {"v2v.range": 3, "v2v.outages": [outage], "followers.controller": "ploeg"}
    linked = []
    for settings in ({}, radio):
        qfleet.simulate(settings | {"duration": 8, "traffic": traffic}, scenario=TRAFFIC)
        open_page(qfleet, browser)
        linked += [[pose["predecessor"] for pose in poses] for poses in poses_at(browser, [3, 6])]
    assert linked == [[-1, -1, -1], [-1, -1, -1], [-1, 0, 1], [-1, 0, -1]]


def test_a_collision_is_marked_between_its_cars(qfleet, browser):
    report, cars = qfleet.record(
        {"network.rule": "none", "traffic.0.vehicles": 20}, scenario=TRAFFIC
    )
    open_page(qfleet, browser)
    contact = report["contacts"][0]
    star, *_ = browser.run(f"return {REPLAY}.contacts(arguments[0])", report["contacts"])
    for car in (contact["vehicle"], contact["other"]):
        row = cars[car][round(contact["t_s"] / TICK)]
        assert math.dist((star["x"], star["y"]), (row["x"], row["y"])) < 0.6 * LENGTH
    assert not browser.car_pixel(BAD)
    browser.click("Collision of cars {other} and {vehicle} at {t_s:.2f} s".format(**contact))
    assert browser.car_pixel(BAD)


def test_a_gridlock_is_marked_and_listed(qfleet, browser):
    # The roundabout is too short for the gaps that they want.
    ring = {"traffic": [{"nodes": [16, 17, 16], "vehicles": 5}], "fleet.initial_gap": 0.3}
    report = qfleet.simulate(ring | {"followers.standstill": 1, "duration": 30}, scenario=TRAFFIC)
    page = open_page(qfleet, browser)
    (gridlock,) = report["gridlocks"]
    names = ", ".join(map(str, gridlock["vehicles"]))
    assert "GRIDLOCK" in browser.text(".verdict.bad") and "a network of" in browser.text("header")
    assert "Gridlocks1" in browser.text(".figures") and "Gap error" not in browser.text("h3")
    assert re.search(f"The earliest gridlocks.*{names}", browser.text("details"))
    assert re.search(f"The earliest gridlocks\n.*\n.*{names}", page.with_suffix(".txt").read_text())
    browser.scrub(20)
    assert math.dist(browser.car_pixel(BAD), browser.car_pixel(FIRST_CAR)) < 120
    browser.click(f"Gridlock of 5 cars at {gridlock['t_s']:.2f} s")
    assert browser.time() == pytest.approx(gridlock["t_s"], abs=0.01)


def test_the_view_follows_a_car_and_zooms(qfleet, browser):
    qfleet.simulate({"duration": 10, "traffic.0.vehicles": 2}, scenario=TRAFFIC)
    open_page(qfleet, browser)
    middle = browser.run(
        "const scene = document.querySelector('.scene'); return [scene.width / 2, scene.height / 2]"
    )
    before = browser.car_pixel(FIRST_CAR)
    browser.click("\u2212")
    halfway = [(a + b) / 2 for a, b in zip(before, middle, strict=True)]
    assert browser.car_pixel(FIRST_CAR) == pytest.approx(halfway, abs=3)
    browser.click("Follow car 0")
    for time in (2, 9):
        browser.scrub(time)
        assert browser.car_pixel(FIRST_CAR) == pytest.approx(middle, abs=3)
    browser.click("Whole map")
    browser.scrub(0)
    assert browser.car_pixel(FIRST_CAR) == before


def test_two_thousand_cars_on_a_grid_fit_in_a_page(qfleet, browser):
    qfleet.write("grid.yaml", grid_map(11, 8.0))
    scenario = """{duration: 25.6, control_rate: 40, v2v: {rate: 10, topology: none},
        network: {map: grid.yaml, rule: lights}, traffic: [{roam: true, vehicles: 2010}]}"""
    late = {"traffic.0.depart": 23.5}  # which is quick, and makes as many frames
    _, cars = qfleet.record(late, "--workers=2", scenario=qfleet.write("city.yaml", scenario))
    page = open_page(qfleet, browser)
    assert 16e6 < page.stat().st_size < 20e6  # with nearly all the frames that there is room for
    assert "The first 2,000 of 2,010 cars" in browser.text() and "Thinned" not in browser.text()
    assert "117 junctions: lights" in browser.text(".legend")
    (poses,) = poses_at(browser, [25.4])
    for pose, rows in zip(poses, cars[:2000], strict=True):
        (row,) = [row for row in rows if round(row["t"], 3) == 25.4]
        assert math.dist((pose["x"], pose["y"]), (row["x"], row["y"])) < 1e-4


def test_the_live_page_the_metrics_and_the_monitor_show_traffic(qfleet, browser):
    served = Served(qfleet, "--workers=2", "--set=traffic.0.vehicles=3", scenario=TRAFFIC)
    browser.open(served.url)
    wait_for(lambda: browser.text("output") and browser.time() > 1)
    moved = browser.car_pixel(FIRST_CAR)
    browser.click("Pause")
    browser.scrub(0)
    assert moved and browser.car_pixel(FIRST_CAR) not in (0, moved)
    metrics = served.metrics()
    assert metrics["qfleet_traffic_departed_total"] == 3 and not metrics["qfleet_traffic_gridlocks"]
    assert 0 < metrics["qfleet_traffic_mean_speed_meters_per_second"] <= 0.4
    assert "; 3 on the road, 0 arrived, mean speed" in qfleet("monitor", "realtime", "0.01").stdout
    assert not browser.complaints()
    served.fleet.interrupt()
    wait_for(lambda: "interrupted" in browser.text("h1"))
    assert all("live.json" in row["message"] for row in browser.complaints())


def test_only_a_networks_sweep_has_the_traffic(qfleet, browser):
    sweep = ["sweep", "--backend=native", "--set=duration=20", "--html=sweep.html"]
    assert "traffic" not in qfleet(*sweep, "studio", "--vary=v2v.loss=0,0.5").stdout
    table = qfleet(*sweep, TRAFFIC, "--vary=traffic.0.speed=0.2,0.5").stdout
    speeds = [float(row["traffic.mean_speed_mps"]) for row in csv.DictReader(table.splitlines())]
    browser.open(qfleet.folder / "sweep.html")
    (curve,) = browser.charts()["traffic.mean_speed_mps over traffic.0.speed"]
    assert curve == [pytest.approx(point) for point in zip((0.2, 0.5), speeds, strict=True)]
    assert browser.text("h3").split()[:2] == ["collision_probability", "traffic.mean_speed_mps"]


def test_a_comparison_fails_on_slower_traffic(qfleet, browser):
    for speed in (0.4, 0.2):
        qfleet.simulate({"traffic.0.speed": speed}, f"--out={speed}", scenario=TRAFFIC)
    arguments = ["compare", "0.4", "0.2", "--html=c.html", "--json"]
    row = json.loads(qfleet(*arguments, status=1).stdout)["metrics"]["traffic.mean_speed_mps"]
    assert row["verdict"] == "worse"
    browser.open(qfleet.folder / "c.html")
    assert "traffic.mean_speed_mps of every run" in browser.charts()


def test_advice_names_no_key_that_a_network_refuses(qfleet):
    report = qfleet.simulate({"worlds": 300, "duration": 100}, scenario=TRAFFIC)
    advice = {row["kind"]: row["advice"] for row in report["bottlenecks"]}["compute_bound"]
    assert "groups of traffic" in advice and "fleet.vehicles" not in advice


def test_lights_that_a_program_sets_are_shown_to_the_tick(qfleet, browser):
    qfleet.write("grid.yaml", grid_map(3, 4.0))
    program = """
        import os
        settings = {"duration": 120, "network.rule": "lights", "network.green": 1000,
                    "network.map": os.path.abspath("grid.yaml")}
        arguments = ["--backend=native", "--workers=2", "--out=logs"]
        with qfleet.start("studio-traffic", settings, fast=True, arguments=arguments) as fleet:
            count = len(fleet.junctions[1].approaches)
            while fleet.step():
                if round(fleet.time * 100) == 1000:
                    fleet.set_lights(1, ["amber"] * count)
                if round(fleet.time * 100) == 1105:
                    fleet.release_lights(1)
    """
    output_of(qfleet.script(program))
    open_page(qfleet, browser)
    script = f"""const replay = {REPLAY}; return replay.map.lights.map((light) => [
        light.junction === replay.map.junctions[1],
        [...Array(2400).keys()].filter((tick) => replay.light(light, tick * 0.05) === "amber")])"""
    lights = browser.run(script)
    assert "a frame each 200" in browser.text() and any(is_set for is_set, _ in lights)
    for is_set, ticks in lights:
        assert ticks == (list(range(201, 222)) if is_set else [])
