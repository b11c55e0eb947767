"""A seeded run with its faults. Whenever it ends early it is resumed, on other workers."""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
from collections import Counter

from checkpoints import files_in, outcome
from conftest import Qfleet, sets
from namespaces import Hosts

from campaign import endings, faults
from campaign.attempt import Attempt
from campaign.scenarios import FAMILIES
from campaign.trap import Trap

FAULTS, TIMEOUT_S = 60, 1.5


class Case:
    """The seed gives the run, the faults, their order and their delays, but not the scheduler."""

    def __init__(self, seed, folder, library):
        self.seed, self.qfleet = seed, Qfleet(folder)
        self.trap = Trap(self.qfleet, library)
        self.story, self.damaged, self.hosts = [], {}, None
        self.counts = {name: Counter() for name in ("faults", "endings", "totals")}
        dice = random.Random(seed)
        self.family = list(FAMILIES)[seed % len(FAMILIES)]
        scenario, settings = FAMILIES[self.family](self.qfleet, dice)
        settings |= {"seed": seed, "run.timeout": TIMEOUT_S}
        self.run_words = [scenario, "--backend=native", *sets(settings)]
        self.every_s = dice.choice([0.1, 0.15, 0.25])
        self.recorded = ["record", "trips"][: 1 + (self.family == "cities")] * (dice.random() < 0.7)
        wanted = {"": True, "heap": True, "disks": True, "recording": self.recorded}
        wanted |= {"ranks": seed % 5 >= 3, "hosts": seed % 5 == 4}
        self.has = {need for need, is_wanted in wanted.items() if is_wanted} - faults.LACKING
        weights = [kind.weight * (kind.needs in self.has) for kind in faults.KINDS.values()]
        self.plan = list(enumerate(dice.choices(list(faults.KINDS), weights, k=FAULTS)))

    def dice(self, *purpose):
        return random.Random(repr((self.seed, *purpose)))

    def checkpoints(self):
        """The newest first."""
        return files_in(self.qfleet.folder / "saved")[::-1]

    def recordings(self):
        return [self.qfleet.folder / f"files/{name}.csv" for name in self.recorded]

    def run(self):
        with contextlib.ExitStack() as stack:
            self.prepare(stack)
            self.record_words = [f"--{name}=files/{name}.csv" for name in self.recorded]
            quick = ["--fast", "--workers=1", "--no-report"]
            self.answer = outcome(self.qfleet.report(*self.run_words, *self.record_words, *quick))
            self.rows = [path.read_bytes() for path in self.recordings()]
            self.clear()
            number, ending = 0, None
            while self.plan or ending != "completed":
                number += 1
                ending = self.try_once(self.dice("attempt", number), ending)
        self.counts["totals"][f"cases of {self.family} that passed"] += 1

    def prepare(self, stack):
        stack.callback(shutil.rmtree, self.qfleet.tmp, ignore_errors=True)
        for name, size in ("saved", "1m"), ("files", "16m"):
            disk = self.qfleet.folder / name
            disk.mkdir()
            if "disks" in self.has:
                subprocess.run(["mount", "-t", "tmpfs", f"-osize={size}", name, disk], check=True)
                stack.callback(subprocess.run, ["umount", "--lazy", disk], check=True)
        if "hosts" in self.has:
            self.hosts = Hosts(self.qfleet.folder)
            stack.callback(self.hosts.remove)
            self.hosts.make()
        stack.callback(lambda: [os.kill(pid, signal.SIGKILL) for pid in self.qfleet.survivors()])

    def clear(self):
        for path in self.checkpoints() + self.recordings():
            path.unlink(missing_ok=True)
        self.damaged.clear()

    def try_once(self, dice, last_ending):
        size = dice.randint(2, 3) if "ranks" in self.has else 1
        is_fast = not self.plan or dice.random() < 0.25
        words = ["resume", "saved"]
        if last_ending in (None, "completed", "no checkpoint could be used"):
            self.clear()
            words = ["run", *self.run_words, *self.record_words, "--checkpoint=saved"]
        else:
            self.damage_at_rest(dice)
        words += [f"--checkpoint-every={self.every_s * (5 if is_fast else 1):g}", "--json"]
        words += [f"--workers={max(size, dice.choice([1, 1, 2, 2, 3, 4]))}", "--out=files"]
        words.append(f"--set=run.clock={'fast' if is_fast else 'realtime'}")
        self.story.append(f"On {size} rank(s): qfleet {' '.join(words)}")
        attempt = self.attempt = Attempt(self.qfleet, words, size, self.hosts, self.trap.env)
        while self.plan and self.strike(*self.plan[0]):
            del self.plan[0]
        if not is_fast and attempt.pause(0.3):  # rather than wait for the wall clock
            self.note("terminate any process", faults.terminate(self, dice, "launcher"))
        attempt.finish()
        return self.judge(attempt)

    def damage_at_rest(self, dice):
        for name, chance, paths in [
            ("damage a checkpoint", 0.2, self.checkpoints()),
            ("damage the recording", 0.1, self.recordings()),
        ]:
            if self.plan and dice.random() < chance and (fault := faults.damage(self, dice, paths)):
                self.counts["faults"][name] += 1
                self.story.append(f"  {name}: {fault}")

    def strike(self, number, name):
        """After a short delay it meets what the last fault began. False if the run ends first."""
        dice, kind = self.dice("fault", number), faults.KINDS[name]
        if not self.attempt.pause(dice.uniform(0, dice.choice([0.02, 0.1, 0.4]))):
            return False
        self.note(name, kind.strike(self, dice, *kind.arguments))
        return True

    def note(self, name, fault):
        if fault:
            self.attempt.faults.append(fault)
            self.counts["faults"][name] += 1
            self.story.append(f"  {name}: {fault}")

    def judge(self, attempt):
        self.story.append(f"  status {attempt.status}: {attempt.errors}{''.join(attempt.others)}")
        endings.crashes_check(attempt)
        self.counts["totals"]["recoveries"] += endings.recoveries_check(attempt)
        ending = endings.ending_of(attempt, self)
        assert ending, "no fault explains this ending"
        reports = [attempt.report] if attempt.report else []
        for path in (self.qfleet.folder / "files").glob("performance_report_*"):
            if path.suffix == ".json" and path.stat().st_size:  # or it is a name that was reserved
                reports.append(json.loads(path.read_text()))
            path.unlink()
        endings.witnesses_check(attempt, reports, self)
        for report in reports:
            if report["run"]["status"] == "completed":
                assert outcome(report) == self.answer, "the answer is wrong"
                rows = [path.read_bytes() for path in self.recordings()]
                assert rows == self.rows, "the recording is wrong"
        self.counts["endings"][ending] += 1
        return ending
