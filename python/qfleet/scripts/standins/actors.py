"""QLabs' actors: scenery, which is only remembered, and shapes and walls, which are solid."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from qfleet.scripts.channel import Triple
from qfleet.scripts.session import session
from qfleet.scripts.standins.qcar import number
from qfleet.scripts.standins.quanser import check_is_public, refuse
from qfleet.scripts.world import Actor

Vector = Sequence[float]

ORIGIN, UNIT = (0, 0, 0), (1, 1, 1)
TAKEN = 2  # what spawn_id answers if its number is
LOOKS = (  # calls that change nothing that a car could sense
    "possess",
    "set_camera_",
    "set_color",
    "set_enable_dynamics",
    "set_image_capture_",
    "set_led_",
    "set_material_",
    "set_outdoor_",
    "set_physics_",
    "set_points",
    "set_state",
    "set_time_of_day",
    "set_title_",
    "set_weather_",
)


def triple(name: str, values: Vector) -> Triple:
    numbers = [number(value) for value in values]
    if len(numbers) < 3 or not all(map(math.isfinite, numbers)):
        raise ValueError(f"{name} must be three finite numbers, not {values!r}")
    return numbers[0], numbers[1], numbers[2]


def radians(rotation: Vector) -> Vector:
    return [math.radians(angle) for angle in triple("rotation", rotation)]


class Constants(type):
    """A name such as COLOR_RED only chooses how something looks."""

    def __getattr__(cls, name: str) -> int:
        if name.isupper():
            return 0
        raise AttributeError(name)


class QLabsActor(metaclass=Constants):
    def __init__(self, qlabs: object = None, verbose: bool = False) -> None:
        self.actorNumber: int | None = None
        self._rank = 0

    def spawn_id(
        self,
        actorNumber: int,
        location: Vector = ORIGIN,
        rotation: Vector = ORIGIN,
        scale: Vector = UNIT,
        configuration: int = 0,
        waitForConfirmation: bool = True,
    ) -> int:
        place = triple("location", location), triple("rotation", rotation), triple("scale", scale)
        shape = self._shape(configuration)
        if shape and min(place[2][:2]) <= 0:
            raise ValueError(f"the scale of a {self._kind} must be above 0, not {scale!r}")
        actor = Actor(session.part.number, self._kind, int(actorNumber), shape, *place, self._rank)
        if (given := session.ask("world.spawn", actor)) is None:
            return TAKEN
        self.actorNumber = given
        return 0

    def spawn_id_degrees(
        self,
        actorNumber: int,
        location: Vector = ORIGIN,
        rotation: Vector = ORIGIN,
        *rest: Any,
        **options: Any,
    ) -> int:
        return self.spawn_id(actorNumber, location, radians(rotation), *rest, **options)

    def spawn(self, *arguments: Any, **options: Any) -> tuple[int, int | None]:
        return self.spawn_id(-1, *arguments, **options), self.actorNumber

    def spawn_degrees(self, *arguments: Any, **options: Any) -> tuple[int, int | None]:
        return self.spawn_id_degrees(-1, *arguments, **options), self.actorNumber

    def destroy(self) -> int:
        if self.actorNumber is None:
            return -1
        destroyed, self.actorNumber = self.actorNumber, None
        return int(session.ask("world.destroy", session.part.number, self._kind, destroyed))

    def destroy_all_actors_of_class(self) -> int:
        return int(session.ask("world.destroy", session.part.number, self._kind, None))

    def ping(self) -> bool:
        return self._find()[0] is not None

    def get_world_transform(self) -> tuple[bool, list[float], list[float], list[float]]:
        actor = self._find()[0]
        if actor is None:
            return False, [0, 0, 0], [0, 0, 0], [0, 0, 0]
        return True, list(actor.location), list(actor.rotation), list(actor.scale)

    def get_world_transform_degrees(self) -> tuple[bool, list[float], list[float], list[float]]:
        is_found, location, rotation, scale = self.get_world_transform()
        return is_found, location, [math.degrees(angle) for angle in rotation], scale

    def set_transform(
        self,
        location: Vector,
        rotation: Vector,
        scale: Vector | None = None,
        waitForConfirmation: bool = True,
    ) -> bool:
        if actor := self._find()[0]:
            moved = actor._replace(
                location=triple("location", location),
                rotation=triple("rotation", rotation),
                scale=actor.scale if scale is None else triple("scale", scale),
            )
            session.ask("world.move", actor, moved)
        return actor is not None

    def set_transform_degrees(
        self, location: Vector, rotation: Vector, *rest: Any, **options: Any
    ) -> bool:
        return self.set_transform(location, radians(rotation), *rest, **options)

    def __getattr__(self, name: str) -> int | Callable[..., bool]:
        check_is_public(name)
        if name.isupper():
            return 0
        return lambda *_, **__: name.startswith(LOOKS) or refuse(f"{self._kind}.{name}")

    @property
    def _kind(self) -> str:
        """The name of Quanser's class, from which a script's own may be derived."""
        return next(c.__name__ for c in type(self).__mro__ if c.__module__.startswith("qfleet."))

    def _shape(self, configuration: int) -> str:
        return ""

    def _find(self) -> tuple[Actor | None, int | None]:
        found = session.ask("world.find", session.part.number, self._kind, self.actorNumber or 0)
        return (None, None) if self.actorNumber is None else (found[0], found[1])


class QLabsWalls(QLabsActor):
    def _shape(self, configuration: int) -> str:
        return "wall"


class QLabsBasicShape(QLabsActor):
    SHAPE_CUBE, SHAPE_CYLINDER, SHAPE_SPHERE, SHAPE_CONE = range(4)

    def spawn_id_box_walls_from_end_points(
        self,
        actorNumber: int,
        startLocation: Vector,
        endLocation: Vector,
        height: float,
        thickness: float,
        color: Vector = UNIT,
        waitForConfirmation: bool = True,
    ) -> bool:
        start, end = triple("startLocation", startLocation), triple("endLocation", endLocation)
        x, y, z = ((a + b) / 2 for a, b in zip(start, end, strict=True))
        heading = math.atan2(end[1] - start[1], end[0] - start[0])
        size = math.dist(start[:2], end[:2]), thickness, height
        return self.spawn_id(actorNumber, (x, y, z + height / 2), (0, 0, heading), size) == 0

    def _shape(self, configuration: int) -> str:
        return "box" if configuration == self.SHAPE_CUBE else "round"
