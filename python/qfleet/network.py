"""A road network as a program sees it: its junctions, the traffic, and each car's way."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qfleet import protocol
from qfleet.route import Route

Light = Literal["green", "amber", "red"]
State = Literal["waiting", "driving", "straying", "arrived"]
Pose = tuple[float, float, float]

LIGHTS: tuple[Light | None, ...] = (None, "green", "amber", "red")
STATES: tuple[State, ...] = ("waiting", "driving", "straying", "arrived")


def number_or_none(number: int) -> int | None:
    return None if number == protocol.NONE else number


class NextJunction(NamedTuple):
    """The junction that a car is in, or else the next on its way."""

    number: int
    approach: int | None
    """By which it comes, as an index of the junction's `approaches`; None at the map's edge."""
    distance: float
    """From the front bumper to the stop line; negative once past it."""
    length: float
    """Of the way through."""
    turn: float
    """Of that way, in radians to the left."""
    light: Light | None
    has_right_of_way: bool
    x: float
    y: float


class TrafficCar(NamedTuple):
    """Any car, as it truly was when this tick began."""

    number: int
    state: State
    pose: Pose
    speed: float
    stood: float
    """For how long, on end."""
    destination: int | None
    """None for a car that roams or goes round a loop."""
    junction: int | None
    """This and the next two are as in a NextJunction."""
    approach: int | None
    distance: float | None


@dataclass(eq=False)
class Approach:
    """A lane that leads into a junction."""

    pose: Pose
    """Of its stop line."""
    phase: int
    """Approaches with the same one have green together under timed lights."""
    _network: "Network" = field(repr=False)
    _index: int = field(repr=False)
    _road: int = field(repr=False)

    @property
    def light(self) -> Light | None:
        return LIGHTS[self._network.seen().lights[self._index]]

    @property
    def cars(self) -> list[TrafficCar]:
        """Those that will enter the junction here next, the nearest first."""
        return self._network.queues().get(self._road, [])

    @property
    def waiting(self) -> int:
        """How many of those stand."""
        return sum(car.stood > 0 for car in self.cars)


class Junction(NamedTuple):
    number: int
    x: float
    y: float
    rule: str
    approaches: list[Approach]


@dataclass(frozen=True)
class Way(Route):
    """The route of one car, whose first waypoint may be partway along its journey."""

    start: float
    """The s of the first waypoint."""

    def pose(self, s: float) -> Pose:
        return super().pose(s - self.start)


class Network:
    """The welcome's description, and the latest tick's traffic, which is read only on demand."""

    def __init__(self, described: dict[str, Any], spacing: float, rows: NDArray[np.float64]):
        self._spacing = spacing
        self._rows = rows
        self._roads: list[list[int]] = described["roads"]
        self.vehicles: int = described["vehicles"]
        self._seen: protocol.Traffic | None = None
        self._traffic: list[TrafficCar] = []
        self._queues: dict[int, list[TrafficCar]] | None = None
        self._approach_numbers: dict[int, int] = {}  # within their junctions, by road
        self.nodes: dict[int, Pose] = {
            node: tuple(rows[waypoint, :3].tolist())
            for node, waypoint in sorted(described["nodes"])
        }
        self.junctions: list[Junction] = []
        for number, junction in enumerate(described["junctions"]):
            approaches = [self._add_approach(*each) for each in enumerate(junction["approaches"])]
            self.junctions.append(
                Junction(number, junction["x"], junction["y"], junction["rule"], approaches)
            )

    def _add_approach(self, number: int, described: dict[str, Any]) -> Approach:
        pose = described["x"], described["y"], described["heading"]
        index = len(self._approach_numbers)
        self._approach_numbers[described["road"]] = number
        return Approach(pose, described["phase"], self, index, described["road"])

    def see(self, message: bytes, at: int) -> None:
        """Takes the end of a step, which has the traffic if it is the first of a tick."""
        if at < len(message):
            self._seen = protocol.read_traffic(message, at, self.vehicles)
            self._traffic, self._queues = [], None

    def seen(self) -> protocol.Traffic:
        if self._seen is None:
            raise RuntimeError("nothing is known of the traffic yet; call step() first")
        return self._seen

    def traffic(self) -> list[TrafficCar]:
        if not self._traffic:
            self._traffic = [self._traffic_car(*each) for each in enumerate(self.seen().cars())]
        return self._traffic

    def _traffic_car(self, number: int, sight: protocol.TrafficSight) -> TrafficCar:
        return TrafficCar(
            number,
            STATES[sight.state],
            (sight.x, sight.y, sight.heading),
            sight.speed,
            sight.stood,
            number_or_none(sight.destination),
            number_or_none(sight.junction),
            self._approach_numbers.get(sight.approach),
            None if sight.junction == protocol.NONE else sight.distance,
        )

    def queues(self) -> dict[int, list[TrafficCar]]:
        """By the road of their approach."""
        if self._queues is None:
            self._queues = {}
            sights = enumerate(self.seen().cars())
            for number, sight in sorted(sights, key=lambda each: each[1].distance):
                if sight.distance > 0:
                    self._queues.setdefault(sight.approach, []).append(self.traffic()[number])
        return self._queues

    def next_junction(self, journey: protocol.Journey) -> NextJunction | None:
        if journey.junction == protocol.NONE:
            return None
        junction = self.junctions[journey.junction]
        return NextJunction(
            junction.number,
            self._approach_numbers.get(journey.approach),
            journey.junction_distance,
            journey.junction_length,
            journey.junction_turn,
            LIGHTS[journey.light],
            bool(journey.has_right_of_way),
            junction.x,
            junction.y,
        )

    def way(self, told: protocol.WaySight) -> Way:
        """It starts at s = 0 if its roads go back so far, and a loop always does."""
        spans = [self._roads[road] for road in told.roads]
        spans[-1] = [spans[-1][0], told.end + 1]
        rows = np.concatenate([self._rows[first : first + count] for first, count in spans])
        if told.closed:
            rows, first_mark = np.roll(rows, told.first_mark, axis=0), 0
        else:
            rows, first_mark = rows[max(-told.first_mark, 0) :], max(told.first_mark, 0)
        rows.flags.writeable = False
        length = (len(rows) - (not told.closed)) * self._spacing
        return Way(length, self._spacing, told.closed, rows, first_mark * self._spacing)
