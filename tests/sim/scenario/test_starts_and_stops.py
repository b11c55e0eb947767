"""How cars start, and what the leader does with a profile that is too steep for it."""

import json
import math

import pytest
from conftest import PLAIN, sets
from pytest import approx

ALONE = {"duration": 8, "route.straight": 900, "fleet": {"vehicles": 1, "model": "lag"}}
RING = {
    "duration": 1,
    "route.circle": 36.6,
    "fleet": {"vehicles": 22, "model": "lag", "length": 4.5, "width": 1.8},
    "leader.follows": True,
    "followers": {"controller": "idm", "standstill": 2, "headway": 1, "gains": {"v0": 15}},
}
LAP = 2 * math.pi * 36.6


def leader_on(qfleet, profile, settings=None):
    start = {"fleet.initial_speed": profile[0][1], "leader.profile": profile}
    return qfleet.record(ALONE | start | (settings or {}))[1][0]


@pytest.mark.parametrize("seconds", [0, 0.001, 0.3, 0.79, 0.8])
def test_a_profile_steeper_than_the_brakes_stops_the_leader_as_soon_as_they_can(qfleet, seconds):
    """v^2 / 2a, and v times the lag."""
    rows = leader_on(qfleet, [[0, 1.2], [2, 1.2], [2 + seconds, 0]])
    assert rows[-1]["s"] - 2.4 == approx(1.2**2 / 3 + 1.2 * 0.1, abs=0.015)
    assert rows[-1]["speed"] == 0


@pytest.mark.parametrize("before, after", [(0, 3), (3, 1), (1, 2.5)])
def test_a_step_in_a_profile_is_driven_as_the_steepest_ramp_is(qfleet, before, after):
    limits = {"cars": {0: {"max_accel": 1, "max_brake": 2}}}
    seconds = (after - before) / (1 if after > before else -2)
    step = leader_on(qfleet, [[1, before], [1, after]], limits)
    ramp = leader_on(qfleet, [[1, before], [1 + seconds, after]], limits)
    assert [row["speed"] for row in step] == approx([row["speed"] for row in ramp], abs=0.02)


def test_a_leader_that_never_reached_its_profile_brakes_at_once(qfleet):
    slow = {"fleet.max_speed": 1.2, "fleet.initial_speed": 1.2}
    rows = leader_on(qfleet, [[2, 20], [2, 0]], slow)
    assert rows[-1]["s"] - 2.4 < 0.8 and rows[-1]["speed"] == 0


@pytest.mark.parametrize("start", [0, 2])
def test_a_step_at_the_very_start_counts_too(qfleet, start):
    rows = leader_on(qfleet, [[start, 1.2], [start, 0]], {"leader.profile_start": start})
    assert rows[-1]["s"] == approx(0.6, abs=0.015)


def test_a_leader_that_meets_its_profile_early_does_not_brake_far_past_it(qfleet):
    slow = {"fleet.max_speed": 1.2, "fleet.initial_speed": 1.2}
    assert min(row["speed"] for row in leader_on(qfleet, [[2, 3], [2, 0.3]], slow)) > 0.27


def test_a_car_starts_at_its_own_speed_and_stops_behind_a_parked_one(qfleet):
    parked = {"route.straight": 100, "fleet.vehicles": 2, "leader.speed": 0}
    report, cars = qfleet.record(parked | {"cars": {1: {"initial_speed": 0.5, "initial_gap": 3}}})
    assert [(car[0]["speed"], car[-1]["speed"]) for car in cars] == [(0, 0), (0.5, 0)]
    assert cars[1][0]["gap"] == approx(3) and report["metrics"]["fleet.collisions"] == 0


