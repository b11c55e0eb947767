"""What the cars do, against answers worked out from the control laws."""

import cmath
import math

import pytest
from pytest import approx

ROAD = {"route.straight": 2000, "fleet.model": "lag", "fleet.vehicles": 3}
CONTROLLERS = ["ploeg", "acc", "idm", "path", "linear", "consensus"]


def amplitude(rows, radians_per_s, periods=4):
    """Of the speed's component at one frequency, over the last whole periods."""
    tail = [r for r in rows if r["t"] > rows[-1]["t"] - periods * 2 * math.pi / radians_per_s]
    mean = sum(r["speed"] for r in tail) / len(tail)
    wave = sum((r["speed"] - mean) * cmath.exp(-1j * radians_per_s * r["t"]) for r in tail)
    return 2 * abs(wave) / len(tail)


def car_to_car_gain(qfleet, settings, radians_per_s):
    sine = {"amplitude": 0.1, "period": 2 * math.pi / radians_per_s}
    steady = {"duration": 120, "fleet.initial_speed": 1, "leader.speed": 1, "leader.sine": sine}
    _, cars = qfleet.record(ROAD | steady | settings)
    return amplitude(cars[2], radians_per_s) / amplitude(cars[1], radians_per_s)


@pytest.mark.parametrize(
    "rate, headway, gain", [(20, 0.3, 1.065), (20, 1, 0.930), (100, 0.3, 1.053), (100, 1, 0.918)]
)
def test_ploeg_has_the_gain_of_its_transfer_function(qfleet, rate, headway, gain):
    settings = {"v2v.rate": rate, "v2v.delay": 0.15, "followers.headway": headway}
    assert car_to_car_gain(qfleet, settings, 0.6) == approx(gain, abs=0.01)


@pytest.mark.parametrize("headway, gain", [(0.3, 1.184), (1.2, 0.697)])
def test_acc_has_the_gain_of_its_transfer_function(qfleet, headway, gain):
    settings = {"followers": {"controller": "acc", "headway": headway}, "fleet.lag": 0.5}
    measured = car_to_car_gain(qfleet, settings | {"v2v.rate": 100}, 2 * math.pi * 0.2)
    assert measured == approx(gain, abs=0.01)


@pytest.mark.parametrize("speed, delta", [(0.4, 4), (1.2, 4), (0.9, 2.5)])
def test_idm_settles_at_its_equilibrium_gap(qfleet, speed, delta):
    followers = {"controller": "idm", "gains": {"delta": delta}}
    _, cars = qfleet.record(ROAD | {"followers": followers, "leader.speed": speed, "duration": 90})
    expected = (0.3 + 0.7 * speed) / math.sqrt(1 - (speed / 1.5) ** delta)
    assert [car[-1]["gap"] for car in cars[1:]] == approx([expected] * 2, abs=0.001)
    assert cars[2][-1]["gap_error"] == approx(0, abs=0.001)


@pytest.mark.parametrize("controller", CONTROLLERS)
def test_a_platoon_that_starts_at_speed_starts_at_equilibrium(qfleet, controller):
    settings = {"followers.controller": controller, "fleet.initial_speed": 0.4}
    metrics = qfleet.simulate(ROAD | settings | {"fleet.model": "qcar2"})["metrics"]
    assert metrics["fleet.rms_gap_error_m"] < 1e-4


def test_a_motor_model_cruises_at_the_measured_throttle_and_tops_out(qfleet):
    _, cars = qfleet.record({"leader.speed": 0.565})
    assert cars[0][-1]["throttle"] == approx(0.14, abs=0.03 / 6.62)
    report, cars = qfleet.record({"leader.speed": 3, "route.straight": 99})
    assert cars[0][-1]["speed"] == approx(6.62 * (0.3 - 0.053), abs=0.001)
    assert "max_speed" in report["run"]["notes"][0]


