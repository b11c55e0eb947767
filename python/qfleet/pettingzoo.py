"""A PettingZoo parallel environment, in which each car of a fleet is an agent."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pettingzoo
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from qfleet.episodes import Episodes, task_from
from qfleet.library import InputError
from qfleet.simulation import Simulation
from qfleet.tasks import TASKS, Task

Observations = dict[str, NDArray[np.float32]]
Infos = dict[str, dict[str, Any]]

FLEET_SIZES = {"follow": 5, "time-trial": 3}  # of the tasks' own scenarios, which have one agent


class ParallelEnv(pettingzoo.ParallelEnv):  # type: ignore[misc]
    """Its arguments are as for `qfleet.gym.Env`. By default `cars` are all from the task's on."""

    metadata = {"name": "qfleet_v0", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(self, task: str | Task = "Follow", **changes: Any) -> None:
        if isinstance(task, str) and task in TASKS:
            changes = _for_a_fleet(TASKS[task], changes)
        self._episodes = Episodes(task, 1, **changes)
        self._rng = np.random.default_rng()
        self.simulation = self._episodes.simulation
        self.possible_agents = [f"car_{car}" for car in self.simulation.cars]
        self.agents: list[str] = []
        self.observation_spaces = self._for_each(self._episodes.observation_space)
        self.action_spaces = self._for_each(self._episodes.action_space)

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Box:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: object = None) -> tuple[Observations, Infos]:
        self._rng = self._rng if seed is None else np.random.default_rng(seed)
        self._episodes.reset(self._rng)
        self.agents = list(self.possible_agents)
        return self._by_agent(self._episodes.observe()[0]), {agent: {} for agent in self.agents}

    def step(
        self, actions: Mapping[str, ArrayLike]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """A car whose episode is over brakes to a stop, and stays in the others' way."""
        own, live = self._episodes, set(self.agents)
        if not live <= set(actions) <= set(self.possible_agents):
            raise InputError(f"actions must be a dict for {self.agents}, not {list(actions)}")
        brake = np.array([-float(name == "accel") for name in own.task.actions])
        rows = [
            own.checked(actions[agent], f"actions[{agent!r}]", ()) if agent in live else brake
            for agent in self.possible_agents
        ]
        earned, ended = own.step(np.array([rows]), [row is brake for row in rows])
        terminations = self._by_agent(ended[0].tolist())
        truncations = dict.fromkeys(self.agents, own.truncations().item())
        observations = self._by_agent(own.observe()[0])
        rewards = self._by_agent(earned[0].tolist())
        infos: Infos = {agent: {} for agent in self.agents}
        self.agents = [one for one in self.agents if not (terminations[one] or truncations[one])]
        return observations, rewards, terminations, truncations, infos

    def close(self) -> None:
        self.simulation.close()

    def _for_each(self, space: Box) -> dict[str, Box]:
        return {agent: Box(space.low, space.high) for agent in self.possible_agents}

    def _by_agent(self, values: Any) -> dict[str, Any]:
        every = dict(zip(self.possible_agents, values, strict=True))
        return {agent: every[agent] for agent in self.agents}


def _for_a_fleet(task: Task, changes: dict[str, Any]) -> dict[str, Any]:
    own = task_from(task, {k: v for k, v in changes.items() if k in ("scenario", "settings")})
    size = None if "scenario" in changes else FLEET_SIZES.get(str(task.scenario))
    settings = {**({"fleet.vehicles": size} if size else {}), **own.settings}
    with Simulation(own.scenario, {**settings, "worlds": 1}) as one:
        return {"cars": range(task.cars[0], one.vehicles), **changes, "settings": settings}


parallel_env = ParallelEnv
