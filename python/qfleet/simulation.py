"""Many worlds of a scenario, stepped inside this process."""

import contextlib
import copy
import ctypes
import difflib
import json
import math
import os
import threading
import time
from collections.abc import Iterable, Iterator
from ctypes import byref
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qfleet import arguments, library
from qfleet.command import PathLike, Settings, note
from qfleet.library import InputError, c_text, c_texts, call

MOST_TICKS = 2**31 - 2
MOST_NOTES = 100
CALL_S = 0.05  # Python sees Ctrl-C only between two calls of the library

Cars = Iterable[int] | int | None


class Simulation:
    """The cars of a scenario, with the same bits as in `qfleet run`. SI units; left is positive.

    `settings` are as for --set. `cars` are made external, and are driven by `step`; by default
    those are the cars that the scenario makes external. `backend` is "auto", "native" or "opencl",
    `device` an index from `qfleet doctor`, and `threads` by default one for each core.
    """

    def __init__(
        self,
        scenario: PathLike,
        settings: Settings | None = None,
        *,
        cars: Cars = None,
        threads: int | None = None,
        backend: str = "auto",
        device: int | None = None,
    ) -> None:
        if not isinstance(scenario, str | os.PathLike):
            raise TypeError(f"scenario must be a path or a name, not {type(scenario).__name__}")
        options = _options(threads, backend, device)
        chosen = None if cars is None else _listed(cars, 2**31 - 1).tolist()
        texts = arguments.settings_for({} if settings is None else settings)
        texts += [f"cars.{car}.controller=external" for car in chosen or []]
        self._lock = threading.RLock()
        self._noted: set[str] = set()
        handles = library.Handles()
        lib, model = handles.library, handles.model
        name = c_text(os.fsdecode(scenario), "scenario")
        call("model_load", name, c_texts(texts, "settings"), byref(model))
        self.cars = _driven(handles, chosen)
        """Those that `step` drives, in the order of the arrays."""
        self.worlds: int = lib.qfleet_model_worlds(model)
        self.vehicles: int = lib.qfleet_model_vehicles(model)
        """In each world."""
        self.dt: float = lib.qfleet_model_tick_s(model)
        """The length of a tick."""
        self.ticks: int = lib.qfleet_model_ticks(model)
        """In the scenario's duration."""
        self.config: dict[str, Any] = json.loads(lib.qfleet_model_config(model))
        """Every effective value of the scenario."""
        call("simulation_create", model, byref(options), byref(handles.simulation))
        self._handles: library.Handles | None = handles
        self._cars = np.array(self.cars, np.int32)
        self._shape = (self.worlds, self.vehicles)  # safe from changes to those two
        self._source = (
            os.path.abspath(scenario) if os.path.isfile(scenario) else scenario,
            copy.deepcopy(dict(settings or {})),
            dict(threads=threads, backend=backend, device=device),
        )
        self._note(library.listed(lib.qfleet_model_note, model))

    def step(
        self,
        ticks: int = 1,
        *,
        accel: ArrayLike | None = None,
        throttle: ArrayLike | None = None,
        steering: ArrayLike | None = None,
    ) -> None:
        """Gives the driven cars their orders, each as [world, driven car], and steps every world.

        An order holds until the next. With `accel` or `throttle` alone, the cars steer themselves.
        """
        left = arguments.whole(ticks, "ticks", 0, MOST_TICKS)
        if accel is not None and throttle is not None:
            raise InputError("give either accel or throttle, not both")
        given = [
            ("accel", library.ACCEL, accel),
            ("throttle", library.THROTTLE, throttle),
            ("steering", library.STEERING, steering),
        ]
        orders = [
            (name, kind, arguments.orders(values, name, self._shape[0], len(self._cars)))
            for name, kind, values in given
            if values is not None
        ]
        cars = (self._cars.ctypes.data, len(self._cars))
        with self._use() as own:
            for name, kind, values in orders:
                call("order_cars", own.simulation, *cars, kind, values.ctypes.data, blame=name)
            if orders and steering is None:
                call("order_cars", own.simulation, *cars, library.ROUTE, None)
            call("step", own.simulation, min(left, 1), blame="ticks")
        left, count = max(left - 1, 0), 2
        while left:
            count = min(count, left)
            began = time.monotonic()
            with self._use() as own:
                call("step", own.simulation, count, blame="ticks")
            left -= count
            count *= 2 if time.monotonic() - began < CALL_S else 1

    def observe(self, name: str, cars: Cars = None) -> NDArray[np.float64]:
        """What a controller may see, as [world, car], or for the inbox [world, car, link].

        `cars` are by default the driven ones, and may be any.
        """
        text, chosen, width = c_text(name, "name"), self._chosen(cars), ctypes.c_int32()
        with self._use() as own:
            request = (own.simulation, text, chosen.ctypes.data, len(chosen))
            try:
                call("observation_width", *request, byref(width))
            except InputError:
                names = library.listed(own.library.qfleet_observation_name)
                near = difflib.get_close_matches(name, names, 3) or names
                raise InputError(f"name: no car observes {name!r}; try {', '.join(near)}") from None
            values = np.empty((self._shape[0], len(chosen), width.value))
            call("observe", *request, values.ctypes.data)
        return values if name.startswith("inbox.") else values[..., 0]

    def state(self, name: str) -> NDArray[np.float64]:
        """A column of the recording, as [world, car]. It is NaN where a car has no such figure."""
        values, found = np.empty(self._shape), ctypes.c_void_p()
        with self._use() as own:
            call("state", own.simulation, c_text(name, "name"), byref(found), blame="name")
            ctypes.memmove(values.ctypes.data, found, values.nbytes)
        return values

    def scan(self, cars: Cars = None) -> NDArray[np.float32]:
        """The newest scans, as [world, car, beam], by default of the driven cars."""
        chosen = self._chosen(cars)
        with self._use() as own:
            beams = own.library.qfleet_model_lidar(own.model, chosen[0]).beams
            found = np.empty((self._shape[0], len(chosen), beams), np.float32)
            request = (own.simulation, chosen.ctypes.data, len(chosen), beams)
            call("scan", *request, found.ctypes.data, blame="cars")
        return found

    def scan_angles(self, cars: Cars = None) -> NDArray[np.float64]:
        """Of the beams of the first of those cars, from ahead."""
        with self._use() as own:
            lidar = own.library.qfleet_model_lidar(own.model, self._chosen(cars)[0])
        if not lidar.beams:
            raise InputError("cars: the first has no lidar; give it sensors.lidar")
        return np.linspace(-lidar.fov / 2, lidar.fov / 2, lidar.beams, False, dtype=np.float64)

    def reset(
        self,
        worlds: ArrayLike | None = None,
        *,
        seed: ArrayLike | None = None,
        settings: Settings | None = None,
        numbers: ArrayLike | None = None,
    ) -> None:
        """Starts worlds again: those of some indices or of a mask, or by default all.

        Each then drives as the world of its number does in `qfleet run` with that seed and those
        settings. Among all three, a NumPy array has an entry for each world that is reset.
        """
        chosen = arguments.chosen_worlds(worlds, self._shape[0]).astype(np.int32)
        count = len(chosen)
        episodes = library.Episodes(count, chosen.ctypes.data)
        if seed is not None:
            seeds = arguments.wholes(seed, "seed", 2**53 - 1, count)
            episodes.seeds = seeds.ctypes.data
        if numbers is not None:
            renumbered = arguments.wholes(numbers, "numbers", 2**32 - 1, count).astype(np.uint32)
            episodes.numbers = renumbered.ctypes.data
        if settings is not None and (texts := arguments.settings_for(settings, count)):
            episodes.settings = c_texts(texts, "settings")
            episodes.setting_count = len(texts) // count
        with self._use() as own:
            call("reset_as", own.simulation, byref(episodes), blame="settings")
            self._note(library.listed(own.library.qfleet_reset_note, own.simulation))

    def save(self) -> bytes:
        """All the state, for `restore` under the same build of qfleet."""
        found, size = ctypes.c_void_p(), ctypes.c_size_t()
        with self._use() as own:
            try:
                call("save", own.simulation, byref(found), byref(size))
                return (ctypes.c_char * size.value).from_address(found.value or 0).raw
            finally:
                own.library.qfleet_bytes_free(found)

    def restore(self, saved: bytes) -> None:
        """From any simulation of the same scenario and settings."""
        if not isinstance(saved, bytes | bytearray | memoryview):
            raise TypeError(f"saved must be bytes from save(), not {type(saved).__name__}")
        data = bytes(saved)
        with self._use() as own:
            call("restore", own.simulation, data, len(data), blame="saved")

    @property
    def tick(self) -> int:
        """Since the start, or since all the worlds were reset at once."""
        with self._use() as own:
            return int(own.library.qfleet_tick(own.simulation))

    @property
    def time(self) -> float:
        return round(self.tick * self.dt, 9)

    @property
    def done(self) -> bool:
        """Whether the scenario's duration is over. Nothing stops you from stepping further."""
        return self.tick >= self.ticks

    @property
    def world_ticks(self) -> NDArray[np.int32]:
        """For each world, since it was last reset."""
        ticks = np.empty(self._shape[0], np.int32)
        with self._use() as own:
            own.library.qfleet_world_ticks(own.simulation, ticks.ctypes.data)
        return ticks

    @property
    def collisions(self) -> NDArray[np.uint32]:
        """How many contacts each car has had, with walls too, as [world, car]."""
        counts = np.empty(self._shape, np.uint32)
        with self._use() as own:
            call("touches", own.simulation, counts.ctypes.data)
        return counts

    @property
    def contacts(self) -> list[dict[str, Any]]:
        """The earliest 100, each with `t_s`, `world`, `vehicle`, `other` and `kind`."""
        found, count = ctypes.POINTER(library.Contact)(), ctypes.c_size_t()
        with self._use() as own:
            call("contacts", own.simulation, byref(found), byref(count))
            return [_described(found[i]) for i in range(count.value)]

    @property
    def fingerprint(self) -> str:
        found = ctypes.c_uint64()
        with self._use() as own:
            call("fingerprint", own.simulation, byref(found))
        return f"{found.value:016x}"

    @property
    def metrics(self) -> dict[str, float | None]:
        """The report's exact metrics, over all the worlds since each was last reset."""
        metrics, value = {}, ctypes.c_double()
        with self._use() as own:
            for name in library.listed(own.library.qfleet_metric_name):
                call("metric", own.simulation, name.encode(), byref(value))
                number = int(value.value) if value.value.is_integer() else value.value
                metrics[name] = None if math.isnan(number) else number
        return metrics

    def close(self) -> None:
        """Frees its memory and its threads, as its being dropped does."""
        self._handles = None

    def __enter__(self) -> "Simulation":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (*self._source, self.cars, self.save())

    @contextlib.contextmanager
    def _use(self) -> Iterator[library.Handles]:
        with self._lock:
            if not (handles := self._handles):
                raise InputError("this simulation is closed")
            yield handles

    def _chosen(self, cars: Cars) -> NDArray[np.int32]:
        chosen = self._cars if cars is None else _listed(cars, self._shape[1] - 1)
        if not len(chosen):
            raise InputError("cars is empty: give cars=[...] to the simulation or to this call")
        return chosen

    def _note(self, notes: list[str]) -> None:
        for text in notes:
            if text not in self._noted and len(self._noted) < MOST_NOTES:
                self._noted.add(text)
                note(text)


