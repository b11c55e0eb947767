"""Programs that listen and broadcast for cars which they do not drive."""

import json
import struct
from concurrent.futures import ThreadPoolExecutor

import pinned
import pytest
import zmq
from conftest import ALL, PLAIN, wait_for
from pytest import approx
from ranks import Ranks

import qfleet as client

pytestmark = pytest.mark.usefixtures("in_the_tests_folder")

NATIVE = ["--backend=native", "--workers=1"]
PINS = pinned.without_cities()
ROUGH = {"v2v": {"loss": 0.3, "delay": 0.03, "jitter": 0.05}, "duration": 3}


def start(scenario, settings, *arguments, **options):
    arguments = [*NATIVE, *arguments]
    return client.start(scenario, settings, fast=True, report=False, arguments=arguments, **options)


def finish(fleet):
    with fleet:
        for time in fleet.steps():
            for car in fleet.cars:
                car.broadcast(b"hello")
                if not car.listened:
                    car.accelerate(0.3 - car.speed, 0.1 * time)
    return pinned.results_of(fleet.report)


@pytest.mark.parametrize("way", [["--workers=3"], ["--backend=opencl", "--workers=2"]])
@pytest.mark.parametrize(("scenario", "listen"), [("studio", [0, 3]), ("studio-traffic", "all")])
def test_a_listener_changes_no_result(qfleet, scenario, listen, way):
    settings = ROUGH | ({"v2v.topology": "range"} if listen == "all" else {})
    alone = pinned.results_of(qfleet.simulate(settings, scenario=scenario))
    assert finish(start(scenario, settings, *way, listen=listen)) == alone


@pytest.mark.parametrize("scenario", ["studio", "studio-traffic"])
def test_nor_does_it_beside_a_car_that_is_driven_off_the_road(scenario):
    alone = finish(start(scenario, ROUGH, cars=[2]))
    assert finish(start(scenario, ROUGH, "--workers=3", cars=[2], listen="all")) == alone


@pytest.mark.parametrize("pin", PINS[:: -1 if ALL else -110], ids=lambda pin: pin["name"])
def test_nor_in_the_pinned_scenarios(qfleet, monkeypatch, pin):
    if pinned.needs_opencl(pin):
        pytest.skip("it would build a kernel")
    monkeypatch.chdir(pinned.FOLDER)
    settings = pin["set"] | {"worlds": 1, "duration": 2}
    alone = client.run(pin["scenario"], settings, fast=True, report=False, arguments=NATIVE)
    workers = f"--workers={min(2, alone['run']['vehicles'])}"
    fleet = start(pin["scenario"], settings, workers, listen=[alone["run"]["vehicles"] - 1])
    assert finish(fleet) == pinned.results_of(alone)


def test_a_listener_and_a_driver_attach_to_a_run_over_two_hosts(qfleet):
    arguments = ["studio", "--fast", "--backend=native", "--duration=1", "--workers=2"]
    ranks = Ranks(qfleet, 2).start(*arguments, "--set=cars.1.controller=external", "--listen=4,0")
    run = ranks.first.process.pid
    with pytest.raises(client.RunError, match="car 2 is not among those"):
        client.attach(listen=[2], run=run)
    with pytest.raises(client.RunError, match="car 1 is external"):
        client.attach(listen=[1], run=run)
    with pytest.raises(client.RunError, match="car 4 is not external"):
        client.attach([4], run=run)
    driver = client.attach(run=run)
    with pytest.raises(client.RunError, match="can only be listened for"):
        client.attach(run=run)
    listener = client.attach(listen="all", run=run)
    assert [[car.index for car in of.cars] for of in (driver, listener)] == [[1], [0, 4]]
    with ThreadPoolExecutor() as threads:
        results = list(threads.map(finish, [driver, listener]))
    assert results == [finish(start("studio", {"duration": 1}, cars=[1]))] * 2
    assert ranks.finish()["run"]["listened_cars"] == 2


