"""The single-track model, against the understeer formula and CommonRoad's own code."""

import importlib
import math
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import ROOT
from driving import drive
from pytest import approx
from scipy.integrate import solve_ivp

pytestmark = pytest.mark.usefixtures("in_the_tests_folder")
G, MU, FRONT, REAR = 9.81, 1.0489, 4.718, 5.4562
F1TENTH = {"mass": 3.74, "inertia": 0.04712, "lf": 0.15875, "lr": 0.17145, "h": 0.074}
QCAR = {"mass": 2.7, "inertia": 0.044, "lf": 0.128, "lr": 0.128, "h": 0.05}


def cornering(model, speed, steering, accel=0, duration=3, rate=100, **fleet):
    """Rows of time, x, y, heading, yaw rate, and the accelerometer ahead and to the left."""

    def driver(car, time):
        car.accelerate(accel, steering)
        return time, *car.true_pose, car.gyroscope[2], *car.accelerometer[:2]

    fleet |= {"model": model, "vehicles": 1, "initial_speed": speed, "lag": 0}
    settings = {"route.straight": 50, "duration": duration, "control_rate": rate, "fleet": fleet}
    return np.array(drive(settings, driver)[1])


@pytest.mark.parametrize(
    "model, wheelbase, speed, steering",
    [
        ("f1tenth", 0.3302, 0.6, 0.3),
        ("f1tenth", 0.3302, 3, -0.2),
        ("f1tenth", 0.3302, 12, 0.02),
        ("qcar2-dynamic", 0.256, 1.5, 0.3),
    ],
)
def test_steady_cornering_has_the_understeer_of_the_formula(model, wheelbase, speed, steering):
    gradient = (1 / FRONT - 1 / REAR) / (MU * G)
    yaw_rate = speed * steering / (wheelbase + gradient * speed**2)
    last = cornering(model, speed, steering)[-1]
    assert last[4] == approx(yaw_rate, rel=0.001)
    assert math.hypot(last[5], last[6]) == approx(abs(speed * yaw_rate), rel=0.002)


@pytest.fixture(scope="module")
def commonroad(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commonroad")
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder]
    subprocess.run([*install, "commonroad-vehicle-models==3.0.2"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("vehiclemodels.vehicle_dynamics_st").vehicle_dynamics_st


@pytest.mark.parametrize(
    "model, body, speed, steering, accel, rate",
    [
        ("f1tenth", F1TENTH, 1, 0.3, 0, 100),
        ("f1tenth", F1TENTH, 4, 0.12, 0, 20),
        ("f1tenth", F1TENTH, 2, -0.08, 2, 100),
        ("f1tenth", F1TENTH, 5, 0.06, -2, 1000),
        ("qcar2-dynamic", QCAR, 1.5, 0.25, 0, 100),
    ],
)
def test_a_step_in_steering_matches_commonroad(
    commonroad, model, body, speed, steering, accel, rate
):
    """CommonRoad has one stiffness for both axles, and is steered by a rate."""
    free = SimpleNamespace(min=-1, max=1, v_min=-99, v_max=99, v_switch=99, a_max=99)
    car = SimpleNamespace(
        tire=SimpleNamespace(p_dy1=MU, p_ky1=-MU * 5),
        **{"a": body["lf"], "b": body["lr"], "h_s": body["h"]},
        **{"m": body["mass"], "I_z": body["inertia"], "steering": free, "longitudinal": free},
    )
    keys = {"tyres": {"front_stiffness": 5, "rear_stiffness": 5}, "steering_rate": 0}
    rows = cornering(model, speed, steering, accel, 1.5, rate, servo_lag=0.02, **keys)
    lead = (body["lr"] - body["lf"]) / 2  # of the centre of mass
    x, y, _, _, heading, _, _ = solve_ivp(
        lambda _, state: commonroad(state, [(steering - state[2]) / 0.02, accel], car),
        (0, 1.5),
        [lead, 0, 0, speed, 0, 0, 0],
        t_eval=rows[:, 0],
        rtol=1e-9,
        atol=1e-10,
    ).y
    yaw_rates = np.diff(heading) * rate
    assert np.abs(rows[1:, 4] - yaw_rates).max() < 0.003 * np.abs(yaw_rates).max()
    off = np.hypot(rows[:, 1] - x + lead * np.cos(heading), rows[:, 2] - y + lead * np.sin(heading))
    assert off.max() < 0.001


@pytest.mark.parametrize("friction, speed, steering", [(MU, 6, 0.4), (0.3, 3, 0.3), (MU, 15, -0.4)])
def test_no_turn_is_harder_than_friction_allows(friction, speed, steering):
    rows = cornering("f1tenth", speed, steering, duration=8, tyres={"friction": friction})
    force = np.hypot(rows[:, 5], rows[:, 6])
    assert force.max() < 1.02 * friction * G
    assert force[-1] > 0.9 * friction * G
    assert abs(rows[-1, 4]) * speed == approx(force[-1], rel=0.02)  # it has not spun


def test_friction_limits_the_throttle_and_power_limits_acceleration():
    def throttle(car, _):
        car.write(0.3, 0)
        return car.accelerometer[0]

    ice = {"model": "qcar2-dynamic", "vehicles": 1, "tyres": {"friction": 0.1}}
    assert max(drive({"fleet": ice, "duration": 1}, throttle)[1]) == approx(0.1 * G, rel=1e-3)
    ahead = cornering("f1tenth", 10, 0, accel=99, duration=0.1)[1, 5]
    assert ahead == approx(9.51 * 7.319 / 10, rel=1e-3)


@pytest.mark.parametrize("throttle", [0.09, -0.2])
def test_slowly_and_in_reverse_it_is_the_kinematic_car(throttle):
    def driver(car, time):
        car.write(throttle, 0.5 * math.sin(time))
        return car.true_pose[:2]

    paths = [
        np.array(drive({"fleet": {"model": model, "vehicles": 1}, "duration": 8}, driver)[1])
        for model in ["qcar2", "qcar2-dynamic"]
    ]
    assert np.ptp(paths[0], axis=0).max() > 1
    assert paths[1] == approx(paths[0], abs=3e-4)


def test_the_yaw_rate_does_not_jump_as_the_models_blend():
    rows = cornering("qcar2-dynamic", 0, 0.5, accel=0.2, duration=5)
    assert np.diff(rows[100:, 4]).min() > 0 and np.diff(rows[100:, 4]).max() < 0.005


def test_a_built_in_car_that_slides_off_the_route_is_still_located(qfleet):
    too_fast = {"leader.speed": 9, "fleet": {"vehicles": 1, "max_accel": 6}}
    report, [rows] = qfleet.record(too_fast, scenario="race-track")
    route = np.loadtxt(ROOT / "configs/race-track/circuit.csv", delimiter=",", skiprows=1)
    away = max(np.hypot(*(route - [row["x"], row["y"]]).T).min() for row in rows)
    assert 3 < away <= report["metrics"]["fleet.max_cross_track_m"] + 0.3 < 2 * np.ptp(route)
