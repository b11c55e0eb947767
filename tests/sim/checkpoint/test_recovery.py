"""With checkpoints, a run outlives its workers and its other hosts."""

import json
import os
import signal

import pytest
from checkpoints import files_in, outcome
from conftest import PLAIN, SANITIZED, lean, sets, wait_for
from ranks import Ranks

SETTINGS = {"duration": 4, "v2v.loss": 0.2, "run.timeout": 0.5}
RUN = [PLAIN, *sets(SETTINGS), "--backend=native", "--workers=3", "--checkpoint=saved"]


def await_checkpoint(qfleet):
    wait_for(lambda: files_in(qfleet.folder / "saved"))


@pytest.mark.parametrize(
    "number, cause", [(signal.SIGKILL, "killed by signal 9"), (signal.SIGSTOP, "hung")]
)
def test_a_worker_that_dies_or_hangs_is_replaced(qfleet, number, cause):
    fleet = qfleet.start(*RUN, "--checkpoint-every=0.5", "--record=cars.csv")
    victim = fleet.pids("worker")[1]
    await_checkpoint(qfleet)
    os.kill(victim, number)
    report = fleet.finish()
    assert outcome(report) == outcome(qfleet.simulate(SETTINGS, "--record=whole.csv"))
    assert (qfleet.folder / "cars.csv").read_bytes() == (qfleet.folder / "whole.csv").read_bytes()
    recovery = report["run"]["recoveries"][0]
    assert f"worker 1 (pid {victim})" in recovery["cause"] and cause in recovery["cause"]
    assert 0 < recovery["resumed_from_tick"] <= recovery["tick"] < 80
    assert 0 < recovery["restart_s"] < recovery["cost_s"]
    assert report["run"]["resumed_from_tick"] is None


def test_before_the_first_checkpoint_it_starts_again(qfleet):
    fleet = qfleet.start(*RUN)
    os.kill(fleet.pids("worker")[0], signal.SIGKILL)
    report = fleet.finish()
    assert [row["resumed_from_tick"] for row in report["run"]["recoveries"]] == [0]
    assert outcome(report) == outcome(qfleet.simulate(SETTINGS))


def test_a_cluster_goes_on_without_a_host_that_it_loses(qfleet):
    ranks = Ranks(qfleet, 3).start(*RUN, "--set=run.timeout=5", "--checkpoint-every=0.5")
    await_checkpoint(qfleet)
    ranks.others[0].kill()
    report = ranks.finish(others=[-signal.SIGKILL, 0])
    assert outcome(report) == outcome(qfleet.simulate(SETTINGS))
    assert [row["hosts"] for row in report["run"]["recoveries"]] == [2] == [len(report["hosts"])]


@lean
@pytest.mark.skipif(SANITIZED, reason="the crash would be a finding")
def test_a_fault_that_recurs_at_one_tick_ends_the_run_and_says_so(qfleet):
    crash = "if (car->time > 1.22f) ((volatile float *)car->inbox.model)[1L << 44] = 1;"
    qfleet.write("crash.c", f"float control(Car *car, Gains gains) {{ {crash} return 0; }}")
    own = ["--set=followers.controller.file=crash.c", "--backend=opencl", "--workers=1", "--fast"]
    run = qfleet.report(
        *RUN, *own, "--set=run.timeout=30", "--checkpoint-every=1", "--record=c.csv", status=1
    )["run"]
    assert "recurred at the same tick, 24" in run["error"] and "signal 11" in run["error"]
    assert [row["resumed_from_tick"] for row in run["recoveries"]] == [20, 20]


def test_a_worker_may_die_while_the_report_is_written(qfleet):
    fleet = qfleet.start(*RUN, "--set=run.timeout=30")
    victim, (monitor,) = fleet.pids("worker")[0], fleet.pids("monitor")
    os.kill(monitor, signal.SIGSTOP)
    await_checkpoint(qfleet)
    os.kill(victim, signal.SIGKILL)
    report = fleet.finish()
    assert [row["resumed_from_tick"] for row in report["run"]["recoveries"]] == [80]
    assert outcome(report) == outcome(qfleet.simulate(SETTINGS))


# One allocation by ZeroMQ's thread fails: that of a section too large for its own buffers.
LOSES_A_SECTION = """
#include <fcntl.h>
#include <unistd.h>
void *malloc(size_t size) {
    static void *(*next)(size_t);
    next = next ? next : dlsym(RTLD_NEXT, "malloc");
    if (size > 20000 && gettid() != getpid() && strstr(program_invocation_name, "worker") &&
        open("failed", O_CREAT | O_EXCL, 0600) >= 0)
        return errno = ENOMEM, NULL;
    return next(size);
}
"""


@pytest.mark.skipif(SANITIZED, reason="ASan has its own malloc")
@pytest.mark.parametrize("worlds", [50, 3000])  # whose ends are lost too, and are not
def test_a_worker_that_loses_part_of_its_state_is_replaced(qfleet, worlds):
    job = ["bench-10k", f"--set=worlds={worlds}", "--workers=2"]
    qfleet.report(*job, "--duration=1", "--checkpoint=saved")
    again = ["resume", "saved", "--duration=2", "--workers=2", "--json"]
    resumed = qfleet(*again, env=qfleet.preload(LOSES_A_SECTION))
    assert "lost part of its saved state" in resumed.stderr
    assert outcome(json.loads(resumed.stdout)) == outcome(qfleet.report(*job, "--duration=2"))
