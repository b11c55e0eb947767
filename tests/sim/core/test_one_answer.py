"""A scenario and a seed give the same bits, however the run is divided."""

import itertools
import json
import platform
import random

import pytest
from conftest import ALL, PLAIN, sets

TWELVE = {"fleet.vehicles": 12, "v2v.loss": 0.2, "duration": 1.5}
BACKENDS = ["native", "opencl"]
HOSTILE = {
    "fleet": {"vehicles": 9, "initial_gap": 0.6},
    "steering.controller": "pure_pursuit",
    "sensors": {"fix_noise": 0.05, "fix_dropout": 0.1, "gyro_noise": 0.01, "range_noise": 0.01},
    "v2v": {"loss": 0.1, "delay": 0.03, "jitter": 0.12, "range": 4, "timeout": 0.3},
    "v2v.burst": {"enter": 0.05, "leave": 0.2},
    "v2v.outages": [{"from": 0, "start": 3, "end": 5}],
    "v2v.falsify": [{"from": 2, "field": "position", "kind": "noise", "value": 0.1}],
}


def results(report):
    exact = {k: v for k, v in report["metrics"].items() if k.startswith(("fleet.", "v2v."))}
    return report["run"]["fingerprint"], exact, report["vehicles"], report["contacts"]


@pytest.mark.parametrize("backend", ["opencl", "native"])
def test_twelve_lossy_cars_agree_on_any_workers_and_either_clock(qfleet, backend):
    expected = results(qfleet.simulate(TWELVE))
    ways = itertools.product([1, 2, 5, 12], ["fast", "realtime"])
    if backend == "opencl" and not ALL:  # each worker loads a driver
        ways = [(1, "fast"), (2, "realtime"), (12, "fast")]
    for workers, clock in ways:
        run = {"run.workers": workers, "run.backend": backend, "run.clock": clock}
        report = qfleet.report(PLAIN, *sets(TWELVE | run))
        assert (report["run"]["workers"], report["run"]["backend"]) == (workers, backend)
        assert results(report) == expected
        assert (report["metrics"]["tick.missed"] is None) == (clock == "fast")


def test_another_seed_or_world_gives_another_answer(qfleet):
    def fingerprint(settings):
        return int(qfleet.simulate(TWELVE | settings)["run"]["fingerprint"], 16)

    assert len({fingerprint({"seed": seed}) for seed in [1, 2, 2**32 + 1]}) == 3
    one, two = (qfleet.simulate(TWELVE | {"worlds": n, "duration": 30})["metrics"] for n in [1, 2])
    assert two["v2v.expected"] == 2 * one["v2v.expected"]
    assert two["v2v.dropped"] != 2 * one["v2v.dropped"]


def test_the_pinned_fingerprint_holds(qfleet):
    """Change this only with a change of physics that the commit explains."""
    report = qfleet.simulate(TWELVE | {"duration": 60, "v2v.delay": 0.07, "worlds": 3})
    assert report["run"]["fingerprint"] == "2a30bcb0d6316460"
    assert qfleet.simulate(HOSTILE)["run"]["fingerprint"] == "190b6dee9495028b"


@pytest.mark.parametrize("seed", range(12 if ALL else 10))
def test_random_scenarios_agree_however_they_are_divided(qfleet, seed):
    pick = random.Random(seed).choice
    cars, worlds = pick([2, 3, 7, 35]), pick([1, 2, 3])
    topologies = ["pf", "plf", "bd", "bdl", "tpf", "tplf", "chain", "star", "full", "none"]
    topology = topologies[seed % 10]
    settings = {
        "duration": 6,
        "seed": seed,
        "worlds": worlds,
        "fleet.vehicles": cars,
        "fleet.model": pick(["qcar2", "qcar2-qlabs", "qcar1", "lag"]),
        "followers.controller": pick(["acc", "idm"]) if topology in ("star", "none") else "ploeg",
        "control_rate": pick([20, 60, 100]),
        "v2v.topology": topology,
        "v2v.delay": pick([0, 0.03, 0.2]),
        "v2v.loss": pick([0, 0.1, 0.7]),
    } | pick([{}, {"route.straight": 60}, {"route.circle": 6}])
    assert_divisible(qfleet, settings, pick(range(2, min(cars * worlds, 8) + 1)), pick(BACKENDS))


@pytest.mark.parametrize("seed", range(6))
def test_every_feature_at_once_agrees_however_it_is_divided(qfleet, seed):
    pick = random.Random(seed).choice
    names = ["ploeg", "acc", "idm", "path", "linear", "consensus"]
    cars = {n + 1: {"controller": name} for n, name in enumerate(names)}
    cars[pick([0, 7, 8])] = {"model": pick(["qcar1", "lag"])}
    settings = HOSTILE | {
        "seed": seed,
        "worlds": [1, 2, 5, 33, 50, 1][seed],
        "duration": 12,
        "cars": cars,
    }
    settings |= {
        "v2v.topology": pick(["plf", "bdl", "tplf", "full"]),
        "control_rate": pick([20, 100]),
    }
    assert_divisible(qfleet, settings, pick([2, 3, 7]), BACKENDS[seed % 2])


