"""Leads the Studio platoon as you would drive a real QCar: a PI throttle and Stanley steering."""

import math

import qfleet

SPEED, KP, KI = 0.5, 0.3, 0.6
STANLEY_K, WHEELBASE = 1.0, 0.256

with qfleet.start("studio", {"duration": 40}, cars=[0], fast=True) as fleet:
    qcar = fleet.car(0)
    gps = qcar.gps
    qcar.read()
    gps.readGPS()
    x, y, heading = gps.position[0], gps.position[1], gps.orientation[2]
    s, integral = qcar.s, 0.0

    while qcar.read():
        # Dead reckoning, pulled a little towards each fix.
        speed, yaw_rate = qcar.motorTach, qcar.gyroscope[2]
        slip = math.atan(math.tan(qcar.steering) / 2)
        heading += yaw_rate * fleet.dt
        x += speed * math.cos(heading + slip) * fleet.dt
        y += speed * math.sin(heading + slip) * fleet.dt
        if gps.readGPS():
            x += 0.05 * (gps.position[0] - x)
            y += 0.05 * (gps.position[1] - y)
            heading += 0.05 * math.remainder(gps.orientation[2] - heading, math.tau)

        integral += (SPEED - speed) * fleet.dt
        throttle = KP * (SPEED - speed) + KI * integral

        front = x + WHEELBASE / 2 * math.cos(heading), y + WHEELBASE / 2 * math.sin(heading)
        s, left = fleet.route.locate(*front, near=s)
        steering = math.remainder(fleet.route.pose(s)[2] - heading, math.tau)
        steering -= math.atan2(STANLEY_K * left, speed + 0.1)
        qcar.write(throttle, steering)

leader = fleet.report["vehicles"][0]
print(f"speed {qcar.motorTach:.3f} m/s, at most {leader['max_cross_track_m']:.3f} m off the route")
