#!/usr/bin/env python3
"""Times `qfleet calibrate` on noisy one-minute logs, and counts how often its intervals hold the
truth, over cars drawn at random. Fails if a fit takes 10 s, or the intervals hold it too seldom."""

import argparse
import collections
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests"))
import drives  # noqa: E402

BINARY = os.environ.get("QFLEET", str(ROOT / "build/qfleet"))
RANGES = {
    "fleet.motor.gain": (3, 20),
    "fleet.motor.dead_band": (0.02, 0.1),
    "fleet.motor.lag": (0.15, 2),
    "fleet.wheelbase": (0.15, 0.6),
    "fleet.servo_lag": (0.05, 0.5),
    "fleet.steering_bias": (0.02, 0.1),
    "fleet.steering_limit": (0.25, 0.48),
    "sensors.gyro_bias": (0.02, 0.1),
    "sensors.fix_delay": (0.05, 0.4),
}


def calibrate(rows, *options, columns=drives.COLUMNS):
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as log:
        log.write(drives.as_csv(rows, columns))
        log.flush()
        began = time.perf_counter()
        printed = subprocess.check_output([BINARY, "calibrate", log.name, "--json", *options])
        return json.loads(printed), time.perf_counter() - began


def errors_of(result, car):
    return {key: abs(row["value"] / car[key] - 1) for key, row in result["parameters"].items()}


def speeds_measure():
    slowest = 0
    for model, car, driving in [
        ("qcar2", drives.CAR, {}),
        ("f1tenth", drives.RACER, drives.RACING),
    ]:
        for rate in (20, 100, 500):
            rows = drives.blur(drives.drive(car, rate=rate, **driving))
            result, seconds = calibrate(rows, "--model", model)
            errors = errors_of(result, car)
            worst = max(errors, key=errors.get)
            print(f"{model} at {rate} Hz: {seconds:.2f} s; worst is {worst}, {errors[worst]:.2%}")
            slowest = max(slowest, seconds)
    return slowest


def coverage_measure(cars, columns):
    errors, covered = collections.defaultdict(list), collections.Counter()
    for seed in range(cars):
        chance = random.Random(seed)
        car = {key: math.exp(chance.uniform(*map(math.log, span))) for key, span in RANGES.items()}
        result, _ = calibrate(drives.blur(drives.drive(car, seed), seed), columns=columns)
        for key, row in result["parameters"].items():
            errors[key].append(abs(row["value"] / car.get(key, math.inf) - 1))
            covered[key] += abs(row["value"] - car.get(key, math.inf)) <= row["uncertainty"]
    print(f"\n{cars} cars, with {', '.join(columns[3:])}")
    print(f"{'':24}{'determined':>11}{'covered':>9}{'within 2%':>11}{'median':>9}{'worst':>9}")
    for key, sizes in errors.items():
        print(
            f"{key:24}{len(sizes):11}{covered[key]:9}{sum(size < 0.02 for size in sizes):11}"
            f"{sorted(sizes)[len(sizes) // 2]:9.2%}{max(sizes):9.2%}"
        )
    share = covered.total() / sum(map(len, errors.values()))
    print(f"the intervals held the truth {share:.1%} of the time")
    return share


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", type=int, default=60)
    cars = parser.parse_args().cars
    slowest = speeds_measure()
    without_gyro = [column for column in drives.COLUMNS if column != "yaw_rate"]
    shares = [coverage_measure(cars, columns) for columns in (drives.COLUMNS, without_gyro)]
    return slowest >= 10 or min(shares) < 0.9


if __name__ == "__main__":
    sys.exit(main())
