"""External cars that leave the route, against geometry worked out from the recording."""

import csv
import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from conftest import PLAIN
from pytest import approx

import qfleet as client

LENGTH, WIDTH = 0.425, 0.192
STRAIGHT, CIRCLE, STUDIO = {"route.straight": 60}, {"route.circle": 2}, {"route.map": "sdcs"}
PARKED = {"leader.speed": 0, "fleet.initial_speed": 0}


pytestmark = pytest.mark.usefixtures("in_the_tests_folder")


def drive(settings, drivers, *arguments):
    """Each driver is a function of a car and the fleet. Returns the report and each car's rows."""
    arguments = ["--backend=native", "--workers=1", "--record=cars.csv", *arguments]
    with client.start(PLAIN, settings, cars=drivers, fast=True, arguments=arguments) as fleet:
        while fleet.step():
            for car in fleet.cars:
                drivers[car.index](car, fleet)
    cars = [[] for _ in range(fleet.report["run"]["vehicles"])]
    with Path("cars.csv").open() as file:
        for row in csv.DictReader(file):
            cars[int(row["vehicle"])].append({k: float(v or "nan") for k, v in row.items()})
    return fleet.report, cars


def head_for(car, point, speed):
    x, y, heading = car.pose
    bearing = math.remainder(math.atan2(point[1] - y, point[0] - x) - heading, math.tau)
    car.accelerate(3 * (speed - car.speed), 1.5 * bearing)


def through(*points, speed=0.5, then=None):
    """Visits the points, and then stops or hands over."""

    def driver(car, fleet):
        if fleet.time == 0:
            left[:] = points
        if left and math.dist(car.pose[:2], left[0]) < 0.25:
            del left[0]
        if left:
            head_for(car, left[0], speed)
        elif then:
            then(car, fleet)
        else:
            car.accelerate(-1.5, 0)

    left = []
    return driver


def beside(offset, speed):
    def driver(car, fleet):
        x, y, heading = fleet.route.pose(car.s + 0.5)
        head_for(car, (x - offset * math.sin(heading), y + offset * math.cos(heading)), speed)

    return driver


def clearance(first, second):
    """The widest gap between two bodies across any of their sides; negative if they overlap."""

    def shadow(row, angle):
        turn = row["heading"] - angle
        middle = row["x"] * math.cos(angle) + row["y"] * math.sin(angle)
        return middle, (LENGTH * abs(math.cos(turn)) + WIDTH * abs(math.sin(turn))) / 2

    sides = [row["heading"] + turn for row in (first, second) for turn in (0, math.pi / 2)]
    shadows = [(shadow(first, angle), shadow(second, angle)) for angle in sides]
    return max(abs(a - b) - half_a - half_b for (a, half_a), (b, half_b) in shadows)


def assert_true_contacts(report, cars, strays):
    """Returns those of the strays."""
    expected = []
    for pair in itertools.combinations(range(len(cars)), 2):
        if set(pair) & set(strays):
            rows = zip(cars[pair[0]], cars[pair[1]], strict=True)
            runs = itertools.groupby(rows, lambda both: clearance(*both) <= 0)
            expected += [(next(run)[0]["t"], *pair) for touching, run in runs if touching]
    found = [c for c in report["contacts"] if {c["vehicle"], c["other"]} & set(strays)]
    assert sorted((c["t_s"], *sorted([c["vehicle"], c["other"]])) for c in found) == sorted(
        expected
    )
    return found


@pytest.mark.parametrize(
    ("route", "offset"), [(STRAIGHT, 1.5), (STRAIGHT, 0.22), (CIRCLE, -1.5), (STUDIO, -0.3)]
)
def test_a_car_that_passes_the_others_off_the_road_touches_none(route, offset):
    settings = route | {"fleet.vehicles": 3, "leader.speed": 0.1, "fleet.initial_gap": 1.5}
    settings |= {"followers.standstill": 1.5, "duration": 16}
    report, cars = drive(settings, {2: beside(offset, 0.7)})
    assert cars[2][-1]["s"] > cars[0][-1]["s"]
    assert not assert_true_contacts(report, cars, [2])
    assert report["metrics"]["fleet.min_gap_m"] > 0


