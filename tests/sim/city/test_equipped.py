"""The share of a city's cars that has a controller and a radio."""

import json

import cities
import numpy as np
import pytest
from cities import NORTH, flow, run, vehicle
from conftest import ROOT, lean, with_all
from traffic import results

PLATOON = [vehicle("a", NORTH, type="slow"), *(vehicle(name, NORTH) for name in "bcd")]
ALL = {"network.equipped.share": 1, "followers.headway": 0.5}


def steady_gaps(done):
    cars = [done.car(name) for name in "bcd"]
    return np.concatenate([car["gap"][(car["t"] > 40) & (car["t"] < 45)] for car in cars])


def test_cooperative_cars_form_a_platoon_at_their_own_headway(qfleet):
    done = run(qfleet, "priority", PLATOON, ALL)
    assert steady_gaps(done) == pytest.approx(2.5 + 0.5 * 8, abs=0.1)
    assert [done.car(name)["place"][300] for name in "abcd"] == [0, 1, 2, 3]


def test_they_keep_further_back_when_every_beacon_is_lost(qfleet):
    done = run(qfleet, "priority", PLATOON, ALL | {"v2v.loss": 1})
    assert steady_gaps(done).min() > 9 and done.metrics["v2v.delivered"] == 0


def test_loss_and_delay_are_those_of_the_scenario(qfleet):
    done = run(qfleet, "priority", PLATOON, ALL | {"v2v.loss": 0.3, "v2v.delay": 0.4})
    assert done.metrics["v2v.loss_ratio"] == pytest.approx(0.3, abs=0.05)
    car = done.car("c")
    assert np.nanmin(car["t"] - car["heard0_t"]) == pytest.approx(0.5, abs=0.101)
    counts = [done.metrics[f"v2v.{name}"] for name in ["delivered", "dropped", "in_flight"]]
    assert sum(counts) == done.metrics["v2v.expected"]


def test_a_greater_share_has_all_the_cars_of_a_lesser(qfleet):
    scenario = cities.write(qfleet, "priority", [flow("n", NORTH, end=400, period=2)])

    def equipped(share):
        trips = cities.Run(qfleet, scenario, {"network.equipped.share": share}).trips
        return set(np.asarray(trips["vehicle"])[trips["equipped"] == 1])

    few, many = equipped(0.3), equipped(0.7)
    assert few < many and abs(len(few) - 60) < 20 and abs(len(many) - 140) < 20


def test_a_share_of_none_changes_nothing(qfleet):
    scenario = cities.write(qfleet, "town", cities.random_demand("town", 1, 40, 20), duration=60)
    plain = qfleet.fingerprint({}, scenario)
    assert qfleet.fingerprint({"network.equipped.share": 0}, scenario) == plain
    assert qfleet.fingerprint({"network.equipped.share": 0.2}, scenario) != plain


@pytest.mark.parametrize("controller", ["ploeg", "path", "acc", "idm", "linear", "consensus"])
def test_every_built_in_controller_is_safe_in_a_town(qfleet, controller):
    settings = {"network.equipped": {"share": 0.7, "controller": controller}, "duration": 80}
    done = run(qfleet, "town", cities.random_demand("town", 5, 100, 30), settings)
    assert done.metrics["traffic.arrived"] > 10 and not cities.overlaps(done.rows)


@lean
def test_a_controller_file_gives_the_bits_of_the_built_in(qfleet):
    scenario = cities.write(qfleet, "town", cities.random_demand("town", 6, 60, 20), duration=50)
    settings = {"network.equipped.share": 0.8, "v2v": {"loss": 0.2, "topology": "pf"}}
    file = {"network.equipped.controller.file": str(ROOT / "configs/controllers/ploeg.c")}
    own = qfleet.simulate(settings | file, "--backend=opencl", scenario=scenario)
    assert results(own) == results(qfleet.simulate(settings, scenario=scenario))


@lean
@pytest.mark.parametrize("command, status", [with_all("100", 0), with_all("0.0f / 0.0f", 1)])
def test_a_wild_command_hits_nobody_and_one_that_is_no_number_is_named(qfleet, command, status):
    qfleet.write("wild.c", f"float control(Car *car, Gains gains) {{ return {command}; }}")
    scenario = cities.write(qfleet, "lights", [*PLATOON, flow("e", cities.EAST, end=20, period=2)])
    wild = ["--set=network.equipped.controller.file=wild.c", "--fast", "--json"]
    result = qfleet("run", scenario, *wild, "--workers=1", status=status)
    assert ("not finite" in result.stderr) == bool(status)
    assert status or json.loads(result.stdout)["metrics"]["fleet.collisions"] == 0


def test_the_example_is_one_sweep_and_cooperation_shortens_trips(qfleet):
    varied = ["--vary=network.equipped.share=0,0.9", "--vary=v2v.loss=0.2", "--duration=400"]
    qfleet("sweep", "motorway", *varied, "--backend=native", "--csv=sweep.csv")
    table = cities.package.read_table(qfleet.folder / "sweep.csv")
    assert table["traffic.mean_trip_s"][1] < 0.9 * table["traffic.mean_trip_s"][0]
    assert not table["fleet.collisions"].any()


@pytest.mark.parametrize(
    "setting, message",
    [
        ("network.equipped.controller=external", "programs cannot drive"),
        ("followers.controller=ploeg", "network.equipped"),
        ("network.equipped.share=1.5", "share"),
        ("worlds=2", "a city is one world"),
        ("fleet.vehicles=3", "network.demand has the trips"),
        ("sensors.fix_noise=0.1", "no sensor noise"),
        ("control_rate=2", "at least 5 ticks"),
        ("network.demand=[none.xml]", "there is no file"),
        ("network.demand={a: b}", "must be a list of files"),
    ],
)
def test_what_a_city_cannot_do_is_refused_by_name(qfleet, setting, message):
    scenario = cities.write(qfleet, "priority", PLATOON)
    assert message in qfleet("check", scenario, f"--set={setting}", status=65).stderr
