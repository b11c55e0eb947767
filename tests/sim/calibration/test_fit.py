"""`qfleet calibrate` against logs from another simulator, whose cars are known."""

import functools
import json
import math
import random
import re

import pytest
from drives import CAR, COLUMNS, NOISE, RACER, RACING, as_csv, blur, drive, steps

MOTOR = [key for key in CAR if ".motor." in key]
STEERING = ["fleet.wheelbase", "fleet.servo_lag", "fleet.steering_bias", "fleet.steering_limit"]
NO_GYRO = [column for column in COLUMNS if column != "yaw_rate"]


@functools.cache
def minute():
    return blur(drive())


def calibrate(qfleet, rows, *options, columns=COLUMNS):
    qfleet.write("log.csv", as_csv(rows, columns))
    return json.loads(qfleet("calibrate", "log.csv", "--json", *options).stdout)


def values(result):
    return {key: row["value"] for key, row in result["parameters"].items()}


def assert_recovered(result, car, without=()):
    assert result["fit"] == "good"
    assert values(result) == pytest.approx({k: car[k] for k in car if k not in without}, rel=0.02)


def short(**driving):
    return blur(drive(duration=20, rate=50, **driving))


def test_a_noisy_minute_gives_every_parameter_within_two_per_cent(qfleet):
    result = calibrate(qfleet, minute())
    assert_recovered(result, CAR)
    assert not result["undetermined"] and not result["notes"]
    assert result["held_out_from_s"] == pytest.approx(45, abs=0.5)
    for name, row in result["errors"].items():
        assert [row["held_out_rms"], row["noise"]] == pytest.approx([NOISE[name]] * 2, rel=0.15)
    assert calibrate(qfleet, minute()) == result


def test_the_printed_keys_make_a_scenario_whose_recording_gives_them_back(qfleet):
    qfleet.write("log.csv", as_csv(minute()))
    printed = qfleet("calibrate", "log.csv").stdout
    assert "speed in m/s:  o log" in printed and "held out" in printed and "+- 0.00" in printed
    keys = printed[printed.index("# Paste") :]
    driving = "leader: {speed: 0.6, sine: {amplitude: 0.3, period: 5}}\nduration: 30\n"
    qfleet.write("own.yaml", keys + "route: {map: sdcs, nodes: [10, 4, 20, 13, 10]}\n" + driving)
    report = qfleet.simulate({}, "--record=cars.csv", scenario="own.yaml")
    assert report["run"]["config"]["sensors"]["fix_delay"] == pytest.approx(0.2, rel=0.02)
    result = json.loads(qfleet("calibrate", "cars.csv", "--json").stdout)
    hidden = ["fleet.servo_lag", "fleet.steering_limit", "sensors.gyro_bias", "sensors.fix_delay"]
    assert_recovered(result, CAR, without=hidden)
    assert "servo's angle" in result["undetermined"]["fleet.servo_lag"]["cause"]
    assert "vehicle 0" in result["notes"][0]


def test_the_intervals_hold_the_truth_and_are_no_wider_than_they_need_be(qfleet):
    """Errors in units of their stated deviation have a mean square of 1. For 90 of them, 0.55 to
    1.6 holds 999 times in 1,000."""
    clean = drive(duration=20, rate=25)
    scores = [
        (row["value"] - CAR[key]) / (row["uncertainty"] / 1.96)
        for seed in range(10)
        for key, row in calibrate(qfleet, blur(clean, seed))["parameters"].items()
    ]
    assert len(scores) == 90 and 0.55 < sum(score**2 for score in scores) / 90 < 1.6


def test_noise_that_drifts_widens_the_intervals(qfleet):
    """With a correlation of 0.9 from row to row, 19 readings are worth one."""
    rows = drive(duration=40, rate=50)
    white = calibrate(qfleet, blur(rows), columns=COLUMNS[:4])["parameters"]
    chance, error = random.Random(1), 0
    for row in rows:
        error = 0.9 * error + chance.gauss(0, NOISE["speed"] * math.sqrt(1 - 0.9**2))
        row["speed"] += error
    for key, row in calibrate(qfleet, rows, columns=COLUMNS[:4])["parameters"].items():
        assert row["uncertainty"] / white[key]["uncertainty"] == pytest.approx(19**0.5, rel=0.35)


