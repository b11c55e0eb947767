"""Each kind of fault strikes, and returns what it did; or nothing, if it had no effect."""

import contextlib
import errno
import os
import signal
from typing import NamedTuple

from conftest import SANITIZED

from campaign import trap
from campaign.attempt import PATIENCE_S, Process, is_alive

ANY = ("worker", "monitor", "launcher", "rank")
FIRING_S = 0.7  # for which a trap or a full disk waits for a call


class Fault(NamedTuple):
    kind: str
    victim: Process | None = None
    place: str = ""  # a folder or a file


def choose(case, dice, *roles):
    found = case.attempt.wait(lambda: case.attempt.processes(*roles), FIRING_S)
    return found and found[int(dice.random() * len(found))]


def kill(case, dice, *roles):
    victim = choose(case, dice, *roles)
    return victim and case.attempt.send(victim, signal.SIGKILL) and Fault("kill", victim)


def kill_all(case, dice):
    victims = case.attempt.processes(*ANY)
    hit = [victim for victim in victims if case.attempt.send(victim, signal.SIGKILL)]
    case.attempt.faults += [Fault("kill", victim) for victim in hit[1:]]
    return hit and Fault("kill", hit[0])


def terminate(case, dice, *roles):
    victim = choose(case, dice, *roles)
    if not victim or not case.attempt.send(victim, signal.SIGTERM):
        return None
    if victim.role == "launcher" and dice.random() < 0.5:  # or the next fault meets the stopping
        assert not case.attempt.pause(12), "the run has not heeded SIGTERM"
    return Fault("terminate", victim)


def stall(case, dice):
    victim = choose(case, dice, *ANY)
    if not victim or not case.attempt.send(victim, signal.SIGSTOP):
        return None
    case.attempt.pause(dice.uniform(0, 0.3))
    case.attempt.send(victim, signal.SIGCONT)
    return Fault("stall", victim)


def await_loss(case):
    """Until the run has recovered or ended. One that had left that rank already does neither."""
    attempt = case.attempt
    recoveries = attempt.log.read_text().count("went back from")
    attempt.wait(lambda: attempt.log.read_text().count("went back from") > recoveries, 15)


def hang(case, dice, role):
    """Nothing can kill another host's launcher, so that one wakes when the run has left it."""
    attempt, victim = case.attempt, choose(case, dice, role)
    if not victim or not attempt.send(victim, signal.SIGSTOP):
        return None
    if role == "rank":
        await_loss(case)
    else:
        attempt.wait(lambda: not is_alive(victim.pid), PATIENCE_S)
        assert not (attempt.pause(0) and is_alive(victim.pid)), f"{victim} is waited for for ever"
    attempt.send(victim, signal.SIGCONT)
    return Fault("hang", victim)


def spring(case, victim, *setting):
    if not victim:
        return False
    case.trap.set(victim.pid, *setting)
    case.attempt.wait(lambda: case.trap.has_fired() or not is_alive(victim.pid), FIRING_S)
    return case.trap.clear()


def kill_in_checkpoint(case, dice, role):
    victim = choose(case, dice, role)
    return spring(case, victim, trap.DEATH, dice.randint(1, 12), "/saved") and Fault("kill", victim)


def fail_allocation(case, dice, *roles):
    victim = choose(case, dice, *roles)
    calls = int(2 ** dice.uniform(0, 8))
    return spring(case, victim, trap.ALLOCATION, calls) and Fault("allocation", victim)


def fail_write(case, dice, role, place):
    victim = choose(case, dice, role)
    calls = dice.randint(1, 12 if place == "saved" else 2)
    return spring(case, victim, trap.WRITE, calls, place) and Fault("write", victim, place)


