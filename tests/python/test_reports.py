"""Reports in Python: metrics of the user's own, runs that leave no files, and notebooks."""

import copy
import json
import pickle
import shutil
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import yaml
from browser import HOSTILE
from conftest import PLAIN, ROOT, wait_for
from selenium.webdriver.common.by import By

import qfleet as client

pytestmark = pytest.mark.usefixtures("in_the_tests_folder")

QUICK = {"duration": 0.5, "run": {"backend": "native", "workers": 1, "clock": "fast"}}
WAITING = [PLAIN, "--fast", "--backend=native", "--workers=1", "--duration=0.5"]


def saved(ending, folder="logs"):
    (path,) = Path(folder).glob(f"*.{ending}")
    return path


def own(report):
    return {name: value for name, value in report["metrics"].items() if name.startswith("own.")}


def test_a_metric_reaches_every_file_whenever_it_is_given(qfleet, browser):
    with client.start(PLAIN, QUICK, listen=[1]) as fleet:
        fleet.add_metric("before", 1, better="lower")
        for time in fleet.steps():
            fleet.add_metric("during", time, better="higher")
            fleet.add_metric("renewed", 0, better="lower")
        fleet.add_metric(HOSTILE, np.float32(0.25), better="lower")
    fleet.add_metric("renewed", np.array(-7), better="higher")
    fleet.add_metric("fleet.collisions", 1e-9, better="lower")
    fleet.report.add_metric("a=b, é", 123456.789, better="lower")
    given = {"before": 1, "during": 0.49, "renewed": -7, HOSTILE: 0.25}
    given |= {"fleet.collisions": 1e-9, "a=b, é": 123456.789}
    assert own(fleet.report) == {f"own.{name}": value for name, value in given.items()}
    assert fleet.report["metrics"]["fleet.collisions"] == 0
    assert fleet.report["own_metrics"][2] == {"name": "renewed", "value": -7, "better": "higher"}
    assert fleet.report == json.loads(saved("json").read_text())
    assert f"{HOSTILE} 0.25 lower" in " ".join(saved("txt").read_text().split())
    assert qfleet("report", saved("json")).stdout == saved("txt").read_text()
    browser.open(saved("html").absolute())
    assert f"renewed-7higher\n{HOSTILE}0.25lower" in browser.text("header tbody tr")
    browser.scrub(0.3)  # the replay has stayed
    assert browser.time() == 0.3


@pytest.mark.parametrize("is_over", [False, True])
def test_a_bad_metric_is_refused_and_loses_nothing(is_over):
    with client.start(PLAIN, QUICK, listen=[1]) as fleet:
        for number in range(100):
            fleet.add_metric(f"m{number}", number, better="lower")
        if is_over:
            fleet.close()
        for name, value, better, cause in [
            ("m0", np.nan, "lower", "'m0' is nan"),
            ("m0", -np.inf, "lower", "'m0' is -inf"),
            ("m0", "1", "lower", "must be one number"),
            ("m0", np.ones(2), "lower", "must be one number"),
            ("m0", 1, "less", "'lower' or 'higher'"),
            ("", 1, "lower", "1 to 100 bytes"),
            (" m0", 1, "lower", "no space at either end"),
            ("é" * 51, 1, "lower", "1 to 100 bytes"),
            ("a\n\0", 1, "lower", "printable"),
            (3, 1, "lower", "must be a string"),
            ("more", 1, "lower", "past the limit of 100"),
        ]:
            with pytest.raises((ValueError, TypeError), match=cause):
                fleet.add_metric(name, value, better=better)
    assert list(own(json.loads(saved("json").read_text())).values()) == list(range(100))


