"""Where the qfleet program and its library are."""

import os
import shutil
from pathlib import Path


def program() -> str | None:
    return shutil.which(os.environ.get("QFLEET", "qfleet"))


def library() -> Path | None:
    """Beside the program, as in a build folder, or under the same prefix."""
    found = program()
    folder = Path(found or "").resolve().parent
    places = [folder / "libqfleet.so", folder.parent / "lib/libqfleet.so"]
    return next((path for path in places if found and path.exists()), None)
