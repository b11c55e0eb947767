"""Each kind of bottleneck is planted for real, and must be named."""

import os
import signal
import time

import pytest
from conftest import only_with_all, sets, wait_for

ROAD = ["studio", "--set=route.straight=10000", "--set=v2v.topology=pf"]
# This route meets itself, so each of these short ticks is a launch of its own.
ONE_BY_ONE = ["--set=control_rate=20", "--set=route.map=sdcs"]


def named_live(fleet, kind, pid=None, first=True):
    """Waits until `qfleet monitor` shows the bottleneck, which it must do within five seconds.

    A busy machine holds up other processes too now and then, and they are rightly named for it. So
    this waits for the planted one to lead its kind, and does not judge the first sample.
    """

    def find():
        found = fleet.watched()["bottlenecks"]
        row = next((row for row in found[: 1 if first else None] if row["kind"] == kind), None)
        return row and pid in (None, row["pid"]) and row

    fleet.wait_for_tick()
    row = wait_for(find, seconds=5)
    assert row["evidence"] and row["advice"]
    return row


def kinds(report):
    return [row["kind"] for row in report["bottlenecks"]]


def test_a_real_time_run_that_keeps_time_reports_none(qfleet):
    """The machine may stall any one run, so this takes the first that was not."""
    reports = (qfleet.report("studio", "--duration=3") for _ in range(5))
    assert next(r for r in reports if r["metrics"]["tick.missed"] == 0)["bottlenecks"] == []


def test_a_stopped_worker_is_blamed_and_not_those_who_wait_for_it(qfleet):
    fleet = qfleet.start(*ROAD, "--duration=7")
    pid = fleet.pids("worker")[2]
    os.kill(pid, signal.SIGSTOP)
    time.sleep(1)  # the fault itself
    os.kill(pid, signal.SIGCONT)
    named_live(fleet, "straggler", pid)
    wait_for(lambda: not (live := fleet.live()) or not live["bottlenecks"])  # and it clears
    report = fleet.finish()
    assert (kinds(report)[0], report["bottlenecks"][0]["pid"]) == ("straggler", pid)
    assert report["metrics"]["tick.missed"] >= 18
    assert report["metrics"]["queue.max_depth"] == 8
    undisturbed = qfleet.report(*ROAD, "--duration=7", "--fast")
    assert report["run"]["fingerprint"] == undisturbed["run"]["fingerprint"]


def test_a_worker_that_runs_but_slowly_is_blamed_too(qfleet):
    """One worker shares a core with busier programs, and is never seen stopped."""
    core = min(os.sched_getaffinity(0))
    # The scheduler shares a core among sessions first, so the hog must be in the fleet's own.
    hog = f"taskset -c {core} sh -c 'while :; do :; done' >/dev/null 2>&1 & echo $! >hog"
    load = sets({"fleet.vehicles": 12000, "control_rate": 400, "duration": 0, "run.workers": 3})
    fleet = qfleet.start(*ROAD, *load, preexec_fn=lambda: os.system(hog))
    pid = fleet.pids("worker")[1]
    os.sched_setaffinity(pid, {core})
    os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
    named_live(fleet, "straggler", pid, first=False)
    os.kill(int((qfleet.folder / "hog").read_text()), signal.SIGKILL)
    fleet.interrupt()


def test_a_queue_is_laid_at_the_worker_that_does_not_empty_it(qfleet):
    fleet = qfleet.start(*ROAD, "--duration=0")
    pid = fleet.pids("worker")[3]
    os.kill(pid, signal.SIGSTOP)
    named_live(fleet, "growing_queue", pid, first=False)
    # Seen only once, it would be too slight for the report beside the stopped worker itself.
    seen = fleet.live()["metrics"]["time.wall_s"]
    wait_for(lambda: fleet.live()["metrics"]["time.wall_s"] > seen + 1)
    os.kill(pid, signal.SIGCONT)
    assert "growing_queue" in kinds(fleet.interrupt())


@pytest.mark.parametrize(
    "kind, arguments",
    [
        ("compute_bound", ["--workers=1", "--set=worlds=4000", "--set=control_rate=10000"]),
        ("launch_overhead", ["--workers=1", "--fast", "--backend=opencl", *ONE_BY_ONE]),
        ("transfer", ["--workers=2", "--fast", "--set=v2v.topology=bd", "--set=control_rate=20"]),
    ],
)
def test_the_work_that_sets_the_pace_is_named(qfleet, kind, arguments):
    fleet = qfleet.start(*ROAD, "--duration=0", *arguments)
    assert named_live(fleet, kind, first=False)["pid"] in fleet.pids("worker")
    assert kind in kinds(fleet.interrupt())


