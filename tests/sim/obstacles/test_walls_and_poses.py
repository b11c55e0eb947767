"""Contacts with walls, and cars that start at a pose of their own."""

import math

import numpy as np
import pytest
from conftest import PLAIN, sets
from driving import drive
from pytest import approx
from traffic import STRAIGHT, on_map

pytestmark = pytest.mark.usefixtures("in_the_tests_folder")


def passing(walls, speed=1, **more):
    fleet = {"model": "lag", "vehicles": 1, "initial_speed": speed}
    road = {"route.straight": 5000, "leader.speed": speed, "fleet": fleet, "duration": 6}
    return road | {"obstacles.walls": walls} | more


@pytest.mark.parametrize(
    "wall, time_s",
    [
        ([2, -1, 2, 1], 1.8),  # its front is 0.2125 m ahead of its centre
        ([1, 0.095, 5, 0.095], 0.8),
        ([1, 0.097, 5, 0.097], None),
        ([4, 1, 2, -1], 2.7),  # its right corner comes first
        ([2, 0, 2, 0], 1.8),
        ([0, -1, 0, 1], 0.05),
    ],
)
def test_touching_a_wall_is_one_contact(qfleet, wall, time_s):
    report = qfleet.simulate(passing([wall]))
    contact = {"t_s": time_s, "world": 0, "vehicle": 0, "other": None, "kind": "wall"}
    assert report["contacts"] == ([contact] if time_s else [])
    assert report["metrics"]["fleet.collisions"] == report["vehicles"][0]["collisions"]
    assert report["metrics"]["fleet.collisions"] == bool(time_s)


def test_a_fast_car_jumps_no_wall(qfleet):
    walls = [[x, -1, x, 1] for x in np.arange(10, 500, 23.7).tolist()]
    report = qfleet.simulate(passing(walls, 100, control_rate=20, worlds=40))
    assert report["metrics"]["fleet.collisions"] == 40 * len(walls)
    assert report["metrics"]["fleet.collided_world_share"] == 1


def test_nor_does_one_that_slides_sideways():
    def spinning(car, _):
        car.accelerate(-5, 0.4)
        return car.true_pose

    fleet = {"model": "f1tenth", "vehicles": 1, "initial_speed": 15}
    road = {"route.straight": 99, "fleet": fleet, "control_rate": 20, "duration": 1}
    x, y, heading = np.array(drive(road, spinning)[1]).T
    moves = np.diff(x + 1j * y)
    step = np.argmax(np.abs((moves * np.exp(-1j * heading[1:])).imag))
    middle = complex(x[step], y[step]) + moves[step] / 2
    a, b = (middle + side * 0.05 * np.exp(1j * heading[step + 1]) for side in (-1, 1))
    report, _ = drive(road | {"obstacles.walls": [[a.real, a.imag, b.real, b.imag]]}, spinning)
    assert abs(moves[step]) > 0.6 and report["metrics"]["fleet.collisions"] == 1


def test_contacts_with_walls_are_part_of_the_fingerprint(qfleet):
    bare, missed, hit = (
        qfleet.fingerprint(passing(walls), PLAIN) for walls in ([], [[2, 1, 2, 2]], [[2, 0, 2, 2]])
    )
    assert bare == missed != hit


def test_a_car_knows_which_end_is_hit():
    def driver(car, _):
        car.accelerate(0, 0)
        return car.front_hit, car.rear_hit

    hits = drive(passing([[2, -1, 2, 1]]), driver)[1]
    assert [hits[step] for step in (170, 190, 210, 230)] == [(0, 0), (1, 0), (0, 1), (0, 0)]
    parked = {"traffic": [{"pose": [5, 0, 0], "initial_speed": 1}, {"pose": [7, 0, 1.57]}]}
    report, hits = drive(parked | {"duration": 3}, driver)
    assert [hits[step] for step in (160, 180, 220, 240)] == [(0, 0), (1, 0), (0, 1), (0, 0)]
    assert report["metrics"]["fleet.collisions"] == 1


@pytest.mark.parametrize("roads", [{}, {"traffic": [{"roam": True, "vehicles": 3}]}])
@pytest.mark.parametrize("pose", [[1.66, 0.2, math.pi / 2], [-80, 40, -5]])
def test_a_car_starts_at_its_pose_and_circles_back_to_it(roads, pose):
    def driver(car, _):
        car.accelerate(0, 0.4)
        return *car.true_pose, *car.pose

    own = {"pose": pose, "initial_speed": 1, "servo_lag": 0}
    rows = np.array(drive(roads | {"cars.0": own, "duration": 10}, driver)[1])
    assert rows[0, :3] == approx([*pose[:2], math.remainder(pose[2], math.tau)], abs=1e-5)
    slip = math.atan(math.tan(0.4) / 2)
    radius = 0.256 / (2 * math.sin(slip))
    centre = complex(*pose[:2]) + 1j * radius * np.exp(1j * (pose[2] + slip))
    assert np.abs(rows[:, 0] + 1j * rows[:, 1] - centre) == approx(radius, abs=5e-4)
    assert rows[:, 3:] == approx(rows[:, :3])


def test_traffic_stops_for_a_parked_car_and_waits_for_one_on_its_start(qfleet):
    traffic = [{"nodes": [0, 1]}, {"pose": [4, 0.1, 1]}, {"nodes": [0, 1], "at": 9}]
    traffic.append({"pose": [9.1, 0, 0]})
    report, cars = qfleet.record(on_map(qfleet, STRAIGHT) | {"traffic": traffic, "duration": 20})
    assert report["metrics"]["fleet.collisions"] == 0
    assert 3 < cars[0][-1]["x"] < 3.7 and cars[0][-1]["speed"] == 0
    assert [cars[1][-1][key] for key in ("x", "y", "heading")] == approx([4, 0.1, 1], abs=1e-5)
    assert not cars[2]
    assert "car 2 would start on top of car 3, so it waits for room" in report["run"]["notes"]


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"cars.1.pose": [0, 0, 0]}, "only an external car can have a pose"),
        ({"traffic": [{"pose": [0, 0]}]}, "[x, y, heading in radians]"),
        ({"traffic": [{"pose": [0, 0, 90]}]}, "in radians"),
        ({"traffic": [{"pose": [0, 0, 0], "speed": 1}]}, "wants no 'speed'"),
        ({"traffic": [{"pose": [0, 0, 0], "roam": True}]}, "has no 'nodes', 'roam' or 'at'"),
        ({"traffic": [{"pose": [0, 0, 0], "vehicles": 2}]}, "give one of them another 'pose'"),
        ({"traffic": [{"pose": [0, 0, 0], "depart": 2}]}, "cannot depart later"),
        ({"traffic": [{"pose": [3000, 0, 0]}]}, "the limit is 2000 m"),
    ],
)
def test_a_pose_that_cannot_be_is_refused(qfleet, settings, message):
    assert message in qfleet("check", PLAIN, *sets(settings), status=65).stderr
