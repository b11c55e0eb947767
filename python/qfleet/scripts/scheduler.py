"""Runs a process's threads one at a time, in an order that only simulated time decides."""

import _thread
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Hashable
from types import FrameType

Condition = Callable[[], object]

NEVER = math.inf
SAME_TIME_NS = 5_000  # so that rounding cannot wake a thread just short of a step
LEAST_WAIT_NS = 100_000
MOST_DISMISSALS = 1000
WATCH_PERIOD_S, BLOCKED_LOOKS, BUSY_LOOKS = 0.25, 4, 32

real_sleep = time.sleep


class Task:
    """A thread, as the scheduler knows it."""

    def __init__(self) -> None:
        self.gate = _thread.allocate_lock()
        self.gate.acquire()
        self.deadline_ns: float = 0
        self.condition: Condition | None = None
        self.is_waiting = self.is_done = self.is_interrupted = self.uses_car = False
        self.polls: dict[Hashable, int] = {}  # since it last waited, by their place in the code
        self.patience: dict[Hashable, int] = {}  # for the places at which it is spinning


class Scheduler:
    def __init__(self, next_turn: Callable[[], tuple[int, int]]) -> None:
        """`next_turn` waits for a step, and gives its time and that of the one after."""
        self.now_ns = self.next_ns = 0
        self.dismissal_ns = NEVER
        """From then on, a thread that waits is ended."""
        self._next_turn = next_turn
        self.restart()

    def restart(self) -> None:
        """With only the calling thread, as after a fork."""
        self.main = Task()
        self._main_ident = _thread.get_ident()
        self._tasks = {self._main_ident: self.main}
        self._running: Task | None = self.main
        self._waiting: list[Task] = []
        self._guard = _thread.allocate_lock()  # against the watchdog
        self._switches = self._dismissals = 0
        self._is_watched = False

    def current(self) -> Task | None:
        """None in a thread that `threading` did not start, and in a signal's handler."""
        task = self._tasks.get(_thread.get_ident())
        return None if task is None or task.is_waiting else task

    def deadline_after(self, seconds: float | None) -> float:
        if seconds is None or seconds == NEVER:
            return NEVER
        return self.now_ns + max(round(seconds * 1e9), LEAST_WAIT_NS)

    def has_reached(self, deadline_ns: float) -> bool:
        return deadline_ns <= self.now_ns + SAME_TIME_NS

    def wait(self, deadline_ns: float, condition: Condition | None = None) -> None:
        """Until either holds. Other threads evaluate the condition, so it must change nothing."""
        task = self.current()
        if task is None:
            while not (self.has_reached(deadline_ns) or (condition and condition())):
                real_sleep(0.001)
            return
        if condition is None:
            task.patience.clear()
        task.polls.clear()
        task.deadline_ns, task.condition, task.is_waiting = deadline_ns, condition, True
        self._waiting.append(task)
        self._give_way(task)
        try:
            task.gate.acquire()
        except BaseException:  # from a signal's handler; even so, it goes on only in its turn
            task.deadline_ns = 0
            task.gate.acquire()
            raise
        finally:
            task.is_waiting = False
        if task.is_interrupted:
            task.is_interrupted = False
            signal.raise_signal(signal.SIGINT)
        if self.now_ns >= self.dismissal_ns:
            self._dismissals += 1
            if self._dismissals > MOST_DISMISSALS:  # a loop is catching every exception
                os._exit(0)
            raise SystemExit

    def wait_for(self, attempt: Condition, ready: Condition, seconds: float | None) -> bool:
        """Makes the attempt whenever it is ready. False if the time runs out."""
        deadline_ns = self.deadline_after(seconds)
        while not attempt():
            if self.has_reached(deadline_ns):
                return False
            self.wait(deadline_ns, ready)
        return True

    def poll(self, place: Hashable, patience: int, until: Condition | None = None) -> None:
        """A call that does not wait, but that a thread may repeat until the world has changed.

        A thread that repeats it often enough is spinning, and waits for the next step, or `until`.
        Each time its patience halves, so that in the end it goes round once a step.
        """
        if (task := self.current()) is None:
            return
        task.polls[place] = count = task.polls.get(place, 0) + 1
        if count >= (patience := task.patience.get(place, patience)):
            task.patience[place] = patience // 2
            self.wait(self.deadline_after(1) if until else self.next_ns, until or _never)

    def interrupt(self) -> None:
        """As Ctrl-C does."""
        if self.main.is_waiting:
            self.main.is_interrupted, self.main.deadline_ns = True, 0
        else:
            signal.pthread_kill(self._main_ident, signal.SIGINT)

    def add(self) -> Task:
        """For a thread that is about to start, and to call `run`."""
        if not self._is_watched:
            self._is_watched = True
            _thread.start_new_thread(self._watch, ())
        task = Task()
        self._waiting.append(task)
        return task

    def run(self, task: Task, body: Callable[[], None]) -> None:
        task.gate.acquire()
        self._tasks[_thread.get_ident()] = task
        try:
            body()
        finally:
            del self._tasks[_thread.get_ident()]
            task.is_done = True
            self._give_way(task)

    def _give_way(self, task: Task) -> None:
        with self._guard:
            if self._running is not task:  # it was left to run by itself
                return
            self._running = None
        while not (chosen := next(filter(self._is_ready, self._waiting), None)):
            soonest_ns = min((other.deadline_ns for other in self._waiting), default=NEVER)
            if soonest_ns < self.next_ns - SAME_TIME_NS:
                self.now_ns = max(self.now_ns, int(soonest_ns))
            else:
                self.now_ns, self.next_ns = self._next_turn()
        self._waiting.remove(chosen)
        self._switches += 1
        self._running = chosen
        chosen.gate.release()

    def _is_ready(self, task: Task) -> bool:
        if self.has_reached(task.deadline_ns) or self.now_ns >= self.dismissal_ns:
            return True
        try:
            return bool(task.condition and task.condition())
        except (OSError, ValueError):  # such as a closed socket; its own thread will find that too
            return True

    def _watch(self) -> None:
        """Lets the rest go on without a thread that blocks or spins in some way unknown to us."""
        switches, cpu_ns, looks, idle_looks = -1, 0, 0, 0
        while True:
            real_sleep(WATCH_PERIOD_S)
            with self._guard:  # while it is held, the running thread cannot end
                task = self._running
                ident = next((i for i, t in list(self._tasks.items()) if t is task), None)
                if task is None or ident is None:
                    continue
                earlier_ns, cpu_ns = (
                    cpu_ns,
                    time.clock_gettime_ns(time.pthread_getcpuclockid(ident)),
                )
            looks = looks + 1 if switches == self._switches else 0
            idle_looks = idle_looks + 1 if looks and cpu_ns == earlier_ns else 0
            switches = self._switches
            frame = sys._current_frames().get(ident)
            is_stuck = idle_looks >= BLOCKED_LOOKS or looks >= BUSY_LOOKS
            is_in_the_way = any(t.deadline_ns < NEVER or self._is_ready(t) for t in self._waiting)
            if frame and is_stuck and is_in_the_way and not _will_return(frame):
                print(
                    f"note: {frame.f_code.co_filename}:{frame.f_lineno} holds up other threads, "
                    "so time goes on without it, and this run may not repeat exactly",
                    file=sys.stderr,
                )
                self._give_way(task)


def _never() -> bool:
    return False


def _will_return(frame: FrameType | None) -> bool:
    """Imports and commands may be slow, but need no other thread."""
    while frame and frame.f_globals.get("__name__") not in ("importlib._bootstrap", "subprocess"):
        frame = frame.f_back
    return frame is not None
