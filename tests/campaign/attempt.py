"""One command of a case, on all its ranks: `qfleet run`, or `qfleet resume`."""

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from conftest import BINARY
from ranks import Ranks

PATIENCE_S = 90  # after which it hangs
CHILDREN = {b"qcar-worker": "worker", b"qcar-monitor": "monitor"}


class Process(NamedTuple):
    role: str  # "launcher" for rank 0's, and "rank" for another's
    pid: int
    rank: int


def is_alive(pid):
    """Not if it is on its way out, or a SIGKILL is on its way to it."""
    exiting, killed = 4, 1 << signal.SIGKILL - 1
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return fields[0] not in "ZX" and not int(fields[6]) & exiting | int(fields[28]) & killed
    return False


class Attempt:
    def __init__(self, qfleet, words, size, hosts, env):
        self.qfleet, self.faults, self.launchers = qfleet, [], []
        prefix = hosts.entrance if hosts else lambda rank: []
        if size > 1:
            ranks = Ranks(qfleet, size, "10.77.0.1" if hosts else "127.0.0.1", prefix)
            words = [*words, *ranks.words(0), "--wait=6"]
            self.launchers = [ranks.start_other(n, "--wait=6", env=env) for n in range(1, size)]
        self.output, self.log = qfleet.folder / "stdout", qfleet.folder / "stderr"
        with self.output.open("w") as output, self.log.open("w") as log:
            self.first = qfleet.spawn([*prefix(0), BINARY, *words], env, stdout=output, stderr=log)
        self.launchers.insert(0, self.first)
        self.ended = os.pidfd_open(self.first.pid)

    def pause(self, seconds):
        """Returns whether rank 0 is still there afterwards."""
        return not select.select([self.ended], [], [], seconds)[0]

    def wait(self, condition, seconds):
        """Gives up after that time, or when rank 0 has ended."""
        began = time.monotonic()
        while not (value := condition()) and (waited := time.monotonic() - began) < seconds:
            if not self.pause(min(0.005 + waited / 4, 0.1)):
                return condition()
        return value

    def processes(self, *roles):
        found = []
        for rank, pid in enumerate(launcher.pid for launcher in self.launchers):
            found.append(Process("rank" if rank else "launcher", pid, rank))
            with contextlib.suppress(OSError):
                for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                    name = Path(f"/proc/{child}/cmdline").read_bytes().partition(b"\0")[0]
                    found.append(Process(CHILDREN.get(name), int(child), rank))
        return [one for one in found if one.role in roles and is_alive(one.pid)]

    def send(self, process, number):
        """Returns whether it hit. A number that another process has taken over is never hit."""
        with contextlib.suppress(ProcessLookupError):
            if is_alive(process.pid) and os.getsid(process.pid) == self.launchers[process.rank].pid:
                os.kill(process.pid, number)
                return True
        return False

    def finish(self):
        os.close(self.ended)
        try:
            self.status = self.first.wait(PATIENCE_S)
        except subprocess.TimeoutExpired:
            left = self.processes("worker", "monitor")
            raise AssertionError(f"it hangs with {left}, after:\n{self.log.read_text()}") from None
        self.others = [one.communicate(timeout=PATIENCE_S)[1] for one in self.launchers[1:]]
        deadline = time.monotonic() + 20
        while orphans := self.qfleet.survivors():
            assert time.monotonic() < deadline, f"{orphans} are left"
            time.sleep(0.05)
        self.qfleet.started.clear()
        self.errors = self.log.read_text()
        printed = self.output.read_text()
        self.report = json.loads(printed) if printed.endswith("}\n") else None
