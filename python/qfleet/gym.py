"""Gymnasium environments. Importing this registers qfleet/Follow-v0, Junction-v0 and Race-v0.

Further arguments of an environment replace the fields of its `Task`, or are a `Simulation`'s
`threads`, `backend` and `device`.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from qfleet.episodes import Episodes
from qfleet.library import InputError
from qfleet.tasks import TASKS, Task

Observation = NDArray[np.float32]
Info = dict[str, Any]


def _for_one_agent(task: str | Task, worlds: int, changes: dict[str, Any]) -> Episodes:
    episodes = Episodes(task, worlds, **changes)
    if episodes.shape[1] != 1:
        raise InputError("cars must be one car; for several, use qfleet.pettingzoo")
    return episodes


class Env(gymnasium.Env[Observation, Any]):
    """One world."""

    def __init__(self, task: str | Task, **changes: Any) -> None:
        self._episodes = _for_one_agent(task, 1, changes)
        self.simulation = self._episodes.simulation
        self.observation_space = self._episodes.observation_space
        self.action_space = self._episodes.action_space

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        self._episodes.reset(self.np_random)
        return self._episodes.observe()[0, 0], {}

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, Info]:
        own = self._episodes
        reward, terminated = own.step(own.checked(action, "action", ())[None, None])
        return own.observe()[0, 0], reward.item(), terminated.item(), own.truncations().item(), {}

    def close(self) -> None:
        self.simulation.close()


class VectorEnv(gymnasium.vector.VectorEnv[Observation, Any, Any]):
    """Many worlds of one simulation, each of which starts again as its episode ends."""

    def __init__(
        self,
        task: str | Task,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **changes: Any,
    ) -> None:
        self._mode = AutoresetMode(autoreset_mode)
        self._episodes = _for_one_agent(task, num_envs, changes)
        self._is_over = np.zeros(num_envs, bool)
        self.simulation = self._episodes.simulation
        self.metadata = {"autoreset_mode": self._mode}
        self.num_envs = num_envs
        self.single_observation_space = self._episodes.observation_space
        self.single_action_space = self._episodes.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        """Of all the worlds, or those of `options["reset_mask"]`."""
        super().reset(seed=seed)
        mask = (options or {}).get("reset_mask")
        self._episodes.reset(self.np_random, mask)
        self._is_over[... if mask is None else mask] = False
        return self._episodes.observe()[:, 0], {}

    def step(self, actions: ArrayLike) -> tuple[Observation, Any, Any, Any, Info]:
        own, was_over = self._episodes, self._is_over
        checked = own.checked(actions, "actions", (self.num_envs,))
        rewards, ended = own.step(checked[:, None], was_over[:, None])
        own.reset(self.np_random, was_over)
        observations, info = own.observe()[:, 0], {}
        terminations, truncations = ended[:, 0] & ~was_over, own.truncations()
        is_over = terminations | truncations
        if self._mode == AutoresetMode.NEXT_STEP:
            self._is_over = is_over
        elif self._mode == AutoresetMode.SAME_STEP and is_over.any():
            final = np.full(self.num_envs, None, object)
            for world in np.flatnonzero(is_over):
                final[world] = observations[world]
            info = dict(final_obs=final, _final_obs=is_over, final_info={}, _final_info=is_over)
            own.reset(self.np_random, is_over)
            observations = own.observe()[:, 0]
        return observations, rewards[:, 0], terminations, truncations, info

    def close_extras(self, **options: Any) -> None:
        self.simulation.close()


for _name in TASKS:
    gymnasium.register(
        f"qfleet/{_name}-v0",
        entry_point="qfleet.gym:Env",
        vector_entry_point="qfleet.gym:VectorEnv",
        kwargs={"task": _name},
    )
