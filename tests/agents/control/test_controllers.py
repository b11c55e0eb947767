"""The cooperative controllers, mixed fleets and the ring, against their laws and their theory."""

import cmath
import itertools
import math
import statistics

import pytest
from conftest import ALL, SANITIZED
from pytest import approx

CONTROLLERS = ["ploeg", "acc", "idm", "path", "linear", "consensus"]
LONG = pytest.mark.skipif(SANITIZED, reason="millions of steps, of code that other tests cover")
TOPOLOGIES = ["pf", "plf", "bd", "bdl", "tpf", "tplf"]
ROAD = {"route.straight": 500, "fleet.initial_speed": 0.4}


@pytest.mark.parametrize("controller", CONTROLLERS)
def test_a_braking_platoon_comes_to_rest_without_contact_or_chatter(qfleet, controller):
    braking = {"leader.profile": [[1, 0.4], [2, 0]], "duration": 45}
    least = []
    for rate in [100, 1000]:
        settings = {"followers.controller": controller, "control_rate": rate}
        report, cars = qfleet.record(ROAD | braking | settings)
        assert report["metrics"]["fleet.collisions"] == 0
        least.append([row["min_gap_m"] for row in report["vehicles"][1:]])
        for rows in cars:
            assert max(row["speed"] for row in rows if row["t"] >= 40) < 1e-3
            pushes = [row["accel"] > 0 for row in rows if abs(row["accel"]) > 0.002]
            assert len(list(itertools.groupby(pushes))) <= 4
    assert least[0] == approx(least[1], abs=0.005)


def path_law(own, heard, gap):
    c1, xi, wn = 0.3, 1.5, 0.4
    ahead, leader = heard[own["vehicle"] - 1], heard[0]
    q = xi + math.sqrt(xi**2 - 1)
    return (
        (1 - c1) * ahead["command"]
        + c1 * leader["command"]
        - (2 * xi - c1 * q) * wn * (own["speed"] - ahead["speed"])
        - c1 * q * wn * (own["speed"] - leader["speed"])
        + wn**2 * (gap - 0.3)
    )


def linear_law(own, heard, gap):
    return -sum(
        0.8 * (own["s"] - other["s"] + (own["vehicle"] - j) * (0.3 + 0.425))
        + 1.5 * (own["speed"] - other["speed"])
        + 0.2 * (own["accel"] - other["accel"])
        for j, other in heard.items()
    )


def consensus_law(own, heard, gap):
    pitch = 0.3 + 0.425 + 0.7 * heard[0]["speed"]
    ahead = [
        o["s"] - own["s"] - (own["vehicle"] - j) * pitch
        for j, o in heard.items()
        if j < own["vehicle"]
    ]
    return -1.5 * (own["speed"] - heard[0]["speed"]) + 0.4 * statistics.mean(ahead)


@pytest.mark.parametrize(
    "controller, gains, law",
    [
        ("path", {"c1": 0.3, "xi": 1.5, "wn": 0.4}, path_law),
        ("linear", {"k1": 0.8, "k2": 1.5, "k3": 0.2}, linear_law),
        ("consensus", {"b": 1.5, "k": 0.4}, consensus_law),
    ],
)
def test_each_command_is_the_law_applied_to_delayed_beacons(qfleet, controller, gains, law):
    followers = {"controller": controller, "gains": gains}
    settings = {"followers": followers, "control_rate": 20, "leader.sine.period": 6, "duration": 10}
    _, cars = qfleet.record(ROAD | settings | {"v2v": {"topology": "bdl", "delay": 0.1}})
    for car, tick in itertools.product([1, 2, 3], range(2, 199)):
        sent = {j: cars[j][tick - 2] for j in {0, car - 1, car + 1}}
        heard = {j: row | {"s": row["s"] + 0.1 * row["speed"]} for j, row in sent.items()}
        own = cars[car][tick]
        assert cars[car][tick + 1]["command"] == approx(law(own, heard, own["gap"]), abs=2e-5)


def ploeg_peak_gain(headway, theta):
    """The greatest car-to-car gain of the transfer function, and its frequency."""

    def gain(w):
        s = 1j * w
        loop = (0.2 + 0.7 * s) / (s**2 * (0.1 * s + 1))
        return abs((loop + cmath.exp(-theta * s)) / ((headway * s + 1) * (1 + loop)))

    return max((gain(n / 100), n / 100) for n in range(5, 300))


