"""Walls on the page, and cars that leave the route, against the scenario's own geometry."""

import csv
import io
import math

import numpy as np
import pytest
from conftest import output_of, wait_for
from PIL import Image
from test_live import Served
from test_report import LEADER_COLOUR, REPLAY, page_of
from test_traffic import BAD

WALL = [0x5B, 0x65, 0x73, 255]
# Records the view in which the walls are drawn, and has them drawn again.
SPY = """const draw = Walls.prototype.draw;
    Walls.prototype.draw = function (pen, view) { window.view = view; draw.call(this, pen, view); };
    Backdrop.prototype.draw = (pen, view, paint) => paint(pen);"""


def page_open(qfleet, browser, view=None):
    browser.open(page_of(qfleet.folder / "logs"))
    browser.run(SPY)
    if view:
        browser.click(view)
    browser.scrub(0)


def pixels_of(browser, x, y):
    return browser.run("return toPixels(view, arguments[0])", {"x": x, "y": y})


def is_wall_at(browser, x, y, reach_px=1):
    """The place must be in view."""
    script = """const [[x, y], reach] = arguments, canvas = document.querySelector(".scene");
        const side = 2 * reach + 1;
        return x > 0 && x < canvas.width && y > 0 && y < canvas.height
            && [...canvas.getContext("2d").getImageData(x - reach, y - reach, side, side).data]"""
    pixels = np.reshape(browser.run(script, pixels_of(browser, x, y), reach_px), (-1, 4))
    return any(abs(pixel[:3] - WALL[:3]).max() < 6 and pixel[3] > 150 for pixel in pixels)


def map_write(qfleet, is_occupied, origin, resolution):
    image = io.BytesIO()
    Image.fromarray(~is_occupied).save(image, "PNG")
    qfleet.write("map.png", image.getvalue())
    legend = f"origin: {origin}, resolution: {resolution}, negate: 0, occupied_thresh: 0.5"
    return str(qfleet.write("map.yaml", f"{{image: map.png, {legend}}}"))


@pytest.mark.parametrize(
    ("scenario", "view"), [("studio", "Whole route"), ("studio-traffic", "Whole map")]
)
def test_walls_of_every_kind_are_in_view_where_they_stand(qfleet, browser, scenario, view):
    room = np.ones((4, 4), bool)
    room[1:3, 1:3] = False
    obstacles = {"walls": [[-9, -3, -9, 4]], "boxes": [[6, 8, 3, 1, math.pi / 2]]}
    obstacles |= {"circles": [[-6, -4, 1]], "map": map_write(qfleet, room, [5, -3, 0], 1)}
    qfleet.simulate({"obstacles": obstacles, "duration": 1}, scenario=scenario)
    page_open(qfleet, browser, view)
    solid = [(-9, 3.9), (6, 9.5), (-6.6, -4.8), (5.5, -1), (8.5, 0.5)]
    empty = [(-8.5, 0), (7.5, 8), (-6, -4), (7, -1), (4.5, -1)]
    assert [is_wall_at(browser, *place) for place in solid + empty] == [True] * 5 + [False] * 5


def test_a_wall_of_many_kilometres_is_drawn_beside_the_cars(qfleet, browser):
    walls = {"obstacles.walls": [[-9000, 0.5, 9000, 0.5]], "route.straight": 5000}
    _, cars = qfleet.record(walls | {"fleet.vehicles": 2, "duration": 1})
    page_open(qfleet, browser, "Follow car 0")
    x = cars[0][0]["x"]
    assert is_wall_at(browser, x + 1, 0.5) and not is_wall_at(browser, x + 1, 0.45)


@pytest.mark.parametrize("scenario", ["studio", "studio-traffic"])
def test_a_contact_with_a_wall_is_named_and_marked_on_the_wall(qfleet, browser, scenario):
    alone = {"fleet.vehicles" if scenario == "studio" else "traffic.0.vehicles": 1, "duration": 8}
    _, (rows,) = qfleet.record(alone, "--out=recorded", scenario=scenario)
    x, y, heading = (rows[120][key] for key in ("x", "y", "heading"))
    post = [x - 0.11 * math.sin(heading), y + 0.11 * math.cos(heading), 0.04]
    report = qfleet.simulate(alone | {"obstacles.circles": [post]}, scenario=scenario)
    time = report["contacts"][0]["t_s"]
    page_open(qfleet, browser)
    text = page_of(qfleet.folder / "logs").with_suffix(".txt").read_text()
    for words in (browser.text("header, details"), text):
        assert f"first of car 0 and a wall at {time:g} s" in words
        assert "nan" not in words.lower().split() and "with car" not in words
    browser.click(f"Collision of car 0 and a wall at {time:.2f} s")
    scale = browser.run("return view.scale")
    assert math.dist(browser.car_pixel(BAD), pixels_of(browser, *post[:2])) < 0.04 * scale + 2


