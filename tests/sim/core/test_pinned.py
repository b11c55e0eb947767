"""Every example and 200 random scenarios keep the results with which they were released."""

import json
import shutil

import pinned
import pytest
from conftest import ROOT, SANITIZED

PINS = pinned.load()


def test_every_example_is_pinned():
    examples = {path.stem for path in ROOT.glob("configs/*.yaml")}
    assert examples <= {pin["name"] for pin in PINS} and len(PINS) >= len(examples) + 200


@pytest.mark.parametrize("number", range(1, len(PINS), 9) if SANITIZED else range(len(PINS)))
def test_a_pinned_scenario_keeps_its_results(qfleet, number):
    pin = PINS[number]
    shutil.copytree(pinned.FOLDER, qfleet.folder, dirs_exist_ok=True)
    backend = "opencl" if pinned.needs_opencl(pin) else "native"
    workers = 1 + (number % 3 if pin["set"].get("fleet.vehicles", 0) > 2 else 0)
    run = qfleet("run", *pinned.arguments_of(pin), f"--backend={backend}", f"--workers={workers}")
    assert not pinned.differences(pin, json.loads(run.stdout)), pin["name"]
