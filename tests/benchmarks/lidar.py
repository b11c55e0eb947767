#!/usr/bin/env python3
"""Times lidar scans on a race track beside a Numba march over a distance transform, in turns.

That march is f1tenth_gym's method. Both have one core and the same poses, and both are charged CPU
time. qfleet's includes driving the car. Exits 1 unless qfleet is three times as fast. To run it:

    python3 -m venv build/numba
    build/numba/bin/pip install numba scipy pillow pyyaml pyzmq
    build/numba/bin/python tests/benchmarks/lidar.py
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numba
import numpy as np
import yaml
from PIL import Image
from scipy.ndimage import distance_transform_edt

ROOT = Path(__file__).parents[2]
BINARY = os.environ.setdefault("QFLEET", str(ROOT / "build/qfleet"))
sys.path[:0] = [str(ROOT / "python"), str(ROOT / "scripts")]

import race_track  # noqa: E402

import qfleet  # noqa: E402

BEAMS, FOV_RAD, RANGE_M, NOISE_M, RATE_HZ = 1080, 4.7, 30.0, 0.01, 20
DIRECTIONS = 2000  # in the march's table, to which its beams snap
SCANS, ROUNDS, TARGET = 20000, 5, 3
# 340 m round, with straights longer than the range, as F1TENTH's tracks have.
CORNERS = [(0, 0), (20, 0), (40, 0), (60, 0), (72, 4), (72, 14), (58, 18), (44, 16), (36, 24)]
CORNERS += [(42, 34), (56, 38), (60, 48), (48, 54), (28, 54), (8, 54), (-8, 56), (-20, 50)]
CORNERS += [(-14, 40), (2, 36), (8, 26), (-2, 18), (-18, 16), (-24, 6), (-16, 0)]


@numba.njit
def march(x, y, heading, clearances_m, frame, table):
    left, bottom, cos, sin, resolution_m = frame
    rows, columns = clearances_m.shape
    ranges_m = np.empty(BEAMS)
    first = (heading - FOV_RAD / 2) / (2 * np.pi) % 1 * DIRECTIONS
    for beam in range(BEAMS):
        direction = int(first + beam * (FOV_RAD / BEAMS * DIRECTIONS / (2 * np.pi))) % DIRECTIONS
        east, north = table[direction, 0], table[direction, 1]
        at_x, at_y, gone_m = x - left, y - bottom, 0.0
        while gone_m < RANGE_M:
            column = (at_x * cos + at_y * sin) / resolution_m
            row = (at_y * cos - at_x * sin) / resolution_m
            is_inside = 0 <= column < columns and 0 <= row < rows
            step_m = clearances_m[int(row), int(column)] if is_inside else RANGE_M
            if step_m == 0:
                break
            at_x, at_y, gone_m = at_x + step_m * east, at_y + step_m * north, gone_m + step_m
        ranges_m[beam] = min(gone_m, RANGE_M)
    return ranges_m


def marcher_for(path):
    legend = yaml.safe_load(path.read_text())
    shades = np.asarray(Image.open(path.parent / legend["image"]).convert("L"))[::-1] / 255
    is_free = (shades if legend["negate"] else 1 - shades) <= legend["occupied_thresh"]
    clearances_m = legend["resolution"] * distance_transform_edt(is_free)
    left, bottom, yaw = legend["origin"]
    frame = tuple(map(float, (left, bottom, np.cos(yaw), np.sin(yaw), legend["resolution"])))
    angles = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    table = np.column_stack([np.cos(angles), np.sin(angles)])
    return lambda pose: march(*pose, clearances_m, frame, table)


def scenario_write(path, map_path, route_path):
    """A kinematic car that scans in every step, since tyres would cost more than the scans."""
    lidar = {"beams": BEAMS, "fov": FOV_RAD, "range": RANGE_M, "rate": RATE_HZ, "noise": NOISE_M}
    scenario = {
        "control_rate": RATE_HZ,
        "route": {"file": str(route_path), "closed": True},
        "obstacles": {"map": str(map_path)},
        "fleet": {"vehicles": 1, "model": "lag"},
        "leader": {"speed": 2},
        "sensors": {"lidar": lidar},
        "v2v": {"rate": RATE_HZ},
        "run": {"backend": "native", "workers": 1, "clock": "fast"},
    }
    path.write_text(json.dumps(scenario))
    return path


def run_cpu_s(scenario, scans, *arguments):
    """Of all the run's processes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [BINARY, "run", scenario, f"--duration={scans / RATE_HZ}", *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def qfleet_rate(scenario):
    """Less the time to start and read the map, as the march is not charged for its transform."""
    return SCANS / (run_cpu_s(scenario, SCANS + 1) - run_cpu_s(scenario, 1))


def numba_rate(scan, poses):
    random = np.random.default_rng(1)
    began_s = time.process_time()
    for pose in poses:
        ranges_m = scan(pose)
        ranges_m += random.normal(0, NOISE_M, BEAMS)
    return len(poses) / (time.process_time() - began_s)


def disagreement_m(scenario, scan):
    """The median over the first 200 scans, which shows that both do the same work."""
    differences_m = []
    with qfleet.start(scenario, {"duration": 200 / RATE_HZ}, cars=[0], fast=True) as fleet:
        (car,) = fleet.cars
        while fleet.step():
            car.accelerate(1 - car.speed)
            differences_m += [np.minimum(car.lidar.distances, RANGE_M) - scan(car.true_pose)]
    return np.median(np.abs(differences_m))


def compare(map_path, route_path):
    scenario = scenario_write(Path("scenario.yaml"), map_path, route_path)
    scan = marcher_for(map_path)
    run_cpu_s(scenario, SCANS, "--record=poses.csv")
    rows = np.genfromtxt("poses.csv", delimiter=",", names=True)
    poses = rows[["x", "y", "heading"]].tolist()
    print(f"The two differ by a median of {1000 * disagreement_m(scenario, scan):.0f} mm.")
    turns = [(qfleet_rate(scenario), numba_rate(scan, poses)) for _ in range(ROUNDS)]
    for name, rates in zip(("qfleet", "Numba"), zip(*turns, strict=True), strict=True):
        each = ", ".join(f"{rate:.0f}" for rate in rates)
        print(f"{name}: {statistics.median(rates):.0f} scans a second ({each})")
    ratio = statistics.median(ours / theirs for ours, theirs in turns)
    print(f"{'ok    ' if ratio >= TARGET else 'MISSED'} {ratio:.2f} x Numba (at least {TARGET})")
    return ratio >= TARGET


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--map", type=Path, metavar="YAML", help="a ROS occupancy map")
    parser.add_argument("--route", type=Path, metavar="CSV", help="its centre line, a loop")
    options = parser.parse_args()
    if bool(options.map) != bool(options.route):
        parser.error("--map and --route go together")
    given = options.map and (options.map.resolve(), options.route.resolve())
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if not given:
            centre = race_track.loop_through(CORNERS, 0.4)
            race_track.track_write("track", centre, (2000, 2000), 0.058)
        return not compare(*given or (Path("track.yaml").resolve(), Path("track.csv").resolve()))


if __name__ == "__main__":
    sys.exit(main())
