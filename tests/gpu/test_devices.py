"""The GPU's form of the kernel, without a GPU: under Oclgrind, and on PoCL passed off as two."""

import json
import os
import re
import subprocess

import cities
import pytest
from conftest import (
    BINARY,
    PLAIN,
    QUICK_BUILD,
    ROOT,
    SANITIZED,
    WORTH_A_GPU,
    lean,
    only_with_all,
    output_of,
    sets,
)
from traffic import results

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


def under_oclgrind(qfleet, settings, scenario=PLAIN):
    """Returns the report, and what Oclgrind found: it exits 0 whatever that is."""
    # It lacks the intrinsics that LLVM brings in for rotations, and when it inlines.
    unoptimised = ["--build-options", "-cl-opt-disable -Dalways_inline=unused"]
    checks = ["--data-races", "--uniform-writes", "--check-api"]
    command = ["oclgrind", *unoptimised, *checks, BINARY, "run", scenario]
    process = qfleet.spawn([*command, "--fast", "--json", "--backend=opencl", *sets(settings)])
    output, findings = process.communicate(timeout=500)
    return json.loads(output), re.sub("^note: .*\n", "", findings, flags=re.MULTILINE)


@pytest.mark.parametrize(
    "division",
    [pytest.param({"worlds": 48, "run.workers": 1}, marks=only_with_all), {"run.workers": 2}],
)
@lean
def test_oclgrind_finds_no_race_or_overrun_and_gives_the_same_bits(qfleet, division):
    report, findings = under_oclgrind(qfleet, EVERYTHING | division)
    assert findings == "" and "Oclgrind" in report["run"]["device"]
    assert (
        report["run"]["fingerprint"] == qfleet.simulate(EVERYTHING | division)["run"]["fingerprint"]
    )


@lean
@only_with_all
def test_oclgrind_finds_none_in_traffic(qfleet):
    groups = [{"nodes": [4, 14], "vehicles": 2, "at": 0.1}, {"nodes": [7, 14], "depart": 0.05}]
    settings = {key: EVERYTHING[key] for key in ["sensors", "v2v", "v2v.falsify"]}
    settings |= {"traffic": groups, "duration": 0.25, "control_rate": 20, "run.workers": 2}
    report, findings = under_oclgrind(qfleet, settings)
    assert findings == "" and "Oclgrind" in report["run"]["device"]
    assert report["run"]["fingerprint"] == qfleet.simulate(settings)["run"]["fingerprint"]


@lean
@only_with_all
def test_oclgrind_finds_none_in_a_city(qfleet):
    scenario = cities.write(qfleet, "lights", cities.random_demand("lights", 1, 24, 1), duration=4)
    settings = {"network.equipped.share": 0.5, "v2v.topology": "range", "run.workers": 1}
    report, findings = under_oclgrind(qfleet, settings, scenario)
    assert findings == "" and "Oclgrind" in report["run"]["device"]
    assert results(report) == results(qfleet.simulate(settings, scenario=scenario))


@lean
@only_with_all
def test_oclgrind_does_find_an_overrun(qfleet):
    qfleet.write(
        "far.c", "float control(Car *car, Gains gains) { return car_hears(car, 9).speed; }"
    )
    settings = {"followers.controller.file": "far.c", "duration": 0.05, "run.workers": 1}
    assert "Invalid read" in under_oclgrind(qfleet, settings)[1]


# One build then serves every size of work-group and of launch.
QUICK_GPU_BUILD = QUICK_BUILD and QUICK_BUILD | {"POCL_WORK_GROUP_SPECIALIZATION": "0"}


@pytest.fixture
def two_devices(qfleet):
    library = qfleet.compile_library("mock.so", (ROOT / "tests/data/mock_driver.c").read_text())
    qfleet.env |= {"LD_PRELOAD": str(library), "POCL_DEVICES": "pthread pthread"}


@pytest.fixture
def two_gpus(qfleet, two_devices):
    qfleet.env |= QUICK_GPU_BUILD | {"MOCK_GPUS": "01"}


def devices_of(report):
    return [row["device"] for row in report["processes"] if row["role"] == "worker"]


