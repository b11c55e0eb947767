"""This program's part in a run: its cars, in lockstep with the rest."""

import atexit
import contextlib
import json
import math
import operator
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
import zmq
from numpy.typing import NDArray

from qfleet import protocol, timers
from qfleet.car import QCar
from qfleet.command import PathLike, RunError, Settings
from qfleet.launcher import POLL_S, Launcher, OwnLauncher, endpoints
from qfleet.network import Junction, Light, Network, Pose, TrafficCar
from qfleet.profiling.qfleet_profiling import membership
from qfleet.report import Better, Report, metric_value
from qfleet.route import Route

PATIENCE_MS = 200  # between looks at whether the launcher still lives
TIMERS_PERIOD_S = 0.5

Listen = Iterable[int] | Literal["all"]


def _number_of(junction: Junction | int) -> int:
    return junction.number if isinstance(junction, Junction) else operator.index(junction)


def _listened(listen: Listen) -> list[int] | Literal["all"]:
    if isinstance(listen, str) and listen == "all":
        return "all"
    try:
        return [operator.index(car) for car in listen]
    except TypeError:
        raise TypeError(f"listen must be a list of car numbers or 'all', not {listen!r}") from None


class Fleet:
    """From `start` or `attach`. Leaving its `with` block ends the run, if that is still going."""

    def __init__(
        self, endpoint: str, launcher: Launcher, cars: Iterable[int] | None, listen: Listen = ()
    ) -> None:
        self._launcher = launcher
        self._metric_names: set[str] = set()
        self._report: Report | None = None
        self._is_open = True
        self._step_number = b""
        self._timers_due = 0.0
        self._socket = zmq.Context.instance().socket(zmq.DEALER)
        self._socket.rcvtimeo = PATIENCE_MS
        self._socket.linger = 0
        self._socket.connect(endpoint)
        try:
            welcome = self._join(None if cars is None else [int(car) for car in cars], listen)
            launcher.expect_report(welcome)
            path = self._receive_waypoints()
            roads = self._receive_waypoints() if "network" in welcome else None
        except BaseException:
            self._socket.close()
            raise
        self.config: dict[str, Any] = welcome["config"]
        """Every effective value of the scenario."""
        self.url: str | None = welcome.get("serve_url")
        """Of the live page, if the run serves one."""
        self.port: int | None = welcome.get("serve_port")
        self.dt: float = welcome["step_s"]
        self.time = 0.0
        """Simulated seconds, at the present control step."""
        route = welcome["route"]
        self.route = Route(route["length_m"], route["spacing_m"], route["closed"], path)
        """On a network, where each car has its own, the one with which our first car starts."""
        self._network = (
            None if roads is None else Network(welcome["network"], route["spacing_m"], roads)
        )
        self.junctions: list[Junction] = self._network.junctions if self._network else []
        self.nodes: dict[int, Pose] = self._network.nodes if self._network else {}
        """Of a network's map, by their numbers."""
        own_roads = self._network or self.route
        vehicles = self._network.vehicles if self._network else self.config["fleet"]["vehicles"]
        self.cars = [QCar(car, self.step, own_roads, vehicles) for car in welcome["cars"]]
        """Those that this program drives or listens for, in the fleet's order."""
        self._timings = timers.Timings()
        self._profile: dict[str, Any] | None = welcome.get("profile")
        self._join_profile()
        atexit.register(self._close_at_exit)

    def car(self, index: int) -> QCar:
        for car in self.cars:
            if car.index == index:
                return car
        raise KeyError(f"this program has cars {[car.index for car in self.cars]}, not {index}")

    def step(self) -> bool:
        """Sends the orders, and waits for the next control step. False once the run is over."""
        if not self._is_open:
            return False
        if time.monotonic() >= self._timers_due:
            self._timers_due = time.monotonic() + TIMERS_PERIOD_S
            self._send_timers()
        orders = self._orders()
        self._socket.send(b"O" + orders if orders else b"G")
        message = self._receive()
        if message[:1] != b"S":
            self._leave()
            return False
        at = 1 + protocol.STEP.size
        self._step_number = message[1:at]
        self.time = round(protocol.STEP.unpack(self._step_number)[0] * self.dt, 9)
        for car in self.cars:
            at = car._see(message, at, self.time)
        if self._network:
            for car in self.cars:
                at = car._see_journey(message, at)
            self._network.see(message, at)
        return True

    def steps(self) -> Iterator[float]:
        """The time of each control step, until the run is over."""
        while self.step():
            yield self.time

    @property
    def traffic(self) -> list[TrafficCar]:
        """Every car of a network, as it truly was when this tick began."""
        return self._on_network().traffic()

    def junction_near(self, x: float, y: float) -> Junction:
        if not self.junctions:
            raise ValueError("this scenario has no junction")
        return min(self.junctions, key=lambda junction: math.hypot(junction.x - x, junction.y - y))

    def set_destination(self, car: int, node: int) -> None:
        """Sends any car by the shortest way to a node, where it leaves the road.

        It holds from the next tick. Raises ValueError, and changes nothing, if it cannot be done.
        """
        self._request(b"D", {"car": operator.index(car), "node": operator.index(node)})

    def set_lights(self, junction: Junction | int, lights: Iterable[Light | None]) -> None:
        """One for each approach, from the next tick until further notice; None is the timed light.

        Raises ValueError, and changes nothing, if it cannot be done.
        """
        if isinstance(lights, str):
            raise ValueError(f"lights must be a list with one for each approach, not {lights!r}")
        self._request(b"L", {"junction": _number_of(junction), "lights": list(lights)})

    def release_lights(self, junction: Junction | int) -> None:
        """Gives a junction its timed lights again."""
        junction = _number_of(junction)
        known = junction in range(len(self.junctions))  # the run says what is wrong with another
        self.set_lights(
            junction, [None] * len(self.junctions[junction].approaches) if known else []
        )

    def add_metric(self, name: str, value: float, *, better: Better) -> None:
        """Adds a metric of your own to the report, during the run or at any time after it.

        A second value replaces the first. Raises ValueError, and changes nothing, if it cannot be
        done.
        """
        metric = {"name": name, "value": metric_value(name, value), "better": str(better)}
        if self._is_open and self._ask(b"M", metric):
            self._metric_names.add(name)
        else:
            self.report.add_metric(name, value, better=better)

    @property
    def report(self) -> Report:
        if self._report is None:
            raise RunError("there is no report until the run is over")
        return self._report

    def close(self, failure: BaseException | None = None) -> None:
        """Ends the run at the end of this tick: as interrupted, or as failed for a `failure`."""
        if not self._is_open:
            return
        is_fault = isinstance(failure, Exception) or (
            isinstance(failure, SystemExit) and failure.code
        )
        self._socket.send(
            f"F{type(failure).__name__}: {failure}".encode(errors="replace")
            if is_fault
            else b"Q" + self._orders()
        )
        while self._receive()[:1] == b"S":
            pass
        # The script's own exception says more than the run's account of it.
        with contextlib.suppress(RunError) if failure else contextlib.nullcontext():
            self._leave()

    def __enter__(self) -> "Fleet":
        return self

    def __exit__(self, kind: object, failure: BaseException | None, traceback: object) -> None:
        self.close(failure)

    def _on_network(self) -> Network:
        if self._network is None:
            raise ValueError("traffic, destinations and lights need a scenario with a network")
        return self._network

    def _request(self, tag: bytes, body: dict[str, Any]) -> None:
        self._on_network()
        if not self._is_open:
            raise RunError("the run is over", self._report)
        self._ask(tag, body)

    def _ask(self, tag: bytes, body: dict[str, Any]) -> bool:
        """False if the run has ended meanwhile, as the next step() will say."""
        self._socket.send(tag + json.dumps(body).encode())
        answer = self._receive()
        if answer[:1] == b"R":
            raise ValueError(answer[1:].decode(errors="replace"))
        if answer[:1] != b"A":
            self._leave()
        return self._is_open

    def _orders(self) -> bytes:
        """For the step that is waiting for them, if one is."""
        number, self._step_number = self._step_number, b""
        return number and b"".join([number, *[car._pack_order() for car in self.cars]])

    def _close_at_exit(self) -> None:
        self.close(getattr(sys, "last_value", None))

    def _receive(self) -> bytes:
        """The next message, or nothing once the launcher is gone."""
        while True:
            try:
                return self._socket.recv()
            except zmq.Again:
                if not self._launcher.is_running():
                    return b""

    def _join(self, cars: list[int] | None, listen: Listen) -> dict[str, Any]:
        hello = {"protocol": protocol.VERSION, "pid": os.getpid(), "cars": cars}
        wanted = {"network": True, "sensors": True, "listen": _listened(listen)}
        self._socket.send(b"H" + json.dumps(hello | wanted).encode())
        answer = self._receive()
        if answer[:1] != b"W":
            raise RunError(
                answer[1:].decode(errors="replace") or "the run ended before it could be joined"
            )
        welcome: dict[str, Any] = json.loads(answer[1:])
        return welcome

    def _join_profile(self) -> None:
        if self._profile:
            membership.join_with_children(self._profile["reader"], self._profile["allocations"])

    def _receive_waypoints(self) -> NDArray[np.float64]:
        return np.frombuffer(self._receive()[1:], "<f8").reshape(-1, 4)

    def _send_timers(self) -> None:
        if summaries := self._timings.summaries():
            self._socket.send(b"T" + json.dumps(summaries).encode())

    def _leave(self) -> None:
        self._is_open = False
        atexit.unregister(self._close_at_exit)
        self._send_timers()
        self._timings.close()
        if self._profile:
            membership.leave()
        self._socket.send(b"B")
        try:
            self._report = self._launcher.finish()
        except RunError as error:
            self._report = error.report
            raise
        finally:
            if self._report:
                self._report._given = frozenset(self._metric_names)
            self._socket.close()
            self._launcher.stop()


