"""The simulated radio, against the statistics and the schedules that were asked of it."""

import itertools
import math
import random
import statistics

import pytest
from pytest import approx

ROAD = {"route.straight": 2000, "fleet.model": "lag", "fleet.vehicles": 3}
CRUISE = ROAD | {"fleet.initial_speed": 0.4, "v2v.topology": "pf"}
CAUSES = ["random", "burst", "range", "outage"]
# An entry that changes nothing, so that what was heard is recorded.
LISTENING = {"v2v.outages": [{"start": 1e6}]}


def drops(metrics):
    return {
        cause: metrics[f"v2v.dropped_{cause}"]
        for cause in CAUSES
        if metrics[f"v2v.dropped_{cause}"]
    }


def missed(rows):
    """For each tick of a radio with no delay, whether its beacon on the first link was lost."""
    return [row["heard0_t"] != row["t"] for row in rows[1:]]


@pytest.mark.parametrize("loss", [0, 0.2, 1])
def test_every_beacon_is_accounted_for(qfleet, loss):
    metrics = qfleet.simulate({"v2v.loss": loss, "v2v.delay": 0.12, "worlds": 50})["metrics"]
    links = 7 * 50
    assert metrics["v2v.expected"] == links * 600
    assert metrics["v2v.in_flight"] == links * 2
    assert metrics["v2v.delivered"] + metrics["v2v.dropped"] == links * 598
    deviation = math.sqrt(loss * (1 - loss) / (links * 598))
    assert metrics["v2v.dropped"] / (links * 598) == approx(loss, abs=4 * deviation)
    assert metrics["v2v.loss_ratio"] == approx(loss, abs=4 * deviation)


@pytest.mark.parametrize("delay, ticks", [(0, 0), (0.001, 1), (0.05, 1), (0.051, 2), (0.15, 3)])
def test_a_beacon_is_used_from_the_first_control_step_after_its_delay(qfleet, delay, ticks):
    """With no feedback and no filter, a follower's command is the last one that it heard."""
    echo = {"followers": {"gains": {"kp": 0, "kd": 0}, "headway": 0}, "control_rate": 20}
    _, cars = qfleet.record(ROAD | echo | {"v2v.delay": delay, "duration": 2})
    said, echoed = ([row["command"] for row in car] for car in cars[:2])
    assert any(said) and echoed[1 + ticks :] == said[: -1 - ticks]


def test_features_that_never_act_change_no_result(qfleet):
    lossy = {"v2v.loss": 0.3, "v2v.delay": 0.07, "worlds": 3}
    idle = LISTENING | {"v2v.range": 99, "v2v.burst": {"enter": 0, "leave": 1}}
    plain, hostile = (qfleet.simulate(lossy | more) for more in [{}, idle])
    assert hostile["run"]["fingerprint"] == plain["run"]["fingerprint"]
    for name in (name for name in plain["metrics"] if name.startswith("v2v.")):
        assert hostile["metrics"][name] == plain["metrics"][name]
    assert "this changes nothing" in hostile["run"]["notes"][0]


@pytest.mark.parametrize("delay, loss", [(0, 0), (0.12, 0), (0.03, 0.4)])
def test_the_mean_age_is_the_delay_and_half_a_tick_and_the_ticks_lost(qfleet, delay, loss):
    metrics = qfleet.simulate({"v2v": {"delay": delay, "loss": loss}, "worlds": 50})["metrics"]
    expected = delay + (0.05 - 0.01) / 2 + 0.05 * loss / (1 - loss)
    assert metrics["v2v.mean_age_s"] == approx(expected, abs=0.0005)
    if not loss:
        assert metrics["v2v.peak_age_s"] == approx(delay + 0.04)
        assert metrics["v2v.stale_s"] == 0


def test_jitter_reorders_beacons_and_the_newest_wins(qfleet):
    radio = {"v2v": {"delay": 0.05, "jitter": 0.2, "rate": 100}, "duration": 60}
    report, cars = qfleet.record(CRUISE | radio)
    held = [row["heard0_t"] for row in cars[1]]
    assert held == sorted(held)
    ages = [round((row["t"] - row["heard0_t"]) * 100) for row in cars[1][50:]]
    # The held beacon is over n steps old if none of the last n + 1 has arrived.
    older = itertools.accumulate(
        (1 - min(max(n - 5, 0) / 20, 1) for n in range(26)), lambda a, b: a * b
    )
    assert min(ages) == 6 and statistics.mean(ages) == approx(sum(older), abs=0.2)
    metrics = report["metrics"]
    assert metrics["v2v.dropped"] == 0 and 0 < metrics["v2v.reordered"] < metrics["v2v.delivered"]
    assert 2 * 6 <= metrics["v2v.in_flight"] <= 2 * 25


