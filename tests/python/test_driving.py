"""Cars that are driven from Python."""

import csv
import json
import math
import statistics

import pytest
from conftest import PLAIN, output_of, wait_for
from pytest import approx

NATIVE = '["--backend=native"]'
PLOEG = """
import math
def drive(fleet):
    while fleet.step():
        for car in fleet.cars:
            error = car.gap - (car.standstill + car.headway * car.speed)
            target = 0.2 * error + 0.7 * (car.gap_rate - car.headway * car.accel) + car.inbox[car.index - 1].command
            car.accelerate(car.last_command - (target - car.last_command) * math.expm1(-fleet.dt / car.headway))
    print(json.dumps(fleet.report["run"]["fingerprint"]))
"""
ROUGH = {
    "v2v": {"loss": 0.3, "delay": 0.03, "jitter": 0.05},
    "leader.sine.period": 4,
    "duration": 10,
}


def test_ploeg_in_python_agrees_with_the_built_in_and_repeats_itself_however_it_is_run(qfleet):
    def fingerprint(*arguments):
        start = (
            f'qfleet.start("studio", {ROUGH}, cars=[1, 2, 3, 4], fast=True, arguments={arguments})'
        )
        return qfleet.python(f"{PLOEG}\nwith {start} as fleet: drive(fleet)")

    first = fingerprint("--backend=native", "--workers=1", "--record=python.csv")
    assert fingerprint("--backend=opencl", "--workers=3") == first
    _, cars = qfleet.record(ROUGH, scenario="studio")
    with open(qfleet.folder / "python.csv") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 5 * 200
    for number, row in enumerate(rows):
        assert float(row["s"]) == approx(cars[number % 5][number // 5]["s"], abs=1e-3)


def test_several_programs_attach_to_one_run_in_real_time(qfleet):
    arguments = ["--set=followers.controller=external", "--duration=2", "--backend=native"]
    attaching = [
        f"{PLOEG}\nwith qfleet.attach({cars}, run=PID) as fleet: drive(fleet)"
        for cars in [[1, 4], [2, 3]]
    ]
    fleet = qfleet.start(PLAIN, *arguments, "--workers=2")
    programs = [qfleet.script(code.replace("PID", str(fleet.process.pid))) for code in attaching]
    report = fleet.finish()
    assert [json.loads(output_of(program)) for program in programs] == [
        report["run"]["fingerprint"]
    ] * 2
    listed = {row["pid"]: row["cars"] for row in report["processes"] if row["role"] == "program"}
    assert listed == {program.pid: 2 for program in programs}
    alone = f"{PLOEG}\nwith qfleet.start(PLAIN, fast=True, arguments={arguments}) as fleet: drive(fleet)"
    assert qfleet.python(alone) == report["run"]["fingerprint"]
    assert report["metrics"]["time.wall_s"] > 1.9


def test_a_car_has_quansers_units_and_signs(qfleet):
    log = qfleet.python(f"""
        settings = {{"route.straight": 50, "fleet.vehicles": 1, "duration": 16}}
        log = {{"fixes": 0}}
        with qfleet.start(PLAIN, settings, cars=[0], fast=True, arguments={NATIVE}) as fleet:
            car = fleet.car(0)
            while car.read():
                log["fixes"] += car.gps.readGPS()
                log[fleet.time] = [car.motorTach, *car.gyroscope, *car.gps.position, *car.gps.orientation, car.gap == float("inf")]
                car.write(*((0.14, 0) if fleet.time < 5 else (9, 0.3) if fleet.time < 10 else (-0.14, 0)))
        print(json.dumps(log))
    """)
    steady, top = 6.62 * (0.14 - 0.053), 6.62 * (0.3 - 0.053)
    assert log["0.45"][0] == approx(steady * (1 - 1 / math.e), abs=1e-4)
    travelled = steady * (5 - 0.45)
    assert log["5.0"] == approx([steady, 0, 0, 0, travelled, 0, 0, 0, 0, 0, True], abs=1e-3)
    assert log["5.4"][5] > 0 and log["5.4"][9] > 0  # it has turned left
    yaw_rate = 2 * top * math.sin(math.atan(math.tan(0.3) / 2)) / 0.256
    assert log["9.99"][:4] == approx([top, 0, 0, yaw_rate], abs=1e-3)
    assert log["15.99"][0] == approx(-steady, abs=1e-3)
    assert log["fixes"] == 15 * 16


def test_the_raw_sensors_have_the_scenarios_noise(qfleet):
    fixes, rates = qfleet.python(f"""
        settings = {{"route.straight": 50, "fleet.vehicles": 1, "sensors.fix_dropout": 0.5, "duration": 60}}
        fixes, rates = [], []
        with qfleet.start("studio", settings, cars=[0], fast=True, arguments={NATIVE}) as fleet:
            car = fleet.car(0)
            while car.read():
                rates.append(car.gyroscope[2])
                if car.gps.readGPS():
                    fixes.append([car.gps.position[1], car.gps.orientation[2]])
        print(json.dumps([fixes, rates]))
    """)
    assert len(fixes) == approx(450, abs=50)
    assert [statistics.stdev(column) for column in [*zip(*fixes, strict=True), rates]] == approx(
        [0.05, 0.02, 0.01], rel=0.12
    )


def test_a_payload_crosses_the_same_topology_delay_and_loss_as_its_beacon(qfleet):
    heard = qfleet.python("""
        radio = {"topology": "bd", "delay": 0.1, "jitter": 0.2, "loss": 0.5}
        heard = []
        arguments = ["--backend=native", "--workers=3"]
        with qfleet.start(PLAIN, {"v2v": radio, "duration": 5}, cars=[1, 2, 3], fast=True, arguments=arguments) as fleet:
            for step, time in enumerate(fleet.steps()):
                for car in fleet.cars:
                    car.broadcast(f"{car.index} {step}".ljust(qfleet.MAX_PAYLOAD_BYTES).encode())
                    heard += [(car.index, time, h.sender, h.tick, h.age, h.payload.decode().split(), len(h.payload)) for h in car.inbox.values()]
        print(json.dumps(heard))
    """)
    assert {(row[0], row[2]) for row in heard} == {
        (car, car + side) for car in [1, 2, 3] for side in [-1, 1]
    }
    for _, time, sender, tick, age, words, size in heard:
        has_payload = tick > 0 and sender in (1, 2, 3)
        assert (words, size) == (
            ([str(sender), str(5 * tick - 1)], 4096) if has_payload else ([], 0)
        )
        assert age == approx(time - tick / 20, abs=1e-5) and (tick == 0 or age > 0.1)
    assert 20 < len({row[3] for row in heard if (row[0], row[2]) == (2, 1)}) < 60


def test_the_route_is_the_one_that_the_cars_drive(qfleet):
    worst = qfleet.python(f"""
        worst = 0
        with qfleet.start(PLAIN, {{"fleet.initial_speed": 1.2}}, cars=[0], fast=True, arguments={NATIVE}) as fleet:
            car = fleet.car(0)
            while car.read():
                s, left = fleet.route.locate(*car.pose[:2], near=car.s - 0.05)
                worst = max(worst, abs(s - car.s), abs(left - car.cross_track))
        assert car.s > fleet.route.length == fleet.report["run"]["route_length_m"] and fleet.route.closed
        print(worst)
    """)
    assert worst < 1e-3


def test_leaving_early_ends_the_run_with_that_tick(qfleet):
    runs = qfleet.python(f"""
        runs = []
        for _ in range(3):
            with qfleet.start(PLAIN, {{"duration": 0}}, cars=[1], fast=True, arguments={NATIVE}) as fleet:
                while fleet.time < 1.02:
                    fleet.step()
            runs.append([fleet.report["run"][key] for key in ["status", "ticks", "fingerprint"]])
        print(json.dumps(runs))
    """)
    assert runs == [["interrupted", 21, runs[0][2]]] * 3


TIMED = """
import time
@qfleet.timed
def think():
    until = time.perf_counter() + 0.002
    while time.perf_counter() < until: pass

with qfleet.start(PLAIN, {"duration": DURATION}, cars=[1], fast=True, arguments=["--backend=native", "--out=OUT"]) as fleet:
    for _ in fleet.steps():
        think()
        with qfleet.timed("a, =block"):
            pass
print(json.dumps(fleet.report))
"""


def test_timers_and_the_script_appear_in_the_report_and_in_comparisons(qfleet):
    reports = [qfleet.python(TIMED.replace("DURATION", "3").replace("OUT", out)) for out in "ab"]
    think, block = reports[0]["timers"]
    assert (think["name"], think["calls"], block["name"], block["calls"]) == (
        "think",
        300,
        "a, =block",
        300,
    )
    assert 2000 <= think["min_us"] <= think["p50_us"] <= think["p99_us"] <= think["max_us"]
    assert reports[0]["metrics"]["timer.think.p50_ms"] == approx(think["p50_us"] / 1000)
    (program,) = (row for row in reports[0]["processes"] if row["role"] == "program")
    assert (
        program["pid"] == think["pid"] and program["cpu_seconds"] > 0 and program["pss_bytes"] > 0
    )
    (text,) = qfleet.folder.glob("a/*.txt")
    assert "a, =block" in text.read_text()
    compared = json.loads(qfleet("compare", "a", "b", "--json", status=None).stdout)
    assert compared["same_results"] and compared["metrics"]["timer.think.p50_ms"]["new"] >= 2


def test_the_monitor_shows_a_script_its_timers_and_that_it_sets_the_pace(qfleet):
    script = qfleet.script(TIMED.replace("DURATION", "0"))

    def blamed():
        lines = qfleet("monitor", "realtime", "0.01", "--json").stdout.splitlines()
        for sample in map(json.loads, lines):
            named = {(row["kind"], row["pid"]) for row in sample["bottlenecks"]}
            if ("slow_program", script.pid) in named and sample["timers"]:
                return sample

    sample = wait_for(blamed)
    assert script.pid in [row["pid"] for row in sample["processes"]]
    assert (
        "think" in qfleet("monitor").stdout
        and "think" in qfleet("monitor", "realtime", "0.01").stdout
    )
    script.terminate()
    wait_for(lambda: script.poll() is not None and not qfleet.survivors())


def test_run_returns_the_report_and_raises_a_refusal(qfleet):
    fingerprint, refusals = qfleet.python(f"""
        import numpy, pathlib
        settings = {{"v2v.loss": numpy.float32(0.5), "route.nodes": numpy.array([0, 20, 0]), "name": "a: #b"}}
        report = qfleet.run(pathlib.Path(PLAIN), settings, fast=True, arguments={NATIVE})
        assert report["run"]["name"] == "a: #b"
        refusals = []
        for attempt in [lambda: qfleet.run(PLAIN, {{"v2v.los": 1}}), lambda: qfleet.start(PLAIN), lambda: qfleet.start(PLAIN, cars=[7]), lambda: qfleet.attach(run=1, timeout=0)]:
            try:
                attempt()
            except qfleet.RunError as error:
                refusals.append(str(error))
        print(json.dumps([report["run"]["fingerprint"], refusals]))
    """)
    assert (
        fingerprint
        == qfleet.simulate({"v2v.loss": 0.5, "route.nodes": [0, 20, 0]})["run"]["fingerprint"]
    )
    causes = [
        "did you mean 'v2v.loss'",
        "has no external car",
        "from 0 to 4",
        "no run with external cars",
    ]
    assert all(cause in refusal for cause, refusal in zip(causes, refusals, strict=True))


@pytest.mark.parametrize("topology", ["pf", "none"])
def test_an_order_holds_and_a_car_without_one_coasts(qfleet, topology):
    speeds = qfleet.python(f"""
        settings = {{"fleet": {{"vehicles": 3, "initial_speed": 0.2, "lag": 0}}, "duration": 2, "v2v.topology": "{topology}"}}
        with qfleet.start(PLAIN, settings, cars=[0, 1, 2], fast=True, arguments={NATIVE}) as fleet:
            fleet.car(0).accelerate(0.1)
            fleet.car(2).accelerate(-9)
            while all(car.read() for car in fleet.cars):
                pass
        print([car.speed for car in fleet.cars])
    """)
    assert speeds == approx([0.2 + 0.1 * 1.99, 0.2, 0], abs=1e-4)
