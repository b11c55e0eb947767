"""Ploeg's cooperative cruise control for every follower, with the built-in steering."""

import math

import qfleet

KP, KD = 0.2, 0.7


@qfleet.timed
def ploeg(car: qfleet.QCar, dt: float) -> float:
    ahead = car.inbox[car.index - 1]
    error = car.gap - (car.standstill + car.headway * car.speed)
    error_rate = car.gap_rate - car.headway * car.accel
    target = KP * error + KD * error_rate + (ahead.command if ahead.fresh else 0)
    return car.last_command - (target - car.last_command) * math.expm1(-dt / car.headway)


with qfleet.start("studio", {"v2v.loss": 0.2}, cars=[1, 2, 3, 4], fast=True) as fleet:
    while fleet.step():
        for car in fleet.cars:
            car.accelerate(ploeg(car, fleet.dt))

metrics = fleet.report["metrics"]
print(f"RMS gap error {metrics['fleet.rms_gap_error_m']:.4f} m")
print(f"ploeg takes {1000 * metrics['timer.ploeg.p50_ms']:.1f} us")
