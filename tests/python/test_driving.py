"""Cars that are driven from Python."""

import csv
import json
import math
import statistics
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import PLAIN, ROOT, wait_for
from pytest import approx

import qfleet as client

ROUGH = {
    "v2v": {"loss": 0.3, "delay": 0.03, "jitter": 0.05},
    "leader.sine.period": 4,
    "duration": 10,
}
ALONE = {"route.straight": 50, "fleet.vehicles": 1}


pytestmark = pytest.mark.usefixtures("in_the_tests_folder")


def start(settings, cars, *arguments, scenario=PLAIN):
    return client.start(
        scenario, settings, cars=cars, fast=True, arguments=["--backend=native", *arguments]
    )


def drive_as_ploeg(fleet):
    with fleet:
        while fleet.step():
            for car in fleet.cars:
                error = car.gap - (car.standstill + car.headway * car.speed)
                error_rate = car.gap_rate - car.headway * car.accel
                target = 0.2 * error + 0.7 * error_rate + car.inbox[car.index - 1].command
                blend = -math.expm1(-fleet.dt / car.headway)
                car.accelerate(car.last_command + (target - car.last_command) * blend)
    return fleet.report["run"]["fingerprint"]


def test_ploeg_in_python_agrees_with_the_built_in_and_repeats_itself_however_it_is_run(qfleet):
    ways = [["--workers=1", "--record=python.csv"], ["--backend=opencl", "--workers=3"]]
    first, second = (
        drive_as_ploeg(start(ROUGH, [1, 2, 3, 4], *way, scenario="studio")) for way in ways
    )
    assert first == second
    _, cars = qfleet.record(ROUGH, scenario="studio")
    with open("python.csv") as file:
        places = [float(row["s"]) for row in csv.DictReader(file)]
    assert places == approx(
        [row["s"] for tick in zip(*cars, strict=True) for row in tick], abs=1e-3
    )


def test_several_programs_attach_to_one_run_in_real_time(qfleet):
    arguments = ["--set=followers.controller=external", "--duration=2", "--backend=native"]
    run = qfleet.start(PLAIN, *arguments, "--workers=2")
    fleets = [client.attach(cars, run=run.process.pid) for cars in [[1, 4], None]]
    assert [[car.index for car in fleet.cars] for fleet in fleets] == [[1, 4], [2, 3]]
    with ThreadPoolExecutor() as threads:
        fingerprints = set(threads.map(drive_as_ploeg, fleets))
    report = run.finish()
    assert fingerprints == {
        report["run"]["fingerprint"],
        drive_as_ploeg(start({}, None, *arguments)),
    }
    assert len(fingerprints) == 1 and report["metrics"]["time.wall_s"] > 1.9
    (program,) = (row for row in report["processes"] if row["role"] == "program")
    assert (program["cars"], program["car_numbers"]) == (4, [1, 2, 3, 4])


def test_a_car_has_quansers_units_and_signs():
    log, fixes = {}, 0
    with start(ALONE | {"duration": 16}, [0]) as fleet:
        car = fleet.car(0)
        while car.read():
            fixes += car.gps.readGPS()
            log[fleet.time] = [
                car.motorTach,
                *car.gyroscope,
                *car.gps.position,
                *car.gps.orientation,
            ]
            car.write(
                *((0.14, 0) if fleet.time < 5 else (9, 0.3) if fleet.time < 10 else (-0.14, 0))
            )
    steady, top = 6.62 * (0.14 - 0.053), 6.62 * (0.3 - 0.053)
    assert log[0.45][0] == approx(steady * (1 - 1 / math.e), abs=1e-4)
    assert log[5] == approx([steady, 0, 0, 0, steady * (5 - 0.45), 0, 0, 0, 0, 0], abs=1e-3)
    assert log[5.4][5] > 0 and log[5.4][9] > 0  # it has turned left
    yaw_rate = 2 * top * math.sin(math.atan(math.tan(0.3) / 2)) / 0.256
    assert log[9.99][:4] == approx([top, 0, 0, yaw_rate], abs=1e-3)
    assert log[15.99][0] == approx(-steady, abs=1e-3)
    assert (fixes, car.gap) == (15 * 16, math.inf)


def test_the_raw_sensors_have_the_scenarios_noise():
    sides, headings, rates = [], [], []
    with start(
        ALONE | {"sensors.fix_dropout": 0.5, "duration": 60}, [0], scenario="studio"
    ) as fleet:
        car = fleet.car(0)
        while car.read():
            rates.append(car.gyroscope[2])
            if car.gps.readGPS():
                sides.append(car.gps.position[1])
                headings.append(car.gps.orientation[2])
    assert len(sides) == approx(450, abs=50)
    assert list(map(statistics.stdev, [sides, headings, rates])) == approx(
        [0.05, 0.02, 0.01], rel=0.12
    )


