"""`quanser.*`, the drivers. Any name can be imported, but only `Timeout` can be used."""

import functools
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NoReturn

from qfleet.scripts.channel import NS_PER_S
from qfleet.scripts.session import session


def refuse(name: str) -> NoReturn:
    raise NotImplementedError(f"qfleet does not simulate {name}")


def check_is_public(name: str) -> None:
    """Python and its tools look for names such as `__file__`, and must not find them."""
    if name.startswith("_"):
        raise AttributeError(name)


class Unsimulated(type):
    """Its classes cannot be made. Their members, such as an enumeration's, are more of the same."""

    def __call__(cls, *arguments: object, **options: object) -> NoReturn:
        refuse(cls.__name__)

    def __getattr__(cls, name: str) -> type:
        check_is_public(name)
        return unsimulated(f"{cls.__name__}.{name}")


@functools.cache
def unsimulated(name: str) -> type:
    return Unsimulated(name, (), {})


@functools.cache
def _error(name: str) -> type:
    return type(name, (Exception,), {})


@dataclass(order=True, init=False)
class Timeout:
    """A span or a point of simulated time, on which `pal.utilities.timing` waits."""

    ns: int

    def __init__(self, seconds: float = 0, nanoseconds: int = 0, is_absolute: bool = False) -> None:
        self.ns = round(seconds * NS_PER_S) + nanoseconds

    @staticmethod
    def get_timeout(seconds: float) -> "Timeout":
        return Timeout(seconds)

    @staticmethod
    def get_current_time() -> "Timeout":
        return Timeout(0, session.clock_ns(session.poll()))

    def get_milliseconds(self) -> int:
        return self.ns // 1_000_000

    def is_expired(self) -> bool:
        return session.clock_ns(session.poll()) >= self.ns

    def __add__(self, other: "Timeout") -> "Timeout":
        return Timeout(0, self.ns + other.ns)

    def __sub__(self, other: "Timeout") -> "Timeout":
        return Timeout(0, self.ns - other.ns)


def fill(module: ModuleType) -> None:
    def member(name: str) -> Any:
        check_is_public(name)
        return _error(name) if name.endswith("Error") else unsimulated(f"{module.__name__}.{name}")

    vars(module).update(Timeout=Timeout, __getattr__=member)
