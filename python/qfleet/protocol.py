"""The messages between a run and a program, as docs/protocol.md defines them."""

import struct
from typing import NamedTuple

VERSION = 1
MAX_PAYLOAD_BYTES = 4096
MAX_SCRIPTS = 256
UNCHANGED = NONE = -1
HAS_FIX, HAS_CAR_AHEAD, HAS_SENSORS = 1, 2, 4
TOUCH_FRONT, TOUCH_REAR = 1, 2
ACCEL, THROTTLE, STEERING = 1, 2, 4

STEP = struct.Struct("<Q")
SIGHT = struct.Struct("<iiQ15d")
LINK = struct.Struct("<4i6d")
SENSORS = struct.Struct("<iIq8d")
ORDER = struct.Struct("<iIddi4x")
JOURNEY = struct.Struct("<9i4x5d")
LINK_POSE = struct.Struct("<2i3d")
WAY = struct.Struct("<3i4xq")
TRAFFIC = struct.Struct("<4i6d")


class Sight(NamedTuple):
    """What one car measures in one control step."""

    car: int
    link_count: int
    flags: int
    speed: float
    accel: float
    yaw_rate: float
    steering: float
    last_command: float
    x: float
    y: float
    heading: float
    s: float
    cross_track: float
    gap: float
    gap_rate: float
    fix_x: float
    fix_y: float
    fix_heading: float


class Sensors(NamedTuple):
    """What one car's own instruments read in one control step."""

    beams: int
    flags: int
    encoder_counts: int
    accel_x: float
    accel_y: float
    accel_z: float
    motor_amps: float
    battery_volts: float
    x: float
    y: float
    heading: float


class Link(NamedTuple):
    sender: int
    tick: int
    """In which it was sent."""
    fresh: bool
    """False once it is older than v2v.timeout."""
    payload: bytes
    age: float
    distance: float
    """From this car's centre to the sender's along the route, moved forward by the age."""
    s: float
    speed: float
    accel: float
    command: float


class Heard(Link):
    """The newest beacon from one car. What only a network adds is no part of the tuple."""

    pose: tuple[float, float, float] | None = None
    """The sender's x, y and heading as it sent the beacon."""
    places: int | None = None
    """By which the sender is ahead in this car's platoon; 0 if it is not in that."""
    is_along: bool = True
    """False if the two share no road, so that `distance` is a straight line's."""


class Journey(NamedTuple):
    """What one car knows of its journey through a network, in one control step."""

    state: int
    ahead: int
    place: int
    predecessor: int
    leader: int
    junction: int
    approach: int
    light: int
    has_right_of_way: int
    wanted_speed: float
    safe_speed: float
    junction_distance: float
    junction_length: float
    junction_turn: float


class WaySight(NamedTuple):
    roads: tuple[int, ...]
    closed: bool
    end: int
    first_mark: int


class TrafficSight(NamedTuple):
    state: int
    destination: int
    junction: int
    approach: int
    x: float
    y: float
    heading: float
    speed: float
    distance: float
    stood: float


class Traffic(NamedTuple):
    records: bytes
    lights: bytes

    def cars(self) -> list[TrafficSight]:
        return [TrafficSight._make(fields) for fields in TRAFFIC.iter_unpack(self.records)]


def read_car(message: bytes, at: int, inbox: dict[int, Heard]) -> tuple[Sight, list[Heard], int]:
    """Updates `inbox`, and returns the sight, its links and where the next car starts."""
    sight = Sight._make(SIGHT.unpack_from(message, at))
    at += SIGHT.size
    links = []
    for _ in range(sight.link_count):
        sender, tick, fresh, size, *figures = LINK.unpack_from(message, at)
        at += LINK.size
        if size == UNCHANGED:
            payload = inbox[sender].payload if sender in inbox else b""
        else:
            payload = message[at : at + size]
            at += size
        inbox[sender] = Heard(sender, tick, bool(fresh), payload, *figures)
        links.append(inbox[sender])
    return sight, links, at


def read_sensors(message: bytes, at: int) -> tuple[Sensors, bytes, int]:
    """Also returns the scan, which is empty unless it is new."""
    sensors = Sensors._make(SENSORS.unpack_from(message, at))
    end = at + SENSORS.size + 4 * sensors.beams
    return sensors, message[at + SENSORS.size : end], end


def read_journey(message: bytes, at: int, links: list[Heard]) -> tuple[Journey, WaySight, int]:
    """Completes `links`. The way has no roads if it is as before."""
    journey = Journey._make(JOURNEY.unpack_from(message, at))
    at += JOURNEY.size
    for heard in links:
        heard.places, is_along, x, y, heading = LINK_POSE.unpack_from(message, at)
        heard.is_along, heard.pose = bool(is_along), (x, y, heading)
        at += LINK_POSE.size
    count, closed, end, first_mark = WAY.unpack_from(message, at)
    roads = struct.unpack_from(f"<{count}i", message, at + WAY.size)
    return journey, WaySight(roads, bool(closed), end, first_mark), at + WAY.size + 4 * count


def read_traffic(message: bytes, at: int, vehicles: int) -> Traffic:
    end = at + vehicles * TRAFFIC.size
    return Traffic(message[at:end], message[end:])
