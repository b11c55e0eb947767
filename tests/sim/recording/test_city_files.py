"""--record and --trips in a city."""

import csv
import os

import avenue
import numpy as np
import pytest
from conftest import needs_root, only_with_all, wait_for
from ranks import Ranks

import qfleet as package

BOTH = ["--record=cars.csv", "--trips=trips.csv"]
MIXED = ["--set=network.equipped.share=0.5", "--set=v2v.loss=0.2"]
TRIPS = 10 + 6 + 5 + 5  # of the flows, in 30 s


def run(qfleet, *arguments):
    return qfleet.simulate({}, *arguments, scenario=avenue.write(qfleet))


def files(qfleet):
    return [(qfleet.folder / name).read_bytes() for name in ("cars.csv", "trips.csv")]


def test_a_recording_puts_each_car_where_the_networks_file_has_its_lane(qfleet):
    run(qfleet, *BOTH)
    cars = package.read_table(qfleet.folder / "cars.csv")
    keys = list(zip(cars["t"], cars["vehicle"], strict=True))
    assert keys == sorted(set(keys)) and cars["t"][0] < 1
    centre = cars["pos"] - cars["length"] / 2
    for block, edge in enumerate(avenue.AVENUE):
        on = (cars["edge"] == edge) & (centre > 5) & (centre < avenue.LANE_M - 5)
        assert on.sum() > 100
        x = avenue.X0 + block * avenue.BLOCK_M + 10 + centre[on]
        assert cars["x"][on] == pytest.approx(x, abs=0.01)
        assert cars["y"][on] == pytest.approx(avenue.Y0 + avenue.lane_y(cars["lane"][on]), abs=0.01)
        assert cars["heading"][on] == pytest.approx(0, abs=1e-3)
    crossing = cars["edge"] == "in1"
    assert cars["pos"][crossing].max() > avenue.LANE_M + 20
    assert cars["y"][crossing] == pytest.approx(
        avenue.Y0 + 10 + avenue.LANE_M - centre[crossing], abs=0.01
    )
    is_van = np.array([name.startswith("=far.") for name in cars["id"]])
    assert (cars["length"] == np.where(is_van, 6.5, 5)).all()
    assert (cars["width"] == np.where(is_van, 2, 1.8)).all()
    for name in ("command", "place", "stale", "steering", "gap_error"):
        assert np.isnan(cars[name]).all()
    text = (qfleet.folder / "cars.csv").read_text()
    assert ",'=far.0,'-a1," in text and ',"a,""2""",' in text


def test_a_gap_is_from_bumper_to_bumper_also_across_a_junction(qfleet):
    run(qfleet, *BOTH, *MIXED)
    cars = package.read_table(qfleet.folder / "cars.csv")
    rows = {key: row for row, key in enumerate(zip(cars["t"], cars["vehicle"], strict=True))}
    own = np.flatnonzero(~np.isnan(cars["gap"]))
    ahead = np.array([rows.get((cars["t"][row], cars["ahead"][row]), -1) for row in own])
    level = (ahead >= 0) & (abs(cars["heading"][own]) + abs(cars["heading"][ahead]) < 1e-3)
    own, ahead = own[level], ahead[level]
    assert (cars["edge"][own] != cars["edge"][ahead]).sum() > 100
    between = cars["x"][ahead] - cars["x"][own] - (cars["length"][ahead] + cars["length"][own]) / 2
    assert np.quantile(abs(cars["gap"][own] - between), 0.99) < 0.05
    assert np.isnan(cars["gap"][~np.isnan(cars["ahead"])]).mean() < 0.01


def test_equipped_cars_show_their_commands_and_what_they_heard(qfleet):
    run(qfleet, *BOTH, *MIXED)
    cars = package.read_table(qfleet.folder / "cars.csv")
    equipped = cars["equipped"] == 1
    assert 0.1 < equipped.mean() < 0.9
    for name in ("command", "stale", "caution", "place"):
        assert (np.isnan(cars[name]) != equipped).all()
    rows = {key: row for row, key in enumerate(zip(cars["t"], cars["vehicle"], strict=True))}
    heard = np.flatnonzero(~np.isnan(cars["heard0_from"]))
    sent = np.array([rows.get((cars["heard0_t"][r], cars["heard0_from"][r]), -1) for r in heard])
    heard, sent = heard[sent >= 0], sent[sent >= 0]
    assert len(heard) > 100 and equipped[heard].all() and equipped[sent].all()
    assert (cars["heard0_speed"][heard] == cars["speed"][sent]).all()


