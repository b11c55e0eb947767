"""Where the qfleet program and its library are."""

import functools
import os
import shutil
from pathlib import Path

LIBRARY_FOLDERS = [".", "../libexec", "../lib"]  # from the program: a build, a wheel, a prefix


@functools.cache
def _installed(name: str) -> Path | None:
    """The file that pip installed with the package, and whose path ends in `name`."""
    from importlib import metadata  # slow to import, and not needed where QFLEET is set

    for distribution in metadata.distributions(name="qfleet"):
        for file in distribution.files or []:
            if file.match(name) and (path := Path(str(file.locate()))).is_file():
                return path.resolve()
        # After `pip install --target`, the recorded paths are wrong.
        if (path := Path(str(distribution.locate_file(name)))).is_file():
            return path.resolve()
    return None


def program() -> str | None:
    """The one that QFLEET names, or else the package's own, or else the one on PATH."""
    return shutil.which(os.environ.get("QFLEET") or str(_installed("bin/qfleet") or "qfleet"))


def library() -> Path | None:
    """The one that belongs to the program."""
    if not (found := program()):
        return None
    places = (Path(found).resolve().parent / folder / "libqfleet.so" for folder in LIBRARY_FOLDERS)
    return next((path.resolve() for path in places if path.exists()), None)


def advice() -> str:
    """Why the program or the library is not found, and what to do, as the end of a message."""
    if found := program():
        return f"{found} has no libqfleet.so with it; build or install the whole of qfleet"
    if named := os.environ.get("QFLEET"):
        return f"QFLEET is {named!r}, which is not a program; correct it, or unset it"
    if not (reason := _installed("qfleet/not_built.txt")):
        return "put it on PATH, or its path in QFLEET, or install qfleet's wheel"
    return (
        "pip installed only the Python package, since it could not build the rest. Install "
        "qfleet's wheel, or run 'scripts/setup --packages-only' in a checkout and install again. "
        "If you have the program, put it on PATH, or its path in QFLEET. CMake said:\n\n"
        + reason.read_text(errors="replace").strip()
    )
