"""Start qfleet simulations, and drive their cars."""

from qfleet.car import QCar
from qfleet.fleet import Fleet, attach, start
from qfleet.instruments import Lidar, Motor, QCarGPS
from qfleet.launcher import Report, RunError, run
from qfleet.network import Approach, Junction, NextJunction, TrafficCar
from qfleet.protocol import MAX_PAYLOAD_BYTES, Heard
from qfleet.route import Route
from qfleet.timers import timed

__all__ = [
    "MAX_PAYLOAD_BYTES",
    "Approach",
    "Fleet",
    "Heard",
    "Junction",
    "Lidar",
    "Motor",
    "NextJunction",
    "QCar",
    "QCarGPS",
    "Report",
    "Route",
    "RunError",
    "TrafficCar",
    "attach",
    "run",
    "start",
    "timed",
]
