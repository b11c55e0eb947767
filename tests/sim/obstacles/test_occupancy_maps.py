"""ROS occupancy maps: what a lidar sees of them, against rays cast at each cell, and bad ones."""

import io
import json
import math
import struct
import zlib

import numpy as np
import pytest
from conftest import PLAIN, ROOT
from PIL import Image

import qfleet as client

LEGEND = {"image": "map.img", "resolution": 0.1, "origin": [0, 0, 0], "negate": 0}
LEGEND |= {"occupied_thresh": 0.65, "free_thresh": 0.196}
RANGE_M, BEAMS = 6, 720

pytestmark = pytest.mark.usefixtures("in_the_tests_folder")


def png(pixels, convert=None, **options):
    file = io.BytesIO()
    image = Image.fromarray(pixels)
    (image.convert(convert) if convert else image).save(file, "PNG", **options)
    return file.getvalue()


def pgm(pixels, white=255, is_text=False):
    height, width = pixels.shape
    head = f"P{2 if is_text else 5}\n# CREATOR: a test\n{width} {height}\n{white}\n".encode()
    if is_text:
        return head + " ".join(map(str, pixels.flat)).encode()
    return head + pixels.astype(">u2" if white > 255 else "u1").tobytes()


def map_write(qfleet, image, /, **changes):
    legend = {key: value for key, value in (LEGEND | changes).items() if value is not None}
    qfleet.write("maps/map.img", image)
    lines = [f"{key}: {json.dumps(value)}\n" for key, value in legend.items()]
    return str(qfleet.write("maps/map.yaml", "".join(lines)))


def scan_from(path, pose):
    lidar = {"beams": BEAMS, "range": RANGE_M, "model": "ideal"}
    settings = {"obstacles.map": path, "sensors.lidar": lidar, "cars.0.pose": pose}
    settings |= {"fleet.vehicles": 1, "fleet.initial_speed": 0, "duration": 0.05}
    arguments = ["--backend=native", "--workers=1"]
    with client.start(PLAIN, settings, cars=[0], fast=True, arguments=arguments) as fleet:
        assert fleet.step()
        (car,) = fleet.cars
        assert car.true_pose == pytest.approx(pose, abs=1e-4)
        return np.array(car.lidar.angles), np.array(car.lidar.distances)


def ranges_to_cells(is_occupied, start, angles, margin):
    """In cells, to squares that are grown by `margin`. The image's first row is the top."""
    corners = np.argwhere(is_occupied[::-1])[:, ::-1] - start
    directions = np.stack([np.cos(angles), np.sin(angles)], -1)[:, None]
    low, high = (corners - margin) / directions, (corners + 1 + margin) / directions
    enters, leaves = np.minimum(low, high).max(-1), np.maximum(low, high).min(-1)
    return np.where((enters <= leaves) & (enters > 0), enters, np.inf).min(-1)


def grey(values, white):
    """Each form gives the file, and how light each pixel is by map_server's rule."""
    pixels = np.round(values[..., 0] * white).astype(int)
    return pixels, pixels / white


def as_pgm(white, is_text=False):
    def form(values):
        pixels, shades = grey(values, white)
        return pgm(pixels, white, is_text), shades

    return form


def as_grey_png(white, kind, convert=None):
    def form(values):
        pixels, shades = grey(values, white)
        return png(pixels.astype(kind), convert), shades

    return form


def as_colour_png(channels, averaged):
    def form(values):
        pixels = np.round(values[..., channels] * 255).astype(np.uint8)
        return png(pixels), pixels[..., averaged].mean(-1) / 255

    return form


FORMS = {
    "pgm": as_pgm(255),
    "pgm up to 100": as_pgm(100),
    "pgm of 16 bits": as_pgm(65535),
    "pgm as text": as_pgm(1000, is_text=True),
    "png": as_grey_png(255, np.uint8),
    "png of 1 bit": as_grey_png(1, bool),
    "png of 16 bits": as_grey_png(65535, np.uint16),
    "png with a palette": as_grey_png(255, np.uint8, "P"),
    "png in colour": as_colour_png([0, 1, 2], [0, 1, 2]),
    "png with alpha": as_colour_png([0, 1, 2, 3], [0, 1, 2, 3]),
    "grey png with alpha": as_colour_png([0, 3], [0, 0, 0, 1]),
}


@pytest.mark.parametrize(("seed", "form"), list(enumerate(FORMS)))
def test_a_lidar_sees_just_the_occupied_cells(qfleet, seed, form):
    random = np.random.default_rng(seed)
    height, width = random.integers(30, 60, 2)
    start = random.uniform(0.3, 0.7, 2) * (width, height)
    negate = [0, 1, False, True][seed % 4]
    # Speckles that meet at their sides and corners, and grow denser away from the car.
    rows, columns = np.mgrid[height - 1 : -1 : -1, :width] + 0.5
    away = np.hypot(columns - start[0], rows - start[1])
    is_dark = random.random((height, width)) < (away - 4) / 150
    darkness = random.uniform(0, 0.45, (height, width, 4)) + 0.5 * is_dark[..., None]
    image, shades = FORMS[form](darkness if negate else 1 - darkness)
    threshold = 0.6543
    is_occupied = (shades if negate else 1 - shades) > threshold
    cell_m, (x, y), yaw = random.uniform(0.1, 0.25), random.uniform(-30, 30, 2), seed % 3 * 1.1
    legend = {"resolution": cell_m, "origin": [x, y, yaw], "occupied_thresh": threshold}
    path = map_write(qfleet, image, negate=negate, **legend)
    place = complex(x, y) + complex(*start) * cell_m * np.exp(1j * yaw)
    heading = random.uniform(-3, 3)
    angles, found_m = scan_from(path, [place.real, place.imag, heading])
    # A beam that passes within 0.1 mm of a corner may hit it or not.
    near_m, far_m = (
        cell_m * ranges_to_cells(is_occupied, start, angles + heading - yaw, margin_m / cell_m)
        for margin_m in (1e-4, -1e-4)
    )
    assert np.all(found_m >= np.minimum(near_m, RANGE_M) - 1e-3)
    assert np.all(np.minimum(found_m, RANGE_M) <= far_m + 1e-3)
    assert np.isfinite(found_m).sum() > BEAMS / 3 and np.isinf(found_m).any()


