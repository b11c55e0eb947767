"""Programs on a network: what their cars see, and how they direct the traffic."""

import contextlib
import csv
import itertools
import json
import math
import random
import re
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zmq
from conftest import ALL, PLAIN, ROOT, output_of, wait_for
from pytest import approx

import qfleet as client

LENGTH, WIDTH = 0.425, 0.192
# Two one-way roads that cross at the origin: 0 to 2 eastwards, and 3 to 4 northwards.
CROSS = """
nodes: {0: [-6, 0, 0], 1: [-3, 0, 0], 2: [6, 0, 0], 3: [0, -4, 90], 4: [0, 4, 90]}
edges: [[0, 1], [1, 2], [3, 4]]
"""
EAST, NORTH = {"nodes": [0, 2]}, {"nodes": [3, 4]}
CENTRE = [0.14, 0.96]  # of the Studio


@pytest.fixture(autouse=True)
def beside_a_map(qfleet, in_the_tests_folder):
    qfleet.write("cross.yaml", CROSS)


def start(traffic, duration, settings=None, cars=None, arguments=()):
    """On the Studio's map, with two control steps to a tick."""
    settings = {"traffic": traffic, "duration": duration, "control_rate": 40} | (settings or {})
    return client.start(
        PLAIN, settings, cars=cars, fast=True, arguments=["--backend=native", *arguments]
    )


def on_the_cross(traffic, duration, settings=None, cars=None, arguments=()):
    return start(
        traffic, duration, {"network.map": "cross.yaml"} | (settings or {}), cars, arguments
    )


def drive(car, speed=None):
    speed = min(car.safe_speed, car.wanted_speed) if speed is None else speed
    car.accelerate(5 * (speed - car.speed))


def recorded(path="cars.csv"):
    """Rows by time, and then by car."""
    rows = {}
    with open(path) as file:
        for row in csv.DictReader(file):
            figures = {name: float(cell) for name, cell in row.items() if cell}
            rows.setdefault(round(figures["t"], 6), {})[int(figures["vehicle"])] = figures
    return rows


def outlines_overlap(a, b):
    def corners(x, y, heading):
        along, across = (
            np.array([math.cos(h), math.sin(h)]) for h in (heading, heading + math.pi / 2)
        )
        signs = itertools.product((-0.5, 0.5), repeat=2)
        return np.array([[x, y] + i * LENGTH * along + k * WIDTH * across for i, k in signs]), [
            along,
            across,
        ]

    (first, its_sides), (second, other_sides) = corners(*a), corners(*b)
    return all(
        min(first @ side) <= max(second @ side) and min(second @ side) <= max(first @ side)
        for side in its_sides + other_sides
    )


def test_a_car_sees_its_journey_from_before_it_departs_until_it_has_arrived():
    states, junctions = [], []
    with on_the_cross([NORTH | {"speed": 0.8, "depart": 1}], 13, cars=[0]) as fleet:
        car, (junction,) = fleet.car(0), fleet.junctions
        assert (junction.number, junction.rule) == (0, "priority")
        assert (junction.x, junction.y) == approx((0, 0), abs=0.02)
        assert fleet.nodes[3] == approx((0, -4, math.pi / 2))
        while car.read():
            drive(car)
            states.append(car.state)
            assert car.on_road == (car.state == "driving") and car.wanted_speed == approx(0.8)
            assert (car.ahead, car.gap, car.place, car.inbox) == (None, math.inf, 0, {})
            assert car.route.pose(car.s) == approx(car.pose, abs=1e-3)
            if seen := car.junction:
                junctions.append(seen)
                line = junction.approaches[seen.approach].pose
                assert seen.distance == approx(line[1] - car.pose[1] - LENGTH / 2, abs=1e-3)
    assert [state for state, _ in itertools.groupby(states)] == ["waiting", "driving", "arrived"]
    assert states.index("driving") * fleet.dt == approx(1)
    assert (car.route.length, car.route.closed) == (approx(8), False)
    first, last = junctions[0], junctions[-1]
    assert (first.number, first.light, first.turn, first.x) == (0, None, 0, junction.x)
    assert (first.has_right_of_way, last.has_right_of_way) == (False, True)
    assert last.distance == approx(-last.length, abs=0.05)