@LONG
@pytest.mark.parametrize("theta, least", [(0.05, 0.385), (0.1, 0.547), (0.15, 0.672), (0.3, 0.961)])
def test_the_verdict_turns_at_the_least_string_stable_headway(qfleet, theta, least):
    """At 1,000 Hz, sampling adds a millisecond or so to the delay."""
    _, frequency = ploeg_peak_gain(0.99 * least, theta)
    radio = {"v2v": {"rate": 1000, "delay": theta - 0.001}, "control_rate": 1000}
    wave = {"leader.sine.period": 2 * math.pi / frequency, "fleet.vehicles": 3, "duration": 120}

    def steady_gain(headway):
        """Of the second half of a run, so without its start."""
        settings = radio | wave | {"followers.headway": headway, "route.straight": 600}
        periods = [10 * 2 * math.pi / frequency * n for n in (1, 2)]
        runs = [
            qfleet.simulate(settings | {"duration": t}, scenario="string-stability")
            for t in periods
        ]
        energy = [
            [run["run"]["ticks"] * row["rms_gap_error_m"] ** 2 for row in run["vehicles"][1:]]
            for run in runs
        ]
        return math.sqrt((energy[1][1] - energy[0][1]) / (energy[1][0] - energy[0][0]))

    assert steady_gain(0.97 * least) > 1 > steady_gain(1.03 * least)


@pytest.mark.parametrize("headway, gain", [(0.3, 1.065), (1, 0.930)])
def test_the_report_gives_the_amplification_and_its_verdict(qfleet, headway, gain):
    report = qfleet.simulate({"followers.headway": headway}, scenario="string-stability")
    assert [row["amplification"] for row in report["vehicles"]] == approx(
        [None] * 2 + [gain] * 6, abs=0.015
    )
    assert report["run"]["string_stable"] == report["vehicles"][4]["string_stable"] == (gain < 1)
    (text,) = qfleet.folder.glob("logs/*.txt")
    assert ("String stable" if gain < 1 else "String UNSTABLE") in text.read_text()


def test_without_a_disturbance_from_the_leader_there_is_no_verdict(qfleet):
    assert qfleet.simulate({}, scenario="studio")["run"]["string_stable"] is None


def envelope(cars, start, end):
    return max(abs(r["gap_error"]) for car in cars[1:] for r in car if start <= r["t"] < end)


@pytest.mark.parametrize("topology", TOPOLOGIES if ALL else ["pf", "bd"])
def test_linear_feedback_converges_or_diverges_as_its_eigenvalues_say(qfleet, topology):
    _, cars = qfleet.record({"v2v.topology": topology}, scenario="topologies")
    if topology == "bd":
        rate = math.log(envelope(cars, 60, 105) / envelope(cars, 186, 231)) / 126
        assert rate == approx(0.017, abs=0.002)
    else:
        assert envelope(cars, 200, 240) < 0.001
    report, cars = qfleet.record(
        {"v2v.topology": topology, "followers.gains.k2": 0.2}, scenario="topologies"
    )
    assert envelope(cars, 200, 240) > 2 * envelope(cars, 5, 20)
    assert not report["run"]["string_stable"]


@pytest.mark.parametrize("factor", [0.85, 1.15])
def test_linear_feedback_is_stable_exactly_above_its_bound(qfleet, factor):
    """On pf the one eigenvalue is 1, so the bound is k1 tau / (1 + k3)."""
    settings = {"v2v": {"topology": "pf", "rate": 100}, "fleet.vehicles": 2}
    _, cars = qfleet.record(settings | {"followers.gains.k2": factor * 0.25}, scenario="topologies")
    assert (envelope(cars, 200, 240) < envelope(cars, 20, 60)) == (factor > 1)


@LONG
def test_sampling_at_20_hz_destabilises_a_large_full_topology(qfleet):
    def peak(rate):
        settings = {"v2v": {"topology": "full", "rate": rate}, "fleet.vehicles": 30, "duration": 30}
        return qfleet.simulate(settings | {"control_rate": 1000}, scenario="topologies")["metrics"][
            "fleet.peak_gap_error_m"
        ]

    assert peak(20) > 3 * peak(1000)


