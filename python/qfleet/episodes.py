"""A task's episodes in many worlds: all that the Gymnasium and PettingZoo environments share."""

import dataclasses
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from qfleet import arguments
from qfleet.library import InputError
from qfleet.simulation import Simulation
from qfleet.tasks import TASKS, Figure, Task

ORDERS = ("accel", "throttle", "steering")
LARGEST = np.finfo(np.float32).max


def task_from(task: str | Task, changes: dict[str, Any]) -> Task:
    """What a task draws is meant for its own scenario, so another has no draws unless given."""
    if not isinstance(task, Task) and task not in TASKS:
        raise InputError(f"task must be a Task or one of {list(TASKS)}, not {task!r}")
    unless_given: dict[str, Any] = {"randomize": None} if "scenario" in changes else {}
    own = task if isinstance(task, Task) else TASKS[task]
    return dataclasses.replace(own, **(unless_given | changes))


class Episodes:
    """Every array is of [world, driven car], and then the axes of an observation or an action."""

    def __init__(self, task: str | Task, worlds: int, **changes: Any) -> None:
        if changes.pop("render_mode", None):
            raise TypeError("render_mode must be None, since these environments draw nothing")
        options = {k: changes.pop(k) for k in ("threads", "backend", "device") if k in changes}
        self.task = own = task_from(task, changes)
        if not own.actions or not set(own.actions) <= set(ORDERS):
            raise InputError(f"actions must be a dict with keys from {ORDERS}, not {own.actions}")
        arguments.whole(own.ticks, "ticks", 1, 10**6)
        settings = {**own.settings, "worlds": worlds}
        self.simulation = Simulation(own.scenario, settings, cars=own.cars, **options)
        self.shape = (worlds, len(self.simulation.cars))
        self.action_space = Box(-1, 1, (len(own.actions),), np.float32)
        self.observation_space = Box(-LARGEST, LARGEST, self.observe().shape[2:], np.float32)

    def reset(self, rng: np.random.Generator, worlds: ArrayLike | None = None) -> None:
        """With new seeds and draws. A key that the user has set is not drawn."""
        chosen = arguments.chosen_worlds(worlds, self.shape[0])
        if not len(chosen):
            return
        seeds = rng.integers(2**53, size=len(chosen))
        task = self.task
        drawn = task.randomize(self.simulation, rng, len(chosen)) if task.randomize else {}
        free = {key: value for key, value in drawn.items() if not _is_set(key, task.settings)}
        self.simulation.reset(chosen, seed=seeds, settings=free)

    def act(self, actions: NDArray[np.float64]) -> None:
        scales = self.task.actions.items()
        clipped = np.clip(actions, -1, 1)
        orders = {name: scale * clipped[..., i] for i, (name, scale) in enumerate(scales)}
        self.simulation.step(self.task.ticks, **orders)

    def checked(self, actions: ArrayLike, name: str, shape: tuple[int, ...]) -> NDArray[np.float64]:
        """`shape` is that of the environment's actions, but for the axis of one action."""
        array, wanted = arguments.finite(actions, name), (*shape, len(self.task.actions))
        if array.shape != wanted:
            raise InputError(f"{name} must have the shape {wanted}, not {array.shape}")
        return array

    def observe(self) -> NDArray[np.float32]:
        """An infinite observation by name becomes the largest that the space holds."""
        made = self.task.observation
        if callable(made):
            return self._figure(made, "observation", True).astype(np.float32, copy=False)
        names = [made] if isinstance(made, str) else made
        parts = [self.simulation.observe(name).reshape(*self.shape, -1) for name in names]
        return np.clip(np.concatenate(parts, axis=-1), -LARGEST, LARGEST).astype(np.float32)

    def rewards(self) -> NDArray[np.float64]:
        return arguments.finite(self._figure(self.task.reward, "reward"), "reward")

    def terminations(self) -> NDArray[np.bool_]:
        return self._figure(self.task.terminated, "terminated").astype(bool)

    def truncations(self) -> NDArray[np.bool_]:
        """For each world."""
        return self.simulation.world_ticks >= self.simulation.ticks

    def _figure(self, figure: Figure, name: str, has_axes: bool = False) -> NDArray[Any]:
        array = np.array(figure(self.simulation))
        if array.shape[:2] != self.shape or (array.ndim > 2 and not has_axes):
            raise InputError(
                f"{name} must give an array of [world, driven car{', ...' * has_axes}], "
                f"which is {self.shape}, not {array.shape}"
            )
        return array[..., None] if has_axes and array.ndim == 2 else array


def _is_set(key: str, settings: Any) -> bool:
    """Whether settings, dotted or nested, have this key or another that it would replace."""
    rivals = {"leader.speed": "leader.profile"}
    if key in rivals and _is_set(rivals[key], settings):
        return True
    return any(
        key == given or (key.startswith(f"{given}.") and _is_set(key[len(f"{given}.") :], value))
        for given, value in (settings.items() if isinstance(settings, dict) else ())
    )
