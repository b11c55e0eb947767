"""Following, lanes and entries in a city."""

import cities
import numpy as np
import pytest
from cities import LIMIT, MOTORWAY, NORTH, flow, run, vehicle

THROUGH = "before merge after"


def test_a_car_on_a_free_road_gathers_speed_as_idm_says(qfleet):
    car = run(qfleet, "priority", [vehicle("a", NORTH)]).car("a")
    expected = [0.0]
    for _ in range(100):
        expected.append(expected[-1] + 0.1 * 2.6 * (1 - (expected[-1] / LIMIT) ** 4))
    assert car["speed"][:101] == pytest.approx(expected, abs=1e-3)
    assert car["speed"].max() <= LIMIT + 1e-4


@pytest.mark.parametrize("tau, least_m", [(1, 2.5), (1.8, 1)])
def test_a_follower_settles_at_the_gap_of_its_type(qfleet, tau, least_m):
    own = f'<vType id="own" carFollowModel="IDM" speedDev="0" tau="{tau}" minGap="{least_m}"/>'
    demand = [own, vehicle("a", NORTH, type="slow"), vehicle("b", NORTH, 4, type="own")]
    car = run(qfleet, "priority", demand).car("b")
    steady = (least_m + tau * 8) / np.sqrt(1 - (8 / LIMIT) ** 4)
    assert car["gap"][(car["t"] > 40) & (car["t"] < 45)] == pytest.approx(steady, rel=0.01)


def test_a_car_overtakes_on_the_left_and_then_keeps_right(qfleet):
    done = run(qfleet, MOTORWAY, [vehicle("a", THROUGH, type="slow"), vehicle("b", THROUGH, 10)])
    assert list(done.trips["vehicle"]) == ["b", "a"]
    fast = done.car("b")
    lanes = fast["lane"][fast["edge"] == "before"]
    assert (lanes[0], lanes.max(), lanes[-1]) == (0, 1, 0)
    assert done.metrics["traffic.lane_changes"] == 2


def test_a_lane_is_kept_for_the_classes_that_it_allows(qfleet):
    text = MOTORWAY.read_text().replace('<lane id="before_1"', '<lane allow="bus" id="before_1"')
    demand = [vehicle("a", THROUGH, type="slow"), vehicle("car", THROUGH, 10)]
    demand += [vehicle("bus", THROUGH, 20, type="bus")]
    done = run(qfleet, qfleet.write("bus.net.xml", text), demand)
    for name, leftmost in [("car", 0), ("bus", 1)]:
        car = done.car(name)
        assert car["lane"][car["edge"] == "before"].max() == leftmost


def test_cars_from_a_ramp_merge_into_dense_traffic(qfleet):
    ways = {"end": 60, "departSpeed": "max"}
    demand = [flow("main", THROUGH, period=1.2, departLane="free", **ways)]
    demand += [flow("ramp", "ramp merge after", period=4, **ways)]
    done = run(qfleet, MOTORWAY, demand)
    assert done.metrics["traffic.arrived"] == 50 + 15
    assert done.metrics["traffic.wrong_lane_turns"] == 0
    assert not cities.overlaps(done.rows)


def three_lanes(qfleet):
    lanes = "".join(
        f'<lane id="e_{i}" index="{i}" speed="20" length="900" disallow="{barred}" '
        f'shape="0,{3.2 * i} 900,{3.2 * i}"/>'
        for i, barred in enumerate(["tram", "truck", "tram"])
    )
    ends = "".join(f'<junction id="{j}" type="dead_end" x="0" y="0" incLanes=""/>' for j in "ab")
    text = f'<net version="1.9"><edge id="e" from="a" to="b">{lanes}</edge>{ends}</net>'
    return qfleet.write("three.net.xml", text)


@pytest.mark.parametrize("depart", [0, 0.3, 0.6, 0.9])
def test_two_cars_abreast_never_take_one_gap(qfleet, depart):
    demand = []
    for lane in (0, 2):
        demand += [vehicle(f"p{lane}", "e", departLane=lane, departPos=90, type="parked")]
        demand += [vehicle(f"c{lane}", "e", depart, departLane=lane, departPos=50, departSpeed=5)]
    done = run(qfleet, three_lanes(qfleet), demand, {"duration": 40})
    assert all(done.car(name)["pos"][-1] > 200 for name in ("c0", "c2"))
    assert not cities.overlaps(done.rows)


def test_a_car_moves_to_the_lane_of_its_turn(qfleet):
    done = run(qfleet, "grid", [vehicle("a", "A1B1 B1B2", departLane=0)])
    car = done.car("a")
    assert car["lane"][car["edge"] == "A1B1"][-1] == 1
    assert done.metrics["traffic.wrong_lane_turns"] == 0


def test_a_car_that_cannot_reach_that_lane_waits_and_then_turns_from_its_own(qfleet):
    demand = [vehicle("p", "A1B1", departLane=1, departPos=-3, type="parked")]
    demand += [vehicle("a", "A1B1 B1B2", departLane=0, departPos=-6)]
    done = run(qfleet, "grid", demand, {"duration": 150})
    assert done.metrics["traffic.wrong_lane_turns"] == done.metrics["traffic.arrived"] == 1


def test_cars_due_at_one_place_enter_in_turn_and_the_rest_are_counted(qfleet):
    demand = [vehicle(f"v{number}", NORTH) for number in range(30)]
    done = run(qfleet, "priority", demand, {"duration": 20})
    entered = int(done.metrics["traffic.departed"])
    assert 5 < entered == 30 - done.metrics["traffic.waiting_to_depart"] < 20
    times = [done.car(f"v{number}")["t"][0] for number in range(entered)]
    assert times == sorted(set(times))


def test_cars_put_down_on_top_of_each_other_in_one_tick_do_not_touch(qfleet):
    demand = [vehicle(f"v{n}", NORTH, departPos=20 + 1.5 * n, departSpeed=n) for n in range(12)]
    done = run(qfleet, "priority", demand)
    assert done.metrics["traffic.arrived"] == 12 and not cities.overlaps(done.rows)


def test_a_departure_that_cannot_be_meant_is_noted(qfleet):
    demand = [vehicle("a", NORTH, departPos=5000), vehicle("b", NORTH, 9, departSpeed=50)]
    (note,) = run(qfleet, "priority", demand).report["run"]["notes"]
    assert "departPos off its edge (moved onto it): 1; departSpeed over twice the limit" in note


def test_a_run_with_no_end_stops_soon_after_the_last_arrival(qfleet):
    done = run(qfleet, "priority", [vehicle("a", NORTH), vehicle("b", NORTH, 300)])
    assert 0 <= done.report["run"]["ticks"] / 10 - done.trips["arrival"][-1] < 7
    assert done.report["run"]["status"] == "completed" and done.metrics["traffic.arrived"] == 2


@pytest.mark.parametrize("network, seed", [("grid", 1), ("town", 2), ("town", 3), ("lights", 4)])
def test_random_traffic_of_every_size_never_overlaps(qfleet, network, seed):
    count = 40 if network == "lights" else 120
    demand = cities.random_demand(network, seed, count, 40)
    done = run(qfleet, network, demand, {"duration": 100})
    assert done.metrics["traffic.departed"] > 0.7 * count and done.metrics["traffic.arrived"] > 3
    assert not cities.overlaps(done.rows)
    assert cities.overlaps(done.rows, grown_m=0.8)  # so the search can find one
    assert done.rows["speed"].min() >= 0 and done.rows["accel"].min() >= -10.01
