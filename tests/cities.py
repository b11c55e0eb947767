"""Demand for the networks in data/cities, and what the cars of a city then did."""

import gzip
import random
from xml.etree import ElementTree

import numpy as np
from conftest import ROOT

import qfleet as package

NETWORKS = ROOT / "tests/data/cities"
MOTORWAY = ROOT / "configs/motorway/motorway.net.xml"
# The four networks of one crossroads. The major road, and the first green, are north and south.
LANE_M, LIMIT = 192.8, 13.89
NORTH, SOUTH = "bottom0A0 A0top0", "top0A0 A0bottom0"
EAST, WEST = "left0A0 A0right0", "right0A0 A0left0"

TYPES = """
<vType id="car" carFollowModel="IDM" speedDev="0"/>
<vType id="slow" carFollowModel="IDM" speedDev="0" maxSpeed="8"/>
<vType id="eager" carFollowModel="IDM" speedDev="0.2" tau="0.6" minGap="1" accel="3.5"/>
<vType id="bike" carFollowModel="IDM" vClass="motorcycle"/>
<vType id="bus" carFollowModel="IDM" vClass="bus"/>
<vType id="trailer" carFollowModel="IDM" vClass="trailer"/>
<vType id="parked" carFollowModel="IDM" vClass="truck" length="16" maxSpeed="0.01"/>
"""


def network_file(network):
    return NETWORKS / f"{network}.net.xml.gz" if isinstance(network, str) else network


def network_text(network):
    return gzip.decompress(network_file(network).read_bytes()).decode()


def vehicle(name, edges, depart=0, tag="vehicle", **attributes):
    when = {"depart": depart} if tag == "vehicle" else {}
    words = " ".join(f'{k}="{v}"' for k, v in ({"type": "car"} | when | attributes).items())
    return f'<{tag} id="{name}" {words}><route edges="{edges}"/></{tag}>'


def flow(name, edges, **attributes):
    return vehicle(name, edges, tag="flow", **attributes)


def write(qfleet, network, demand, **settings):
    """Returns the scenario's file."""
    qfleet.write("city.rou.xml", f"<routes>{TYPES}" + "\n".join(demand) + "</routes>")
    files = f'{{file: "{network_file(network)}", demand: [city.rou.xml]}}'
    lines = [f"network: {files}", *(f"{key}: {value}" for key, value in settings.items())]
    return qfleet.write("city.yaml", "\n".join(lines)).name


def random_demand(network, seed, count, seconds):
    """Random walks, by vehicles of every size that depart in every way."""
    rng, turns = random.Random(seed), {}
    for link in ElementTree.fromstring(network_text(network)).iter("connection"):
        if link.get("from")[0] != ":" and link.get("dir") != "t":
            turns.setdefault(link.get("from"), []).append(link.get("to"))
    demand = []
    for number in range(count):
        route = [rng.choice(list(turns))]
        for _ in range(rng.randrange(8)):
            route += [rng.choice(turns[route[-1]])] if route[-1] in turns else []
        ways = {
            "type": rng.choice(["car"] * 4 + ["eager"] * 3 + ["slow", "bike", "bus", "trailer"]),
            "departLane": rng.choice(["first", "random", "free", "best"]),
            "departPos": rng.choice(["base", "random", "last"]),
            "departSpeed": rng.choice(["0", "max", "random"]),
        }
        demand.append(vehicle(number, " ".join(route), f"{rng.uniform(0, seconds):.1f}", **ways))
    return demand


class Run:
    def __init__(self, qfleet, scenario, settings=None):
        files = ["--record=cars.csv", "--trips=trips.csv"]
        self.report = qfleet.simulate(settings or {}, *files, scenario=scenario)
        self.metrics = self.report["metrics"]
        self.rows = package.read_table(qfleet.folder / "cars.csv")
        self.trips = package.read_table(qfleet.folder / "trips.csv")

    def car(self, name):
        own = np.asarray(self.rows["id"]) == name
        return {key: np.asarray(column)[own] for key, column in self.rows.items()}

    def crossing_time(self, name):
        """When it passed the line of the crossroads."""
        car = self.car(name)
        return car["t"][car["pos"] > LANE_M][0]


def run(qfleet, network, demand, settings=None):
    done = Run(qfleet, write(qfleet, network, demand), settings)
    assert done.metrics["fleet.collisions"] == done.metrics["traffic.red_lights_run"] == 0
    return done


def overlaps(rows, grown_m=0.0):
    """(time, car, car) wherever two rectangles overlap. Longer bodies bend, so their middle 5 m."""
    half = np.stack([np.minimum(rows["length"], 5), rows["width"]], axis=1) / 2 + grown_m
    centre = np.stack([rows["x"], rows["y"]], axis=1)
    cos, sin = np.cos(rows["heading"]), np.sin(rows["heading"])
    axes = np.stack([np.stack([cos, sin], axis=1), np.stack([-sin, cos], axis=1)], axis=1)
    order = np.lexsort([rows["x"], rows["t"]])
    found = []
    for apart in range(1, len(order)):
        a, b = order[:-apart], order[apart:]
        near = (rows["t"][a] == rows["t"][b]) & (rows["x"][b] - rows["x"][a] < 6 + 3 * grown_m)
        if not near.any():
            return found
        a, b = a[near], b[near]
        touch = np.ones(len(a), bool)
        for own, other in [(a, b), (b, a)]:
            offset = abs(np.einsum("nij,nj->ni", axes[own], centre[other] - centre[own]))
            spread = abs(np.einsum("nij,nkj->nik", axes[own], axes[other]))
            touch &= (offset < half[own] + np.einsum("nik,nk->ni", spread, half[other])).all(axis=1)
        cars = rows["vehicle"]
        found += zip(rows["t"][a[touch]], cars[a[touch]], cars[b[touch]], strict=True)
    return found
