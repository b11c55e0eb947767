"""--world K runs one world of a batch alone."""

import json

import pytest
from conftest import PLAIN, sets
from ranks import Ranks

BRAKING = {"duration": 14, "worlds": 6}
ROAMING = {
    "network": {"map": "sdcs", "rule": "none"},
    "traffic": [{"roam": True, "vehicles": 8}],
    "sensors.lidar": {"beams": 8, "noise": 0.01},
    "duration": 6,
    "worlds": 4,
}


@pytest.mark.parametrize("scenario, settings", [("emergency-braking", BRAKING), (PLAIN, ROAMING)])
def test_the_worlds_alone_add_up_to_their_batch(qfleet, scenario, settings):
    batch = qfleet.simulate(settings, "--workers=7", scenario=scenario)
    alone = [
        qfleet.simulate(settings, f"--world={k}", f"--workers={1 + k % 2}", scenario=scenario)
        for k in range(settings["worlds"])
    ]
    prints = [int(report["run"]["fingerprint"], 16) for report in alone]
    assert sum(prints) % 2**64 == int(batch["run"]["fingerprint"], 16)
    for k, report in enumerate(alone):
        assert (report["run"]["first_world"], report["run"]["worlds"]) == (k, 1)
        assert report["contacts"] == [row for row in batch["contacts"] if row["world"] == k]
    collided = [k for k, report in enumerate(alone) if report["contacts"]]
    assert batch["collided_worlds"] == collided and 0 < len(collided) < len(alone)
    later = qfleet.simulate(settings | {"first_world": 2, "worlds": 2}, scenario=scenario)
    assert int(later["run"]["fingerprint"], 16) == sum(prints[2:4]) % 2**64


def test_a_batch_names_its_lowest_collided_worlds_however_early_others_collide(qfleet):
    settings = BRAKING | {"worlds": 2000}
    batch = qfleet.simulate(settings, "--workers=3", scenario="emergency-braking")
    named = batch["collided_worlds"]
    few = qfleet.simulate(settings | {"worlds": named[-1] + 1}, scenario="emergency-braking")
    assert len(named) == 20 and named == sorted({row["world"] for row in few["contacts"]})
    assert set(named) - {row["world"] for row in batch["contacts"]}
    said = qfleet("run", "emergency-braking", "--backend=native", *sets(settings)).stdout
    more = round(2000 * batch["metrics"]["fleet.collided_world_share"]) - 20
    advice = f"{named[-1]} and {more} more. To replay one alone, add --world {named[0]} to"
    assert advice in " ".join(said.split())


def test_a_world_beyond_the_batch_is_the_same_on_opencl_on_two_hosts_and_recorded(qfleet):
    report, cars = qfleet.record({"duration": 2}, "--world=5000", scenario="emergency-braking")
    assert {row["world"] for rows in cars for row in rows} == {5000}
    world = ["emergency-braking", "--duration=2", "--world=5000"]
    crowded = qfleet.report(*world, "--backend=native", "--workers=8")
    assert crowded["run"]["workers"] == 5 and "fewer cars" in crowded["run"]["notes"][-1]
    for other in [
        crowded,
        qfleet.report(*world, "--backend=opencl", "--workers=1"),
        Ranks(qfleet, 2).start(*world, "--backend=native", "--workers=2").finish(),
    ]:
        assert other["run"]["fingerprint"] == report["run"]["fingerprint"]


def test_a_gridlock_names_the_world(qfleet):
    block = {"nodes": [1, 7, 5, 3, 1], "vehicles": 8, "initial_gap": "even"}
    report = qfleet.simulate({"traffic": [block], "duration": 60}, "--world=9")
    assert [row["world"] for row in report["gridlocks"]] == [9]
    assert "world 9 alone, of 8 cars" in next(qfleet.folder.glob("logs/*.txt")).read_text()


def test_another_world_is_another_scenario_but_world_0_is_the_usual_one(qfleet):
    reports = {
        name: qfleet.simulate({"duration": 1}, *flags)
        for name, flags in {"usual": [], "zero": ["--world=0"], "one": ["--world=1"]}.items()
    }
    assert reports["usual"]["run"]["config"] == reports["zero"]["run"]["config"]
    paths = [qfleet.write(f"{name}.json", json.dumps(reports[name])) for name in ["usual", "one"]]
    assert "first_world" in qfleet("compare", *paths, status=None).stdout


@pytest.mark.parametrize("world", ["-1", "1.5", "3e9", "last"])
def test_a_world_that_cannot_be_is_refused(qfleet, world):
    errors = qfleet("run", PLAIN, f"--world={world}", status=65).stderr
    assert "--world: first_world must be" in errors