def test_the_leader_follows_a_profile_given_inline_or_as_a_file(qfleet):
    steady = ROAD | {"fleet.initial_speed": 0.4, "fleet.lag": 0, "duration": 20}
    report, cars = qfleet.record(steady | {"leader.profile": [[2, 0.4], [10, 0.8], [12, 0]]})
    speeds = {row["t"]: row["speed"] for row in cars[0]}
    assert [speeds[t] for t in [1, 6, 10, 11, 19]] == approx([0.4, 0.6, 0.8, 0.4, 0], abs=1e-3)
    qfleet.write("speed.csv", "Speed [m/s];Time (s)\n0,4;2\n0,8;10\n0;12\n")
    from_file = qfleet.simulate(steady | {"leader.profile": "speed.csv"})
    assert from_file["run"]["fingerprint"] == report["run"]["fingerprint"]


@pytest.mark.parametrize("controller", ["ploeg", "acc", "idm"])
@pytest.mark.parametrize("speed", [0.3, 1.2])
def test_the_platoon_stops_gently_at_the_end_of_an_open_route(qfleet, controller, speed):
    settings = {"route.straight": 15, "leader.speed": speed, "followers.controller": controller}
    report, cars = qfleet.record(settings | {"duration": 90})
    assert report["metrics"]["fleet.collisions"] == 0
    assert cars[0][-1]["s"] == approx(15, abs=0.01)
    assert min(row["accel"] for row in cars[0]) > -0.5
    assert all(car[-1]["speed"] < 1e-3 for car in cars)
    assert min(row["speed"] for car in cars for row in car) >= 0


def test_a_contact_counts_once_however_long_it_lasts(qfleet):
    blind = {"followers.gains": {"kp": 0, "kd": 0}, "fleet.initial_speed": 0.4}
    blind |= {"v2v": {"loss": 1, "timeout": 99}}
    report, cars = qfleet.record(ROAD | blind | {"leader.speed": 0, "worlds": 4})
    assert report["metrics"]["fleet.collisions"] == 8  # both followers run through the leader
    assert [row["collisions"] for row in report["vehicles"]] == [0, 4, 4]

    def reached(car):
        pairs = zip(cars[0], cars[car], strict=True)
        return next(own["t"] for leader, own in pairs if leader["s"] - own["s"] <= 0.425)

    assert report["contacts"] == [
        {"t_s": reached(car), "world": world, "vehicle": car, "other": 0, "kind": "ahead"}
        for car in [1, 2]
        for world in range(4)
    ]
    assert report["metrics"]["fleet.min_time_to_collision_s"] == 0
    assert report["metrics"]["fleet.min_gap_m"] == approx(cars[1][-1]["gap"], abs=1e-6)
    assert cars[1][-1]["gap"] < -5 and cars[1][-1]["speed"] == approx(0.4)


def test_a_platoon_that_outgrows_its_loop_is_warned_and_meets_its_tail(qfleet):
    report = qfleet.simulate({"route.circle": 0.7, "leader.speed": 0.6})
    assert "longer than its loop" in report["run"]["notes"][0]
    assert report["vehicles"][0]["collisions"] == 1
    assert report["vehicles"][0]["rms_gap_error_m"] is None


def test_the_recording_has_every_car_at_every_tick_and_agrees_with_the_report(qfleet):
    report, cars = qfleet.record({"duration": 100, "worlds": 1})
    lines = (qfleet.folder / "cars.csv").read_text().splitlines()
    assert lines[0].startswith(
        "t,world,vehicle,x,y,heading,speed,accel,steering,s,gap,gap_error,cross_track"
    )
    keys = [(float(line.split(",")[0]), int(line.split(",")[2])) for line in lines[1:]]
    assert keys == [(tick / 20, car) for tick in range(2000) for car in range(5)]
    assert cars[4][0]["s"] == 0 and cars[4][-1]["s"] > report["run"]["route_length_m"]
    for ahead, behind in zip(cars[1], cars[2], strict=True):
        assert behind["gap"] == approx(ahead["s"] - behind["s"] - 0.425, abs=1e-5)
    errors = [row["gap_error"] for car in cars[1:] for row in car]
    rms = math.sqrt(sum(error**2 for error in errors) / len(errors))
    assert report["metrics"]["fleet.rms_gap_error_m"] == approx(rms, abs=1e-6)
    for row, car in zip(report["vehicles"][1:], cars[1:], strict=True):
        assert row["peak_gap_error_m"] == approx(max(abs(r["gap_error"]) for r in car), abs=1e-6)
    assert "gap" not in qfleet.record({"route.straight": 9})[1][0][0]
