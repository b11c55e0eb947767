"""qfleet.Simulation, against `qfleet run` and against cars that are driven over the socket."""

import copy
import math
import pickle
import random
import re
import signal
import threading

import numpy as np
import pytest
from conftest import ALL, PLAIN, SANITIZED, only_with_all, output_of

import qfleet as package
from qfleet import Simulation

pytestmark = [
    pytest.mark.skipif(SANITIZED, reason="Python is not built with ASan"),
    pytest.mark.usefixtures("in_the_tests_folder"),
]

RADIO = {"loss": 0.3, "delay": 0.07, "jitter": 0.08, "burst": {"enter": 0.1, "leave": 0.3}}
NOISE = {"fix_noise": 0.02, "range_noise": 0.01, "fix_dropout": 0.2, "fix_delay": 0.1}
LIDAR = {"beams": 20, "rate": 15, "noise": 0.01}
# Between them they have every feature that reads the clock or keeps state, and cars that collide.
SCENARIOS = {
    "plain": (PLAIN, {"v2v.loss": 0.4, "v2v.delay": 0.12, "leader.sine.period": 2}),
    "studio": ("studio", {"v2v": RADIO | {"range": 1.5}, "sensors": NOISE | {"lidar": LIDAR}}),
    "braking": (
        "emergency-braking",
        {
            "leader.profile": [[0, 1.2], [1, 1.2], [1.5, 0]],
            "v2v.outages": [{"from": 0, "start": 0.9, "end": 2}],
            "v2v.falsify": [{"field": "speed", "kind": "noise", "value": 0.1, "start": 1}],
            "followers.headway": 0.1,
        },
    ),
    "walls": ("time-trial", {"fleet.vehicles": 2, "obstacles.circles": [[0, 0, 0.1]]}),
    "traffic": (
        "studio-traffic",
        {"v2v": RADIO | {"range": 2}, "sensors": NOISE | {"lidar": LIDAR}, "network.rule": "none"},
    ),
}
QUICK = {"fast": True, "arguments": ["--backend=native", "--workers=1"]}
each_scenario = pytest.mark.parametrize("name", SCENARIOS)


def made(name, more=None, **options):
    scenario, settings = SCENARIOS[name]
    return Simulation(scenario, settings | {"duration": 3, "worlds": 1} | (more or {}), **options)


def results(sim):
    return sim.fingerprint, sim.metrics, sim.contacts


def snapshot(sim, world):
    names = ["x", "speed", "est_s", "est_gap", "gap_error", "stale"]
    return np.array([sim.state(name)[world] for name in names] + [sim.collisions[world]])


def test_the_example_of_the_design_gives_the_results_of_the_same_orders_over_the_socket():
    settings = {"duration": 4, "v2v.loss": 0.2}
    with Simulation("studio", settings, cars=[1], threads=2) as sim:
        while not sim.done:
            sim.step(accel=0.5 * (sim.observe("gap") - 0.3))
        found, time = results(sim), sim.time
    with package.start("studio", settings, cars=[1], **QUICK) as fleet:
        for step, _ in enumerate(fleet.steps()):
            if step % 5 == 0:
                fleet.car(1).accelerate(0.5 * (fleet.car(1).gap - 0.3))
    assert (found[0], time) == (fleet.report["run"]["fingerprint"], 4)


@each_scenario
def test_its_results_are_those_of_a_run_however_often_it_is_looked_at(qfleet, name):
    scenario, settings = SCENARIOS[name]
    report = qfleet.simulate(settings | {"duration": 3, "worlds": 35}, scenario=scenario)
    rng, sim = random.Random(1), made(name, {"worlds": 35})
    looks = [lambda: sim.state("gap"), lambda: sim.collisions, lambda: sim.metrics, lambda: 0]
    while not sim.done:
        sim.step(min(rng.randrange(4), sim.ticks - sim.tick))
        for look in rng.choices(looks, k=2):
            look()
    sim.observe("speed", 0)
    assert sim.fingerprint == report["run"]["fingerprint"]
    assert sim.contacts == report["contacts"]
    assert sim.metrics == pytest.approx({k: report["metrics"].get(k) for k in sim.metrics}, 1e-13)


def seen_by(car, name):
    source, _, field = name.rpartition(".")
    if name in ("x", "y", "heading"):
        return car.pose[("x", "y", "heading").index(name)]
    if not source:
        return -1 if getattr(car, name) is None else getattr(car, name)
    if owner := getattr(car, source):
        return getattr(owner, field)
    return math.inf if name == "junction.distance" else 0


