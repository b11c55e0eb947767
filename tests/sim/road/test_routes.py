import itertools
import math
import random

import pytest
from pytest import approx

# From Quanser's own planner.
STUDIO_ROUTES = [
    ([10, 4, 20, 13, 10], 28.056),
    ([10, 2, 4, 14, 20, 22, 10], 17.743),
    ([0, 20, 0], 17.554),
    ([10, 2, 4, 14, 16, 18, 11, 12, 8, 10], 16.548),
]


def drive_a_lap(qfleet, route, length):
    for speed in [0.3, 1.2]:
        settings = {"leader.speed": speed, "duration": round(length / speed) + 15}
        report, cars = qfleet.record(route | settings)
        assert report["run"]["route_length_m"] == approx(length, abs=0.05)
        assert report["metrics"]["fleet.max_cross_track_m"] < 0.15
        assert report["metrics"]["fleet.min_gap_m"] > 0
        assert cars[4][-1]["s"] > length
        # A jump to the other branch at a crossing would show here.
        steps = [b["s"] - a["s"] for a, b in itertools.pairwise(cars[4])]
        assert min(steps) >= 0 and max(steps) < 1.3 * speed / 20
    return cars


@pytest.mark.parametrize("nodes, length", STUDIO_ROUTES)
def test_the_studio_routes_have_their_lengths_and_can_be_driven(qfleet, nodes, length):
    drive_a_lap(qfleet, {"route.nodes": nodes}, length)


@pytest.mark.parametrize("nodes", [[14, 16, 17, 16, 17, 15, 6, 0, 4, 14], [21, 16, 17, 20, 23]])
def test_edges_whose_published_radius_does_not_quite_fit_have_no_backward_step(qfleet, nodes):
    settings = {"route.nodes": nodes, "fleet.vehicles": 1, "leader.speed": 0.6, "duration": 60}
    report, (rows,) = qfleet.record(settings)
    assert report["metrics"]["fleet.max_cross_track_m"] < 0.06
    assert rows[-1]["s"] > report["run"]["route_length_m"] - 0.01


def figure_of_eight(turns):
    return [(4 * math.sin(2 * math.pi * t), 1.6 * math.sin(4 * math.pi * t)) for t in turns]


def perimeter(points):
    return sum(math.dist(a, b) for a, b in itertools.pairwise(points + points[:1]))


def distance_to_line(points, x, y):
    def to_segment(a, b):
        along = (x - a[0]) * (b[0] - a[0]) + (y - a[1]) * (b[1] - a[1])
        share = min(max(along / (math.dist(a, b) ** 2 or 1), 0), 1)
        return math.dist((x, y), (a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])))

    return min(to_segment(a, b) for a, b in itertools.pairwise(points + points[:1]))


def shaped_file(shape):
    if shape == "centreline":  # coarse, a commented header, the last point not repeated
        points = figure_of_eight(i / 70 for i in range(70))
        return points, "# x_m, y_m, w_tr_right_m\n" + "".join(f"{x}, {y}, 1.1\n" for x, y in points)
    if shape == "raceline":  # semicolons, x and y in the middle, the last point repeated
        points = figure_of_eight(i / 120 for i in range(121))
        rows = "".join(f"{i / 5};{x:.7f};{y:.7f};8.0\n" for i, (x, y) in enumerate(points))
        return points, "# 17b4de0d-c737\n# 603fd398\n# s_m; x_m; y_m; vx_mps\n" + rows
    generator = random.Random(1)  # a planner's: dense, uneven, with repeats
    turns = sorted(generator.random() for _ in range(1500))
    points = figure_of_eight([0, *sorted(turns + turns[::7] + [t + 1e-6 for t in turns[::9]]), 1])
    return points, "x,y\n" + "".join(f"{x:.6f},{y:.6f}\n" for x, y in points)


@pytest.mark.parametrize("shape", ["centreline", "raceline", "planner"])
def test_waypoint_files_of_real_shapes_can_be_driven_through_a_crossing(qfleet, shape):
    points, text = shaped_file(shape)
    qfleet.write("track.csv", text)
    cars = drive_a_lap(qfleet, {"route.file": "track.csv"}, perimeter(points))
    assert max(distance_to_line(points, row["x"], row["y"]) for row in cars[2][::5]) < 0.15


