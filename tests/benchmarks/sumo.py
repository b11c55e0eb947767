#!/usr/bin/env python3
"""Measures bench-10k beside SUMO, in turns, and fails below the target ratio.

Needs Debian's `sumo`. SUMO drives 10,000 IDM cars on straight single-lane roads at 0.05 s steps,
and its rate is the "UPS" that it prints itself.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
ROADS, CARS_PER_ROAD, SUMO_SECONDS = 100, 100, 20


def sumo_prepare(folder):
    def write(name, tag, elements):
        (folder / name).write_text(f"<{tag}>\n" + "\n".join(elements) + f"\n</{tag}>\n")

    roads = range(ROADS)
    ends = [(r, end) for r in roads for end in (0, 1)]
    write("n.xml", "nodes", [f'<node id="{r}_{e}" x="{e * 6000}" y="{r * 20}"/>' for r, e in ends])
    write("e.xml", "edges", [f'<edge id="{r}" from="{r}_0" to="{r}_1" speed="20"/>' for r in roads])
    cars = [
        f'<vehicle id="{r}_{c}" type="idm" route="{r}" depart="0" departSpeed="15"'
        f' departPos="{(CARS_PER_ROAD - c) * 50}"/>'
        for r in roads
        for c in range(CARS_PER_ROAD)
    ]
    routes = [f'<route id="{r}" edges="{r}"/>' for r in roads]
    write("r.xml", "routes", ['<vType id="idm" carFollowModel="IDM"/>', *routes, *cars])
    command = "netconvert -X never -n n.xml -e e.xml -o net.xml"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


def sumo_rate(folder):
    command = (
        f"sumo -X never -n net.xml -r r.xml --step-length 0.05 --end {SUMO_SECONDS}"
        " --no-step-log --verbose"
    )
    output = subprocess.check_output(command.split(), cwd=folder, text=True)
    assert f"Running: {ROADS * CARS_PER_ROAD}" in output, output
    return float(re.search(r"UPS: ([\d.]+)", output)[1])


def qfleet_rate(binary, backend, folder):
    scenario = ROOT / "configs/bench-10k.yaml"
    command = [binary, "run", scenario, "--backend", backend, "--json", "--out", folder]
    return json.loads(subprocess.check_output(command))["metrics"]["throughput.vehicle_steps_per_s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qfleet", default=ROOT / "build/qfleet")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--target", type=float, default=40, help="for OpenCL, times SUMO")
    options = parser.parse_args()

    rates = {"SUMO": [], "opencl": [], "native": []}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sumo_prepare(folder)
        for _ in range(options.rounds):
            rates["SUMO"].append(sumo_rate(folder))
            for backend in ["opencl", "native"]:
                rates[backend].append(qfleet_rate(options.qfleet, backend, folder))
    medians = {name: statistics.median(values) for name, values in rates.items()}
    for name, values in rates.items():
        print(
            f"{name:7}{medians[name] / 1e6:7.2f} M vehicle-steps/s"
            f" ({min(values) / 1e6:.2f} to {max(values) / 1e6:.2f}),"
            f" {medians[name] / medians['SUMO']:.0f} x SUMO"
        )
    return medians["opencl"] < options.target * medians["SUMO"]


if __name__ == "__main__":
    sys.exit(main())