@pytest.mark.parametrize("name", ["studio", "traffic"])
def test_it_observes_what_a_car_on_the_socket_does(name):
    names = "speed accel steering last_command x y heading s cross_track gap gap_rate ahead place"
    names += " headway standstill on_road wanted_speed safe_speed junction.distance junction.turn"
    heard = ["fresh", "age", "distance", "speed", "accel", "command"]
    names = names.split() + [f"{who}.{k}" for who in ("predecessor", "leader") for k in heard]
    scenario, settings = SCENARIOS[name]
    sim, beacons = made(name, {"worlds": 40}, cars=[3, 2]), 0
    with package.start(scenario, settings | {"duration": 3}, cars=[2, 3], **QUICK) as fleet:
        for step, _ in enumerate(fleet.steps()):
            if step % 5:
                continue
            for column, car in enumerate([fleet.car(3), fleet.car(2)]):
                found = {key: sim.observe(key)[0, column] for key in names}
                assert found == pytest.approx({key: seen_by(car, key) for key in names}, 1e-7)
                assert (sim.scan()[0, column] == car.lidar.distances).all()
                senders, speeds = (
                    sim.observe(f"inbox.{k}")[0, column] for k in ("sender", "speed")
                )
                inbox = {sender: one.speed for sender, one in car.inbox.items() if one.fresh}
                assert dict(zip(senders[senders >= 0], speeds[senders >= 0], strict=True)) == inbox
                beacons += len(inbox)
                car.write(0.1, 0.05 * column)
            sim.step(throttle=0.1, steering=np.tile([0, 0.05], (40, 1)))
    assert beacons > 50 and sim.scan_angles() == pytest.approx(car.lidar.angles)


ON_A_ROUTE = [
    {"v2v.loss": 0.6, "followers.headway": 0.2, "followers.gains.kp": 0.5},
    {"leader.speed": 0.9, "leader.sine.amplitude": 0.2, "fleet.initial_gap": 0.4},
    {"leader.profile": [[0, 1], [1, 0], [2, 1]], "fleet.max_brake": 1, "fleet.lag": 0.3},
    {"cars.1.wheelbase": 0.3, "fleet.initial_speed": 0.3, "followers.standstill": 0.5},
]
ON_A_NETWORK = [{"v2v.loss": 0.6, "cars.2.max_speed": 0.2}, {"cars.1.sensors.fix_noise": 0.01}]


@pytest.mark.parametrize(
    ("name", "backend"),
    [(name, "native") for name in SCENARIOS]
    + [("braking", "opencl")]
    + [pytest.param(name, "opencl", marks=only_with_all) for name in ("studio", "traffic")],
)
def test_a_world_that_is_reset_drives_as_in_a_new_simulation_of_its_seed_and_settings(
    name, backend
):
    """Worlds are reset at random ticks, some of them after a look, and are saved and restored."""
    rng, sim = random.Random(2), made(name, {"worlds": 70}, backend=backend, threads=2)
    variants = [{}, *(ON_A_NETWORK if name == "traffic" else ON_A_ROUTE)]
    episodes = {0: (1, {})}
    for turn in range(30 if ALL else 12):
        sim.step(rng.randrange(5))
        if rng.random() < 0.5:
            sim.state("x")
        world, episode = rng.randrange(1, 70), (rng.getrandbits(53), variants[turn % len(variants)])
        sim.reset([world], seed=episode[0], settings=episode[1])
        episodes[world] = episode
        if turn == 7:
            saved = sim.save()
            sim.reset()
            sim.restore(saved)
    sim.step(40)
    checked = 0
    for world, (seed, settings) in episodes.items():
        fresh = made(name, settings | {"worlds": world + 1, "seed": seed})
        fresh.step(sim.world_ticks[world])
        np.testing.assert_array_equal(snapshot(sim, world), snapshot(fresh, world), str(settings))
        checked += 1
    assert checked > 8


@each_scenario
def test_worlds_at_different_ticks_sum_to_the_results_of_each_alone(name):
    sim = made(name, {"worlds": 33})
    for world in range(33):
        sim.step()
        if world % 2:
            sim.collisions  # noqa: B018
        sim.reset(world, numbers=0)
    sim.step(30)
    sim.state("x")
    alone, fingerprint, sums = made(name), 0, {"fleet.collisions": 0, "v2v.dropped": 0}
    sums |= {"v2v.delivered": 0, "v2v.stale_s": 0, "v2v.falsified": 0}
    alone.step(29)
    for _ in range(33):
        alone.step()
        fingerprint += int(alone.fingerprint, 16)
        sums = {key: total + alone.metrics[key] for key, total in sums.items()}
    assert int(sim.fingerprint, 16) == fingerprint % 2**64
    assert {key: sim.metrics[key] for key in sums} == pytest.approx(sums)


