"""Lets py-spy read this process, and has tracemalloc find the lines whose allocations grow."""

from __future__ import annotations

import _thread
import _tracemalloc
import atexit
import os
import sys
from time import monotonic  # a script's own clock is simulated

TYPE_CHECKING = False  # without importing `typing` into every process
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

READER, ALLOCATIONS = "QFLEET_PROFILE_READER", "QFLEET_PROFILE_ALLOCATIONS"
PR_SET_PTRACER = 0x59616D61
FRAMES = 10  # to reach the user's line from within a library; each slows every allocation
LEAST_PERIOD_S, LEAST_GROWTH_BYTES, MOST_LINES = 0.01, 16384, 100
IMPORTER = "<frozen importlib"
# monitor/profile/python_stacks.c has the same rule.
LIBRARIES = (
    "/lib/python",
    "/lib64/python",
    "/site-packages/",
    "/dist-packages/",
    "/python/qfleet/",
)

_modules: dict[str, Any] = {}


class Line:
    """The course of the bytes that one line has allocated and that are still held."""

    def __init__(self) -> None:
        self.peak = self.rises = self.falls = 0
        self.steepest = [(0.0, 0.0), (0.0, 0.0)]  # two rises: bytes a second, and seconds
        self.last_rise = self.last_held = 0.0
        self.sizes = [0]  # each that differed from the one before
        self.trend = 0  # pairs of those that rise, less pairs that fall

    def add(self, size: int, now: float, interval: float) -> None:
        if size > self.peak:
            self.steepest = sorted([*self.steepest, ((size - self.peak) / interval, interval)])[1:]
            self.peak, self.last_rise, self.rises = size, now, self.rises + 1
        if size >= self.peak / 3:
            self.last_held = now
        if size != self.sizes[-1]:
            self.falls += size < self.sizes[-1] * 0.9
            self.trend += sum((size > earlier) - (size < earlier) for earlier in self.sizes)
            self.sizes.append(size)

    def growth(self, life: float) -> int:
        """Nothing for a buffer that comes and goes, or a table that was filled at the start."""
        if self.rises < 3 or self.last_held < life * 0.75 or self.last_rise < life * 0.6:
            return 0
        if self.falls <= 1:  # which is its release at the end
            (second, _), (first, interval) = self.steepest  # one jump is no growth
            return round(self.peak - (first - second) * interval)
        # An array that is copied as it grows is at times seen twice. Mann and Kendall's test finds
        # the trend beneath that, and the lower of its latest sizes is the true one.
        n = len(self.sizes)
        is_trend = self.trend > 3 * (n * (n - 1) * (2 * n + 5) / 18) ** 0.5
        return sorted(self.sizes[-5:])[1] if is_trend else 0


def _module(name: str) -> Any:
    """Imported once and for all, before a fork could find our thread holding an import's lock."""
    if name not in _modules:
        _modules[name] = __import__(name)
    return _modules[name]


def _is_library(file: str) -> bool:
    return file.startswith("<") or any(part in file for part in LIBRARIES)


def _place_of(frames: Sequence[tuple[str, int]]) -> tuple[str, int] | None:
    """The innermost line of the user's own, or else the innermost. An import is no leak."""
    for file, line in frames:
        if file.startswith(IMPORTER) or file == __file__:
            return None
        is_typed = file in ("<string>", "<stdin>") and file == frames[-1][0]
        if is_typed or not _is_library(file):
            return file, line
    return frames[0] if frames else None


def _is_importing(thread: int) -> bool:
    """Whether it is in the import of a library, or has yet to begin its program."""
    frame, files = sys._current_frames().get(thread), []
    while frame:
        files.append(frame.f_code.co_filename)
        frame = frame.f_back
    if not files or files[-1].startswith(IMPORTER):  # which is how sitecustomize is reached
        return True
    telling = [file for file in files if file.startswith(IMPORTER) or not _is_library(file)]
    return bool(telling) and telling[0].startswith(IMPORTER)


def _function_spans(file: str) -> list[tuple[int, int, str]]:
    """The first and last line of each function, with inner ones after their outer ones."""
    ast = _module("ast")
    try:
        with open(file, "rb") as source:
            tree = ast.parse(source.read())
    except (OSError, SyntaxError, ValueError):
        return [(0, sys.maxsize, "<unknown>")]
    return [
        (node.lineno, max(getattr(part, "lineno", 0) for part in ast.walk(node)), node.name)
        for node in ast.walk(tree)
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
    ]


