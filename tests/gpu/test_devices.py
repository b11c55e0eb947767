"""The GPU's form of the kernel, without a GPU: under Oclgrind, and on PoCL passed off as two."""

import json
import re
import subprocess

import pytest
from conftest import BINARY, PLAIN, ROOT, SANITIZED, output_of, sets

pytestmark = pytest.mark.skipif(SANITIZED, reason="these preload a library, and ASan must be first")

EVERYTHING = {
    "duration": 0.15,
    "control_rate": 40,
    "fleet.vehicles": 7,
    "cars": {
        n + 1: {"controller": c}
        for n, c in enumerate(["acc", "idm", "path", "linear", "consensus"])
    },
    "sensors": {"fix_noise": 0.05, "range_noise": 0.01},
    "v2v": {"loss": 0.3, "jitter": 0.07, "range": 2, "timeout": 0.1, "outages": [{"from": 0}]},
    "v2v.falsify": [{"field": "speed", "kind": "noise", "value": 0.1}],
}


def under_oclgrind(qfleet, settings):
    """Returns the report, and what Oclgrind found: it exits 0 whatever that is."""
    # It lacks the intrinsics that LLVM brings in for rotations, and when it inlines.
    unoptimised = ["--build-options", "-cl-opt-disable -Dalways_inline=unused"]
    checks = ["--data-races", "--uniform-writes", "--check-api"]
    command = ["oclgrind", *unoptimised, *checks, BINARY, "run", PLAIN]
    process = qfleet.spawn([*command, "--fast", "--json", "--backend=opencl", *sets(settings)])
    output, findings = process.communicate(timeout=500)
    return json.loads(output), re.sub("^note: .*\n", "", findings, flags=re.MULTILINE)


@pytest.mark.parametrize("division", [{"worlds": 48, "run.workers": 1}, {"run.workers": 2}])
def test_oclgrind_finds_no_race_or_overrun_and_gives_the_same_bits(qfleet, division):
    report, findings = under_oclgrind(qfleet, EVERYTHING | division)
    assert findings == "" and "Oclgrind" in report["run"]["device"]
    assert (
        report["run"]["fingerprint"] == qfleet.simulate(EVERYTHING | division)["run"]["fingerprint"]
    )


def test_oclgrind_does_find_an_overrun(qfleet):
    qfleet.write(
        "far.c", "float control(Car *car, Gains gains) { return car_hears(car, 9).speed; }"
    )
    settings = {"followers.controller.file": "far.c", "duration": 0.05, "run.workers": 1}
    assert "Invalid read" in under_oclgrind(qfleet, settings)[1]


AS_GPU = """
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
cl_int clGetDeviceInfo(cl_device_id id, cl_device_info name, size_t size, void *out, size_t *got) {
    typeof(&clGetDeviceInfo) real = dlsym(RTLD_NEXT, __func__);
    const cl_int code = real(id, name, size, out, got);
    if (name == CL_DEVICE_TYPE && out)
        *(cl_device_type *)out = CL_DEVICE_TYPE_GPU;
    return code;
}
"""


@pytest.fixture
def two_gpus(qfleet):
    library = qfleet.compile_library("as_gpu.so", AS_GPU)
    qfleet.env |= {"LD_PRELOAD": str(library), "POCL_DEVICES": "pthread pthread"}


@pytest.mark.parametrize(
    "arguments, devices",
    [
        (["--set=worlds=20000"], [0, 1]),
        (["--set=worlds=100"], [0]),
        (["--set=worlds=1", "--workers=3"], [0, 1, 0]),
        (["--set=worlds=100", "--workers=2", "--device=1"], [1, 1]),
    ],
)
def test_workers_spread_over_the_gpus(qfleet, two_gpus, arguments, devices):
    report = qfleet.report("bench-10k", "--duration=0.5", *arguments)
    assert [row["device"] for row in report["processes"] if row["role"] == "worker"] == devices
    native = qfleet.report("bench-10k", "--duration=0.5", arguments[0], "--backend=native")
    assert report["run"]["fingerprint"] == native["run"]["fingerprint"]


def test_the_gpu_script_fails_without_a_gpu(qfleet):
    process = qfleet.spawn([ROOT / "scripts/check-gpu"], stderr=subprocess.STDOUT)
    assert "no GPU" in process.communicate()[0] and process.returncode == 1


def test_the_gpu_script_passes_each_check_that_a_mock_can(qfleet, two_gpus):
    output = output_of(qfleet.spawn([ROOT / "scripts/check-gpu", "--seconds=0.1", "--target=0"]))
    assert output.count("ok ") == 8 and "FAILED" not in output
