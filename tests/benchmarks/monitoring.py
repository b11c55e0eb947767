#!/usr/bin/env python3
"""Measures what always-on monitoring costs bench-10k in throughput, and fails above the target.

QFLEET_MONITORING=off removes all of it: sampling, telemetry, phase timers, histograms and OpenCL
events. Runs with and without it are paired, in alternating order, so that drift cancels.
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


def throughput(options, monitoring, folder):
    command = [options.qfleet, "run", ROOT / "configs/bench-10k.yaml", "--json", "--out", folder]
    output = subprocess.check_output(
        [*command, f"--duration={options.duration}"],
        env=os.environ | {"QFLEET_MONITORING": monitoring},
        stderr=subprocess.DEVNULL,
    )
    return json.loads(output)["metrics"]["throughput.vehicle_steps_per_s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qfleet", default=ROOT / "build/qfleet")
    parser.add_argument("--pairs", type=int, default=150)
    parser.add_argument("--duration", default=300, help="simulated seconds in each run")
    parser.add_argument("--target", type=float, default=2, help="percent")
    options = parser.parse_args()

    costs = []
    with tempfile.TemporaryDirectory() as folder:
        for pair in range(options.pairs):
            order = ["on", "off"] if pair % 2 else ["off", "on"]
            rates = {monitoring: throughput(options, monitoring, folder) for monitoring in order}
            costs.append(100 * (1 - rates["on"] / rates["off"]))
    # The median, with the interval that the sign test gives it.
    costs.sort()
    rank = max(math.floor(len(costs) / 2 - 0.98 * math.sqrt(len(costs))) - 1, 0)
    cost = statistics.median(costs)
    print(
        f"Monitoring costs {cost:.2f}% of throughput"
        f" (95% interval {costs[rank]:.2f} to {costs[-1 - rank]:.2f}; {len(costs)} pairs)"
    )
    return cost >= options.target


if __name__ == "__main__":
    sys.exit(main())