def _options(threads: int | None, backend: str, device: int | None) -> library.Options:
    if not isinstance(backend, str) or backend not in library.BACKENDS:
        raise InputError(f"backend must be one of {library.BACKENDS}, not {backend!r}")
    cores = min(len(os.sched_getaffinity(0)), 1024)
    return library.Options(
        library.BACKENDS.index(backend),
        cores if threads is None else arguments.whole(threads, "threads", 1, 1024),
        device is not None,
        0 if device is None else arguments.whole(device, "device", 0, 1000),
    )


def _listed(cars: Iterable[int] | int, most: int) -> NDArray[np.int32]:
    is_lazy = isinstance(cars, Iterator)
    return arguments.wholes(list(cars) if is_lazy else cars, "cars", most).astype(np.int32)  # type: ignore[arg-type]


def _driven(handles: library.Handles, chosen: list[int] | None) -> tuple[int, ...]:
    found = ctypes.POINTER(ctypes.c_int32)()
    count = handles.library.qfleet_model_externals(handles.model, byref(found))
    externals = found[:count] if count else []
    if chosen is not None and sorted(chosen) != externals:
        raise InputError(f"cars must have each external car once, {externals}, not {chosen}")
    return tuple(externals if chosen is None else chosen)


def _described(contact: library.Contact) -> dict[str, Any]:
    is_wall = contact.other < 0
    return {
        "t_s": contact.time_s,
        "world": contact.world,
        "vehicle": contact.vehicle,
        "other": None if is_wall else contact.other,
        "kind": "wall" if is_wall else "crossing" if contact.at_crossing else "ahead",
    }


def _rebuilt(
    scenario: PathLike, settings: Settings, options: dict[str, Any], cars: Cars, saved: bytes
) -> Simulation:
    simulation = Simulation(scenario, settings, cars=cars, **options)
    simulation.restore(saved)
    return simulation
