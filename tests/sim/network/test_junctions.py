"""Junctions keep cars apart and moving, and each rule lets them through in its own order."""

import random
import re

import numpy as np
import pytest
from conftest import ALL, PLAIN, sets, with_all
from pytest import approx
from traffic import CROSSROADS, EAST, MIDDLE, NORTH, column, contacts_in, on_map, roaming, time_at

RULES = ["priority", "arrival", "stop", "lights"]


def assert_safe(report):
    counts = ["fleet.collisions", "traffic.red_lights_run", "traffic.gridlocks"]
    assert [report["metrics"][name] for name in counts] == [0, 0, 0], report["contacts"][:3]
    assert report["metrics"]["fleet.min_gap_m"] > 0


def test_eight_cars_roam_the_studio_for_ten_minutes_in_many_worlds(qfleet):
    worlds = 1000 if ALL else 64
    report = qfleet.simulate({"worlds": worlds, "duration": 600}, scenario="studio-traffic")
    assert_safe(report)
    assert report["metrics"]["traffic.max_wait_s"] <= 60
    assert report["metrics"]["traffic.departed"] == 8 * worlds
    assert sum(row["bytes_per_car"] for row in report["buffers"]) < 2048


@pytest.mark.parametrize("rule", RULES if ALL else ["priority", "lights"])
def test_the_recording_shows_no_contact_and_bears_out_the_metrics(qfleet, rule):
    report, cars = qfleet.record(roaming(10) | {"duration": 200, "network.rule": rule})
    assert_safe(report)
    assert contacts_in(cars) == []
    speeds = np.array([column(rows, "speed") for rows in cars])
    assert report["metrics"]["traffic.mean_speed_mps"] == approx(speeds.mean(), rel=1e-3)
    stops = [np.diff(np.flatnonzero(np.r_[1, own[1:] >= 0.0102, 1])).max() - 1 for own in speeds]
    assert report["metrics"]["traffic.max_wait_s"] == approx(max(stops) * 0.05, abs=0.11)
    assert all(np.ptp(column(rows, "s")) > 10 for rows in cars)


def test_with_no_rule_every_contact_of_the_recording_is_counted(qfleet):
    report, cars = qfleet.record(roaming() | {"duration": 300, "network.rule": "none"})
    counted = [(c["t_s"], {c["vehicle"], c["other"]}) for c in report["contacts"]]
    seen = contacts_in(cars)
    assert len(seen) > 10 and all(contact in counted for contact in seen)
    assert report["metrics"]["fleet.collisions"] == len(counted) <= len(seen) + 2  # between ticks


@pytest.mark.parametrize("seed", range(40 if ALL else 5))
def test_random_traffic_is_safe(qfleet, seed):
    pick = random.Random(seed).choice
    controller = ["idm", "ploeg", "acc", "path", "consensus"][seed % 5]
    settings = {
        "seed": seed,
        "worlds": 8,
        "duration": 120,
        "control_rate": pick([20, 100]),
        "v2v.rate": pick([20, 20, 5]),
        "network.rule": pick(RULES),
        "followers.controller": controller,
        "fleet.model": pick(["qcar2", "qcar1", "lag"]),
        "traffic": [
            {"roam": True, "vehicles": pick([2, 5]), "speed": pick([0.2, 0.4, 0.9, 1.3])},
            {"roam": True, "vehicles": 3, "speed": 0.6, "depart": 5, "every": 7},
            {"nodes": pick([[10, 4, 20, 10], [4, 13, 9, 4], [16, 17, 16], [0, 20]]), "vehicles": 2},
        ],
    }
    radio = {"v2v": {"range": 3, "loss": pick([0, 0.5])}} if controller != "idm" else {}
    assert_safe(qfleet.simulate(settings | radio))


def crossing_order(qfleet, lead_m, **network):
    """Car 0 goes east and car 1 north, `lead_m` nearer to where they cross."""
    groups = [{"nodes": [0, 1], "at": 2}, {"nodes": [2, 3], "at": 1 + lead_m}]
    report, cars = qfleet.record(on_map(qfleet, CROSSROADS, **network) | {"traffic": groups})
    assert_safe(report | {"metrics": report["metrics"] | {"fleet.min_gap_m": 1}})
    assert contacts_in(cars) == [] and report["metrics"]["traffic.arrived"] == 2
    return int(time_at(cars[1], "y", 0) < time_at(cars[0], "x", 0)), cars