def test_workers_that_share_a_core_with_other_programs_are_starved(qfleet):
    def one_core():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    fleet = qfleet.start("bench-10k", "--duration=0", "--backend=native", preexec_fn=one_core)
    fleet.wait_for_tick()
    # Sessions share a core equally, whatever their processes, so each hog has its own.
    hogs = [qfleet.spawn(["sh", "-c", "while :; do :; done"], preexec_fn=one_core) for _ in "abc"]
    named_live(fleet, "cpu_starvation")
    for hog in hogs:
        hog.kill()
    assert "cpu_starvation" in kinds(fleet.interrupt())


@only_with_all
def test_a_slow_reader_of_the_recording_slows_the_run_and_loses_no_row(qfleet):
    os.mkfifo(qfleet.folder / "pipe")
    reader = os.open(qfleet.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    arguments = ["--set=fleet.vehicles=40", "--workers=2", "--duration=6", "--record=pipe"]
    fleet = qfleet.start(*ROAD, *arguments)
    named_live(fleet, "slow_recording", fleet.process.pid)
    os.set_blocking(reader, True)
    with open(reader) as rows:
        assert sum(1 for _ in rows) == 1 + 40 * 120
    assert kinds(fleet.finish())[0] == "slow_recording"


def test_a_checkpoint_in_every_tick_is_named(qfleet):
    saving = ["--checkpoint=saved", "--checkpoint-every=0.05"]
    fleet = qfleet.start("studio", "--fast", "--duration=0", "--backend=native", *saving)
    named_live(fleet, "slow_checkpoints", fleet.process.pid)
    assert "slow_recording" not in kinds(fleet.interrupt())


@only_with_all
def test_a_pause_of_the_whole_run_blames_no_worker(qfleet):
    fleet = qfleet.start(*ROAD, "--duration=4")
    fleet.wait_for_tick()
    everyone = fleet.pids("monitor") + fleet.pids("worker")
    for pid in everyone:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(1)  # the fault itself
    for pid in reversed(everyone):
        os.kill(pid, signal.SIGCONT)
    assert kinds(fleet.finish())[0] == "stall"


@only_with_all
def test_a_pause_of_the_monitor_alone_invents_no_missed_tick(qfleet):
    fleet = qfleet.start(*ROAD, "--duration=5")
    (pid,) = fleet.pids("monitor")
    os.kill(pid, signal.SIGSTOP)
    time.sleep(2.5)  # the fault itself
    os.kill(pid, signal.SIGCONT)
    report = fleet.finish()
    assert (
        max(sample["missed"] or 0 for sample in report["series"])
        == report["metrics"]["tick.missed"]
    )


def test_two_stopped_workers_are_both_named(qfleet):
    fleet = qfleet.start(*ROAD, "--duration=0")
    stopped = set(fleet.pids("worker")[1::2])
    for pid in stopped:
        os.kill(pid, signal.SIGSTOP)
    wait_for(
        lambda: {
            row["pid"] for row in fleet.live()["bottlenecks"][:2] if row["kind"] == "straggler"
        }
        == stopped
    )
    for pid in stopped:
        os.kill(pid, signal.SIGCONT)
    assert fleet.interrupt()["run"]["fingerprint"]


LEAK = """
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <signal.h>
#include <unistd.h>
static void *leak(void *unused) {
    for (;; usleep(100000))
        mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}
__attribute__((constructor)) static void start(void) {
    pthread_t thread;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (strcmp(program_invocation_name, "qcar-worker") == 0)
        pthread_create(&thread, 0, leak, 0);
    pthread_sigmask(SIG_SETMASK, &before, 0);
}
"""


def test_a_library_that_leaks_in_a_worker_is_found(qfleet):
    library = qfleet.compile_library("leak.so", LEAK)
    relaxed = qfleet.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    env = {"LD_PRELOAD": str(library), "ASAN_OPTIONS": relaxed}
    fleet = qfleet.start(*ROAD, "--duration=0", "--workers=1", "--profile=memory", env=env)
    named_live(fleet, "memory_growth", fleet.pids("worker")[0], first=False)
    assert "memory_growth" in kinds(fleet.interrupt())
    (memory_report,) = fleet.out.glob("memory_report_*.txt")
    assert "Verdict: GROWING" in memory_report.read_text()


def test_advice_names_only_what_the_run_could_change(qfleet):
    def advice(*arguments):
        report = qfleet.report(*ROAD, "--fast", "--workers=1", *arguments)
        return " ".join(row["advice"] for row in report["bottlenecks"])

    fewest = ["--set=control_rate=20", "--set=fleet.vehicles=1", "--duration=5000"]
    least = advice(*fewest, "--profile=kernels")
    assert least
    for words in ["--workers", "--backend", "--profile", "--fast", "control_rate", "fewer"]:
        assert words not in least
    assert "a lower control_rate, fewer worlds" in advice("--set=worlds=2000", "--duration=20")
