"""The kernel's text, as qfleet hands it to a driver, on compilers stricter than PoCL's."""

import os
import re
import sys
from pathlib import Path

import pytest
from conftest import PLAIN, ROOT, SANITIZED

pytestmark = pytest.mark.skipif(SANITIZED, reason="these preload a library, and ASan must be first")

FILE = """GAIN(kp, 0.5)
static float gap(Car *car), clamp(float x, float low);
float one(void) { return 1; }
float dot(Vector v) { return v.x * v.y; }
float control(Car *car, Gains gains) {
    const float x = gap(car) * gains.kp + dot((Vector){car->speed, one()});
    return clamp(x, -1) + sin(x) * cos(x) + pow(x, 1.5) * tanh(x) + atan2(x, log(x)) / sqrtf(x);
}
static float gap(Car *car) { return car->gap; }
static float clamp(float x, float low) { return fmax(x, low); }
"""


# NVIDIA's is not free software; scripts/check-platforms fetches it.
@pytest.fixture(params=["strict", *["nvidia"] * ("NVIDIA_COMPILER" in os.environ)])
def compiler(request, qfleet):
    library = qfleet.compile_library("mock.so", (ROOT / "tests/data/mock_driver.c").read_text())
    command = f"{sys.executable} {Path(__file__).with_name('compilers.py')} {request.param}"
    qfleet.env |= {"LD_PRELOAD": str(library), "MOCK_COMPILER": command, "MOCK_GPUS": "0"}
    return request.param


def build(qfleet, source, status=69, scenario=PLAIN):
    """PoCL has no program afterwards, so even a good build ends the run."""
    setting = [f"--set=followers.controller.file={source}"] if source else []
    rare = ["--set=sensors.lidar={}"]  # so that a whole kernel has every feature
    if scenario == "motorway":
        setting, rare = [f"--set=network.equipped.controller={{file: {source}}}"], []
    return qfleet("run", scenario, "--backend=opencl", *rare, *setting, status=status).stderr


@pytest.mark.parametrize(
    "source, scenario, roads",
    [(None, PLAIN, 0), ("mine.c", PLAIN, 0), ("mine.c", "merge", 1), ("mine.c", "motorway", 2)],
)
@pytest.mark.parametrize("gpus", ["0", ""])
def test_the_whole_kernel_builds_in_both_forms(qfleet, compiler, gpus, source, scenario, roads):
    qfleet.write("mine.c", FILE)
    qfleet.env |= {"QFLEET_KERNEL": "whole", "MOCK_GPUS": gpus}
    errors = build(qfleet, source, scenario=scenario)
    assert "could not create the kernel" in errors
    options, _, ptx = (qfleet.folder / "built").read_text().partition("\n")
    assert f"BUILT_FEATURES={2**32 - 1}u" in options or scenario == "motorway"
    assert f"FOR_NETWORKS={roads}" in options
    assert ("VECTORISE_LANES" in options, "CONTROLLER_FILES" in options) == (not gpus, bool(source))
    if compiler == "nvidia":
        found = set(re.findall(r"\b(?:fma|mad|div|rcp|r?sqrt)[.\w]*\.f\d+", ptx))
        assert found - {"rcp.rn.f32"} == {"div.rn.f32", "sqrt.rn.f32"} and ".ftz" not in ptx
        # The assembler may fuse a product that names no rounding, so each must be by a power of 2.
        for factor in re.findall(r"\bmul\.f32.*, (.*);", ptx):
            assert factor.startswith("0f") and int(factor[2:], 16) % 2**23 == 0


def test_mesa_gets_the_form_with_short_loops_even_on_a_cpu(qfleet, compiler):
    qfleet.env |= {"MOCK_GPUS": "", "MOCK_PLATFORM": "rusticl"}
    build(qfleet, None)
    assert "VECTORISE_LANES" not in (qfleet.folder / "built").read_text()


def test_a_variadic_macro_is_refused_at_its_own_file_and_line(qfleet, compiler):
    qfleet.write("mïne.c", FILE + "#define ALL(...) __VA_ARGS__\nfloat late(void) { return none; }")
    *log, message = build(qfleet, "mïne.c", status=65).splitlines()
    assert re.match(r"mïne.c:11:13: error: variadic macros", message)
    assert any("mïne.c:12:27: error: use of undeclared identifier 'none'" in line for line in log)
    assert not any("<kernel>" in line for line in log)


def test_a_fault_in_the_kernel_is_shown_at_its_line_and_not_blamed_on_a_file(qfleet, compiler):
    qfleet.write("mine.c", FILE)
    qfleet.env["MOCK_COMPILER"] += " -DTILE_LANES=1"
    lines = (ROOT / "agents/math/portable.h").read_text().splitlines()
    line = 1 + lines.index("enum { TILE_LANES = 32 };")
    assert f"the kernel does not build: portable.h:{line}:8: error" in build(qfleet, "mine.c")
