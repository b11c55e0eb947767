"""A seeded campaign of faults. Each run gives the undisturbed answer, or a true error."""

import itertools
import tempfile
import threading
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from campaign import trap
from campaign.case import Case


class Campaign:
    """Counts the faults that took effect, and how the commands and the cases ended."""

    def __init__(self, folder, log=print):
        self.folder, self.log = folder, log
        self.library = trap.build(folder)
        self.counts = {name: Counter() for name in ("faults", "endings", "totals")}
        self.failures = {}
        self.lock = threading.Lock()

    def run_case(self, seed):
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            case = Case(seed, Path(folder), self.library)
            try:
                case.run()
            except Exception:
                self.failures[seed] = "\n".join([*case.story, traceback.format_exc(-2)])
                self.log(f"Case {seed} failed:\n{self.failures[seed]}")
        with self.lock:
            for name, counts in case.counts.items():
                self.counts[name] += counts
        return case

    def run(self, faults, first_seed, jobs):
        """Cases follow one another until so many faults have taken effect, or 10 have failed."""
        seeds = itertools.count(first_seed)

        def work(_):
            while self.fault_count() < faults and len(self.failures) < 10:
                self.run_case(next(seeds))

        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(work, range(jobs)))

    def fault_count(self):
        with self.lock:
            return self.counts["faults"].total()