class AllocationTracer:
    """Writes its findings after every look, since a process may end without a word."""

    def __init__(self, folder: str) -> None:
        _module("ast")
        self._encode = _module("json").JSONEncoder(ensure_ascii=False).encode
        self._path = os.path.join(folder, f"{os.getpid()}.allocations")
        self._lines: dict[tuple[str, int], Line] = {}
        self._spans: dict[str, list[tuple[int, int, str]]] = {}
        self._looked = 0.0
        self._written: str | None = None
        self._going, self._looking = _thread.allocate_lock(), _thread.allocate_lock()
        self._going.acquire()
        self._looking.acquire()
        self._has_started_tracing = False
        self._starter = _thread.get_ident()
        self.thread = 0

    def start(self) -> None:
        _thread.start_new_thread(self._follow, ())  # unseen by `threading`

    def finish(self) -> None:
        self._going.release()
        self._looking.acquire()
        self.abandon()

    def abandon(self) -> None:
        if self._has_started_tracing:
            _tracemalloc.stop()

    def _follow(self) -> None:
        try:
            self.thread = _thread.get_ident()
            self._write([])
            # Traced, the opening imports would take several times as long, and slow every look.
            looks_clear = 0
            while looks_clear < 2:  # one may fall between two of them
                if self._going.acquire(timeout=LEAST_PERIOD_S / 2):
                    return
                looks_clear = 0 if _is_importing(self._starter) else looks_clear + 1
            if not _tracemalloc.is_tracing():
                self._has_started_tracing = True
                _tracemalloc.start(FRAMES)
            began, period, is_last = monotonic(), LEAST_PERIOD_S, False
            while not is_last:
                is_last = self._going.acquire(timeout=period)
                now = monotonic() - began
                self._look(now)
                cost = monotonic() - began - now
                period = max(LEAST_PERIOD_S, now / 20, 3 * cost)
        finally:
            self._looking.release()

    def _look(self, now: float) -> None:
        # As take_snapshot() gives them, without the object for each that takes five times as long.
        by_frames: dict[int, int] = {}
        frames_by_id = {}
        for trace in _tracemalloc._get_traces():
            key = id(trace[2])
            if key in by_frames:
                by_frames[key] += trace[1]
            else:
                by_frames[key], frames_by_id[key] = trace[1], trace[2]
        sizes = dict.fromkeys(self._lines, 0)
        for key, size in by_frames.items():
            place = _place_of(frames_by_id[key])
            if place:
                sizes[place] = sizes.get(place, 0) + size
        for place, size in sizes.items():
            self._lines.setdefault(place, Line()).add(size, now, now - self._looked)
        self._looked = now
        growths = sorted(((line.growth(now), place) for place, line in self._lines.items()))
        self._write([row for row in growths[-MOST_LINES:] if row[0] >= LEAST_GROWTH_BYTES])

    def _function_at(self, file: str, line: int) -> str:
        if file not in self._spans:
            self._spans[file] = _function_spans(file)
        names = [name for first, last, name in self._spans[file] if first <= line <= last]
        return names[-1] if names else "<module>"

    def _write(self, growths: list[tuple[int, tuple[str, int]]]) -> None:
        rows = [
            {"name": self._function_at(file, line), "file": file, "line": line}
            for _, (file, line) in growths
        ]
        for row, (size, _) in zip(rows, growths):
            row.update(growth_bytes=size, pid=os.getpid())
        text = self._encode(rows)
        if text == self._written:
            return
        self._written = text
        try:
            with open(self._path + "~", "wb") as file:
                file.write(text.encode(errors="replace"))
            os.replace(self._path + "~", self._path)
        except OSError:  # the profile is over, and this process has outlived it
            pass


def _allow_reading(reader: int) -> None:
    """Under Yama, Linux lets only a process's ancestors read it, and any one that it names."""
    try:
        ctypes = _module("ctypes")
    except ImportError:
        return
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_ulong(reader), 0, 0, 0)


class Membership:
    """This process's part in a profile, which its forks take over."""

    def __init__(self) -> None:
        self.reader = 0
        self.folder = ""
        self.tracer: AllocationTracer | None = None
        self._replaced: dict[str, str | None] = {}
        os.register_at_fork(after_in_child=self._rejoin)
        atexit.register(self.leave)

    def join(self, reader: int, folder: str) -> None:
        """`reader` is a pid whose descendants sample us, and `folder` takes our allocations."""
        self.reader, self.folder = reader, folder
        if reader:
            _allow_reading(reader)
        if folder:
            self.tracer = AllocationTracer(folder)
            self.tracer.start()

    def join_with_children(self, reader: int, folder: str) -> None:
        """Any Python that this process starts from now on joins too, through sitecustomize.py."""
        self.leave()
        paths = [os.path.dirname(__file__), os.environ.get("PYTHONPATH", "")]
        path = os.pathsep.join(filter(None, paths))
        variables = {READER: str(reader), ALLOCATIONS: folder, "PYTHONPATH": path}
        self._replaced = {name: os.environ.get(name) for name in variables}
        os.environ.update(variables)
        self.join(reader, folder)

    def leave(self) -> None:
        if self.tracer:
            self.tracer.finish()
        for name, value in self._replaced.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})
        self.reader, self.folder, self.tracer, self._replaced = 0, "", None, {}

    def owns_this_thread(self) -> bool:
        return self.tracer is not None and self.tracer.thread == _thread.get_ident()

    def _rejoin(self) -> None:
        if self.tracer:
            self.tracer.abandon()  # its thread is not in this process, nor its past ours
        self.join(self.reader, self.folder)


membership = Membership()


def join_from_environment() -> None:
    membership.join(int(os.environ.get(READER, 0)), os.environ.get(ALLOCATIONS, ""))