def test_a_roaming_car_has_its_next_roads_and_one_on_a_loop_all_of_it():
    traffic = [{"roam": True, "speed": 0.8}, {"nodes": [3, 1, 7, 5, 3], "speed": 0.8, "at": 4}]
    starts, turns = set(), set()
    with start(traffic, 20, cars=[0, 1]) as fleet:
        roamer, looper = fleet.cars
        while fleet.step():
            for car in fleet.cars:
                drive(car)
                assert car.route.pose(car.s)[:2] == approx(car.pose[:2], abs=0.06)
            starts.add(tuple(roamer.route.waypoints[0]))
            if looper.junction and looper.junction.number == fleet.junction_near(*CENTRE).number:
                turns.add(looper.junction.turn)
    assert len(starts) > 3 and not roamer.route.closed
    assert looper.route.closed and looper.s > 2 * looper.route.length
    assert looper.route.pose(0) == approx(fleet.nodes[3])
    assert list(turns) == approx([-math.pi / 2], abs=0.2)


def test_a_car_knows_its_platoon():
    settings = {"followers.controller": "ploeg", "v2v.topology": "range"}
    with on_the_cross([EAST | {"vehicles": 3}, NORTH], 2, settings, cars=[2]) as fleet:
        car = fleet.car(2)
        while car.read():
            drive(car)
    assert (car.ahead, car.place, car.predecessor.sender, car.leader.sender) == (1, 2, 1, 0)
    assert car.predecessor.distance == approx(car.gap + LENGTH, abs=0.01)
    assert {k: (v.places, v.is_along) for k, v in car.inbox.items()} == {
        0: (2, True),
        1: (1, True),
        3: (0, False),
    }
    assert car.inbox[3].distance == approx(math.dist(car.pose[:2], car.inbox[3].pose[:2]), abs=0.02)


def test_on_a_route_a_car_has_the_same_members():
    with client.start(
        PLAIN, {"duration": 0.2, "run.backend": "native"}, cars=[0, 2], fast=True
    ) as fleet:
        while fleet.step():
            with pytest.raises(ValueError, match="need a scenario with a network"):
                fleet.set_destination(0, 1)
    car = fleet.car(2)
    assert (car.ahead, car.place, car.predecessor.sender, car.leader.sender) == (1, 2, 1, 0)
    assert (car.junction, car.on_road, car.route, fleet.junctions) == (None, True, fleet.route, [])
    assert fleet.car(0).leader is None and len(car.leader) == 10


@pytest.mark.parametrize("workers", [1, 3])
def test_payloads_and_poses_follow_the_beacons_as_links_come_and_go(workers):
    radio = {"range": 2, "neighbours": 2, "loss": 0.3, "delay": 0.05, "jitter": 0.1}
    traffic = [{"roam": True, "vehicles": 7, "speed": 0.8, "controller": "external"}]
    poses, met, parted = {}, set(), 0
    with start(traffic, 15, {"v2v": radio}, arguments=[f"--workers={workers}"]) as fleet:
        for step, _ in enumerate(fleet.steps()):
            tick = step // 2
            poses.setdefault(tick, [car.pose for car in fleet.traffic])
            for car in fleet.cars:
                drive(car)
                car.broadcast(b"%d at %d" % (car.index, tick + 1))
                assert len(car.inbox) <= 2 and car.index not in car.inbox
                for sender, heard in car.inbox.items():
                    then = poses[heard.tick]
                    assert heard.payload == (
                        b"%d at %d" % (sender, heard.tick) if heard.tick else b""
                    )
                    assert heard.fresh and heard.age <= 0.5 + 1e-6
                    assert heard.pose == approx(then[sender], abs=1e-4)
                    assert math.dist(then[sender][:2], then[car.index][:2]) <= 2 + 1e-4
            pairs = {(car.index, sender) for car in fleet.cars for sender in car.inbox}
            parted += len(met - pairs)
            met = pairs
    assert parted > 20


