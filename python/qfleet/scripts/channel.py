"""What the conductor and a script's process say to each other.

The conductor sends a `Part`, and then turns. Within its turn a process sends requests, each a name
and arguments, and gets an answer to each. The request `pass_turn` is answered by its next turn.
Processes may have their turns at once, but one's requests wait until those before it are done.
In place of a turn the conductor may send None, to which the process replies with its `Usage`.
"""

import os
import pickle
import socket
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qfleet.protocol import Sensors

Triple = tuple[float, float, float]

SETUP = -1  # in place of a script's number
NS_PER_S = 1_000_000_000


class Part(NamedTuple):
    path: str
    number: int
    seed: int
    is_fast: bool
    car_type: int


class Reading(NamedTuple):
    speed: float
    yaw_rate: float
    fixes: int
    fix: Triple
    sensors: Sensors


class Scan(NamedTuple):
    time_ns: int
    bearings: NDArray[np.float64]
    distances: NDArray[np.float64]


class Turn(NamedTuple):
    """Readings and scans are by seat, a car's place among the scripts' cars.

    What is sent in every step goes as plain tuples, which pickle several times faster.
    """

    now_ns: int
    next_ns: int
    readings: list[tuple[Any, ...]]  # none before the run or after it
    scans: dict[int, Scan]  # only new ones
    is_over: bool


class Order(NamedTuple):
    drive: float
    steering: float
    is_speed: bool = False  # or else `drive` is a throttle


class Failure(NamedTuple):
    message: str
    is_lack: bool = False  # of something that must be installed
    is_late: bool = False  # after the run


class Usage(NamedTuple):
    """Of real time, by one process since the run began."""

    steps: int
    held_ns: int  # in its turns, without its waits for the other processes
    timers: list[dict[str, Any]]


def pack(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(4, "little") + body


class Channel:
    """It reads and writes by descriptor, since a script's sockets wait in simulated time."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self.socket = socket.socket(fileno=descriptor)
        self._descriptor = descriptor
        self._on_silence: Callable[[], None] = lambda: None

    def watch(self, period_s: float, on_silence: Callable[[], None]) -> None:
        """Has that called whenever a read has waited so long. A prompt read pays nothing."""
        timeval = struct.pack("ll", *divmod(round(period_s * 1e6), 1_000_000))
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, timeval)
        self._on_silence = on_silence

    def send(self, packed: bytes) -> None:
        while packed:
            packed = packed[os.write(self._descriptor, packed) :]

    def receive(self) -> Any:
        return pickle.loads(self._read(int.from_bytes(self._read(4), "little")))

    def send_descriptor(self, descriptor: int) -> None:
        socket.send_fds(self.socket, [b"."], [descriptor])

    def receive_descriptor(self) -> int:
        while True:
            try:
                return socket.recv_fds(self.socket, 1, 1)[1][0]
            except BlockingIOError:
                self._on_silence()

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            try:
                more = os.read(self._descriptor, size - len(data))
            except BlockingIOError:
                self._on_silence()
                continue
            if not more:
                raise ConnectionResetError("the other end has gone")
            data += more
        return data
