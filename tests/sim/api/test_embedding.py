"""The library in other people's programs: installed and linked, or loaded into Python."""

import json
import math
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pinned
import pytest
from conftest import BINARY, ROOT, SANITIZED, lean, only_with_all, output_of
from pytest import approx

pytestmark = pytest.mark.skipif(SANITIZED, reason="a program must be built with ASan to load it")

BUILD = Path(BINARY).parent
LIBRARY = BUILD / "libqfleet.so"
EXAMPLE = ROOT / "docs/fingerprint.c"

CTYPES = f"""
import ctypes, json
from ctypes import byref
lib = ctypes.CDLL({str(LIBRARY)!r})
error = ctypes.create_string_buffer(1028)

def call(name, *arguments):
    if not getattr(lib, "qfleet_" + name)(*arguments, error) & 1:
        raise RuntimeError(error.raw[4:].partition(b"\\0")[0].decode())

def start(scenario, settings, threads=0):
    texts = [f"{{key}}={{json.dumps(value)}}".encode() for key, value in settings.items()]
    model, simulation = ctypes.c_void_p(), ctypes.c_void_p()
    listed = (ctypes.c_char_p * (len(texts) + 1))(*texts)
    call("model_load", scenario.encode(), listed, byref(model))
    call("simulation_create", model, (ctypes.c_int * 4)(0, threads), byref(simulation))
    return model, simulation

def fingerprint(model, simulation):
    found = ctypes.c_uint64()
    call("step", simulation, lib.qfleet_model_ticks(model))
    call("fingerprint", simulation, byref(found))
    return f"{{found.value:016x}}"
"""


def in_python(qfleet, code):
    return output_of(qfleet.script(f"exec({CTYPES!r})\n{code}"))


@pytest.fixture
def prefix(qfleet):
    made = qfleet.folder / "made"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", made], check=True)
    return made.rename(qfleet.folder / "moved")


def test_the_example_builds_with_pkg_config_and_prints_the_runs_fingerprint(qfleet, prefix):
    assert len(EXAMPLE.read_text().splitlines()) < 40
    studio = prefix / "share/qfleet/studio.yaml"  # the installed one is used, not the checkout's
    studio.write_text(studio.read_text() + "seed: 7\n")
    path = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = output_of(qfleet.spawn(["pkg-config", "--cflags", "--libs", "qfleet"], env=path))
    output_of(qfleet.spawn(["cc", "-std=c99", "-pedantic-errors", EXAMPLE, *shlex.split(flags)]))
    assert output_of(qfleet.spawn(["./a.out"])).split() == [qfleet.fingerprint({"seed": 7})] * 2


def test_the_example_builds_with_cmake_as_cplusplus(qfleet, prefix):
    page = (ROOT / "docs/library.md").read_text()
    lines = re.search(r"```cmake\n(.*?)```", page, re.DOTALL)[1].replace(".c)", ".cpp)")
    qfleet.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.18)\nproject(p CXX)\n" + lines)
    shutil.copy(EXAMPLE, qfleet.folder / "fingerprint.cpp")
    output_of(qfleet.spawn(["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"]))
    output_of(qfleet.spawn(["cmake", "--build", "build"]))
    assert output_of(qfleet.spawn(["build/fingerprint"])).split() == [qfleet.fingerprint()] * 2


def test_it_exports_its_header_and_imports_nothing_that_changes_the_process():
    def symbols(which):
        listed = subprocess.check_output(["nm", "-D", which, LIBRARY], text=True)
        return {line.split()[-1].partition("@")[0] for line in listed.splitlines()}

    declared = re.findall(r"\b(qfleet_\w+)\(", (ROOT / "include/qfleet/qfleet.h").read_text())
    assert symbols("--defined-only") == set(declared)
    forbidden = "socket fork posix_spawn posix_spawnp system popen exit _exit abort setenv putenv "
    forbidden += "setlocale signal chdir setrlimit prctl stdout stderr json_set_alloc_funcs"
    assert not symbols("--undefined-only") & set(forbidden.split())
    needed = subprocess.check_output(["ldd", LIBRARY], text=True)
    assert "jansson" in needed and not re.search("zmq|libuv|curses|jemalloc", needed)


def test_in_python_it_gives_the_pinned_fingerprints(qfleet):
    pins = [pin for pin in pinned.without_cities()[1:] if not pinned.needs_opencl(pin)]
    shutil.copytree(pinned.FOLDER, qfleet.folder, dirs_exist_ok=True)
    qfleet.write("pins.json", json.dumps(pins))
    code = """for pin in json.load(open("pins.json")):
        print(fingerprint(*start(pin["scenario"], pin["set"], threads=2)))"""
    assert in_python(qfleet, code).split() == [pin["results"]["fingerprint"] for pin in pins]


