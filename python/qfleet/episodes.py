"""A task's episodes in many worlds: all that the Gymnasium and PettingZoo environments share."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from qfleet import arguments
from qfleet.library import InputError
from qfleet.simulation import Simulation
from qfleet.tasks import TASKS, Figure, Task

LARGEST = np.finfo(np.float32).max


def task_from(task: str | Task, changes: dict[str, Any]) -> Task:
    """What a task draws is meant for its own scenario, so another has no draws unless given."""
    if not isinstance(task, Task) and task not in TASKS:
        raise InputError(f"task must be a Task or one of {list(TASKS)}, not {task!r}")
    fields = [field.name for field in dataclasses.fields(Task)]
    if unknown := [name for name in changes if name not in fields]:
        raise TypeError(f"there is no argument {unknown[0]!r}; a task has {', '.join(fields)}")
    unless_given: dict[str, Any] = {"randomize": None} if "scenario" in changes else {}
    own = dataclasses.replace(
        task if isinstance(task, Task) else TASKS[task], **(unless_given | changes)
    )
    return _checked(own if own.settings else dataclasses.replace(own, settings={}))


def _checked(task: Task) -> Task:
    for name in ("reward", "terminated"):
        if not callable(getattr(task, name)):
            raise TypeError(f"{name} must be a function of the simulation")
    if not task.observation:
        raise InputError("observation must be a function of the simulation, or some names")
    orders = set(task.actions)
    if not orders or not any(orders <= {drive, "steering"} for drive in ("accel", "throttle")):
        raise InputError(f"actions must have steering, or accel or throttle, not {task.actions}")
    for key, argument in [("seed", "the seed of reset"), ("worlds", "num_envs")]:
        if key in task.settings:
            raise InputError(f"settings cannot have {key!r}; use {argument}")
    arguments.whole(task.ticks, "ticks", 1, 10**6)
    return task


class Episodes:
    """Every array is of [world, driven car], and then the axes of an observation or an action."""

    def __init__(self, task: str | Task, worlds: int, **changes: Any) -> None:
        if changes.pop("render_mode", None):
            raise TypeError("render_mode must be None, since these environments draw nothing")
        options = {k: changes.pop(k) for k in ("threads", "backend", "device") if k in changes}
        self.task = own = task_from(task, changes)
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
        free = {key: value for key, value in drawn.items() if not _is_decided(key, task.settings)}
        self.simulation.reset(chosen, seed=seeds, settings=free)

    def step(
        self, actions: NDArray[np.float64], are_over: ArrayLike = False
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Gives the rewards, summed over the ticks up to each car's termination, and those."""
        scales = self.task.actions.items()
        clipped = np.clip(actions, -1, 1)
        orders = {name: scale * clipped[..., i] for i, (name, scale) in enumerate(scales)}
        rewards, terminations = np.zeros(self.shape), np.full(self.shape, are_over, bool)
        for tick in range(self.task.ticks):
            self.simulation.step(1, **({} if tick else orders))
            reward = np.where(terminations, 0, self._figure(self.task.reward, "reward"))
            rewards += arguments.finite(reward, "reward")
            terminations |= self._figure(self.task.terminated, "terminated").astype(bool)
        return rewards, terminations

    def checked(self, actions: ArrayLike, name: str, shape: tuple[int, ...]) -> NDArray[np.float64]:
        """`shape` is that of the environment's actions, but for the axis of one action."""
        array, wanted = arguments.finite(actions, name), (*shape, len(self.task.actions))
        if array.shape != wanted:
            raise InputError(f"{name} must have the shape {wanted}, not {array.shape}")
        return array

    def observe(self) -> NDArray[np.float32]:
        """Infinity becomes the largest number that the space holds."""
        made = self.task.observation
        if callable(made):
            seen = self._figure(made, "observation", True)
        else:
            names = [made] if isinstance(made, str) else made
            parts = [self.simulation.observe(name).reshape(*self.shape, -1) for name in names]
            seen = np.concatenate(parts, axis=-1)
        if np.isnan(seen).any():
            raise InputError(f"observation{np.argwhere(np.isnan(seen))[0].tolist()} is nan")
        return np.asarray(np.clip(seen, -LARGEST, LARGEST), np.float32)

    def truncations(self) -> NDArray[np.bool_]:
        """For each world."""
        return self.simulation.world_ticks >= self.simulation.ticks

    def _figure(self, figure: Figure, name: str, has_axes: bool = False) -> NDArray[Any]:
        array = np.asarray(figure(self.simulation))
        if array.shape[:2] != self.shape or (array.ndim > 2 and not has_axes):
            raise InputError(
                f"{name} must give an array of [world, driven car{', ...' * has_axes}], "
                f"which is {self.shape}, not {array.shape}"
            )
        return array[..., None] if has_axes and array.ndim == 2 else array


def _is_decided(key: str, settings: Any) -> bool:
    """Whether settings have this key, or another that it would overrule."""
    fleets = re.sub(r"^cars\.\d+\.", "fleet.", key)
    rival = "leader.profile" if key.startswith("leader.") else fleets
    return _is_set(key, settings) or _is_set(rival, settings)


def _is_set(key: str, settings: Any) -> bool:
    """They may be dotted or nested. None for a section decides all its keys."""
    return not isinstance(settings, Mapping) or any(
        key == given or (key.startswith(f"{given}.") and _is_set(key[len(f"{given}.") :], value))
        for given, value in settings.items()
    )
