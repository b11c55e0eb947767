"""Traffic gives the same bits however it is divided."""

import pytest
from conftest import PLAIN, sets, with_all
from ranks import Ranks
from traffic import EAST, MIDDLE, NORTH, results

HOSTILE = {
    "duration": 25,
    "network.junctions": [{"at": MIDDLE, "rule": "none"}, {"at": [1.8, 1], "rule": "lights"}],
    "traffic": [
        {"nodes": [10, 4, 20, 10], "vehicles": 2, "controller": "path"},
        {"nodes": [4, 13, 9], "speed": 0.7, "vehicles": 2, "every": 3, "model": "qcar1"},
        {"nodes": NORTH},
        {"nodes": EAST, "at": 1.8},
        {"roam": True, "vehicles": 4, "depart": 3},
        {"roam": True, "controller": "idm"},
    ],
    "sensors": {"fix_noise": 0.03, "fix_dropout": 0.1, "gyro_noise": 0.01, "range_noise": 0.01},
    "v2v": {"range": 3, "neighbours": 4, "loss": 0.2, "delay": 0.03, "jitter": 0.12},
    "v2v.burst": {"enter": 0.05, "leave": 0.2},
    "v2v.outages": [{"from": 0, "start": 3, "end": 5}],
    "v2v.falsify": [{"from": 2, "field": "position", "kind": "noise", "value": 0.1}],
}


@pytest.mark.parametrize(
    "backend, workers, worlds",
    [
        ("native", 3, 1),
        ("native", 8, 3),
        with_all("native", "per_vehicle", 1),
        with_all("native", 2, 50),
        ("opencl", 3, 1),
        ("opencl", 1, 50),
    ],
)
def test_any_workers_and_backend_give_one_answer(qfleet, backend, workers, worlds):
    settings = HOSTILE | {"worlds": worlds}
    alone = qfleet.simulate(settings, "--record=alone.csv")
    assert alone["metrics"]["fleet.collisions"] > 0 < alone["metrics"]["v2v.falsified"]
    flags = [f"--workers={workers}", f"--backend={backend}"]
    assert results(qfleet.simulate(settings, *flags)) == results(alone)  # with leaps, if it can
    qfleet.simulate(settings, *flags, "--record=divided.csv")
    assert (qfleet.folder / "divided.csv").read_text() == (qfleet.folder / "alone.csv").read_text()


def test_two_hosts_give_that_answer_and_the_same_gridlock(qfleet):
    block = {"nodes": [1, 7, 5, 3, 1], "vehicles": 8, "initial_gap": "even"}
    for settings in [HOSTILE, {"traffic": [block], "duration": 60}]:
        spread = [PLAIN, "--fast", "--backend=native", "--workers=4", *sets(settings)]
        report = Ranks(qfleet, 2).start(*spread).finish()
        assert results(report) == results(qfleet.simulate(settings))
    assert report["gridlocks"]
