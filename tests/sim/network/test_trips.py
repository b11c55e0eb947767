"""Groups of traffic: where and when their cars enter, whom they follow, and what is refused."""

import json
import math

import numpy as np
import pytest
from conftest import PLAIN, sets
from pytest import approx
from traffic import CROSSROADS, EAST, NORTH, STRAIGHT, column, contacts_in, on_map, results, roaming


def test_a_car_enters_at_its_time_and_leaves_at_the_end_of_its_route(qfleet):
    groups = [{"nodes": [0, 1], "at": 20, "speed": 0.5, "depart": 3, "initial_speed": 0.5}]
    report, (rows,) = qfleet.record(on_map(qfleet, STRAIGHT) | {"traffic": groups, "duration": 60})
    assert (rows[0]["t"], rows[0]["x"], rows[0]["s"], rows[0]["speed"]) == (3, 20, 20, 0.5)
    assert rows[-1]["t"] == approx(23, abs=0.06) and "ahead" not in rows[0] and "gap" not in rows[0]
    metrics = report["metrics"]
    assert (metrics["traffic.departed"], metrics["traffic.arrived"]) == (1, 1)
    assert metrics["traffic.mean_trip_s"] == approx(20, abs=0.06)
    assert metrics["traffic.mean_speed_mps"] == approx(0.5)
    steps = metrics["throughput.vehicle_steps_per_s"] / metrics["throughput.realtime_factor"] * 60
    assert steps == approx(5 * len(rows), rel=1e-3)


def test_cars_that_are_due_together_enter_in_turn_as_there_is_room(qfleet):
    groups = [{"nodes": [0, 1], "vehicles": 5, "every": 0.05}]
    report, cars = qfleet.record(on_map(qfleet, STRAIGHT) | {"traffic": groups, "duration": 12})
    assert report["metrics"]["traffic.departed"] == 5 and contacts_in(cars) == []
    assert all(rows[0]["x"] == 0 for rows in cars)
    assert all(0.2 < rows[0]["gap"] < 0.3 for rows in cars[1:])
    assert [rows[0]["ahead"] for rows in cars[1:]] == [0, 1, 2, 3]


@pytest.mark.parametrize("nodes", [[10, 4, 20, 13, 10], [16, 17, 16], [0, 20], [14, 17, 20]])
def test_a_lone_car_drives_the_route_that_a_platoon_would(qfleet, nodes):
    _, (alone,) = qfleet.record({"traffic": [{"nodes": nodes}], "duration": 80})
    _, (leader,) = qfleet.record({"route.nodes": nodes, "fleet.vehicles": 1, "duration": 80})
    theirs = np.column_stack([column(leader, "x"), column(leader, "y")])
    for row in (row for row in alone[::10] if row["s"] < leader[-1]["s"]):
        near = theirs[np.abs(column(leader, "s") - row["s"]) < 0.2]
        assert np.hypot(*(near - [row["x"], row["y"]]).T).min() < 0.05
    assert len(alone) > 200


def test_roaming_cars_cover_the_map_by_their_seed_and_world(qfleet):
    _, cars = qfleet.record(roaming() | {"duration": 300})
    seen = np.array([(row["x"], row["y"]) for rows in cars for row in rows[::4]])
    turns = [(0.45, 1.28), (-0.18, 0.65), (-1.87, 0.4), (0.89, 3.8), (0.2, -0.75), (1.8, 0.65)]
    assert all(np.hypot(*(seen - point).T).min() < 0.08 for point in turns)
    one, other, two = (
        qfleet.simulate(roaming() | more)["metrics"]["traffic.mean_speed_mps"]
        for more in [{}, {"seed": 2}, {"worlds": 2}]
    )
    assert len({one, other, two}) == 3


