"""What the monitor, the report and the other commands say of a city."""

import json
import re
import urllib.request

import avenue
import pytest
from conftest import wait_for

import qfleet as package

FAST = ["--fast", "--backend=native"]


def workers(report):
    return [row for row in report["processes"] if row["role"] == "worker"]


def test_each_region_has_the_cars_that_are_on_its_roads(qfleet):
    city = avenue.write(qfleet)
    alone = qfleet.report(city, *FAST, "--duration=40", "--record=cars.csv")
    times = list(package.read_table(qfleet.folder / "cars.csv")["t"])
    most = max(times.count(time) for time in set(times))
    (worker,) = workers(alone)
    on_road = alone["metrics"]["traffic.departed"] - alone["metrics"]["traffic.arrived"]
    assert worker["cars"] == alone["hosts"][0]["cars"] == on_road
    assert 0 < on_road < worker["peak_cars"] and worker["peak_cars"] in (most - 1, most)
    regions = workers(qfleet.report(city, *FAST, "--duration=40", "--workers=3"))
    assert sum(row["cars"] for row in regions) == on_road
    assert all(row["cars"] <= row["peak_cars"] < most for row in regions)
    assert [row["cars"] for row in workers(qfleet.report(city, *FAST, "--workers=2"))] == [0, 0]


def test_the_live_views_show_each_regions_cars(qfleet):
    city = avenue.write(qfleet)
    fleet = qfleet.start(city, "--backend=native", "--workers=2", "--serve=0")
    live = wait_for(lambda: (s := fleet.live()) and s["metrics"]["traffic.departed"] and s)
    with urllib.request.urlopen(live["run"]["serve_url"] + "metrics") as answer:
        metrics = answer.read().decode()
    assert len(re.findall(r'^qfleet_process_cars\{role="worker".*\} \d+$', metrics, re.M)) == 2
    assert len(re.findall(r"^qfleet_worker_peak_cars\{.*\} \d+$", metrics, re.M)) == 2
    shown = qfleet("monitor").stdout
    assert re.search(r"cars +peak +CPU", shown) and "0 of 26 arrived" in " ".join(shown.split())
    fleet.interrupt()


def test_the_report_says_nothing_of_worlds_groups_or_steering(qfleet):
    city = avenue.write(qfleet, seconds=3000)
    report = qfleet.report(city, *FAST, "--profile=kernels", "--out=out")
    (path,) = (qfleet.folder / "out").glob("performance_report_*.txt")
    text = " ".join(path.read_text().split())
    assert f"city {report['run']['trips']:,} trips on 1.4 km of lanes" in text
    assert report["bottlenecks"] and "peak cars" in text
    for words in (
        "worlds",
        "1 world",
        "groups",
        "--workers",
        "off path",
        "cross_track",
        "contacts",
    ):
        assert words not in text
    for stage in report["kernels"]:
        assert stage["grade"] == stage["time_grade"] and stage["bandwidth_grade"] is None


def test_a_benchmark_ends_with_the_last_trip(qfleet):
    assert "1 run of 26 trips" in qfleet("bench", avenue.write(qfleet), "--runs=1").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["bench", "--scaling"], 64, "a city is one world"),
        (["script", "car.py", "--scenario"], 65, "scripts cannot drive a city's cars"),
    ],
)
def test_what_needs_worlds_or_scripts_is_refused(qfleet, arguments, status, words):
    qfleet.write("car.py", "")
    assert words in qfleet(*arguments, avenue.write(qfleet), status=status).stderr


def test_a_gridlock_of_which_one_car_is_known_counts_the_others(qfleet):
    report = qfleet.report(avenue.write(qfleet), *FAST)
    report["metrics"]["traffic.gridlocks"] = 1
    report["gridlocks"] = [dict(t_s=9, world=0, x=1, y=2, vehicle_count=12, vehicles=[17])]
    shown = qfleet("report", qfleet.write("ring.json", json.dumps(report))).stdout
    assert "of cars 17 and 11 more around (1.00, 2.00) from 9 s" in " ".join(shown.split())
