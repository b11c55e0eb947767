#!/usr/bin/python3
"""Sets an IDM platoon's gaps beside SUMO's, on the same leader trace and at equal steps.

Needs Debian's `sumo` and `sumo-tools`. qfleet runs first, and its leader's speeds are imposed on
SUMO's leader through TraCI.
"""

import argparse
import csv
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append("/usr/share/sumo/tools")
import traci

ROOT = Path(__file__).parents[2]
CARS, LENGTH, STEP = 6, 4.5, 0.05
SCENARIO = {
    "duration": 120,
    "control_rate": 1 / STEP,
    "route": {"straight": 4000},
    "fleet": {"vehicles": CARS, "model": "lag", "lag": 0, "length": LENGTH, "initial_speed": 20},
    "fleet.max_brake": 9,
    "leader": {"profile": [[10, 20], [15, 5], [40, 5], [60, 25], [80, 25], [85, 15]]},
    "followers": {"controller": "idm", "headway": 1.2, "standstill": 2},
    "followers.gains": {"a": 1, "b": 1.5, "v0": 30, "delta": 4},
}


def qfleet_rows(binary, folder):
    (folder / "idm.yaml").write_text(json.dumps(SCENARIO))
    command = [binary, "run", "idm.yaml", "--fast", "--workers=1", "--record=cars.csv"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    with open(folder / "cars.csv") as file:
        rows = [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(file)]
    return [rows[i : i + CARS] for i in range(0, len(rows), CARS)]


def sumo_gaps(folder, ticks):
    (folder / "n.xml").write_text(
        '<nodes><node id="a" x="0" y="0"/><node id="b" x="5000" y="0"/></nodes>'
    )
    (folder / "e.xml").write_text('<edges><edge id="e" from="a" to="b" speed="30"/></edges>')
    cars = "".join(
        f'<vehicle id="{car}" type="idm" route="r" depart="0" departSpeed="20"'
        f' departPos="{row["s"] + 10}" insertionChecks="none"/>'
        for car, row in enumerate(ticks[0])
    )
    (folder / "r.xml").write_text(
        f'<routes><vType id="idm" carFollowModel="IDM" length="{LENGTH}" minGap="2" tau="1.2"'
        ' accel="1" decel="1.5" delta="4" speedDev="0"/>'
        f'<route id="r" edges="e"/>{cars}</routes>'
    )
    convert = "netconvert -X never -n n.xml -e e.xml -o net.xml"
    subprocess.run(convert.split(), cwd=folder, check=True, capture_output=True)
    options = f"-X never --step-length {STEP} --step-method.ballistic --no-step-log --no-warnings"
    traci.start(["sumo", "-n", f"{folder}/net.xml", "-r", f"{folder}/r.xml", *options.split()])
    traci.simulationStep()
    traci.vehicle.setSpeedMode("0", 0)
    gaps = []
    for following in ticks[1:]:
        fronts = [traci.vehicle.getLanePosition(str(car)) for car in range(CARS)]
        gaps.append([fronts[car - 1] - fronts[car] - LENGTH for car in range(1, CARS)])
        traci.vehicle.setSpeed("0", following[0]["speed"])
        traci.simulationStep()
    traci.close()
    return gaps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qfleet", type=Path, default=ROOT / "build/qfleet")
    with tempfile.TemporaryDirectory() as name:
        ticks = qfleet_rows(parser.parse_args().qfleet.resolve(), Path(name))
        theirs = sumo_gaps(Path(name), ticks)
    worst = 0
    for car in range(1, CARS):
        pairs = [(a[car]["gap"], b[car - 1]) for a, b in zip(ticks[:-1], theirs, strict=True)]
        ours, sumo = zip(*pairs, strict=True)
        most = max(abs(a - b) for a, b in pairs)
        worst = max(worst, most)
        print(
            f"car {car}: least gap {min(ours):.4f} m, SUMO {min(sumo):.4f};"
            f" greatest {max(ours):.4f} m, SUMO {max(sumo):.4f}; they differ by at most"
            f" {most:.4f} m, RMS {math.dist(ours, sumo) / math.sqrt(len(pairs)):.4f}"
        )
    return worst > 0.01


if __name__ == "__main__":
    sys.exit(main())
