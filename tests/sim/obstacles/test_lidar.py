"""Scans, against exact geometry."""

import csv
import math

import numpy as np
import pytest
from conftest import ALL, PLAIN, ROOT, lean, output_of, sets
from driving import drive
from pytest import approx

pytestmark = pytest.mark.usefixtures("in_the_tests_folder")
ALONE = {"route.straight": 20, "fleet.vehicles": 1}
ROOM = [[-4, -3, 5, -3], [5, -3, 5, 6], [5, 6, -4, 6], [-4, 6, -4, -3]]


def sides(x, y, length, width, heading):
    signs = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
    ends = x + 1j * y + (signs.real * length + 1j * signs.imag * width) / 2 * np.exp(1j * heading)
    return [[a.real, a.imag, b.real, b.imag] for a, b in zip(ends, np.roll(ends, 1), strict=True)]


def exact(pose, angles, walls, circles=(), reach=12, offset=0j):
    origin = pose[0] + 1j * pose[1] + offset * np.exp(1j * pose[2])
    back = np.exp(-1j * (pose[2] + angles))[:, None]  # turns each beam on to the real axis
    walls = np.array(walls, float)
    a, b = ((walls[:, i] + 1j * walls[:, i + 1] - origin) * back for i in (0, 2))
    with np.errstate(all="ignore"):
        along = a.real + (b - a).real * a.imag / (a - b).imag
        hits = [np.where(a.imag * b.imag <= 0, along, np.inf)]
        for x, y, radius in circles:
            centre = (x + 1j * y - origin) * back
            hits += [centre.real + side * np.sqrt(radius**2 - centre.imag**2) for side in (-1, 1)]
        hits = np.hstack(hits)
        nearest = np.where(hits >= 0, hits, np.inf).min(axis=1)
    return np.where(nearest < reach, nearest, np.inf)


def assert_agrees(distances, pose, angles, *world, slack_rad=1e-5, **options):
    """A beam that grazes an end may be on either side of it."""
    near = [exact(pose, angles + turn, *world, **options) for turn in (-slack_rad, 0, slack_rad)]
    assert (distances >= np.min(near, axis=0) - 1e-3).all()
    assert (distances <= np.max(near, axis=0) + 1e-3).all()


def scanning(throttle=0.2, steering=0.1):
    def driver(car, time):
        car.write(throttle, steering)
        return (time, car.true_pose, car.lidar.distances) if car.lidar.time == time else None

    return driver


@pytest.mark.parametrize("seed", range(8 if ALL else 4))
def test_ranges_among_random_walls_and_boxes_are_exact(seed):
    random = np.random.default_rng(seed)
    starts = random.uniform(-15, 15, (int(random.choice([1, 9, 300])), 2))
    walls = np.hstack([starts, starts + random.normal(0, 2, starts.shape)]).tolist()
    walls.append([-900, 16, 900, 17])
    boxes = random.uniform([-9, -9, 0.05, 0.05, -7], [9, 9, 3, 1, 7], (10, 5)).tolist()
    beams, fov = [(360, 6.2832), (1080, 4.7), (7, math.tau), (501, 0.3)][seed % 4]
    offset = random.uniform(-0.2, 0.2, 2)
    lidar = {"beams": beams, "fov": fov, "range": 25, "rate": 15, "offset": offset}
    settings = {"obstacles": {"walls": walls, "boxes": boxes}, "sensors.lidar": lidar}
    settings |= {"duration": 2, "cars.0.pose": random.uniform(-3, 3, 3)}
    scans = drive(ALONE | settings, scanning())[1]
    assert len(scans) == 30
    edges = walls + [side for box in boxes for side in sides(*box)]
    angles = -fov / 2 + np.arange(beams) * fov / beams
    for _, pose, distances in scans:
        assert_agrees(distances, pose, angles, edges, reach=25, offset=complex(*offset))
    assert np.isfinite([distances for _, _, distances in scans]).any()


def test_no_beam_slips_through_a_corner_and_a_post_is_round():
    square = [[-2, -2, 2, -2], [2, 2, 2, -2], [2, 2, -2, 2], [-2, -2, -2, 2]]
    obstacles = {"walls": square, "circles": [[1, 0.5, 0.3]]}
    settings = {"obstacles": obstacles, "sensors.lidar": {}, "duration": 0.05}
    _, [lidar, *_] = drive(ALONE | settings, lambda car, _: car.lidar)
    assert lidar.angles == approx(np.radians(np.arange(-180, 180)))
    assert lidar.distances == approx(
        exact([0, 0, 0], lidar.angles + 1e-9, square, [[1, 0.5, 0.3]]), abs=1e-3
    )