def test_trips_agree_with_the_demand_the_recording_and_the_report(qfleet):
    metrics = run(qfleet, *BOTH, *MIXED)["metrics"]
    cars = package.read_table(qfleet.folder / "cars.csv")
    trips = package.read_table(qfleet.folder / "trips.csv")
    assert len(set(trips["vehicle"])) == len(trips["vehicle"]) == TRIPS
    assert metrics["traffic.arrived"] == TRIPS
    assert trips["duration"].mean() == pytest.approx(metrics["traffic.mean_trip_s"])
    assert trips["lane_changes"].sum() == metrics["traffic.lane_changes"] > 0
    assert trips["longest_wait"].max() == pytest.approx(metrics["traffic.max_wait_s"])
    order = []
    for row, name in enumerate(trips["vehicle"]):
        trip = {key: column[row] for key, column in trips.items()}
        own = {key: column[cars["id"] == name] for key, column in cars.items()}
        flow, number = name.split(".")
        due = avenue.BEGIN_S + int(number) * {"=far": 3, "off": 5, "late": 7, "across": 6}[flow]
        assert trip["depart"] - trip["depart_delay"] == pytest.approx(due, abs=1e-6)
        assert trip["depart"] - avenue.BEGIN_S == pytest.approx(own["t"][0])
        assert trip["arrival"] - avenue.BEGIN_S == pytest.approx(own["t"][-1] + 0.1)
        assert trip["duration"] == pytest.approx(len(own["t"]) / 10)
        assert trip["distance"] == pytest.approx(own["s"][-1] + own["speed"][-1] / 10, abs=0.1)
        assert trip["type"] == ("van" if flow == "=far" else "DEFAULT_VEHTYPE")
        assert trip["equipped"] == own["equipped"][0]
        order.append((trip["arrival"], own["vehicle"][0]))
    assert order == sorted(order)


def test_both_files_are_the_same_for_any_workers_and_hosts(qfleet):
    fingerprint = run(qfleet, *MIXED, "--trips=alone.csv")["run"]["fingerprint"]
    assert run(qfleet, *BOTH, *MIXED)["run"]["fingerprint"] == fingerprint
    expected = files(qfleet)
    assert (qfleet.folder / "alone.csv").read_bytes() == expected[1]
    run(qfleet, *BOTH, *MIXED, "--workers=3")
    assert files(qfleet) == expected
    Ranks(qfleet, 2).start("avenue.sumocfg", "--fast", "--backend=native", *BOTH, *MIXED).finish()
    assert files(qfleet) == expected


@only_with_all
def test_both_files_are_the_same_on_opencl(qfleet):
    run(qfleet, *BOTH, *MIXED)
    expected = files(qfleet)
    run(qfleet, *BOTH, *MIXED, "--backend=opencl", "--workers=2")
    assert files(qfleet) == expected


def test_trips_are_written_as_they_end_and_an_interrupted_run_keeps_all(qfleet):
    city = avenue.write(qfleet, seconds=80000)
    fleet = qfleet.start(city, "--fast", "--backend=native", "--workers=2", "--trips=trips.csv")
    path = qfleet.folder / "trips.csv"
    wait_for(lambda: path.exists() and path.read_text().count("\n") > 5)
    metrics = fleet.interrupt()["metrics"]
    with open(path) as file:
        durations = [float(row["duration"]) for row in csv.DictReader(file)]
    assert len(durations) == metrics["traffic.arrived"]
    assert np.mean(durations) == pytest.approx(metrics["traffic.mean_trip_s"])


@needs_root
def test_a_full_disk_ends_the_run_and_leaves_whole_rows(qfleet, small_disk):
    free = os.statvfs(small_disk)
    (small_disk / "ballast").write_bytes(bytes(free.f_bavail * free.f_frsize - 32768))
    city = avenue.write(qfleet, seconds=80000)
    failed = qfleet("run", city, "--fast", f"--trips={small_disk}/trips.csv", status=65)
    assert "No space left" in failed.stderr
    assert (small_disk / "trips.csv").read_text().endswith("\n")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--record=cars.mcap"], 65, "cannot be recorded as MCAP; record as CSV"),
        (["--trips=avenue.rou.xml"], 65, "is an input of this run"),
        (["--trips=kept.csv", "--record=./kept.csv"], 64, "--trips names the same file"),
        (["--trips=kept.csv", "--tr=kept.csv"], 64, "--trips names the same file"),
        (["--trips=kept.csv", "--t", "kept.csv"], 64, "--trips names the same file"),
        (["--trips=/dev/full", "--record=kept.csv"], 65, "No space left"),
    ],
)
def test_a_refused_output_changes_no_file(qfleet, arguments, status, words):
    city = avenue.write(qfleet)
    qfleet.write("kept.csv", "kept")
    before = {path: path.read_bytes() for path in qfleet.folder.iterdir()}
    assert words in qfleet("run", city, "--fast", *arguments, status=status).stderr
    assert {path: path.read_bytes() for path in qfleet.folder.iterdir()} == before


def test_only_a_city_has_trips(qfleet):
    refused = qfleet("run", "studio-traffic", "--fast", "--trips=trips.csv", status=65)
    assert "--trips lists the trips of a city" in refused.stderr


def test_python_gets_both_as_tables(qfleet, in_the_tests_folder):
    report = package.run(avenue.write(qfleet), fast=True, report=False, record=True, trips=True)
    assert set(report.trips["vehicle"]) == set(report.recording["id"])
    assert len(report.trips["arrival"]) == TRIPS
    with pytest.raises(ValueError, match="either trips= or --trips"):
        package.run("avenue.sumocfg", trips=True, arguments=["--trips=trips.csv"])
