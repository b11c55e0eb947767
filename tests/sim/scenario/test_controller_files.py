"""A user's controller in C."""

import csv
import math

import pytest
from conftest import ALL, PLAIN, ROOT, lean, only_with_all
from pytest import approx

pytestmark = lean
OPENCL = "--backend=opencl"
PLOEG = ROOT / "configs/controllers/ploeg.c"
HEAD = "float control(Car *car, Gains gains) {\n"


def with_file(path):
    return {"followers.controller": {"file": str(path)}}


def test_a_file_that_restates_ploeg_drives_as_it_does_even_on_stale_data(qfleet):
    rough = {"v2v": {"loss": 0.8, "delay": 0.07}, "worlds": 9, "followers.gains.kp": 0.3}
    built_in = qfleet.simulate(rough)
    assert built_in["metrics"]["fleet.fallback_s"] > 0
    saved = qfleet.write("wïndows copy.c", "\ufeff" + PLOEG.read_text().replace("\n", "\r\n"))
    runs = [
        qfleet.simulate(with_file(path) | rough, "--backend=auto", "--workers=2")["run"]
        for path in [PLOEG, saved]
    ]
    assert [run["fingerprint"] for run in runs] == [built_in["run"]["fingerprint"]] * 2
    assert runs[0]["backend"] == "opencl"
    assert (
        runs[0]["inputs"]["followers.controller.file"]
        == runs[1]["inputs"]["followers.controller.file"]
    )


PROBE = """#include<math.h>
GAIN(what, 0);  /* GAIN(hidden, 1) */
GAIN(x, -0.7f)
#define HALF 0.5
static float clamp(float x) { return HALF * x; }
float control(Car *car, Gains gains) {
    float x = gains.x, y = x, sum = 0;
    for (int i = 0; i < car->link_count; i++)
        sum += car_hears(car, i).fresh ? car_hears(car, i).places : 0;
    car->memory[7] += car->step;
    const float answers[] = {car->memory[7], car->time, sum, car->leader.distance, clamp(x),
        sinf(9 * gains.x), cos(y), expf(x), logf(-x), powf(x, 3), pow(-x, 1.5), tanhf(x),
        atan2f(0.3f, x), atan(x), sqrtf(2), fabsf(x), fminf(x, 0), floorf(x), pow(0, 0.1),
        fmax(NAN, 1), isnan(pow(NAN, 2)) && isnan(sin(NAN)) && isnan(exp(NAN)) && isnan(log(-1))};
    return answers[car->index - 1];
}
"""


def test_a_file_has_memory_links_helpers_and_the_usual_mathematics(qfleet):
    fleet = {"vehicles": 22, "model": "lag", "max_accel": 99, "initial_speed": 0.4}
    settings = {
        "fleet": fleet,
        "route.straight": 99,
        "control_rate": 20,
        "v2v.topology": "tplf",
        "duration": 0.5,
    }
    report, cars = qfleet.record(with_file(qfleet.write("probe.c", PROBE)) | settings, OPENCL)
    assert report["run"]["config"]["followers"]["gains"] == {"what": 0, "x": -0.7}
    assert [cars[1][9]["command"], cars[2][9]["command"]] == approx([0.45, 0.4])
    x = -0.7
    expected = [
        1 + 2 + 3,
        4 * (0.425 + 0.58),
        x / 2,
        math.sin(9 * x),
        math.cos(x),
        math.exp(x),
        math.log(-x),
        x**3,
    ]
    expected += [
        (-x) ** 1.5,
        math.tanh(x),
        math.atan2(0.3, x),
        math.atan(x),
        2**0.5,
        -x,
        x,
        -1,
        0,
        1,
        1,
    ]
    assert [car[1]["command"] for car in cars[3:]] == approx(expected, abs=3e-6)


def test_helpers_may_have_any_name_and_any_arguments(qfleet):
    source = """#define PAIR 1, 2
        #define CALL(function) function(car)
        typedef struct { float gap, sum; } Both;
        float gap(Car *), sum(float, /* , */ float), none();
        float step(Both both) { return both.gap - both.sum; }
        float control(Car *car, Gains gains) {
            const float gap = gap(car) - CALL(gap) + car->gap - car->gap;
            return gap + (sum(PAIR) + sum(sum(4, 8), none()) + step((Both){64, 32})) / 128;
        }
        float gap(Car *car) { return car->gap; }
        float sum(float a, float b) { return a + b; }
        float none(void) { return 16; }"""
    _, cars = qfleet.record(with_file(qfleet.write("any.c", source)) | {"duration": 0.1}, OPENCL)
    assert cars[1][1]["command"] == approx(63 / 128, abs=1e-6)


