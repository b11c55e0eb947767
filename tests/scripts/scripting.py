"""Writes scripts, and runs them as a user would."""

import json
import sys
import textwrap

PREAMBLE = """\
import math, os, sys, threading, time
import numpy as np
from pal.products.qcar import QCar, QCarGPS, QCarLidar
from qvl.basic_shape import QLabsBasicShape
from qvl.multi_agent import MultiAgent, readRobots
from qvl.qcar2 import QLabsQCar2
from qvl.qlabs import QuanserInteractiveLabs
qlabs = QuanserInteractiveLabs()
def near(value, expected, tolerance=1e-4):
    assert np.allclose(value, expected, rtol=0, atol=tolerance), (value, expected)
"""
QUICK = ["--backend=native", f"--python={sys.executable}", "--json"]
# With one thread, numpy starts sooner.
ENVIRONMENT = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "PYTHONPATH": "", "OPENBLAS_NUM_THREADS": "1"}


def write(qfleet, name, code):
    qfleet.write(name, PREAMBLE + textwrap.dedent(code))
    return name


def command(qfleet, codes, options=(), setup=None, fast=True):
    files = [write(qfleet, f"car{number}.py", code) for number, code in enumerate(codes)]
    placing = ["--setup", write(qfleet, "setup.py", setup)] if setup else []
    return ["script", *placing, *files, *QUICK, *["--fast"] * fast, *options]


def run(qfleet, *codes, options=(), setup=None, fast=True, status=0, env=None):
    """The scripts check what they see with `assert`. Returns the report and what was printed."""
    arguments = command(qfleet, codes, options, setup, fast)
    done = qfleet(*arguments, status=status, env=ENVIRONMENT | (env or {}))
    return json.loads(done.stdout or "null"), done.stderr


def poses_of(report):
    return [group["pose"] for group in report["run"]["config"]["traffic"] if "pose" in group]
