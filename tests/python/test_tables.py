"""Sweeps and recordings from Python, as pandas takes them."""

import json
import os
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import PLAIN, ROOT, only_with_all, wait_for
from pandas.testing import assert_frame_equal

import qfleet as client

pytestmark = pytest.mark.usefixtures("in_the_tests_folder")

QUICK = {"duration": 1, "run": {"backend": "native", "workers": 1}}
GRID = {"v2v.loss": np.linspace(0, 0.9, 4), "followers.controller": ["acc", "ploeg"]}


def trial(**settings):
    return client.run("studio", settings, fast=True, report=False)


@pytest.mark.parametrize("scenario", ["studio", "studio-traffic"])
def test_a_recording_is_what_pandas_reads_from_its_file(scenario):
    kept = client.run(scenario, QUICK, fast=True, record="cars.csv").recording
    unkept = client.run(scenario, QUICK, fast=True, record=True).recording
    expected = pd.read_csv("cars.csv")
    assert expected.isna().any().any() and expected["t"].nunique() == 20
    for table in [kept, unkept, client.read_table("cars.csv")]:
        assert_frame_equal(pd.DataFrame(table), expected, check_dtype=False)
    assert (kept["vehicle"].dtype, kept["speed"].dtype) == (np.int64, np.float64)


def test_what_is_not_a_table_is_refused_by_name(qfleet):
    with pytest.raises(client.RunError, match="pass record=True"):
        _ = client.run(PLAIN, QUICK, fast=True, arguments=["--record=cars.csv"]).recording
    whole = Path("cars.csv").read_bytes()
    assert len(client.read_table(qfleet.write("header.csv", whole.splitlines()[0]))["t"]) == 0
    for content in [whole[:-40], b"", b"\x89MCAP0\r\n\0", b"a,b\n1,2\n", b"a,fingerprint\n1\n"]:
        with pytest.raises(ValueError, match=r"bad\.csv: "):
            client.read_table(qfleet.write("bad.csv", content))


RECORDED = "t,world,vehicle,gap\n0,0,0,\n0.5,0,1,0.3\n"


@pytest.mark.parametrize(
    "text",
    [
        RECORDED + ",,,\n",
        "t, gap, world, vehicle\n0, , 0, 0\n0.5, 0.3, 0, 1\n",
        '"t","world","vehicle","gap"\n"0","0","0",""\n"0.5","0","1","0.3"\n',
        "gap,vehicle,world,t\n,0,0,0\n0.3,1,0,0.5\n",
    ],
)
def test_a_recording_that_was_saved_again_reads_the_same(qfleet, text):
    table = pd.DataFrame(client.read_table(qfleet.write("cars.csv", text)))
    expected = {"t": [0, 0.5], "world": [0, 0], "vehicle": [0, 1], "gap": [np.nan, 0.3]}
    assert_frame_equal(table, pd.DataFrame(expected), check_like=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RECORDED.replace("0.5", "#DIV/0!"), "line 3 has '#DIV/0!' in the column 't'"),
        (RECORDED.replace("0.3", '"0,3"'), "line 3 has '0,3' in the column 'gap'"),
        (RECORDED + "\n1,0\n1,0,0,1\n", "line 5 has 2 cells for 4 columns"),
        (RECORDED.replace("0,1,", "0,,"), "'vehicle' needs a whole number"),
        (RECORDED.replace(",", ";"), "with commas between them"),
    ],
)
def test_a_damaged_recording_is_refused_with_the_cause(qfleet, text, cause):
    with pytest.raises(ValueError, match=cause):
        client.read_table(qfleet.write("cars.csv", text))


def test_a_sweeps_empty_rows_are_no_points(qfleet):
    table = client.read_table(qfleet.write("sweep.csv", "seed, fingerprint\n1, ab\n,\n \n"))
    assert table["seed"].tolist() == [1] and table["fingerprint"].tolist() == ["ab"]


def test_a_report_is_shown_by_its_own_page_alone():
    with pytest.raises(TypeError, match="report must be True or False"):
        client.run(PLAIN, QUICK, fast=True, report="mine.json")
    report = client.run(PLAIN, QUICK, fast=True, record=np.True_)
    assert len(report.recording["t"]) > 0
    page = Path(report["run"]["file"]).with_suffix(".html")
    assert report.page() == page.read_text()
    page.write_text(page.read_text().replace(report["run"]["fingerprint"], "0" * 16))
    assert report["run"]["fingerprint"] in report.page()


