"""The run's one program. It gives the scripts their turns, and passes on their orders.

It exchanges JSON with the launcher, which sim/scripts/conductor.h describes.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from typing import Any

from qfleet.command import RunError
from qfleet.fleet import TIMERS_PERIOD_S
from qfleet.launcher import POLL_S, Launcher, endpoints
from qfleet.scripts.channel import NS_PER_S, SETUP, Channel, Failure, Order, Part, Turn, Usage, pack
from qfleet.scripts.roster import Process, Roster
from qfleet.scripts.script_fleet import ScriptFleet
from qfleet.scripts.world import World

IDLE_STEP_NS = NS_PER_S // 100  # before the run and after it
LONGEST_PRELUDE_S, LONGEST_ENDING_S = 60, 31
STUCK_S = 2


def _start(part: Part) -> Process:
    own_end, other_end = socket.socketpair()
    with other_end:
        start = os.path.join(os.path.dirname(__file__), "start.py")
        started = subprocess.Popen(
            [sys.executable, start, "script", str(other_end.fileno())],
            pass_fds=[other_end.fileno()],
            env={"PYTHONHASHSEED": "0", **os.environ},  # or sets would differ in order
        )
    channel = Channel(own_end.detach())
    channel.send(pack(part))
    return Process(part, channel, started.pid, started)


class Conductor:
    def __init__(self, brief: dict[str, Any]) -> None:
        paths = ({SETUP: brief["setup"]} if brief["setup"] else {}) | dict(
            enumerate(brief["files"])
        )
        self.processes = [
            _start(Part(path, number, brief["seed"], brief["is_fast"], brief["car_type"]))
            for number, path in paths.items()
        ]
        self.world = World(len(brief["files"]))
        self.seat_count: int = max(len(brief["files"]), brief["external_cars"])
        self.frequencies: set[float] = set()
        self.throttles: dict[int, float] = {}
        self.orders: dict[int, Order] = {}
        self.drivers: dict[int, Process] = {}
        self.failure: Failure | None = None
        self.time_ns = 0
        self.playing: Process | None = None
        self.is_over = self._must_take_turns = False
        self._leaving: list[subprocess.Popen[bytes]] = []
        self._notes: set[str] = set()
        self._fleet: ScriptFleet | None = None
        self._round_began = 0.0

    def prepare(self) -> dict[str, Any]:
        """Runs each file in order until it needs the run, and returns what they have placed."""
        for number in [process.part.number for process in self.processes]:
            for now_ns in range(0, LONGEST_PRELUDE_S * NS_PER_S, IDLE_STEP_NS):
                family = [process for process in self.processes if process.part.number == number]
                if self.failure or not family or any(process.wants_run for process in family):
                    break
                self._round(Turn(now_ns, now_ns + IDLE_STEP_NS, [], {}, False), number)
        self.world.is_fixed = True
        poses = self.world.poses()
        self.seat_count = max(self.seat_count, max(poses, default=0) + 1)
        cars = [
            {"pose": poses.get(seat), "throttle": self.throttles.get(seat)}
            for seat in range(self.seat_count)
        ]
        return {"cars": cars, "frequencies": sorted(self.frequencies), **self.world.obstacles()}

    def drive(self, fleet: ScriptFleet) -> None:
        self._fleet = fleet
        for process in self.processes:
            process.channel.watch(TIMERS_PERIOD_S, self._on_silence)
        while fleet.step():
            self._round_began = time.monotonic()
            turn = fleet.turn()
            self.time_ns = turn.now_ns
            self._round(turn)
            fleet.obey(self.orders)
            if self.failure:
                fleet.close(RunError(self.failure.message))
            elif all(process.part.number == SETUP for process in self.processes):
                fleet.close()

    def finish(self) -> None:
        """Interrupts the scripts, whose clocks go on while they tidy up."""
        self.is_over = True
        for step in range(1, LONGEST_ENDING_S * NS_PER_S // IDLE_STEP_NS):
            if not self.processes:
                break
            now_ns = self.time_ns + step * IDLE_STEP_NS
            self._round(Turn(now_ns, now_ns + IDLE_STEP_NS, [], {}, True))
        for started in self._leaving:
            started.wait()

    def _round(self, turn: Turn, only: int | None = None) -> None:
        packed, played = pack(tuple(turn)), set()
        is_together = bool(turn.readings) and not self._must_take_turns
        begun = list(self.processes) if is_together else []
        for early in begun:
            with contextlib.suppress(ConnectionError):  # serving it finds that it has gone
                early.channel.send(packed)
        while process := next((p for p in self.processes if p not in played), None):
            played.add(process)
            if only in (None, process.part.number):
                self.playing = process
                try:
                    if process not in begun:
                        process.channel.send(packed)
                    self._serve(process)
                except ConnectionError:
                    self._remove(process)
                self.playing = None

    def _serve(self, process: Process) -> None:
        while True:
            name, *arguments = process.channel.receive()
            if name == "pass_turn":
                self._take_orders(process, *arguments)
                return
            try:
                answer = (
                    getattr(self.world, name[len("world.") :])(*arguments)
                    if name.startswith("world.")
                    else getattr(self, f"on_{name}")(process, *arguments)
                )
            except (NotImplementedError, ValueError) as refusal:
                answer = refusal
            process.channel.send(pack(answer))
            if process.has_left and self.world.is_fixed:  # Python is slow to exit
                self._remove(process)
                return

    def _on_silence(self) -> None:
        """A script that holds one step for long must be named while it does so."""
        if self._fleet and self.playing and not self.is_over:
            self._fleet.send_overdue(self.playing, time.monotonic() - self._round_began)

    def _take_orders(self, process: Process, orders: dict[int, Any], wants_run: bool) -> None:
        process.wants_run = wants_run
        for seat, order in orders.items():
            other = self.drivers.get(seat, process).part
            if other.number != process.part.number:
                paths = " and ".join(sorted([other.path, process.part.path]))
                self._note(f"{paths} both drive one car, which obeys the later order")
            self.orders[seat], self.drivers[seat] = Order(*order), process
            process.seats.add(seat)

    def _remove(self, process: Process) -> None:
        self.processes.remove(process)
        process.channel.socket.close()
        for seat in [seat for seat, driver in self.drivers.items() if driver is process]:
            del self.orders[seat], self.drivers[seat]
        if process.started is None:
            while Launcher(process.pid).is_running():  # so that its parent always finds it ended
                time.sleep(0.001)
        elif process.has_left and self.world.is_fixed:
            self._leaving.append(process.started)
        elif (status := process.started.wait()) and not process.has_left:
            how = (
                f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            )
            self.on_fail(process, Failure(f"it {how}"))

    def _note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            print(f"note: {text}", file=sys.stderr)

    # The requests of a script's process.

    def on_use_car(self, process: Process, seat: int, frequency: float, throttle: float) -> None:
        if self.world.is_fixed and seat >= self.seat_count:
            raise ValueError(f"there is no car {seat}; spawn it before the first read")
        self.seat_count = max(self.seat_count, seat + 1)
        self.frequencies |= {frequency} - {0}
        self.throttles[seat] = max(self.throttles.get(seat, 0), throttle)
        if throttle:  # a sensor has none
            process.seats.add(seat)

    def on_keep_order(self, _: Process, for_good: bool) -> None:
        """The answer itself is what keeps this process behind the earlier ones, for this step."""
        self._must_take_turns |= for_good

    def on_count_seats(self, _: Process) -> int:
        return self.seat_count

    def on_profile(self, _: Process) -> dict[str, Any] | None:
        return self._fleet.profile if self._fleet else None

    def on_adopt(self, parent: Process, pid: int) -> None:
        channel = Channel(parent.channel.receive_descriptor())
        channel.watch(TIMERS_PERIOD_S, self._on_silence)
        self.processes.append(Process(parent.part, channel, pid))

    def on_fail(self, process: Process, failure: Failure) -> None:
        when = f" at t = {self.time_ns / NS_PER_S:g} s" if self.world.is_fixed else ""
        when = " after the run" if self.is_over else when
        message = f"{process.part.path} failed{when}: {failure.message}"
        self.failure = self.failure or failure._replace(message=message, is_late=self.is_over)

    def on_leave(self, process: Process, usage: Usage) -> None:
        """Whatever happens to it now, as Qt is unloaded, is not the script's doing."""
        process.has_left, process.usage = True, usage