@pytest.mark.parametrize(
    "arguments, devices",
    [
        (["--set=worlds=20000"], [0, 1]),
        (["--set=worlds=100"], [None]),
        (["--set=worlds=100", "--backend=opencl"], [0]),
        (["--set=worlds=1", "--workers=3", "--backend=opencl"], [0, 1, 0]),
        (["--set=worlds=100", "--workers=2", "--device=1"], [1, 1]),
    ],
)
def test_workers_spread_over_the_gpus(qfleet, two_gpus, arguments, devices):
    report = qfleet.report("bench-10k", "--duration=0.5", *arguments)
    assert devices_of(report) == devices
    native = qfleet.report("bench-10k", "--duration=0.5", arguments[0], "--backend=native")
    assert report["run"]["fingerprint"] == native["run"]["fingerprint"]


@only_with_all
def test_a_city_has_the_same_results_on_two_gpus(qfleet, two_gpus):
    scenario = cities.write(qfleet, "town", cities.random_demand("town", 1, 200, 20), duration=40)
    settings = {"network.equipped.share": 0.5, "v2v.loss": 0.2}
    report = qfleet.simulate(settings, "--backend=opencl", "--workers=2", scenario=scenario)
    assert devices_of(report) == [0, 1]
    assert results(report) == results(qfleet.simulate(settings, scenario=scenario))


QUICK = [PLAIN, "--fast", "--duration=1"]
LARGE = [PLAIN, "--fast", "--duration=0.1", WORTH_A_GPU]
PLOEG = f"--set=followers.controller.file={ROOT}/configs/controllers/ploeg.c"


def test_auto_takes_a_gpu_only_for_a_large_fleet_on_few_workers(qfleet, two_gpus):
    def choice(*arguments):
        run = qfleet.report(*arguments)["run"]
        return run["backend"], run["workers"], " ".join(run["notes"])

    assert choice(*QUICK) == ("native", 1, "")
    assert choice(*QUICK, "--backend=opencl") == ("opencl", 1, "")
    assert choice(*LARGE) == ("opencl", 1, "")
    for workers, reason in [(3, "each need a context"), (9, "more than 8 workers")]:
        backend, _, notes = choice(*LARGE, f"--workers={workers}")
        assert backend == "native" and reason in notes


def test_auto_builds_no_kernel_for_a_cpu(qfleet):
    qfleet.env["POCL_CACHE_DIR"] = str(qfleet.folder / "cache")
    for job, workers in [
        ([*LARGE, "--set=route.circle=2"], 1),
        (["studio", "--fast"], 1),
        (["studio", "--duration=0.1"], 5),
    ]:
        run = qfleet.report(*job)["run"]
        assert (run["backend"], run["workers"], run["notes"]) == ("native", workers, [])
    assert not list(qfleet.folder.glob("cache/**/program.bc"))
    qfleet.report(*QUICK, "--backend=opencl", env=QUICK_BUILD | {"QFLEET_KERNEL": "lean"})
    assert list(qfleet.folder.glob("cache/**/program.bc"))


def test_auto_gives_workers_the_worlds_that_are_too_few_for_threads(qfleet):
    cores = len(os.sched_getaffinity(0))
    for worlds, cars, workers in [(10, 1500, min(cores, 7)), (1, 15000, 1), (64 * cores, 100, 1)]:
        size = sets({"worlds": worlds, "fleet.vehicles": cars, "route.straight": 2 * cars})
        run = qfleet.report("bench-10k", "--duration=0.1", "--backend=native", *size)["run"]
        assert run["workers"] == workers


def test_a_fleet_too_big_for_the_device_goes_native_if_it_may(qfleet, two_gpus):
    qfleet.env["MOCK_BYTES"] = "1000"
    report = qfleet.report(*LARGE)
    assert report["run"]["backend"] == "native"
    assert "native backend: this fleet needs" in report["run"]["notes"][0]
    for arguments, advice in [
        (["--backend=opencl", "--workers=1"], "more workers, or --backend native, or fewer cars"),
        (["--backend=opencl", "--workers=2"], "--backend native, or fewer cars"),
        (["--device=1"], "--backend native with no device named, or fewer cars"),
        ([PLOEG, "--workers=2", "--set=worlds=2"], "fewer cars or worlds"),
    ]:
        errors = qfleet("check", PLAIN, "--set=v2v.topology=pf", *arguments, status=65).stderr
        assert errors.endswith(f"; use {advice}\n")


