"""The route, as evenly spaced waypoints."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qfleet.command import PathLike, call


@dataclass(frozen=True)
class Route:
    length: float
    spacing: float
    closed: bool
    waypoints: NDArray[np.float64]
    """A row for each: x, y, heading, and curvature (positive to the left)."""

    @classmethod
    def from_nodes(cls, nodes: Iterable[int], map: PathLike = "sdcs") -> "Route":
        """The route of a run on `route: {map, nodes}`, without the run.

        `map` is a shipped map's name, or a file. Raises RunError if qfleet refuses either.
        """
        settings = {
            "route.map": map if isinstance(map, str) else os.path.join(".", map),
            "route.nodes": list(nodes),
            "fleet.vehicles": 1,  # which fits on any route
        }
        lines = call("check", settings, ["--waypoints"], os.devnull).stdout.splitlines()
        rows = np.loadtxt(lines, delimiter=",", skiprows=1)
        closed = np.array_equal(rows[0, 1:], rows[-1, 1:])
        waypoints = rows[: len(rows) - closed, 1:].copy()
        waypoints.flags.writeable = False
        return cls(float(rows[-1, 0]), float(rows[1, 0]), closed, waypoints)

    def pose(self, s: float) -> tuple[float, float, float]:
        """The x, y and heading at a distance along it. Past an open end it runs straight on."""
        last = len(self.waypoints) - 1
        nearest = round(s / self.spacing)
        nearest = nearest if self.closed else min(max(nearest, 0), last)
        x, y, heading, curvature = self.waypoints[nearest % (last + 1)].tolist()
        rest = s - nearest * self.spacing
        turn = curvature * rest if abs(rest) <= self.spacing else 0
        return x + rest * math.cos(heading), y + rest * math.sin(heading), heading + turn

    def locate(self, x: float, y: float, near: float) -> tuple[float, float]:
        """A point's distance along the route and its offset to the left.

        `near` is where it was last, such as `car.s`, so that a crossing cannot capture it.
        """
        s = near
        for _ in range(3):
            path_x, path_y, heading = self.pose(s)
            cos, sin = math.cos(heading), math.sin(heading)
            s += (x - path_x) * cos + (y - path_y) * sin
        return s, (y - path_y) * cos - (x - path_x) * sin
