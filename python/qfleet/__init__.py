"""Start qfleet simulations, and drive their cars."""

from qfleet.car import QCar
from qfleet.command import RunError
from qfleet.fleet import Fleet, attach, start
from qfleet.instruments import Lidar, Motor, QCarGPS
from qfleet.launcher import resume, run
from qfleet.library import InputError
from qfleet.network import Approach, Junction, NextJunction, TrafficCar
from qfleet.protocol import MAX_PAYLOAD_BYTES, Heard
from qfleet.report import Report, load_report
from qfleet.route import Route
from qfleet.simulation import Simulation
from qfleet.sweeps import SweepError, sweep
from qfleet.tables import Table, read_table
from qfleet.timers import timed

__all__ = [
    "MAX_PAYLOAD_BYTES",
    "Approach",
    "Fleet",
    "Heard",
    "InputError",
    "Junction",
    "Lidar",
    "Motor",
    "NextJunction",
    "QCar",
    "QCarGPS",
    "Report",
    "Route",
    "RunError",
    "Simulation",
    "SweepError",
    "Table",
    "TrafficCar",
    "attach",
    "load_report",
    "read_table",
    "resume",
    "run",
    "start",
    "sweep",
    "timed",
]
