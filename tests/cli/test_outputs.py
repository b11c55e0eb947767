"""What every output does with a link, a pipe, a device or a file that is already at its path."""

import csv
import fcntl
import json
import os
import stat
from pathlib import Path

import pytest
from conftest import PLAIN, ROOT, needs_root, output_of, wait_for

QUICK = [PLAIN, "--backend=native", "--workers=1", "--duration=0.5"]
SWEEP = ["sweep", *QUICK, "--vary=seed=1,2"]
BENCH = ["bench", *QUICK, "--runs=1", "--baselines=.", "--save-baseline=out"]
REPORT = ROOT / "tests/data/report-format-1.json"

# Each writes out.json, which then has these words.
OUTPUTS = {
    "record": (["run", *QUICK, "--fast", "--record=out.json"], "t,world,vehicle"),
    "trace": (["run", *QUICK, "--fast", "--trace=out.json"], "traceEvents"),
    "table": ([*SWEEP, "--csv=out.json"], "scenario_digest"),
    "sweep page": ([*SWEEP, "--html=out.json"], "</html>"),
    "comparison page": (["compare", REPORT, REPORT, "--html=out.json"], "</html>"),
    "baseline": (BENCH, "throughput"),
}


@pytest.fixture(params=OUTPUTS)
def output(request, qfleet):
    return *OUTPUTS[request.param], qfleet.folder / "out.json"


def test_links_are_followed_and_the_mode_and_other_files_are_kept(qfleet, output):
    command, words, path = output
    mine = [qfleet.write(name, "mine") for name in ["out.json.part", "deep/real.part"]]
    path.symlink_to("deep/next")
    (qfleet.folder / "deep/next").symlink_to("real")
    real = qfleet.folder / "deep/real"
    qfleet(*command)
    assert words in real.read_text()
    real.write_text("")
    real.chmod(0o604)
    qfleet(*command)
    assert path.is_symlink() and words in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == 0o604
    assert [file.read_text() for file in mine] == ["mine"] * 2
    assert sorted(os.listdir(real.parent)) == ["next", "real", "real.part"]


def test_a_pipe_is_written_into(qfleet, output):
    command, words, path = output
    os.mkfifo(path)
    with open(qfleet.folder / "copy", "w") as copy:
        reader = qfleet.spawn(["cat", path], stdout=copy)
    wait_for(lambda: "(cat) S" in Path(f"/proc/{reader.pid}/stat").read_text())
    qfleet(*command)
    assert reader.wait(timeout=60) == 0
    assert words in (qfleet.folder / "copy").read_text() and path.is_fifo()


@pytest.mark.parametrize("cause", ["read-only", "No space left", "folder", "levels of symbolic"])
def test_what_cannot_be_written_is_refused_before_anything_runs(qfleet, output, cause):
    command, _, path = output
    {
        "read-only": lambda: path.touch(0o444),
        "No space left": lambda: path.symlink_to("/dev/full"),
        "folder": path.mkdir,
        "levels of symbolic": lambda: path.symlink_to(path),
    }[cause]()
    before = path.lstat()
    result = qfleet(*command, status=65)
    assert cause in result.stderr and not result.stdout
    assert path.lstat()[:7] == before[:7] and not list(qfleet.folder.glob("logs/*"))


@needs_root
def test_a_file_keeps_its_owner_and_its_other_names(qfleet):
    command, words = OUTPUTS["trace"]
    path = qfleet.write("out.json", "old")
    os.chown(path, 123, 456)
    qfleet(*command)
    assert (path.stat().st_uid, path.stat().st_gid) == (123, 456)
    path.write_text("old")
    os.link(path, qfleet.folder / "other")
    qfleet(*command)
    assert words in (qfleet.folder / "other").read_text()


def test_a_wait_for_a_reader_ends_at_a_stop_signal(qfleet):
    os.mkfifo(qfleet.folder / "out.json")
    process = qfleet.popen(*OUTPUTS["trace"][0])
    assert "waiting for a reader" in process.stderr.readline()
    process.terminate()
    assert "start the pipe's reader first" in process.communicate()[1] and process.returncode == 65


def test_a_second_run_leaves_a_recording_in_progress_alone(qfleet):
    first = qfleet.start(*QUICK, "--duration=0", "--record=cars.csv")
    first.wait_for_tick()
    assert "is writing it" in qfleet("run", *QUICK, "--record=cars.csv", status=65).stderr
    assert "is writing it" in qfleet("run", *QUICK, "--fast", "--trace=cars.csv", status=65).stderr
    ticks = first.interrupt()["run"]["ticks"]
    with open(qfleet.folder / "cars.csv") as file:
        assert [int(row["vehicle"]) for row in csv.DictReader(file)] == [0, 1, 2, 3, 4] * ticks


def test_benchmarks_that_end_together_lose_no_baseline_and_no_history(qfleet):
    """The test holds the history's lock until all eight wait for it."""
    history = qfleet.write("logs/history.csv", "")
    with open(history) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        processes = [qfleet.popen(*BENCH, f"--seed={seed}") for seed in range(8)]
        waiting = f":{history.stat().st_ino} "
        wait_for(lambda: Path("/proc/locks").read_text().count(waiting) == 1 + 8)
    for process in processes:
        output_of(process)
    entries = json.loads((qfleet.folder / "out.json").read_text())["baselines"]
    assert sorted(entry["scenario"]["seed"] for entry in entries) == list(range(8))
    assert [row["runs"] for row in csv.DictReader(history.read_text().splitlines())] == ["1"] * 8


def test_a_benchmark_that_waited_for_a_baseline_reads_what_was_put_in_its_place(qfleet):
    qfleet(*BENCH, "--seed=1")
    path = qfleet.folder / "out.json"
    saved = path.rename(qfleet.folder / "saved")
    with open(path, "w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        process = qfleet.popen(*BENCH, "--seed=2")
        wait_for(lambda: Path("/proc/locks").read_text().count(f":{path.stat().st_ino} ") == 2)
        saved.rename(path)
    output_of(process)
    assert len(json.loads(path.read_text())["baselines"]) == 2
