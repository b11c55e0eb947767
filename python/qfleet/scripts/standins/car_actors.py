"""QLabs' cars, which a script can also drive directly, and the spawning of several at once."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from qfleet.protocol import TOUCH_FRONT, TOUCH_REAR, Sensors
from qfleet.scripts.channel import Order
from qfleet.scripts.session import session
from qfleet.scripts.standins.actors import ORIGIN, QLabsActor, Vector, radians
from qfleet.scripts.standins.qcar import FIRST_PORT, PORT_OFFSETS, PORTS_PER_CAR, number, ranges_at
from qfleet.scripts.standins.quanser import refuse
from qfleet.scripts.world import Actor, metres_per_unit

FULL_SCALE = 10  # a QCar is a tenth of a car

Transform = tuple[bool, list[float], list[float], list[float]]
State = tuple[bool, list[float], list[float], bool, bool]


class QLabsQCar(QLabsActor):
    classID = 160
    _known: tuple[int | None, Actor | None, int] | None = None

    def set_velocity_and_request_state(
        self, forward: float, turn: float, *lights: bool, **named_lights: bool
    ) -> State:
        if self.actorNumber is None:
            return False, [0, 0, 0], [0, 0, 0], False, False
        order = Order(number(forward) / FULL_SCALE, -number(turn), is_speed=True)
        session.order(self._seated()[1], order)
        session.poll()
        _, location, rotation, _ = self._transform()
        flags = self._sensors().flags if session.readings else 0
        return True, location, rotation, bool(flags & TOUCH_FRONT), bool(flags & TOUCH_REAR)

    def set_velocity_and_request_state_degrees(
        self, forward: float, turn: float, *lights: bool, **named_lights: bool
    ) -> State:
        is_done, location, rotation, front, rear = self.set_velocity_and_request_state(
            forward, math.radians(turn)
        )
        return is_done, location, [math.degrees(angle) for angle in rotation], front, rear

    def set_transform_and_request_state(
        self, location: Vector, rotation: Vector, *flags: bool, **named_flags: bool
    ) -> tuple[bool, list[float], list[float], list[float], list[float], bool, bool]:
        is_done = self.set_transform(location, rotation)
        ahead = [math.cos(rotation[2]), math.sin(rotation[2]), 0]
        return is_done, list(location), list(rotation), ahead, [0, 0, 1], False, False

    def set_transform_and_request_state_degrees(
        self, location: Vector, rotation: Vector, *flags: bool, **named_flags: bool
    ) -> tuple[Any, ...]:
        state = self.set_transform_and_request_state(location, radians(rotation))
        return (*state[:2], list(rotation), *state[3:])

    def get_world_transform(self) -> Transform:
        if self.actorNumber is None:
            return super().get_world_transform()
        session.poll()
        return self._transform()

    def get_lidar(self, samplePoints: int = 400) -> tuple[bool, Any, Any]:
        if self.actorNumber is None:
            return False, None, None
        session.poll()
        session.join_run()
        actor, seat = self._seated()
        angles = np.linspace(0, math.tau, samplePoints, endpoint=False)
        scan = session.scans.get(seat)
        ranges_m = ranges_at(scan, -angles) if scan else np.zeros(samplePoints)
        return True, angles, ranges_m / metres_per_unit(actor)

    def _shape(self, configuration: int) -> str:
        return "car"

    def _seated(self) -> tuple[Actor | None, int]:
        """A number that nobody has spawned means the car in that seat."""
        if self._known and self._known[0] == self.actorNumber:
            return self._known[1:]
        actor, seat = self._find()
        seat = int(self.actorNumber or 0) if seat is None else seat
        session.ask("use_car", seat, 0, 0)
        if session.has_started:
            self._known = self.actorNumber, actor, seat
        return actor, seat

    def _sensors(self) -> Sensors:
        session.join_run()  # which settles the seats
        return session.reading(self._seated()[1]).sensors

    def _transform(self) -> Transform:
        actor = self._seated()[0]
        if actor and not session.readings:  # so that more can still be spawned
            session.engage()
            return super().get_world_transform()
        truth = self._sensors()
        unit_m = metres_per_unit(actor)
        rotation = [0.0, 0.0, math.remainder(truth.heading, math.tau)]
        scale = list(actor.scale) if actor else [1.0, 1.0, 1.0]
        return True, [truth.x / unit_m, truth.y / unit_m, 0.0], rotation, scale


class QLabsQCar2(QLabsQCar):
    classID = 161


def readRobots() -> dict[str, dict[str, Any]]:
    seats: dict[int, Actor] = session.ask("world.seats")
    count = max(session.ask("count_seats"), max(seats, default=0) + 1)
    robots: dict[str, dict[str, Any]] = {}
    for seat in range(count):
        actor = seats.get(seat)
        actor_number = actor.number if actor else seat
        first = FIRST_PORT + PORTS_PER_CAR * seat
        entry = {"robotType": "QC2", "actorNumber": actor_number, "classID": QLabsQCar2.classID}
        ports = {name: first + offset for name, offset in PORT_OFFSETS.items()}
        if f"QC2_{actor_number}" not in robots or (actor and actor.owner == session.part.number):
            robots[f"QC2_{actor_number}"] = entry | ports
    return robots


class QuanserInteractiveLabs:
    def open(self, address: str = "localhost", timeout: float = 10) -> bool:
        return True

    def close(self) -> None:
        """The world outlives the connection."""

    def ping(self) -> bool:
        return True

    def set_wait_for_container_timeout(self, timeout: float) -> None:
        """Every answer comes at once."""

    def destroy_all_spawned_actors(self) -> int:
        return int(session.ask("world.destroy", session.part.number, None, None))


class MultiAgent:
    def __init__(self, agentList: Iterable[Mapping[str, Any]]) -> None:
        self.qlabs = QuanserInteractiveLabs()
        QLabsQCar2(self.qlabs).destroy_all_actors_of_class()
        self.robotActors = [self._spawn(rank, agent) for rank, agent in enumerate(agentList)]
        robots = readRobots()
        names = [f"QC2_{car.actorNumber}" for car in self.robotActors]
        self.robotsDict = {name: robots[name] for name in names}

    def _spawn(self, rank: int, agent: Mapping[str, Any]) -> QLabsQCar2:
        if agent["RobotType"].lower() not in ("qcar2", "qcar 2", "qc2"):
            refuse(f"the RobotType {agent['RobotType']!r}")
        car = QLabsQCar2(self.qlabs)
        car._rank = rank
        spawn = car.spawn_id if agent.get("Radians") else car.spawn_id_degrees
        place = agent["Location"], agent.get("Rotation", ORIGIN), [agent.get("Scale", 1)] * 3
        if spawn(agent.get("ActorNumber", -1), *place):
            raise ValueError(f"two robots have the ActorNumber {agent['ActorNumber']}")
        return car
