"""One external car. Where Quanser's classes have a name for something, it has theirs."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from qfleet import protocol
from qfleet.protocol import Heard, Sight


class QCarGPS:
    """The raw position fix."""

    def __init__(self) -> None:
        self.position: NDArray[np.float64] = np.zeros(3)
        """x, y and 0, in metres."""
        self.orientation: NDArray[np.float64] = np.zeros(3)
        """0, 0 and the heading, in radians anticlockwise from the x axis."""
        self._unread: Sight | None = None

    def readGPS(self) -> bool:
        """Takes the newest fix, and says whether there was a new one."""
        fix, self._unread = self._unread, None
        if fix:
            self.position = np.array([fix.fix_x, fix.fix_y, 0.0])
            self.orientation = np.array([0.0, 0.0, fix.fix_heading])
        return fix is not None


class QCar:
    """A car that this program drives. SI units; left is positive. An order holds until the next."""

    def __init__(
        self, index: int, headway: float, standstill: float, step: Callable[[], bool]
    ) -> None:
        self.index = index
        """Its position in the fleet."""
        self.headway = headway
        self.standstill = standstill
        self.gps = QCarGPS()
        self.inbox: dict[int, Heard] = {}
        """The newest beacon from each car that it hears, by that car's index."""
        self._step = step
        self._sight: Sight | None = None
        self._is_read = True
        self._order = (protocol.ACCEL, 0.0, 0.0)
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
        self._order = (protocol.THROTTLE | protocol.STEERING, float(throttle), float(steering))

    def read_write_std(self, throttle: float, steering: float, LEDs: object = None) -> bool:
        self.write(throttle, steering)
        return self.read()

    def accelerate(self, accel: float, steering: float | None = None) -> None:
        """Asks as a built-in controller does. Without `steering`, the car steers itself."""
        flags = protocol.ACCEL if steering is None else protocol.ACCEL | protocol.STEERING
        self._order = (flags, float(accel), float(steering or 0))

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

    def _seen(self) -> Sight:
        if self._sight is None:
            raise RuntimeError(f"car {self.index} has measured nothing yet; call read() first")
        return self._sight

    def _see(self, message: bytes, at: int) -> int:
        self._sight, at = protocol.read_car(message, at, self.inbox)
        self._is_read = False
        if self._sight.flags & protocol.HAS_FIX:
            self.gps._unread = self._sight
        return at

    def _pack_order(self) -> bytes:
        payload, self._payload = self._payload, None
        size = protocol.UNCHANGED if payload is None else len(payload)
        return protocol.ORDER.pack(self.index, *self._order, size) + (payload or b"")
