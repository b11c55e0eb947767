"""Drives a loop of the Studio map through Quanser's interface, and stops for what its lidar sees.

`long_loop.py` and `short_loop.py` each call it with their own nodes.
"""

import contextlib
import math
import time

import numpy as np
from pal.products.qcar import QCar, QCarGPS  # type: ignore[import-not-found]
from qvl.qcar2 import QLabsQCar2  # type: ignore[import-not-found]
from qvl.qlabs import QuanserInteractiveLabs  # type: ignore[import-not-found]

import qfleet

FRONT_AXLE_M = 0.128  # ahead of the position fix
LANE_M, STOPPING_M = 0.13, 0.6


def is_blocked(gps: QCarGPS, steering: float) -> bool:
    bearings = math.pi - gps.angles - steering
    ahead, aside = gps.distances * np.cos(bearings), gps.distances * np.sin(bearings)
    return bool(np.any((ahead > 0.1) & (ahead < STOPPING_M) & (abs(aside) < LANE_M)))


def drive(nodes: list[int], speed: float, seconds: float = 60) -> None:
    route = qfleet.Route.from_nodes(nodes)
    x, y, heading = route.pose(0)
    qlabs = QuanserInteractiveLabs()
    qlabs.open("localhost")
    QLabsQCar2(qlabs).spawn([x, y, 0], [0, 0, heading], scale=[0.1] * 3)

    s = integral = steering = worst = 0.0
    must_stop = False
    until_stopped = contextlib.suppress(KeyboardInterrupt)  # which the end of a run raises
    with QCar(readMode=1, frequency=100) as car, QCarGPS() as gps, until_stopped:
        end = time.time() + seconds
        while time.time() < end:
            car.read()
            if gps.readGPS():
                x, y, heading = gps.position[0], gps.position[1], gps.orientation[2]
            else:
                x += 0.01 * car.motorTach * math.cos(heading + steering / 2)
                y += 0.01 * car.motorTach * math.sin(heading + steering / 2)
                heading += 0.01 * car.gyroscope[2]
            if gps.readLidar():
                must_stop = is_blocked(gps, steering)

            axle = x + FRONT_AXLE_M * math.cos(heading), y + FRONT_AXLE_M * math.sin(heading)
            s, offset = route.locate(*axle, near=s)
            turn = math.remainder(route.pose(s + 0.15 * speed)[2] - heading, math.tau)
            steering = turn - math.atan2(2 * offset, abs(car.motorTach) + 0.2)
            worst = max(worst, abs(offset))

            error = (0 if must_stop else speed) - car.motorTach
            integral = 0 if must_stop else integral + 0.01 * error
            car.write(0.3 * error + 0.6 * integral, steering)
    print(f"{nodes}: drove {s:.2f} m, at most {worst:.3f} m off its route")