def _say(launcher: socket.socket, message: dict[str, Any]) -> None:
    """With no end of line, which the launcher would take for the start of the next message."""
    text = json.dumps(message, ensure_ascii=False)
    with contextlib.suppress(ConnectionError):
        launcher.sendall(text.encode(errors="replace").replace(b"\\u0000", b"?"))


def _watch(launcher: socket.socket, pid: int, conductor: Conductor, ended: threading.Event) -> None:
    """Ends the scripts if the launcher dies, or if one still has its turn after the run."""
    with contextlib.suppress(ConnectionError):
        launcher.recv(1)
    ended.set()
    deadline = time.monotonic() + STUCK_S
    while os.getppid() == pid:
        stuck = conductor.playing
        if stuck and not conductor.is_over and time.monotonic() > deadline:
            print(f"{stuck.part.path} did not come back from here:", file=sys.stderr, flush=True)
            os.kill(stuck.pid, signal.SIGUSR1)
            time.sleep(0.2)
            break
        time.sleep(0.1)
    os.killpg(0, signal.SIGKILL)


def main(descriptor: int) -> None:
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # this group is not the terminal's foreground
    launcher = Channel(descriptor).socket
    if not (line := launcher.makefile("rb").readline()):  # it has been killed
        return
    brief = json.loads(line)
    conductor, ended = Conductor(brief), threading.Event()
    watch = (launcher, brief["pid"], conductor, ended)
    threading.Thread(target=_watch, args=watch, daemon=True).start()
    plan = conductor.prepare()
    if not conductor.failure:
        _say(launcher, plan)
        while not (endpoint := endpoints().get(brief["pid"])) and not ended.wait(POLL_S):
            pass
        with contextlib.suppress(RunError):  # the launcher knows why
            if endpoint:
                conductor.drive(ScriptFleet(endpoint, brief["pid"], Roster(conductor.processes)))
        conductor.finish()
    failure = conductor.failure
    _say(launcher, failure._asdict() if failure else {})
    os.killpg(0, signal.SIGKILL)
