"""Faults of the machine. Each ends the run with its cause, or changes nothing."""

import csv
import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import BINARY, PLAIN, SANITIZED, WORTH_A_GPU, lean, needs_root, wait_for

ENDLESS = ["studio", "--duration=0", "--workers=per_vehicle"]
QUICK = ["studio", "--fast", "--workers=per_vehicle"]


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"


def test_a_hung_worker_is_named_and_not_those_that_wait_for_it(qfleet):
    fleet = qfleet.start(*ENDLESS, "--set=run.timeout=2")
    pid = fleet.pids("worker")[2]
    os.kill(pid, signal.SIGSTOP)
    assert fleet.finish(1)["run"]["error"].startswith(f"worker 2 (pid {pid}) hung")


@lean
def test_a_controller_file_that_loops_for_ever_ends_the_run(qfleet):
    source = (Path(PLAIN).parents[2] / "configs/controllers/ploeg.c").read_text()
    forever = "for (volatile int spin = 1; spin;) {}\n    return"
    qfleet.write("loop.c", forever.join(source.rsplit("return", 1)))
    file = "--set=followers.controller.file=loop.c"
    fleet = qfleet.start("studio", file, "--workers=1", "--set=run.timeout=2")
    assert "Does loop.c loop for ever?" in fleet.finish(1)["run"]["error"]


def test_a_hung_monitor_is_replaced(qfleet):
    fleet = qfleet.start(*ENDLESS, "--set=run.timeout=2")
    (old,) = fleet.pids("monitor")
    os.kill(old, signal.SIGSTOP)
    wait_for(lambda: fleet.pids("monitor") != [old])
    run = fleet.interrupt()["run"]
    assert run["fingerprint"] == qfleet.fingerprint({"duration": run["ticks"] / 20})


def test_a_pause_of_the_whole_run_may_outlast_the_timeout(qfleet):
    fleet = qfleet.start("studio", "--duration=8", "--backend=native", "--set=run.timeout=2")
    fleet.wait_for_tick()
    os.killpg(fleet.process.pid, signal.SIGSTOP)  # a session's own group ignores Ctrl-Z's SIGTSTP
    wait_for(lambda: all(is_stopped(pid) for pid in qfleet.survivors()))
    time.sleep(5)  # the fault itself
    os.killpg(fleet.process.pid, signal.SIGCONT)
    run = fleet.finish()["run"]
    assert (run["fingerprint"], run["notes"]) == (qfleet.fingerprint({"duration": 8}), [])


def test_after_every_process_is_killed_the_files_load_and_the_next_run_clears_up(qfleet):
    living = qfleet.start(*ENDLESS)
    living.wait_for_tick()
    kept = {*qfleet.tmp.glob("qfleet-*"), qfleet.tmp / "qfleet-source"}
    (qfleet.tmp / "qfleet-source").mkdir()  # the user's own
    fleet = qfleet.start(*ENDLESS, "--record=cars.csv")
    wait_for(lambda: fleet.wait_for_tick() and fleet.report()["run"]["ticks"])
    os.killpg(fleet.process.pid, signal.SIGKILL)
    assert fleet.finish(-9)["run"]["status"] == "running"
    whole_rows = (qfleet.folder / "cars.csv").read_text().rpartition("\n")[0]
    rows = list(csv.DictReader(whole_rows.splitlines()))
    assert [int(row["vehicle"]) for row in rows[:10]] == [0, 1, 2, 3, 4] * 2
    wait_for(lambda: len(qfleet.survivors()) == 7)
    assert set(qfleet.tmp.glob("qfleet-*")) > kept
    qfleet("run", *QUICK)
    assert set(qfleet.tmp.glob("qfleet-*")) == kept
    (qfleet.tmp / "qfleet-source").rmdir()
    assert living.interrupt()["run"]["fingerprint"]


@needs_root
def test_a_recording_that_fills_the_disk_leaves_whole_rows_and_a_report_there(qfleet, small_disk):
    places = ["--out", small_disk, "--record", small_disk / "cars.csv"]
    assert "No space left" in qfleet("run", *ENDLESS, "--fast", *places, status=65).stderr
    (path,) = small_disk.glob("*.json")
    run = json.loads(path.read_text())["run"]
    assert run["status"] == "failed" and "cars.csv: No space left" in run["error"]
    assert (small_disk / "cars.csv").read_text().endswith("\n")


@needs_root
@pytest.mark.parametrize("full", ["out", "tmp"])
def test_a_disk_that_is_full_from_the_start_is_named(qfleet, small_disk, full):
    subprocess.run(["cp", "/dev/zero", small_disk / "filler"], check=False, capture_output=True)
    (qfleet.tmp / "full").symlink_to(small_disk)
    out = ["--out", small_disk] if full == "out" else []
    env = {"TMPDIR": str(qfleet.tmp / "full")} if full == "tmp" else {}
    status = 65 if full == "out" else 1
    assert "No space left" in qfleet("run", *QUICK, *out, env=env, status=status).stderr
    assert [path.name for path in small_disk.iterdir()] == ["filler"]


