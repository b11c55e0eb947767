"""Trains a follower with Stable-Baselines3's PPO, and scores it before and after."""

from typing import Any

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

import qfleet.gym


class Worlds(VecEnv):  # type: ignore[misc]
    """Stable-Baselines3 has its own kind of vector environment. This makes one of qfleet's."""

    def __init__(self, task: str, worlds: int) -> None:
        self.env = qfleet.gym.VectorEnv(task, worlds, autoreset_mode="SameStep")
        super().__init__(worlds, self.env.single_observation_space, self.env.single_action_space)

    def reset(self) -> Any:
        observations, _ = self.env.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: Any) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self.env.step(self.actions)
        infos: list[dict[str, Any]] = [{} for _ in rewards]
        for world in np.flatnonzero(terminated | truncated):
            infos[world]["terminal_observation"] = info["final_obs"][world]
            infos[world]["TimeLimit.truncated"] = not terminated[world]
        return observations, rewards, terminated | truncated, infos

    def close(self) -> None:
        self.env.close()

    def get_attr(self, name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.env, name) for _ in self._get_indices(indices)]

    def set_attr(self, name: str, value: Any, indices: Any = None) -> None:
        setattr(self.env, name, value)

    def env_method(self, name: str, *given: Any, indices: Any = None, **named: Any) -> list[Any]:
        return [getattr(self.env, name)(*given, **named)] * len(self._get_indices(indices))

    def env_is_wrapped(self, wrapper: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def score(model: PPO) -> float:
    """The mean return of 100 episodes that training does not see. The most is 600."""
    unseen = VecMonitor(Worlds("Follow", 100))
    unseen.seed(1_000_000)
    return float(evaluate_policy(model, unseen, 100)[0])


worlds = VecMonitor(Worlds("Follow", 128))
model = PPO("MlpPolicy", worlds, 1e-3, n_steps=64, batch_size=1024, gamma=0.97, seed=0)
print(f"Untrained: {score(model):.0f}")
model.learn(500_000)
print(f"Trained: {score(model):.0f}")
