"""qfleet bench. Verdicts here never rest on this machine's speed."""

import csv
import json
import os
import shutil
import signal
import statistics
import subprocess
from pathlib import Path

import pytest
from conftest import BINARY, SANITIZED, wait_for
from pytest import approx

SMALL = ["bench", "--worlds=4", "--steps=100", "--backend=native"]
THROUGHPUT = "throughput.vehicle_steps_per_s"


def bench(qfleet, *arguments, **options):
    return json.loads(qfleet(*SMALL, "--json", *arguments, **options).stdout)


def history(qfleet, folder="logs"):
    with open(qfleet.folder / folder / "history.csv", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def reports(folder):
    return [json.loads(path.read_text()) for path in folder.glob("performance_report_*.json")]


def test_ten_fresh_runs_are_kept_summarised_and_entered_in_the_history(qfleet):
    result = bench(qfleet)
    kept = reports(qfleet.folder / "logs")
    assert len({report["processes"][0]["pid"] for report in kept}) == len(kept) == 10
    assert {(r["run"]["name"], r["run"]["worlds"], r["run"]["ticks"]) for r in kept} == {
        ("bench-10k", 4, 100)
    }
    rates = sorted(report["metrics"][THROUGHPUT] for report in kept)
    p95 = statistics.quantiles(rates, n=20, method="inclusive")[-1]
    expected = {"min": rates[0], "median": statistics.median(rates), "p95": p95, "max": rates[-1]}
    assert result["metrics"][THROUGHPUT] == approx(expected)

    text = qfleet(*SMALL, "studio", "--runs=1", "--set=name='=a,b'")
    assert "1 run of 20 cars for 20 ticks" in text.stdout and text.stdout.endswith("PASS\n")
    assert ("time only a Release build" in text.stderr) == SANITIZED
    first, second = history(qfleet)
    assert (first["host"], first["verdict"]) == (os.uname().nodename, "pass")
    assert (first["time"], first["commit"]) == (result["time"], kept[0]["run"]["commit"] or "")
    assert second["scenario"] == "'=a,b"


def test_a_busy_machine_is_warned_of(qfleet):
    hogs = [qfleet.spawn(["sh", "-c", "while :; do :; done"]) for _ in range(os.cpu_count())]
    assert "busy" in qfleet(*SMALL, "--runs=1").stderr
    for hog in hogs:
        hog.kill()


def baseline_edit(qfleet, **values):
    path = qfleet.folder / "baselines/main.json"
    document = json.loads(path.read_text())
    document["baselines"][0] |= values
    path.write_text(json.dumps(document))


def test_a_baseline_judges_throughput_and_results(qfleet):
    saved = bench(qfleet, "--runs=1", "--save-baseline=main")
    check = ["--runs=1", "--baseline=main", "--out=elsewhere"]
    result = bench(qfleet, *check, "--warn-below=0")
    rates = [r["metrics"][THROUGHPUT]["median"] for r in [saved, result]]
    assert result["baseline"]["percent"] == approx(100 * rates[1] / rates[0])

    baseline_edit(qfleet, throughput=1e15)
    assert "below 90%" in bench(qfleet, *check, "--save-baseline=main", status=1)["reasons"][0]
    assert "below 95%" in bench(qfleet, *check, "--fail-below=0", status=2)["reasons"][0]
    baseline_edit(qfleet, throughput=1, fingerprint="00ff")
    assert "fingerprint" in bench(qfleet, *check, status=2)["reasons"][0]
    assert [row["verdict"] for row in history(qfleet, "elsewhere")] == [
        "pass",
        "fail",
        "warn",
        "warn",
    ]


def test_a_run_on_any_backend_matches_the_baseline_of_one_that_auto_took_before(qfleet):
    small = ["bench", "--worlds=4", "--steps=100", "--runs=1"]
    qfleet(*small, "--backend=opencl", "--save-baseline=main")
    baseline_edit(qfleet, throughput=1e15)
    assert "below 90%" in qfleet(*small, "--baseline=main", status=1).stdout
    assert (
        "this hardware" in qfleet(*small, "--baseline=main", "--backend=native", status=65).stderr
    )
    qfleet(*small, "--save-baseline=main")  # and its own then comes first
    qfleet(*small, "--baseline=main", "--warn-below=0", "--fail-below=0.001")


def test_baselines_are_kept_for_each_hardware_and_scenario(qfleet):
    check = [*SMALL, "--runs=1", "--baseline=main", "--warn-below=0"]
    assert "--save-baseline" in qfleet(*check, status=65).stderr
    bench(qfleet, "--runs=1", "--save-baseline=main")
    assert "differs in worlds" in qfleet(*check, "--worlds=5", status=65).stderr
    assert "this hardware (opencl" in qfleet(*check, "--backend=opencl", status=65).stderr
    for worlds in [5, 5]:
        bench(qfleet, "--runs=1", "--save-baseline=main", f"--worlds={worlds}")
    assert len(json.loads((qfleet.folder / "baselines/main.json").read_text())["baselines"]) == 2
    qfleet(*check, "--workers=2", "--set=name=renamed")
    damaged = qfleet.write("baselines/main.json", '{"format": 1, "base')
    assert "truncated" in qfleet(*SMALL, "--save-baseline=main", status=65).stderr
    assert damaged.read_text() == '{"format": 1, "base'


def test_a_released_baseline_still_serves(qfleet):
    bench(qfleet, "--runs=1", "--save-baseline=main")
    path = qfleet.folder / "baselines/main.json"
    here = json.loads(path.read_text())["baselines"][0]["hardware"]
    shutil.copy(Path(__file__).parents[1] / "data/baseline-format-1.json", path)
    baseline_edit(qfleet, hardware=here)
    assert bench(qfleet, "--runs=1", "--baseline=main", "--warn-below=0")["verdict"] == "pass"


def test_a_history_from_a_spreadsheet_keeps_its_columns_and_any_other_file_is_left_alone(qfleet):
    qfleet.write("logs/history.csv", '\ufeffVerdict,my note,Commit\r\npass,"a, b",abc')
    bench(qfleet, "--runs=1")
    assert [(row["Verdict"], row["my note"]) for row in history(qfleet)] == [
        ("pass", "a, b"),
        ("pass", ""),
    ]
    mine = qfleet.write("logs/history.csv", "year;king\n")
    assert "no 'commit' column" in qfleet(*SMALL, status=65).stderr
    assert mine.read_text() == "year;king\n"


def wrapper(qfleet, name, body):
    path = qfleet.write(name, f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_against_runs_in_pairs_and_ends_in_a_comparison(qfleet):
    # The other binary notes how many of our reports exist, and claims an unbeatable throughput.
    other = wrapper(
        qfleet,
        "other",
        "ls logs/new/*.json 2>/dev/null | wc -l >>turns\n"
        f'"{BINARY}" "$@" | sed \'s/\\(vehicle_steps_per_s": \\)/\\1999999/\'',
    )
    result = bench(qfleet, "--runs=6", "--in-turns", "--against", other.name, status=1)
    assert (qfleet.folder / "turns").read_text().split() == ["0", "0", "2", "2", "4", "4", "6"]
    assert result["comparison"]["metrics"][THROUGHPUT]["verdict"] == "worse"
    assert result["comparison"]["same_results"]
    assert [len(reports(qfleet.folder / "logs" / name)) for name in ["base", "new"]] == [6, 6]
    assert history(qfleet)[0]["verdict"] == "fail"
    assert "cannot run" in qfleet(*SMALL, "--against=./gone", status=69).stderr
    assert "no whole report" in qfleet(*SMALL, "--against=true", status=65).stderr


# A stand-in repository, so that each revision builds in a moment: its "qfleet" is the real one.
BUILDS = f"""cmake_minimum_required(VERSION 3.18)
project(qfleet NONE)
add_custom_target(link ALL ${{CMAKE_COMMAND}} -E create_symlink "{BINARY}" qfleet)
"""


@pytest.fixture
def git(qfleet):
    def run(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(
            ["git", *identity, *arguments], cwd=qfleet.folder, text=True
        ).strip()

    def commit(cmake_lists):
        qfleet.write("CMakeLists.txt", cmake_lists)
        run("add", "CMakeLists.txt")
        run("commit", "--allow-empty", "-m", "A revision")
        return run("rev-parse", "HEAD")[:12]

    run("init", "-q")
    qfleet.write("agents/step.h", "")
    run.commit = commit
    yield run
    assert len(run("worktree", "list").splitlines()) == 1


def test_a_revision_is_built_aside_and_the_checkout_is_not_touched(qfleet, git):
    good = git.commit(BUILDS)
    broken = git.commit("this is not CMake")
    edited = qfleet.write("CMakeLists.txt", "work in progress")
    assert bench(qfleet, "--runs=2", "--commit=HEAD~1")["commit"] == good
    assert len(reports(qfleet.folder / "logs" / good)) == 2
    assert "does not build" in qfleet(*SMALL, "--commit=HEAD", status=1).stdout
    assert "CMake Error" in (qfleet.folder / "logs" / broken / "build.log").read_text()
    assert "is not a commit" in qfleet(*SMALL, "--commit=--force", status=65).stderr
    assert [(row["commit"], row["verdict"]) for row in history(qfleet)] == [
        (good, "pass"),
        (broken, "build_failed"),
    ]
    assert edited.read_text() == "work in progress" and git("rev-parse", "HEAD").startswith(broken)


def test_a_night_takes_each_commit_once(qfleet, git):
    crashes = BUILDS.replace(BINARY, shutil.which("false"))
    commits = [git.commit(text) for text in [BUILDS, BUILDS, "broken", crashes, BUILDS]]
    night = ["--runs=1", "--nightly", f"--since={commits[0]}"]
    verdicts = [row["verdict"] for row in bench(qfleet, *night, status=1)["commits"]]
    assert verdicts == ["pass", "build_failed", "run_failed", "pass"]
    assert bench(qfleet, *night)["commits"] == []
    assert all(commit in (qfleet.folder / "logs/latest.txt").read_text() for commit in commits[1:])
    bench(qfleet, "--runs=1", "--nightly")
    assert [row["commit"] for row in history(qfleet)] == [*commits[1:], commits[0]]
    another = bench(qfleet, "studio", "--runs=1", "--nightly", "--since=HEAD~1")
    assert [row["commit"] for row in another["commits"]] == commits[-1:]


def test_an_interrupt_removes_the_worktree_and_records_nothing(qfleet, git):
    git.commit(BUILDS)
    process = qfleet.popen(*SMALL, "--steps=1e9", "--nightly")
    wait_for(lambda: list(qfleet.tmp.glob("*/live.json")))
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 143
    assert not (qfleet.folder / "logs/history.csv").exists()


def test_scaling_covers_each_size_on_each_backend(qfleet):
    arguments = ["bench", "--scaling", "--worlds=32", "--steps=50", "--runs=1"]
    result = json.loads(qfleet(*arguments, "--json").stdout)
    rows = [row for row in result["rows"] if not row["device_index"]]
    assert [(row["cars"], row["backend"]) for row in rows] == [
        (c, b) for c in [16, 64, 256] for b in ["native", "opencl"]
    ]
    assert all(
        row[THROUGHPUT] > 0 and row["tick.p50_ms"] > 0 and row["memory.peak_bytes"] > 0
        for row in rows
    )
    ahead = [b[THROUGHPUT] > a[THROUGHPUT] for a, b in zip(rows[::2], rows[1::2], strict=True)]
    expected = next((cars for i, cars in enumerate([16, 64, 256]) if ahead[i]), None)
    assert result["crossovers"][0]["from_cars"] == expected
    assert "opencl" not in qfleet(*arguments, "--backend=native").stdout


@pytest.mark.parametrize(
    "arguments, status",
    [
        (["--runs=0"], 64),
        (["--warn-below=80"], 64),
        (["--scaling", "--baseline=x"], 64),
        (["--save-baseline=../x"], 64),
        (["--steps=5", "--duration=5"], 64),
        (["--scaling", "--set=fleet.vehicles=4"], 64),
        (["--set=v2v.los=1"], 65),
        (["--duration=0"], 65),
        (["--out=/proc/x"], 65),
    ],
)
def test_a_bad_request_runs_nothing(qfleet, arguments, status):
    assert qfleet("bench", *arguments, status=status).stderr
    assert not list(qfleet.folder.glob("logs/*"))
