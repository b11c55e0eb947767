"""libqfleet through ctypes, which releases the GIL in every call. qfleet.h describes it."""

import ctypes
import functools
import itertools
import os
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int32, c_size_t, c_void_p
from typing import Any

from qfleet import installation
from qfleet.command import RunError

BACKENDS = ("auto", "native", "opencl")
ACCEL, THROTTLE, STEERING, ROUTE = range(4)
BAD_INPUT = 65


class InputError(RunError, ValueError):
    """A scenario, a setting or an argument was refused, and nothing has changed."""


class Error(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", ctypes.c_char * 1024))


class Options(ctypes.Structure):
    _fields_ = (("backend", c_int), ("threads", c_int), ("has_device", c_bool), ("device", c_int))


class Lidar(ctypes.Structure):
    _fields_ = (("beams", c_int32), ("fov", c_double), ("range", c_double))


class Episodes(ctypes.Structure):
    _fields_ = (
        ("count", c_size_t),
        ("worlds", c_void_p),
        ("numbers", c_void_p),
        ("seeds", c_void_p),
        ("settings", POINTER(c_char_p)),
        ("setting_count", c_size_t),
    )


class Contact(ctypes.Structure):
    _fields_ = (
        ("time_s", c_double),
        ("world", c_int32),
        ("vehicle", c_int32),
        ("other", c_int32),
        ("at_crossing", c_bool),
    )


_P = c_void_p
# Those that can fail, by their arguments before the error.
_FALLIBLE: dict[str, list[Any]] = {
    "model_load": [c_char_p, _P, _P],
    "simulation_create": [_P, _P, _P],
    "step": [_P, c_int32],
    "reset_as": [_P, _P],
    "state": [_P, c_char_p, _P],
    "observation_width": [_P, c_char_p, _P, c_size_t, _P],
    "observe": [_P, c_char_p, _P, c_size_t, _P],
    "scan": [_P, _P, c_size_t, c_int32, _P],
    "order_cars": [_P, _P, c_size_t, c_int, _P],
    "fingerprint": [_P, _P],
    "metric": [_P, c_char_p, _P],
    "touches": [_P, _P],
    "contacts": [_P, _P, _P],
    "save": [_P, _P, _P],
    "restore": [_P, c_char_p, c_size_t],
}
# The rest, by their result and their arguments.
_INFALLIBLE: dict[str, list[Any]] = {
    "model_free": [None, _P],
    "model_worlds": [c_int32, _P],
    "model_vehicles": [c_int32, _P],
    "model_ticks": [c_int32, _P],
    "model_tick_s": [c_double, _P],
    "model_config": [c_char_p, _P],
    "model_externals": [c_size_t, _P, _P],
    "model_lidar": [Lidar, _P, c_int32],
    "model_note": [c_char_p, _P, c_size_t],
    "simulation_free": [None, _P],
    "tick": [c_int32, _P],
    "world_ticks": [None, _P, _P],
    "reset_note": [c_char_p, _P, c_size_t],
    "observation_name": [c_char_p, c_size_t],
    "metric_name": [c_char_p, c_size_t],
    "bytes_free": [None, _P],
}


@functools.cache
def load() -> ctypes.CDLL:
    path = installation.library()
    if not path:
        raise RunError(f"cannot find qfleet's library; {installation.advice()}")
    signatures = {name: [c_bool, *kinds, _P] for name, kinds in _FALLIBLE.items()} | _INFALLIBLE
    try:
        library = ctypes.CDLL(os.fspath(path))
        for name, (result, *arguments) in signatures.items():
            function = getattr(library, f"qfleet_{name}")
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as error:
        raise RunError(f"{path} does not suit this package: {error}") from error
    return library


def call(name: str, *arguments: object, blame: str = "") -> None:
    """Calls one that can fail. `blame` is the Python argument that a refusal concerns."""
    error = Error()
    if getattr(load(), f"qfleet_{name}")(*arguments, ctypes.byref(error)):
        return
    message = error.message.decode(errors="replace")
    if error.status == BAD_INPUT:
        raise InputError(f"{blame}: {message}" if blame else message)
    raise RunError(message)


def listed(function: Callable[..., bytes | None], *arguments: object) -> list[str]:
    """From one that takes an index last, and gives NULL after the end."""
    texts = itertools.takewhile(bool, (function(*arguments, i) for i in itertools.count()))
    return [text.decode(errors="replace") for text in texts if text]


def c_text(text: str, argument: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{argument} must be text, not {type(text).__name__}")
    if "\0" in text:
        raise InputError(f"{argument} has a NUL character in {text!r}")
    return os.fsencode(text)


def c_texts(texts: Sequence[str], argument: str) -> ctypes.Array[c_char_p]:
    """With a NULL after them."""
    return (c_char_p * (len(texts) + 1))(*[c_text(text, argument) for text in texts])


class Handles:
    """A model and its simulation. They are freed with the last reference, and so never in use."""

    def __init__(self) -> None:
        self.library = load()
        self.model, self.simulation = c_void_p(), c_void_p()

    def __del__(self) -> None:
        if hasattr(self, "simulation"):
            self.library.qfleet_simulation_free(self.simulation)
            self.library.qfleet_model_free(self.model)