def test_a_reset_of_all_is_a_run_of_that_seed_and_an_array_gives_each_world_its_own(qfleet):
    sim = Simulation("studio", {"worlds": 3, "duration": 2})
    sim.step(7)
    sim.reset(seed=7, settings={"followers.headway": 0.4})
    assert sim.time == 0
    sim.step(sim.ticks)
    settings = {"worlds": 3, "duration": 2, "seed": 7, "followers.headway": 0.4}
    assert sim.done and sim.fingerprint == qfleet.fingerprint(settings)
    sim.reset(np.array([True, False, True]), settings={"followers.headway": np.array([1.0, 2.0])})
    assert sim.observe("headway", 1).ravel() == pytest.approx([1, 0.4, 2])
    assert sim.world_ticks.tolist() == [0, 40, 0] and sim.time == 2


def test_a_reset_to_the_scenarios_own_settings_changes_nothing_for_a_car_with_a_pose():
    plain, reset = (Simulation("crossing", {"cars.0.pose": [1.3, 2.1, 1]}, cars=[0]) for _ in "ab")
    reset.reset(settings={"v2v.loss": 0.1})
    for sim in (plain, reset):
        sim.step(50, accel=0.1, steering=0.3)
    assert results(plain) == results(reset)


def test_both_cars_of_a_contact_count_it():
    settings = {"route.straight": 20, "fleet.vehicles": 3, "leader.speed": 0, "worlds": 2}
    sim = Simulation(PLAIN, settings, cars=[2])
    sim.step(30, accel=[[0], [0.4]])
    assert sim.collisions.tolist() == [[0, 0, 0], [0, 1, 1]]
    assert sim.metrics["fleet.collisions"] == 1


def test_a_copy_goes_on_alone():
    sim = made("studio", cars=[1])
    sim.step(9, accel=0.1)
    copies = [copy.deepcopy(sim), pickle.loads(pickle.dumps(sim))]
    sim.step(9)
    expected = results(sim)
    sim.close()
    for other in copies:
        other.step(9)
        assert results(other) == expected


MISTAKES = {
    r"accel must .* shape \(4, 2\) .* not \(2, 4\)": lambda s: s.step(accel=np.zeros((2, 4))),
    r"accel must .* not \(4,\)": lambda s: s.step(accel=np.zeros(4)),
    r"steering\[3, 1\] is nan": lambda s: s.step(accel=1, steering=[[0, 0]] * 3 + [[0, math.nan]]),
    "throttle is inf": lambda s: s.step(throttle=math.inf),
    "throttle: car 2 takes no throttle": lambda s: s.step(throttle=0.1),
    "accel must be real numbers": lambda s: s.step(accel="1"),
    "accel is not an array": lambda s: s.step(accel=[[1], [1, 2]]),
    "either accel or throttle": lambda s: s.step(accel=0, throttle=0),
    "ticks must be from 0": lambda s: s.step(-1),
    "ticks must be a whole number": lambda s: s.step(np.zeros((4, 2))),
    "no car observes 'gapp'; try gap": lambda s: s.observe("gapp"),
    "name: a car has no 'v'": lambda s: s.state("v"),
    "name has a NUL": lambda s: s.state("x\0y"),
    "cars must be whole numbers from 0 to 4": lambda s: s.observe("gap", [5]),
    "cars: car 1 has no lidar": lambda s: s.scan(),
    "worlds must be whole numbers from 0 to 3": lambda s: s.reset([0, 2**32]),
    "as a mask, worlds must": lambda s: s.reset([True]),
    "seed must be whole numbers": lambda s: s.reset(seed=-1),
    "seed must be a number or one for each of the 4": lambda s: s.reset(seed=[1, 2]),
    "has 3 values for 4 worlds": lambda s: s.reset(settings={"fleet.lag": np.ones(3)}),
    "world 3: fleet.lag=-1": lambda s: s.reset(settings={"fleet.lag": np.array([1, 1, 1, -1])}),
    "all worlds share v2v.delay": lambda s: s.reset(settings={"v2v": {"delay": 1}}),
    "share each car's controller": lambda s: s.reset(settings={"cars.3.controller": "acc"}),
    "share whether there is any noise": lambda s: s.reset(settings={"sensors.fix_noise": 1}),
    "its seed apart": lambda s: s.reset(settings={"seed": 3}),
    "did you mean 'fleet.lag'": lambda s: s.reset(settings={"fleet.lagg": 1}),
    "saved: these bytes are not": lambda s: s.restore(b"x"),
    "saved must be bytes": lambda s: s.restore(10**12),
    "scenario must be": lambda s: Simulation(None),
    "backend must be": lambda s: Simulation(PLAIN, backend="cuda"),
    "threads must be": lambda s: Simulation(PLAIN, threads=2**40),
    "cars must have each external car once": lambda s: Simulation(PLAIN, cars=[1, 1]),
    "accel has no car to drive": lambda s: Simulation(PLAIN).step(accel=0),
    r"cars need .* of memory": lambda s: Simulation(PLAIN, {"worlds": 10**6, "v2v.delay": 60}),
}


