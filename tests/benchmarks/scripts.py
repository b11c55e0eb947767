#!/usr/bin/env python3
"""How much faster than the clock two scripts drive among traffic. The target is 10 times.

Usage: tests/benchmarks/scripts.py [RUNS]
The time is that of the whole command, with Python's start and the report.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
BINARY = os.environ.get("QFLEET", ROOT / "build/qfleet")
SCRIPTS = [ROOT / f"python/examples/scripts/{name}_loop.py" for name in ("long", "short")]
DURATION_S, TARGET = 60, 10


def measure(folder):
    options = ["--scenario=studio-traffic", "--fast", "--json"]
    options += [f"--duration={DURATION_S}", f"--python={sys.executable}", f"--out={folder}"]
    began = time.monotonic()
    done = subprocess.run([BINARY, "script", *SCRIPTS, *options], capture_output=True, check=True)
    return DURATION_S / (time.monotonic() - began), json.loads(done.stdout)["run"]["fingerprint"]


def main():
    with tempfile.TemporaryDirectory() as folder:
        runs = [measure(folder) for _ in range(int(sys.argv[1]) if sys.argv[1:] else 5)]
    speeds, fingerprints = zip(*runs, strict=True)
    median = statistics.median(speeds)
    print(f"{median:.1f} x real time ({min(speeds):.1f} to {max(speeds):.1f}), {len(runs)} runs")
    print("fingerprints:", *sorted(set(fingerprints)))
    return median < TARGET or len(set(fingerprints)) > 1


if __name__ == "__main__":
    sys.exit(main())