def test_a_scenarios_sweep_is_the_commands_and_resumes(qfleet):
    varied = ["--vary=v2v.loss=0:0.9:4", "--vary=followers.controller=acc,ploeg"]
    qfleet(
        "sweep", "studio", *varied, "--duration=1", "--backend=native", "--seeds=3", "--csv=a.csv"
    )
    readers = {"fingerprint": str, "scenario_digest": str, "collided_worlds": json.loads}
    expected = pd.read_csv("a.csv", converters=readers)
    part = GRID | {"followers.controller": ["acc"]}
    assert len(client.sweep("studio", part, QUICK, seeds=3, csv="b.csv")["seeds"]) == 4
    for csv in [None, "b.csv"]:
        table = pd.DataFrame(client.sweep("studio", GRID, QUICK, seeds=3, workers=2, csv=csv))
        assert_frame_equal(table, expected)


def test_a_world_that_a_row_names_collides_alone():
    settings = {"followers.headway": 0.3, "run": QUICK["run"]}
    table = client.sweep("emergency-braking", {"v2v.loss": [0.8]}, settings, seeds=20)
    (worlds,) = table["collided_worlds"]
    assert 0 < len(worlds) == round(20 * table["collision_probability"][0])
    settings |= {"v2v.loss": table["v2v.loss"][0]}
    alone = client.run(
        "emergency-braking", settings, fast=True, arguments=["--world", str(worlds[-1])]
    )
    assert alone["collided_worlds"] == worlds[-1:]


def test_cells_keep_their_types(qfleet):
    vary = {"route.nodes": [[0, 20, 0], [10, 4, 20, 10]], "v2v": [{"loss": 0.5}], "seed": [7]}
    table = client.sweep("studio", vary, QUICK)
    assert table["route.nodes"].tolist() == vary["route.nodes"] and table["v2v"][0] == {"loss": 0.5}
    assert table["seed"].dtype == np.int64
    text = "file,fingerprint,none\n'=a.csv,0000000000000123,\nb.csv,1234567890123e45,\n"
    table = client.read_table(qfleet.write("digits.csv", text))
    assert table["fingerprint"].tolist() == ["0000000000000123", "1234567890123e45"]
    assert table["file"].tolist() == ["=a.csv", "b.csv"] and np.isnan(table["none"]).all()
    old = client.read_table(ROOT / "tests/data/sweep-format-1.csv")
    assert old["fleet.min_gap_m"].dtype == np.float64


def test_a_function_of_reports_gives_the_scenarios_table():
    grid = {"v2v.loss": [0, 0.5], "seed": [3, 4]}
    expected = pd.DataFrame(client.sweep("studio", grid, QUICK))
    found = client.sweep(
        lambda **point: trial(**point), {"v2v.loss": [0, 0.5]}, QUICK, seeds=[3, 4], workers=2
    )
    shared = [name for name in expected if name in found]
    assert {"v2v.loss", "seed", "fleet.min_gap_m", "collided_worlds", "fingerprint"} < set(shared)
    assert_frame_equal(pd.DataFrame(found)[shared], expected[shared])


