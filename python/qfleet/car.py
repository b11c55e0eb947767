"""One car of a program. Where Quanser's classes have a name for something, it has theirs."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qfleet import protocol
from qfleet.instruments import Lidar, Motor, QCarGPS
from qfleet.network import STATES, Network, NextJunction, State, number_or_none
from qfleet.protocol import Heard, Journey, Sensors, Sight, WaySight
from qfleet.route import Route


class QCar:
    """A car that this program drives or listens for. SI units; left is positive.

    An order holds until the next.
    """

    def __init__(
        self,
        described: Mapping[str, Any],
        step: Callable[[], bool],
        roads: Route | Network,
        vehicles: int,
    ) -> None:
        self.index: int = described["car"]
        """Its position in the fleet."""
        self.listened: bool = described.get("listened", False)
        """Whether it keeps its own controller, and so takes no orders."""
        self.headway: float = described["headway"]
        self.standstill: float = described["standstill"]
        self.gps = QCarGPS()
        self.lidar = Lidar(**described["lidar"]) if "lidar" in described else None
        """None unless the scenario gives it `sensors.lidar`."""
        self.motor = Motor(**described["motor"]) if "motor" in described else None
        self.inbox: dict[int, Heard] = {}
        """The newest beacon from each car that it hears, by that car's index.

        On a network a car is in it only while its beacon is fresh.
        """
        self._step = step
        self._sight: Sight | None = None
        self._sensors: Sensors | None = None
        self._links: list[Heard] = []
        self._roads = roads
        self._vehicles = vehicles
        self._journey: Journey | None = None
        self._way: WaySight | Route | None = None  # made into a Route once that is wanted
        self._is_read = True
        self._order = (0 if self.listened else protocol.ACCEL, 0.0, 0.0)
        self._payload: bytes | None = None

    def read(self) -> bool:
        """Gets this car's next control step. False once the run is over.

        The fleet steps when a car is read for the second time, so a loop may read several.
        """
        if self._is_read and not self._step():
            return False
        self._is_read = True
        return True

    def write(self, throttle: float, steering: float, LEDs: object = None) -> None:
        """The motor's duty cycle, and the steering angle in radians. There are no LEDs."""
        self._drive(protocol.THROTTLE | protocol.STEERING, float(throttle), float(steering))

    def read_write_std(self, throttle: float, steering: float, LEDs: object = None) -> bool:
        self.write(throttle, steering)
        return self.read()

    def accelerate(self, accel: float, steering: float | None = None) -> None:
        """Asks as a built-in controller does. Without `steering`, the car steers itself."""
        flags = protocol.ACCEL if steering is None else protocol.ACCEL | protocol.STEERING
        self._drive(flags, float(accel), float(steering or 0))

    def broadcast(self, payload: bytes) -> None:
        """Adds these bytes to every beacon from the next on."""
        payload = memoryview(payload).tobytes()
        if len(payload) > protocol.MAX_PAYLOAD_BYTES:
            raise ValueError(
                f"a payload has at most {protocol.MAX_PAYLOAD_BYTES} bytes, not {len(payload)}"
            )
        self._payload = payload

    @property
    def motorTach(self) -> float:
        """The speed by the encoder, in m/s."""
        return self._seen().speed

    speed = motorTach

    @property
    def gyroscope(self) -> NDArray[np.float64]:
        """0, 0 and the yaw rate, in rad/s."""
        return np.array([0.0, 0.0, self._seen().yaw_rate])

    @property
    def accelerometer(self) -> NDArray[np.float64]:
        """Ahead, to the left and up, in m/s2. At rest it reads gravity."""
        sensors = self._sensed()
        return np.array([sensors.accel_x, sensors.accel_y, sensors.accel_z])

    @property
    def motorEncoder(self) -> NDArray[np.int32]:
        """The counts since the start, which wrap as the real counter's do."""
        return np.array([self._sensed().encoder_counts]).astype(np.int32)

    @property
    def motorCurrent(self) -> float:
        return self._sensed().motor_amps

    @property
    def batteryVoltage(self) -> float:
        return self._sensed().battery_volts

    @property
    def true_pose(self) -> tuple[float, float, float]:
        """x, y and heading as they are, which no real car knows."""
        sensors = self._sensed()
        return sensors.x, sensors.y, sensors.heading

    @property
    def front_hit(self) -> bool:
        """Whether its front half touched a wall or a car as this tick began."""
        return bool(self._sensed().flags & protocol.TOUCH_FRONT)

    @property
    def rear_hit(self) -> bool:
        return bool(self._sensed().flags & protocol.TOUCH_REAR)

    @property
    def accel(self) -> float:
        return self._seen().accel

    @property
    def steering(self) -> float:
        """Where the servo has got to."""
        return self._seen().steering

    @property
    def last_command(self) -> float:
        """The acceleration that was asked for a step ago, within the car's limits."""
        return self._seen().last_command

    @property
    def pose(self) -> tuple[float, float, float]:
        """x, y and heading, by the built-in filter."""
        sight = self._seen()
        return sight.x, sight.y, sight.heading

    @property
    def s(self) -> float:
        """The distance of `pose` along the route, over all laps."""
        return self._seen().s

    @property
    def cross_track(self) -> float:
        """The distance of `pose` to the left of the route."""
        return self._seen().cross_track

    @property
    def gap(self) -> float:
        """By the range sensor, bumper to bumper; infinite with no car ahead."""
        sight = self._seen()
        return sight.gap if sight.flags & protocol.HAS_CAR_AHEAD else np.inf

    @property
    def gap_rate(self) -> float:
        """Positive while the gap opens."""
        sight = self._seen()
        return sight.gap_rate if sight.flags & protocol.HAS_CAR_AHEAD else 0.0

    @property
    def state(self) -> State:
        """On a network it may be waiting to depart, straying from its way, or have arrived."""
        journey = self._seen_journey()
        return STATES[journey.state] if journey else "driving"

    @property
    def on_road(self) -> bool:
        """While it is not, it takes no orders, and sees and hears nobody."""
        return self.state in ("driving", "straying")

    @property
    def route(self) -> Route:
        """Its own, along which `s` runs. For a car that roams it is only the next few roads."""
        if isinstance(self._roads, Route):
            return self._roads
        self._seen()
        if isinstance(self._way, WaySight):
            self._way = self._roads.way(self._way)
        assert self._way
        return self._way

    @property
    def wanted_speed(self) -> float:
        """On a free road of a network; infinite on a route."""
        journey = self._seen_journey()
        return journey.wanted_speed if journey else np.inf

    @property
    def safe_speed(self) -> float:
        """The most that a network would let a built-in car do here; infinite on a route."""
        journey = self._seen_journey()
        return journey.safe_speed if journey else np.inf

    @property
    def junction(self) -> NextJunction | None:
        """The one that it is in, or else the next in sight."""
        journey = self._seen_journey()
        return (
            self._roads.next_junction(journey)
            if journey and isinstance(self._roads, Network)
            else None
        )

    @property
    def ahead(self) -> int | None:
        """The index of the car that `gap` is measured to."""
        if journey := self._seen_journey():
            return number_or_none(journey.ahead)
        has_one = self._seen().flags & protocol.HAS_CAR_AHEAD
        return (self.index - 1) % self._vehicles if has_one else None

    @property
    def place(self) -> int:
        """In its platoon, whose leader has 0. On a route it is `index`."""
        journey = self._seen_journey()
        return journey.place if journey else self.index

    @property
    def predecessor(self) -> Heard | None:
        """The beacon of the car ahead, if it is fresh."""
        journey = self._seen_journey()
        return self._fresh(journey.predecessor if journey else self.ahead)

    @property
    def leader(self) -> Heard | None:
        """The beacon of its platoon's leader, if that is another car and it is fresh."""
        journey = self._seen_journey()
        return self._fresh(journey.leader if journey else 0)

    def _drive(self, flags: int, drive: float, steering: float) -> None:
        if self.listened:
            raise RuntimeError(
                f"this program only listens for car {self.index}, which keeps its own controller; "
                "to drive it, name it in cars= and not in listen="
            )
        self._order = (flags, drive, steering)

    def _fresh(self, sender: int | None) -> Heard | None:
        heard = None if sender is None else self.inbox.get(sender)
        return heard if heard and heard.fresh else None

    def _seen_journey(self) -> Journey | None:
        self._seen()
        return self._journey

    def _seen(self) -> Sight:
        if self._sight is None:
            raise RuntimeError(f"car {self.index} has measured nothing yet; call read() first")
        return self._sight

    def _sensed(self) -> Sensors:
        self._seen()
        if self._sensors is None:
            raise RuntimeError("the qfleet program is older than this package, and lacks that")
        return self._sensors

    def _see(self, message: bytes, at: int, time: float) -> int:
        self._sight, self._links, at = protocol.read_car(message, at, self.inbox)
        self._is_read = False
        if self._sight.flags & protocol.HAS_FIX:
            self.gps._unread = self._sight
        if self._sight.flags & protocol.HAS_SENSORS:
            self._sensors, scan, at = protocol.read_sensors(message, at)
            if scan and self.lidar:
                self.lidar._see(scan, time)
        return at

    def _see_journey(self, message: bytes, at: int) -> int:
        self._journey, way, at = protocol.read_journey(message, at, self._links)
        if way.roads:
            self._way = way
        for heard in self._links:
            if self.inbox.get(heard.sender) is heard and not heard.fresh:
                del self.inbox[heard.sender]
        return at

    def _pack_order(self) -> bytes:
        payload, self._payload = self._payload, None
        size = protocol.UNCHANGED if payload is None else len(payload)
        return protocol.ORDER.pack(self.index, *self._order, size) + (payload or b"")