def test_a_car_unlike_the_model_is_found_without_a_gyro_in_reverse_and_from_a_rolling_start(qfleet):
    car = dict(zip(CAR, [25, 0.15, 1.5, 0.8, 0.5, -0.12, 0.25, 0, 0.45], strict=True))
    rows = drive(car, rate=20, duration=40, jitter=0.5, speed=4, throttle=steps(1, -0.6, 0.6, 3))
    result = calibrate(qfleet, blur(rows), "--model=lag", columns=NO_GYRO)
    assert_recovered(result, car, without=["sensors.gyro_bias"])
    most = max(abs(row["throttle"]) for row in rows)
    assert result["keys"]["fleet"]["max_speed"] == pytest.approx(25 * (most - 0.15), rel=0.01)
    qfleet.write("own.yaml", result["yaml"])
    qfleet("check", "own.yaml")


def test_a_tight_steering_limit_is_not_taken_for_a_long_wheelbase(qfleet):
    car = dict(zip(CAR, [5.6, 0.097, 1.8, 0.536, 0.31, 0.082, 0.25, 0, 0.084], strict=True))
    found = values(calibrate(qfleet, blur(drive(car, 36), 36), columns=NO_GYRO))
    for key in ("fleet.wheelbase", "fleet.steering_limit"):
        assert found[key] == pytest.approx(car[key], rel=0.02)


def test_pauses_and_outliers_do_no_harm(qfleet):
    chance = random.Random(2)
    rows = [dict(row) for row in minute() if row["t"] % 13 < 11]
    for row in rows:
        for name in NOISE:
            if name in row and chance.random() < 0.03:
                row[name] += 10 ** chance.uniform(-0.3, 3)
    result = calibrate(qfleet, rows)
    assert values(result) == pytest.approx(CAR, rel=0.02, abs=0.001) and result["fit"] == "good"
    assert result["pauses"] == 4
    assert result["errors"]["speed"]["outliers"] == pytest.approx(0.03 * len(rows), rel=0.25)


@pytest.mark.parametrize("rows_late, words", [(3, "30.\\d ms after"), (-1, "(9|10).\\d ms before")])
def test_commands_that_are_logged_at_another_time_are_allowed_for(qfleet, rows_late, words):
    rows = minute()[:3000]
    shifted = [
        row | {name: rows[i + rows_late][name] for name in ("throttle", "steering")}
        for i, row in enumerate(rows[:-3])
    ]
    result = calibrate(qfleet, shifted[1:], columns=COLUMNS[:5])
    found = values(result)
    for key in ("fleet.motor.lag", "fleet.servo_lag"):
        assert found[key] == pytest.approx(CAR[key], rel=0.01)
    assert re.search(words, result["notes"][0])


def test_limits_to_the_throttle_and_to_the_servos_rate_are_found(qfleet):
    car = CAR | {"throttle_limit": 0.3, "fleet.steering_rate": 1.5}
    result = calibrate(qfleet, short(car=car, throttle=steps(3, 0.1, 0.5, 1.5)))
    assert "no more throttle than 0.3," in result["notes"][0]
    for key in [*MOTOR, *STEERING, "fleet.steering_rate"]:
        assert values(result)[key] == pytest.approx(car[key], rel=0.02)


