"""The messages between a run and a program, as docs/protocol.md defines them."""

import struct
from typing import NamedTuple

VERSION = 1
MAX_PAYLOAD_BYTES = 4096
UNCHANGED = -1
HAS_FIX, HAS_CAR_AHEAD = 1, 2
ACCEL, THROTTLE, STEERING = 1, 2, 4

STEP = struct.Struct("<Q")
SIGHT = struct.Struct("<iiQ15d")
LINK = struct.Struct("<4i6d")
ORDER = struct.Struct("<iIddi4x")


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


class Heard(NamedTuple):
    """The newest beacon from one car."""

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


def read_car(message: bytes, at: int, inbox: dict[int, Heard]) -> tuple[Sight, int]:
    """Updates `inbox`, and returns the sight and where the next car starts."""
    sight = Sight._make(SIGHT.unpack_from(message, at))
    at += SIGHT.size
    for _ in range(sight.link_count):
        sender, tick, fresh, size, *figures = LINK.unpack_from(message, at)
        at += LINK.size
        if size == UNCHANGED:
            payload = inbox[sender].payload if sender in inbox else b""
        else:
            payload = message[at : at + size]
            at += size
        inbox[sender] = Heard(sender, tick, bool(fresh), payload, *figures)
    return sight, at
