"""The radio on a network, the platoons that form over it, and what a controller file sees."""

import math

import numpy as np
import pytest
from conftest import lean
from pytest import approx
from traffic import CROSSROADS, STRAIGHT, column, contacts_in, on_map, roaming, time_at


def heard(row):
    """By sender."""
    links = [name[:-4] for name in row if name.endswith("_from")]
    fields = ["t", "s", "speed", "x", "y", "heading"]
    return {int(row[link + "from"]): {f: row[link + f] for f in fields} for link in links}


def apart(a, b):
    return math.dist((a["x"], a["y"]), (b["x"], b["y"]))


@pytest.mark.parametrize("neighbours", [7, 2])
def test_a_car_hears_the_poses_of_whoever_was_in_range(qfleet, neighbours):
    radio = {"range": 1.8, "delay": 0.1, "neighbours": neighbours}
    report, cars = qfleet.record(roaming() | {"v2v": radio, "duration": 40})
    count = 0
    for number, rows in enumerate(cars):
        for tick, row in enumerate(rows[2:]):
            then = [other[tick] for other in cars]
            near = {n: d for n, d in enumerate(apart(then[number], o) for o in then) if d < 1.8}
            del near[number]
            fresh = {n: b for n, b in heard(row).items() if b["t"] == then[0]["t"]}
            assert set(fresh) <= set(near) and len(fresh) == min(len(near), neighbours)
            assert row.get("ahead") not in near or row["ahead"] in fresh
            for sender, beacon in fresh.items():
                assert beacon == approx({name: then[sender][name] for name in beacon}, abs=2e-6)
            count += len(fresh)
    assert report["metrics"]["v2v.delivered"] == report["metrics"]["v2v.expected"] == count > 1000


def test_loss_bursts_and_jitter_add_up_as_links_come_and_go(qfleet):
    radio = {"range": 2, "neighbours": 2, "jitter": 0.3, "loss": 0.2}
    radio["burst"] = {"enter": 0.02, "leave": 0.18}
    metrics = qfleet.simulate(roaming(12) | {"v2v": radio, "worlds": 20})["metrics"]
    assert metrics["v2v.dropped_burst"] / metrics["v2v.expected"] == approx(0.1, abs=0.01)
    assert metrics["v2v.dropped_random"] / metrics["v2v.expected"] == approx(0.18, abs=0.01)
    assert 0 < metrics["v2v.in_flight"] <= 20 * 12 * 2 * 6 and metrics["v2v.dropped_range"] > 0


def test_outages_and_lies_name_cars_by_number(qfleet):
    radio = {
        "outages": [{"from": 0, "to": 2, "start": 5, "end": 8}],
        "falsify": [{"from": 1, "field": "position", "kind": "bias", "value": 0.5, "start": 5}],
    }
    groups = [{"nodes": [0, 1], "vehicles": 3}]
    report, cars = qfleet.record(on_map(qfleet, STRAIGHT) | {"traffic": groups, "v2v": radio})
    assert report["metrics"]["v2v.dropped_outage"] == report["metrics"]["v2v.dropped"] == 60
    assert heard(cars[2][150])[0]["t"] == 4.95 and heard(cars[1][150])[0]["t"] == 7.5
    assert heard(cars[2][150])[1]["x"] == approx(cars[1][150]["x"] + 0.5, abs=1e-5)
    assert heard(cars[2][50])[1]["x"] == approx(cars[1][50]["x"], abs=1e-5)


@pytest.mark.parametrize("controller", ["ploeg", "path", "linear", "consensus"])
def test_cars_that_share_a_road_close_up_into_a_platoon(qfleet, controller):
    groups = [{"nodes": [0, 1], "at": at} for at in [4, 2, 0]]
    settings = {"traffic": groups, "followers.controller": controller, "duration": 62}
    report, cars = qfleet.record(on_map(qfleet, STRAIGHT) | settings)
    gap = 0.3 if controller in ("path", "linear") else 0.3 + 0.7 * 0.4
    assert [rows[-1]["gap"] for rows in cars[1:]] == approx([gap, gap], abs=0.05)
    assert [rows[-1]["place"] for rows in cars] == [0, 1, 2]
    assert max(column(rows, "speed").max() for rows in cars) <= 0.501
    assert report["metrics"]["fleet.collisions"] == 0


