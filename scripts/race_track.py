#!/usr/bin/python3
"""Draws the track of configs/race-track.yaml. Needs python3-scipy and python3-pil."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.interpolate import CubicSpline
from scipy.spatial import cKDTree

WIDTH_M = 2.2
CORNERS = [(0, 0), (8, 0), (15, 0.5), (19, 4), (17, 8.5), (12, 8), (8, 6.5), (4.5, 9), (3, 13)]
CORNERS += [(-2, 14), (-5.5, 10), (-5, 3)]


def loop_through(corners, step_m):
    """Points about `step_m` apart on a smooth closed curve."""
    ends = np.array([*corners, corners[0]])
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(ends, axis=0).T))]
    places = np.linspace(0, along[-1], round(along[-1] / step_m), endpoint=False)
    return CubicSpline(along, ends, bc_type="periodic")(places)


def track_write(stem, centre, cells, resolution_m):
    """A centre line, and an occupancy map with a line two cells thick at each side of the track."""
    origin = np.round((centre.min(0) + centre.max(0) - np.multiply(cells, resolution_m)) / 2, 2)
    middles = origin + (np.stack(np.meshgrid(*map(np.arange, cells)), -1) + 0.5) * resolution_m
    outer_m = WIDTH_M / 2 + 2 * resolution_m
    line = cKDTree(loop_through(centre, resolution_m / 2))
    away_m, _ = line.query(middles, distance_upper_bound=outer_m)
    is_wall = (away_m > WIDTH_M / 2) & (away_m < outer_m)
    Image.fromarray(np.where(is_wall, 0, 255).astype(np.uint8)[::-1]).save(f"{stem}.png")
    np.savetxt(f"{stem}.csv", centre, "%.3f", ",", header="x_m,y_m")
    Path(f"{stem}.yaml").write_text(
        f"image: {Path(stem).name}.png\nresolution: {resolution_m}\n"
        f"origin: [{origin[0]}, {origin[1]}, 0.0]\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )


if __name__ == "__main__":
    stem = Path(__file__).parents[1] / "configs/race-track/circuit"
    track_write(stem, loop_through(CORNERS, 0.5), (580, 380), 0.05)
