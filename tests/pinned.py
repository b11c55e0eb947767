#!/usr/bin/env python3
"""The pinned scenarios, whose results every backend, machine and later release must give.

data/pinned/released.jsonl has one on each line, with the results with which it was first released.
corrected.json has those results that were wrong there, each with the reason.

Options other than --every go to `qfleet run`. QFLEET may name the command that stands for qfleet.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "tests/data/pinned"


def load():
    pins = [json.loads(line) for line in (FOLDER / "released.jsonl").read_text().splitlines()]
    corrected = json.loads((FOLDER / "corrected.json").read_text())
    for pin in pins:
        pin["results"] |= corrected.get(pin["name"], {}).get("results", {})
    return pins


def without_cities():
    """Those whose cars a program can step or listen to."""
    return [pin for pin in load() if not pin["name"].startswith(("city-", "motorway"))]


def needs_opencl(pin):
    return '.c"' in json.dumps(pin["set"])


def arguments_of(pin):
    """For `qfleet run` in FOLDER."""
    settings = [f"--set={key}={json.dumps(value)}" for key, value in pin["set"].items()]
    return [pin["scenario"], *settings, "--fast", "--json"]


def results_of(report):
    """The rows of the cars are pinned as a digest, less their contacts, which have a list."""
    kinds = ("fleet.", "v2v.", "traffic.")
    exact = {k: v for k, v in report["metrics"].items() if k.startswith(kinds)}
    columns = ["min_gap_m", "min_time_to_collision_s", "rms_gap_error_m", "peak_gap_error_m"]
    columns += ["amplification", "max_cross_track_m", "rms_estimate_error_m", "fallback_s"]
    rows = json.dumps([[row[column] for column in columns] for row in report["vehicles"]])
    contacts = [
        "{t_s} {world} {vehicle} {other} {kind}".format(**c) for c in report["contacts"][:3]
    ]
    return exact | {
        "fingerprint": report["run"]["fingerprint"],
        "vehicles": hashlib.sha256(rows.encode()).hexdigest()[:16],
        "contacts": contacts,
    }


def differences(pin, report):
    """A metric that a later release adds is not one."""
    found = results_of(report)
    return {k: found.get(k) for k, v in pin["results"].items() if found.get(k, "absent") != v}


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run only each Nth")
    own, options = parser.parse_known_args()
    program = shlex.split(os.environ.get("QFLEET", str(ROOT / "build/qfleet")))
    pins = [pin for pin in load() if "--backend=native" not in options or not needs_opencl(pin)]
    pins = pins[:: -own.every]  # from the end, since the first is by far the longest

    def fault_of(pin):
        with tempfile.TemporaryDirectory() as out:
            command = [*program, "run", *arguments_of(pin), "--workers=1", "--out", out, *options]
            run = subprocess.run(command, cwd=FOLDER, capture_output=True, text=True)
        return run.stderr if run.returncode else differences(pin, json.loads(run.stdout))

    faults = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        first = fault_of(pins[0])  # alone, since two builds of one kernel can corrupt PoCL's cache
        for pin, fault in zip(pins, chain([first], pool.map(fault_of, pins[1:])), strict=True):
            faults += bool(fault)
            if fault:
                print(f"{pin['name']}: {fault}", flush=True)
    print(f"{len(pins) - faults} passed, {faults} failed")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
