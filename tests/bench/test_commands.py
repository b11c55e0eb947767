"""qfleet bench --exec, and the pairing of runs. A verdict that is asserted has a vast cause."""

import csv
import json
import os
import shlex
import shutil
import signal
import statistics
import sys
from pathlib import Path

import pytest
from conftest import BINARY, wait_for
from pytest import approx

WALL = "time.wall_s"


def bench(qfleet, command, *arguments, **options):
    return json.loads(qfleet("bench", "--json", "--exec", command, *arguments, **options).stdout)


def reports(qfleet, folder="logs"):
    paths = (qfleet.folder / folder).glob("performance_report_*.json")
    return [json.loads(path.read_text()) for path in paths]


def history(qfleet):
    with open(qfleet.folder / "logs/history.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def at_once(qfleet, *arguments):
    """One pair at once. A stall of the machine can pass for waiting, and make it take turns."""
    for _ in range(5):
        shutil.rmtree(qfleet.folder / "logs", ignore_errors=True)
        (qfleet.folder / "log").unlink(missing_ok=True)
        result = qfleet("bench", "--json", "--runs=1", *arguments, status=None)
        if json.loads(result.stdout)["comparison"]["pairs"]["at_once"]:
            return
    pytest.fail("the sides never ran at once")


def working(seconds):
    """A command that uses so much CPU time."""
    code = f"import time\nwhile time.process_time() < {seconds}: pass"
    return shlex.join([sys.executable, "-S", "-c", code])


def test_a_command_line_is_run_as_typed_and_its_output_stays_out_of_the_result(qfleet):
    command = """echo '"a, b"' $((1 + 2)) | tee -a said; echo noise >&2"""
    result = bench(qfleet, command, "--runs=3")
    assert (qfleet.folder / "said").read_text() == '"a, b" 3\n' * 4
    walls = [report["metrics"][WALL] for report in reports(qfleet)]
    assert len(walls) == result["runs"] == 3
    assert result["metrics"][WALL]["median"] == approx(statistics.median(walls))
    (row,) = history(qfleet)
    assert (row["command"], float(row["wall_s_max"])) == (command, approx(max(walls)))
    assert bench(qfleet, "true", "--budget=0")["runs"] == 1


def test_a_history_gains_a_commands_columns_and_keeps_all_that_it_had(qfleet):
    rows = '\r\npass,"a, b",abc'
    path = qfleet.write("logs/history.csv", '\ufeffVerdict,"my\nnote",Commit' + rows)
    medians = [bench(qfleet, "true", "--runs=1")["metrics"][WALL]["median"] for _ in range(2)]
    text = path.read_bytes().decode()
    assert text.startswith('\ufeffVerdict,"my\nnote",Commit,command,') and rows + "\n" in text
    assert [float(row["wall_s_median"]) for row in history(qfleet)[1:]] == approx(medians)


def test_a_commands_baseline_is_its_wall_time(qfleet):
    saved = bench(qfleet, "true", "--runs=1", "--save-baseline=main")
    result = bench(qfleet, "true", "--runs=1", "--baseline=main", "--warn-below=0")
    before, after = (r["metrics"][WALL]["median"] for r in [saved, result])
    assert result["baseline"]["percent"] == approx(100 * before / after)
    path = qfleet.folder / "baselines/main.json"
    document = json.loads(path.read_text())
    document["baselines"][0]["throughput"] = 1e9
    path.write_text(json.dumps(document))
    check = ["bench", "--runs=1", "--baseline=main", "--exec"]
    assert "FAIL: speed is below 90%" in qfleet(*check, "true", status=1).stdout
    assert "this command line" in qfleet(*check, ":", status=65).stderr


@pytest.mark.parametrize(
    "command, message",
    [
        ("echo early >&2; echo last words >&2; echo out; exit 1", "status 1: last words\n"),
        ("seq 100000; exit 2", "status 2: 100000\n"),
        ("printf 'a\\0b\\nlast\\n' >&2; exit 1", "status 1: last\n"),
        ("-x", "status 127: sh: "),
        ("no-such-program", "status 127: sh: "),
        ("kill -PIPE $$", "status 141\n"),
        ("test ! -e ran && touch ran", "status 1\n"),
    ],
)
def test_a_command_that_fails_is_an_error_and_no_verdict(qfleet, command, message):
    result = qfleet("bench", "--json", "--exec=true", "--against-exec", command, status=65)
    assert message in result.stderr and not result.stdout
    assert not (qfleet.folder / "logs/history.csv").exists()


@pytest.mark.parametrize(
    "arguments, named",
    [
        (["--exec=true", "studio"], "'studio'"),
        (["--exec=true", "--steps=5"], "--steps"),
        (["--exec=true", "--workers=2"], "--workers"),
        (["--exec=true", "--set=seed=2"], "--set"),
        (["--exec=true", "--against=x"], "--against"),
        (["--exec=true", "--nightly"], "--nightly"),
        (["--exec=true", "--profile=kernels"], "--profile"),
        (["--exec=true", "--in-turns"], "needs --against-exec"),
        (["--exec= "], "--exec needs a command"),
        (["--against-exec=true"], "needs --exec"),
    ],
)
def test_an_option_that_does_not_suit_a_command_is_refused_by_name(qfleet, arguments, named):
    assert named in qfleet("bench", *arguments, status=64).stderr


def test_pairs_are_added_until_the_verdict_is_clear_and_compare_agrees(qfleet):
    hungry = "dd if=/dev/zero of=/dev/null bs=40M count=1"
    bench(qfleet, "true", "--against-exec", hungry, "--runs=2", "--in-turns", status=None)
    flags = ["--against-exec=true", "--in-turns", "--threshold=7", "--budget=1000"]
    made = bench(qfleet, hungry, *flags, status=1)["comparison"]
    assert made["pairs"]["clear"] and 4 <= made["pairs"]["count"] < 200
    again = json.loads(qfleet("compare", "logs/base", "logs/new", "--json", status=1).stdout)
    assert again["reasons"] == made["reasons"] and again["threshold_percent"] == 7
    assert again["metrics"][WALL] == approx(made["metrics"][WALL])
    assert again["metrics"][WALL]["decides"] and "2 runs besides" in again["notes"][-1]


def test_both_sides_run_at_once_and_neither_is_charged_for_the_others_turns(qfleet):
    def logged(name):
        return f"echo {name} >>log; {working(0.15)}; echo {name} >>log"

    at_once(qfleet, "--exec", logged("new"), "--against-exec", logged("base"))
    log = (qfleet.folder / "log").read_text().split()
    assert log[:4] == ["new", "new", "base", "base"] and sorted(log[4:6]) == ["base", "new"]
    for (report,) in [reports(qfleet, f"logs/{side}") for side in ["base", "new"]]:
        # Its last sample is by the wall clock, and the other's turns took nearly 0.15 s of that.
        assert 0.1 < report["metrics"][WALL] < report["series"][-1]["t_s"] - 0.05
    (alone,) = reports(qfleet, "logs/alone")
    assert log[8:] == ["new", "new"]
    assert float(history(qfleet)[0]["wall_s_median"]) == approx(alone["metrics"][WALL])


def test_a_sleep_is_not_hidden_by_the_other_sides_work(qfleet):
    sleeper = f"sleep 0.3; {working(0.1)}"
    result = bench(qfleet, sleeper, "--against-exec", working(0.4), "--runs=1", status=None)
    assert result["comparison"]["metrics"][WALL]["new"] > 0.33


def test_sides_that_cannot_run_at_once_are_told_to_take_turns(qfleet):
    # Whoever holds the folder in a pair at once keeps it until the other has failed.
    command = (
        "mkdir port || exit 7; sleep 0.1; echo >>runs;"
        "while [ $(wc -l <runs) = 3 ]; do sleep 0.1; done; rmdir port"
    )
    both = ["bench", "--runs=1", "--exec", command, "--against-exec", command]
    errors = qfleet(*both, status=65).stderr
    assert "status 7: mkdir" in errors and "--in-turns" in errors
    (qfleet.folder / "port").rmdir()
    qfleet.write("runs", "\n" * 4)
    result = json.loads(qfleet(*both, "--in-turns", "--json", status=None).stdout)
    assert result["comparison"]["pairs"] == {"count": 1, "at_once": False, "clear": False}


def test_sides_that_wait_for_each_other_take_turns_by_themselves(qfleet):
    # In the first pair, one waits as it would for a lock that the other held.
    command = "sleep 0.1; echo >>runs; [ $(wc -l <runs) -lt 3 ] || ! mkdir once || sleep 1"
    result = bench(qfleet, command, "--against-exec", command, "--runs=1", status=None)
    assert not result["comparison"]["pairs"]["at_once"]
    assert len(reports(qfleet, "logs/new")) == len(reports(qfleet, "logs/base")) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_when_the_benchmark_is_ended(qfleet, number):
    # Brief in the two warm-ups. Then it is busy in the background, and in a group of its own.
    command = (
        "echo >>runs; sleep 0.1; [ $(wc -l <runs) -gt 2 ] || exit 0;"
        "timeout 100 sh -c 'echo $$ >>pids; trap \"\" INT; while :; do :; done' & wait"
    )
    process = qfleet.popen("bench", "--exec", command, "--against-exec", command, "--runs=1")

    def is_one_paused():
        path = qfleet.folder / "pids"
        pids = path.read_text().split() if path.exists() else []
        return any(") T " in Path(f"/proc/{pid}/stat").read_text() for pid in pids)

    wait_for(is_one_paused)
    os.killpg(process.pid, number)
    assert process.wait() == (130 if number == signal.SIGINT else -number)
    wait_for(lambda: not qfleet.survivors())


def test_a_scenarios_throughput_leaves_out_the_other_sides_turns(qfleet):
    other = qfleet.write("other", f'#!/bin/sh\n"{BINARY}" "$@" | tee said.json\nsleep 0.1\n')
    other.chmod(0o755)
    arguments = ["--worlds=100", "--steps=30000", "--backend=native", "--workers=1"]
    at_once(qfleet, *arguments, "--again=other")
    said = json.loads((qfleet.folder / "said.json").read_text())["metrics"]
    (kept,) = (report["metrics"] for report in reports(qfleet, "logs/base"))
    throughput = "throughput.vehicle_steps_per_s"
    assert kept[throughput] > said[throughput]
    assert 0.1 + 3e7 / kept[throughput] <= kept[WALL]


def test_profiles_are_passed_on_to_both_sides(qfleet):
    arguments = ["--worlds=4", "--steps=100", "--backend=native", "--runs=1", "--profile=kernels"]
    qfleet("bench", *arguments, "--against", BINARY, status=None)
    kept = reports(qfleet, "logs/base") + reports(qfleet, "logs/new")
    assert [report["run"]["profiled"] for report in kept] == [True, True]