# The car looks east along a row of cells. All but the last are as near to occupied as can be.
ROWS = {
    "both tests are strict": ([[205], [102], [101]], {"occupied_thresh": 0.6}),
    "scale leaves out what is not opaque": ([[0, 254], [90, 255], [89, 255]], {"mode": "scale"}),
    "raw is in percent": ([[255], [101], [65], [66]], {"mode": "raw", "negate": 1}),
    "other keys mean nothing": ([[90], [89]], {"mode": "trinary", "free_thresh": None, "floor": 2}),
}


@pytest.mark.parametrize("case", ROWS)
def test_the_first_occupied_cell_is_that_of_map_server(qfleet, case):
    row, changes = ROWS[case]
    pixels = np.array([row], np.uint8)
    path = map_write(qfleet, png(pixels[..., 0] if len(row[0]) == 1 else pixels), **changes)
    angles, found_m = scan_from(path, [-1, 0.05, 0])
    assert found_m[np.argmin(abs(angles))] == pytest.approx(1 + 0.1 * (len(row) - 1), abs=1e-3)


def png_header(width, height):
    chunk = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + chunk + struct.pack(">I", zlib.crc32(chunk))


NOISE = np.random.default_rng(0).integers(0, 256, (20, 20), np.uint8)
BAD_IMAGES = {
    "is empty": b"",
    "is neither a PNG nor a PGM image; save the map as PNG or PGM": b"\xff\xd8\xff\xe0",
    "is cut short;": pgm(NOISE)[:-1],
    "is cut short; copy": pgm(NOISE, is_text=True)[:-8],
    "is a PNG file that is cut short or damaged": png(NOISE)[:-100],
    "lacks the width, height and greatest value": b"P5\n20 0\n255\n",
    "has a pixel that is not from 0 to 100": pgm(NOISE, 100),
    "has 100000 x 100000 pixels, and the limit is 100,000,000": b"P5 100000 100000 255\n",
    "has 4000000000 x 1 pixels, and the limit": png_header(4_000_000_000, 1),
    "have more than the limit of 4,000,000 straight edges": pgm(
        np.indices((1500, 1500)).sum(0) % 2, 1
    ),
}


def refusal(qfleet, path):
    return qfleet("check", PLAIN, f"--set=obstacles.map={path}", status=65).stderr


@pytest.mark.parametrize("cause", BAD_IMAGES)
def test_a_bad_image_is_refused_with_its_cause(qfleet, cause):
    message = refusal(qfleet, map_write(qfleet, BAD_IMAGES[cause]))
    assert "map.yaml:1:8: " in message and f"map.img {cause}" in message


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"image": "gone.pgm"}, "1:8: there is no image "),
        ({"image": ["a"]}, "1:8: image must name a file, not a list"),
        ({"resolution": None}, "1:1: an occupancy map needs the key resolution"),
        ({"resolution": 0}, "2:13: resolution must be from 0.0001 to 100"),
        ({"origin": [0, 0]}, "3:9: expected [x, y, yaw in radians]"),
        ({"origin": [0, 0, 90]}, "3:16: value 3 of [x, y, yaw in radians] must be from"),
        ({"negate": 2}, "4:9: negate must be 0, 1, false or true"),
        ({"occupied_thresh": 65}, "5:18: occupied_thresh must be from 0 to 1"),
        ({"mode": "binary"}, "7:7: mode cannot be 'binary'; choose from trinary, scale, raw"),
    ],
)
def test_a_bad_key_is_refused_at_its_place(qfleet, changes, expected):
    assert f"map.yaml:{expected}" in refusal(qfleet, map_write(qfleet, pgm(NOISE), **changes))


def test_another_file_in_place_of_the_map_is_refused(qfleet):
    tracks = ROOT / "configs/race-track"
    assert "is an image; name the YAML file" in refusal(qfleet, tracks / "circuit.png")
    assert "is not an occupancy map" in refusal(qfleet, qfleet.write("list.yaml", "[1, 2]"))
    assert "gone.yaml" in refusal(qfleet, "gone.yaml")


def test_the_examples_cars_lap_between_its_walls(qfleet):
    report, cars = qfleet.record({}, scenario="race-track")
    assert report["metrics"]["fleet.collisions"] == 0 and not report["run"]["notes"]
    assert cars[0][-1]["s"] - cars[0][0]["s"] > report["run"]["route_length_m"]
    pose = [cars[0][-1][key] for key in ("x", "y", "heading")]
    angles, found_m = scan_from(str(ROOT / "configs/race-track/circuit.yaml"), pose)
    left_m, right_m = (found_m[np.argmin(abs(angles - side * math.pi / 2))] for side in (1, -1))
    assert left_m + right_m == pytest.approx(2.2, abs=0.1)
