"""One car's latest readings, for a reader that has fallen behind."""

import bisect
import struct
from typing import Any

KEPT_STEPS = 20_000
TIME = struct.Struct("q")
ROW = struct.Struct("q2dq3d3q8d")  # the time, and then a `Reading` laid flat


class Backlog:
    """A ring that has all its memory from the start, so that filling it is not taken for a leak."""

    def __init__(self) -> None:
        self._rows = bytearray(b"\0") * (KEPT_STEPS * ROW.size)
        self._count = 0

    def add(self, step_ns: int, reading: tuple[Any, ...]) -> None:
        speed, yaw_rate, fixes, fix, sensors = reading
        at = self._offset(self._count)
        ROW.pack_into(self._rows, at, step_ns, speed, yaw_rate, fixes, *fix, *sensors)
        self._count += 1

    def find(self, time_ns: float) -> tuple[Any, ...]:
        """The latest by that time, or the oldest that is kept."""
        kept = range(max(self._count - KEPT_STEPS, 0), self._count)
        found = max(bisect.bisect_right(kept, time_ns, key=self._time_of) - 1, 0)
        row = ROW.unpack_from(self._rows, self._offset(kept[found]))
        return *row[1:4], row[4:7], row[7:]

    def _offset(self, step: int) -> int:
        return step % KEPT_STEPS * ROW.size

    def _time_of(self, step: int) -> int:
        return int(TIME.unpack_from(self._rows, self._offset(step))[0])