def test_bursts_have_the_share_and_the_length_of_their_markov_chain(qfleet):
    burst = {"v2v.burst": {"enter": 0.05, "leave": 0.2}, "duration": 1000, "worlds": 20}
    report, cars = qfleet.record(CRUISE | burst)
    lengths = [len(list(run)) for lost, run in itertools.groupby(missed(cars[1])) if lost]
    assert statistics.mean(lengths) == approx(1 / 0.2, rel=0.1)
    assert report["metrics"]["v2v.loss_ratio"] == approx(0.05 / (0.05 + 0.2), abs=0.005)
    assert list(drops(report["metrics"])) == ["burst"]
    metrics = qfleet.simulate(CRUISE | burst | {"v2v.burst.loss": 0.5, "v2v.loss": 0.1})["metrics"]
    shares = {cause: count / metrics["v2v.expected"] for cause, count in drops(metrics).items()}
    assert shares == approx({"random": 0.8 * 0.1, "burst": 0.2 * 0.5}, abs=0.003)


def test_range_is_as_the_crow_flies(qfleet):
    settings = {"fleet": {"vehicles": 2, "initial_gap": 3}, "followers.standstill": 3}
    report, cars = qfleet.record(settings | {"v2v.range": 3, "v2v.timeout": 99, "duration": 70})
    far = [math.dist((a["x"], a["y"]), (b["x"], b["y"])) > 3 for a, b in zip(*cars, strict=True)]
    assert missed(cars[1]) == far[1:] and 100 < sum(far) < 1300
    assert drops(report["metrics"]) == {"range": sum(far)}


def test_a_car_four_kilometres_away_is_out_of_range(qfleet):
    """Coordinates wrap every 4,096 m."""
    far = {"route.straight": 9000, "fleet": {"vehicles": 2, "initial_gap": 4095.5}, "duration": 1}
    assert qfleet.simulate(far | {"v2v.range": 100})["metrics"]["v2v.loss_ratio"] == 1


def test_an_outage_cuts_the_links_and_the_time_that_it_names(qfleet):
    outages = [{"from": 0, "to": [1, 2], "start": 10, "end": 12}, {"from": 1, "start": 29}]
    report, cars = qfleet.record(CRUISE | {"v2v.topology": "plf", "v2v.outages": outages})
    assert [tick + 1 for tick, lost in enumerate(missed(cars[1])) if lost] == list(range(200, 240))
    assert [row["heard1_t"] for row in cars[2][199:241]] == [9.95] * 41 + [12]
    metrics = report["metrics"]
    assert drops(metrics) == {"outage": 2 * 40 + 20}
    assert metrics["v2v.peak_age_s"] == approx(2.04)
    assert metrics["v2v.stale_s"] == approx(2 * 1.54 + 0.54)
    assert [row["fallback_s"] for row in report["vehicles"]] == approx([0, 1.54, 0.54])


@pytest.mark.parametrize(
    "controller, headway", [("ploeg", 0.7), ("path", 0), ("linear", 0), ("consensus", 0.7)]
)
def test_on_stale_data_a_controller_widens_its_headway_smoothly_and_recovers(
    qfleet, controller, headway
):
    outage = {"v2v.outages": [{"start": 5, "end": 100}], "v2v.topology": "plf", "duration": 200}
    report, cars = qfleet.record(CRUISE | outage | {"followers.controller": controller})
    at = {row["t"]: row for row in cars[2]}
    assert [at[t]["caution"] for t in [5.4, 8, 11, 102.5, 105.1]] == approx(
        [0, 0.5, 1, 0.5, 0], abs=0.02
    )
    assert [at[t]["gap"] for t in [99, 199]] == approx(
        [0.3 + 1.2 * 0.4, 0.3 + headway * 0.4], abs=0.002
    )
    assert max(abs(row["accel"]) for row in cars[2]) < 0.2
    assert report["metrics"]["fleet.collisions"] == 0


def test_each_car_widens_from_its_own_headway(qfleet):
    deaf = {"v2v.loss": 1, "cars.2.headway": 2, "followers.fallback.widening": 1, "duration": 120}
    _, cars = qfleet.record(CRUISE | deaf)
    assert [car[-1]["gap"] for car in cars[1:]] == approx(
        [0.3 + 1.7 * 0.4, 0.3 + 3 * 0.4], abs=0.001
    )