def test_the_car_ahead_is_whichever_is_there_across_forks_and_merges(qfleet):
    _, cars = qfleet.record({}, scenario="merge")
    by_time = [{row["t"]: row for row in rows} for rows in cars]
    changes = []
    for rows in cars:
        for row in rows:
            other = by_time[int(row["ahead"])][row["t"]] if "ahead" in row else None
            if other and abs(row["y"]) < 0.01 and abs(other["y"]) < 0.01:
                assert row["gap"] == approx(other["x"] - row["x"] - 0.425, abs=0.03)
        ahead = [row.get("ahead") for row in rows if row["x"] < 26]
        changes.append([a for a, b in zip(ahead, [0.5, *ahead], strict=False) if a != b])
    assert changes[:4] == [[None], [0], [1, 4, 1], [2]]


@pytest.mark.parametrize("nodes", [[4, 6], [10, 2], [3, 1]])
def test_a_car_sees_one_that_stands_just_beyond_the_end_of_its_route(qfleet, nodes):
    onward = {6: [6, 8], 2: [2, 4], 1: [1, 13]}[nodes[-1]]
    groups = [{"nodes": nodes, "speed": 1}, {"nodes": onward, "at": 0.25, "speed": 0}]
    report, cars = qfleet.record({"traffic": groups, "duration": 15})
    assert contacts_in(cars) == [] and report["metrics"]["traffic.arrived"] == 0


def test_flows_may_share_a_start_and_cars_that_find_no_room_are_reported(qfleet):
    flow = {"nodes": [0, 1], "vehicles": 30, "every": 2}
    report, cars = qfleet.record(on_map(qfleet, STRAIGHT) | {"traffic": [flow, flow]})
    metrics = report["metrics"]
    assert contacts_in([rows for rows in cars if rows]) == []
    assert metrics["traffic.departed"] + metrics["traffic.waiting_to_depart"] == 30
    said = f"{metrics['traffic.waiting_to_depart']} cars due to depart found no room"
    assert said in " ".join(next(qfleet.folder.glob("logs/*.txt")).read_text().split())


def test_a_fast_car_enters_clear_of_a_slow_one_that_is_due_with_it_and_of_its_line(qfleet):
    fast = {"nodes": [0, 1], "speed": 1.5, "initial_speed": 1.5, "depart": 1}
    groups = [{"nodes": [0, 1], "at": 0.9, "speed": 0.1, "depart": 1}, fast]
    groups += [fast | {"nodes": [2, 3], "at": 4.5}, {"nodes": [2, 3], "speed": 0}]
    report = qfleet.simulate(on_map(qfleet, CROSSROADS, rule="lights") | {"traffic": groups})
    metrics = report["metrics"]
    assert [metrics["fleet.collisions"], metrics["traffic.red_lights_run"]] == [0, 0]
    assert metrics["traffic.departed"] == 4 and metrics["traffic.max_wait_s"] < 10  # one is parked
    assert any("car 2 starts at 0." in note for note in report["run"]["notes"])


def test_a_group_has_the_keys_of_a_car_and_cars_overrides_them(qfleet):
    groups = [
        {"nodes": [0, 1], "at": 6, "speed": 0.3},
        {"nodes": [0, 1], "vehicles": 3, "speed": 0.6, "controller": "acc", "headway": 2},
    ]
    settings = {"traffic": groups, "cars.2.headway": 1, "duration": 70}
    _, cars = qfleet.record(on_map(qfleet, STRAIGHT) | settings)
    assert [rows[-1]["gap"] for rows in cars[1:]] == approx([0.9, 0.6, 0.9], abs=0.01)


def test_a_reports_config_repeats_the_run(qfleet):
    groups = [{"roam": True, "vehicles": 4, "controller": "ploeg"}, {"nodes": NORTH, "depart": 2}]
    first = qfleet.simulate(
        {"traffic": groups, "network.junctions": [{"at": [0, 1], "rule": "stop"}]}
    )
    again = qfleet.report(qfleet.write("again.yaml", json.dumps(first["run"]["config"])))
    assert results(again) == results(first)


def test_a_route_has_no_traffic_metrics(qfleet):
    metrics = qfleet.simulate({"duration": 1})["metrics"]
    assert {v for name, v in metrics.items() if name.startswith("traffic.")} == {None}


