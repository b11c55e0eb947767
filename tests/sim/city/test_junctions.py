"""Lights, right of way and gridlock in a city."""

import cities
import numpy as np
import pytest
from cities import EAST, LANE_M, LIMIT, NORTH, SOUTH, WEST, flow, run, vehicle
from traffic import results

FLYING = {"departSpeed": "max"}


@pytest.mark.parametrize("offset, begin", [(0, 0), (20, 0), (-7, 1000)])
def test_cars_cross_only_in_their_own_part_of_the_cycle(qfleet, offset, begin):
    """Each road has 42 s of green and 3 s of amber."""
    text = cities.network_text("lights").replace('offset="0"', f'offset="{offset}"')
    times = {"begin": begin, "end": begin + 150, "period": 5}
    demand = [flow("n", NORTH, **times), flow("e", EAST, **times)]
    cities.write(qfleet, qfleet.write("lit.net.xml", text), demand)
    files = '<net-file value="lit.net.xml"/><route-files value="city.rou.xml"/>'
    qfleet.write("c.sumocfg", f'<configuration>{files}<begin value="{begin}"/></configuration>')
    done = cities.Run(qfleet, "c.sumocfg")
    for name, green in [("n", 0), ("e", 45)]:
        crossed = np.array([done.crossing_time(f"{name}.{number}") for number in range(30)])
        into_green = (begin + crossed - offset - green) % 90
        assert into_green.min() < 2 and 37 < into_green.max() < 45.1
    assert done.metrics["traffic.red_lights_run"] == done.metrics["fleet.collisions"] == 0


@pytest.mark.parametrize(
    "network, first, second",
    [
        ("priority", NORTH, EAST),
        ("priority", SOUTH, "bottom0A0 A0left0"),  # a left turn, across oncoming traffic
        ("priority", NORTH, "right0A0 A0top0"),  # a merge
        ("lights", SOUTH, "bottom0A0 A0left0"),
        ("right-before-left", NORTH, EAST),
        ("right-before-left", WEST, NORTH),
    ],
)
def test_a_car_gives_way_to_one_that_comes_a_little_later(qfleet, network, first, second):
    demand = [vehicle("second", second, **FLYING), vehicle("first", first, 1.5, **FLYING)]
    done = run(qfleet, network, demand)
    assert list(done.trips["vehicle"]) == ["first", "second"]
    if network != "right-before-left":  # where every car slows to look
        assert done.car("first")["speed"].min() > 0.99 * LIMIT


def test_a_car_takes_a_long_gap_and_waits_out_short_ones(qfleet):
    def crossing_time(period):
        demand = [flow("major", NORTH, end=40, period=period, **FLYING), vehicle("a", EAST, 2)]
        return run(qfleet, "priority", demand).crossing_time("a")

    assert crossing_time(12) < 25 and crossing_time(2) > 50


def test_a_stream_with_no_gap_does_not_starve_a_minor_road(qfleet):
    demand = [flow("major", NORTH, end=150, period=2, **FLYING), vehicle("a", EAST, 2)]
    assert 70 < run(qfleet, "priority", demand).crossing_time("a") < 90


def test_four_cars_that_each_give_way_to_the_next_all_get_through(qfleet):
    demand = [vehicle(f"v{n}", way) for n, way in enumerate([NORTH, EAST, SOUTH, WEST])]
    done = run(qfleet, "right-before-left", demand)
    assert done.metrics["traffic.arrived"] == 4 and done.metrics["traffic.max_wait_s"] < 15
    assert not cities.overlaps(done.rows)


def test_at_an_all_way_stop_each_stops_and_they_go_as_they_came(qfleet):
    demand = [vehicle(f"v{n}", way, 0.6 * n) for n, way in enumerate([EAST, SOUTH, WEST, NORTH])]
    done = run(qfleet, "all-way-stop", demand)
    times = [done.crossing_time(f"v{n}") for n in range(4)]
    assert times == sorted(times)
    for n in range(4):
        car = done.car(f"v{n}")
        assert (car["speed"][abs(car["pos"] - LANE_M) < 3] < 0.1).sum() >= 10


def test_no_car_enters_a_junction_that_it_cannot_leave(qfleet):
    demand = [vehicle("p", "A0top0", departPos=-3, type="parked")]
    demand += [flow("n", NORTH, end=60, period=2), vehicle("across", EAST, 100)]
    done = run(qfleet, "priority", demand, {"duration": 150})
    assert list(done.trips["vehicle"]) == ["across"] and done.metrics["traffic.gridlocks"] == 0


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_busy_roundabout_uses_both_lanes_and_keeps_moving(qfleet, seed):
    ring = ["en", "nw", "ws", "se"] * 2
    demand = ['<vTypeDistribution id="any" vTypes="car eager bike bus" probabilities="5 2 2 1"/>']
    for first in range(4):
        for count in (1, 2, 3):
            way = ring[first : first + count]
            edges = " ".join([f"in_{way[0][0]}", *way, f"out_{way[-1][1]}"])
            ways = {"type": "any", "departLane": "best", "end": 300, "probability": 0.045}
            demand.append(flow(f"f{first}{count}", edges, **ways))
    done = run(qfleet, "roundabout", demand, {"seed": seed})
    assert done.metrics["traffic.arrived"] == done.report["run"]["trips"]
    assert done.metrics["traffic.mean_trip_s"] < 75
    assert 0.2 < done.rows["lane"][np.isin(done.rows["edge"], ring)].mean() < 0.6


def test_a_block_that_fills_is_a_gridlock_on_any_workers_and_nobody_is_moved(qfleet):
    ring = ["A0A1", "A1B1", "B1B0", "B0A0"]
    demand = [
        vehicle(f"v{side}.{place}", " ".join((ring * 9)[side:]), departPos=7.6 * place + 5.2)
        for side in range(4)
        for place in range(6)
    ]
    scenario = cities.write(qfleet, "block", demand)
    alone = qfleet.simulate({}, scenario=scenario)
    assert alone["metrics"]["traffic.gridlocks"] == 1 and alone["metrics"]["traffic.arrived"] == 0
    assert alone["gridlocks"][0]["vehicle_count"] == alone["metrics"]["traffic.departed"]
    assert 6000 < alone["run"]["ticks"] < 7500  # it ends after ten minutes of that
    assert results(qfleet.simulate({}, "--workers=4", scenario=scenario)) == results(alone)
