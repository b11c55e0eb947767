"""Tunes the gains of Ploeg's controller by the cross-entropy method, and plots the result.

Each world tries one pair of gains on one episode. It needs matplotlib, and writes tuned.png.
"""

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

import qfleet
from qfleet.tasks import follow_draw

Array = NDArray[np.float64]
CANDIDATES, EPISODES, GENERATIONS = 64, 32, 8
DEFAULT_GAINS = np.array([0.2, 0.7])
EFFORT = 0.01  # an acceleration of 1 m/s2 costs as much as a gap error of 0.1 m


def drive(sim: qfleet.Simulation, gains: Array, first_seed: int) -> tuple[Array, Array]:
    """Each row of `gains` meets the same episodes. Gives their costs, and the first's errors."""
    episodes = sim.worlds // len(gains)
    leaders = follow_draw(sim, np.random.default_rng(first_seed), episodes)
    settings = {key: np.tile(values, len(gains)) for key, values in leaders.items()}
    settings["followers.gains.kp"], settings["followers.gains.kd"] = gains.repeat(episodes, 0).T
    sim.reset(seed=first_seed + np.arange(sim.worlds) % episodes, numbers=0, settings=settings)
    costs, errors = np.zeros(sim.worlds), []
    while not sim.done:
        sim.step(4)
        error = sim.state("gap_error")[:, 1]
        costs += error**2 + EFFORT * sim.state("command")[:, 1] ** 2
        errors.append(error[::episodes])
    return costs.reshape(len(gains), episodes) / len(errors), np.array(errors)


def tune(sim: qfleet.Simulation) -> Array:
    rng, mean, spread = np.random.default_rng(0), np.log(DEFAULT_GAINS), np.ones(2)
    for generation in range(GENERATIONS):
        tried = rng.normal(mean, spread, (CANDIDATES, 2))
        costs, _ = drive(sim, np.exp(tried), first_seed=generation * EPISODES)
        best = tried[np.argsort(costs.mean(axis=1))[: CANDIDATES // 4]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.1
    return np.asarray(np.exp(mean))


with qfleet.Simulation("follow", {"worlds": CANDIDATES * EPISODES}) as sim:
    tuned = tune(sim)
    costs, errors = drive(sim, np.array([DEFAULT_GAINS, tuned]), first_seed=1_000_000)

print(f"Tuned gains: kp {tuned[0]:.2f}, kd {tuned[1]:.2f}")
print(f"Mean cost on {costs.shape[1]} unseen seeds:", end=" ")
print(f"{costs[0].mean():.6f} by default, and {costs[1].mean():.6f} when tuned.")
print(f"The tuned gains are better on {(costs[1] < costs[0]).mean():.1%} of them.")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
left.plot(4 * sim.dt * np.arange(1, len(errors) + 1), errors, label=["default", "tuned"])
left.set(title="One unseen episode", xlabel="time (s)", ylabel="gap error (m)")
left.legend()
right.loglog(*costs, ".", markersize=3)
right.axline((1e-3, 1e-3), (1e-2, 1e-2), color="grey")
right.set(title="Cost of each unseen episode", xlabel="default gains", ylabel="tuned gains")
figure.savefig("tuned.png")
