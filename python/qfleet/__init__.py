"""Start qfleet simulations, and drive their cars."""

from qfleet.car import QCar, QCarGPS
from qfleet.fleet import Fleet, attach, start
from qfleet.launcher import Report, RunError, run
from qfleet.protocol import MAX_PAYLOAD_BYTES, Heard
from qfleet.route import Route
from qfleet.timers import timed

__all__ = [
    "MAX_PAYLOAD_BYTES",
    "Fleet",
    "Heard",
    "QCar",
    "QCarGPS",
    "Report",
    "Route",
    "RunError",
    "attach",
    "run",
    "start",
    "timed",
]