def test_it_reads_what_the_recording_shows_and_its_payloads_follow_the_beacons():
    settings = ROUGH | {"v2v.topology": "bd", "followers.controller": "acc"}
    settings["sensors.lidar"] = {"beams": 4}
    seen, loaded = {}, set()
    with start("studio", settings, "--workers=3", listen=[1, 2], cars=[3], record=True) as fleet:
        car = fleet.car(2)
        for step, time in enumerate(fleet.steps()):
            for sender in fleet.cars:
                sender.broadcast(f"{sender.index} {step}".encode())
            for sender, heard in car.inbox.items():
                assert heard.payload == (
                    f"{sender} {5 * heard.tick - 1}".encode() if heard.tick else b""
                )
                loaded.add((sender, heard.tick))
            seen[time] = [*car.true_pose, car.speed, car.s, car.last_command, car.inbox[1].speed]
    assert 60 < len(loaded) < 100 and car.lidar.scans > 1
    table = fleet.report.recording
    names = ["x", "y", "heading", "est_speed", "est_s", "command", "heard0_speed"]
    for row in (table["vehicle"] == 2).nonzero()[0]:
        assert seen[table["t"][row]] == approx([table[name][row] for name in names], abs=1e-5)


def test_its_bumpers_feel_a_car_of_another_worker(qfleet):
    settings = {"fleet": {"vehicles": 2, "initial_gap": 0.3}, "route.straight": 20, "duration": 2}
    settings |= {"leader.speed": 0, "cars.1.initial_speed": 1, "cars.1.max_brake": 0.1}
    for index, part in [(0, "rear_hit"), (1, "front_hit")]:
        with start(PLAIN, settings, "--workers=2", listen=[index]) as fleet:
            hits = [time for time in fleet.steps() if getattr(fleet.car(index), part)]
        assert hits[0] == approx(fleet.report["contacts"][0]["t_s"], abs=0.051)
        assert pinned.results_of(fleet.report) == pinned.results_of(qfleet.simulate(settings))


def test_an_attempt_to_drive_is_refused_and_changes_nothing(qfleet):
    with start("studio", {"duration": 1}, listen=[1]) as fleet:
        car = fleet.car(1)
        for order in [lambda: car.accelerate(1), lambda: car.read_write_std(0.1, 0)]:
            with pytest.raises(RuntimeError, match="only listens for car 1"):
                order()
        assert finish(fleet)["fingerprint"] == qfleet.fingerprint({"duration": 1})


@pytest.mark.parametrize(
    ("settings", "options", "cause"),
    [
        ({}, {"listen": [5]}, "no car '5'; give 'all', or numbers from 0 to 4"),
        ({}, {"listen": [1], "cars": [1]}, "car 1 is external"),
        ({"worlds": 2}, {"listen": [1]}, "needs worlds: 1"),
        ({"fleet.vehicles": 1001, "route.straight": 2000}, {"listen": "all"}, "at most 1000 cars"),
        ({}, {"listen": "1"}, "a list of car numbers or 'all'"),
    ],
)
def test_a_bad_choice_of_cars_is_refused(settings, options, cause):
    with pytest.raises((client.RunError, TypeError), match=cause):
        start(PLAIN, settings, **options)


def test_a_listener_is_told_that_a_networks_radio_is_off():
    with start("junction", {"duration": 0.1}, listen=[0]) as fleet:
        assert not any(fleet.car(0).inbox for _ in fleet.steps())
    assert "v2v.topology turns it on" in fleet.report["run"]["notes"][-1]


def test_the_documented_messages_listen_and_give_a_metric_but_cannot_drive(qfleet):
    run = qfleet.start(PLAIN, "--fast", *NATIVE, "--listen=2")
    with zmq.Context.instance().socket(zmq.DEALER) as socket:
        socket.linger, socket.rcvtimeo = 0, 60_000
        socket.connect(f"ipc://{wait_for(lambda: next(qfleet.tmp.glob('*/cars-*'), None))}")

        def ask(message):
            socket.send(message)
            return socket.recv()

        welcome = json.loads(ask(b'H{"protocol": 1, "listen": [2]}')[1:])
        assert [(car["car"], car["listened"]) for car in welcome["cars"]] == [(2, True)]
        assert socket.recv()[:1] == b"P" and ask(b"G")[:1] == b"S"
        for malformed in [b"M", b"M[]", b'M{"name": "a", "value": null, "better": "lower"}']:
            assert ask(malformed)[:1] == b"R"
        assert ask(b"O" + struct.pack("<QiIddi4x", 0, 2, 0, 0, 0, 2) + b"hi")[:1] == b"S"
        assert ask(b"O" + struct.pack("<QiIddi4x", 1, 2, 1, 0, 0, -1)) == b"E"
        assert ask(b'M{"name": "last", "value": 2.5, "better": "higher"}') == b"A"
        socket.send(b"B")
        report = run.finish(1)
    assert "drive car 2, for which it only listens" in report["run"]["error"]
    assert report["metrics"]["own.last"] == 2.5