def test_two_cars_pass_each_other_within_the_lane():
    settings = STRAIGHT | {"fleet.vehicles": 2, "fleet.initial_gap": 2, "duration": 10}
    report, cars = drive(settings, {0: beside(0.12, 0.3), 1: beside(-0.12, 0.7)})
    assert report["metrics"]["fleet.max_cross_track_m"] < 0.15
    assert cars[1][-1]["x"] > cars[0][-1]["x"]
    assert not assert_true_contacts(report, cars, [0, 1])


# Three cars stand 2 m apart, the last at the route's start.
HITS = {
    "from the side": (STRAIGHT, 2, [(1, 1.5), (4, 1.5), (4, -1)], (2, 0, "crossing")),
    "head on": (STRAIGHT, 0, [(5, 1), (6.5, 0.8), (5.5, 0), (1.8, 0)], (1, 0, "crossing")),
    "from behind": (STRAIGHT, 0, [(4, 1.2), (-2, 1), (-2, 0), (0.2, 0)], (0, 2, "ahead")),
    "across the loop": (CIRCLE, 2, [(0, 0), (-1.1, 2.4)], (2, 0, "crossing")),
}


@pytest.mark.parametrize("case", HITS)
def test_a_hit_is_counted_when_the_bodies_meet(case):
    route, stray, points, expected = HITS[case]
    settings = route | PARKED | {"fleet.vehicles": 3, "duration": 22}
    settings |= {"fleet.initial_gap": 2 - LENGTH, "followers.standstill": 2 - LENGTH}
    settings |= {"cars.1.max_speed": 0.001, "cars.2.max_speed": 1 if stray == 2 else 0.001}
    report, cars = drive(settings, {stray: through(*points, speed=0.7)})
    (contact,) = assert_true_contacts(report, cars, [stray])
    assert (contact["vehicle"], contact["other"], contact["kind"]) == expected


def roam(seed):
    points = np.random.default_rng(seed).uniform((-2, -1), (2.3, 4.5), (30, 2))
    return through(*points.tolist(), speed=0.9)


def test_cars_that_roam_the_studio_give_one_true_answer_on_any_workers_and_backend():
    settings = STUDIO | {"fleet.vehicles": 9, "fleet.initial_gap": 1.5, "duration": 25}
    settings |= {"sensors.fix_noise": 0.02, "control_rate": 40}
    drivers = {2: roam(1), 3: roam(2)}
    report, cars = drive(settings, drivers)
    assert len(assert_true_contacts(report, cars, drivers)) > 3
    assert (
        max(math.hypot(row["est_x"] - row["x"], row["est_y"] - row["y"]) for row in cars[2]) < 0.1
    )
    recording = Path("cars.csv").read_text()
    for way in [["--workers=9"], ["--workers=2", "--backend=opencl"]]:
        other, _ = drive(settings, drivers, *way)
        assert Path("cars.csv").read_text() == recording
        assert other["run"]["fingerprint"] == report["run"]["fingerprint"]
        assert (other["contacts"], other["vehicles"]) == (report["contacts"], report["vehicles"])


@pytest.mark.parametrize("controller", ["ploeg", "linear", "idm"])
def test_the_follower_of_a_car_that_has_left_follows_the_next(controller):
    settings = STRAIGHT | {"fleet.vehicles": 3, "followers.controller": controller, "duration": 20}
    report, cars = drive(settings, {1: through((2.5, 1))}, "--workers=3")
    leader, parked, follower = (rows[-1] for rows in cars)
    assert follower["x"] > parked["x"] + 3
    assert follower["gap"] == approx(leader["x"] - follower["x"] - LENGTH, abs=1e-4)
    assert follower["stale"] == (controller != "idm")
    assert report["metrics"]["fleet.collisions"] == 0


def test_with_no_car_ahead_a_follower_stops_at_the_end_of_the_road():
    settings = {"route.straight": 8, "fleet.vehicles": 2, "duration": 20, "control_rate": 20}
    report, cars = drive(settings | {"followers.controller": "idm"}, {0: through((2.5, 1))})
    assert math.isnan(cars[1][-1]["gap"])
    assert cars[1][-1]["x"] == approx(8, abs=0.05)
    assert report["metrics"]["fleet.peak_gap_error_m"] < 1