def test_a_client_that_knows_only_routes_drives_a_car_on_a_network(qfleet):
    """It is written from the part of docs/protocol.md that is about routes."""
    traffic = [EAST | {"at": 1, "speed": 1, "controller": "external"}, NORTH | {"speed": 0}]
    settings = {"network.map": "cross.yaml", "traffic": traffic, "v2v.range": 4.5}
    run = qfleet.start(
        PLAIN, "--fast", "--backend=native", "--duration=14", "--set=control_rate=20",
        *[f"--set={key}={json.dumps(value)}" for key, value in settings.items()],
    )  # fmt: skip
    with zmq.Context.instance().socket(zmq.DEALER) as socket:
        socket.rcvtimeo, socket.linger = 60_000, 0
        socket.connect(f"ipc://{wait_for(lambda: list(qfleet.tmp.glob('*/cars-*')))[0]}")
        socket.send(b'H{"protocol": 1}')
        welcome = json.loads(socket.recv()[1:])
        path = np.frombuffer(socket.recv()[1:], "<f8").reshape(-1, 4)
        socket.send(b"G")
        freshness = []
        while (step := socket.recv())[:1] == b"S":
            _, links, _, speed, *_, x, y, _, s, _, _, _, _, _, _ = struct.unpack_from(
                "<iiQ15d", step, 9
            )
            assert len(step) == 9 + 136 + 64 * links
            nearest = min(round(s / welcome["route"]["spacing_m"]), len(path) - 1)
            assert path[nearest, :2] == approx([x, y], abs=0.05)
            freshness += [link[:3:2] for link in struct.iter_unpack("<4i6d", step[145:])]
            socket.send(b"O" + step[1:9] + struct.pack("<iIddi4x", 0, 1, 5 * (1 - speed), 0, -1))
        socket.send(b"B")
        metrics = run.finish()["metrics"]
    assert "network" not in welcome and welcome["route"]["length_m"] == approx(12)
    assert metrics["traffic.arrived"] == 1
    assert set(freshness[:-1]) == {(1, 1)} and freshness[-1] == (1, 0)


def shortest_m(fleet, source, target):
    """Over the edges of the Studio's map, each of which is a straight, an arc and a straight."""
    text = (ROOT / "configs/maps/sdcs.yaml").read_text()
    lengths = dict.fromkeys(fleet.nodes, math.inf) | {source: 0}
    edges = []
    for edge in re.findall(r"^  - (\[.*\])", text, re.MULTILINE):
        a, b, *radius = json.loads(edge)
        (x, y, heading), (to_x, to_y, to_heading) = fleet.nodes[a], fleet.nodes[b]
        length = math.hypot(to_x - x, to_y - y)
        if radius:
            turn = abs(math.remainder(to_heading - heading, math.tau))
            directions = [[f(heading), f(to_heading)] for f in (math.cos, math.sin)]
            to_corner_and_on = sum(np.linalg.solve(directions, [to_x - x, to_y - y]))
            turn = turn if to_corner_and_on > 0 else math.tau - turn
            length = to_corner_and_on - radius[0] * (2 * math.tan(turn / 2) - turn)
        edges.append((a, b, length))
    for _, (a, b, length) in itertools.product(lengths, edges):
        lengths[b] = min(lengths[b], lengths[a] + length)
    return lengths[target]


@pytest.mark.parametrize("node", [13, 3, 23, 15])
def test_a_car_takes_the_shortest_way_to_its_destination(node):
    with start(
        [{"nodes": [22, 10, 1, 8, 23, 21, 16, 17, 20, 22], "speed": 0.8}], 20, cars=[0]
    ) as fleet:
        car = fleet.car(0)
        while car.read() and car.on_road:
            fleet.set_destination(0, node)  # saying so again changes nothing
            drive(car)
        assert (car.state, fleet.traffic[0].destination) == ("arrived", node)
    assert car.pose[:2] == approx(fleet.nodes[node][:2], abs=0.08)
    assert car.route.waypoints[-1, :3] == approx(fleet.nodes[node])
    assert car.s == approx(shortest_m(fleet, 22, node), abs=0.06)


