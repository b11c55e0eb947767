"""Times the user's own code, for the monitor, the report and comparisons."""

import bisect
import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable
from time import perf_counter_ns  # the real clock, which a script's `time` later ceases to tell
from typing import Any, ParamSpec, TypeVar, overload

MAX_TIMERS, LONGEST_NAME = 100, 100
BUCKETS_PER_E = 50  # so a percentile is right to 1%

P = ParamSpec("P")
R = TypeVar("R")


class Times:
    """A histogram, whose size does not grow with the number of calls."""

    def __init__(self) -> None:
        self.buckets: Counter[int] = Counter()
        self.total_ns = 0
        self.least_ns = math.inf
        self.most_ns = 0

    def add(self, ns: int) -> None:
        self.buckets[round(math.log(ns or 1) * BUCKETS_PER_E)] += 1
        self.total_ns += ns
        self.least_ns = min(self.least_ns, ns)
        self.most_ns = max(self.most_ns, ns)

    def summary(self) -> dict[str, float]:
        buckets, counts = zip(*sorted(self.buckets.items()), strict=True)
        ranks = list(itertools.accumulate(counts))
        figures = {"calls": ranks[-1], "total_s": self.total_ns / 1e9}
        figures |= {"min_us": self.least_ns / 1e3, "max_us": self.most_ns / 1e3}
        for percent in (50, 95, 99):
            bucket = buckets[bisect.bisect_left(ranks, ranks[-1] * percent / 100)]
            ns = min(max(round(math.exp(bucket / BUCKETS_PER_E)), self.least_ns), self.most_ns)
            figures[f"p{percent}_us"] = ns / 1e3
        return figures


class Timings:
    """Of all timers, from now until `close`."""

    def __init__(self) -> None:
        self._times: dict[str, Times] = {}
        _open.append(self)

    def close(self) -> None:
        _open.remove(self)

    def add(self, name: str, ns: int) -> None:
        if name not in self._times:
            if len(self._times) == MAX_TIMERS:
                raise ValueError(f"timer {name!r} is past the limit of {MAX_TIMERS} names")
            self._times[name] = Times()
        self._times[name].add(ns)

    def summaries(self) -> list[dict[str, Any]]:
        named = list(self._times.items())
        return [{"name": name} | times.summary() for name, times in named if times.buckets]


_open: list[Timings] = []


def _add(name: str, ns: int) -> None:
    for timings in _open:
        timings.add(name, ns)


class Timer:
    def __init__(self, name: str) -> None:
        if not 0 < len(name.encode()) <= LONGEST_NAME or not name.isprintable():
            raise ValueError(f"a timer's name is printable text of 1 to {LONGEST_NAME} bytes")
        self.name = name
        self._starts: list[int] = []

    def __enter__(self) -> None:
        self._starts.append(perf_counter_ns())

    def __exit__(self, *exception: object) -> None:
        _add(self.name, perf_counter_ns() - self._starts.pop())

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
            began = perf_counter_ns()
            try:
                return function(*args, **kwargs)
            finally:
                _add(self.name, perf_counter_ns() - began)

        return wrapper


@overload
def timed(what: str) -> Timer: ...
@overload
def timed(what: Callable[P, R]) -> Callable[P, R]: ...
def timed(what: str | Callable[P, R]) -> Timer | Callable[P, R]:
    """Times a function, as `@timed` or `@timed("name")`, or a block, as `with timed("name"):`."""
    if isinstance(what, str):
        return Timer(what)
    name = getattr(what, "__qualname__", type(what).__name__)
    return Timer(name.rpartition("<locals>.")[2])(what)