def test_a_platoon_opens_for_a_merging_car_and_closes_when_it_turns_off(qfleet):
    report, cars = qfleet.record({}, scenario="merge")
    assert contacts_in(cars) == [] and report["metrics"]["traffic.max_wait_s"] == 0
    places = [[next(r["place"] for r in rows if r["x"] > x) for rows in cars] for x in [4, 17, 26]]
    assert places == [[0, 1, 2, 3, 0], [0, 1, 3, 4, 2], [0, 1, 2, 3, 0]]
    assert min(column(rows, "speed").min() for rows in cars) > 0.19


def test_a_platoon_splits_at_a_light(qfleet):
    network = on_map(qfleet, CROSSROADS, rule="lights", green=8, amber=2)
    group = {"nodes": [0, 1], "vehicles": 5, "at": 0.5, "controller": "ploeg"}
    report, cars = qfleet.record(network | {"traffic": [group], "duration": 60})
    through = sum(time_at(rows, "x", 0) < 12 for rows in cars)
    assert 0 < through < 5 and report["metrics"]["traffic.red_lights_run"] == 0
    assert [rows[20]["place"] for rows in cars] == [0, 1, 2, 3, 4]
    assert [rows[300]["place"] for rows in cars] == [*range(through), *range(5 - through)]


# Of cars near the junction, it gives way to those with lower numbers until they are through.
GIVE_WAY = """float control(Car *car, Gains gains) {
    bool waits = false;
    for (int link = 0; link < car->link_count; link++) {
        const Heard other = car_hears(car, link);
        const float beyond = other.x * cos(other.heading) + other.y * sin(other.heading);
        waits |= other.fresh && other.index < car->id && beyond < 0.5f;
    }
    const float aim = car->junction.number == 0 && waits ? car->junction.distance - 0.1f : 9;
    return 4 * (fmin(aim, car->wanted_speed) - car->speed);
}"""
# It shows what it sees by its speed.
SIGNAL = """float control(Car *car, Gains gains) {
    const float aim = car->junction.number < 0 ? 0.35f
                      : car->junction.has_right_of_way ? 0.3f
                      : car->junction.light == QF_RED ? 0.2f : 0.1f;
    return 4 * (aim - car->speed);
}"""


@lean
def test_a_controller_file_can_run_a_junction_by_what_it_hears(qfleet):
    groups = [{"nodes": [0, 1], "at": 2}, {"nodes": [2, 3], "at": 1}]
    settings = on_map(qfleet, CROSSROADS, rule="none") | {"traffic": groups, "duration": 40}
    assert qfleet.simulate(settings)["metrics"]["fleet.collisions"] == 1
    settings["followers.controller.file"] = str(qfleet.write("give_way.c", GIVE_WAY))
    report, cars = qfleet.record(settings | {"v2v.loss": 0.3}, "--backend=opencl")
    assert report["metrics"]["fleet.collisions"] == 0 and report["metrics"]["traffic.arrived"] == 2
    assert time_at(cars[0], "x", 0) < time_at(cars[1], "y", 0)


@lean
def test_a_controller_file_sees_its_light_and_its_right_of_way(qfleet):
    settings = on_map(qfleet, CROSSROADS, rule="lights") | {"traffic": [{"nodes": [2, 3]}]}
    settings["followers.controller.file"] = str(qfleet.write("signal.c", SIGNAL))
    _, (rows,) = qfleet.record(settings | {"duration": 45}, "--backend=opencl")
    assert column(rows, "speed")[[150, 300, 500, 640, 890]] == approx(
        [0.2, 0.1, 0.2, 0.3, 0.35], 0.02
    )
    assert np.isnan(column(rows, "ahead")).all()