def test_a_mistake_names_its_argument_and_changes_nothing():
    sim = Simulation(PLAIN, {"worlds": 4, "cars.2.model": "lag"}, cars=[1, 2])
    sim.step(3)
    saved = sim.save()
    for words, mistake in MISTAKES.items():
        with pytest.raises((TypeError, ValueError), match=words):
            mistake(sim)
    assert sim.save() == saved
    sim.close()
    for use in (sim.step, sim.save, sim.reset, lambda: sim.state("x"), lambda: sim.time):
        with pytest.raises(ValueError, match="simulation is closed"):
            use()


def test_nothing_that_is_passed_crashes_the_interpreter(qfleet):
    code = """
    import random, numpy as np
    odd = [None, -1, 0, 1, 3, 2**31, 2**64, 1e308, float("nan"), "", "gap", "inbox.x", "\\ud800",
           b"", [], [[]], [0, 0], [1, None], {}, {0: 0}, {"cars.1": None}, {"cars.9.lag": 1},
           {"leader.profile": np.zeros((3, 40, 2))}, {"fleet.max_accel": 1000}, object(), {1, 2},
           np.zeros((3, 1)), np.zeros((3, 1), ">f2")[::-1], np.full(3, 1e300), np.arange(3),
           range(2), True, 1j]
    rng = random.Random(1)
    keywords = {"step": ["accel", "throttle", "steering"], "observe": ["name", "cars"],
        "state": ["name"], "scan": ["cars"], "scan_angles": ["cars"], "restore": ["saved"],
        "reset": ["worlds", "seed", "settings", "numbers"]}
    for scenario in ["studio", "crossing"]:
        sim = qfleet.Simulation(scenario, {"worlds": 3, "sensors.lidar.beams": 9}, cars=[1])
        taken = 0
        for _ in range(4000):
            method, names = rng.choice(list(keywords.items()))
            try:
                getattr(sim, method)(**{k: rng.choice(odd) for k in names if rng.random() < 0.6})
                taken += 1
            except (TypeError, ValueError):
                pass
        print(taken, sim.fingerprint)
    """
    taken = re.findall(r"^\d+", output_of(qfleet.script(code)), re.MULTILINE)
    assert len(taken) == 2 and all(500 < int(count) < 3500 for count in taken)


def test_other_threads_run_during_a_step_and_may_close_it():
    sim, failures = Simulation(PLAIN, {"worlds": 20000}, threads=1), []
    during = {"step": False, "seen": False}

    def step():
        library, handle = sim._handles.library, sim._handles.simulation
        during["step"] = True
        library.qfleet_step(handle, 20, None)  # one call, in which Python cannot change threads
        during["step"] = False
        try:
            sim.step(10**9)
        except ValueError as failure:
            failures.append(str(failure))

    thread = threading.Thread(target=step)
    thread.start()
    while (tick := sim.tick) <= 20:
        during["seen"] |= during["step"] and 0 < tick < 20
    sim.close()
    thread.join()
    assert during["seen"] and failures == ["this simulation is closed"]


def test_ctrl_c_ends_a_long_step_and_leaves_the_simulation_whole(qfleet):
    process = qfleet.script("""
    import signal, threading
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sim = qfleet.Simulation(PLAIN, {"worlds": 10})
    def announce():
        while not sim.tick: pass
        print(flush=True)
    try:
        threading.Thread(target=announce).start()
        sim.step(10**9)
    except KeyboardInterrupt:
        other = qfleet.Simulation(PLAIN, {"worlds": 10})
        other.step(sim.tick)
        print(other.fingerprint == sim.fingerprint)
    """)
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert output_of(process).strip() == "True"


def test_the_run_section_changes_nothing_that_is_saved():
    long = {"worlds": 1, "fleet.vehicles": 1100, "route.straight": 3000}
    first = Simulation("bench-10k", long)
    first.step(20)
    for run in [{"run.clock": "realtime"}, {"run.backend": "opencl"}]:
        second = Simulation("bench-10k", long | run)
        second.restore(first.save())
        assert second.fingerprint == first.fingerprint