def test_a_payload_crosses_the_same_topology_delay_and_loss_as_its_beacon():
    def payload(sender, step):
        return f"{sender} {step}".ljust(client.MAX_PAYLOAD_BYTES).encode()

    radio = {"topology": "bd", "delay": 0.1, "jitter": 0.2, "loss": 0.5}
    ticks = set()
    with start({"v2v": radio, "duration": 5}, [1, 2, 3], "--workers=3") as fleet:
        for step, now in enumerate(fleet.steps()):
            for car in fleet.cars:
                car.broadcast(payload(car.index, step))
                assert set(car.inbox) == {car.index - 1, car.index + 1}
                for sender, heard in car.inbox.items():
                    is_loaded = heard.tick > 0 and sender in (1, 2, 3)
                    assert heard.payload == (
                        payload(sender, 5 * heard.tick - 1) if is_loaded else b""
                    )
                    assert heard.age == approx(now - heard.tick / 20, abs=1e-5)
                    assert heard.tick == 0 or heard.age > 0.1
            ticks.add(fleet.car(2).inbox[1].tick)
    assert 20 < len(ticks) < 60


def test_the_route_is_the_one_that_the_cars_drive():
    with start({"fleet.initial_speed": 1.2}, [0]) as fleet:
        car = fleet.car(0)
        while car.read():
            place = fleet.route.locate(*car.pose[:2], near=car.s - 0.05)
            assert place == approx((car.s, car.cross_track), abs=1e-3)
    assert car.s > fleet.route.length == fleet.report["run"]["route_length_m"]


@pytest.mark.parametrize("topology", ["pf", "none"])
def test_an_order_holds_and_a_car_without_one_coasts(topology):
    settings = {"fleet": {"initial_speed": 0.2, "lag": 0}, "duration": 2, "v2v.topology": topology}
    with start(settings | {"fleet.vehicles": 3}, [0, 1, 2]) as fleet:
        fleet.car(0).accelerate(0.1)
        fleet.car(2).accelerate(-9)
        while all(car.read() for car in fleet.cars):
            pass
    assert [car.speed for car in fleet.cars] == approx([0.2 + 0.1 * 1.99, 0.2, 0], abs=1e-4)


def test_leaving_early_ends_the_run_with_that_tick():
    def ending():
        with start({"duration": 0}, [1]) as fleet:
            while fleet.time < 1.02:
                fleet.step()
        return [fleet.report["run"][key] for key in ["status", "ticks", "fingerprint"]]

    first = ending()
    assert first[:2] == ["interrupted", 21] and ending() == ending() == first


def test_a_loop_that_counts_its_steps_is_the_same_as_one_that_reads_to_the_end():
    def ending(reads):
        with start({"duration": 1}, [1]) as fleet:
            for step in range(reads):
                if fleet.car(1).read():
                    fleet.car(1).accelerate(step / 100)
        return [fleet.report["run"][key] for key in ["status", "fingerprint"]]

    assert ending(100) == ending(101)


def test_a_car_that_rolls_backwards_takes_up_the_acceleration_that_is_asked_through_its_lag():
    speeds, accels = {}, {}
    with start(ALONE | {"duration": 3}, [0]) as fleet:
        car = fleet.car(0)
        while car.read():
            speeds[fleet.time], accels[fleet.time] = car.speed, car.accel
            if fleet.time < 1:
                car.write(-0.1, 0)
            else:
                car.accelerate(0.2)
    lost = (0.2 - accels[1]) * 0.1
    assert speeds[1] < -0.25 and speeds[2.99] == approx(speeds[1] + 0.2 * 1.99 - lost, abs=1e-3)


@client.timed
def think():
    until = time.perf_counter() + 0.002
    while time.perf_counter() < until:
        pass


def test_timers_and_the_script_appear_in_the_report_and_in_comparisons(qfleet):
    for out in "ab":
        with start({"duration": 3}, [1], f"--out={out}") as fleet:
            for _ in fleet.steps():
                think()
                with client.timed("a, =block"):
                    pass
    timer, block = fleet.report["timers"]
    assert [(row["name"], row["calls"]) for row in [timer, block]] == [
        ("think", 300),
        ("a, =block", 300),
    ]
    assert 2000 <= timer["min_us"] <= timer["p50_us"] <= timer["p99_us"] <= timer["max_us"]
    assert fleet.report["metrics"]["timer.think.p50_ms"] == approx(timer["p50_us"] / 1000)
    (program,) = (row for row in fleet.report["processes"] if row["role"] == "program")
    assert program["pid"] == timer["pid"] and program["pss_bytes"] > 0
    assert program["step_ms"] >= 2 and program["car_numbers"] == [1]
    assert 0 < program["cpu_seconds"] < time.process_time() - 0.1  # only since it joined
    (text,) = qfleet.folder.glob("b/*.txt")
    assert "a, =block" in text.read_text()
    compared = json.loads(qfleet("compare", "a", "b", "--json", status=None).stdout)
    assert compared["same_results"] and compared["metrics"]["timer.think.p50_ms"]["new"] >= 2


