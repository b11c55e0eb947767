"""What agents are to learn. The Gymnasium and PettingZoo environments are made from these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qfleet.command import PathLike, Settings
from qfleet.simulation import Simulation

Figure = Callable[[Simulation], ArrayLike]
"""It gives an array of [world, driven car]; an observation may have further axes."""
Draw = Callable[[Simulation, np.random.Generator, int], Settings]
"""It gives the settings of so many new episodes, as `Simulation.reset` takes them."""


def crashed(sim: Simulation) -> NDArray[np.bool_]:
    """Whether each driven car has touched a car or a wall."""
    return sim.collisions[:, sim.cars] > 0


@dataclass(frozen=True)
class Task:
    scenario: PathLike
    cars: Sequence[int]
    """Those that agents drive."""
    actions: Mapping[str, float]
    """For each number of an action: the order, and its value for an action of 1."""
    observation: Figure | Sequence[str]
    """Or else names for `Simulation.observe`."""
    reward: Figure
    terminated: Figure = crashed
    randomize: Draw | None = None
    settings: Settings = field(default_factory=dict)
    ticks: int = 1
    """For which an action holds. Their rewards are summed."""


def _stacked(*columns: ArrayLike) -> NDArray[np.float32]:
    return np.stack(columns, axis=-1, dtype=np.float32)


def _gap_error(sim: Simulation) -> NDArray[np.float64]:
    """The true one. With no car ahead it is 0."""
    return np.nan_to_num(sim.state("gap_error")[:, sim.cars])


def follow_observation(sim: Simulation) -> NDArray[np.float32]:
    speed = sim.observe("speed")
    error = sim.observe("gap") - sim.observe("standstill") - sim.observe("headway") * speed
    names = ["gap_rate", "accel", "predecessor.command", "predecessor.age", "predecessor.fresh"]
    return _stacked(np.minimum(error, 10), speed, *map(sim.observe, names))


def follow_reward(sim: Simulation) -> NDArray[np.float64]:
    effort = 0.1 * sim.observe("last_command") ** 2
    return np.maximum(1 / (1 + np.abs(_gap_error(sim)) / 0.1) - effort, 0.0)


def follow_terminated(sim: Simulation) -> NDArray[np.bool_]:
    return crashed(sim) | (_gap_error(sim) > 2)


def follow_draw(sim: Simulation, rng: np.random.Generator, count: int) -> Settings:
    return {
        "leader.speed": rng.uniform(0.4, 0.8, count),
        "leader.sine.amplitude": rng.uniform(0.1, 0.35, count),
        "leader.sine.period": rng.uniform(4, 12, count),
    }


def junction_observation(sim: Simulation, nearest: int = 4) -> NDArray[np.float32]:
    """Its speed and distance to the line; and of the nearest cars that it hears, in its own frame,
    a 1, the position and the velocity."""
    x, y, heading = (sim.observe(name)[..., None] for name in ("x", "y", "heading"))
    fresh, speed = sim.observe("inbox.fresh"), sim.observe("inbox.speed")
    east, north = sim.observe("inbox.x") - x, sim.observe("inbox.y") - y
    cos, sin = np.cos(heading), np.sin(heading)
    turn = (sim.observe("inbox.heading") - heading).astype(np.float32)
    ahead, left = east * cos + north * sin, north * cos - east * sin
    others = _stacked(fresh, ahead, left, speed * np.cos(turn), speed * np.sin(turn))
    others *= others[..., :1]
    order = np.argsort(np.where(fresh, east**2 + north**2, np.inf), kind="stable")[..., :nearest]
    seen = np.zeros((*order.shape[:2], nearest, 5), np.float32)
    seen[:, :, : order.shape[2]] = np.take_along_axis(others, order[..., None], axis=2)
    own = _stacked(
        sim.observe("speed"),
        np.minimum(sim.observe("junction.distance"), 5),
        np.minimum(sim.observe("gap"), 5),
    )
    return np.concatenate([own, seen.reshape(*order.shape[:2], -1)], axis=-1)


def _arrived(sim: Simulation) -> NDArray[np.bool_]:
    return (sim.observe("on_road") < 1) & (sim.observe("s") > 0)


def junction_reward(sim: Simulation) -> NDArray[np.float64]:
    progress = (sim.observe("speed") - 0.1) * sim.dt
    return np.where(crashed(sim), -5, np.where(_arrived(sim), 5, progress))


def junction_terminated(sim: Simulation) -> NDArray[np.bool_]:
    return crashed(sim) | _arrived(sim)


def junction_draw(sim: Simulation, rng: np.random.Generator, count: int) -> Settings:
    others = [car for car in range(sim.vehicles) if car not in sim.cars]
    return {f"cars.{car}.max_speed": rng.uniform(0.3, 0.8, count) for car in others}


def race_observation(sim: Simulation) -> NDArray[np.float32]:
    own = _stacked(sim.observe("speed") / 10, sim.observe("steering"))
    return np.concatenate([own, np.minimum(sim.scan(), 10) / np.float32(10)], axis=-1)


def race_reward(sim: Simulation) -> NDArray[np.float64]:
    """About the metres gained along the circuit."""
    progress = sim.observe("speed") * np.cos(sim.observe("heading_error")) * sim.dt
    return np.where(crashed(sim), -5, progress)


def race_draw(sim: Simulation, rng: np.random.Generator, count: int) -> Settings:
    return {"fleet.tyres.friction": rng.uniform(0.8, 1.2, count)}


TASKS = {
    "Follow": Task(
        "follow",
        [1],
        {"accel": 1.5},
        follow_observation,
        follow_reward,
        follow_terminated,
        follow_draw,
    ),
    "Junction": Task(
        "crossing",
        [0],
        {"accel": 1.5},
        junction_observation,
        junction_reward,
        junction_terminated,
        junction_draw,
    ),
    "Race": Task(
        "time-trial",
        [0],
        {"accel": 5, "steering": 0.4},
        race_observation,
        race_reward,
        randomize=race_draw,
    ),
}