def test_work_groups_are_no_larger_than_the_kernel_allows(qfleet, two_gpus):
    many = [*QUICK, "--set=worlds=33"]
    run = qfleet.report(*many, "--backend=opencl", env={"POCL_MAX_WORK_GROUP_SIZE": "48"})["run"]
    assert run["fingerprint"] == qfleet.report(*many, "--backend=native")["run"]["fingerprint"]


def test_a_gpu_is_preferred_wherever_it_is_listed(qfleet, two_devices):
    assert devices_of(qfleet.report(*LARGE, env=QUICK_GPU_BUILD | {"MOCK_GPUS": "1"})) == [1]


@pytest.mark.parametrize(
    "fault, cause", [("crash", "signal 6"), ("hang", "hung"), ("refuse", "does not build")]
)
@lean
def test_a_bad_device_does_not_hide_a_good_one(qfleet, two_devices, fault, cause):
    arguments = [*QUICK, "--workers=1", PLOEG]
    fingerprint = qfleet.report(*arguments)["run"]["fingerprint"]  # the cache is warm from here
    qfleet.env |= {"MOCK_GPUS": "0", "MOCK_FAULT": fault}
    report = qfleet.report(*arguments, "--set=run.timeout=0.01")
    assert devices_of(report) == [1] and report["run"]["fingerprint"] == fingerprint
    assert re.match(f"passing over device 0 .*{cause}", report["run"]["notes"][0])


@lean
def test_a_build_log_is_shown_whole_and_a_good_file_is_not_blamed(qfleet, two_devices):
    result = qfleet("check", PLAIN, PLOEG, "--device=0", env={"MOCK_FAULT": "refuse"}, status=69)
    *log, message = result.stderr.splitlines()
    assert log[-100:] == [f"  | step.h:{n}:1: error: not on this device" for n in range(1, 101)]
    assert "the kernel does not build: step.h:1:1" in message


def test_doctor_goes_on_past_a_driver_that_crashes(qfleet, two_devices):
    output = " ".join(qfleet("doctor", env={"MOCK_FAULT": "crash"}, status=1).stdout.split())
    assert re.search("signal 6 .* 1 .* agrees with the native backend.* Limits", output)


def test_a_driver_that_crashes_as_it_loads_does_not_hide_another(qfleet):
    crashing = "void abort(void); __attribute__((constructor)) void load(void) { abort(); }"
    qfleet.write("vendors/bad.icd", str(qfleet.compile_library("bad.so", crashing)))
    qfleet.write("vendors/good.icd", "libpocl.so.2")
    qfleet.env["OCL_ICD_VENDORS"] = "vendors"
    run = qfleet.report(*QUICK, "--workers=2", "--backend=opencl")["run"]
    assert run["backend"] == "opencl" and run["status"] == "completed"
    assert re.match("passing over vendors/bad.icd: .*signal 6", run["notes"][0])
    assert re.search("bad.icd.*agrees with", qfleet("doctor", status=1).stdout, re.DOTALL)


def test_doctor_and_check_survive_a_driver_that_crashes_as_it_loads(qfleet):
    crashing = qfleet.preload("void abort(void); int clGetPlatformIDs(void) { abort(); }")
    output = " ".join(qfleet("doctor", env=crashing, status=1).stdout.split())
    assert re.search("signal 6 .* Limits", output)
    result = qfleet("check", PLAIN, WORTH_A_GPU, env=crashing)
    assert "backend  native" in result.stdout and "signal 6" in result.stderr


def test_the_gpu_script_fails_without_a_gpu(qfleet):
    process = qfleet.spawn([ROOT / "scripts/check-gpu"], stderr=subprocess.STDOUT)
    assert "no GPU" in process.communicate()[0] and process.returncode == 1


@only_with_all
def test_the_gpu_script_passes_each_check_that_a_mock_can(qfleet, two_gpus):
    brief = ["--seconds=0.1", "--target=0", "--scale=0.002"]
    output = output_of(qfleet.spawn([ROOT / "scripts/check-gpu", *brief]))
    assert output.count("ok ") == 16 and "FAILED" not in output