@pytest.mark.parametrize("workers", [None, pytest.param(3, marks=only_with_all)])
def test_numbers_and_dicts_are_tabulated_in_the_grids_order(workers):
    def figures(a, b, seed, scale):
        return {"sum": np.float32(scale * a + seed), "b": b, "row": np.ones(a)} | (
            {"odd": 1} if a % 2 else {}
        )

    table = client.sweep(
        figures, {"a": range(1, 3), "b": iter("xy")}, {"scale": 10}, seeds=2, workers=workers
    )
    assert list(table) == ["a", "b", "seed", "sum", "row", "odd"]
    assert "".join(table["b"]) == "xxyyxxyy"
    assert table["sum"].tolist() == [10, 11, 10, 11, 20, 21, 20, 21]
    assert pd.DataFrame(table)["odd"].count() == 4 and table["row"][-1].tolist() == [1, 1]
    assert client.sweep(lambda seed: seed / 2, {}, seeds=3)["value"].tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(
    ("function", "workers", "cause"),
    [
        (lambda x: 1 / (x - 2), None, "ZeroDivisionError"),
        (lambda x: 1 / (x - 2), 2, "ZeroDivisionError"),
        (lambda x: x < 2 or None, None, "must return a number, a dict of figures or a report"),
        (lambda x: {"x": 1}, None, "returned 'x', which is varied"),
        (lambda x: x < 2 or sys.exit(3), None, "SystemExit: 3"),
        (lambda x: x < 2 or os.kill(os.getpid(), 9), 2, "its process was killed by signal 9"),
    ],
)
def test_a_failure_names_its_point_and_keeps_the_rows_before_it(function, workers, cause):
    with pytest.raises(client.SweepError, match=f"^at x=2: .*{cause}") as failed:
        client.sweep(function, {"x": [1, 2]}, workers=workers)
    assert failed.value.point == {"x": 2}
    assert workers or failed.value.table["x"].tolist() == [1]
    assert not workers or "signal" in cause or "in <lambda>" in str(failed.value.__cause__)


@pytest.mark.parametrize(
    ("subject", "vary", "options", "cause"),
    [
        ("studio", {"v2v.loss": [0, 2]}, {}, r"at v2v\.loss=2"),
        ("studio", {"v2v.loss": np.linspace(0, 1, 20000)}, {}, "too many values"),
        ("studio", {"v2v.loss": ["0:1:3"]}, {}, "at v2v.loss=0:1:3"),
        ("studio", {"v2v.loss": "0:1:3"}, {}, "must be a list of values"),
        ("studio", {"v2v.loss": [0]}, {"seeds": [1]}, "seeds must be a whole number"),
        ("studio", {"v2v.loss": [0]}, {"arguments": ["--csv=a"]}, "as csv="),
        (abs, {"x": []}, {}, "from 1 to"),
        (abs, {"x": range(1001), "y": range(1000)}, {}, "1,001,000 calls"),
        (abs, {"seed": [1]}, {"seeds": 2}, "not both"),
        (abs, {"x": [1]}, {"workers": 0}, "workers must be"),
        (abs, {"x": [1]}, {"csv": "a"}, "not of a function"),
        (threading.Lock().acquire, {"x": [1]}, {"workers": 2}, "cannot go to another process"),
    ],
)
def test_a_bad_sweep_is_refused(subject, vary, options, cause):
    with pytest.raises((client.RunError, TypeError, ValueError), match=cause):
        client.sweep(subject, vary, **options)


@pytest.mark.parametrize("how", ["terminal", pytest.param("notebook", marks=only_with_all), "kill"])
@pytest.mark.parametrize(
    "subject",
    ["PLAIN", "lambda **point: qfleet.run(PLAIN, point, report=False)"],
    ids=["scenario", "function"],
)
def test_an_interrupted_sweep_leaves_no_process(qfleet, subject, how):
    script = qfleet.script(
        f"""
        import sys
        try:
            settings = {{"duration": 1e7, "run.backend": "native"}}
            qfleet.sweep({subject}, {{"seed": range(9)}}, settings, workers=2)
        except KeyboardInterrupt:
            print("interrupted", flush=True)
            sys.stdin.read()""",
        stdin=-1,
    )

    def working():
        names = [Path(f"/proc/{pid}/comm") for pid in qfleet.survivors()]
        return [path.read_text() for path in names].count("qcar-sweeper\n") == 2

    wait_for(
        working if subject == "PLAIN" else lambda: len(list(qfleet.tmp.glob("*/live.json"))) == 2
    )
    if how == "kill":
        script.kill()
        wait_for(lambda: not qfleet.survivors())
        return
    (os.killpg if how == "terminal" else os.kill)(script.pid, signal.SIGINT)
    assert script.stdout.readline() == "interrupted\n"
    assert qfleet.survivors() == [script.pid]
    assert script.communicate() == ("", "")


def test_ctrl_c_keeps_the_rows_of_a_functions_sweep():
    def double(x):
        if x == 3:
            raise KeyboardInterrupt
        return 2 * x

    with pytest.raises(KeyboardInterrupt) as interrupt:
        client.sweep(double, {"x": [1, 2, 3, 4]})
    assert interrupt.value.table["value"].tolist() == [2, 4]
