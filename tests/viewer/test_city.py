"""The page of a city, in a browser, against the recording of the same run."""

import collections
import csv
import itertools
import json
import math
import random
import re
import statistics
from xml.sax.saxutils import quoteattr

import pytest
from browser import HOSTILE
from conftest import only_with_all, wait_for, with_all
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from test_live import Served

REPLAY = "new CityData(JSON.parse(document.getElementById('document').textContent).page_data)"
BLOCK, LIMIT, TICK, LOOK = 120, 12, 0.1, 16
INK, BAD = "1b2028", "c24a00"
STEPS = {"e": (1, 0), "n": (0, 1)}


def edge(name, start, end, shapes, length):
    lanes = "".join(
        f'<lane id={quoteattr(f"{name}_{number}")} index="{number}" speed="{LIMIT}" '
        f'length="{length}" shape="{" ".join(f"{x:.2f},{y:.2f}" for x, y in shape)}"/>'
        for number, shape in enumerate(shapes)
    )
    return f'<edge id={quoteattr(name)} from="{start}" to="{end}">{lanes}</edge>'


def dead_end(name, x, y):
    return f'<junction id="{name}" type="dead_end" x="{x}" y="{y}" incLanes=""/>'


def grid(size, closed=None):
    """One-way streets of two lanes, to the east and north. At `closed`, the lights stay red."""
    edges, junctions, links = [], [], []
    for i, j in itertools.product(range(size), repeat=2):
        x, y = i * BLOCK, j * BLOCK
        ins = {w: f"{w}{i - a}.{j - b}" for w, (a, b) in STEPS.items() if min(i - a, j - b) >= 0}
        outs = {w: f"{w}{i}.{j}" for w, (a, b) in STEPS.items() if max(i + a, j + b) < size}
        for way, name in outs.items():
            a, b = STEPS[way]
            shapes = [
                [(x + a * s + b * right, y + b * s - a * right) for s in (10, BLOCK - 10)]
                for right in (1.6, -1.6)
            ]
            edges.append(edge(name, f"{i}.{j}", f"{i + a}.{j + b}", shapes, BLOCK - 20))
        own = [
            (way, lane, out)
            for way, lane, out in itertools.product(ins, (0, 1), outs)
            if out == way or lane == (out == "n")
        ]
        if not own:
            junctions.append(dead_end(f"{i}.{j}", x, y))
            continue
        phases = "".join(
            f'<phase duration="{seconds}" state="'
            + "".join(lit if way == turn and (i, j) != closed else "r" for way, _, _ in own)
            + '"/>'
            for turn, (seconds, lit) in itertools.product(STEPS, [(14, "G"), (4, "y")])
        )
        lanes = " ".join(f"{name}_{lane}" for name in ins.values() for lane in (0, 1))
        junctions += [
            f'<tlLogic id="{i}.{j}" type="static" programID="0">{phases}</tlLogic>',
            f'<junction id="{i}.{j}" type="traffic_light" x="{x}" y="{y}" incLanes="{lanes}">',
            *[f'<request index="{k}" response="{"0" * len(own)}"/>' for k in range(len(own))],
            "</junction>",
        ]
        links += [
            f'<connection from="{ins[way]}" to="{outs[out]}" fromLane="{lane}" toLane="{lane}" '
            f'tl="{i}.{j}" linkIndex="{k}" state="O"/>'
            for k, (way, lane, out) in enumerate(own)
        ]
    return edges + junctions + links


def grid_trips(size, count):
    """Each second, one from the south-west corner or near it, by random turns."""
    draw, trips = random.Random(1), ['<vType id="bus" length="12" width="2.5"/>']
    for trip in range(count):
        (i, j), route = draw.choice([(0, 0), (0, 1), (1, 0), (0, 2)]), []
        while ways := [w for w, (a, b) in STEPS.items() if max(i + a, j + b) < size]:
            way = draw.choice(ways)
            route.append(f"{way}{i}.{j}")
            i, j = i + STEPS[way][0], j + STEPS[way][1]
        kind = ' type="bus"' * (trip % 7 == 3)
        way = f'<route edges="{" ".join(route)}"/>'
        trips.append(f'<vehicle id="{trip}" depart="{trip}"{kind}>{way}</vehicle>')
    return trips


def streets(count, length, corners, cars):
    """A square of winding streets that do not meet, each with so many cars on it from the start."""
    draw, side, network, trips = random.Random(2), math.isqrt(count) + 1, [], []
    for street in range(count):
        x, y = street % side * length, street // side * 20
        shape = [(x + length * k / (corners - 1), y + draw.uniform(0, 9)) for k in range(corners)]
        network.append(edge(f"s{street}", f"a{street}", f"b{street}", [shape], length))
        network += [dead_end(f"a{street}", x, y), dead_end(f"b{street}", x + length, y)]
        trips += [
            f'<vehicle id="{street}.{car}" depart="0" departPos="{10 + 10 * car}">'
            f'<route edges="s{street}"/></vehicle>'
            for car in range(cars(street))
        ]
    return network, trips