@pytest.mark.parametrize(
    "text, place, message",
    [
        ("traffic:\n- nodes: [10, 99]", "2:15", "unknown node 99"),
        ("traffic:\n- nodes: [10]", "2:10", "nodes must be a list of 2"),
        (f"traffic:\n- nodes: {EAST}\n- {{nodes: [22, 10], at: 0.3}}", "3:3", "on top of car 0"),
        ("traffic:\n- nodes: [0, 2]\n  vehicles: 9", "3:13", "at most 3 fit"),
        ("traffic:\n- nodes: [16, 17, 16]\n  vehicles: 9", "3:13", "at most 5 fit"),
        ("traffic:\n- {roam: true, vehicles: 90}", "2:3", "fit on this map"),
        ("traffic:\n- {roam: true, vehicles: 10001}", "2:26", "vehicles must be"),
        ("traffic:\n- {nodes: [0, 2], at: 5}", "2:23", "this route is 1.96 m"),
        ("traffic:\n- {roam: true, nodes: [0, 2]}", "2:3", "not both"),
        ("traffic:\n- {roam: true, sped: 1}", "2:16", "no 'sped'"),
        ("traffic:\n- {roam: true, at: 1}", "2:16", "no 'at'"),
        ("traffic:\n- {nodes: [16, 17, 16], vehicles: 9, every: 1}", "2:35", "at most 5 fit"),
        ("traffic: {roam: true}", "1:10", "needs a '-'"),
        ("traffic: [roam: true]\nnetwork: {clearance: 2}", "2:22", "at most a car's width"),
        ("traffic: []", "1:10", "no car"),
        ("network: {map: sdcs}", "1:16", "needs traffic"),
        ("traffic: [roam: true]\nfleet: {vehicles: 3}", "2:19", "fleet.vehicles does not go"),
        ("traffic: [roam: true]\nleader: {speed: 1}", "2:17", "leader.speed does not go"),
        ("traffic: [roam: true]\nroute: {circle: 3}", "2:17", "route.circle does not go"),
        ("traffic: [roam: true]\nnetwork: {junctions: [rule: stop]}", "2:23", "needs 'at"),
        ("traffic: [roam: true]\nv2v: {topology: bd}", "2:17", "one of range"),
        ("traffic: [{roam: true, controller: ploeg}]\nv2v: {topology: none}", "2:17", "beacons"),
    ],
)
def test_bad_traffic_is_refused_at_its_line(qfleet, text, place, message):
    errors = qfleet("check", qfleet.write("bad.yaml", text), status=65).stderr
    assert f"bad.yaml:{place}: " in errors and message in errors


def test_a_node_that_cannot_be_reached_is_refused(qfleet):
    settings = on_map(qfleet, STRAIGHT) | {"traffic": [{"nodes": [1, 0]}]}
    assert "cannot be reached" in qfleet("check", PLAIN, *sets(settings), status=65).stderr


@pytest.mark.parametrize(
    "road_map",
    [
        {"nodes": {0: [0, 0, 0], 1: [0, 4, 180]}, "edges": [[0, 1, 2], [1, 0, 2]]},  # a bare loop
        {"nodes": {0: [0, 0, 0], 1: [9, 0, 0], 2: [9, 6, 90]}, "edges": [[0, 1], [0, 2, 2]]},
        {"nodes": {0: [0, 0, 0], 1: [9, 0, 0], 2: [3, -6, 90]}, "edges": [[0, 1], [2, 1, 6]]},
    ],
)
def test_maps_that_begin_or_end_in_a_junction_or_have_none(qfleet, road_map):
    loops = len(road_map["nodes"]) == 2
    routes = [[0, 0]] if loops else [edge[:2] for edge in road_map["edges"]]
    groups = [
        {"nodes": nodes, "vehicles": 3, "every": 4, "depart": n} for n, nodes in enumerate(routes)
    ]
    groups.append({"roam": True, "vehicles": 2, "depart": 3})
    report, cars = qfleet.record(on_map(qfleet, road_map) | {"traffic": groups, "duration": 90})
    assert report["metrics"]["traffic.arrived"] == (0 if loops else 8) and contacts_in(cars) == []
    assert not loops or all(rows[-1]["s"] > 4 * math.pi for rows in cars)
