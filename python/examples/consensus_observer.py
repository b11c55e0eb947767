"""Each car hears only its neighbours, over a lossy radio, and estimates where all the cars are.

A car measures itself, and takes from each neighbour its estimates of the cars on that side. The
estimates travel in the beacons' payloads, and are scored against the recording's true positions.
"""

import tempfile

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


with tempfile.NamedTemporaryFile(suffix=".csv") as recording:
    arguments = ["--record", recording.name]
    with qfleet.start(
        "studio", SETTINGS, cars=range(CARS), fast=True, arguments=arguments
    ) as fleet:
        for time in fleet.steps():
            for car in fleet.cars:
                observe(car, fleet.dt)
                if car.index == 0:
                    car.accelerate(0.4 + 0.1 * np.sin(time) - car.speed)
                else:
                    car.accelerate((car.gap_rate + 0.5 * (car.gap - 0.3 - 0.7 * car.speed)) / 0.7)
            history[time] = estimates[:, :, 0].copy()
    truth = np.genfromtxt(recording.name, delimiter=",", names=True).reshape(-1, CARS)

errors = np.array([history[rows["t"][0]] - rows["s"] for rows in truth if rows["t"][0] >= 5])
for index, rms in enumerate(np.sqrt((errors**2).mean(axis=(0, 2)))):
    print(f"car {index} knows where the fleet is to {rms:.4f} m RMS")
