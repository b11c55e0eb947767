"""Noisy sensors and the filter."""

import math
import statistics

import pytest
from pytest import approx


def errors(cars, column):
    return [row[f"est_{column}"] - row[column] for car in cars for row in car[20:]]


def test_the_filter_beats_the_raw_fix_and_the_report_agrees_with_the_recording(qfleet):
    report, cars = qfleet.record({"duration": 100}, scenario="studio")
    metrics = report["metrics"]
    assert metrics["fleet.rms_fix_error_m"] == approx(0.05 * math.sqrt(2), rel=0.03)
    assert metrics["fleet.rms_estimate_error_m"] < metrics["fleet.rms_fix_error_m"] / 2
    squares = [(r["est_x"] - r["x"]) ** 2 + (r["est_y"] - r["y"]) ** 2 for car in cars for r in car]
    assert metrics["fleet.rms_estimate_error_m"] == approx(
        math.sqrt(statistics.mean(squares)), rel=0.001
    )
    assert metrics["fleet.collisions"] == 0 and metrics["fleet.max_cross_track_m"] < 0.05


def test_each_sensor_has_the_noise_that_was_asked_for(qfleet):
    _, cars = qfleet.record({"sensors": {"encoder_noise": 0.02, "range_noise": 0.01}})
    assert statistics.stdev(errors(cars, "speed")) == approx(0.02, rel=0.05)
    assert statistics.stdev(errors(cars, "gap")) == approx(0.01, rel=0.05)
    assert abs(statistics.correlation(errors(cars[:1], "gap"), errors(cars[1:2], "gap"))) < 0.15


@pytest.mark.parametrize("rate, dropout", [(15, 0), (15, 0.75), (2, 0), (100, 0)])
def test_the_filter_has_the_error_of_a_kalman_filter(qfleet, rate, dropout):
    """Along a straight it is the scalar case: a random walk, measured `rate` times a second."""
    sensors = {"encoder_noise": 0.05, "fix_noise": 0.02, "fix_rate": rate, "fix_dropout": dropout}
    road = {"route.straight": 999, "fleet": {"vehicles": 30, "initial_speed": 0.4}}
    _, cars = qfleet.record(road | {"sensors": sensors, "duration": 150})
    walk = 0.05**2 * 0.01 / (rate * (1 - dropout))
    before_fix = walk / 2 + math.sqrt(walk**2 / 4 + walk * 0.02**2)
    measured = statistics.pstdev(errors([car[300:] for car in cars], "x"))
    assert measured == approx(math.sqrt(before_fix - walk / 2), rel=0.08)


def test_without_fixes_the_estimate_drifts_and_the_car_follows_it_off_the_route(qfleet):
    blind = {
        "sensors": {"gyro_noise": 0.1, "fix_dropout": 1},
        "route.straight": 99,
        "duration": 100,
    }
    report, cars = qfleet.record(blind)
    assert report["metrics"]["fleet.rms_fix_error_m"] is None
    assert max(abs(row["est_y"]) for car in cars for row in car) < 0.01
    assert report["metrics"]["fleet.max_cross_track_m"] > 0.5


def test_beacons_carry_estimates(qfleet):
    _, cars = qfleet.record({"v2v.outages": [{"start": 99}]}, scenario="studio")
    for sender, receiver in zip(cars[0], cars[1], strict=True):
        assert (receiver["heard0_s"], receiver["heard0_speed"]) == (
            sender["est_s"],
            sender["est_speed"],
        )


def test_a_noisy_platoon_stops_and_stays_stopped(qfleet):
    report, cars = qfleet.record(
        {"leader.profile": [[5, 0.4], [6, 0]], "duration": 60}, scenario="studio"
    )
    assert report["metrics"]["fleet.min_gap_m"] > 0.2
    assert all(car[-1]["s"] - car[600]["s"] < 0.02 for car in cars)


def test_exact_sensors_cost_no_memory_and_report_no_error(qfleet):
    report = qfleet.simulate({"route.straight": 50})
    unused = {row["name"] for row in report["buffers"] if row["bytes"] == 0}
    assert {"estimates", "channels", "jitters", "outlines", "models"} <= unused
    assert report["metrics"]["fleet.rms_estimate_error_m"] is None
