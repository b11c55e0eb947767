"""Contacts, against a search of every pair in the recording."""

import itertools
import math
import random

import pytest
from conftest import ALL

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
        assert (
            divided["metrics"]["transport.contact_batches"] == (workers - 1) * 160
        )  # two a second


@pytest.mark.parametrize(
    "apart, touch", [(5.7, 0), (6.3, 1), (7.4, 1), (8, 0), (8.9, 0), (9.5, 1), (10.4, 1), (11, 0)]
)
def test_on_the_studio_route_cars_touch_only_at_two_distances(qfleet, apart, touch):
    """Those from 6.0 to 7.7 m and from 9.2 to 10.7 m apart along it."""
    pair = {"fleet": {"vehicles": 2, "initial_speed": 0.4}, "duration": 75}
    followers = {"controller": "linear", "standstill": apart - 0.425}
    assert qfleet.simulate(pair | {"followers": followers})["metrics"]["fleet.collisions"] == touch


@pytest.mark.parametrize("seed", range(4 if ALL else 2))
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


def test_the_count_at_a_crossing_does_not_depend_on_the_radios_rate(qfleet):
    """At 3 m/s the bodies overlap for under a tenth of a second."""
    angles = [2 * math.pi * n / 200 for n in range(200)]
    points = [f"{6 * math.sin(a):.4f},{3 * math.sin(2 * a):.4f}" for a in angles]
    qfleet.write("eight.csv", "\n".join(points))
    fast = {
        "duration": 60,
        "route.file": "eight.csv",
        "fleet": {"vehicles": 2, "model": "lag", "initial_speed": 3, "initial_gap": 17.4},
        "leader.speed": 3,
        "followers": {"controller": "acc", "standstill": 15.3},
    }
    expected = [t for t, _, _ in contacts_in(qfleet.record(fast | {"v2v.rate": 100})[1])]
    assert len(expected) == 10
    for rate, workers in [(1, 1), (2, 2), (5, 1), (10, 2), (20, 1)]:
        contacts = qfleet.simulate(fast | {"v2v.rate": rate}, f"--workers={workers}")["contacts"]
        late = [contact["t_s"] - t for contact, t in zip(contacts, expected, strict=True)]
        assert min(late) > -0.03 and max(late) < 1 / rate + 0.03


def runaway(cars, runner, speed):
    """Parked cars, and one that cannot brake."""
    return {
        "duration": 4,
        "route.straight": 5000,
        "fleet": {"vehicles": cars, "model": "lag", "max_accel": 0.001, "max_brake": 0.001},
        "leader.speed": 0,
        "cars": {runner: {"initial_speed": speed}},
    }


@pytest.mark.parametrize("rate", [0.25, 1, 20, 100])
@pytest.mark.parametrize("division", [[], ["--workers=3"], ["--backend=opencl"]])
def test_each_car_that_another_runs_through_counts(qfleet, rate, division):
    report = qfleet.simulate(runaway(5, 4, 9) | {"v2v.rate": rate}, *division)
    pairs = sorted((c["vehicle"], c["other"], c["kind"]) for c in report["contacts"])
    assert pairs == [(4, other, "ahead") for other in range(4)]
    assert [row["collisions"] for row in report["vehicles"]] == [0, 0, 0, 0, 4]


@pytest.mark.parametrize("rate", [0.1, 20])
def test_on_a_loop_each_lap_counts_again(qfleet, rate):
    """In 20 s it covers 42 m, which is a third of a lap over three."""
    settings = runaway(3, 2, 2.1) | {"route.circle": 2, "v2v.rate": rate, "duration": 20}
    del settings["route.straight"]
    assert qfleet.simulate(settings)["metrics"]["fleet.collisions"] == 8


def test_a_long_platoon_has_the_same_contacts_however_it_is_divided(qfleet):
    """Cars stand 0.725 m apart, and the runner covers 36 m, across the border of two workers."""
    reports = [qfleet.simulate(runaway(6600, 3320, 9), f"--workers={n}") for n in [1, 2, 3]]
    assert [contact["other"] for contact in reports[0]["contacts"]] == [
        *range(3319, 3319 - 1 - int((36 - 6.6) / 0.725), -1)
    ]
    assert reports[0]["contacts"] == reports[1]["contacts"] == reports[2]["contacts"]


@pytest.mark.parametrize("depth, count", [(0.02, 1), (-0.02, 0)])
def test_a_touch_that_begins_and_ends_between_two_ticks_counts(qfleet, depth, count):
    """Closing at 1.5 m/s and braking at 1 m/s2, the gap is least at 1.5 s, by 1.125 m."""
    late = {
        "duration": 3,
        "route.straight": 50,
        "v2v.rate": 1,
        "fleet": {"vehicles": 2, "model": "lag", "lag": 0, "max_brake": 1, "initial_speed": 2},
        "leader.speed": 2,
        "followers": {"controller": "acc", "standstill": 20, "gains": {"lambda": 9}},
        "cars": {1: {"initial_speed": 3.5, "initial_gap": 1.125 - depth}},
    }
    metrics = qfleet.simulate(late)["metrics"]
    assert metrics["fleet.min_gap_m"] > 0.1 and metrics["fleet.collisions"] == count


@pytest.mark.parametrize("seed", range(6 if ALL else 2))
def test_no_contact_along_the_route_is_missed_or_invented(qfleet, seed):
    pick = random.Random(seed)
    route = [{"route.straight": 900}, {"route.circle": pick.uniform(4, 6)}][seed % 2]
    settings = route | {
        "duration": 20,
        "fleet": {"vehicles": 9, "model": "lag", "max_brake": pick.uniform(0.02, 0.3)},
        "cars": {car: {"initial_speed": pick.uniform(0, 3)} for car in range(9)},
        "v2v.loss": 0.5,
    }
    report, cars = qfleet.record(settings | {"duration": 20.05})
    lap = report["run"]["route_length_m"] if seed % 2 else 1e9
    expected = 0
    for first, second in itertools.combinations(cars, 2):
        apart = [math.remainder(a["s"] - b["s"], lap) for a, b in zip(first, second, strict=True)]
        expected += sum(touch for touch, _ in itertools.groupby(abs(d) <= 0.425 for d in apart))
    assert qfleet.simulate(settings)["metrics"]["fleet.collisions"] == expected > 0

    # Worlds that run many ticks at a time stop for their contacts, each at its own tick.
    many = settings | {"worlds": 150}
    by_tick = qfleet.simulate(many, "--record=cars.csv")
    leaping = qfleet.simulate(many, f"--backend={['native', 'opencl'][seed % 2]}")
    for field in ["contacts", "vehicles"]:
        assert leaping[field] == by_tick[field]
    assert leaping["run"]["fingerprint"] == by_tick["run"]["fingerprint"]