def test_a_car_that_stands_across_the_road_stops_whichever_car_comes():
    """Car 3 cuts across the loop, and stands in front of car 0."""
    settings = CIRCLE | {"fleet.vehicles": 4, "leader.follows": True, "duration": 25}
    settings |= {"followers": {"controller": "idm", "gains": {"v0": 0.3}}, "control_rate": 40}
    settings |= {"fleet.initial_gap": 0.5, "fleet.initial_speed": 0}
    report, cars = drive(settings, {3: through((0, 0), (0, -2.1), speed=0.6)}, "--workers=4")
    first, stray = cars[0][-1], cars[3][-1]
    assert abs(math.hypot(stray["x"], stray["y"]) - 2) < 0.15
    assert first["speed"] < 0.01
    assert first["gap"] == approx(clearance(first, stray), abs=0.05)
    assert report["metrics"]["fleet.collisions"] == 0


def test_a_car_that_rejoins_elsewhere_is_found_there_and_sees_the_car_ahead():
    route = client.Route.from_nodes([10, 4, 20, 13, 10])
    settings = STUDIO | PARKED | {"fleet.vehicles": 3, "duration": 25, "control_rate": 40}
    settings |= {"cars.1.max_speed": 0.001, "cars.2.max_speed": 0.001}
    back = [route.pose(route.length - s)[:2] for s in (3.5, 3, 2.5)]
    gaps = []

    def follow(car, fleet):
        gaps.append(car.gap)
        car.accelerate(3 * (min(0.5, car.gap - 0.3) - car.speed))

    report, cars = drive(settings, {0: through((0, 2.5), *back, then=follow)}, "--workers=3")
    stray = cars[0][-1]
    assert math.dist(route.pose(stray["s"])[:2], (stray["x"], stray["y"])) < 0.05
    assert gaps[-1] == approx(0.3, abs=0.02)
    assert (cars[2][-1]["s"] - stray["s"]) % route.length == approx(0.3 + LENGTH, abs=0.05)
    assert_true_contacts(report, cars, [0])


@pytest.mark.parametrize("route", [STRAIGHT, CIRCLE, STUDIO])
def test_the_recording_follows_a_car_for_kilometres(route):
    settings = route | {"fleet.vehicles": 1, "fleet.model": "lag", "fleet.max_speed": 50}
    settings |= {"duration": 240, "control_rate": 10, "v2v.rate": 10}

    def flee(car, fleet):
        car.accelerate(1.5 * (fleet.time > 5), 0.3 * (fleet.time < 2))

    _, (rows,) = drive(settings | {"fleet.initial_speed": 0.5}, {0: flee})
    rows = rows[600:]
    assert len({(row["heading"], row["speed"]) for row in rows}) == 1
    moved = np.array([(row["x"] - rows[0]["x"], row["y"] - rows[0]["y"]) for row in rows])
    velocity = 50 * np.array([math.cos(rows[0]["heading"]), math.sin(rows[0]["heading"])])
    assert moved == approx(np.outer(np.arange(len(rows)) / 10, velocity), abs=0.01)


def test_a_car_that_is_steered_along_the_route_keeps_its_released_results():
    def keep_to_the_route(car, fleet):  # rounded, so that no maths library decides a bit
        heading = fleet.route.pose(car.s + 0.25)[2]
        steering = math.remainder(heading - car.pose[2], math.tau) - 2 * car.cross_track
        car.accelerate(3 * (0.8 - car.speed), round(steering, 3))

    report, _ = drive(STUDIO | {"fleet.vehicles": 3, "duration": 6}, {2: keep_to_the_route})
    assert report["run"]["fingerprint"] == "4fb89948889d432f"
    assert [(c["t_s"], c["other"], c["kind"]) for c in report["contacts"]] == [
        (0.8, 1, "ahead"),
        (2.4, 0, "ahead"),
    ]
