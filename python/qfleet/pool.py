"""Calls of one function in other Python processes, which end with the caller.

They are new interpreters, and get the function through cloudpickle. A fork could hang in OpenCL or
in a lock that another thread held, and `multiprocessing` cannot send a lambda or a notebook's
function.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterable
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NamedTuple

GRACE_S = 5  # for a call to close what it has open
BOOT = "import sys; sys.path[:] = sys.argv[2:]; import qfleet.pool; qfleet.pool.serve(sys.argv[1])"


class Outcome(NamedTuple):
    """Of one call."""

    value: Any = None
    failure: str | None = None
    cause: BaseException | None = None


class WorkerTraceback(Exception):
    """Stands for an exception in another process, of which only the text is sure to travel."""


def _follow_caller() -> None:
    """Our standard input ends when the caller stops us, or dies."""
    os.read(0, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(GRACE_S)
    os._exit(1)


def serve(descriptor: str) -> None:
    # Ctrl-C is for the caller, who then stops us. SIG_IGN would pass on to what a call starts.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    connection = Connection(int(descriptor))
    os.set_inheritable(connection.fileno(), False)
    with contextlib.suppress(KeyboardInterrupt, EOFError, ConnectionError):
        try:
            threading.Thread(target=_follow_caller, daemon=True).start()
            _answer(connection)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)


def _answer(connection: Connection) -> None:
    packed, function = connection.recv_bytes(), None
    while True:
        argument = connection.recv_bytes()
        try:
            function = function or pickle.loads(packed)
            answer = _pack(Outcome(function(pickle.loads(argument))), "the function's result")
        except (Exception, SystemExit) as error:
            cause = WorkerTraceback("\n" + traceback.format_exc().rstrip())
            answer = pickle.dumps(Outcome(None, f"{type(error).__name__}: {error}", cause))
        sys.stdout.flush()
        connection.send_bytes(answer)


class Worker:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-c", BOOT, str(theirs.fileno()), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
            )

    def send(self, packed: bytes) -> None:
        with contextlib.suppress(ConnectionError):  # `receive` tells of its death
            self.connection.send_bytes(packed)

    def receive(self) -> Outcome:
        try:
            outcome: Outcome = self.connection.recv()
        except (EOFError, ConnectionError):
            status = self.process.wait()
            how = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
            return Outcome(failure=f"its process {how}")
        return outcome

    def ask_to_end(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def end(self, deadline: float) -> None:
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(deadline - time.monotonic())
        finally:
            self.process.kill()
            self.process.wait()
            self.connection.close()


def _pack(thing: object, what: str) -> bytes:
    import cloudpickle  # the rest of the package works without it

    try:
        packed: bytes = cloudpickle.dumps(thing)
    except Exception as error:
        raise TypeError(
            f"{what} holds something that cannot go to another process ({error}); "
            "make and use that inside the function, or leave out workers"
        ) from error
    return packed


def call_each(
    function: Callable[[Any], Any], arguments: Iterable[Any], count: int
) -> Generator[tuple[int, Outcome], None, None]:
    """Each argument's place and outcome, as they come. Close the iterator to end the processes."""
    packed = _pack(function, "the function")
    waiting = enumerate(arguments)
    workers: list[Worker] = []
    busy: dict[Any, tuple[Worker, int]] = {}

    def occupy(worker: Worker) -> None:
        if task := next(waiting, None):
            worker.send(_pack(task[1], "a point"))
            busy[worker.connection] = worker, task[0]

    try:
        workers.extend(Worker() for _ in range(count))
        for worker in workers:
            worker.send(packed)
            occupy(worker)
        while busy:
            for connection in wait(busy):
                worker, place = busy.pop(connection)
                yield place, worker.receive()
                occupy(worker)
    finally:
        deadline = time.monotonic() + GRACE_S
        with contextlib.ExitStack() as ends:
            for worker in workers:
                worker.ask_to_end()
                ends.callback(worker.end, deadline)
