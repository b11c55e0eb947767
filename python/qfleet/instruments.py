"""The parts of an external car that a program reads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qfleet.protocol import Sight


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


class Lidar:
    """The newest scan."""

    def __init__(self, beams: int, fov: float, range: float, offset: list[float]) -> None:
        self.angles: NDArray[np.float64] = fov * (np.arange(beams) / beams - 0.5)
        """Of each beam from ahead, in radians to the left."""
        self.distances: NDArray[np.float64] = np.full(beams, np.inf)
        """Along each beam; infinite for no return."""
        self.range = range
        self.offset = tuple(offset)
        """From the body's centre: ahead, and to the left."""
        self.time = 0.0
        """At which the scan was taken."""
        self.scans = 0
        """How many there have been."""

    def _see(self, scan: bytes, time: float) -> None:
        self.distances = np.frombuffer(scan, "<f4").astype(np.float64)
        self.time = time
        self.scans += 1


class Motor(NamedTuple):
    """lag dv/dt = gain sign(u) max(|u| - dead_band, 0) - v, for the throttle u."""

    gain: float
    dead_band: float
    lag: float
    max_throttle: float