def test_the_least_time_to_collision_is_that_of_the_recording(qfleet):
    settings = {"leader.profile": [[1, 0.4], [2, 0]], "followers.controller": "acc"}
    report, cars = qfleet.record(ROAD | settings)
    closing = [(b["speed"] - a["speed"]) / b["gap"] for a, b in zip(cars[0], cars[1], strict=True)]
    assert report["vehicles"][1]["min_time_to_collision_s"] == approx(1 / max(closing), rel=1e-4)
    assert report["vehicles"][0]["min_time_to_collision_s"] is None


def test_pure_pursuit_holds_the_rear_axle_on_a_circle_and_cuts_the_studios_corners(qfleet):
    pursuit = {"steering.controller": "pure_pursuit"}
    _, cars = qfleet.record(pursuit | {"route.circle": 1.5})
    assert cars[0][-1]["steering"] == approx(math.atan(0.256 / 1.5), abs=1e-4)
    assert cars[0][-1]["cross_track"] == approx(1.5 - math.hypot(1.5, 0.128), abs=1e-4)
    near, far = (
        qfleet.simulate(pursuit | {"steering.gains.lookahead": ahead, "duration": 80})["metrics"][
            "fleet.max_cross_track_m"
        ]
        for ahead in [0.5, 1]
    )
    assert near < 0.06 and far > 2 * near
    _, cars = qfleet.record(pursuit | {"route.nodes": [10, 4], "fleet.vehicles": 1})
    assert abs(cars[0][-1]["cross_track"]) < 0.03 and cars[0][-1]["speed"] < 1e-3


def test_each_car_of_a_mixed_fleet_keeps_its_own_gap_and_has_its_own_motor(qfleet):
    cars = {
        1: {"controller": "idm", "gains": {"v0": 0.8}},
        2: {"controller": "path", "standstill": 0.5, "model": "qcar1"},
        3: {"headway": 2, "initial_gap": 3, "model": "lag"},
    }
    _, cars = qfleet.record(ROAD | {"cars": cars, "duration": 90, "worlds": 9})
    steady = [0.58 / math.sqrt(1 - 0.5**4), 0.5, 1.1, 0.58]
    assert [car[0]["gap"] for car in cars[1:]] == approx([*steady[:2], 3, 0.58], abs=1e-5)
    assert [car[-1]["gap"] for car in cars[1:]] == approx(steady, abs=0.001)
    assert [car[-1]["gap_error"] for car in cars[1:]] == approx([0] * 4, abs=0.001)
    qcar2 = 0.053 + 0.4 / 6.62
    assert [car[-1].get("throttle") for car in cars] == approx(
        [qcar2, qcar2, 0.4 / 14, None, qcar2], abs=1e-4
    )


@pytest.mark.parametrize("controller", CONTROLLERS[1:])
def test_overriding_every_car_is_the_same_as_changing_the_fleet(qfleet, controller):
    lossy = {"v2v.loss": 0.7}
    whole = qfleet.simulate(lossy | {"followers.controller": controller})
    each = qfleet.simulate(lossy | {"cars": {n: {"controller": controller} for n in range(1, 5)}})
    assert each["vehicles"] == whole["vehicles"]
    assert each["run"]["fingerprint"] == whole["run"]["fingerprint"]


def test_a_ring_road_makes_stop_and_go_waves_that_one_calm_car_damps(qfleet):
    def speeds(settings):
        report, cars = qfleet.record(settings, scenario="ring-road")
        assert report["metrics"]["fleet.collisions"] == 0 and "gap_error" in cars[0][0]
        return [row["speed"] for row in cars[5] if row["t"] > 500]

    jammed = speeds({})
    assert min(jammed) < 0.5 and max(jammed) > 6
    calmed = speeds({"cars.0.gains.v0": 3})
    assert max(calmed) - min(calmed) < 0.01


@pytest.mark.parametrize(
    "followers",
    [{"headway": 1.5}, {"controller": "linear", "standstill": 0.832, "gains": {"k2": 6}}],
)
def test_on_a_ring_car_0_hears_the_last_car_and_the_gaps_even_out(qfleet, followers):
    ring = {"route.circle": 1, "leader.follows": True, "v2v.topology": "pf", "duration": 200}
    report, cars = qfleet.record(ring | {"followers": followers, "fleet.initial_gap": 0.7})
    assert [car[-1]["gap"] for car in cars] == approx([2 * math.pi / 5 - 0.425] * 5, abs=0.01)
    assert report["metrics"]["v2v.expected"] == 5 * 4000
    assert report["metrics"]["fleet.fallback_s"] == 0
