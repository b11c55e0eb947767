"""The scripts' processes as the monitor is told of them: their cars, and the time they take."""

import contextlib
import json
import os
import subprocess
from dataclasses import dataclass, field
from typing import Any

from qfleet import protocol
from qfleet.scripts.channel import NS_PER_S, Channel, Part, Usage, pack


@dataclass(eq=False)
class Process:
    part: Part
    channel: Channel
    pid: int
    started: subprocess.Popen[bytes] | None = None  # None for one that a script has forked
    wants_run: bool = False
    has_left: bool = False
    seats: set[int] = field(default_factory=set)  # that it has driven, or opened to drive
    usage: Usage = field(default_factory=lambda: Usage(0, 0, []))


def _describe(process: Process, cars: list[int], overdue_s: float) -> dict[str, Any]:
    return {
        "pid": process.pid,
        "file": os.fsencode(process.part.path).decode(errors="replace"),
        "cars": [car for seat, car in enumerate(cars) if seat in process.seats],
        "steps": process.usage.steps,
        "held_s": process.usage.held_ns / NS_PER_S,
        "holding_s": overdue_s,
        "timers": process.usage.timers,
    }


class Roster:
    """A process that has ended stays on it, with its last figures."""

    def __init__(self, living: list[Process]) -> None:
        self._living = living
        self._listed: list[Process] = []

    def ask_usage(self) -> None:
        """Only between turns, when every process is waiting for its next."""
        for process in self._living:
            if not process.has_left:
                with contextlib.suppress(ConnectionError):  # its next turn finds that it has gone
                    process.channel.send(pack(None))
                    process.usage = process.channel.receive()

    def message(self, cars: list[int], overdue: Process | None = None, by_s: float = 0) -> bytes:
        """`cars` are by seat. One process may be `overdue` in a turn that it has yet to count."""
        new = [process for process in self._living if process not in self._listed]
        self._listed += new[: protocol.MAX_SCRIPTS - len(self._listed)]
        scripts = [_describe(p, cars, by_s if p is overdue else 0) for p in self._listed]
        return b"C" + json.dumps(scripts).encode()
