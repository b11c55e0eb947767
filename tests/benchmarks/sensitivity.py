#!/usr/bin/env python3
"""Counts the verdicts of `qfleet bench` on builds and commands that are slower by a known share.

A busy loop runs throughout. The cases are:

build           this build, linked again so that it works on after each leap of ticks
build-waiting   likewise, but it sleeps
command         a Python program with more work
command-waiting the same program with sleeps

Fails unless 95% of the comparisons at 0% PASS and none FAILs, 95% of those at twice the threshold
or more FAIL, and each takes under a minute.
"""

import argparse
import collections
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]

# By CPU time, since the wall clock runs on while a side of a pair is paused. The CORES share the
# added work, as they do the ticks', and the sleep is as long as that work takes on an idle machine.
SLOWER_LEAP = """
#include <pthread.h>
#include <semaphore.h>
#include "base/clock.h"
static _Atomic int64_t owed_ns;
static sem_t wanted;
static uint64_t process_cpu_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return clock_from_timespec(used);
}
static void work(void) {
    for (uint64_t last_ns = clock_thread_cpu_ns(), now_ns; owed_ns > 0; last_ns = now_ns)
        owed_ns -= (int64_t)((now_ns = clock_thread_cpu_ns()) - last_ns);
}
static void *help(void *unused) {
    for (;; work())
        sem_wait(&wanted);
}
int __real_shard_leap(void *, int, int, void *);
int __wrap_shard_leap(void *shard, int tick, int count, void *error) {
    static uint64_t ended_ns;
    for (int i = 1; i < CORES && !ended_ns && !SLEEPS; i++)
        pthread_create(&(pthread_t){0}, NULL, help, NULL);
    const uint64_t began_ns = tick ? ended_ns : process_cpu_ns();
    const int ok = __real_shard_leap(shard, tick, count, error);
    owed_ns = (process_cpu_ns() - began_ns) * PERCENT / 100;
    const struct timespec sleep = clock_to_timespec(owed_ns / CORES);
    for (int i = 1; i < CORES; i++)
        sem_post(&wanted);
    SLEEPS ? (void)nanosleep(&sleep, NULL) : work();
    ended_ns = process_cpu_ns();
    return ok;
}
"""

PROGRAM = """
import sys, time

def work(rounds, sleep_s):
    total = 0
    for _ in range(10):
        for i in range(rounds // 10):
            total += i * i % 7
        if sleep_s:
            time.sleep(sleep_s / 10)

work(int(sys.argv[1]), float(sys.argv[2]))
"""
ROUNDS = 10_000_000


def bench(binary: Path, *arguments: str) -> dict:
    with tempfile.TemporaryDirectory() as out:
        run = subprocess.run(
            [binary, "bench", "--json", "--out", out, *arguments], capture_output=True, text=True
        )
    if run.returncode > 2:
        sys.exit(run.stderr)
    return json.loads(run.stdout)


def relinked(build: Path, folder: Path, percent: float, sleeps: bool) -> Path:
    slower, binary = folder / "slower.o", folder / f"qfleet-{percent}"
    cores = len(os.sched_getaffinity(0))
    definitions = [f"-DPERCENT={percent}", f"-DCORES={cores}", f"-DSLEEPS={sleeps:d}"]
    compiler = ["cc", "-O2", f"-I{ROOT}", *definitions, "-c", "-xc", "-", "-o", str(slower)]
    subprocess.run(compiler, input=SLOWER_LEAP, text=True, check=True)
    link = subprocess.check_output(
        ["ninja", "-t", "commands", "-s", "qfleet"], cwd=build, text=True
    )
    wrapped = f" -Wl,--wrap=shard_leap {shlex.quote(str(slower))} -o {shlex.quote(str(binary))} "
    subprocess.run(link.replace(" -o qfleet ", wrapped), shell=True, cwd=build, check=True)
    return binary


def sides(
    case: str, percent: float, options: argparse.Namespace, folder: Path
) -> tuple[Path, list[str]]:
    """The binary that benchmarks, and its arguments."""
    plain = options.build / "qfleet"
    if case.startswith("command"):
        (folder / "work.py").write_text(PROGRAM)
        program = shlex.join([sys.executable, str(folder / "work.py")])
        base, new = f"{program} {ROUNDS} 0", f"{program} {ROUNDS * (1 + percent / 100):.0f} 0"
        if case == "command-waiting":
            alone = bench(plain, "--exec", base, "--runs=9")["metrics"]
            new = f"{program} {ROUNDS} {alone['cpu.seconds']['median'] * percent / 100}"
        return plain, ["--exec", new, "--against-exec", base]

    scenario = [options.scenario, *([f"--steps={options.steps}"] if options.steps else [])]
    new = relinked(options.build, folder, percent, case == "build-waiting") if percent else plain
    return new, [*scenario, f"--against={plain}"]


def case_count(case: str, percent: float, options: argparse.Namespace, folder: Path) -> bool:
    """Prints its counts, and returns whether they meet the target."""
    binary, arguments = sides(case, percent, options, folder)
    metric = "time.wall_s" if case.startswith("command") else "throughput.vehicle_steps_per_s"
    verdicts: collections.Counter[str] = collections.Counter()
    seconds, slowdowns = [], []
    for _ in range(options.tries):
        began = time.monotonic()
        result = bench(binary, *arguments, f"--threshold={options.threshold}")
        seconds.append(time.monotonic() - began)
        verdicts[result["verdict"]] += 1
        ratio = 1 + result["comparison"]["metrics"][metric]["change"]
        slowdowns.append(100 * ((ratio if metric == "time.wall_s" else 1 / ratio) - 1))
        print(
            f"  {result['verdict']} at {slowdowns[-1]:+.1f}% in {seconds[-1]:.0f} s,"
            f" {result['comparison']['pairs']['count']} pairs, load {os.getloadavg()[0]:.1f}",
            *result["reasons"],
            sep="; ",
            file=sys.stderr,
        )
    print(
        f"{case}, {percent:g}% slower (measured {statistics.median(slowdowns):+.1f}%):"
        f" {verdicts['pass']} PASS, {verdicts['warn']} WARN, {verdicts['fail']} FAIL;"
        f" median {statistics.median(seconds):.0f} s, longest {max(seconds):.0f} s",
        flush=True,
    )
    enough = 0.95 * options.tries
    if not percent:
        return verdicts["pass"] >= enough and not verdicts["fail"] and max(seconds) < 60
    return (percent < 2 * options.threshold or verdicts["fail"] >= enough) and max(seconds) < 60


def main() -> bool:
    cases = ["build", "build-waiting", "command", "command-waiting"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--build", type=lambda path: Path(path).resolve(), default=ROOT / "build")
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--percents", type=float, nargs="+", default=[0, 10])
    parser.add_argument("--tries", type=int, default=40, help="for each case and percent")
    parser.add_argument("--threshold", type=float, default=5)
    parser.add_argument("--scenario", default="bench-10k")
    parser.add_argument("--steps", type=int, default=3000, help="0 for the scenario's own")
    options = parser.parse_args()

    busy = subprocess.Popen(["sh", "-c", "while :; do :; done"])
    try:
        with tempfile.TemporaryDirectory() as folder:
            met = [
                case_count(case, percent, options, Path(folder))
                for case in options.cases
                for percent in options.percents
                if percent or not case.endswith("waiting")
            ]
    finally:
        busy.kill()
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
