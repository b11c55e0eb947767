"""Each car hears only its neighbours, over a lossy radio, and estimates where all the cars are.

A car measures itself, and takes from each neighbour its estimates of the cars on that side. The
estimates travel in the beacons' payloads, while the built-in controllers do the driving. They are
scored against the recording's true positions, and the score goes into the report.
"""

import numpy as np

import qfleet

CARS, GAIN = 5, 0.2
SETTINGS = {"v2v": {"topology": "chain", "loss": 0.2, "delay": 0.05}}

estimates = np.zeros((CARS, CARS, 2))  # by each car, of each car: s and speed
history = {}


@qfleet.timed
def observe(car: qfleet.QCar, dt: float) -> None:
    own = estimates[car.index]
    own[:, 0] += own[:, 1] * dt
    own[car.index] = car.s, car.speed
    for sender, heard in car.inbox.items():
        if heard.fresh and heard.payload:
            theirs = np.frombuffer(heard.payload).reshape(CARS, 2).copy()
            theirs[:, 0] += theirs[:, 1] * (heard.age + dt)
            side = slice(sender, None) if sender > car.index else slice(sender + 1)
            own[side] += GAIN * (theirs[side] - own[side])
    car.broadcast(own.tobytes())


with qfleet.start("studio", SETTINGS, listen="all", fast=True, record=True) as fleet:
    for time in fleet.steps():
        for car in fleet.cars:
            observe(car, fleet.dt)
        history[time] = estimates[:, :, 0].copy()

times, truth = (fleet.report.recording[name].reshape(-1, CARS) for name in ("t", "s"))
errors = np.array([history[t] - s for t, s in zip(times[:, 0], truth, strict=True) if t >= 5])
fleet.add_metric("observer_rms_m", np.sqrt((errors**2).mean()), better="lower")
for index, rms in enumerate(np.sqrt((errors**2).mean(axis=(0, 2)))):
    print(f"car {index} knows where the fleet is to {rms:.4f} m RMS")