def fill(case, dice, place):
    before = case.trap.full_disks()
    filler = case.qfleet.folder / place / "filler"
    with filler.open("wb", buffering=0) as file:
        try:
            while True:
                file.write(bytes(1 << 16))
        except OSError as error:
            assert error.errno == errno.ENOSPC
    case.attempt.wait(lambda: case.trap.full_disks() > before, FIRING_S)
    case.attempt.pause(dice.uniform(0, 0.1))
    filler.unlink()
    fault = Fault("full", place=place)
    if case.trap.full_disks() > before:
        return fault
    case.attempt.faults.append(fault)  # uncounted, though it may have stopped some other call


def damage(case, dice, paths):
    """One bit changes, the end is lost, or a stretch becomes zeros."""
    if not paths:
        return None
    path = paths[int(dice.random() ** 2 * len(paths))]
    with contextlib.suppress(FileNotFoundError), path.open("r+b") as file:
        whole = file.read()
        at = int(dice.random() * len(whole))
        flipped = bytes(byte ^ 1 << dice.randrange(8) for byte in whole[at : at + 1])
        changed = dice.choice([flipped, b"", bytes(min(64, len(whole) - at))])
        if not whole or (changed and whole.startswith(changed, at)):
            return None
        os.pwrite(file.fileno(), changed, at) if changed else file.truncate(at)
        file.flush()
        case.damaged[path] = os.pread(file.fileno(), len(whole), 0)
        return Fault("damage", place=path.name)


def damage_checkpoint(case, dice):
    return damage(case, dice, case.attempt.wait(case.checkpoints, FIRING_S))


def cut(case, dice, is_long):
    victim = choose(case, dice, "rank")
    if not victim:
        return None
    case.hosts.plug(victim.rank, False)
    if is_long:
        await_loss(case)
    else:
        case.attempt.pause(dice.uniform(0.05, 0.4))
    case.hosts.plug(victim.rank, True)
    return Fault("cut" if is_long else "stall", victim)


class Kind(NamedTuple):
    weight: float
    needs: str  # of a case
    strike: object
    arguments: tuple = ()


KINDS = {
    "kill a worker": Kind(14, "", kill, ("worker",)),
    "kill a worker in a checkpoint": Kind(6, "", kill_in_checkpoint, ("worker",)),
    "kill the monitor": Kind(6, "", kill, ("monitor",)),
    "kill rank 0's launcher": Kind(2, "", kill, ("launcher",)),
    "kill that launcher in a checkpoint": Kind(2, "", kill_in_checkpoint, ("launcher",)),
    "kill another rank's launcher": Kind(4, "ranks", kill, ("rank",)),
    "kill every process": Kind(1, "", kill_all),
    "terminate any process": Kind(2, "", terminate, ANY),
    "stop any process briefly": Kind(16, "", stall),
    "stop a worker for good": Kind(1.5, "", hang, ("worker",)),
    "stop the monitor for good": Kind(0.7, "", hang, ("monitor",)),
    "stop another rank's launcher until it is lost": Kind(1.5, "ranks", hang, ("rank",)),
    "cut a link briefly": Kind(20, "hosts", cut, (False,)),
    "cut a link until its host is lost": Kind(4, "hosts", cut, (True,)),
    "fill the disk of the checkpoints": Kind(8, "disks", fill, ("saved",)),
    "fill the disk of the recording and the reports": Kind(1.5, "disks", fill, ("files",)),
    "fail a write of a checkpoint": Kind(12, "", fail_write, ("launcher", "saved")),
    "fail a write of the recording": Kind(1.5, "recording", fail_write, ("launcher", ".csv")),
    "fail a write of the monitor": Kind(3, "", fail_write, ("monitor", "/")),
    "fail an allocation of a worker": Kind(6, "heap", fail_allocation, ("worker",)),
    "fail an allocation of the monitor": Kind(3, "heap", fail_allocation, ("monitor",)),
    "fail an allocation of a launcher": Kind(2, "heap", fail_allocation, ("launcher", "rank")),
    "damage a checkpoint": Kind(4, "", damage_checkpoint),
}
LACKING = ({"hosts", "disks"} if os.geteuid() else set()) | ({"heap"} if SANITIZED else set())
SKIPPED = [name for name, kind in KINDS.items() if kind.needs in LACKING]
