"""However a run ends, a report remains and nothing else does (the fixture checks the latter)."""

import json
import os
import pty
import re
import resource
import signal
from pathlib import Path

import pytest
from conftest import ROOT, SANITIZED, wait_for

ENDLESS = ["studio", "--duration=0", "--workers=per_vehicle"]


def test_the_studio_example_runs_for_its_duration_and_leaves_its_reports(qfleet):
    fleet = qfleet.start(ROOT / "configs/studio.yaml")
    names = sorted(
        Path(f"/proc/{row['pid']}/comm").read_text().strip()
        for row in fleet.wait_for_tick()["processes"]
    )
    assert names == ["qcar-launcher", "qcar-monitor"] + ["qcar-worker"] * 5
    (folder,) = qfleet.tmp.glob("qfleet-*")
    assert folder.stat().st_mode & 0o777 == 0o700
    report = fleet.finish()

    run, metrics = report["run"], report["metrics"]
    assert (run["status"], run["backend"], run["workers"]) == ("completed", "native", 5)
    assert run["ticks"] == 600
    assert metrics["time.wall_s"] >= 29.95
    assert metrics["fleet.collisions"] == metrics["transport.lost"] == 0
    absent = [n for n, v in metrics.items() if v is None and not (SANITIZED and "heap" in n)]
    assert absent == [name for name in metrics if name.startswith(("traffic.", "device.launch"))]
    for row in report["processes"]:
        assert row["cpu_seconds"] > 0 and row["pss_bytes"] > 0 and row["threads"] > 1
        assert (row["heap_allocated_bytes"] is None) == SANITIZED
    _, json_name, text_name = sorted(path.name for path in fleet.out.iterdir())
    assert re.fullmatch(r"performance_report_\d{8}_\d{6}\.json", json_name)
    opening = (fleet.out / text_name).read_text().splitlines()[1]
    assert opening.startswith("No collisions. Least gap 0.300 m. Real time")


@pytest.mark.parametrize("clock", ["realtime", "fast"])
def test_ctrl_c_ends_all_workers_at_one_tick_and_loses_nothing(qfleet, clock):
    lossy = ["--set=v2v.loss=0.2", f"--set=run.clock={clock}"]
    fleet = qfleet.start(*ENDLESS, *lossy, "--record=cut.csv")
    fleet.wait_for_tick()
    run = fleet.interrupt()["run"]
    assert (run["status"], run["error"]) == ("interrupted", None)
    whole = qfleet.simulate(
        {"v2v.loss": 0.2, "duration": run["ticks"] / 20}, "--record=whole.csv", scenario="studio"
    )
    assert run["fingerprint"] == whole["run"]["fingerprint"]
    assert (qfleet.folder / "cut.csv").read_bytes() == (qfleet.folder / "whole.csv").read_bytes()


def test_ctrl_c_while_the_kernel_builds_leaves_a_report(qfleet):
    fleet = qfleet.start("studio", env={"POCL_CACHE_DIR": str(qfleet.folder / "cold")})
    wait_for(lambda: len(qfleet.survivors()) > 1)
    report = fleet.interrupt()
    assert report["run"]["status"] == "interrupted"
    assert report["metrics"]["fleet.collisions"] is None


@pytest.mark.parametrize("role", ["launcher", "worker", "monitor"])
def test_sigterm_to_any_process_stops_the_run_in_order(qfleet, role):
    fleet = qfleet.start(*ENDLESS)
    os.kill(fleet.pids(role)[0], signal.SIGTERM)
    run = fleet.finish(143)["run"]
    assert run["status"] == "interrupted" and run["fingerprint"]


def test_a_killed_worker_fails_the_run_and_is_named(qfleet):
    fleet = qfleet.start("studio")
    pid = fleet.pids("worker")[2]
    os.kill(pid, signal.SIGKILL)
    run = fleet.finish(1)["run"]
    assert run["status"] == "failed"
    assert f"worker 2 (pid {pid}) was killed by signal 9" in run["error"]


def test_a_killed_launcher_takes_the_workers_with_it_and_leaves_a_report(qfleet):
    fleet = qfleet.start("studio")
    fleet.wait_for_tick()
    fleet.process.kill()
    wait_for(lambda: not qfleet.survivors(), seconds=3)
    run = fleet.finish(-9)["run"]
    assert run["status"] == "failed" and "launcher" in run["error"]


