"""A city gives the same bits however it is divided."""

import cities
import pytest
from conftest import sets, with_all
from ranks import Ranks
from traffic import results

RADIO = {
    "network.equipped": {"share": 0.5, "controller": "linear"},
    "v2v": {"range": 120, "neighbours": 3, "loss": 0.2, "delay": 0.1, "jitter": 0.25},
    "v2v.burst": {"enter": 0.05, "leave": 0.2},
    "control_rate": 20,
    "v2v.rate": 10,
}


def busy(qfleet, network, seed):
    demand = cities.random_demand(network, seed, 300, 50)
    return cities.write(qfleet, network, demand, duration=90)


@pytest.mark.parametrize(
    "network, settings, backend, workers",
    [
        ("town", {}, "native", 2),
        ("town", {}, "native", 7),
        ("town", RADIO, "native", 7),
        ("grid", {}, "native", 7),
        ("grid", RADIO, "native", 2),
        ("town", RADIO, "opencl", 1),
        ("town", RADIO, "opencl", 2),
        with_all("grid", {}, "opencl", 7),
    ],
)
def test_any_workers_and_backend_give_one_answer(qfleet, network, settings, backend, workers):
    scenario = busy(qfleet, network, workers)
    alone = qfleet.simulate(settings, scenario=scenario)
    assert alone["metrics"]["traffic.lane_changes"] > 20 < alone["metrics"]["traffic.arrived"]
    flags = [f"--workers={workers}", f"--backend={backend}"]
    divided = qfleet.simulate(settings, *flags, scenario=scenario)
    assert results(divided) == results(alone)
    regions = [row["peak_cars"] for row in divided["processes"] if row["role"] == "worker"]
    assert len(regions) == workers and min(regions) > 0


def test_two_hosts_give_that_answer(qfleet):
    scenario = busy(qfleet, "town", 8)
    spread = [scenario, "--fast", "--backend=native", "--workers=4", *sets(RADIO)]
    report = Ranks(qfleet, 2).start(*spread).finish()
    assert results(report) == results(qfleet.simulate(RADIO, scenario=scenario))


def test_more_workers_than_junctions_give_it_too(qfleet):
    scenario = cities.write(qfleet, "lights", cities.random_demand("lights", 9, 30, 20))
    divided = qfleet.simulate({}, "--workers=7", scenario=scenario)
    assert results(divided) == results(qfleet.simulate({}, scenario=scenario))


def test_the_real_time_clock_gives_it_too(qfleet):
    scenario = busy(qfleet, "town", 10)
    paced = qfleet.report(scenario, "--set=run.clock=realtime", "--duration=2.5")
    assert results(paced) == results(qfleet.simulate({"duration": 2.5}, scenario=scenario))
