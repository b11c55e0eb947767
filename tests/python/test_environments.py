"""The Gymnasium and PettingZoo environments."""

import re
import sys

import gymnasium
import numpy as np
import pytest
from conftest import ROOT, SANITIZED, only_with_all, output_of
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.utils.conversions import parallel_to_aec

import qfleet.gym as environments
from qfleet.pettingzoo import parallel_env
from qfleet.tasks import TASKS, crashed

pytestmark = [
    pytest.mark.skipif(SANITIZED, reason="Python is not built with ASan"),
    pytest.mark.usefixtures("in_the_tests_folder"),
]
each_task = pytest.mark.parametrize("task", TASKS)


@each_task
@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes(task):
    check_env(gymnasium.make(f"qfleet/{task}-v0").unwrapped)


@pytest.mark.parametrize(("task", "agents"), [("Follow", 4), ("Junction", 5), ("Race", 3)])
@pytest.mark.filterwarnings("error")
def test_pettingzoos_checkers_pass(task, agents):
    assert len(parallel_env(task).possible_agents) == agents
    parallel_api_test(parallel_env(task, settings={"duration": 8}))
    parallel_seed_test(lambda: parallel_env(task), 20)
    api_test(parallel_to_aec(parallel_env(task)), 30)


def first_episodes(task, policy, worlds=64):
    """Gives their mean return, and the share that ended in a crash."""
    env = gymnasium.make_vec(f"qfleet/{task}-v0", worlds)
    observations, _ = env.reset(seed=1)
    returns, crashes, is_live = np.zeros(worlds), np.zeros(worlds, bool), np.ones(worlds, bool)
    while is_live.any():
        observations, rewards, terminated, truncated, _ = env.step(policy(observations, env))
        assert observations in env.observation_space
        returns += rewards * is_live
        crashes |= is_live & crashed(env.simulation)[:, 0]
        is_live &= ~(terminated | truncated)
    return returns.mean(), crashes.mean()


def keep_the_gap(seen, env):
    return seen[:, :1] + 2 * seen[:, 2:3]


def wait_for_a_clear_road(seen, env):
    heard, ahead, left, _, sideways = np.moveaxis(seen[:, 3:].reshape(-1, 4, 5), 2, 0)
    is_coming = (heard > 0) & (ahead > 0) & ((left * sideways < -0.05) | (abs(left) < 0.2))
    waits = is_coming.any(axis=1) & (env.simulation.observe("s")[:, 0] < 1.3)
    return 2 * (np.where(waits, 0, 0.8)[:, None] - seen[:, :1])


def steer_for_the_open(seen, env):
    angles = env.simulation.scan_angles()
    weights = seen[:, 2:] ** 2 * (abs(angles) < 1.3)
    return np.stack([3 - 10 * seen[:, 0], weights @ angles / weights.sum(axis=1) / 0.4], axis=1)


@pytest.mark.parametrize(
    ("task", "policy"),
    [("Follow", keep_the_gap), ("Junction", wait_for_a_clear_road), ("Race", steer_for_the_open)],
)
def test_a_policy_that_uses_its_observations_beats_one_that_drives_blindly(task, policy):
    blind, blind_crashes = first_episodes(task, lambda _, env: np.full(env.action_space.shape, 0.5))
    careful, crashes = first_episodes(task, policy)
    assert careful > blind + 1 and crashes < 0.05 and blind_crashes > 0.2


@pytest.mark.parametrize("mode", list(gymnasium.vector.AutoresetMode))
def test_worlds_start_again_as_in_gymnasiums_own_vector_environment(mode):
    """With nothing random, the two must agree to the bit."""
    plain = {"v2v.loss": 0, "sensors": None, "duration": 2, "leader.speed": 0.1}
    options = {"settings": plain, "randomize": None}
    ours = gymnasium.make_vec("qfleet/Follow-v0", 5, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec("qfleet/Follow-v0", 5, "sync", {"autoreset_mode": mode}, **options)
    np.testing.assert_array_equal(ours.reset(seed=1)[0], theirs.reset(seed=1)[0])
    ends = np.zeros(2)
    for _ in range(100):
        actions = np.linspace(-0.1, 1, 5)[:, None]
        (*found, info), (*expected, their_info) = ours.step(actions), theirs.step(actions)
        for one, other in zip(found, expected, strict=True):
            np.testing.assert_array_equal(one, other)
        np.testing.assert_equal(
            list(info.get("final_obs", [])), list(their_info.get("final_obs", []))
        )
        ends += found[2].sum(), found[3].sum()
        if mode.name == "DISABLED" and (mask := found[2] | found[3]).any():
            first = [env.reset(options={"reset_mask": mask})[0] for env in (ours, theirs)]
            np.testing.assert_array_equal(*first)
    assert ends.all()


def test_observation_and_reward_can_be_replaced_and_a_setting_is_not_drawn_over():
    env = gymnasium.make_vec(
        "qfleet/Follow-v0",
        3,
        observation=["speed", "predecessor.speed"],
        reward=lambda sim: sim.state("speed")[:, :1],
        settings={"leader": {"speed": 0.5, "sine": None}, "cars.1.initial_gap": 1},
        terminated=crashed,
        ticks=200,
    )
    env.reset(seed=0)
    env.step(np.zeros((3, 1)))
    observations, rewards, *_ = env.step(np.zeros((3, 1)))
    assert observations == pytest.approx(np.tile([0, 0.5], (3, 1)), abs=1e-3)
    assert rewards == pytest.approx([200 * 0.5] * 3, abs=0.2)


def test_a_setting_of_the_fleet_is_not_drawn_over_for_single_cars():
    env = environments.Env("Junction", settings={"fleet.max_speed": 0.2})
    env.reset()
    assert env.simulation.observe("wanted_speed", [1, 2, 3, 4]) == pytest.approx(0.2)


def test_mistakes_are_named():
    env = environments.VectorEnv("Follow", 3, reward=lambda sim: np.zeros(2))
    env.reset()
    mistakes = {
        r"actions must have the shape \(3, 1\)": lambda: env.step(np.zeros((2, 1))),
        r"actions\[1, 0\] is nan": lambda: env.step([[0], [np.nan], [0]]),
        r"reward must give an array of \[world, driven car\]": lambda: env.step(np.zeros((3, 1))),
        "task must be": lambda: environments.Env("Fly"),
        "rewards": lambda: environments.Env("Race", rewards=None),
        "observation.* is nan": lambda: environments.Env(
            "Junction", observation=lambda sim: sim.state("gap")[:, :1]
        ),
        "settings cannot have 'seed'": lambda: environments.Env("Race", settings={"seed": 1}),
        "cars must be one car": lambda: environments.Env("Junction", cars=[0, 1]),
        "actions must be a dict for": lambda: parallel_env().step({"car_9": [0]}),
    }
    for words, mistake in mistakes.items():
        with pytest.raises((TypeError, ValueError), match=words):
            mistake()


@only_with_all
def test_the_tuned_follower_beats_the_default_gains_and_is_plotted(qfleet):
    output = output_of(qfleet.spawn([sys.executable, ROOT / "python/examples/tune_follower.py"]))
    default, tuned, share = map(float, re.findall(r"\d+\.\d+", output)[2:])
    assert tuned < 0.8 * default and share > 90
    assert (qfleet.folder / "tuned.png").stat().st_size > 10000
