#!/usr/bin/python3
"""Sets a city's arrivals and trip times beside SUMO's. Exits 1 beyond 3% and 10%.

Needs Debian's `sumo` and `sumo-tools`. Both simulators get the same network and routes, with IDM
and steps of 0.1 s. With no configuration named, it makes a grid, a motorway and a real town.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]
BINARY = os.environ.get("QFLEET", str(ROOT / "build/qfleet"))
TOOLS = Path(os.environ.setdefault("SUMO_HOME", "/usr/share/sumo")) / "tools"
SECONDS = 1800


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def configuration(name, network, routes):
    path = Path(f"{name}.sumocfg")
    path.write_text(
        f'<configuration><net-file value="{network}"/><route-files value="{routes}"/>'
        f'<end value="{SECONDS}"/></configuration>'
    )
    return path


def with_random_trips(name, period_s):
    network, routes = f"{name}.net.xml", f"{name}.rou.xml"
    trips = [f"--end={SECONDS}", f"--period={period_s}", "--min-distance=300", "--validate"]
    output(sys.executable, TOOLS / "randomTrips.py", "-n", network, "-r", routes, *trips)
    return configuration(name, network, routes)


def grid():
    shape = "--grid --grid.number 6 --grid.length 200 -L 2 -j traffic_light"
    output("netgenerate", *shape.split(), "-o", "grid.net.xml")
    return with_random_trips("grid", 0.8)


def motorway():
    """The example's, with lighter traffic."""
    routes = ElementTree.parse(ROOT / "configs/motorway/motorway.rou.xml")
    for flow, per_hour in zip(routes.iter("flow"), [3000, 700], strict=True):
        flow.attrib |= {"vehsPerHour": str(per_hour), "end": str(SECONDS)}
    routes.write("motorway.rou.xml")
    return configuration("motorway", ROOT / "configs/motorway/motorway.net.xml", "motorway.rou.xml")


def town():
    lights = "--tls.discard-loaded --tls.guess --tls.default-type static"
    output(
        "netconvert", "-s", TOOLS / "game/DRT/osm.net.xml", *lights.split(), "-o", "town.net.xml"
    )
    return with_random_trips("town", 3)


def sumo_figures(config, seed):
    same = "--step-length 0.1 --carfollow.model IDM --time-to-teleport -1 -X never"
    output("sumo", "-c", config, *same.split(), f"--seed={seed}", "--tripinfo-output=trips.xml")
    trips = [float(row.get("duration")) for row in ElementTree.parse("trips.xml").iter("tripinfo")]
    return len(trips), statistics.mean(trips)


def qfleet_metrics(config, *options):
    return json.loads(output(BINARY, "run", config, "--fast", "--json", *options))["metrics"]


def compare(config, seeds):
    ours = [qfleet_metrics(config, "--set=control_rate=10", f"--seed={seed}") for seed in seeds]
    theirs = [sumo_figures(config, seed) for seed in seeds]
    cells, holds = [], True
    for column, (metric, most) in enumerate([("arrived", 0.03), ("mean_trip_s", 0.1)]):
        own = statistics.mean(metrics[f"traffic.{metric}"] for metrics in ours)
        its = statistics.mean(figures[column] for figures in theirs)
        cells += [f"{own:,.{column}f}, {its:,.{column}f}", f"{own / its - 1:+.1%}"]
        holds &= abs(own / its - 1) <= most
    contacts = sum(metrics["fleet.collisions"] for metrics in ours)
    print(f"| {config.stem} | {' | '.join(cells)} | {contacts} |", flush=True)
    return holds and not contacts


def game_runs(config):
    metrics = qfleet_metrics(config)
    counts = [metrics[name] for name in ["traffic.departed", "traffic.arrived", "fleet.collisions"]]
    print(f"| {config.stem} | {' | '.join(f'{count:,}' for count in counts)} |", flush=True)
    return not metrics["fleet.collisions"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", type=lambda name: Path(name).resolve())
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--games", action="store_true", help="only run SUMO's games, in qfleet")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if options.games:
            print("| game | departed | arrived | contacts |")
            return not all([game_runs(path) for path in sorted(TOOLS.glob("game/*.sumocfg"))])
        print("| city | arrivals: qfleet, SUMO | | mean trip, s: qfleet, SUMO | | contacts |")
        seeds = range(1, options.seeds + 1)
        configs = options.configs or [grid(), motorway(), town()]
        return not all([compare(config, seeds) for config in configs])


if __name__ == "__main__":
    sys.exit(main())