@pytest.mark.parametrize("seed", range(24 if ALL else 6))
def test_long_platoons_that_leap_agree_with_those_that_go_tick_by_tick(qfleet, seed):
    pick = random.Random(seed).choice
    cars, topology = (
        pick([1024, 1500, 9001]),
        ["pf", "plf", "tpf", "tplf", "none"][seed % 5],
    )
    settings = {
        "seed": seed,
        "worlds": pick([1, 1, 3]),
        "duration": 5.15,
        "control_rate": pick([20, 40]),
        "route.straight": 2 * cars,
        "fleet": {"vehicles": cars, "initial_speed": 1.6, "initial_gap": 0.05},
        "leader.speed": 1.6,
        "cars": {  # to be run into
            n: {"max_speed": 0.2, "initial_speed": 0.2} for n in [510, 1000]
        },
        "followers.controller": "acc" if topology == "none" else "ploeg",
        "v2v": {"topology": topology, "loss": 0.2, "delay": pick([0, 0.07, 0.4])},
        "sensors.range_noise": pick([0, 0.01]),
    } | pick([{}, {"v2v.jitter": 0.12, "v2v.range": 300}])
    leaping = qfleet.simulate(settings)
    ticking = qfleet.simulate(settings, "--trace=trace.json")
    assert results(leaping) == results(ticking) and leaping["contacts"]
    assert leaping["kernels"][0]["calls"] < ticking["kernels"][0]["calls"] / 4


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only there are there several widths")
@pytest.mark.parametrize("without", ["AVX512F", "AVX2"])
def test_narrower_vectors_give_the_same_answer(qfleet, without):
    jobs = [(PLAIN, HOSTILE | {"worlds": 50}), ("studio", {"worlds": 40}), ("race-track", {})]
    jobs += [("studio-traffic", {"worlds": 40, "v2v.topology": "range", "v2v.loss": 0.1})]
    jobs += [(PLAIN, {"fleet.vehicles": 1100, "route.straight": 2000, "v2v.topology": "tplf"})]
    widest = [qfleet.simulate(each | {"duration": 4}, scenario=name) for name, each in jobs]
    qfleet.env["GLIBC_TUNABLES"] = f"glibc.cpu.hwcaps=-{without}"
    for (name, each), expected in zip(jobs, widest, strict=True):
        assert results(qfleet.simulate(each | {"duration": 4}, scenario=name)) == results(expected)
    files = qfleet.report("bench-10k", "--duration=20", "--profile=functions")["run"]["files"]
    stacks = (qfleet.folder / files[1]).read_text()
    assert "fleet_step" in stacks and f"fleet_step_{without[:6].lower()}" not in stacks


def assert_divisible(qfleet, settings, workers, backend):
    alone = qfleet.simulate(settings, "--record=alone.csv")
    flags = [f"--workers={workers}", f"--backend={backend}", "--record=divided.csv"]
    assert results(qfleet.simulate(settings, *flags)) == results(alone)
    assert (qfleet.folder / "divided.csv").read_text() == (qfleet.folder / "alone.csv").read_text()


@pytest.mark.parametrize(
    "settings, links",
    [
        ({"route.straight": 50, "v2v.topology": "pf"}, 5),
        ({"route.straight": 50, "v2v.topology": "none", "followers.controller": "acc"}, 5),
        ({"route.circle": 5, "v2v.topology": "pf"}, 6),  # the leader's range sensor too
        ({"route.straight": 50, "v2v.topology": "full"}, 30),
    ],
)
def test_batches_go_only_along_radio_and_range_sensor_links(qfleet, settings, links):
    report = qfleet.simulate(settings | {"fleet.vehicles": 6}, "--workers=per_vehicle")
    assert report["metrics"]["transport.batches"] == links * 600
    assert report["metrics"]["transport.bytes"] == links * 600 * (32 + 32)  # a header and a car
    assert 1 <= report["metrics"]["queue.max_depth"] <= 8


def test_whole_worlds_exchange_nothing(qfleet):
    metrics = qfleet.simulate({"worlds": 3}, "--workers=2")["metrics"]
    assert metrics["transport.batches"] == 0
    assert metrics["latency.p50_ms"] is None


def test_a_reports_config_is_a_scenario_that_repeats_the_run(qfleet):
    settings = {"followers.controller": "idm", "fleet.initial_speed": 0.3, "leader.sine.period": 7}
    cars = {2: {"controller": "path", "gains": {"wn": 0.3}}, 3: {"model": "lag", "headway": 1}}
    first = qfleet.simulate(HOSTILE | settings | {"cars": cars, "fleet": {"vehicles": 5}})
    again = qfleet.report(qfleet.write("again.yaml", json.dumps(first["run"]["config"])))
    assert results(again) == results(first)
