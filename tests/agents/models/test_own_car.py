"""The keys that describe a user's own car, and what its instruments read."""

import math

import numpy as np
import pytest
from conftest import PLAIN, sets
from driving import drive
from pytest import approx

pytestmark = pytest.mark.usefixtures("in_the_tests_folder")
OWN = {
    "wheelbase": 0.4,
    "steering_limit": 0.3,
    "steering_bias": -0.04,
    "servo_lag": 0.25,
    "motor": {"gain": 5, "dead_band": 0.02, "lag": 0.3},
}
PAIR = {"route.straight": 50, "fleet.vehicles": 2, "duration": 5}


@pytest.mark.parametrize(
    "keys", [{"fleet": OWN}, {"cars.1": OWN}, {"cars.1": OWN | {"model": "lag"}}]
)
def test_a_car_moves_as_its_keys_say(keys):
    def driver(car, _):
        car.write(0.2, 1)
        return car.speed, car.steering, car.gyroscope[2]

    rows = drive(PAIR | keys, driver, car=1)[1]
    assert rows[30][0] == approx(0.9 * (1 - math.exp(-1)), rel=1e-4)
    assert rows[25][1] == approx(0.3 * (1 - math.exp(-1)), rel=1e-4)
    slip = math.atan(math.tan(0.26) / 2)
    assert rows[-1][2] == approx(2 * 0.9 * math.sin(slip) / 0.4, rel=1e-4)


def test_the_servo_keeps_to_its_rate():
    def driver(car, _):
        car.accelerate(0, 0.4)
        return car.steering

    angles = drive(PAIR | {"fleet": {"steering_rate": 2, "servo_lag": 0}}, driver)[1]
    assert [angles[5], angles[10], angles[30]] == approx([0.1, 0.2, 0.4], abs=1e-6)


def test_one_cars_keys_leave_the_others_as_they_were(qfleet):
    own = OWN | {"sensors": {"fix_noise": 0.2, "fix_rate": 3, "fix_delay": 0.1}}
    _, usual = qfleet.record({"duration": 5}, scenario="studio")
    _, mixed = qfleet.record({"duration": 5, "cars.4": own}, scenario="studio")
    assert mixed[3] == usual[3]
    assert mixed[4][-1]["est_x"] != usual[4][-1]["est_x"]


@pytest.mark.parametrize("rate, delay", [(15, 0.03), (100, 0.5), (7, 1.23)])
def test_a_late_fix_is_of_the_pose_at_which_it_was_taken(rate, delay):
    def driver(car, _):
        car.write(0.2, 0.3)
        is_new = car.gps.readGPS()
        return car.true_pose, is_new and (*car.gps.position[:2], car.gps.orientation[2])

    sensors = {"fix_rate": rate, "fix_delay": delay}
    rows = drive(PAIR | {"cars.0.sensors": sensors}, driver)[1]
    late = round(delay * 100)
    fixes = [(step, fix) for step, (_, fix) in enumerate(rows) if fix and step]
    assert len(fixes) == approx(rate * (5 - delay), abs=1)
    for step, fix in fixes:
        assert step > late and fix == approx(rows[step - late][0], abs=1e-5)


@pytest.mark.parametrize("own", [{"steering_bias": 0.05}, {"steering_limit": 0.3}])
def test_junctions_are_measured_for_each_cars_own_steering(qfleet, own):
    traffic = [{"roam": True, "vehicles": 3} | own, {"roam": True, "vehicles": 3}]
    metrics = qfleet.simulate({"traffic": traffic, "duration": 200, "worlds": 4})["metrics"]
    assert metrics["fleet.collisions"] == 0 and metrics["traffic.mean_speed_mps"] > 0.05


def test_the_instruments_read_what_the_car_does():
    def driver(car, time):
        car.write(0.2 if time < 6 else -0.2, 0.3)
        electrics = car.motorCurrent, car.batteryVoltage
        return car.speed, car.gyroscope[2], *car.accelerometer, car.motorEncoder[0], *electrics

    rows = np.array(drive(PAIR | {"duration": 15, "sensors.gyro_bias": 0.02}, driver)[1])
    assert rows[1, 1] == approx(0.02, abs=1e-3)
    assert rows[1, 2] == approx(rows[1, 0] / 0.01, rel=1e-3)
    speed, yaw_rate, ahead, left, up, _, amps, volts = rows[599]
    slip = math.atan(math.tan(0.3) / 2)
    inward = speed * (yaw_rate - 0.02)
    assert [ahead, left, up] == approx(
        [-inward * math.sin(slip), inward * math.cos(slip), 9.81], abs=1e-3
    )
    travel = np.concatenate([[0], np.cumsum(rows[1:, 0] + rows[:-1, 0]) * 0.005])
    assert rows[:, 5] == approx(145_647 * travel, rel=1e-5, abs=2) and rows[-1, 5] < 0
    motor_speed = speed / 0.033 * 2590 / 247
    assert amps == approx((12.6 * 0.2 - 0.0047 * motor_speed) / 0.40, rel=0.01)
    assert rows[0, 7] > volts > 12.4 and rows[-1, 7] < volts and rows[-1, 6] < 0


def test_the_accelerometer_has_the_noise_that_was_asked_for():
    rows = drive(PAIR | {"sensors.accelerometer_noise": 0.2}, lambda car, _: car.accelerometer)[1]
    assert np.std(rows, axis=0) == approx([0.2] * 3, rel=0.12)
    assert np.mean(rows, axis=0) == approx([0, 0, 9.81], abs=0.04)


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"fleet.tyres.friction": 1}, "which the model qcar2 lacks; use qcar2-dynamic"),
        ({"cars.1.mass": {"total": 3}}, "fleet.mass.total needs tyres that slip"),
        ({"fleet": {"model": "lag", "motor": {"gain": 5}}}, "set both motor.gain and motor.lag"),
        ({"fleet.steering_limit": 30}, "steering_limit"),
        ({"cars.1.sensors": {"gyro_bais": 1}}, "did you mean 'sensors.gyro_bias'"),
        ({"cars.1.motor": 3}, "is a section of keys"),
    ],
)
def test_keys_that_do_not_fit_are_refused(qfleet, settings, message):
    assert message in qfleet("check", PLAIN, *sets(settings), status=65).stderr