@pytest.mark.parametrize("redirection", [">&-", "<&- >&- 2>&-", ">/dev/full"])
def test_a_closed_standard_output_fails_the_command_but_not_the_report(qfleet, redirection):
    shell = qfleet.spawn(["sh", "-c", f'exec "$@" {redirection}', "sh", BINARY, "run", *QUICK])
    errors = shell.communicate()[1]
    assert shell.returncode == 1
    assert "cannot write to standard output" in errors or "2>&-" in redirection
    (path,) = qfleet.folder.glob("logs/*.json")
    assert json.loads(path.read_text())["run"]["fingerprint"] == qfleet.fingerprint()


def test_a_reader_that_has_left_costs_no_report(qfleet):
    reader, writer = os.pipe()
    os.close(reader)
    fleet = qfleet.start(*QUICK, "--json", stdout=writer)
    os.close(writer)
    assert fleet.finish(1)["run"]["status"] == "completed"


@pytest.mark.parametrize("recording", [[], ["--record=cars.csv"]])
def test_any_limit_on_open_files_gives_the_answer_or_a_refusal(qfleet, recording):
    ring = {"route.circle": 30, "fleet.vehicles": 30, "duration": 1, "v2v.topology": "full"}
    run = [PLAIN, "--fast", "--workers=30", *[f"--set={k}={v}" for k, v in ring.items()]]
    least = 244 if recording else 154
    for files in (12, least - 1, least):
        result = qfleet(
            "run",
            *run,
            *recording,
            status=0 if files == least else 69,
            preexec_fn=lambda n=files: resource.setrlimit(resource.RLIMIT_NOFILE, (n, n)),
        )
        assert ("ulimit -n" in result.stderr) == (files < least)
    assert qfleet.fingerprint(ring, scenario=PLAIN) in result.stdout


@pytest.mark.skipif(SANITIZED, reason="ASan reserves terabytes")
@pytest.mark.parametrize("mebibytes", [40, 127, 128, 200])
def test_any_limit_on_memory_gives_the_answer_or_a_refusal(qfleet, mebibytes):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20, mebibytes << 20))

    job = ["studio", "--fast", "--duration=0.5", WORTH_A_GPU]
    result = qfleet("run", *job, status=69 * (mebibytes < 128), preexec_fn=limit)
    assert "ulimit -v" in result.stderr  # in the refusal, or as why OpenCL is not used
    assert mebibytes < 128 or qfleet.report(*job)["run"]["fingerprint"] in result.stdout


@pytest.mark.skipif(SANITIZED, reason="ASan has the allocator")
def test_a_worker_that_cannot_allocate_is_named(qfleet):
    source = """
        void *realloc(void *block, size_t size) {
            enum { A_BATCH_OF_ONE_CAR = 32 + 1 };
            if (size == A_BATCH_OF_ONE_CAR && !strcmp(program_invocation_name, "qcar-worker"))
                return NULL;
            return ((typeof(&realloc))dlsym(RTLD_NEXT, "realloc"))(block, size);
        }"""
    run = qfleet.start(*QUICK, env=qfleet.preload(source)).finish(1)["run"]
    assert run["error"].startswith("worker ") and run["error"].endswith("ran out of memory")


def test_a_driver_that_hangs_at_the_start_is_given_up(qfleet):
    source = "int pause(void); int clGetPlatformIDs(void) { for (;;) pause(); }"
    brief = ["--set=run.timeout=0.01", "--duration=0.05"]
    fleet = qfleet.start("studio", WORTH_A_GPU, *brief, env=qfleet.preload(source))
    assert "the OpenCL driver hung" in fleet.finish()["run"]["notes"][0]


def test_an_opencl_error_in_mid_run_is_named(qfleet):
    source = """
        typedef int Launch(void *, void *, unsigned, void *, void *, void *, unsigned, void *,
                           void *);
        int clEnqueueNDRangeKernel(void *a, void *b, unsigned c, void *d, void *e, void *f,
                                   unsigned g, void *h, void *i) {
            static int launches;
            if (++launches > 200 && !strcmp(program_invocation_name, "qcar-worker"))
                return -5;
            return ((Launch *)dlsym(RTLD_NEXT, __func__))(a, b, c, d, e, f, g, h, i);
        }"""
    run = qfleet.start(*QUICK, "--backend=opencl", env=qfleet.preload(source)).finish(1)["run"]
    assert "OpenCL could not run the kernel (error -5)" in run["error"]
    assert 150 < run["ticks"] < 200