@pytest.mark.parametrize("per_side", [1, 500])
def test_square_corners_are_rounded_however_densely_drawn_and_the_user_is_told(qfleet, per_side):
    corners = [(0, 0), (5, 0), (5, 5), (0, 5), (0, 0)]
    points = [
        (a[0] + (b[0] - a[0]) * i / per_side, a[1] + (b[1] - a[1]) * i / per_side)
        for a, b in itertools.pairwise(corners)
        for i in range(per_side)
    ]
    qfleet.write("square.csv", "".join(f"{x},{y}\n" for x, y in [*points, (0, 0)]))
    drive_a_lap(qfleet, {"route.file": "square.csv"}, 20 - 0.7 * (8 - 2 * math.pi))
    assert "0.29 m inside" in qfleet("check", "studio", "--set=route.file=square.csv").stderr


@pytest.mark.parametrize("noise, decimals", [(0.005, 6), (0.002, 6), (0, 2)])
def test_a_logged_or_coarsely_printed_track_is_smoothed(qfleet, noise, decimals):
    jitter = random.Random(1).gauss
    turns = [2 * math.pi * i / 2000 for i in range(2001)]
    points = [
        (3 * math.cos(t) + jitter(0, noise), 3 * math.sin(t) + jitter(0, noise)) for t in turns
    ]
    qfleet.write("log.csv", "".join(f"{x:.{decimals}f},{y:.{decimals}f}\n" for x, y in points))
    drive_a_lap(qfleet, {"route.file": "log.csv"}, 6 * math.pi)
    assert "averaged" in qfleet("check", "studio", "--set=route.file=log.csv").stderr


def test_the_verdict_says_when_cars_ran_off_the_route(qfleet):
    too_fast = ["--set=fleet.model=lag", "--set=leader.speed=5", "--backend=native", "--fast"]
    assert "OFF THE ROUTE" in qfleet("run", "studio", *too_fast).stdout.replace("\n", " ")


def test_a_file_is_open_unless_its_ends_are_near_or_it_is_said_to_be_closed(qfleet):
    qfleet.write("three.csv", "x,y\n0,0\n10,0\n10,10\n0,10\n")
    check = ["check", "studio", "--backend=native", "--set=route.file=three.csv"]
    assert "m, open" in qfleet(*check).stdout
    assert "m, closed" in qfleet(*check, "--set=route.closed=true").stdout


def test_cross_track_error_on_a_circle_is_the_distance_from_it(qfleet):
    report, cars = qfleet.record({"route.circle": 1.5})
    assert report["run"]["route_length_m"] == approx(3 * math.pi)
    for row in cars[3]:
        assert row["cross_track"] == approx(1.5 - math.hypot(row["x"], row["y"]), abs=2e-5)


def test_a_route_far_from_the_origin_keeps_its_millimetres(qfleet):
    points = figure_of_eight(i / 70 for i in range(70))
    qfleet.write("near.csv", "".join(f"{x},{y}\n" for x, y in points))
    qfleet.write("utm.csv", "".join(f"{x + 630_000},{y + 4_850_000}\n" for x, y in points))
    near, far = (qfleet.record({"route.file": f})[1][0][-1] for f in ["near.csv", "utm.csv"])
    assert (far["x"] - 630_000, far["y"] - 4_850_000) == approx((near["x"], near["y"]), abs=1e-4)


OVAL = """
nodes: {0: [0, 0, 0], 1: [4, 0, 0], 2: [4, 2, 180], 3: [0, 2, 180], 9: [9, 9, 0]}
edges: [[0, 1], [1, 2, 1], [2, 3], [3, 0, 1]]
"""


def test_a_users_own_map_is_found_beside_the_scenario(qfleet):
    qfleet.write("lab/maps/oval.yaml", OVAL)
    scenario = qfleet.write("lab/run.yaml", "route:\n  map: oval\n  nodes: [0, 2, 0]\n")
    run = qfleet.simulate({}, scenario=scenario)["run"]
    assert run["route_length_m"] == approx(8 + 2 * math.pi)
    refusal = qfleet("run", scenario, "--set=route.nodes=[0,9]", status=65)
    assert "node 9 cannot be reached from node 0" in refusal.stderr
    qfleet.write("lab/maps/oval.yaml", OVAL.replace("[1, 2, 1]", "[1, 2, 3]"))
    assert "oval.yaml:3:17: no straight, arc" in qfleet("run", scenario, status=65).stderr