def manage(*arguments, duration=25, traffic=None):
    """Sends each car off, and then elsewhere, while it gives green to the longest queue."""
    settings = {
        "network.junctions": [{"at": CENTRE, "rule": "lights"}],
        "followers.controller": "ploeg",
        "v2v": {"loss": 0.2, "range": 3},
        "sensors.fix_noise": 0.01,
    }
    traffic = traffic or [{"roam": True, "vehicles": 8, "speed": 0.6}]
    with start(traffic, duration, settings, arguments=arguments) as fleet:
        centre, nodes = fleet.junction_near(*CENTRE), list(fleet.nodes)
        for step, _ in enumerate(fleet.steps()):
            car = fleet.traffic[step // 25 % 8]
            if step % 25 == 0 and step < 400 and car.state == "driving":
                fleet.set_destination(car.number, nodes[step * 7 % 23])
            if step % 121 == 0:
                lights = [approach.light for approach in centre.approaches]
                queues = [approach.waiting for approach in centre.approaches]
                lights = ["amber" if light == "green" else "red" for light in lights]
                lights[queues.index(max(queues))] = "green"
                fleet.set_lights(centre.number, lights)
    for car in fleet.traffic:
        if car.state == "arrived":
            assert car.pose[:2] == approx(fleet.nodes[car.destination][:2], abs=0.1)
    metrics = fleet.report["metrics"]
    assert metrics["fleet.collisions"] == metrics["traffic.red_lights_run"] == 0
    assert metrics["traffic.arrived"] >= 3
    return fleet.report["run"]["fingerprint"]


def test_a_manager_has_one_answer_on_any_workers_and_both_backends():
    ways = [["--workers=1"], ["--workers=2", "--backend=opencl"], *[["--workers=8"]] * ALL]
    assert len({manage(*way) for way in ways}) == 1


def test_workers_agree_on_a_crowded_map_whose_cars_are_sent_elsewhere():
    def fingerprint(workers):
        pick = random.Random(1)
        traffic = [{"roam": True, "vehicles": 25}]
        with start(traffic, 40, {"control_rate": 20}, arguments=[f"--workers={workers}"]) as fleet:
            for step, _ in enumerate(fleet.steps()):
                for car in range(25 * (step % 100 == 0)):
                    with contextlib.suppress(ValueError):
                        fleet.set_destination(car, pick.randrange(24))
        return fleet.report["run"]["fingerprint"]

    assert fingerprint(1) == fingerprint(2)


def test_a_manager_that_only_watches_sees_the_truth_and_changes_nothing(qfleet):
    traffic = [{"roam": True, "vehicles": 8}]
    with start(traffic, 10, arguments=["--workers=3", "--record=cars.csv"]) as fleet:
        assert fleet.cars == []
        seen = {}
        for time in fleet.steps():
            seen.setdefault(time, fleet.traffic)
    for time, rows in recorded().items():
        assert [(*car.pose[:2], car.speed) for car in seen[time]] == [
            approx((row["x"], row["y"], row["speed"]), abs=1e-3) for row in rows.values()
        ]
    alone = qfleet.simulate({"traffic": traffic, "duration": 10, "control_rate": 40})
    assert fleet.report["run"]["fingerprint"] == alone["run"]["fingerprint"]


def test_cars_queue_at_a_light_that_is_held_and_go_once_it_is_released():
    traffic = [EAST | {"vehicles": 3, "at": 2, "speed": 0.8}]
    settings = {"network": {"map": "cross.yaml", "rule": "lights", "green": 2, "amber": 1}}
    with start(traffic, 40, settings) as fleet:
        east, north = sorted(fleet.junctions[0].approaches, key=lambda approach: approach.pose[2])
        timed = []
        for step, time in enumerate(fleet.steps()):
            if step == 0:
                fleet.set_lights(0, ["red", "red"])
            elif step == 1:  # the same tick
                assert {east.light, north.light} == {"green", "red"}
            elif time <= 12:
                assert east.light == north.light == "red"
            elif time > 12.03:
                timed.append((time, east.light))
            if time == 12:
                assert (east.waiting, north.waiting) == (3, 0)
                assert [car.number for car in east.cars] == [0, 1, 2]
                assert 0 < east.cars[0].distance < 0.1 and east.cars[0].stood > 5
                fleet.release_lights(0)
    for time, light in timed:
        into = (time - 3 * east.phase) % 6
        assert light == ("green" if into < 2 else "amber" if into < 3 else "red")
    metrics = fleet.report["metrics"]
    assert (metrics["traffic.arrived"], metrics["traffic.red_lights_run"]) == (3, 0)


def test_requests_that_cannot_be_met_say_why_and_change_nothing(qfleet):
    traffic = [EAST | {"at": 4}, NORTH | {"at": 7.9}]
    with on_the_cross(traffic, 2) as fleet:
        with pytest.raises(ValueError, match="only within a step"):
            fleet.set_destination(0, 2)
        while fleet.step() and fleet.time < 1.5:
            pass
        for request, cause in [
            (lambda: fleet.set_destination(0, 9), "the map has no node 9"),
            (lambda: fleet.set_destination(2, 2), "no car 2; cars are numbered from 0 to 1"),
            (lambda: fleet.set_destination(0, 4), "car 0 cannot go to node 4: no road leads there"),
            (lambda: fleet.set_destination(0, 1), "car 0 cannot go to node 1: no road leads there"),
            (lambda: fleet.set_destination(1, 4), "car 1 cannot go to node 4: it has arrived"),
            (lambda: fleet.set_lights(0, ["red"] * 2), "no lights, since its rule is priority"),
            (lambda: fleet.release_lights(1), "there is no junction 1; the map has 1"),
        ]:
            with pytest.raises(ValueError, match=cause):
                request()
        assert list(fleet.steps())
    with pytest.raises(client.RunError, match="the run is over"):
        fleet.set_destination(0, 2)
    alone = {"traffic": traffic, "duration": 2, "control_rate": 40, "network.map": "cross.yaml"}
    assert fleet.report["run"]["fingerprint"] == qfleet.simulate(alone)["run"]["fingerprint"]
    with on_the_cross(traffic, 2, {"network.rule": "lights"}) as fleet:
        fleet.step()
        for lights, cause in [
            (["red"], "one light for each approach, which makes 2, not 1"),
            (["red", "blue"], "approach 1 must be green, amber or red"),
            ("red", "must be a list"),
        ]:
            with pytest.raises(ValueError, match=cause):
                fleet.set_lights(0, lights)
    with pytest.raises(client.RunError, match="manages the traffic needs worlds: 1"):
        on_the_cross(traffic, 2, {"worlds": 2})


def test_a_car_that_is_about_to_arrive_is_not_sent_on_through_a_junction(qfleet):
    qfleet.write("cross.yaml", CROSS.replace("-3, 0, 0", "-0.45, 0, 0"))
    with on_the_cross([{"nodes": [0, 1], "speed": 1}], 10) as fleet:
        while fleet.step() and fleet.traffic[0].pose[0] < -0.55:
            pass
        with pytest.raises(ValueError, match="too fast to stop at the junction beyond"):
            fleet.set_destination(0, 2)


def test_a_destination_cuts_a_claim_short_and_reaches_a_car_that_has_not_departed():
    traffic = [EAST | {"speed": 1.5}, {"nodes": [0, 1], "depart": 4, "speed": 1.5}]
    with on_the_cross(traffic, 15, {"network.rule": "lights", "network.green": 20}) as fleet:
        for time in fleet.steps():
            if time == 0:
                fleet.set_lights(0, ["green", "green"])
            if time == 1.5:  # by when it holds the junction, which is beyond node 1
                fleet.set_destination(0, 1)
                fleet.set_destination(1, 2)
    assert [car.state for car in fleet.traffic] == ["arrived"] * 2
    assert [car.pose[0] for car in fleet.traffic] == approx([-3, 6], abs=0.1)


def test_of_two_programs_requests_that_of_the_later_car_holds(qfleet):
    traffic = json.dumps([EAST | {"controller": "external", "vehicles": 2}])
    settings = ["--set=network.map=cross.yaml", f"--set=traffic={traffic}", "--duration=0.2"]
    run = qfleet.start(PLAIN, "--fast", "--backend=native", *settings)
    manager = client.attach([], run=run.process.pid)
    with pytest.raises(client.RunError, match="a program that drives no car already"):
        client.attach([], run=run.process.pid)
    fleets = [
        client.attach([1], run=run.process.pid),
        client.attach([0], run=run.process.pid),
        manager,
    ]
    with ThreadPoolExecutor() as threads:
        assert all(threads.map(lambda fleet: fleet.step(), fleets))
        for fleet, node in zip(fleets, [1, 2, 2], strict=True):
            fleet.set_destination(0, node)
        assert all(threads.map(lambda fleet: list(fleet.steps()), fleets))
    run.finish()
    assert [car.destination for car in manager.traffic] == [1, 2]


def test_a_manager_that_leaves_or_fails_ends_the_run_on_every_worker():
    traffic = [EAST | {"vehicles": 3}]
    with on_the_cross(traffic, 60, arguments=["--workers=3"]) as fleet:
        while fleet.step() and fleet.time < 1:
            fleet.set_destination(2, 1)
    assert (fleet.report["run"]["status"], fleet.report["run"]["ticks"]) == ("interrupted", 21)
    with pytest.raises(ValueError), on_the_cross(traffic, 60, arguments=["--workers=3"]) as fleet:
        fleet.step()
        fleet.set_destination(2, 99)
    assert re.search("program of the traffic .* no node 99", fleet.report["run"]["error"])


@pytest.mark.parametrize("heeds, run", [(True, 0), (False, 1)])
def test_nothing_stops_an_external_car_at_a_red_light(heeds, run):
    with on_the_cross([NORTH], 7, {"network.rule": "lights"}, cars=[0]) as fleet:
        car = fleet.car(0)
        while car.read():
            fleet.set_lights(0, ["red", "red"])
            drive(car, None if heeds else 1)
    assert fleet.report["metrics"]["traffic.red_lights_run"] == run
    assert (car.junction and car.junction.light) == ("red" if heeds else None)


@pytest.mark.parametrize("stop_y, blocks", [(-0.55, False), (-0.12, True)])
def test_others_brake_for_a_car_that_strays_onto_their_road(stop_y, blocks):
    """Car 0 leaves the northward road, and stops on or beside the eastward one."""
    traffic = [NORTH | {"at": 2}, EAST | {"depart": 6, "at": 5, "speed": 0.8}]
    with on_the_cross(traffic, 18, cars=[0]) as fleet:
        car = fleet.car(0)
        while car.read():
            _, y, heading = car.pose
            car.accelerate(
                5 * (min(0.6, max(2 * (stop_y - y), 0)) - car.speed), 2 * (0.7 - heading)
            )
    stray, other = fleet.traffic
    assert (car.state, car.on_road, car.junction) == ("straying", True, None)
    assert stray.pose[0] > 0.8 and stray.pose[1] == approx(stop_y, abs=0.02)
    assert fleet.report["metrics"]["fleet.collisions"] == 0
    assert other.state == ("driving" if blocks else "arrived")
    assert not blocks or (other.stood > 1 and 0.4 < stray.pose[0] - other.pose[0] < 1)


@pytest.mark.parametrize("aside, contacts", [(0.15, 1), (0.23, 0)])
def test_a_stray_has_a_contact_only_where_the_outlines_meet(aside, contacts):
    """Car 0 passes one that stands on its road."""
    traffic = [EAST, EAST | {"at": 3, "speed": 0}]
    overlaps = False
    with on_the_cross(traffic, 7, cars=[0]) as fleet:
        car = fleet.car(0)
        while car.read():
            car.accelerate(5 * (0.6 - car.speed), 3 * (aside - car.cross_track) - 2 * car.pose[2])
            overlaps |= outlines_overlap(*(each.pose for each in fleet.traffic))
    assert car.state == "straying" and car.pose[0] > -2.5
    assert fleet.report["metrics"]["fleet.collisions"] == overlaps == contacts


def test_the_code_in_the_docs_runs(qfleet):
    page = (ROOT / "docs/python.md").read_text()
    blocks = re.findall(r"```python\n([^`]*studio-traffic[^`]*)```", page)
    blocks = [
        block.replace("fast=True", "fast=True, arguments=['--backend=native']") for block in blocks
    ]
    driver, manager = (output_of(qfleet.script(block)).splitlines() for block in blocks)
    assert len(json.loads(driver[0])) > 1
    assert sum(json.loads(manager[0])) > 0 and manager[1] == "arrived"