def test_a_car_that_is_placed_and_driven_far_off_the_route_stays_in_view(qfleet, browser):
    program = """
        settings = {"duration": 12, "fleet.vehicles": 2, "cars.0.pose": [7, -3, -1]}
        arguments = ["--backend=native", "--record=cars.csv", "--out=logs"]
        with qfleet.start("studio", settings, cars=[0], fast=True, arguments=arguments) as fleet:
            while fleet.step():
                fleet.cars[0].accelerate(3 * (0.8 - fleet.cars[0].speed), 0.04)
    """
    output_of(qfleet.script(program))
    with open(qfleet.folder / "cars.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["vehicle"] == "0"]
    places = [(float(row["x"]), float(row["y"])) for row in rows]
    assert places[0] == pytest.approx((7, -3), abs=1e-3) and math.dist(places[0], places[-1]) > 6
    page_open(qfleet, browser, "Whole route")
    script = f"const replay = {REPLAY}; return arguments[0].map((t) => replay.pose(0, t))"
    poses = browser.run(script, [float(row["t"]) for row in rows])
    errors = [math.dist((p["x"], p["y"]), place) for p, place in zip(poses, places, strict=True)]
    assert max(errors) < 1e-3
    for tick in (0, 239):
        browser.scrub(tick / 20)
        assert math.dist(browser.car_pixel(LEADER_COLOUR), pixels_of(browser, *places[tick])) < 5


@pytest.mark.parametrize("bare", [{}, {"obstacles": None, "sensors": None}])
def test_a_car_that_slides_off_the_track_is_shown_where_it_went(qfleet, browser, bare):
    too_fast = {"leader.speed": 9, "fleet.vehicles": 1, "duration": 10} | bare
    _, (rows,) = qfleet.record(too_fast, scenario="race-track")
    assert max(abs(row["cross_track"]) for row in rows) > 3
    page_open(qfleet, browser, "Whole route")
    script = f"const replay = {REPLAY}; return arguments[0].map((t) => replay.pose(0, t))"
    for row, pose in zip(rows, browser.run(script, [row["t"] for row in rows]), strict=True):
        assert math.dist((pose["x"], pose["y"]), (row["x"], row["y"])) < 0.02
    browser.scrub(rows[-1]["t"])
    assert browser.car_pixel(LEADER_COLOUR)


def test_a_large_and_speckled_map_makes_a_small_page_that_says_what_it_lacks(qfleet, browser):
    radii = np.hypot(*(np.indices((2000, 2000)) - 999.5)) * 0.058
    is_occupied = (abs(abs(radii - 50) - 1.16) < 0.06) | (abs(abs(radii - 40) - 1.16) < 0.06)
    is_occupied[700:1300:5, 700:1300:5] = True  # 14,400 speckles, beside 8 circles
    settings = {"obstacles.map": map_write(qfleet, is_occupied, [-58, -58, 0], 0.058)}
    qfleet.simulate(settings | {"duration": 1}, scenario="studio")
    assert page_of(qfleet.folder / "logs").stat().st_size < 800_000
    page_open(qfleet, browser, "Whole route")
    assert "The 4,408 smallest walls are not drawn" in browser.text()
    assert is_wall_at(browser, 0, 51.16) and not is_wall_at(browser, 0, 45)


def test_the_live_page_has_the_walls(qfleet, browser):
    served = Served(qfleet, scenario="race-track")
    browser.open(served.url)
    wait_for(lambda: browser.text("output"))
    browser.run(SPY)
    browser.click("Whole route")
    wait_for(lambda: browser.run("return window.view"))
    assert is_wall_at(browser, 0, -1.15, 2) and not is_wall_at(browser, 0, -0.7)
    served.fleet.interrupt()
    wait_for(lambda: "interrupted" in browser.text("h1"))
    assert all("live.json" in row["message"] for row in browser.complaints())
