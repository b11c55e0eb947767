"""`qfleet resume --set` forks a run."""

import cities
import pytest
from checkpoints import files_in, outcome, resume
from conftest import sets

import qfleet as package

BASE = {"duration": 5, "v2v.loss": 0.3, "sensors.range_noise": 0.01}


def warm_up(qfleet, settings=BASE, **options):
    return qfleet.simulate(settings, "--checkpoint=saved", "--record=first.csv", **options)


def contents(folder):
    return {path: path.read_bytes() for path in [*files_in(folder / "saved"), folder / "first.csv"]}


def test_a_what_if_is_the_first_run_up_to_the_fork_and_leaves_that_alone(qfleet):
    warm_up(qfleet)
    before = contents(qfleet.folder)
    run = resume(qfleet, "--duration=20", "--set=leader.speed=0.7", "--record=fork.csv")["run"]
    assert run["forks"] == [{"tick": 100, "set": {"leader.speed": 0.7}}] and not run["checkpoints"]
    assert "what-if, forked at 5 s" in run["notes"][-1] and "forks" in run["inputs"]
    assert contents(qfleet.folder) == before
    assert (qfleet.folder / "fork.csv").read_bytes().startswith(before[qfleet.folder / "first.csv"])
    assert package.read_table(qfleet.folder / "fork.csv")["speed"][-5] == pytest.approx(
        0.7, abs=0.01
    )


def test_an_outage_from_the_fork_on_is_the_run_that_had_it_planned(qfleet):
    warm_up(qfleet)
    outage = {"duration": 12, "v2v.outages": [{"from": 1, "start": 5, "end": 9}]}
    assert outcome(resume(qfleet, *sets(outage))) == outcome(qfleet.simulate(BASE | outage))


@pytest.mark.parametrize("loss", [0, 1])
def test_a_new_loss_holds_from_the_very_tick(qfleet, loss):
    first = warm_up(qfleet, BASE | {"duration": 5.05})["metrics"]
    metrics = resume(qfleet, "--duration=6", f"--set=v2v.loss={loss}")["metrics"]
    unchanged = "v2v.delivered" if loss else "v2v.dropped"
    assert (
        metrics[unchanged] == first[unchanged] and metrics["v2v.expected"] > first["v2v.expected"]
    )


def test_the_drops_of_an_outage_that_is_taken_away_still_count(qfleet):
    first = warm_up(qfleet, BASE | {"v2v.outages": [{"from": 1, "start": 2}]})["metrics"]
    metrics = resume(qfleet, "--duration=9", "--set=v2v.outages=null")["metrics"]
    assert metrics["v2v.dropped_outage"] == first["v2v.dropped_outage"] > 0


@pytest.mark.parametrize(
    "scenario, change",
    [
        ("studio", {"followers.controller": "acc", "cars.2": {"headway": 2}}),
        ("studio", {"seed": 9}),
        ("studio-traffic", {"network.rule": "lights"}),
        ("motorway", {"v2v.loss": 0.9, "followers.headway": 1.5}),
    ],
)
def test_a_what_if_has_checkpoints_of_its_own_and_one_answer(qfleet, scenario, change):
    plain = qfleet.simulate(
        {"duration": 40}, "--checkpoint=saved", "--checkpoint-every=25", scenario=scenario
    )
    fork = resume(qfleet, *sets(change), "--checkpoint=fork", "--checkpoint-every=35")
    assert fork["run"]["fingerprint"] != plain["run"]["fingerprint"]
    assert fork["metrics"]["fleet.collisions"] == 0
    again = resume(qfleet, "--workers=3", source=files_in(qfleet.folder / "fork")[0])
    assert outcome(again) == outcome(fork) and again["run"]["forks"] == fork["run"]["forks"] != []


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["--set=fleet.vehicles=6"], "fleet.vehicles cannot change in mid-run"),
        (["--set=fleet.vehicles=5"], "so leave it out"),
        (["--record=saved/cars.qfc"], "is named as a checkpoint"),
        (["--set=v2v.delay=0.2"], "v2v.delay cannot change"),
        (["--set=cars.1.model=lag"], "cars cannot change"),
        (["--world=3"], "worlds cannot change"),
        (["--set=v2v.loss=0"], "leaves no time to run"),
        (["--duration=1"], "leaves no time to run"),
        (["--set=v2v.loss=0", "--duration=9", "--record=first.csv"], "is the first run's"),
        (["--set=v2v.loss=0", "--duration=9", "--checkpoint=saved"], "of another run"),
    ],
)
def test_any_other_change_is_refused_and_loses_nothing(qfleet, arguments, words):
    warm_up(qfleet)
    before = contents(qfleet.folder)
    assert words in qfleet("resume", "saved", *arguments, status=65).stderr
    assert contents(qfleet.folder) == before


@pytest.mark.parametrize("change", [{"leader.speed": 0.4}, {"v2v.loss": 0.3}])
def test_a_value_that_the_key_had_forks_too(qfleet, change):
    """The first is the default, and displaces the profile. The second begins a loop of values."""
    warm_up(qfleet, BASE | {"leader.profile": [[0, 0.2], [9, 0.9]]})
    before = contents(qfleet.folder)
    assert resume(qfleet, "--duration=9", *sets(change))["run"]["forks"][0]["set"] == change
    assert contents(qfleet.folder) == before


def test_a_file_that_a_what_if_names_is_read_as_it_is_now(qfleet):
    qfleet.write("lead.csv", "time,speed\n0,0.3\n30,0.3\n")
    warm_up(qfleet, {"duration": 5, "leader.profile": "lead.csv"})
    qfleet.write("lead.csv", "time,speed\n0,0.6\n30,0.6\n")
    resume(qfleet, "--duration=20", "--set=leader.profile=lead.csv", "--record=fork.csv")
    speed = package.read_table(qfleet.folder / "fork.csv")["speed"][-5]
    assert speed == pytest.approx(0.6, abs=0.01)


def test_a_city_cannot_be_given_other_trips(qfleet):
    scenario = cities.write(qfleet, "lights", [cities.flow("n", cities.NORTH, period=2)])
    warm_up(qfleet, {"duration": 20}, scenario=scenario)
    assert "draws other trips" in qfleet("resume", "saved", "--duration=40", status=65).stderr
