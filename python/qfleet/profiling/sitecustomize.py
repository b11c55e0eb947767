"""Joins the profile, and then makes way for the sitecustomize that this one has hidden, if any."""

import os
import sys

if __name__ == "sitecustomize":
    loaded = set(sys.modules)
    try:
        if sys.version_info >= (3, 7):  # noqa: UP036
            __import__("qfleet_profiling").join_from_environment()
    finally:
        # The program may have a struct.py or an ast.py of its own.
        for name in set(sys.modules) - loaded:
            if not name.startswith("_") and name != "qfleet_profiling":
                del sys.modules[name]
        sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
        hidden = sys.modules.pop(__name__)
        try:
            __import__(__name__)
        except ImportError as error:
            sys.modules[__name__] = hidden
            if getattr(error, "name", __name__) != __name__:
                raise
