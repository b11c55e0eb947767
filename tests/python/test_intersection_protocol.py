"""The example in which cars agree by radio on who crosses a junction."""

import re
import sys

import pytest
from conftest import ROOT, only_with_all, output_of

pytestmark = pytest.mark.usefixtures("in_the_tests_folder")


def protocol_example(qfleet, *arguments):
    script = ROOT / "python/examples/intersection_protocol.py"
    output = output_of(qfleet.spawn([sys.executable, script, *arguments]))
    *crossings, contacts = map(int, re.findall(r"\d+", output))
    return crossings, contacts


@pytest.mark.parametrize("loss", [0.3, pytest.param(0.9, marks=only_with_all)])
def test_the_intersection_protocol_gets_every_car_across_untouched(qfleet, loss):
    crossings, contacts = protocol_example(qfleet, f"--loss={loss}")
    assert len(crossings) == 4 and min(crossings) >= 2 and contacts == 0


def test_the_intersection_protocol_takes_no_silence_for_consent(qfleet):
    assert protocol_example(qfleet, "--loss=1", "--duration=15") == ([0] * 4, 0)


def test_without_the_intersection_protocol_cars_collide(qfleet):
    assert protocol_example(qfleet, "--no-protocol")[1] > 0
