"""SUMO's rate on 10,000 IDM cars on straight single-lane roads at 0.05 s steps, and on a grid.

Needs Debian's `sumo`. The rate is the "UPS" that it prints itself.
"""

import random
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

ROADS, CARS_PER_ROAD, SUMO_SECONDS = 100, 100, 20


def prepare(folder):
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


def rate(folder):
    command = (
        f"sumo -X never -n net.xml -r r.xml --step-length 0.05 --end {SUMO_SECONDS}"
        " --no-step-log --verbose"
    )
    output = subprocess.check_output(command.split(), cwd=folder, text=True)
    assert f"Running: {ROADS * CARS_PER_ROAD}" in output, output
    return float(re.search(r"UPS: ([\d.]+)", output)[1])


def grid_network(size, lanes):
    """Lights at every junction, 200 m apart. Returns its file, and the edges that follow each."""
    path = Path(f"grid-{size}-{lanes}.net.xml")
    shape = f"--grid --grid.number {size} --grid.length 200 -L {lanes} -j traffic_light"
    command = f"netgenerate {shape} --no-turnarounds -o {path}"
    if not path.exists():
        subprocess.run(command.split(), check=True, capture_output=True)
    turns = {}
    for _, element in ElementTree.iterparse(path):
        if element.tag == "connection" and element.get("from")[0] != ":":
            turns.setdefault(element.get("from"), {})[element.get("to")] = element.get("dir")
        element.clear()
    return path, turns


def grid(size, cars, lanes=2):
    """The cars enter in the first 10 s, and drive 5 km. They go straight on two times in three."""
    network, turns = grid_network(size, lanes)
    rng, edges = random.Random(1), list(turns)
    vehicles = []
    for car in range(cars):
        route = [rng.choice(edges)]
        for _ in range(24):
            ways = turns[route[-1]]
            route += rng.choices(list(ways), [4 if turn == "s" else 1 for turn in ways.values()])
        vehicles.append(
            f'<vehicle id="{car}" type="idm" depart="{10 * car / cars:.1f}" departLane="random" '
            f'departPos="random_free"><route edges="{" ".join(route)}"/></vehicle>'
        )
    name = f"grid-{size}-{lanes}-{cars}"
    lines = ['<routes><vType id="idm" carFollowModel="IDM"/>', *vehicles, "</routes>"]
    Path(f"{name}.rou.xml").write_text("\n".join(lines))
    Path(f"{name}.sumocfg").write_text(
        f'<configuration><net-file value="{network}"/><route-files value="{name}.rou.xml"/>'
        '<step-length value="0.1"/></configuration>'
    )
    return f"{name}.sumocfg"


def grid_rate(config, seconds):
    command = f"sumo -X never -c {config} --end {seconds} --no-step-log --no-warnings --verbose"
    return float(
        re.search(r"UPS: ([\d.]+)", subprocess.check_output(command.split(), text=True))[1]
    )