def test_a_cars_own_speed_sets_its_steady_gap_and_its_first_beacon(qfleet):
    speeds = {"cars": {0: {"initial_speed": 0.2}, 2: {"initial_speed": 1}}, "duration": 1}
    _, cars = qfleet.record(speeds | {"v2v": {"delay": 0.2, "jitter": 0.1}})
    assert [car[0]["gap"] for car in cars[1:4]] == approx([0.3, 0.3 + 0.7, 0.3], abs=1e-4)
    assert [car[0]["heard0_speed"] for car in cars[1:4]] == [0.2, 0, 1]
    assert (
        "above max_speed"
        in qfleet("check", PLAIN, "--set=cars.1.initial_speed=9", status=65).stderr
    )


def test_a_ring_that_starts_bunched_says_so_and_even_spreads_it(qfleet):
    (note,) = qfleet.simulate(RING)["run"]["notes"]
    assert "bunched" in note and "89.0 m" in note and "fleet.initial_gap: even" in note
    report, cars = qfleet.record(RING | {"fleet.initial_gap": "even"})
    assert [car[0]["gap"] for car in cars] == approx([LAP / 22 - 4.5] * 22, abs=1e-4)
    assert not report["run"]["notes"]


def test_even_gaps_share_what_given_gaps_leave_and_the_report_repeats_them(qfleet):
    cars = {3: {"initial_gap": 20}, 5: {"lag": 0.3}}
    report, rows = qfleet.record(RING | {"fleet.initial_gap": "even", "cars": cars})
    share = (LAP - 22 * 4.5 - 20) / 21
    assert [car[0]["gap"] for car in rows] == approx([share] * 3 + [20] + [share] * 18, abs=1e-4)
    again = qfleet.report(qfleet.write("again.yaml", json.dumps(report["run"]["config"])))
    assert again["run"]["fingerprint"] == report["run"]["fingerprint"]


@pytest.mark.parametrize(
    "settings, words",
    [({"route.straight": 9}, "route is open"), ({"fleet.vehicles": 99}, "no gap")],
)
def test_even_gaps_need_a_loop_with_room(qfleet, settings, words):
    even = sets(settings | {"fleet.initial_gap": "even"})
    assert words in qfleet("check", PLAIN, *even, status=65).stderr


@pytest.mark.parametrize("speed", [0.4, 0.7, 1.1, 1.5])
def test_idm_at_the_leaders_own_speed_is_noted(qfleet, speed):
    """Some of these round up as floats, and some down."""

    def notes(v0):
        idm = {"followers": {"controller": "idm", "gains": {"v0": v0}}, "leader.speed": speed}
        return qfleet.simulate(idm | {"route.straight": 99, "duration": 1})["run"]["notes"]

    assert "never catch up" in notes(speed)[0] and not notes(1.2 * speed)


def test_that_note_names_the_gain_that_would_mend_it(qfleet):
    fast = {"route.straight": 99, "duration": 1, "leader.speed": 1.5}
    for settings, key in [
        ({"followers.controller": "idm", "cars.1.lag": 0.2}, "followers"),
        ({"cars.1.controller": "idm"}, "cars.1"),
        ({"followers": {"controller": "idm", "gains": {"v0": 2}}, "cars.1.gains.v0": 1}, "cars.1"),
    ]:
        (note,) = qfleet.simulate(fast | settings)["run"]["notes"]
        assert note.endswith(f"raise {key}.gains.v0")
        assert not qfleet.simulate(fast | settings | {f"{key}.gains.v0": 3})["run"]["notes"]


def test_a_car_may_have_its_own_value_of_a_gain_that_the_fleet_gives(qfleet):
    text = "duration: 1\nfollowers:\n  gains: {kp: 0.3, kd: 0.9}\ncars:\n  2: {gains: {kp: 0.5}}\n"
    config = qfleet.simulate({}, scenario=qfleet.write("own.yaml", text))["run"]["config"]
    assert config["cars"]["2"]["gains"] == {"kp": 0.5, "kd": 0.9}
    assert config["followers"]["gains"] == {"kp": 0.3, "kd": 0.9}
    twice = qfleet.write("twice.yaml", text + "cars.2.gains.kp: 0.6\n")
    assert "repeated key" in qfleet("check", twice, status=65).stderr
