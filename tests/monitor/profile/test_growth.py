"""Which courses of a line's bytes count as growth, over seeded series of looks."""

import random

import conftest  # noqa: F401 (it puts the package on the path)
import pytest

from qfleet.profiling.qfleet_profiling import Line

MEGABYTE, LOOKS = 1_000_000, 60
# By name: the bytes at a look, and the megabytes by which they truly grow.
COURSES = {
    "a list": (lambda look, _: look * MEGABYTE, 60),
    "a list that is freed at the end": (lambda look, _: look % LOOKS * MEGABYTE, 59),
    "a list that begins late": (lambda look, _: max(look - 40, 0) * MEGABYTE, 20),
    "an array, seen twice while it is copied": (
        lambda look, r: look * r.randint(1, 2) * MEGABYTE,
        60,
    ),
    "a table and a trickle": (lambda look, _: 500 * MEGABYTE + look, 0),
    "a table that is filled at the start": (lambda look, _: min(look, 20) * MEGABYTE, 0),
    "a list that is freed midway": (lambda look, _: look * (look < 40) * MEGABYTE, 0),
    "buffers of any size": (lambda _, r: r.randint(0, 100) * MEGABYTE, 0),
    "a batch that is filled and emptied": (lambda look, _: look % 7 * MEGABYTE, 0),
}


@pytest.mark.parametrize("name", COURSES)
def test_growth_is_found_where_there_is_some(name):
    course, megabytes = COURSES[name]
    right = 0
    for seed in range(100):
        line, chance = Line(), random.Random(seed)
        for look in range(1, LOOKS + 1):
            line.add(course(look, chance), look, 1)
        right += line.growth(LOOKS) / MEGABYTE == pytest.approx(megabytes, rel=0.1, abs=0.01)
    assert right >= (95 if "twice" not in name else 75)
