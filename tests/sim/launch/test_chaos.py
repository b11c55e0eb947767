"""Stalls and kills random processes at random ticks. A run gives the right answer or fails cleanly.

CHAOS_CASES sets how many seeds are tried.
"""

import contextlib
import fcntl
import json
import os
import random
import select
import signal
import time
from pathlib import Path

import pytest
from conftest import ALL, SANITIZED, sets, wait_for
from ranks import Ranks

CASES = int(os.environ.get("CHAOS_CASES", 36 if ALL else 4 if SANITIZED else 8))
TICKS, CARS = 200, 5
SETTINGS = {"duration": TICKS / 20, "v2v.loss": 0.2}


class Recording:
    """Read through the smallest pipe, which holds the run within a few ticks of its reader."""

    def __init__(self, path):
        os.mkfifo(path)
        self.pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        fcntl.fcntl(self.pipe, fcntl.F_SETPIPE_SZ, 4096)
        self.bytes = b""

    def read_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "the run hangs"
            if select.select([self.pipe], [], [], 0.005)[0]:
                self.bytes += os.read(self.pipe, 512)

    def drain(self):
        self.read_until(lambda: not select.select([self.pipe], [], [], 0)[0])
        os.close(self.pipe)


def send(pid, number):
    with contextlib.suppress(ProcessLookupError):  # it may have just ended
        os.kill(pid, number)


def name_of(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text().strip()


def strike(fault, victim, first, recording, dice):
    send(victim, {"kill": signal.SIGKILL, "term": signal.SIGTERM}.get(fault, signal.SIGSTOP))
    # Nothing watches over rank 0's launcher, so to stop that one is to pause the run.
    if fault == "stall" or (fault == "hang" and victim == first.pid):
        end = time.monotonic() + dice.uniform(0, 0.5)
        recording.read_until(lambda: time.monotonic() > end)
        send(victim, signal.SIGCONT)


@pytest.mark.parametrize("seed", range(CASES))
def test_a_run_survives_or_fails_cleanly(qfleet, seed):
    dice = random.Random(seed)
    faults = dice.choices(["stall", "kill", "hang", "term"], [5, 4, 1, 1], k=dice.randint(1, 2))
    ticks = sorted(dice.choice([0, TICKS - 1, *dice.sample(range(TICKS), 4)]) for _ in faults)
    timeout = 1 if "hang" in faults else 30
    recording = Recording(qfleet.folder / "cars")
    ranks = Ranks(qfleet, dice.randint(1, 3))
    run = ["studio", "--fast", "--workers=per_vehicle", "--record=cars", *sets(SETTINGS)]
    first = ranks.start(*run, f"--set=run.timeout={timeout}").first.process
    launchers = [first, *ranks.others]

    struck = []
    wait_for(lambda: len(qfleet.survivors()) == len(launchers) + CARS + 1)
    victims = dice.sample(sorted(qfleet.survivors()), len(faults))
    for fault, tick, victim in zip(faults, ticks, victims, strict=True):
        rows = tick * CARS
        recording.read_until(lambda n=rows: recording.bytes.count(b"\n") > n or first.poll())
        struck.append((fault, name_of(victim), victim))
        strike(fault, victim, first, recording, dice)
    recording.read_until(lambda: first.poll() is not None)
    for victim in set(victims) & set(qfleet.survivors()):
        send(victim, signal.SIGCONT)
    wait_for(lambda: not qfleet.survivors())
    recording.drain()

    (path,) = ranks.first.out.glob("*.json")
    report = json.loads(path.read_text())["run"]
    story = (struck, ticks, report["error"], [launcher.stderr.read() for launcher in launchers])
    print(report["status"], story)
    statuses = [launcher.wait() for launcher in launchers]
    was_killed = first.returncode == -signal.SIGKILL
    exits = {"completed": 0, "failed": 1, "interrupted": 143}
    assert was_killed or first.returncode == exits[report["status"]], story
    if report["status"] == "failed":  # then it names a victim, or the rank of a launcher
        assert {"kill", "hang"} & set(faults), story
        names = [f"pid {pid})" for pid in victims]
        names += [f"to rank {rank} " for rank, one in enumerate(launchers) if one.pid in victims]
        assert any(name in report["error"] for name in names), story
    for launcher, status in zip(launchers, statuses, strict=True):
        agrees = status == first.returncode or (was_killed and status in exits.values())
        assert agrees or launcher.pid in victims, story
    if all(
        fault == "stall" or (fault, name) == ("kill", "qcar-monitor") for fault, name, _ in struck
    ):
        assert statuses == [0] * len(launchers), story
    assert report["status"] != "completed" or report["scored_ticks"] == TICKS, story
    assert report["status"] != "completed" or report["fingerprint"], story

    for folder in {path.parent for path in qfleet.tmp.rglob("qfleet-*")}:  # left only by a kill
        assert -signal.SIGKILL in statuses, story
        qfleet("run", *run[:3], "--duration=1", env={"TMPDIR": str(folder)})
    qfleet.simulate(SETTINGS, "--record=whole.csv", scenario="studio")
    whole = (qfleet.folder / "whole.csv").read_bytes()
    assert whole.startswith(recording.bytes)
    assert report["status"] != "completed" or whole == recording.bytes
    if report["fingerprint"]:
        shorter = SETTINGS | {"duration": report["ticks"] / 20}
        assert report["fingerprint"] == qfleet.fingerprint(shorter), story