def test_a_forked_child_goes_on_without_the_threads_and_can_free_the_simulation(qfleet):
    settings = {"worlds": 400, "duration": 2}
    code = f"""import os
model, simulation = start("studio", {settings}, threads=2)
assert len(os.listdir("/proc/self/task")) == threads + 1
if os.fork() == 0:
    print(fingerprint(model, simulation), flush=True)
    lib.qfleet_simulation_free(simulation)
    os._exit(0)
assert os.wait()[1] == 0"""
    few = (
        "import os\nthreads = len(os.listdir('/proc/self/task'))\nstart('studio', {}, threads=64)\n"
    )
    assert in_python(qfleet, few + code).strip() == qfleet.fingerprint(settings)


def test_its_state_is_the_recordings(qfleet):
    _, cars = qfleet.record({"duration": 3, "worlds": 40}, scenario="studio")
    names = sorted(set(cars[1][0]) - {"t", "world", "vehicle"})
    code = f"""simulation = start("studio", {{"worlds": 40}})[1]
call("step", simulation, 47)
for name in {names}:
    values = ctypes.POINTER(ctypes.c_double)()
    call("state", simulation, name.encode(), byref(values))
    print(json.dumps(values[:5]))"""
    for name, line in zip(names, in_python(qfleet, code).splitlines(), strict=True):
        recorded = [car[47].get(name, math.nan) for car in cars]
        assert json.loads(line) == approx(recorded, abs=1e-6, nan_ok=True), name


def test_a_locale_with_a_decimal_comma_changes_nothing_and_is_kept(qfleet):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", qfleet.folder / "de"], check=True)
    qfleet.env["LOCPATH"] = str(qfleet.folder)
    code = """import locale
locale.setlocale(locale.LC_ALL, "de")
print(fingerprint(*start("studio", {"v2v.loss": 0.25})), locale.str(0.5))"""
    assert in_python(qfleet, code).split() == [qfleet.fingerprint({"v2v.loss": 0.25}), "0,5"]


@pytest.mark.parametrize("settings", [{"worlds": 10**6}, {"route.circle": 9000}])
def test_running_out_of_memory_is_an_error_from_which_the_program_goes_on(qfleet, settings):
    code = f"""import resource
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (20 << 20), resource.RLIM_INFINITY))
try:
    start("studio", {settings})
except RuntimeError as failure:
    print(failure)
print(fingerprint(*start("studio", {{}})))"""
    failure, fingerprint = in_python(qfleet, code).splitlines()
    assert re.match("out of memory|cannot allocate", failure)
    assert fingerprint == qfleet.fingerprint()


@lean
def test_a_controller_file_brings_opencl_and_its_errors_name_their_line(qfleet):
    shutil.copy(ROOT / "configs/controllers/ploeg.c", qfleet.folder)
    qfleet.write("bad.c", "float control(Car *car, Gains gains) {\n    return nothing;\n}\n")
    code = """print(fingerprint(*start("studio", {"followers.controller.file": "ploeg.c"})))
try:
    start("studio", {"followers.controller.file": "bad.c"})
except RuntimeError as failure:
    print(failure)"""
    fingerprint, failure = in_python(qfleet, code).split("\n", 1)
    assert fingerprint == qfleet.fingerprint() and "bad.c:2" in failure


@pytest.mark.parametrize(
    "backend", [1, pytest.param(2, marks=only_with_all)], ids=["native", "opencl"]
)
def test_cars_that_are_steered_off_the_road_touch_only_what_they_hit(qfleet, backend):
    """Car 1 starts 1 m behind a parked car, and misses it in the worlds where it swerves."""
    code = f"""
settings = {{"route.straight": 20, "fleet.vehicles": 2, "worlds": 35, "leader.speed": 0,
    "fleet.initial_speed": 0, "fleet.initial_gap": 1, "cars.1.controller": "external"}}
model, _ = start("studio", settings)
simulation = ctypes.c_void_p()
call("simulation_create", model, (ctypes.c_int * 4)({backend}),
     byref(simulation))
ACCEL, STEERING = 0, 2
Orders = ctypes.c_double * 35
def figures(function, kind, *name):
    values = ctypes.POINTER(kind)()
    call(function, simulation, *name, byref(values))
    return values[1:70:2]
def episode(first):
    call("order", simulation, 1, ACCEL, Orders(*[0.2] * 35))
    steering = Orders(*[0.1 * (world % 2 == first) for world in range(35)])
    call("order", simulation, 1, STEERING, steering)
    call("step", simulation, 90)
    gaps = figures("state", ctypes.c_double, b"gap")
    return figures("collisions", ctypes.c_uint32), [gap != gap for gap in gaps]
found = [episode(0)]
call("reset", simulation, None, None, ctypes.c_size_t(34))
print(json.dumps(found + [episode(1)]))
"""
    for first, (collisions, sees_none) in enumerate(json.loads(in_python(qfleet, code))):
        assert sees_none[:34] == [world % 2 == first for world in range(34)]
        assert collisions[:34] == [world % 2 != first for world in range(34)]
