#!/usr/bin/env python3
"""Counts the verdicts of `qfleet bench --against`: on the same build, and on slowed builds.

A slowed build is this source, linked with a wrapper that spins for a share of every tick. Fails if
the same build is ever judged FAIL, or the most slowed one is not.
"""

import argparse
import collections
import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
WRAPPER = """
#include "base/clock.h"
int __real_shard_leap(void *, int, int, void *);
int __wrap_shard_leap(void *shard, int tick, int count, void *error) {
    static uint64_t ended_ns;
    const uint64_t began_ns = tick ? ended_ns : clock_now_ns();
    const int ok = __real_shard_leap(shard, tick, count, error);
    const uint64_t until_ns = began_ns + (clock_now_ns() - began_ns) * (100 + PERCENT) / 100;
    while ((ended_ns = clock_now_ns()) < until_ns)
        continue;
    return ok;
}
"""


def build(folder, percent):
    wrapper = folder / f"slow{percent}.o"
    compiler = ["cc", "-O2", f"-I{ROOT}", f"-DPERCENT={percent}", "-c", "-xc", "-", "-o", wrapper]
    subprocess.run(compiler, input=WRAPPER, text=True, check=True)
    flags = f"-Wl,--wrap=shard_leap {wrapper}" if percent else ""
    options = ["-DQFLEET_TESTS=OFF", f"-DCMAKE_EXE_LINKER_FLAGS={flags}"]
    subprocess.check_output(["cmake", "-G", "Ninja", "-S", ROOT, "-B", folder / "build", *options])
    subprocess.check_output(["cmake", "--build", folder / "build"])
    return (folder / "build/qfleet").rename(folder / f"qfleet{percent}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", default=3000)
    parser.add_argument("--tries", type=int, default=3, help="for each slowed build")
    parser.add_argument("--percents", type=int, nargs="+", default=[6, 10, 15, 25])
    options = parser.parse_args()

    failures = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        binaries = {percent: build(folder, percent) for percent in [0, *options.percents]}
        for percent, binary in binaries.items():
            command = [binary, "bench", "--against", binaries[0], f"--steps={options.steps}"]
            verdicts = collections.Counter()
            for _ in range(options.tries if percent else 10):
                run = subprocess.run([*command, "--json"], cwd=folder, stdout=subprocess.PIPE)
                verdicts[json.loads(run.stdout)["verdict"]] += 1
            print(f"{percent:3}% longer ticks: {dict(verdicts)}", flush=True)
            failures[percent] = verdicts["fail"]
    return failures[0] > 0 or failures[max(failures)] < options.tries


if __name__ == "__main__":
    sys.exit(main())
