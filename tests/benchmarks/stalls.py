"""Notes when a core stands still, as a virtual machine's does while its host runs another.

A process on each core wakes every few milliseconds. It has real-time priority, so nothing on this
machine can hold it up. Without the right to that, no stall is noted.
"""

import math
import multiprocessing
import os
import time

PERIOD_S = 0.002


def watch(core, stop, answers):
    stalls = []
    try:
        os.sched_setaffinity(0, {core})
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(50))
    except PermissionError:
        stop.wait()
    while not stop.is_set():
        began = time.monotonic()
        time.sleep(PERIOD_S)
        stalls.append(time.monotonic() - began - PERIOD_S)
    answers.put([stall for stall in stalls if stall > PERIOD_S])


class Stalls:
    def __enter__(self):
        self.stop, self.answers = multiprocessing.Event(), multiprocessing.Queue()
        self.watchers = [
            multiprocessing.Process(target=watch, args=(core, self.stop, self.answers))
            for core in os.sched_getaffinity(0)
        ]
        for watcher in self.watchers:
            watcher.start()
        return self

    def __exit__(self, *_):
        self.stop.set()
        self.of_cores = [self.answers.get() for _ in self.watchers]
        for watcher in self.watchers:
            watcher.join()

    def count_late_ticks(self, spare_s):
        """On the worst core, for a run that makes up `spare_s` in each tick."""
        spare_s = spare_s if spare_s > 0 else math.inf
        return max(sum(int(stall / spare_s) for stall in core) for core in self.of_cores)