def city_write(qfleet, network, trips):
    qfleet.write("city.net.xml", "\n".join(["<net>", *network, "</net>"]))
    qfleet.write("city.rou.xml", "\n".join(["<routes>", *trips, "</routes>"]))
    return qfleet.write("city.yaml", "network: {file: city.net.xml, demand: [city.rou.xml]}")


def city_open(qfleet, browser, settings, *arguments):
    report = qfleet.simulate(settings, "--html=city.html", *arguments, scenario="city.yaml")
    browser.open(qfleet.folder / "city.html")
    return report


def recorded(qfleet):
    """By tick and then by car."""
    ticks = collections.defaultdict(dict)
    with open(qfleet.folder / "cars.csv") as file:
        for row in csv.DictReader(file):
            ticks[round(float(row["t"]) / TICK)][int(row["vehicle"])] = row
    return ticks


def frames_of(browser):
    script = """return replay.frames.map((frame) => ({ ...frame, carsAt: 0,
        meanSpeed: frame.meanSpeed || 0,
        roads: replay.map.roads.map((road) => replay.traffic(frame, road)),
        cars: replay.poses(frame.t).map(({ car, x, y }) =>
          [car.id, x, y, car.lengthM, car.widthM, car.isEquipped]).sort() }));"""
    return browser.run(f"const replay = {REPLAY}; {script}")