def test_a_launcher_killed_while_it_starts_workers_leaves_a_failed_report(qfleet):
    fleet = qfleet.start(*ENDLESS, "--set=route.straight=99", "--set=fleet.vehicles=60")
    wait_for(lambda: len(qfleet.survivors()) > 3)
    fleet.process.kill()
    assert fleet.finish(-9)["run"]["status"] == "failed"


def test_results_that_lag_the_ticks_say_how_far_they_reach(qfleet):
    fleet = qfleet.start(*ENDLESS, "--workers=1", "--set=worlds=20000", "--set=control_rate=20")
    wait_for(lambda: (run := fleet.wait_for_tick()["run"])["ticks"] > run["scored_ticks"])
    os.kill(fleet.pids("worker")[0], signal.SIGKILL)
    report = fleet.finish(1)
    run = report["run"]
    assert report["metrics"]["v2v.expected"] == 20000 * 7 * run["scored_ticks"]
    (text,) = fleet.out.glob("*.txt")
    assert ("Results cover only" in text.read_text()) == (run["scored_ticks"] < run["ticks"])


def test_results_are_still_printed_when_the_output_folder_has_gone(qfleet):
    fleet = qfleet.start(*ENDLESS, "--json")
    fleet.wait_for_tick()
    fleet.out.rename(qfleet.folder / "moved")
    fleet.process.terminate()
    output, errors = fleet.process.communicate()
    assert "cannot write" in errors
    assert json.loads(output)["run"]["fingerprint"]


def test_a_killed_monitor_is_replaced_and_the_totals_are_whole(qfleet):
    fleet = qfleet.start("studio", "--duration=4", "--backend=native")
    os.kill(fleet.pids("monitor")[0], signal.SIGKILL)
    run = fleet.finish()["run"]
    assert (
        run["fingerprint"]
        == qfleet.simulate({"duration": 4}, scenario="studio")["run"]["fingerprint"]
    )
    assert "the monitor died" in run["notes"][0]


def test_a_frozen_worker_cannot_keep_an_interrupted_run_alive(qfleet):
    fleet = qfleet.start(*ENDLESS)
    os.kill(fleet.pids("worker")[1], signal.SIGSTOP)
    report = fleet.interrupt()
    assert report["run"]["status"] == "interrupted"
    assert "common last tick" in report["run"]["error"]
    assert report["metrics"]["tick.missed"] > 50  # ticks that never ended


def test_the_report_is_readable_while_the_run_goes(qfleet):
    fleet = qfleet.start(*ENDLESS)
    fleet.wait_for_tick()
    running = wait_for(lambda: (report := fleet.report())["run"]["ticks"] and report)
    assert running["run"]["status"] == "running"
    assert running["metrics"]["fleet.collisions"] == 0
    fleet.interrupt()


def test_runs_in_the_same_second_keep_their_own_reports(qfleet):
    quick = ["run", "studio", "--fast", "--backend=native", "--workers=1"]
    runs = [qfleet.popen(*quick, f"--seed={seed}") for seed in range(4)]
    assert [run.wait() for run in runs] == [0] * 4
    reports = [json.loads(path.read_text()) for path in qfleet.folder.glob("logs/*.json")]
    assert sorted(report["run"]["config"]["seed"] for report in reports) == [0, 1, 2, 3]


def test_a_recording_that_cannot_be_written_fails_the_run(qfleet):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    fleet = qfleet.start(*ENDLESS, "--fast", "--record=big.csv", preexec_fn=limit_files)
    assert "cannot write big.csv" in fleet.finish(65)["run"]["error"]


def test_a_hundred_workers_run_within_1024_open_files_and_more_are_refused(qfleet):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1024))

    ring = ["studio", "--fast", "--duration=1", "--workers=per_vehicle", "--set=route.circle=100"]
    report = qfleet.report(*ring, "--set=fleet.vehicles=100", preexec_fn=limit_files)
    assert (report["run"]["workers"], report["run"]["backend"]) == (100, "native")
    refusal = qfleet("run", *ring, "--set=fleet.vehicles=400", preexec_fn=limit_files, status=69)
    assert "ulimit -n" in refusal.stderr


def test_a_terminal_gets_a_progress_line_and_a_pipe_does_not(qfleet):
    ours, theirs = pty.openpty()
    fleet = qfleet.start(*ENDLESS, stderr=theirs)
    shown = b""
    while not re.search(rb"\r\x1b\[Kstudio: [\d.]+ s, memory", shown):
        shown += os.read(ours, 4096)
    fleet.interrupt()
    assert "\r" not in qfleet("run", *ENDLESS, "--duration=1", text=False).stderr.decode()
