"""Run by its path, so that the package need not be installed."""

import importlib
import json
import os
import sys


def find_lack() -> str:
    if sys.version_info < (3, 10):  # noqa: UP036
        return sys.executable + " is older than Python 3.10; choose another with --python"
    try:
        for name in ("numpy", "zmq"):
            importlib.import_module(name)
    except ImportError as error:
        return (
            f"scripts need numpy and pyzmq ({error}); install them with "
            f"'{sys.executable} -m pip install numpy pyzmq', or choose another Python with --python"
        )
    return ""


def main() -> None:
    role, descriptor = sys.argv[1], int(sys.argv[2])
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != here]
    if role == "conductor":
        os.setpgid(0, 0)  # Ctrl-C is for the launcher, which can then end this whole group
        lack = find_lack()
        if lack:
            os.write(descriptor, json.dumps({"message": lack, "is_lack": True}).encode())
            return
    sys.path.insert(0, os.path.dirname(os.path.dirname(here)))
    module = importlib.import_module("qfleet.scripts." + role)
    del sys.path[0]
    module.main(descriptor)


if __name__ == "__main__":
    main()
