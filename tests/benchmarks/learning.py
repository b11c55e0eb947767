"""Measures qfleet.Simulation and the Gymnasium environments beside their peers, in turns.

Needs Debian's `sumo`, and from PyPI `highway-env`, `vmas` and `pyzmq`. It takes about five minutes,
and exits 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import highway_env  # noqa: F401
import numpy as np
import sumo
import torch
import vmas
from speed import ROOT, in_turns, judge, missed

sys.path.insert(0, str(ROOT / "python"))
import qfleet.gym

WORLDS, SECONDS = 4096, 3
# Each task's nearest in highway-env, and its cars in road_traffic, VMAS's only scenario with cars,
# which needs at least two.
PEERS = {
    "Follow": ("highway-fast-v0", {"lanes_count": 1, "vehicles_count": 1}, 2),
    "Junction": ("intersection-v2", {"initial_vehicle_count": 4}, 5),
    "Race": ("racetrack-v1", {"other_vehicles": 0}, 2),
}


def rate(step, each):
    """Of something of which one call of `step` does `each`."""
    began, calls = time.monotonic(), 0
    while (passed := time.monotonic() - began) < SECONDS:
        step()
        calls += 1
    return calls * each / passed


def policy_rate(scenario):
    with qfleet.Simulation(scenario, {"worlds": WORLDS}, cars=[1]) as sim:

        def step():
            error = sim.observe("gap") - 0.3 - 0.7 * sim.observe("speed")
            sim.step(accel=0.5 * error + sim.observe("gap_rate"))

        steps = round(sim.config["control_rate"] * sim.dt)
        return rate(step, WORLDS * sim.vehicles * steps)


def simulation(rounds):
    with tempfile.TemporaryDirectory() as folder:
        sumo.prepare(Path(folder))
        rates = in_turns(
            rounds,
            sumo=lambda: sumo.rate(folder),
            studio=lambda: policy_rate("studio"),
            bench=lambda: policy_rate("bench-10k"),
        )
    for name in ("studio", "bench"):
        print(f"       {name}: {rates[name] / rates['sumo']:.0f} x SUMO")
    least = min(20e6, 30 * rates["sumo"])
    judge("studio, in million vehicle-steps a second", rates["studio"] / 1e6, least / 1e6)


def random_qfleet(task):
    """Past the first episodes, so that worlds are at different ticks, and are being reset."""
    env, rng = gymnasium.make_vec(f"qfleet/{task}-v0", WORLDS), np.random.default_rng(0)
    env.reset(seed=0)

    def step():
        env.step(rng.uniform(-1, 1, env.action_space.shape))

    for _ in range(400):
        step()
    return lambda: rate(step, WORLDS)


def random_highway(name, config):
    """One step of physics for each action, which is its fastest."""
    env = gymnasium.make(name, config=config | {"simulation_frequency": 20, "policy_frequency": 20})
    env.reset(seed=0)

    def step():
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()

    return lambda: rate(step, 1)


def random_vmas(name, **options):
    """No world is reset."""
    env = vmas.make_env(name, WORLDS, seed=0, **options)

    def step():
        with torch.no_grad():
            env.step([env.get_random_action(agent) for agent in env.agents])

    return lambda: rate(step, WORLDS)


def environments(rounds):
    for task, (name, config, cars) in PEERS.items():
        print(f"{task}, in environment steps a second")
        rates = in_turns(
            rounds,
            qfleet=random_qfleet(task),
            highway=random_highway(name, config),
            vmas=random_vmas("road_traffic", n_agents=cars, n_nearing_agents_observed=cars - 1),
            discs=random_vmas("navigation", n_agents=2, n_lidar_rays=32),
        )
        judge(f"{task} over {name}", rates["qfleet"] / rates["highway"], 1000)
        judge(f"{task} over VMAS's road_traffic", rates["qfleet"] / rates["vmas"], 10)
        print(f"       over VMAS's two discs with lidars: {rates['qfleet'] / rates['discs']:.2g}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (simulation, environments)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](options.rounds)
    sys.exit(bool(missed))