def test_two_programs_cannot_share_a_name_and_lose_none_of_their_own(qfleet):
    run = qfleet.start(*WAITING, "--listen=1,2", "--serve=0")
    fleets = [client.attach(listen=[car], run=run.process.pid) for car in (1, 2)]
    fleets[0].add_metric('a "b"', 1.5, better="lower")
    with pytest.raises(ValueError, match="another program of the run has a metric"):
        fleets[1].add_metric('a "b"', 2, better="lower")

    def served():
        with urllib.request.urlopen(fleets[0].url + "metrics", timeout=60) as answer:
            return answer.read().decode()

    wait_for(lambda: r'qfleet_own_metric{name="a \"b\"",better="lower"} 1.5' in served())
    wait_for(lambda: saved("json", run.out).stat().st_size)
    early = qfleet("report", saved("json", run.out), "--metric=a=1", "--better=lower", status=65)
    assert "has not ended" in early.stderr

    def conclude(fleet):
        list(fleet.steps())
        for number in range(5):
            fleet.add_metric(f"{fleet.cars[0].index}.{number}", number, better="lower")

    with ThreadPoolExecutor() as threads:
        list(threads.map(conclude, fleets))
    with pytest.raises(ValueError, match=r"has a metric '1\.0' already"):
        fleets[1].add_metric("1.0", 9, better="lower")
    assert len(own(run.finish())) == 11 and own(run.report())["own.1.0"] == 0
    fleets[1].report.add_metric("1.0", 9, better="lower", replace=True)
    assert own(run.report())["own.1.0"] == 9


def test_a_metric_for_files_that_have_moved_is_an_error_until_they_are_loaded():
    report = client.run(PLAIN, QUICK)
    shutil.move("logs", "moved")
    with pytest.raises(client.RunError, match=r"logs/performance_report.*there is no such file"):
        report.add_metric("a", 1, better="lower")
    assert not own(report) and not Path("logs").exists()
    client.load_report(saved("json", "moved")).add_metric("a", 1, better="lower")
    assert own(json.loads(saved("json", "moved").read_text())) == {"own.a": 1}


def test_a_report_of_the_first_release_takes_a_metric_and_spares_the_files_beside_it(qfleet):
    shutil.copy(ROOT / "tests/data/report-format-1.json", "old.json")
    mine = [qfleet.write(f"old.{ending}", "my notes") for ending in ("txt", "html")]
    client.load_report("old.json").add_metric("a", 1, better="lower")
    assert own(client.load_report("old.json")) == {"own.a": 1}
    assert [path.read_text() for path in mine] == ["my notes"] * 2
    with pytest.raises(client.RunError, match=r"old\.txt"):
        client.load_report("old.txt")


@pytest.fixture
def side(qfleet):
    """Makes a folder of one run's report, once for each value of a metric."""
    report = json.dumps(client.run(PLAIN, QUICK, report=False))

    def make(folder, values, better="lower", name="error"):
        for number, value in enumerate(values):
            path = qfleet.write(f"{folder}/{number}.json", report)
            qfleet("report", path, f"--metric={name}={value}", f"--better={better}")
        return folder

    return make


@pytest.mark.parametrize(
    ("base", "new", "better", "verdict", "status"),
    [
        ([1], [1.06], "lower", "worse", 1),
        ([1], [1.04], "lower", "same", 0),
        ([1], [1.06], "higher", "better", 0),
        ([-1], [-1.06], "higher", "worse", 1),
        ([0], [1e-6], "lower", "worse", 1),
        ([1, 1.01], [0.8, 0.81], "higher", "unconfirmed", 2),
        ([1, 1.01], [0.8, 0.81], "lower", "unconfirmed", 0),
        (np.linspace(1, 1.1, 6), np.linspace(0.7, 0.8, 6), "higher", "worse", 1),
    ],
)
def test_compare_judges_it(qfleet, side, base, new, better, verdict, status):
    sides = side("a", base, better), side("b", new, better)
    row = json.loads(qfleet("compare", *sides, "--json", status=status).stdout)["metrics"]
    assert [row["own.error"][key] for key in ("verdict", "better", "decides")] == [
        verdict,
        better,
        True,
    ]


