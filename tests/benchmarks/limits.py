#!/usr/bin/env python3
"""Measures the time and memory that inputs take, at two sizes and past each limit.

It fails if ten times the input takes over twenty times the CPU time or memory, or if a refusal
takes over two seconds, or over 128 MiB. Each figure is of one `qfleet check`, which
reads and plans all that a run does, or with --run of a run of one second.
"""

import argparse
import math
import random
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def route(points):
    rows = "".join(f"{x:.4f},{y:.4f}\n" for x, y in points)
    return {"s.yaml": "route: {file: t.csv}", "t.csv": "x,y\n" + rows}


def wave(count, noise=0):
    jitter = random.Random(1).gauss
    return route(
        (i / 50 + jitter(0, noise), 3 * math.sin(i / 200) + jitter(0, noise)) for i in range(count)
    )


def laps(count):
    """One figure of eight, over and over."""
    return route((4 * math.sin(i / 250), 1.6 * math.sin(i / 125)) for i in range(count))


def rows_of_a_field(count):
    """Up and down, 2 m apart, so that stretches are often near and never meet."""
    turn = [(math.sin(i / 50), 1 - math.cos(i / 50)) for i in range(157)]
    row = [(i / 50, 0) for i in range(843)] + [(16.86 + x, y) for x, y in turn]
    points = ((*row[i % 1000], i // 1000) for i in range(count))
    return route((16.86 - x if n % 2 else x, y + 2 * n) for x, y, n in points)


def stops(count):
    """A log that stands for half its rows, and then rolls back every 4 m."""
    jitter = random.Random(1).gauss
    standing = [(jitter(0, 0.3), jitter(0, 0.3)) for _ in range(count // 2)]
    moving = [(i // 220 * 4 + min(i % 220, 420 - i % 220) / 50, 0) for i in range(count // 2)]
    return route(standing + moving)


def profile(count):
    rows = "".join(f"{i / 100},{0.4 + 0.1 * math.sin(i / 300):.4f}\n" for i in range(count))
    return {"s.yaml": "leader: {profile: t.csv}", "t.csv": "t,v\n" + rows}


def fleet(count, rest=""):
    return {"s.yaml": f"route.straight: {min(count, 1e7)}\nfleet.vehicles: {count}\n{rest}"}


def entries(count):
    cars = "".join(f"  {i + 1}: {{headway: {1 + i / count}}}\n" for i in range(count))
    return fleet(count + 1, "cars:\n" + cars)


def entries_with_notes(count):
    cars = "".join(f"  {i + 1}: {{max_speed: {0.1 + i / 1e5}}}\n" for i in range(count))
    return fleet(count + 1, "cars:\n" + cars)


def edges(count):
    return fleet(count + 1, f"v2v.topology.edges: {[[i, i + 1] for i in range(count)]}")


def outages(count, cars):
    listed = ", ".join(f"{{from: {cars - 1 - i}, start: 0}}" for i in range(count))
    return fleet(cars, f"v2v.outages: [{listed}]")


def ring_map(count):
    """Ten edges a node, listed in the order that is slowest to search."""
    turns = [2 * math.pi * i / count for i in range(count)]
    radius = count / 100
    nodes = {
        i: [radius * math.sin(t), radius * (1 - math.cos(t)), math.degrees(t)]
        for i, t in enumerate(turns)
    }
    roads = [[i, (i + 1) % count, radius] for i in range(count)] * 10
    return {
        "s.yaml": f"route: {{map: m.yaml, nodes: {[i * 7 % count for i in range(count)]}}}",
        "m.yaml": f"nodes: {nodes}\nedges: {roads}",
    }


def csv(text):
    return {"s.yaml": "route: {file: t.csv}", "t.csv": text}


def controller(text):
    return {"s.yaml": "followers.controller.file: c.c", "c.c": text}


# What grows, the files for a size, and the smaller of the two sizes.
GROWING = [
    ("route points", wave, 100_000),
    ("route points, noisy", lambda count: wave(count, 0.01), 100_000),
    ("route points, with stops", stops, 100_000),
    ("route points, self-crossing", laps, 100_000),
    ("route points, side by side", rows_of_a_field, 100_000),
    ("profile rows", profile, 100_000),
    ("cars", fleet, 100_000),
    ("links, full", lambda count: fleet(math.isqrt(count), "v2v.topology: full"), 1_000_000),
    ("entries in cars", entries, 1000),
    ("entries in cars, with notes", entries_with_notes, 1000),
    ("edges", edges, 15_000),
    ("outages, 1,000 cars each", lambda count: outages(count, 1000 * count), 100),
    ("map nodes and stops", ring_map, 100),
]

BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 30)
)

# Files, or a file's path, that are past a limit.
PAST = {
    "YAML size": lambda: {"s.yaml": "#" * (5 << 20)},
    "YAML, endless": lambda: {"s.yaml": Path("/dev/zero")},
    "YAML, one line": lambda: {"s.yaml": "name: " + "x" * 4_000_000},
    "YAML nesting": lambda: {"s.yaml": "[" * 4_000_000},
    "YAML anchors": lambda: {"s.yaml": "".join(f"- &a{i} x\n" for i in range(300_000))},
    "YAML aliases": lambda: {"s.yaml": BOMB},
    "YAML values": lambda: {"s.yaml": "[" + "1," * 2_000_000 + "]"},
    "CSV size": lambda: csv("0,0\n" * (65 << 20)),
    "CSV, endless": lambda: csv(Path("/dev/zero")),
    "CSV, one line": lambda: csv("1" * (200 << 20)),
    "CSV rows": lambda: csv("".join(f"{i / 7},{i / 9}\n" for i in range(2_000_001))),
    "CSV titles": lambda: csv(("word, " * 100 + "\n") * 100_000),
    "controller, endless": lambda: controller(Path("/dev/zero")),
    "controller, unclosed": lambda: controller("#\n" * 500_000),
    "map nodes": lambda: ring_map(1001),
    "route length": lambda: csv("0,0\n2e7,0\n"),
    "cars": lambda: fleet(1000, "worlds: 100001"),
    "cars, on the route": lambda: fleet(100_000_000),
    "cars, in memory": lambda: fleet(
        100_000_000, "fleet.length: 0.01\nfleet.initial_gap: 0.01\nv2v.delay: 60"
    ),
    "entries in cars": lambda: entries(100_000),
    "external cars": lambda: fleet(1_000_000, "followers.controller: external"),
    "links, full": lambda: fleet(10_000_000, "v2v.topology: full"),
    "links, full, with outages": lambda: fleet(
        1_000_000, f"v2v: {{topology: full, outages: [{'{from: 999999}, ' * 1000}]}}"
    ),
    "outages": lambda: outages(1001, 1_000_000),
    "workers": lambda: fleet(1_000_000, "run.workers: per_vehicle"),
}


def measure(binary, files, *command):
    """Returns the CPU seconds, the peak MiB of the largest process, and the result."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            if isinstance(content, Path):
                Path(folder, name).symlink_to(content)
            else:
                Path(folder, name).write_text(content)
        # A child of Python's would start with Python's own peak.
        timed = ["/usr/bin/time", "-o", "used", "-f", "%U %S %M", "timeout", "20", binary]
        result = subprocess.run(
            [*timed, *command, "s.yaml"], cwd=folder, capture_output=True, text=True, check=False
        )
        user, system, peak = Path(folder, "used").read_text().split()[-3:]
    return float(user) + float(system), int(peak) / 1024, result


def growth_holds(binary, name, make, count, command):
    small, large = (measure(binary, make(n), *command) for n in [count, 10 * count])
    held = (
        all(result.returncode in (0, 2) for _, _, result in [small, large])
        and large[0] <= 20 * max(small[0], 0.02)
        and large[1] <= 20 * small[1]
    )
    figures = "".join(f"{seconds:7.2f} s{peak:5.0f} MiB" for seconds, peak, _ in [small, large])
    print(f"{name:30}{count:10,}{figures}", "" if held else f"FAILS {large[2].stderr[:80]}")
    return held


def refusal_holds(binary, name, make):
    files = make()
    seconds, peak, result = measure(binary, files, "check")
    held = result.returncode == 65 and seconds <= 2 and peak <= 128
    message = result.stderr.strip()[:90]
    print(f"{name:30}{seconds:7.2f} s{peak:5.0f} MiB  {'' if held else 'FAILS '}{message}")
    return held


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of the names to measure")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/qfleet")
    parser.add_argument("--run", action="store_true")
    options = parser.parse_args()
    binary = options.binary.resolve()
    command = ["run", "--fast", "--duration=1", "--workers=1"] if options.run else ["check"]
    print(f"{'below the limits':30}{'size':>10}{'that size':>18}{'ten times it':>18}")
    held = [
        growth_holds(binary, *case, [*command, "--backend=native"])
        for case in GROWING
        if options.only in case[0]
    ]
    print("\npast the limits")
    held += [refusal_holds(binary, *case) for case in PAST.items() if options.only in case[0]]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
