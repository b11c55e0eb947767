"""A script's process, as the stand-ins see it: its clock, and the latest news of the cars."""

import _thread
import functools
import math
import os
import sys
import sysconfig
from time import perf_counter_ns  # the real clock, before waits.py replaces it
from typing import Any

from qfleet.profiling.qfleet_profiling import membership
from qfleet.protocol import Sensors
from qfleet.scripts.backlog import Backlog
from qfleet.scripts.channel import (
    NS_PER_S,
    SETUP,
    Channel,
    Order,
    Part,
    Reading,
    Scan,
    Turn,
    Usage,
    pack,
)
from qfleet.scripts.scheduler import NEVER, SAME_TIME_NS, Condition, Scheduler
from qfleet.timers import Timings

EPOCH_NS = 1_000_000_000 * NS_PER_S
CLOCK_READ_NS = 125  # the least that a float can show at that epoch
PATIENCE, LIBRARY_PATIENCE = 200, 10_000  # polls, before a thread counts as spinning
TIDYING_S = 30
LIBRARY_FOLDER = sysconfig.get_path("stdlib")


@functools.cache
def _is_library(path: str) -> bool:
    return path.startswith((LIBRARY_FOLDER, "<frozen")) or "-packages/" in path


class Session:
    part: Part
    _resumed_ns: int  # by the real clock, when the conductor last answered
    _timings: Timings

    def __init__(self) -> None:
        self.scheduler = Scheduler(self._pass_turn)
        self.orders: dict[int, tuple[Any, ...]] = {}
        self.scans: dict[int, Scan] = {}
        self.readings: list[tuple[Any, ...]] = []  # the latest, by seat; none before the run
        self._step_ns = 0  # of those
        self._backlogs: dict[int, Backlog] = {}
        self.wants_run = self.is_over = self._has_left = self._is_in_order = False
        self._origin_ns, self._shown_ns = 0, -CLOCK_READ_NS
        self._usage_begin()

    def open(self, descriptor: int) -> None:
        self._connect(descriptor)
        self.part = self._channel.receive()
        self.scheduler.now_ns, self.scheduler.next_ns = self._take(self._channel.receive())

    def reopen(self, descriptor: int) -> None:
        """In the child of a fork, whose first turn is of the step that its parent is in."""
        self._is_in_order = True
        self._channel.socket.close()
        self._connect(descriptor)
        self.scheduler.restart()
        self.orders = {}
        self._channel.receive()
        self._timings.close()
        self._usage_begin()

    def ask(self, name: str, *arguments: object, descriptor: int | None = None) -> Any:
        if self._has_left:
            raise SystemExit
        with self._line:
            if self.readings:
                self._held_ns += perf_counter_ns() - self._resumed_ns
            try:
                self._channel.send(pack((name, *arguments)))
                if descriptor is not None:
                    self._channel.send_descriptor(descriptor)
                while (answer := self._channel.receive()) is None and name == "pass_turn":
                    self._channel.send(pack(self._usage()))
            except ConnectionError:  # without a conductor, no thread would ever run again
                os._exit(1)
            self._resumed_ns = perf_counter_ns()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def leave(self) -> None:
        self.ask("leave", self._usage())
        self._has_left = self._is_in_order = True

    @property
    def has_started(self) -> bool:
        return bool(self.readings) or self.is_over

    def engage(self) -> None:
        """Has the run start when this script next waits. A set-up file has more to do first."""
        self.wants_run |= self.part.number != SETUP

    def join_run(self) -> None:
        """Starts the run, or waits for the other scripts to."""
        self.wants_run = True
        while not self.readings:
            if self.is_over:
                raise SystemExit
            self.scheduler.wait(NEVER, lambda: self.has_started)

    def keep_readings(self, seat: int) -> None:
        """From now on, so that `reading` can be asked for an earlier time."""
        if seat not in self._backlogs:
            self._backlogs[seat] = Backlog()
            if self.readings:
                self._backlogs[seat].add(self._step_ns, self.readings[seat])

    def reading(self, seat: int, time_ns: float = NEVER) -> Reading:
        """The latest by that time, or the oldest that is kept."""
        self.join_run()
        is_current = self._step_ns <= time_ns + SAME_TIME_NS
        speed, yaw_rate, fixes, fix, sensors = (
            self.readings[seat] if is_current else self._backlogs[seat].find(time_ns + SAME_TIME_NS)
        )
        return Reading(speed, yaw_rate, fixes, fix, Sensors._make(sensors))

    def order(self, seat: int, order: Order) -> None:
        if not math.isfinite(order.drive + order.steering):
            drive = f"{'speed' if order.is_speed else 'throttle'} is {order.drive:g}"
            raise ValueError(f"{drive} and steering is {order.steering:g}; both must be finite")
        self.engage()
        self.orders[seat] = tuple(order)

    def keep_order(self, for_good: bool = False) -> None:
        """Before an act that another script might see, waits for the earlier scripts' turns."""
        if (for_good or not self._is_in_order) and not self._line.locked():
            self._is_in_order = True
            self.ask("keep_order", for_good)

    def poll(self, patience: int = PATIENCE, until: Condition | None = None) -> bool:
        """For a function that does not wait. Returns whether the user's own code called that."""
        frame = sys._getframe(1).f_back or sys._getframe(1)
        if _is_library(frame.f_code.co_filename):
            # A library that logs or draws makes many such calls, so this patience is never halved.
            if task := self.scheduler.current():
                task.patience.pop(None, None)
            self.scheduler.poll(None, LIBRARY_PATIENCE)
            return False
        place = id(frame.f_code), frame.f_lasti, frame.f_back and frame.f_back.f_lasti
        self.scheduler.poll(place, patience, until)
        return True

    def clock_ns(self, must_differ: bool) -> int:
        """Scripts divide by the time between two readings, which on a real clock is never 0."""
        if must_differ:
            self._shown_ns = max(self.scheduler.now_ns, self._shown_ns + CLOCK_READ_NS)
        return EPOCH_NS + max(self.scheduler.now_ns, self._shown_ns)

    def dismiss_after(self, seconds: float) -> None:
        scheduler = self.scheduler
        scheduler.dismissal_ns = min(scheduler.dismissal_ns, scheduler.deadline_after(seconds))

    def _connect(self, descriptor: int) -> None:
        self._channel = Channel(descriptor)
        self._line = _thread.allocate_lock()

    def _usage_begin(self) -> None:
        self._steps = self._held_ns = 0
        self._resumed_ns = perf_counter_ns()
        self._timings = Timings()

    def _usage(self) -> Usage:
        return Usage(self._steps, self._held_ns, self._timings.summaries())

    def _pass_turn(self) -> tuple[int, int]:
        self._steps += bool(self.readings)
        orders, self.orders = self.orders, {}
        return self._take(self.ask("pass_turn", orders, self.wants_run))

    def _take(self, fields: tuple[Any, ...]) -> tuple[int, int]:
        turn = Turn._make(fields)
        self._is_in_order = not turn.readings
        if not self.has_started and (turn.readings or turn.is_over):
            self._origin_ns = self.scheduler.now_ns - turn.now_ns  # the run's clock starts at 0
            if profile := self.ask("profile"):
                membership.join_with_children(profile["reader"], profile["allocations"])
        now_ns = self._origin_ns + turn.now_ns
        if turn.readings:
            self._step_ns, self.readings = now_ns, turn.readings
            for seat, backlog in self._backlogs.items():
                backlog.add(now_ns, turn.readings[seat])
        for seat, scan in turn.scans.items():
            self.scans[seat] = scan._replace(time_ns=now_ns)
        if turn.is_over and not self.is_over:
            self.is_over = True
            self.dismiss_after(TIDYING_S)
            self.scheduler.interrupt()
        return now_ns, self._origin_ns + turn.next_ns


session = Session()
