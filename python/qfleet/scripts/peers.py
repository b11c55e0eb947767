"""Lets a script fork, wait in simulated time for its children and sockets, and share files."""

import io
import multiprocessing.connection
import multiprocessing.context
import multiprocessing.process
import multiprocessing.synchronize
import os
import select
import selectors
import socket
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from qfleet.profiling.qfleet_profiling import membership
from qfleet.scripts.channel import Failure
from qfleet.scripts.session import session
from qfleet.scripts.waits import replaces

scheduler = session.scheduler


def _await(ready: Callable[[], object], seconds: float | None) -> bool:
    if seconds is not None and seconds <= 0:
        return bool(ready())
    return scheduler.wait_for(ready, ready, seconds)


def _is_readable(file: Any) -> bool:
    poll = select.poll()
    poll.register(file.fileno(), select.POLLIN)
    return bool(poll.poll(0))


def _receive(receive: Any, link: socket.socket, *arguments: Any, **options: Any) -> Any:
    timeout = link.gettimeout()
    if link.fileno() >= 0 and not _is_readable(link):
        is_hasty = len(arguments) > 1 and receive.__name__ in ("recv", "recvfrom")
        if timeout == 0 or (is_hasty and arguments[1] & socket.MSG_DONTWAIT):
            session.poll()
        elif not _await(lambda: link.fileno() < 0 or _is_readable(link), timeout):
            raise TimeoutError("timed out")
    return receive(link, *arguments, **options)


def _select_with(choose: Any, selector: object, timeout: float | None = None) -> Any:
    if not _await(lambda: choose(selector, 0), timeout):
        session.poll()
    return choose(selector, 0)


def _install_sockets() -> None:
    real_selector = {"select": selectors.PollSelector.select}
    vars(subprocess)["_PopenSelector"] = type("Selector", (selectors.PollSelector,), real_selector)
    for name in ("recv", "recv_into", "recvfrom", "recvfrom_into", "accept"):
        replaces(socket.socket, name)(_receive)
    for selector in (selectors.SelectSelector, selectors.PollSelector, selectors.EpollSelector):
        replaces(selector, "select")(_select_with)

    @replaces(select, "select")
    def _(choose: Any, reads: Any, writes: Any, errors: Any, timeout: float | None = None) -> Any:
        if not _await(lambda: any(choose(reads, writes, errors, 0)), timeout):
            session.poll()
        return choose(reads, writes, errors, 0)

    @replaces(multiprocessing.connection.Connection, "_recv")
    def _(receive: Any, connection: object, size: int) -> Any:
        _await(lambda: not size or _is_readable(connection), None)
        return receive(connection, size)


def _install_semaphores() -> None:
    """Those that processes share."""
    shared = multiprocessing.synchronize.SemLock

    @replaces(shared, "_make_methods")
    def _(make_methods: Any, lock: Any) -> None:
        def acquire(block: bool = True, timeout: float | None = None) -> bool:
            inner = lock._semlock
            if inner.acquire(False):
                return True
            return bool(block and timeout != 0) and scheduler.wait_for(
                lambda: inner.acquire(False), lambda: not inner._is_zero(), timeout
            )

        make_methods(lock)
        lock.acquire = acquire

    @replaces(shared, "__enter__")
    def _(enter: Any, lock: Any) -> Any:
        return lock.acquire()

    @replaces(multiprocessing.synchronize.Event, "is_set")
    def _(is_set: Any, event: object) -> Any:
        session.poll()
        return is_set(event)


def _install_forks() -> None:
    children: set[int] = set()
    # A process that was started afresh would have neither the stand-ins nor the clock.
    context: Any = multiprocessing.context
    forking = context._default_context._default_context = multiprocessing.get_context("fork")
    context._concrete_contexts.update(spawn=forking, forkserver=forking)

    @replaces(os, "fork")
    def _(fork: Any) -> int:
        own_end, conductors_end = socket.socketpair()
        with own_end, conductors_end:
            if pid := int(fork()):
                children.add(pid)
                session.ask("adopt", pid, descriptor=conductors_end.fileno())
            else:
                conductors_end.close()
                session.reopen(own_end.detach())
        return pid

    @replaces(os, "waitpid")
    def _(waitpid: Any, pid: int, options: int) -> Any:
        if pid in children and not options & os.WNOHANG:
            _await(lambda: os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT), None)
        return waitpid(pid, options)

    @replaces(multiprocessing.process.BaseProcess, "is_alive")
    def _(is_alive: Any, process: object) -> Any:
        session.poll()
        return is_alive(process)

    @replaces(multiprocessing.process.BaseProcess, "_bootstrap")
    def _(bootstrap: Any, process: Any, **options: Any) -> Any:
        status = bootstrap(process, **options)
        if status and not session.is_over:
            session.ask("fail", Failure(f"its process {process.name} exited with status {status}"))
        return status


class _Output(io.FileIO):
    def write(self, data: Any) -> int:
        session.keep_order()
        return super().write(data)


def _install_order() -> None:
    """Scripts compute side by side. What one does to files and sockets has a fixed order."""
    output = io.BufferedWriter(_Output(sys.stdout.fileno(), "w", closefd=False))
    sys.stdout = io.TextIOWrapper(output, sys.stdout.encoding, "replace", line_buffering=True)

    def audit(event: str, arguments: object) -> None:
        if event == "open" and not membership.owns_this_thread():
            session.keep_order()

    sys.addaudithook(audit)

    @replaces(socket.socket, "__init__")
    def _(make: Any, link: object, *arguments: Any, **options: Any) -> None:
        if "fileno" not in options:  # or else it is not new, and may be our own channel
            session.keep_order(for_good=True)
        make(link, *arguments, **options)


def install() -> None:
    _install_order()
    _install_sockets()
    _install_semaphores()
    _install_forks()
