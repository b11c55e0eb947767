"""The process of one script, which runs as it would under `python FILE.py`."""

import ast
import atexit
import builtins
import faulthandler
import os
import random
import signal
import sys
import threading
import traceback
import types

import numpy as np

from qfleet.scripts import imports, peers, waits, windows
from qfleet.scripts.channel import Failure
from qfleet.scripts.session import LIBRARY_PATIENCE, PATIENCE, session

IDLE = "__qfleet_idle__"
OWN_FOLDER = os.path.dirname(__file__)


def _idle(patience: int) -> None:
    session.poll(patience)


def _compile(path: str) -> types.CodeType:
    """A loop such as `while not done: pass` calls nothing, so it is given a call to wait in."""
    with open(path, "rb") as file:
        tree = ast.parse(file.read(), path)
    for loop in ast.walk(tree):
        if isinstance(loop, ast.While) and isinstance(loop.body[0], ast.Pass | ast.Continue):
            may_work = any(isinstance(node, ast.Call) for node in ast.walk(loop.test))
            patience = ast.Constant(LIBRARY_PATIENCE if may_work else PATIENCE)
            call = ast.Expr(ast.Call(ast.Name(IDLE, ast.Load()), [patience], []))
            loop.body.insert(0, ast.copy_location(call, loop.body[0]))
    return compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True)


def _report(error: BaseException) -> None:
    """Fails the run, unless this is an ordinary end."""
    if isinstance(error, KeyboardInterrupt):
        return
    if isinstance(error, SystemExit):
        if error.code and not session.is_over:
            is_status = isinstance(error.code, int)
            session.ask("fail", Failure(f"it exited with {'status ' * is_status}{error.code!r}"))
        return
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename.startswith(OWN_FOLDER):
        trace = trace.tb_next
    traceback.print_exception(type(error), error, trace)
    advice = imports.explain(error) if isinstance(error, ImportError) else None
    message = f"{type(error).__name__}: {error}" + (f". {advice}" if advice else "")
    session.ask("fail", Failure(message, is_lack=bool(advice)))


def _report_from_thread(raised: threading.ExceptHookArgs) -> None:
    if raised.exc_value and not isinstance(raised.exc_value, SystemExit):
        _report(raised.exc_value)


def main(descriptor: int) -> None:
    faulthandler.register(signal.SIGUSR1)  # for the conductor to ask where it is stuck
    signal.signal(signal.SIGINT, signal.default_int_handler)  # even in a background job
    session.open(descriptor)
    part = session.part
    random.seed(f"{part.seed} {part.number}")
    np.random.seed(random.getrandbits(32))
    os.environ.setdefault("RTMODELS_DIR", os.getcwd())  # Quanser's code only makes names from it
    for layer in (waits, peers, windows, imports):
        layer.install()
    threading.excepthook = _report_from_thread
    setattr(builtins, IDLE, _idle)
    atexit.register(session.leave)

    module = types.ModuleType("__main__")
    vars(module).update(__file__=os.path.abspath(part.path), __builtins__=builtins)
    sys.modules["__main__"] = module
    sys.argv = [part.path]
    sys.path.insert(0, os.path.dirname(os.path.realpath(part.path)))
    try:
        exec(_compile(os.path.abspath(part.path)), vars(module))
    except BaseException as error:
        _report(error)
