#!/usr/bin/python3
"""Measures how often a profile names a planted fault, and what profiling costs a program.

Fails if a fault is missed more than once in twenty, or a cost is above its target.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests"))
from planted import PROGRAMS  # noqa: E402

# Eight calls deep, with a second thread that waits.
WORKLOAD = """
import json, sys, threading, time
threading.Thread(target=time.sleep, args=(1000,), daemon=True).start()
def work(depth):
    return work(depth - 1) if depth else json.dumps([{"x": i * i} for i in range(1000)])
began = time.perf_counter()
for _ in range(int(sys.argv[1])):
    work(7)
print(time.perf_counter() - began, time.process_time())
"""
WAYS = {"monitoring": ([], 2), "functions": (["--profile=functions"], 5)}


def profiled(qfleet, program, planted, folder):
    side = Path(tempfile.mkdtemp(dir=folder))
    path = side / ("planted.py" if planted else "clean.py")
    path.write_text(program.text(planted))
    options = [f"--profile={program.profile}", f"--out={side}"]
    command = [qfleet, "monitor", "exec", *options, "--", sys.executable, path]
    subprocess.run(command, check=True, capture_output=True)
    return side


def fault_find(qfleet, program, folder):
    """Whether the first finding begins with the fault's line, and the comparison ranks it first."""
    clean, planted = (profiled(qfleet, program, planted, folder) for planted in (False, True))
    findings = json.loads(next(planted.glob("perf*.json")).read_text())["bottlenecks"]
    first = findings[0]["evidence"].partition("`")[2] if findings else ""
    compared = subprocess.run([qfleet, "compare", clean, planted, "--json"], capture_output=True)
    explained = json.loads(compared.stdout)["explained"]
    return (
        first.startswith(f"{program.function}` (planted.py:{program.line()})"),
        bool(explained) and explained[0]["name"] == program.function,
    )


def faults_find(options, folder):
    misses = 0
    for name, program in PROGRAMS.items():
        tries = [fault_find(options.qfleet, program, folder) for _ in range(options.tries)]
        named, ranked = map(sum, zip(*tries, strict=True))
        print(f"{name}: named {named}, ranked first {ranked}, of {options.tries}", flush=True)
        misses += sum(not all(found) for found in tries)
    return misses <= len(PROGRAMS) * options.tries / 20


def started(command):
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def times_of(process):
    """The program's own wall time and CPU time, and the CPU time of the whole command."""
    wall, own = map(float, process.stdout.read().split())
    usage = os.wait4(process.pid, 0)[2]
    return wall, own, usage.ru_utime + usage.ru_stime


def cost_measure(options, arguments, is_first, folder):
    """All is on one core, so the program loses whatever share of the time the watching takes. Any
    slowing of its own work is found beside a plain copy, with which it shares the noise."""
    plain = [sys.executable, "-c", WORKLOAD, str(options.rounds)]
    watched = [options.qfleet, "monitor", "exec", *arguments, f"--out={folder}", "--", *plain]
    order = 1 if is_first else -1
    pair = [times_of(process) for process in [*map(started, [watched, plain][::order])]][::order]
    wall, own, whole = times_of(started(watched))
    return 100 * (pair[0][1] / pair[1][1] - 1 + (whole - own) / wall)


def costs_measure(options, folder):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    is_met = True
    for name, (arguments, target) in WAYS.items():
        costs = sorted(
            cost_measure(options, arguments, i % 2, folder) for i in range(options.pairs)
        )
        rank = max(math.floor(len(costs) / 2 - 0.98 * math.sqrt(len(costs))) - 1, 0)
        median = statistics.median(costs)
        print(f"{name}: {median:.1f}% (95% interval {costs[rank]:.1f} to {costs[-1 - rank]:.1f})")
        is_met &= median < target
    brief = [sys.executable, "-c", WORKLOAD, str(options.rounds // 30)]
    traced = [options.qfleet, "monitor", "exec", "--profile=memory", f"--out={folder}", "--"]
    ratios = [times_of(started([*traced, *brief]))[0] / times_of(started(brief))[0] for _ in "123"]
    print(f"memory: {statistics.median(ratios):.0f} times as long")
    return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qfleet", default=ROOT / "build/qfleet")
    parser.add_argument("--tries", type=int, default=5, help="for each program")
    parser.add_argument("--pairs", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=15000, help="of the workload")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        is_found = not options.tries or faults_find(options, folder)
        is_cheap = not options.pairs or costs_measure(options, folder)
    return not (is_found and is_cheap)


if __name__ == "__main__":
    sys.exit(main())
