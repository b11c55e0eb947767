#!/usr/bin/python3
"""Sets the rate at which a queue of IDM cars leaves a light beside SUMO's. Exits 1 beyond 5%.

Needs Debian's `sumo`. In both simulators the cars drive up to a red light and come to rest. Each is
then timed as its front passes a point one metre beyond where the first car's front stood.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]
CARS, LENGTH, STEP, RED_S, ROAD_M = 20, 4.5, 0.05, 90, 400
UNCOUNTED = 4  # the first few headways are longer, and are left out of a saturation flow
DRIVERS = [
    {"a": 1.0, "b": 1.5, "headway": 1.2, "standstill": 2.0, "speed": 13.89},
    {"a": 2.6, "b": 4.5, "headway": 1.0, "standstill": 2.5, "speed": 13.89},
    {"a": 1.5, "b": 2.0, "headway": 1.6, "standstill": 2.0, "speed": 8.33},
]
CROSSROADS = {
    "nodes": {0: [-ROAD_M, 0, 0], 1: [ROAD_M, 0, 0], 2: [0, -50, 90], 3: [0, 50, 90]},
    "edges": [[0, 1], [2, 3]],
}


def qfleet_tracks(binary, folder, driver):
    """For each car, its (time, x) at each step."""
    (folder / "crossroads.yaml").write_text(json.dumps(CROSSROADS))
    light = {"at": [0, 0], "rule": "lights", "green": RED_S, "amber": 0, "major": 2}
    scenario = {
        "duration": 2 * RED_S,
        "control_rate": 1 / STEP,
        "network": {"map": "crossroads.yaml", "junctions": [light]},
        "traffic": [{"nodes": [0, 1], "vehicles": CARS, "at": 200, "speed": driver["speed"]}],
        "fleet": {"model": "lag", "lag": 0, "length": LENGTH, "width": 1.8},
        "fleet.max_accel": 9,
        "fleet.max_brake": 9,
        "followers": {key: driver[key] for key in ["headway", "standstill"]},
        "followers.controller": "idm",
        "followers.gains": {key: driver[key] for key in "ab"},
    }
    (folder / "queue.yaml").write_text(json.dumps(scenario))
    command = [binary, "run", "queue.yaml", "--fast", "--workers=1", "--record=cars.csv"]
    subprocess.run([*command, "--backend=native"], cwd=folder, check=True, capture_output=True)
    tracks = [[] for _ in range(CARS)]
    with open(folder / "cars.csv") as file:
        for row in csv.DictReader(file):
            tracks[int(row["vehicle"])].append((float(row["t"]), float(row["x"])))
    return tracks


def sumo_tracks(folder, driver):
    pitch = LENGTH + driver["standstill"]
    cars = "".join(
        f'<vehicle id="{car}" type="idm" route="r" depart="0" departSpeed="0"'
        f' departPos="{200 + (CARS - car) * pitch}" insertionChecks="none"/>'
        for car in range(CARS)
    )
    files = {
        "n.xml": f'<nodes><node id="a" x="{-ROAD_M}" y="0"/><node id="b" x="{ROAD_M}" y="0"/>'
        '<node id="light" x="0" y="0" type="traffic_light"/></nodes>',
        "e.xml": f'<edges><edge id="in" from="a" to="light" speed="{driver["speed"]}"/>'
        f'<edge id="out" from="light" to="b" speed="{driver["speed"]}"/></edges>',
        "l.xml": '<additional><tlLogic id="light" programID="own" type="static">'
        f'<phase duration="{RED_S}" state="r"/><phase duration="{RED_S}" state="G"/>'
        "</tlLogic></additional>",
        "r.xml": f'<routes><vType id="idm" carFollowModel="IDM" length="{LENGTH}" delta="4"'
        f' minGap="{driver["standstill"]}" tau="{driver["headway"]}" accel="{driver["a"]}"'
        f' decel="{driver["b"]}" speedDev="0"/><route id="r" edges="in out"/>{cars}</routes>',
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    for command in [
        "netconvert -X never -n n.xml -e e.xml -o net.xml",
        f"sumo -X never -n net.xml -r r.xml -a l.xml --step-length {STEP} --end {2 * RED_S}"
        " --step-method.ballistic --fcd-output fcd.xml --precision 4",
    ]:
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    tracks = [[] for _ in range(CARS)]
    for step in ElementTree.parse(folder / "fcd.xml").getroot():
        for car in step:
            tracks[int(car.get("id"))].append((float(step.get("time")), float(car.get("x"))))
    return tracks


def discharge(tracks):
    """Cars an hour, and the seconds from the green until the last has passed."""
    line = next(x for time, x in tracks[0] if time >= RED_S - 1) + 1
    times = [next(time for time, x in track if x >= line) for track in tracks]
    assert times[0] > RED_S, "the light was not red"
    return 3600 * (CARS - 1 - UNCOUNTED) / (times[-1] - times[UNCOUNTED]), times[-1] - RED_S


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qfleet", type=Path, default=ROOT / "build/qfleet")
    binary = parser.parse_args().qfleet.resolve()
    worst = 0
    for driver in DRIVERS:
        with tempfile.TemporaryDirectory() as name:
            ours = discharge(qfleet_tracks(binary, Path(name), driver))
            theirs = discharge(sumo_tracks(Path(name), driver))
        worst = max(worst, abs(ours[0] / theirs[0] - 1))
        print(
            f"{driver}: {ours[0]:.0f} cars an hour, SUMO {theirs[0]:.0f}"
            f" ({ours[0] / theirs[0] - 1:+.1%}); clear after {ours[1]:.2f} s, SUMO {theirs[1]:.2f}"
        )
    return worst > 0.05


if __name__ == "__main__":
    sys.exit(main())
