"""`qvl`, the library of QLabs: which module holds which class."""

from types import ModuleType
from typing import Any

from qfleet.scripts.standins.actors import QLabsActor, QLabsBasicShape, QLabsWalls
from qfleet.scripts.standins.car_actors import (
    MultiAgent,
    QLabsQCar,
    QLabsQCar2,
    QuanserInteractiveLabs,
    readRobots,
)
from qfleet.scripts.standins.quanser import check_is_public, unsimulated


class QLabsRealTime:
    """QLabs runs each car's model as a program. Here the run does that."""

    def start_real_time_model(self, modelName: str, *arguments: Any, **options: Any) -> str:
        return ""

    terminate_real_time_model = start_real_time_model

    def terminate_all_real_time_models(self, *arguments: Any, **options: Any) -> str:
        return ""


SCENERY = {
    "crosswalk": "QLabsCrosswalk",
    "environment_outdoors": "QLabsEnvironmentOutdoors",
    "free_camera": "QLabsFreeCamera",
    "qcar_flooring": "QLabsQCarFlooring",
    "reference_frame": "QLabsReferenceFrame",
    "roundabout_sign": "QLabsRoundaboutSign",
    "spline_line": "QLabsSplineLine",
    "stop_sign": "QLabsStopSign",
    "system": "QLabsSystem",
    "traffic_cone": "QLabsTrafficCone",
    "traffic_light": "QLabsTrafficLight",
    "yield_sign": "QLabsYieldSign",
}
MODULES: dict[str, list[Any]] = {
    "actor": [QLabsActor],
    "basic_shape": [QLabsBasicShape],
    "multi_agent": [MultiAgent, readRobots],
    "qcar": [QLabsQCar],
    "qcar2": [QLabsQCar2],
    "qlabs": [QuanserInteractiveLabs],
    "real_time": [QLabsRealTime],
    "walls": [QLabsWalls],
    **{
        module: [type(name, (QLabsActor,), {"__module__": __name__})]
        for module, name in SCENERY.items()
    },
}


def fill(module: ModuleType) -> None:
    """Any other class can be imported, and refuses to be made."""

    def other(name: str) -> type:
        check_is_public(name)
        return unsimulated(f"{module.__name__}.{name}")

    if name := module.__name__.partition(".")[2]:
        vars(module).update({member.__name__: member for member in MODULES.get(name, [])})
        vars(module)["__getattr__"] = other
