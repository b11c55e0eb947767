"""Makes the stand-ins importable, in this process alone, and adapts libraries as they load."""

import importlib.machinery
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from qfleet.scripts import windows
from qfleet.scripts.standins import qcar, quanser, qvl

HOW_TO_GET_QUANSERS = (
    "Quanser's libraries are not on PYTHONPATH. Get them with 'git clone "
    "https://github.com/quanser/Quanser_Academic_Resources', and then "
    "'export PYTHONPATH=$PWD/Quanser_Academic_Resources/0_libraries/python'"
)


class Filler:
    """The loader of a module that a function fills, after its own loader if it has one."""

    def __init__(self, fill: Callable[[ModuleType], None], loader: Any = None) -> None:
        self._fill, self._loader = fill, loader

    def create_module(self, spec: ModuleSpec) -> Any:
        return self._loader and self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        if self._loader:
            self._loader.exec_module(module)
        self._fill(sys.modules.get(module.__name__, module))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)


def _made_by(name: str, fill: Callable[[ModuleType], None]) -> ModuleSpec:
    loader: Any = Filler(fill)
    return ModuleSpec(name, loader, origin="qfleet", is_package=True)


class StandIns:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> Any:
        if name == "pal.products.qcar":
            return _made_by(name, qcar.fill)
        if fill := {"qvl": qvl.fill, "quanser": quanser.fill}.get(name.partition(".")[0]):
            return _made_by(name, fill)
        if name in windows.ADAPTERS:
            spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
            if spec and spec.loader:
                spec.loader = Filler(windows.ADAPTERS[name], spec.loader)
                return spec
        return None


class EmptyPackages:
    """Asked last, so that a script that needs only the stand-ins runs without Quanser's files."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> Any:
        return _made_by(name, lambda module: None) if name in ("pal", "pal.products") else None


def explain(error: ImportError) -> str | None:
    """How to get a module that is missing."""
    package = (error.name or "").partition(".")[0]
    if package in ("pal", "hal", "pit"):
        spec = getattr(sys.modules.get(package), "__spec__", None)
        return None if spec and spec.origin != "qfleet" else HOW_TO_GET_QUANSERS
    if package and isinstance(error, ModuleNotFoundError):
        return f"Install it for {sys.executable}, or choose another Python with --python"
    return None


def install() -> None:
    sys.meta_path[:] = [StandIns, *sys.meta_path, EmptyPackages]