def start(
    scenario: PathLike,
    settings: Settings | None = None,
    *,
    cars: Iterable[int] | None = None,
    listen: Listen = (),
    fast: bool = False,
    serve: int | None = None,
    report: bool = True,
    record: bool | PathLike = False,
    arguments: Sequence[str] = (),
) -> Fleet:
    """Starts a run, and joins it to drive `cars`, which are made external.

    By default it drives all that the scenario makes external, which on a network may be none. The
    cars of `listen` keep their own controllers, while this program reads them and broadcasts for
    them. The rest is as for `run`.
    """
    cars = None if cars is None else list(cars)
    external = {f"cars.{car}.controller": "external" for car in cars or []}
    listen = _listened(listen)
    listened = "all" if listen == "all" else ",".join(map(str, listen))
    launcher = OwnLauncher(
        scenario,
        {**(settings or {}), **external},
        ["--need-programs", *([f"--listen={listened}"] if listened else []), *arguments],
        fast=fast,
        serve=serve,
        report=report,
        record=record,
    )
    try:
        while not (endpoint := endpoints().get(launcher.pid)):
            if not launcher.is_running():
                raise RunError("the run ended before it could be joined", launcher.finish())
            time.sleep(POLL_S)
        return Fleet(endpoint, launcher, cars, listen)
    except BaseException:
        launcher.stop()
        raise


def attach(
    cars: Iterable[int] | None = None,
    *,
    listen: Listen = (),
    run: int | None = None,
    timeout: float = 30,
) -> Fleet:
    """Joins a run that waits for it, to drive `cars`, or all that have no program yet.

    With `listen` it listens for those of the run's --listen, and drives only the `cars` that are
    named. `run` is its launcher's pid, and is needed only if several wait. It may start up to
    `timeout` seconds later.
    """
    listen = _listened(listen)
    cars = [] if listen and cars is None else cars
    deadline = time.monotonic() + timeout
    while not (found := {pid: e for pid, e in endpoints().items() if run in (None, pid)}):
        if time.monotonic() > deadline:
            raise RunError(f"no run with external cars appeared within {timeout:g} s")
        time.sleep(POLL_S)
    if len(found) > 1:
        raise RunError(f"several runs have external cars; choose with run= one of {sorted(found)}")
    ((pid, endpoint),) = found.items()
    return Fleet(endpoint, Launcher(pid), cars, listen)
