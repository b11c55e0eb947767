#!/usr/bin/env python3
"""Measures what always-on monitoring costs bench-10k, and fails above the target.

QFLEET_MONITORING=off removes all of it: sampling, telemetry, phase timers, histograms, OpenCL
events, the replay and the page. Runs with and without it are paired in two ways:

in turns      one after the other, by throughput. This is direct, but takes the machine's noise.
side by side  both at once, by the whole command's CPU time. They share the noise, and since the
              benchmark fills every core, CPU time spent is throughput lost.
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
THROUGHPUT = "throughput.vehicle_steps_per_s"


def start(binary, monitoring, folder):
    return subprocess.Popen(
        [binary, "run", ROOT / "configs/bench-10k.yaml", "--json", "--out", folder],
        env=os.environ | {"QFLEET_MONITORING": monitoring},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def metrics(process):
    return json.loads(process.communicate()[0])["metrics"]


def cpu_seconds(process):
    process.stdout.read()
    usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def in_turns(binary, order, folder):
    rates = {mode: metrics(start(binary, mode, folder))[THROUGHPUT] for mode in order}
    return 100 * (1 - rates["on"] / rates["off"])


def side_by_side(binary, order, folder):
    processes = {mode: start(binary, mode, folder) for mode in order}
    seconds = {mode: cpu_seconds(process) for mode, process in processes.items()}
    return 100 * (1 - seconds["off"] / seconds["on"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qfleet", default=ROOT / "build/qfleet")
    parser.add_argument("--pairs", type=int, default=30)
    parser.add_argument("--target", type=float, default=2, help="percent, side by side")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        for method in [in_turns, side_by_side]:
            orders = [["on", "off"] if pair % 2 else ["off", "on"] for pair in range(options.pairs)]
            costs = sorted(method(options.qfleet, order, folder) for order in orders)
            # The median, with the interval that the sign test gives it.
            rank = max(math.floor(len(costs) / 2 - 0.98 * math.sqrt(len(costs))) - 1, 0)
            print(
                f"{method.__name__.replace('_', ' ')}: {statistics.median(costs):.2f}%"
                f" (95% interval {costs[rank]:.2f} to {costs[-1 - rank]:.2f})",
                flush=True,
            )
    return statistics.median(costs) >= options.target


if __name__ == "__main__":
    sys.exit(main())
