"""What the tests of road networks share: scenarios, maps, and geometry of their own."""

import itertools
import json

import numpy as np

MIDDLE = [0.1, 1.0]  # the Studio's crossroads
NORTH, EAST = [3, 1, 13, 19], [22, 9, 7, 5]  # two open routes through it
CROSSROADS = {
    "nodes": {0: [-6, 0, 0], 1: [6, 0, 0], 2: [0, -5, 90], 3: [0, 5, 90]},
    "edges": [[0, 1], [2, 3]],
}
STRAIGHT = {"nodes": {0: [0, 0, 0], 1: [30, 0, 0]}, "edges": [[0, 1]]}


def roaming(cars=8, **group):
    return {"traffic": [{"roam": True, "vehicles": cars} | group]}


def on_map(qfleet, road_map, **network):
    return {"network": {"map": str(qfleet.write("map.yaml", json.dumps(road_map)))} | network}


def results(report):
    exact = ("fleet.", "v2v.", "traffic.")
    metrics = {name: value for name, value in report["metrics"].items() if name.startswith(exact)}
    return report["run"]["fingerprint"], metrics, report["contacts"], report.get("gridlocks")


def column(rows, name):
    return np.array([row.get(name, np.nan) for row in rows])


def corners(rows):
    """By row, corner and axis."""
    c, s = np.cos(column(rows, "heading")), np.sin(column(rows, "heading"))
    ahead, left = np.array([1, 1, -1, -1]) * 0.2125, np.array([1, -1, -1, 1]) * 0.096
    x = column(rows, "x")[:, None] + np.outer(c, ahead) - np.outer(s, left)
    y = column(rows, "y")[:, None] + np.outer(s, ahead) + np.outer(c, left)
    return np.stack([x, y], axis=2)


def outlines_cross(first, second):
    """For each row. Bodies of one size overlap only if their sides cross."""

    def left(a, b, p):
        return np.cross(b - a, p - a) > 0

    a, b = first[:, :, None], np.roll(first, 1, axis=1)[:, :, None]
    c, d = second[:, None], np.roll(second, 1, axis=1)[:, None]
    return ((left(a, b, c) != left(a, b, d)) & (left(c, d, a) != left(c, d, b))).any(axis=(1, 2))


def contacts_in(cars):
    """(time, the two cars) of each contact that begins in a recording."""
    times, bodies = [column(rows, "t") for rows in cars], [corners(rows) for rows in cars]
    found = []
    for a, b in itertools.combinations(range(len(cars)), 2):
        both, of_a, of_b = np.intersect1d(times[a], times[b], return_indices=True)
        touching = outlines_cross(bodies[a][of_a], bodies[b][of_b])
        found += [(t, {a, b}) for t in both[touching & ~np.r_[False, touching[:-1]]]]
    return sorted(found, key=lambda contact: contact[0])


def time_at(rows, name, value):
    """When a column first reaches a value."""
    return next(row["t"] for row in rows if row[name] >= value)
