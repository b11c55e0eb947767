"""The examples, and the code in the docs."""

import re
import sys

import pytest
from conftest import ROOT, lean, only_with_all, output_of

EXAMPLES = ROOT / "python/examples"


def figures(output):
    return [float(figure) for figure in re.findall(r"\d+\.\d+", output)]


def example(qfleet, name):
    return figures(output_of(qfleet.spawn([sys.executable, EXAMPLES / name])))


def test_the_qcar_driver_holds_its_speed_and_its_lane(qfleet):
    speed, off_route = example(qfleet, "qcar_driver.py")
    assert speed == pytest.approx(0.5, abs=0.02) and off_route < 0.06


def test_the_cacc_follower_does_as_well_as_the_built_in(qfleet):
    built_in = qfleet.simulate({"v2v.loss": 0.2}, scenario="studio")["metrics"]
    assert example(qfleet, "cacc_follower.py")[0] == pytest.approx(
        built_in["fleet.rms_gap_error_m"], abs=1e-4
    )


@only_with_all
def test_every_observer_knows_the_whole_fleet_to_a_centimetre(qfleet):
    errors = example(qfleet, "consensus_observer.py")
    assert len(errors) == 5 and max(errors) < 0.01


@lean
@only_with_all
def test_the_manuals_controller_for_junctions_crawls_through_them(qfleet):
    page = (ROOT / "docs/controllers.md").read_text()
    crawl = re.findall(r"```c\n(.*?)```", page, re.DOTALL)[-1]
    settings = {"followers.controller.file": str(qfleet.write("crawl.c", crawl))}
    metrics = qfleet.simulate(settings, "--backend=opencl", scenario="junction")["metrics"]
    assert metrics["fleet.collisions"] == 0 and 0.1 < metrics["traffic.mean_speed_mps"] < 0.3
