"""Puts the standard library's clocks, sleeps, locks and threads on simulated time."""

import _thread
import builtins
import functools
import queue
import subprocess
import threading
import time
import types
import weakref
from collections.abc import Callable
from typing import Any

from qfleet.scripts.channel import NS_PER_S
from qfleet.scripts.scheduler import NEVER, Task, real_sleep
from qfleet.scripts.session import EPOCH_NS, session

LOCK_PATIENCE = 2000  # an inner loop may well take a lock for each beam of a scan
STRAGGLER_S = 2

scheduler = session.scheduler
_tasks = weakref.WeakKeyDictionary[threading.Thread, Task]()


def replaces(owner: object, name: str) -> Callable[[Callable[..., Any]], None]:
    """Decorates a function that takes the place of another, and gets that as its first argument."""

    def replace(function: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        method = types.MethodType(function, original)  # adds no frame, which `poll` would count
        is_method = isinstance(owner, type)
        setattr(owner, name, _Method(method) if is_method else method)

    return replace


class _Method:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __get__(self, instance: object, owner: object = None) -> Callable[..., Any]:
        return self._function if instance is None else functools.partial(self._function, instance)


def sleep(seconds: float) -> None:
    if not seconds >= 0:
        raise ValueError("sleep length must be non-negative")
    if seconds:
        scheduler.wait(scheduler.deadline_after(seconds))
    else:
        session.poll()


def _time() -> float:
    return session.clock_ns(session.poll()) / NS_PER_S


def _time_ns() -> int:
    return session.clock_ns(session.poll())


def _monotonic() -> float:
    return (session.clock_ns(session.poll()) - EPOCH_NS) / NS_PER_S


def _monotonic_ns() -> int:
    return session.clock_ns(session.poll()) - EPOCH_NS


def _input(prompt: object = "") -> str:
    """Nobody is there, so the answer is Enter."""
    print(prompt)
    session.poll(patience=20, until=lambda: False)
    return ""


class Lock:
    """Conditions, events, semaphores, barriers, timers and queues are all built on this."""

    def __init__(self) -> None:
        lock: Any = _thread.allocate_lock()
        self._lock = lock
        self.release, self.locked = self._lock.release, self._lock.locked
        self._at_fork_reinit = self._lock._at_fork_reinit

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        session.poll(LOCK_PATIENCE)
        if self._lock.acquire(False):
            return True
        return bool(blocking and timeout) and scheduler.wait_for(
            lambda: self._lock.acquire(False),
            lambda: not self.locked(),
            None if timeout < 0 else timeout,
        )

    __enter__ = acquire

    def __exit__(self, *exception: object) -> None:
        self.release()


def _join_threads() -> None:
    """Before Python does so, in a way that would let none of them run."""
    while threads := [t for t in threading.enumerate() if t in _tasks and not t.daemon]:
        if threads == [threading.current_thread()]:  # which forked this process
            return
        if session.is_over:
            session.dismiss_after(STRAGGLER_S)
        try:
            scheduler.wait(NEVER, lambda: any(_tasks[thread].is_done for thread in threads))
        except (KeyboardInterrupt, SystemExit):
            continue


def _install_threads() -> None:
    thread_module: Any = threading
    thread_module.Lock = thread_module._allocate_lock = Lock
    thread_module._CRLock = None  # for the RLock that is written in Python, on that Lock
    thread_module._time = _monotonic
    thread_module._register_atexit(_join_threads)
    vars(queue).update(time=_monotonic, SimpleQueue=vars(queue)["_PySimpleQueue"])

    @replaces(threading.Thread, "start")
    def _(start: Any, thread: threading.Thread) -> None:
        if thread.ident is None:
            _tasks[thread] = scheduler.add()
        start(thread)

    @replaces(threading.Thread, "_bootstrap_inner")
    def _(bootstrap: Any, thread: threading.Thread) -> None:
        scheduler.run(_tasks[thread], lambda: bootstrap(thread))

    @replaces(threading.Thread, "join")
    def _(join: Any, thread: threading.Thread, timeout: float | None = None) -> None:
        task = _tasks.get(thread)
        if task is None or thread is threading.current_thread():
            join(thread, timeout)
        else:
            scheduler.wait_for(lambda: task.is_done, lambda: task.is_done, timeout)

    @replaces(threading.Thread, "is_alive")
    def _(is_alive: Any, thread: threading.Thread) -> bool:
        session.poll()
        return not _tasks[thread].is_done if thread in _tasks else bool(is_alive(thread))

    @replaces(threading.Event, "is_set")
    def _(is_set: Any, event: threading.Event) -> bool:
        session.poll(LOCK_PATIENCE)
        return bool(is_set(event))

    @replaces(queue.Queue, "empty")
    def _(empty: Any, items: object) -> bool:
        if is_empty := bool(empty(items)):
            session.poll()
        return is_empty and bool(empty(items))


def install() -> None:
    # Another program takes real time, and the simulation waits for it.
    vars(subprocess)["time"] = types.SimpleNamespace(sleep=real_sleep)
    clocks: dict[str, Any] = {"time": _time, "monotonic": _monotonic, "perf_counter": _monotonic}
    exact = {"time_ns": _time_ns, "monotonic_ns": _monotonic_ns, "perf_counter_ns": _monotonic_ns}
    for name, function in (clocks | exact | {"sleep": sleep}).items():
        # Like a built-in function, a static one does not become a method if a class keeps it.
        setattr(time, name, staticmethod(function))
    vars(builtins)["input"] = _input
    _install_threads()