def test_linear_feedback_leaves_out_a_sender_that_has_gone_stale(qfleet):
    settings = {"followers.controller": "linear", "v2v.topology": "plf", "leader.speed": 0.8}
    cut = {"v2v.outages": [{"from": 0, "to": 2}]}
    report, cars = qfleet.record(CRUISE | settings | cut)
    assert report["metrics"]["fleet.fallback_s"] == 0
    assert cars[2][-1]["gap"] == approx(0.3, abs=0.001)


LIES = {
    "bias": ({"value": 0.2}, lambda truth, t, first: truth + 0.2),
    "scale": ({"value": 1.5}, lambda truth, t, first: truth * 1.5),
    "ramp": ({"value": 0.1}, lambda truth, t, first: truth + 0.1 * (t - 2)),
    "sine": (
        {"value": 0.1, "period": 3},
        lambda truth, t, first: truth + 0.1 * math.sin(2 * math.pi * (t - 2) / 3),
    ),
    "freeze": ({}, lambda truth, t, first: first),
}
COLUMNS = {"position": "s", "speed": "speed", "accel": "accel", "command": "command"}


@pytest.mark.parametrize("kind, field", itertools.product(LIES, COLUMNS))
def test_a_lie_changes_one_field_on_one_link_for_its_time(qfleet, kind, field):
    more, told = LIES[kind]
    lie = {"from": 0, "to": 1, "start": 2, "end": 6, "field": field, "kind": kind} | more
    settings = {"v2v.falsify": [lie], "leader.sine.period": 5, "duration": 8}
    report, cars = qfleet.record(ROAD | settings)
    for truth, victim, other in zip(*cars, strict=True):
        for name, column in COLUMNS.items():
            lying = name == field and 2 <= truth["t"] < 6
            heard = told(truth[column], truth["t"], cars[0][39][column]) if lying else truth[column]
            assert victim[f"heard0_{column}"] == approx(heard, abs=1e-5)
            assert other[f"heard1_{column}"] == truth[column]
    assert report["metrics"]["v2v.falsified"] == 80


def test_a_noisy_lie_is_normal_and_the_same_for_every_receiver(qfleet):
    lie = {"from": 0, "field": "speed", "kind": "noise", "value": 0.1}
    _, cars = qfleet.record(ROAD | {"v2v.falsify": [lie], "duration": 200})
    errors = [
        heard["heard0_speed"] - truth["speed"] for truth, heard in zip(*cars[:2], strict=True)
    ]
    assert (statistics.mean(errors), statistics.stdev(errors)) == approx((0, 0.1), abs=0.005)
    assert sum(abs(error) > 0.2 for error in errors) / len(errors) == approx(0.0455, abs=0.01)
    assert [row["heard0_speed"] for row in cars[1]] == [row["heard1_speed"] for row in cars[2]]


def test_the_lying_car_misleads_only_a_controller_that_trusts_it(qfleet):
    def least_gap(settings):
        return qfleet.simulate(settings, scenario="lying-car")["vehicles"][3]["min_gap_m"]

    assert least_gap({}) == approx(0.3 - 0.01 * (20 - 2), abs=0.005)  # it lags by k2 / k1 seconds
    assert least_gap({"followers.controller": "path", "v2v.topology": "plf"}) == approx(
        0.3, abs=1e-4
    )


@pytest.mark.parametrize("worlds", [1, 32])
def test_each_of_hundreds_of_outages_and_lies_covers_just_its_own_beacons(qfleet, worlds):
    pick = random.Random(worlds)

    def entries():
        ticks = [sorted(pick.sample(range(100), 2)) for _ in range(150)]
        ends = [pick.choice(["from", "to"]) for _ in ticks]
        return [
            {end: pick.randrange(90), "start": first / 20, "end": last / 20}
            for end, (first, last) in zip(ends, ticks, strict=True)
        ] + [{"start": 1, "end": 1.1}]

    def covered(schedule):
        return {
            (car, tick)
            for entry in schedule
            for car in range(1, 90)
            for tick in range(round(entry["start"] * 20), round(entry["end"] * 20))
            if entry.get("to", car) == car and entry.get("from", car - 1) == car - 1
        }

    outages, lies = entries(), entries()
    bias = {"field": "speed", "kind": "bias", "value": 0.01}
    radio = {"topology": "pf", "outages": outages, "falsify": [lie | bias for lie in lies]}
    fleet = {"duration": 5, "worlds": worlds, "route.straight": 200, "fleet.vehicles": 90}
    metrics = qfleet.simulate(fleet | {"v2v": radio})["metrics"]
    assert metrics["v2v.dropped_outage"] == worlds * len(covered(outages))
    assert metrics["v2v.falsified"] == worlds * len(covered(lies) - covered(outages))
