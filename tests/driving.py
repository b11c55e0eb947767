"""For tests that drive one car from their own process."""

from conftest import PLAIN

import qfleet as client


def drive(settings, driver, *arguments, car=0):
    """Calls `driver(car, time)` in every step. Returns the report, and what it gave but None."""
    arguments = ["--backend=native", "--workers=1", *arguments]
    with client.start(PLAIN, settings, cars=[car], fast=True, arguments=arguments) as fleet:
        given = [driver(fleet.car(car), time) for time in fleet.steps()]
    return fleet.report, [item for item in given if item is not None]