@pytest.mark.parametrize("lead_m", [-0.3, 0.3])
def test_by_priority_the_major_road_never_slows(qfleet, lead_m):
    for major, junctions in [(0, []), (1, [{"at": [0, 0], "major": 2}])]:
        first, cars = crossing_order(qfleet, lead_m, rule="priority", junctions=junctions)
        assert first == major and column(cars[major], "speed")[60:].min() > 0.399


@pytest.mark.parametrize("rule", ["arrival", "stop"])
@pytest.mark.parametrize("lead_m", [-0.1, 0.1])
def test_by_arrival_the_first_to_come_goes_first(qfleet, rule, lead_m):
    first, cars = crossing_order(qfleet, lead_m, rule=rule)
    assert first == (lead_m > 0)
    assert (column(cars[first], "speed")[60:].min() == 0) == (rule == "stop")


def test_cars_pass_a_light_only_in_its_green_and_amber(qfleet):
    light = {"at": [0, 0], "rule": "lights", "green": 7, "amber": 2}
    groups = [{"nodes": nodes, "vehicles": 15, "every": 4.3} for nodes in [[0, 1], [2, 3]]]
    settings = on_map(qfleet, CROSSROADS, junctions=[light]) | {"traffic": groups, "duration": 140}
    report, cars = qfleet.record(settings)
    assert_safe(report)
    assert report["metrics"]["traffic.arrived"] == 30
    for number, rows in enumerate(cars):
        into_phase = (time_at(rows, "xy"[number // 15], -0.3) - 9 * (number // 15)) % 18
        assert into_phase < 9


def test_a_car_that_cannot_stop_runs_the_red_and_is_counted(qfleet):
    group = {"nodes": [0, 1], "speed": 1.5, "initial_speed": 1.5}
    network = on_map(qfleet, CROSSROADS, rule="lights", green=3.5, amber=0)
    assert qfleet.simulate(network | {"traffic": [group]})["metrics"]["traffic.red_lights_run"] == 1
    network["network"]["amber"] = 2
    assert qfleet.simulate(network | {"traffic": [group]})["metrics"]["traffic.red_lights_run"] == 0


def test_a_car_waits_outside_a_junction_that_it_could_not_leave(qfleet):
    parked = {"nodes": [7, 5], "speed": 0}  # on the short road beyond the middle
    groups = [{"nodes": EAST}, parked, {"nodes": NORTH, "depart": 15}]
    report, cars = qfleet.record({"traffic": groups, "duration": 40})
    assert cars[0][-1]["x"] < -0.6 and cars[0][-1]["speed"] == 0
    assert report["metrics"]["traffic.arrived"] == 1 and report["metrics"]["traffic.gridlocks"] == 0


def test_a_car_on_the_roundabout_has_priority(qfleet):
    groups = [{"nodes": [16, 17, 16]}, {"nodes": [4, 14, 20], "vehicles": 4, "every": 7}]
    report, cars = qfleet.record({"traffic": groups, "duration": 80})
    assert_safe(report)
    assert report["metrics"]["traffic.arrived"] == 4
    assert np.ptp(column(cars[0], "s")) > 0.9 * 0.4 * 80


def test_cars_in_opposite_lanes_do_not_slow_each_other(qfleet):
    groups = [{"nodes": [20, 22]}, {"nodes": [23, 21]}]
    report, cars = qfleet.record({"traffic": groups, "fleet.initial_speed": 0.4})
    assert report["metrics"]["traffic.arrived"] == 2 and contacts_in(cars) == []
    assert all(column(rows, "speed").min() > 0.399 for rows in cars)


def test_wider_cars_take_turns_in_a_bend(qfleet):
    groups = [{"nodes": [20, 22]}, {"nodes": [8, 23, 21], "at": 2}]
    settings = {"traffic": groups, "fleet.width": 0.215}
    report, cars = qfleet.record(settings | {"fleet.initial_speed": 0.4})
    assert min(column(rows, "speed").min() for rows in cars) < 0.1
    assert (report["metrics"]["traffic.arrived"], report["metrics"]["fleet.collisions"]) == (2, 0)
    assert qfleet.simulate(settings | {"network.rule": "none"})["metrics"]["fleet.collisions"] == 1


def junctions_of(qfleet, settings):
    listed = qfleet("check", PLAIN, "--backend=native", *sets(settings)).stdout
    return re.findall(r"at \(.*\): .* (\d+) ways through", listed)


@pytest.mark.parametrize("mouth", [0.8, with_all(1), with_all(1.5), 2])
def test_a_t_junction_of_any_size_is_one_with_one_line_on_each_approach(qfleet, mouth):
    arms = [(-1, 0, 0), (1, 0, 180), (0, -1, 90)]  # each has a far and a near node, in and out
    nodes = {
        4 * arm + 2 * leaves + is_near: [
            x * far - side * y,
            y * far + side * x,
            heading - 180 * leaves,
        ]
        for arm, (x, y, heading) in enumerate(arms)
        for leaves, side in enumerate([0.15, -0.15])
        for is_near, far in enumerate([6, mouth])
    }
    edges = [[4 * arm, 4 * arm + 1] for arm in range(3)] + [
        [4 * arm + 3, 4 * arm + 2] for arm in range(3)
    ]
    right, left = mouth - 0.15, mouth + 0.15
    edges += [[1, 7], [5, 3], [1, 11, right], [9, 7, right], [5, 11, left], [9, 3, left]]
    settings = on_map(qfleet, {"nodes": nodes, "edges": edges}, rule="stop")
    settings |= {"traffic": [{"nodes": [4, 2]}], "duration": 40}
    assert junctions_of(qfleet, settings) == ["6"]
    _, (rows,) = qfleet.record(settings)
    stops = [row["x"] for row in rows[1:] if row["speed"] == 0]
    assert stops and stops == approx([mouth] * len(stops), abs=0.15)


def test_a_finer_step_changes_no_junction(qfleet):
    rates = [junctions_of(qfleet, roaming() | {"control_rate": rate}) for rate in [100, 4000]]
    assert rates[0] == rates[1] and len(rates[0]) == 5


@pytest.mark.parametrize("nodes, cars", [([1, 7, 5, 3, 1], 6), ([16, 17, 16], 3)])
def test_a_loop_keeps_moving_with_more_cars_than_its_lanes_hold(qfleet, nodes, cars):
    group = {"nodes": nodes, "vehicles": cars, "initial_gap": "even"}
    report = qfleet.simulate({"traffic": [group], "duration": 120})
    assert_safe(report)
    assert report["metrics"]["traffic.mean_speed_mps"] > 0.2


def test_a_car_that_would_start_across_another_in_a_junction_waits(qfleet):
    crowd = {"nodes": [10, 4, 20, 13, 10], "vehicles": 24, "initial_gap": "even"}
    report, cars = qfleet.record({"traffic": [crowd], "duration": 2})
    assert "car 8 would start across" in report["run"]["notes"][0]
    assert not cars.pop(8) and contacts_in(cars) == []


def test_one_junction_can_be_left_to_the_cars(qfleet):
    none = {"network.junctions": [{"at": MIDDLE, "rule": "none"}]}
    assert qfleet.simulate({}, scenario="junction")["metrics"]["fleet.collisions"] == 0
    (contact,) = qfleet.simulate(none, scenario="junction")["contacts"]
    assert contact["kind"] == "crossing"


@pytest.mark.parametrize("rule", RULES)
def test_cars_that_come_to_a_block_leave_a_place_free_round_it(qfleet, rule):
    laps = [1, 7, 5, 3, 1, 7, 5, 3, 1, 13]  # twice round, and away
    groups = [{"nodes": [entry, *laps], "vehicles": 5, "every": 2} for entry in [10, 15]]
    report = qfleet.simulate({"traffic": groups, "network.rule": rule, "duration": 900})
    assert_safe(report)
    assert report["metrics"]["traffic.arrived"] == 10


def test_a_gridlock_is_reported_with_its_cars_and_place_and_stays(qfleet):
    block = {"nodes": [1, 7, 5, 3, 1, 8, 10, 1], "vehicles": 8, "initial_gap": "even"}  # two loops
    report, cars = qfleet.record({"traffic": [block], "duration": 90})
    (gridlock,) = report["gridlocks"]
    assert (
        report["metrics"]["traffic.gridlocks"] == 1 and report["metrics"]["fleet.collisions"] == 0
    )
    assert len(gridlock["vehicles"]) == gridlock["vehicle_count"] >= 3
    locked = [cars[number] for number in gridlock["vehicles"]]
    assert gridlock["x"] == approx(np.mean([rows[-1]["x"] for rows in locked]), abs=0.01)
    assert all(np.ptp(column(rows, "s")[int(20 * gridlock["t_s"]) :]) < 0.02 for rows in locked)
    assert "1 GRIDLOCK, of cars" in next(qfleet.folder.glob("logs/*.txt")).read_text()