class Scene:
    """The canvas, as it shows all of a map that lies between two corners."""

    def __init__(self, browser, low, high):
        self.browser, self.canvas = browser, browser.driver.find_element(By.CLASS_NAME, "scene")
        browser.run("arguments[0].scrollIntoView({ block: 'center' })", self.canvas)
        self.width, self.height = self.canvas.size["width"], self.canvas.size["height"]
        self.middle = [(a + b) / 2 for a, b in zip(low, high, strict=True)]
        spans = zip((self.width, self.height), low, high, strict=True)
        self.scale = min((pixels - 56) / (b - a + 6.4) for pixels, a, b in spans)

    def offset(self, x, y):
        return round((x - self.middle[0]) * self.scale), round((self.middle[1] - y) * self.scale)

    def colour(self, x, y):
        right, down = self.offset(x, y)
        script = "return [...arguments[0].getContext('2d').getImageData(...arguments[1]).data]"
        place = [self.width // 2 + right, self.height // 2 + down, 1, 1]
        return self.browser.run(script, self.canvas, place)[:3]

    def point_at(self, x, y):
        actions = ActionChains(self.browser.driver, duration=0)
        return actions.move_to_element_with_offset(self.canvas, *self.offset(x, y))


def legend_of(browser):
    script = """return [...document.querySelectorAll(".scene + div .swatch")]
        .map((swatch) => [swatch.parentNode.textContent, swatch.style.background])"""
    return {label: [*map(int, re.findall(r"\d+", rgb))] for label, rgb in browser.run(script)}


def grid_scene(browser, size):
    return Scene(browser, (-1.6, -1.6), [(size - 1) * BLOCK + 1.6] * 2)


def test_roads_and_cars_are_those_of_the_recording(qfleet, browser):
    city_write(qfleet, grid(4), grid_trips(4, 40))
    city_open(qfleet, browser, {"duration": 70, "network.equipped.share": 0.4}, "--record=cars.csv")
    ticks, frames = recorded(qfleet), frames_of(browser)
    script = "return new TextDecoder().decode(bytesRead(%s.scene.road_ids)).split('\\0')"
    ids = browser.run(script % REPLAY)
    assert [round(frame["t"] / TICK) for frame in frames] == list(range(0, 700, LOOK))
    for frame in frames[1:]:
        tick = round(frame["t"] / TICK)  # a frame lacks the cars that enter in its own tick
        rows = {car: row for car, row in ticks[tick].items() if car in ticks[tick - 1]}
        speeds = collections.defaultdict(list)
        for row in rows.values():
            speeds[row["edge"] if float(row["pos"]) <= BLOCK - 20 else ""] += [float(row["speed"])]
        assert frame["onRoad"] == len(rows) == len(frame["cars"])
        mean = statistics.mean(float(row["speed"]) for row in rows.values())
        assert frame["meanSpeed"] == pytest.approx(mean, abs=0.01)
        for name, road in zip(ids, frame["roads"], strict=False):
            assert road["cars"] == len(speeds[name])
            assert road["share"] == pytest.approx(
                statistics.mean(speeds[name] or [0]) / LIMIT, abs=0.006
            )
        for car, x, y, length, width, is_equipped in frame["cars"]:
            row = {key: float(rows[car][key]) for key in ("x", "y", "length", "width", "equipped")}
            assert math.dist((x, y), (row["x"], row["y"])) < 0.5
            assert (length, width, is_equipped) == (row["length"], row["width"], row["equipped"])
    assert {car[3::2] == [12, True] for car in frames[25]["cars"]} == {True, False}
    assert "Equipped cars are hollow" in browser.text()
    assert set(browser.charts()) >= {"Mean speed of the cars over time"}

    between = range(LOOK // 2, 680, LOOK)
    script = (
        "return arguments[0].map((t) => replay.poses(t).map(({ car, x, y }) => [car.id, x, y]))"
    )
    poses = browser.run(f"const replay = {REPLAY}; {script}", [tick * TICK for tick in between])
    errors = [
        math.dist(place, (float(ticks[tick][car]["x"]), float(ticks[tick][car]["y"])))
        for tick, own in zip(between, poses, strict=True)
        for car, *place in own
    ]
    assert len(errors) > 500 and statistics.median(errors) < 0.2 and max(errors) < 4


@pytest.mark.parametrize(("last", "looks"), [(39, 1), with_all(1700, 2)])
def test_any_workers_make_one_replay_of_a_run_that_ends_by_itself(qfleet, browser, last, looks):
    trips = grid_trips(4, 40)
    trips[-1] = trips[-1].replace('depart="39"', f'depart="{last}"')
    city_write(qfleet, grid(4), trips)
    report = city_open(qfleet, browser, {"v2v.rate": 10})
    alone = frames_of(browser)
    assert alone[1]["t"] == pytest.approx(looks * LOOK * TICK)
    assert alone[-1]["t"] == pytest.approx(report["run"]["simulated_s"])
    city_open(qfleet, browser, {"v2v.rate": 10}, "--workers=3")
    assert frames_of(browser) == alone

    browser.scrub(0)
    Select(browser.driver.find_element(By.CSS_SELECTOR, "[aria-label=Colours]")).select_by_index(1)
    scene, legend = grid_scene(browser, 4), legend_of(browser)
    shown = [scene.colour(BLOCK * i + 30, BLOCK * j) for i in range(3) for j in range(4)]
    assert len(legend) == 3
    assert all(any(math.dist(own, other) < 30 for own in shown) for other in legend.values())


@pytest.mark.parametrize("theme", ["light", with_all("dark")])
def test_roads_have_the_colours_of_the_legend(qfleet, browser, theme):
    flow = '<flow id="{0}" end="60" period="{1}" departSpeed="max"><route edges="{0} {2}"/></flow>'
    network = [line.replace("e0.1", quoteattr(HOSTILE)[1:-1]) for line in grid(2, closed=(1, 0))]
    free = f'<vehicle id="v" depart="97" departSpeed="max"><route edges={quoteattr(HOSTILE)}/>'
    city_write(qfleet, network, [flow.format("e0.0", 20, "n1.0"), free + "</vehicle>"])
    features = [{"name": "prefers-color-scheme", "value": theme}]
    browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    try:
        city_open(qfleet, browser, {"duration": 110})
        scene, legend = grid_scene(browser, 2), legend_of(browser)
        jammed, flowing, empty = (20, -1.6), (90, BLOCK + 1.6), (1.6, 40)
        browser.scrub(99.2)
        assert scene.colour(*jammed) == legend["under 20%"]
        assert scene.colour(*flowing) == legend["80% and over"]
        assert scene.colour(*empty) == legend["no cars"]
        scene.point_at(*jammed).perform()
        assert browser.text(".tip").startswith("e0.03 cars at 0.0\xa0m/s, 0% of the limit")
        scene.point_at(*flowing).click().perform()
        assert browser.text(".tip").startswith(HOSTILE + "1 car at ")
        browser.scrub(0)
        assert scene.colour(*jammed) == legend["no cars"] and "No cars" in browser.text(".tip")
    finally:
        browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


def test_the_view_pans_and_zooms(qfleet, browser):
    car = '<vehicle id="v" depart="0" departPos="70"><route edges="e0.1"/></vehicle>'
    city_write(qfleet, grid(3), [car])
    city_open(qfleet, browser, {"duration": 2})
    scene = grid_scene(browser, 3)
    middle = complex(scene.width - 1, scene.height - 1) / 2

    def car_offset():
        browser.driver.execute_async_script("requestAnimationFrame(arguments[0])")
        return complex(*browser.car_pixel(INK)) - middle

    def moves_to(offset, action):
        action()
        assert abs(car_offset() - offset) < 3
        browser.click("Whole city")
        assert car_offset() == whole

    def pinch():
        box = "const box = arguments[0].getBoundingClientRect(); return [box.x, box.y]"
        corner = complex(*browser.run(box, scene.canvas)) + middle
        for kind, reach in [("Start", 50), ("Move", 75), ("Move", 100), ("End", 0)]:
            ends = [corner + side * reach for side in (-1, 1) if reach]
            points = [{"x": end.real, "y": end.imag, "id": i} for i, end in enumerate(ends)]
            event = {"type": f"touch{kind}", "touchPoints": points}
            browser.driver.execute_cdp_cmd("Input.dispatchTouchEvent", event)

    whole, centre = car_offset(), (BLOCK, BLOCK)
    wheel = ActionChains(browser.driver).scroll_from_origin(
        ScrollOrigin.from_element(scene.canvas, 100, 0), 0, -50
    )
    drag = scene.point_at(*centre).click_and_hold().move_by_offset(90, -40).release()
    moves_to(whole + complex(90, -40), drag.perform)
    moves_to(100 + (whole - 100) * 2**0.5, wheel.perform)
    moves_to(2 * whole, lambda: browser.click("+"))
    moves_to(2 * whole, lambda: scene.canvas.send_keys("++-"))
    moves_to(whole + scene.height / 6, lambda: scene.canvas.send_keys(Keys.LEFT))
    moves_to(whole, lambda: scene.canvas.send_keys("+", Keys.UP, "0"))
    moves_to(2 * whole, pinch)


def test_a_button_goes_to_each_collision_and_gridlock(qfleet, browser):
    """The cars of a city do not collide, so the page is given a report in which they do."""
    city_write(qfleet, grid(4), grid_trips(4, 5))
    city_open(qfleet, browser, {"duration": 20}, "--record=cars.csv")
    page = (qfleet.folder / "city.html").read_text()
    for key, row in [
        ("contacts", {"vehicle": 2, "other": 99, "t_s": 8.7}),
        ("gridlocks", {"vehicle_count": 7, "x": 300, "y": 60, "t_s": 3}),
    ]:
        page = page.replace(f'"{key}":[]', f'"{key}":{json.dumps([row | {"world": 0}])}')
    browser.open(qfleet.write("changed.html", page))
    scene, car = grid_scene(browser, 4), recorded(qfleet)[87][2]
    browser.scrub(19)
    assert bytes(scene.colour(float(car["x"]), float(car["y"]))).hex() == BAD
    assert any(bytes(scene.colour(325 + m, 60)).hex() == BAD for m in (-0.7, 0, 0.7))
    for text, time in [("Gridlock of 7 cars", 3), ("Collision of cars 99 and 2", 8.7)]:
        browser.click(f"{text} at {time:.2f} s")
        browser.driver.execute_async_script("requestAnimationFrame(arguments[0])")
        assert browser.time() == time
        assert math.dist(browser.car_pixel(BAD), (scene.width / 2, scene.height / 2)) < 10


def test_the_live_page_follows_a_city(qfleet, browser):
    scenario = city_write(qfleet, grid(4), grid_trips(4, 400))
    served = Served(qfleet, "--workers=2", scenario=scenario)
    browser.open(served.url)
    wait_for(lambda: browser.text("output") and browser.time() > 1.6 and browser.car_pixel(INK))
    served.fleet.interrupt()
    wait_for(lambda: "interrupted" in browser.text("h1"))
    assert all("live.json" in row["message"] for row in browser.complaints())


@only_with_all
def test_cars_that_do_not_fit_are_left_out_alike_by_any_workers(qfleet, browser):
    city_write(qfleet, *streets(150, 1000, 2, lambda street: 90))
    script = f"""const replay = {REPLAY}, frame = replay.frames[2];
        return [frame.onRoad, frame.thinning, [...replay.cars(frame).keys()].sort()]"""
    seen = []
    for workers in (1, 2):
        city_open(qfleet, browser, {"duration": 0, "v2v.rate": 5}, f"--workers={workers}")
        seen.append(browser.run(script))
    on_road, thinning, cars = seen[0]
    assert seen[0] == seen[1] and thinning > 0
    assert len(cars) == pytest.approx(on_road / 2**thinning, rel=0.01)
    assert f"only one car in {2**thinning}," in browser.text()


@only_with_all
@pytest.mark.parametrize(
    ("count", "corners", "cars", "note"),
    [(50_000, 40, 5, "only one car in"), with_all(210_000, 2, 0, "leaves out 10,000 minor roads")],
)
def test_the_page_of_a_huge_city_stays_under_20_mb(qfleet, browser, count, corners, cars, note):
    city_write(qfleet, *streets(count, 1500, corners, lambda street: cars or street < 100))
    report = city_open(qfleet, browser, {"duration": 0, "v2v.rate": 5})
    assert report["metrics"]["traffic.arrived"] == (count * cars or 100)
    assert (qfleet.folder / "city.html").stat().st_size < 20e6
    assert note in browser.text()
