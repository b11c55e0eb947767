"""Contacts where a route meets itself, against a search of every pair in the recording."""

import itertools
import math
import random

import pytest

TEN = {"fleet.vehicles": 10, "duration": 80}


def corners(row):
    c, s = math.cos(row["heading"]), math.sin(row["heading"])
    signs = [(1, 1), (1, -1), (-1, -1), (-1, 1)]
    return [
        (row["x"] + a * 0.2125 * c - b * 0.096 * s, row["y"] + a * 0.2125 * s + b * 0.096 * c)
        for a, b in signs
    ]


def overlap(first, second):
    """Bodies of one size overlap only if their outlines cross."""

    def left(a, b, p):
        return (b[0] - a[0]) * (p[1] - a[1]) > (b[1] - a[1]) * (p[0] - a[0])

    def sides(row):
        points = corners(row)
        return zip(points, points[1:] + points[:1], strict=True)

    return math.dist((first["x"], first["y"]), (second["x"], second["y"])) < 0.5 and any(
        left(a, b, c) != left(a, b, d) and left(c, d, a) != left(c, d, b)
        for (a, b), (c, d) in itertools.product(sides(first), sides(second))
    )


def contacts_in(cars):
    found = []
    for other, vehicle in itertools.combinations(range(len(cars)), 2):
        rows = zip(cars[other], cars[vehicle], strict=True)
        runs = itertools.groupby(rows, lambda pair: overlap(*pair))
        found += [(next(run)[0]["t"], vehicle, other) for touching, run in runs if touching]
    return sorted(found)


def assert_contacts_are_those_recorded(report, cars):
    expected = contacts_in(cars)
    assert report["metrics"]["fleet.collisions"] == len(expected) > 0
    assert [(c["t_s"], c["vehicle"], c["other"]) for c in report["contacts"]] == expected[:100]
    assert {contact["kind"] for contact in report["contacts"]} == {"crossing"}
    assert sum(row["collisions"] for row in report["vehicles"]) == len(expected)


def test_ten_cars_meet_their_own_tail_at_the_crossing_on_any_workers(qfleet):
    report, cars = qfleet.record(TEN)
    assert_contacts_are_those_recorded(report, cars)
    assert report["metrics"]["transport.contact_batches"] == 0
    (text,) = qfleet.folder.glob("logs/*.txt")
    first = report["contacts"][0]
    assert f"first of cars {first['other']} and {first['vehicle']}" in text.read_text()
    for workers, backend in [(10, "native"), (3, "opencl")]:
        divided = qfleet.simulate(TEN, f"--workers={workers}", f"--backend={backend}")
        assert (divided["contacts"], divided["vehicles"]) == (
            report["contacts"],
            report["vehicles"],
        )
        assert divided["metrics"]["transport.contact_batches"] == (workers - 1) * 1600


@pytest.mark.parametrize(
    "apart, touch", [(5.7, 0), (6.3, 1), (7.4, 1), (8, 0), (8.9, 0), (9.5, 1), (10.4, 1), (11, 0)]
)
def test_on_the_studio_route_cars_touch_only_at_two_distances(qfleet, apart, touch):
    """Those from 6.0 to 7.7 m and from 9.2 to 10.7 m apart along it."""
    pair = {"fleet": {"vehicles": 2, "initial_speed": 0.4}, "duration": 75}
    followers = {"controller": "linear", "standstill": apart - 0.425}
    assert qfleet.simulate(pair | {"followers": followers})["metrics"]["fleet.collisions"] == touch


@pytest.mark.parametrize("seed", range(4))
def test_no_contact_is_missed_or_invented_on_a_knotted_route(qfleet, seed):
    pick = random.Random(seed)
    lobes, size = pick.choice([(2, 3), (3, 4), (1, 2)]), pick.uniform(5, 7)
    x, y = pick.uniform(-5000, 5000), pick.uniform(-5000, 5000)
    phase = 0.3 * (lobes[0] - 1)
    angles = [2 * math.pi * n / 600 for n in range(600)]
    points = [(math.cos(lobes[0] * a + phase), math.sin(lobes[1] * a)) for a in angles]
    qfleet.write("knot.csv", "\n".join(f"{x + size * u},{y + size * v}" for u, v in points))
    fleet = {"fleet.vehicles": 24, "followers.standstill": pick.uniform(1, 1.3), "duration": 25}
    assert_contacts_are_those_recorded(*qfleet.record(fleet | {"route.file": "knot.csv"}))


def test_cars_that_pass_in_opposite_lanes_do_not_collide_unless_they_are_wide(qfleet):
    there_and_back = [(0, 0), (8, 0), (9, -0.9), (10.2, 0.13), (9, 1.17), (8, 0.269), (0, 0.269)]
    qfleet.write("lanes.csv", "\n".join(f"{x},{y}" for x, y in there_and_back))
    both_ways = {"route": {"file": "lanes.csv", "closed": False}, "duration": 40}
    both_ways |= {"fleet": {"vehicles": 2, "initial_gap": 7.5}, "followers.standstill": 11}
    report, cars = qfleet.record(both_ways)
    nearest = min(math.dist((a["x"], a["y"]), (b["x"], b["y"])) for a, b in zip(*cars, strict=True))
    assert nearest < 0.28 and report["metrics"]["fleet.collisions"] == 0
    assert qfleet.simulate(both_ways | {"fleet.width": 0.3})["metrics"]["fleet.collisions"] == 1


def test_the_share_of_worlds_with_a_collision_counts_a_shared_world_once(qfleet):
    settings = {"worlds": 4, "v2v.timeout": 0.61}
    reports = [
        qfleet.simulate(settings, f"--workers={n}", scenario="emergency-braking")
        for n in [1, 3, 13]
    ]
    collided = {contact["world"] for contact in reports[0]["contacts"]}
    assert 0 < len(collided) < 4
    assert [r["metrics"]["fleet.collided_world_share"] for r in reports] == [len(collided) / 4] * 3