def test_compare_says_what_it_cannot_judge_and_shows_trends_and_pages(qfleet, side, browser):
    side("a", [1], "higher", HOSTILE)
    assert "own.error is on one side only" in qfleet("compare", "a", side("other", [1])).stdout
    opposed = qfleet("compare", "a", side("opposed", [9], "lower", HOSTILE), status=2).stdout
    assert "do not agree on which way" in opposed
    sides = "a", side("b", [2], "higher", HOSTILE), side("c", [0.5], "higher", HOSTILE)
    trend = qfleet("compare", *sides, "--html=trend.html", status=1).stdout
    assert "2 (+100.0% better)" in trend and "0.5 (-50.0% worse)" in trend
    browser.open(qfleet.folder / "trend.html")
    assert f"own.{HOSTILE} \u00b7 higher is better" in browser.text("h3")


def test_a_run_without_a_report_leaves_nothing_and_still_gives_its_result(qfleet):
    printed = qfleet("run", *WAITING, "--no-report").stdout
    assert "No collisions" in printed and "performance_report" not in printed
    report = client.run(PLAIN, QUICK, report=False, record=True)
    report.add_metric("a", 1, better="lower")
    with client.start(PLAIN, QUICK, listen=[1], report=False) as started:
        list(started.steps())
    joined = qfleet.popen("run", *WAITING, "--no-report", "--listen=1", "--json")
    with client.attach(listen="all", run=joined.pid) as attached:
        list(attached.steps())
    assert attached.report == json.loads(joined.communicate()[0])
    with (
        pytest.raises(client.RunError, match="NaN") as failed,
        client.start(PLAIN, QUICK, cars=[1], report=False) as fleet,
    ):
        while fleet.step():
            fleet.car(1).accelerate(np.nan)
    assert failed.value.report["run"]["status"] == "failed"
    assert not list(qfleet.folder.iterdir()) and not list(qfleet.tmp.iterdir())
    fingerprints = {of["run"]["fingerprint"] for of in (report, started.report, attached.report)}
    assert fingerprints == {client.run(PLAIN, QUICK)["run"]["fingerprint"]}
    assert own(report) == {"own.a": 1} and report["run"]["file"] is None


@pytest.mark.parametrize("options", [["--out=a"], ["--profile=all"], ["--html=a", "--record=a"]])
def test_options_that_would_lose_a_file_are_refused(qfleet, options):
    qfleet("run", *WAITING, "--no-report", *options, status=64)


def test_a_report_is_still_a_dict():
    report = client.run(PLAIN, QUICK, report=False)
    plain = json.loads(json.dumps(report))
    assert isinstance(report, dict) and report == plain and repr(report) == repr(plain)
    assert yaml.safe_dump(report) == yaml.dump(report) == yaml.dump(plain)
    for twin in [pickle.loads(pickle.dumps(report)), copy.deepcopy(report)]:
        assert twin == plain and twin.page() == report.page()


def test_reports_show_their_pages_apart_from_each_other_and_from_the_notebook(qfleet, browser):
    unsaved = client.run(PLAIN, QUICK | {"name": f'"&amp;{HOSTILE}'}, report=False)
    unsaved.add_metric("late", 1, better="lower")
    moved = client.run(PLAIN, QUICK | {"name": "moved"})
    shutil.move("logs", "elsewhere")
    reports = [unsaved, client.load_report(saved("json", "elsewhere")), moved]
    outputs = "".join(report._repr_html_() for report in reports)
    style = "<link rel=icon href=data:,><style>h1, canvas { display: none }</style>"
    browser.open(qfleet.write("notebook.html", style + outputs))
    frames = browser.driver.find_elements(By.TAG_NAME, "iframe")
    for frame, report, has_replay in zip(frames, reports, [True, True, False], strict=True):
        browser.driver.switch_to.frame(frame)
        assert browser.driver.find_element(By.TAG_NAME, "h1").text.startswith(report["run"]["name"])
        scenes = browser.driver.find_elements(By.CSS_SELECTOR, ".scene")
        assert any(scene.is_displayed() for scene in scenes) == has_replay
        assert ("late1lower" in browser.text("header")) == (report is unsaved)
        browser.driver.switch_to.default_content()
