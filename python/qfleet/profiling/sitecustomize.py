"""Joins the profile, and then makes way for the sitecustomize that this one has hidden, if any."""

import os
import sys

if __name__ == "sitecustomize":
    try:
        if sys.version_info >= (3, 7):  # noqa: UP036
            __import__("qfleet_profiling").join_from_environment()
    finally:
        sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
        hidden = sys.modules.pop(__name__)
        try:
            __import__(__name__)
        except ImportError:
            sys.modules[__name__] = hidden
