"""The pages of `compare` and `sweep`, against their own JSON and CSV."""

import csv
import json

import pytest
from browser import HOSTILE
from conftest import ROOT

THROUGHPUT = "throughput.vehicle_steps_per_s"
SWEEP = ["sweep", "emergency-braking", "--backend=native", "--seeds=8", "--html=sweep.html"]


def side(qfleet, name, rates):
    report = json.loads((ROOT / "tests/data/report-format-1.json").read_text())
    for index, rate in enumerate(rates):
        report["metrics"][THROUGHPUT] = rate * 1e6
        qfleet.write(f"{name}/performance_report_{index}.json", json.dumps(report))
    return name


def test_a_comparison_shows_every_run_and_each_change_with_its_interval(qfleet, browser):
    rates = [[100 + i for i in range(8)], [80 + i for i in range(8)]]
    sides = [side(qfleet, "before", rates[0]), side(qfleet, HOSTILE, rates[1])]
    printed = qfleet("compare", *sides, "--json", "--html=pages/c.html", status=1).stdout
    row = json.loads(printed)["metrics"][THROUGHPUT]
    browser.open(qfleet.folder / "pages/c.html")
    assert browser.text("h1") == "ComparisonFAIL" and HOSTILE in browser.text("h2")
    charts = browser.charts()
    _, *dots = charts[f"{THROUGHPUT} of every run"]
    assert [[y for _, y in points] for points in dots] == rates
    spans = [[x for x, _ in s] for s in charts["The change in each metric, with its interval"]]
    assert pytest.approx([100 * row["low"], 100 * row["high"]]) in spans


def test_more_than_two_sides_show_the_trend(qfleet, browser):
    sides = [
        side(qfleet, f"v{n}", [rate - 1, rate, rate + 5]) for n, rate in enumerate([50, 60, 90])
    ]
    qfleet("compare", *sides, "--html=c.html", status=None)
    browser.open(qfleet.folder / "c.html")
    assert browser.charts()[f"{THROUGHPUT} of every run"][0] == [[0, 50], [1, 60], [2, 90]]


def test_a_page_replaces_only_a_page(qfleet):
    name = side(qfleet, "runs", [1]) + "/performance_report_0.json"
    before = (qfleet.folder / name).read_bytes()
    assert "is not a page" in qfleet("compare", "runs", "runs", "--html", name, status=65).stderr
    qfleet(
        "compare", "runs", "runs", "--html", qfleet.write("mine.html", "<!DOCTYPE html>"), status=65
    )
    for _ in range(2):
        qfleet("compare", "runs", "runs", "--html=ours.html")
    assert (qfleet.folder / name).read_bytes() == before
    assert "same file" in qfleet(*SWEEP, "--vary=seed=1,2", "--csv=./sweep.html", status=64).stderr
    assert "at most 10000" in qfleet(*SWEEP, "--vary=v2v.loss=0:1:10001", status=64).stderr


def rows_of(qfleet):
    with open(qfleet.folder / "table.csv") as file:
        return list(csv.DictReader(file))


def test_one_key_gives_curves_also_of_rows_from_before(qfleet, browser):
    named = [f"--set=name='{HOSTILE}'", "--csv=table.csv"]
    qfleet(*SWEEP, *named, "--vary=v2v.delay=0.4,0")
    qfleet(*SWEEP, *named, "--vary=v2v.delay=0.4,0,0.2")
    browser.open(qfleet.folder / "sweep.html")
    assert browser.text("h1") == f"Sweep of {HOSTILE}"
    (curve,) = browser.charts()["v2v.mean_age_s over v2v.delay"]
    table = sorted(
        [float(r["v2v.delay"]), 1e3 * float(r["v2v.mean_age_s"])] for r in rows_of(qfleet)
    )
    assert curve == [pytest.approx(point) for point in table]
    assert browser.run("return Object.values(Chart.instances)[0].options.scales.x.title.text") == (
        "v2v.delay (s)"
    )


def test_a_shard_of_a_sweep_draws_its_own_points_with_their_interval(qfleet, browser):
    qfleet(*SWEEP, "--set=followers.headway=3", "--vary=v2v.loss=0:0.9:10", "--shard=1/2")
    browser.open(qfleet.folder / "sweep.html")
    assert "partial" in browser.text("h1")
    curve, _, upper = browser.charts()["collision_probability over v2v.loss"]
    assert curve == [pytest.approx([loss, 0]) for loss in (0.1, 0.3, 0.5, 0.7, 0.9)]
    assert upper[0][1] == pytest.approx(1.96**2 / (8 + 1.96**2), abs=1e-3)  # Wilson's, for 0 of 8


def test_two_keys_give_a_heat_map_and_a_third_a_choice(qfleet, browser):
    keys = ["v2v.delay=0.4,0,0.2", "followers.controller=ploeg,acc", "fleet.vehicles=3,4"]
    qfleet(*SWEEP, "--csv=table.csv", *[f"--vary={key}" for key in keys])
    browser.open(qfleet.folder / "sweep.html")
    script = """const [result, cars] = document.querySelectorAll("select");
        [result.value, cars.value] = ["fleet.min_gap_m", 1];
        result.dispatchEvent(new Event("change"));
        return [...document.querySelectorAll(".heat [title]")].map((cell) => cell.title);"""
    shown = dict(title.split(": ") for title in browser.run(script))
    rows = [row for row in rows_of(qfleet) if row["fleet.vehicles"] == "4"]
    assert [title.split()[2] for title in shown][:3] == ["0,", "0.2,", "0.4,"]
    assert len(shown) == len(rows) == 6
    for row in rows:
        place = f"v2v.delay = {row['v2v.delay']}, followers.controller = "
        number, unit = shown[place + row["followers.controller"]].split()
        metres = float(number) * {"mm": 1e-3, "m": 1}[unit]
        assert metres == pytest.approx(float(row["fleet.min_gap_m"]), rel=0.01)


def test_a_sweeps_page_gives_the_command_for_any_world_that_collided(qfleet, browser):
    keys = ["--vary=v2v.timeout=0.1,0.7", "--vary=leader.profile.1.0=10,9.95,9.9"]
    printed = qfleet(*SWEEP, f"--set=name='{HOSTILE}'", "--csv=table.csv", *keys).stderr
    browser.open(qfleet.folder / "sweep.html")
    assert browser.text(".command") == printed.splitlines()[-1]
    script = """for (const label of ["Point", "World"]) {
            const select = document.querySelector(`select[aria-label=${label}]`);
            select.selectedIndex = select.length - 1;
            select.dispatchEvent(new Event("change"));
        }"""
    browser.run(script)
    row = [row for row in rows_of(qfleet) if row["collided_worlds"] != "[]"][-1]
    world = json.loads(row["collided_worlds"])[-1]
    ending = f"timeout=0.7 --set leader.profile.1.0={row['leader.profile.1.0']} --world {world}"
    assert browser.text(".command").endswith(ending) and ending not in printed
