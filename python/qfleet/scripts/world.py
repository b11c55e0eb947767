"""The actors that scripts have spawned, and what they come to in metres.

Files are written as if each had QLabs to itself, so each has its own actor numbers, and can destroy
only its own actors. All share those of the set-up file.
"""

import math
from typing import Any, NamedTuple

from qfleet.scripts.channel import SETUP, Triple

WALL_SIZE = (0.05, 1.0, 0.2)  # of a QLabsWalls at scale 1, which lies along y
FLOOR_M, HEADROOM_M = 0.01, 0.25  # a car passes over or under a shape beyond these


class Actor(NamedTuple):
    """In QLabs' units."""

    owner: int
    kind: str  # its class, within which its number is unique
    number: int
    shape: str  # "car", "box", "round" or "wall"; or "" for scenery
    location: Triple
    rotation: Triple
    scale: Triple
    rank: int = 0  # cars are seated by rank, and then by number


def metres_per_unit(car: Actor | None) -> float:
    return 0.1 / (car.scale[0] if car else 1)


class World:
    def __init__(self, scripts: int) -> None:
        self._scripts = scripts
        self._actors: list[Actor] = []
        self._disowned: set[tuple[int, Actor]] = set()  # of the set-up's, by a script
        self.is_fixed = False
        """Once the run has started."""

    def spawn(self, actor: Actor) -> int | None:
        """Returns its number, or None if that is taken. -1 asks for any."""
        if self.is_fixed and actor.shape:
            raise NotImplementedError(
                f"qfleet cannot spawn a {actor.kind} during the run; do so before the first read"
            )
        if actor.number < 0:
            taken = {other.number for other in self._actors if other.kind == actor.kind}
            actor = actor._replace(number=min(set(range(len(taken) + 1)) - taken))
        elif self._seen(actor.owner, actor.kind, actor.number):
            return None
        self._actors.append(actor)
        return actor.number

    def move(self, actor: Actor, moved: Actor) -> None:
        if self.is_fixed and actor.shape:
            raise NotImplementedError(
                f"qfleet cannot move a {actor.kind} during the run; do so before the first read"
            )
        self._actors[self._actors.index(actor)] = moved

    def destroy(self, owner: int, kind: str | None, number: int | None) -> int:
        """Those of any kind or number, for None. In a run, what is solid stays."""
        destroyed = self._seen(owner, kind, number)
        for actor in destroyed:
            if self.is_fixed and actor.shape:
                continue
            if actor.owner == owner:
                self._actors.remove(actor)
            else:
                self._disowned.add((owner, actor))
        return len(destroyed)

    def find(self, owner: int, kind: str, number: int) -> tuple[Actor | None, int | None]:
        """The actor that a script means, and its seat if it is a car."""
        named = [actor for actor in self._actors if (actor.kind, actor.number) == (kind, number)]
        others = [actor for actor in named if actor.owner not in (owner, SETUP)]
        actor = next(iter(self._seen(owner, kind, number) + others), None)
        return actor, next((seat for seat, car in self.seats().items() if car == actor), None)

    def seats(self) -> dict[int, Actor]:
        """The nth script's first car has seat n, unless the set-up has put one there."""
        seats = dict(enumerate(self._cars_of(SETUP)))
        spare = []
        for script in range(self._scripts):
            if not (cars := self._cars_of(script)):
                continue
            for seat, car in list(seats.items()):
                if (script, car) in self._disowned and (seat == script or seat >= self._scripts):
                    del seats[seat]
            spare += cars[seats.setdefault(script, cars[0]) is cars[0] :]
        for car in spare:
            seats[min(set(range(len(seats) + 1)) - set(seats))] = car
        return seats

    def poses(self) -> dict[int, Triple]:
        return {
            seat: (*self._place(car), math.remainder(car.rotation[2], math.tau))
            for seat, car in self.seats().items()
        }

    def obstacles(self) -> dict[str, Any]:
        """As a scenario has them."""
        found: dict[str, list[list[float]]] = {"boxes": [], "circles": []}
        for actor in self._actors:
            sizes = WALL_SIZE if actor.shape == "wall" else (1, 1, 1)
            unit_m = self._unit_m(actor)
            length, width, height = (
                abs(a * b) * unit_m for a, b in zip(sizes, actor.scale, strict=True)
            )
            bottom = actor.location[2] * unit_m - (0 if actor.shape == "wall" else height / 2)
            if actor.shape in ("", "car") or not FLOOR_M - height < bottom < HEADROOM_M:
                continue
            if actor.shape == "round":
                key, row = "circles", [*self._place(actor), max(length, width) / 2]
            else:
                heading = math.remainder(actor.rotation[2], math.tau)
                key, row = "boxes", [*self._place(actor), length, width, heading]
            if row not in found[key]:  # as when two scripts import one set-up
                found[key].append(row)
        return found

    def _seen(self, owner: int, kind: str | None, number: int | None) -> list[Actor]:
        return [
            actor
            for actor in self._actors
            if kind in (None, actor.kind)
            and number in (None, actor.number)
            and actor.owner in (owner, SETUP)
            and (owner, actor) not in self._disowned
        ]

    def _cars_of(self, owner: int) -> list[Actor]:
        cars = [actor for actor in self._actors if (actor.owner, actor.shape) == (owner, "car")]
        return sorted(cars, key=lambda car: (car.rank, car.number))

    def _unit_m(self, actor: Actor) -> float:
        """The cars' scale says how large the world is."""
        if actor.shape == "car":
            return metres_per_unit(actor)
        cars = self._cars_of(actor.owner) or [car for car in self._actors if car.shape == "car"]
        return metres_per_unit(cars[0] if cars else None)

    def _place(self, actor: Actor) -> tuple[float, float]:
        unit_m = self._unit_m(actor)
        return actor.location[0] * unit_m, actor.location[1] * unit_m