def test_the_monitor_shows_a_script_its_timers_and_that_it_sets_the_pace(qfleet):
    script = qfleet.script("""
        import time
        for _ in qfleet.start(PLAIN, {"duration": 0, "run.backend": "native"}, cars=[1]).steps():
            with qfleet.timed("dawdle"):
                time.sleep(0.02)
    """)

    def blamed():
        lines = qfleet("monitor", "realtime", "0.01", "--json").stdout.splitlines()
        for sample in map(json.loads, lines):
            named = {(row["kind"], row["pid"]) for row in sample["bottlenecks"]}
            if ("slow_program", script.pid) in named and sample["timers"]:
                return sample
        return None

    sample = wait_for(blamed)
    assert script.pid in [row["pid"] for row in sample["processes"]]
    (found,) = (row for row in sample["bottlenecks"] if row["kind"] == "slow_program")
    assert "car 1's program (" in found["evidence"] and "--profile functions" in found["advice"]
    assert "dawdle" in qfleet("monitor").stdout
    assert "dawdle" in qfleet("monitor", "realtime", "0.01").stdout
    script.terminate()
    wait_for(lambda: script.poll() is not None and not qfleet.survivors())


@pytest.mark.parametrize("option", ["serve=0", "arguments=['--serve', '0']"])
def test_run_tells_its_address_while_it_goes(qfleet, option):
    script = qfleet.script(
        f"qfleet.run(PLAIN, {{'duration': 0, 'run.backend': 'native'}}, {option})"
    )
    url = script.stderr.readline().split()[-1]
    with urllib.request.urlopen(url + "live.json", timeout=60) as answer:
        assert json.load(answer)["report"]["run"]["serve_url"] == url
    script.terminate()
    wait_for(lambda: script.poll() is not None and not qfleet.survivors())


def test_a_program_that_attaches_learns_the_port_if_there_is_one(qfleet):
    waiting = [PLAIN, "--backend=native", "--set=cars.1.controller=external"]
    served = qfleet.start(*waiting, "--serve=0")
    with client.attach(run=served.process.pid) as fleet:
        assert fleet.url == served.process.stderr.readline().split()[-1]
        assert fleet.url == f"http://127.0.0.1:{fleet.port}/"
    with start({}, [1]) as fleet:
        assert fleet.url is fleet.port is None
    assert fleet.report["run"]["serve_port"] is None


def test_run_takes_the_values_that_a_script_has_and_returns_the_report(qfleet):
    settings = {"v2v.loss": np.float32(0.5), "route.nodes": np.array([0, 20, 0]), "name": "a: #b"}
    run = client.run(Path(PLAIN), settings, fast=True, arguments=["--backend=native"])["run"]
    expected = qfleet.simulate({"v2v.loss": 0.5, "route.nodes": [0, 20, 0]})["run"]
    assert (run["name"], run["fingerprint"]) == ("a: #b", expected["fingerprint"])


@pytest.mark.parametrize(
    "attempt, cause",
    [
        (lambda: client.run(PLAIN, {"v2v.los": 1}), "did you mean 'v2v.loss'"),
        (lambda: client.start(PLAIN), "has no external car"),
        (lambda: client.start(PLAIN, cars=[7]), "from 0 to 4"),
        (lambda: client.attach(run=1, timeout=0), "no run with external cars"),
    ],
)
def test_a_refusal_is_raised_with_its_cause(attempt, cause):
    with pytest.raises(client.RunError, match=cause):
        attempt()


@pytest.mark.parametrize("nodes", [[10, 4, 20, 10], [10, 4, 20]])
def test_a_route_from_nodes_is_that_of_a_run(qfleet, nodes):
    with start({"route": {"map": "sdcs", "nodes": nodes}, "duration": 0.1}, [0]) as fleet:
        run = fleet.route
    qfleet.write("mine", (ROOT / "configs/maps/sdcs.yaml").read_text())
    for made in [
        client.Route.from_nodes(nodes),
        client.Route.from_nodes(np.array(nodes), map="./mine"),
        client.Route.from_nodes(iter(nodes), map=Path("mine")),
    ]:
        assert (made.length, made.spacing, made.closed) == (run.length, run.spacing, run.closed)
        assert np.array_equal(made.waypoints, run.waypoints)


@pytest.mark.parametrize(
    ("nodes", "name", "message"),
    [([10, 99], "sdcs", "unknown node 99"), ([10, 4], "moon", "unknown map 'moon'")],
)
def test_a_bad_node_or_map_is_refused_with_qfleets_message(nodes, name, message):
    with pytest.raises(client.RunError, match=message):
        client.Route.from_nodes(nodes, map=name)
