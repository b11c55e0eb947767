#!/usr/bin/env python3
"""Measures what a batch costs between hosts, and from that estimates where a cluster stops scaling.

The ranks run on this machine, over TCP and CURVE on loopback, so a real network adds its latency.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
STEPS_PER_TICK, TICK_S = 5, 0.05


def run(options, folder, ranks, settings):
    """The report of one worker on each rank. Folders apart make the ranks use TCP."""
    command = [options.qfleet, "run", ROOT / "tests/data/plain.yaml", "--backend=native", "--json"]
    command += [f"--set={key}={value}" for key, value in settings.items()]
    command += ["--set=route.straight=1e5", f"--workers={ranks}", f"--out={folder}"]
    command += [f"--cluster=127.0.0.1:{options.port}", f"--key={folder}/key", f"--size={ranks}"]
    processes = [
        subprocess.Popen(
            [*command, f"--rank={rank}"],
            env=os.environ | {"TMPDIR": tempfile.mkdtemp(dir=folder)},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        for rank in range(ranks)
    ]
    outputs = [process.communicate()[0] for process in processes]
    return json.loads(outputs[0])


def cpu_s(report, wanted):
    return sum(row["cpu_seconds"] for row in report["processes"] if wanted(row))


def measure(options, folder):
    def worker_s(report):
        return cpu_s(report, lambda row: row["role"] == "worker")

    def first_s(report):
        return cpu_s(report, lambda row: row["rank"] == 0 and row["role"] != "worker")

    pair = {"run.clock": "fast", "duration": 1000, "fleet.vehicles": 2, "v2v.topology": "bd"}
    small = run(options, folder, 2, pair)
    large = {"run.clock": "fast", "duration": 10, "fleet.vehicles": 200000, "fleet.length": 0.1}
    large |= {"followers.standstill": 0.1}
    few, many = (run(options, folder, n, {"duration": 10, "worlds": n}) for n in (2, 12))
    return {
        "batch_s": worker_s(small) / small["metrics"]["transport.batches"],
        "latency_s": small["metrics"]["latency.p50_ms"] / 1e3,
        "step_s": worker_s(run(options, folder, 1, large)) / (200000 * 1000),
        "host_cores": (first_s(many) - first_s(few)) / 10 / 10,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qfleet", default=ROOT / "build/qfleet")
    parser.add_argument("--port", type=int, default=7700)
    parser.add_argument("--latency", type=float, default=100e-6, help="of the network, in seconds")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([options.qfleet, "keygen", f"{folder}/key"], check=True, capture_output=True)
        rounds = [measure(options, folder) for _ in range(3)]
    cost = {name: statistics.median(row[name] for row in rounds) for name in rounds[0]}
    print(f"a batch and its credit, both ends: {1e6 * cost['batch_s']:.0f} us of CPU")
    print(f"from sending to receiving: {1e6 * cost['latency_s']:.0f} us")
    print(f"a vehicle-step of one long platoon: {1e9 * cost['step_s']:.0f} ns of CPU")
    print(f"each further host, at rank 0: {100 * cost['host_cores']:.3f}% of a core\n")
    print("topology  hosts  exchange a tick  cars at which it is half  cars in real time")
    for hosts in (10, 100):
        # The busiest worker has half the cost of each batch that it sends or receives.
        for topology, batches in [("bd", 4), ("plf", hosts)]:
            exchange_s = batches * cost["batch_s"] / 2 + cost["latency_s"] + options.latency
            cars_a_second = hosts / (STEPS_PER_TICK * cost["step_s"])
            print(
                f"{topology:8}  {hosts:5}  {1e3 * exchange_s:12.2f} ms"
                f"  {exchange_s * cars_a_second:24,.0f}"
                f"  {(TICK_S - exchange_s) * cars_a_second:17,.0f}"
            )


if __name__ == "__main__":
    main()