@pytest.mark.parametrize(
    "fleet, workers",
    [
        ({"fleet.vehicles": 8, "fleet.initial_speed": 0.4}, 1),
        ({"fleet.vehicles": 8, "fleet.initial_speed": 0.4, "v2v.topology": "pf"}, 4),
        ({"traffic": [{"roam": True, "vehicles": 8}, {"roam": True, "depart": 99}]}, 3),
    ],
)
def test_it_sees_the_other_cars_that_are_on_the_road(qfleet, fleet, workers):
    settings = fleet | {"duration": 4, "cars.2.sensors.lidar": {"beams": 720}}
    arguments = "--record=cars.csv", f"--workers={workers}"
    scans = drive(settings, scanning(0.1, 0), *arguments, car=2)[1]
    with open("cars.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["vehicle"] != "2"]
    for time, pose, distances in scans:
        poses = [
            [float(row[key]) for key in ("x", "y", "heading")]
            for row in rows
            if float(row["t"]) == approx(time)
        ]
        edges = [side for x, y, heading in poses for side in sides(x, y, 0.425, 0.192, heading)]
        angles = np.radians(np.arange(-360, 360) / 2)
        assert len(poses) == 7 and np.isfinite(distances).any()
        assert_agrees(distances, pose, angles, edges, slack_rad=1e-4)


def test_the_real_sensor_has_its_rate_range_and_noise():
    walls = [[3, -9, 3, 9], [-0.1, 0.15, 0.1, 0.15], [-12.1, -9, -12.1, 9]]
    settings = {"obstacles.walls": walls, "sensors.lidar.model": "rplidar-a2", "duration": 3}
    scans = drive(ALONE | settings, scanning(0, 0))[1]
    assert [time for time, _, _ in scans] == approx(np.arange(30) / 10)
    distances = np.array([distances for _, _, distances in scans])
    assert np.isinf(distances[:, [0, 600]]).all()  # too far, and too near
    shares = distances[:, 300:500] * np.cos(np.radians(np.arange(-100, 100) * 0.45)) / 3
    assert (shares.mean(), shares.std()) == (approx(1, abs=5e-4), approx(0.01, rel=0.05))
    assert abs(np.corrcoef(shares[0], shares[1])[0, 1]) < 0.25


@lean
def test_a_controller_in_c_stops_for_a_wall(qfleet):
    source = """float control(Car *car, Gains gains) {
        float nearest = qf_lidar_distance(car, -1);
        for (int beam = 0; beam < car->lidar.beams; beam++)
            if (fabs(qf_lidar_angle(car, beam)) < 0.1f)
                nearest = fmin(nearest, qf_lidar_distance(car, beam));
        float speed = fmin(0.5f, nearest - car->speed * car->lidar.age - 1);
        return 4 * (speed - car->speed);
    }"""
    settings = {
        "route.straight": 50,
        "fleet": {"vehicles": 2, "initial_gap": 20},
        "cars.1": {"controller": {"file": "stop.c"}, "sensors": {"lidar": {"range": 3}}},
        "obstacles.walls": [[5, -1, 5, 1]],
        "duration": 20,
    }
    qfleet.write("stop.c", source)
    report, cars = qfleet.record(settings, "--backend=opencl")
    assert cars[1][-1]["x"] == approx(4, abs=0.005)
    assert report["metrics"]["fleet.collisions"] == 0


EVERYTHING = {
    "duration": 6,
    "obstacles": {"walls": [*ROOM, [-1, -2, 1, 3]], "circles": [[2.2, 0, 0.2]]},
    "sensors": {"lidar": {"beams": 50, "rate": 30, "noise": 0.01}, "fix_delay": 0.1},
    "cars.1": {"model": "qcar2-dynamic", "sensors": {"lidar": {"fov": 2}, "fix_rate": 7}},
    "cars.2": {"wheelbase": 0.3, "sensors": {"lidar": {"beams": 0}, "gyro_bias": 0.01}},
}
ROADS = {
    "route": {"fleet.vehicles": 6, "leader.speed": 0.9},
    "network": {"traffic": [{"roam": True, "vehicles": 5, "speed": 0.8}, {"pose": [1, 2, 3]}]},
}


@pytest.mark.parametrize("roads", ROADS)
def test_any_workers_and_backend_give_one_answer(qfleet, roads):
    def results(worlds, *flags):
        report = qfleet.simulate(EVERYTHING | ROADS[roads] | {"worlds": worlds}, *flags)
        exact = {k: v for k, v in report["metrics"].items() if k.startswith("fleet.")}
        return report["run"]["fingerprint"], exact, report["contacts"]

    alone = results(2)
    assert alone[1]["fleet.collisions"] > 2
    assert results(2, "--workers=5") == alone == results(2, "--workers=3", "--backend=opencl")
    assert results(50) == results(50, "--backend=opencl") == results(50, "--workers=7")


def test_scans_are_part_of_the_fingerprint(qfleet):
    walls = [{"obstacles.walls": [[9, 9, 9, end]], "sensors.lidar.range": 30} for end in (-9, -8)]
    assert qfleet.fingerprint(walls[0]) != qfleet.fingerprint(walls[1])


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"sensors.lidar": True}, "must be a map, such as {model: rplidar-a2}"),
        ({"sensors.lidar.fov": 360}, "sensors.lidar.fov"),
        ({"sensors.lidar.beam": 3}, "sensors.lidar has no 'beam'"),
        ({"sensors.lidar": {"min_range": 20}}, "must be below its range"),
        ({"sensors.lidar": {}, "route.straight": 1e5, "fleet.vehicles": 10001}, "at most 10,000"),
        ({"obstacles.walls": [0, 0, 4, 0]}, "a list of lists, as in [[x1, y1, x2, y2]]"),
        ({"obstacles.boxes": [[0, 0, 1, 1]]}, "[x, y, length, width, heading in radians]"),
        ({"obstacles.circles": [[0, 0, 1e4]] * 99}, "straight edges in all"),
    ],
)
def test_bad_keys_are_refused(qfleet, settings, message):
    assert message in qfleet("check", PLAIN, *sets(settings), status=65).stderr


def test_the_program_in_the_manual_stops_where_it_says(qfleet):
    code = (ROOT / "docs/lidar.md").read_text().split("```python\n")[1].split("```")[0]
    assert (
        output_of(qfleet.script(code.replace("True", 'True, arguments=["--backend=native"]')))
        == "2.5\n"
    )
