"""The scripts' cars in the run: what they measure, and the orders that they are given."""

import math
from typing import Any

from qfleet import protocol
from qfleet.car import QCar
from qfleet.fleet import Fleet
from qfleet.launcher import Launcher
from qfleet.report import Report
from qfleet.scripts.channel import NS_PER_S, Order, Scan, Turn
from qfleet.scripts.roster import Process, Roster

STOP = Order(0, 0)
SPEED_LAG_S = 0.15  # with which a car takes up the speed that an actor is given


class Parent(Launcher):
    """It outlives us, and tells the user how the run went."""

    def expect_report(self, welcome: dict[str, Any]) -> None:
        """The conductor has no use for it."""

    def finish(self) -> Report:
        return Report()


def _obey(car: QCar, order: Order) -> None:
    motor = car.motor
    if motor is None and (order.is_speed or order == STOP):
        car.accelerate((order.drive - car.speed) / SPEED_LAG_S, order.steering)
    elif motor and order.is_speed:
        push = car.speed + (order.drive - car.speed) * max(motor.lag / SPEED_LAG_S, 1)
        car.write(push / motor.gain + math.copysign(motor.dead_band, push), order.steering)
    else:
        car.write(order.drive, order.steering)


class ScriptFleet(Fleet):
    """Its cars are all the external ones, and their order is that of the seats."""

    def __init__(self, endpoint: str, pid: int, roster: Roster) -> None:
        super().__init__(endpoint, Parent(pid), None)
        self._network = None  # scripts see nothing of it, so its part of each step is left unread
        self._fixes = [(0, (0.0, 0.0, 0.0))] * len(self.cars)
        self._scans = [0] * len(self.cars)
        self._roster = roster
        self._numbers = [car.index for car in self.cars]

    def send_overdue(self, process: Process, by_s: float) -> None:
        self._socket.send(self._roster.message(self._numbers, process, by_s))

    @property
    def profile(self) -> dict[str, Any] | None:
        return self._profile

    def _join_profile(self) -> None:
        """The scripts join it, and not their conductor."""

    def _send_timers(self) -> None:
        """The conductor times nothing itself, and sends its scripts' figures instead."""
        self._roster.ask_usage()
        self._socket.send(self._roster.message(self._numbers))

    def obey(self, orders: dict[int, Order]) -> None:
        for seat, car in enumerate(self.cars):
            _obey(car, orders.get(seat, STOP))

    def turn(self) -> Turn:
        now_ns = round(self.time * NS_PER_S)
        readings, scans = [], {}
        for seat, car in enumerate(self.cars):
            sight = car._seen()
            if sight.flags & protocol.HAS_FIX:
                fix = sight.fix_x, sight.fix_y, sight.fix_heading
                self._fixes[seat] = self._fixes[seat][0] + 1, fix
            readings.append((sight.speed, sight.yaw_rate, *self._fixes[seat], tuple(car._sensed())))
            if car.lidar and car.lidar.scans > self._scans[seat]:
                self._scans[seat] = car.lidar.scans
                scans[seat] = Scan(now_ns, car.lidar.angles, car.lidar.distances)
        return Turn(now_ns, round((self.time + self.dt) * NS_PER_S), readings, scans, False)