def test_tyres_are_fitted_and_a_model_without_them_is_said_to_fit_badly(qfleet):
    rows = blur(drive(RACER, rate=50, duration=30, **RACING), scale=0.5)
    result = calibrate(qfleet, rows, "--model=f1tenth")
    assert_recovered(result, RACER, without=["fleet.tyres.friction", "fleet.steering_limit"])
    assert "never slide" in result["undetermined"]["fleet.tyres.friction"]["cause"]
    assert "friction is 1.0489" in result["parameters"]["fleet.tyres.rear_stiffness"]["condition"]
    result = calibrate(qfleet, rows)
    assert result["fit"] == "poor" and "qcar2-dynamic" in result["verdict"]
    assert [result["errors"][name]["fit"] for name in ("speed", "yaw_rate")] == ["good", "poor"]


def test_tyres_that_slide_show_their_friction(qfleet):
    car = RACER | {"fleet.tyres.friction": 0.5}
    driving = RACING | {"steering": steps(1, -0.4, 0.4, 0.9)}
    found = values(calibrate(qfleet, short(car=car, **driving), "--model=f1tenth"))
    for key in ("fleet.tyres.friction", "fleet.tyres.front_stiffness"):
        assert found[key] == pytest.approx(car[key], rel=0.02)


def test_a_car_that_mostly_stands_is_fitted_by_its_driving(qfleet):
    levels = steps(1, 0.05, 0.3, 1.7)
    truth = drive(rate=50, throttle=lambda t: levels(t) * (t % 30 < 7))
    rows = [
        row | ({"speed": 0} if true["speed"] < 1e-3 else {})
        for true, row in zip(truth, blur(truth), strict=True)
    ]
    found = values(calibrate(qfleet, rows))
    for key in [*MOTOR, *STEERING]:
        assert found[key] == pytest.approx(CAR[key], rel=0.02)


@pytest.mark.parametrize(
    "name, factor, fit",
    [("speed", 1.05, "rough"), ("heading", 57.3, "poor"), ("steering", -1, "poor")],
)
def test_a_column_with_the_wrong_scale_spoils_the_verdict(qfleet, name, factor, fit):
    rows = [{k: v * (factor if k == name else 1) for k, v in row.items()} for row in short()]
    assert calibrate(qfleet, rows)["fit"] == fit


def test_a_car_that_changes_shows_in_the_held_out_error(qfleet):
    rows = [row | {"speed": row["speed"] + 0.05 * (row["t"] > 45)} for row in minute()]
    error = calibrate(qfleet, rows, columns=COLUMNS[:4])["errors"]["speed"]
    assert error["held_out_rms"] == pytest.approx(math.hypot(0.05, NOISE["speed"]), rel=0.05)


@pytest.mark.parametrize(
    "driving, columns, lost, cause",
    [
        ({"steering": lambda t: 0}, COLUMNS, STEERING, "the steering never changes"),
        ({"throttle": lambda t: 0.15}, COLUMNS, MOTOR[:2], "trade off"),
        ({"throttle": lambda t: 0.03}, COLUMNS, [*MOTOR, *STEERING, "sensors.fix_delay"], "moves"),
        ({"steering": steps(1, -0.3, 0.3, 1)}, COLUMNS, ["fleet.steering_limit"], "no limit shows"),
        ({}, COLUMNS[:5], ["sensors.fix_delay"], "no position fixes"),
        ({}, COLUMNS[:4], [*STEERING, "sensors.gyro_bias", "sensors.fix_delay"], "turns"),
        (
            {"throttle": steps(1, 0.15, 0.151, 2)},
            COLUMNS,
            MOTOR[:2],
            "trades off against fleet.motor.dead_band",
        ),
    ],
)
def test_what_a_log_cannot_determine_is_explained_and_left_out(
    qfleet, driving, columns, lost, cause
):
    result = calibrate(qfleet, short(**driving), columns=columns)
    assert set(result["undetermined"]) == set(lost) and result["fit"] == "good"
    assert cause in result["undetermined"][lost[0]]["cause"]
    assert not [key for key in lost if f" {key.split('.')[-1]}:" in result["yaml"]]
    for key, row in result["parameters"].items():
        assert row["value"] == pytest.approx(CAR[key], abs=2 * row["uncertainty"])