def test_cars_may_have_different_files_whose_gains_a_sweep_reaches(qfleet):
    helper = "#ifndef K\n#define K 1\n#endif\nfloat sign(void) { return K; }\n"
    qfleet.write(
        "sub/push.c", helper + "GAIN(push, 0.1)\n" + HEAD + "return sign() * gains.push; }"
    )
    qfleet.write("sub/own.c", "#define K 7\n" + helper + PLOEG.read_text())
    cars = "{1: {controller: {file: own.c}}, 4: {controller: {file: push.c}, gains: {push: 0}}}"
    scenario = qfleet.write("sub/s.yaml", f"duration: 2\ncars: {cars}")
    report, rows = qfleet.record({"cars.4.gains.push": 0.25}, OPENCL, scenario=scenario)
    assert rows[4][-1]["command"] == 0.25 and rows[3] == qfleet.record({"duration": 2})[1][3]
    assert {"cars.1.controller.file", "cars.4.controller.file"} < set(report["run"]["inputs"])
    table = csv.DictReader(
        qfleet("sweep", scenario, "--vary=cars.4.gains.push=0,0.25").stdout.splitlines()
    )
    assert [row["fingerprint"] == report["run"]["fingerprint"] for row in table] == [False, True]


def test_a_sweep_sets_a_file_beside_a_built_in_and_finds_a_broken_one_first(qfleet):
    vary = f"--vary=followers.controller=acc,{{file: {PLOEG}}},ploeg"
    rows = list(csv.DictReader(qfleet("sweep", PLAIN, vary, "--workers=1").stdout.splitlines()))
    assert rows[0]["fingerprint"] != rows[1]["fingerprint"] == rows[2]["fingerprint"]
    qfleet.write("bad.c", HEAD + "return nothing; }")
    result = qfleet("sweep", PLAIN, vary + ",{file: bad.c}", status=65)
    assert "bad.c:2:" in result.stderr and result.stdout == ""


@pytest.mark.parametrize(
    "source, message",
    [
        (
            "GAIN(kp, 1)\n" + HEAD + "  return gains.kd;\n}",
            "my file.c:3:16: no member named 'kd' in 'Gains'",
        ),
        (HEAD + "  float x = 1\n  return x;\n}", "my file.c:2:14: expected ';'"),
        (HEAD + "  return frob(1);\n}", "my file.c:2:10: "),
        (HEAD + "  if (car->gap > 1) return 1;\n}", "my file.c:3:1: non-void function"),
        (HEAD + "  return car->memory[8];\n}", "my file.c:2:10: array index 8 is past the end"),
        (
            "\nfloat control(Car car) { return 0; }",
            "my file.c:2:7: conflicting types for 'control'",
        ),
        (HEAD + "  return 0;\n", "my file.c:2:"),
        ("float aid(float);\n" + HEAD + "return aid(1); }", "symbol aid"),
        (
            "float controller(Car *car, Gains gains) { return 0; }",
            "there is no function 'float control(",
        ),
        ("\n\nGAIN(kp, 1/2)\n", "my file.c:3: expected GAIN(name, number)"),
        ("GAIN(a, 1) GAIN(a, 2)", "the gain a is declared twice"),
        ('#include "mine.h"', "my file.c:1: a controller is one file"),
        ("x".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_fault_in_the_file_is_shown_at_its_own_line(qfleet, source, message):
    qfleet.write("my file.c", source)
    for command in ["check", "run"] if ALL or "kd" in message else ["run"]:
        errors = qfleet(
            command, PLAIN, "--set=followers.controller.file=my file.c", status=65
        ).stderr
        assert message in errors
    assert not list(qfleet.folder.glob("logs/*"))


def test_nothing_is_substituted_for_a_file(qfleet):
    arguments = ["run", PLAIN, f"--set=followers.controller.file={PLOEG}"]
    assert (
        "native backend cannot run it" in qfleet(*arguments, "--backend=native", status=65).stderr
    )
    no_driver = {"OCL_ICD_VENDORS": str(qfleet.folder)}
    assert "no OpenCL device" in qfleet(*arguments, env=no_driver, status=69).stderr
    assert "it has: kp, kd" in qfleet(*arguments, "--set=followers.gains.k=1", status=65).stderr


@pytest.mark.parametrize(
    "result", ["sqrt(-car->time)", pytest.param("1 / car->speed", marks=only_with_all)]
)
def test_a_result_that_is_not_finite_fails_the_run_and_names_the_car(qfleet, result):
    qfleet.write("nan.c", HEAD + f"return car->index == 3 && car->time > 0.99f ? {result} : 0; }}")
    errors = qfleet(
        "run", PLAIN, "--fast", "--workers=1", "--set=followers.controller.file=nan.c", status=1
    ).stderr
    assert "car 3 in world 0 is not finite from tick 20" in errors
