"""Logs of a car with known parameters, from the equations of docs/models.md and none of qfleet's
code. They are integrated by the midpoint rule, in steps of at most 2.5 ms."""

import bisect
import math
import random

CAR = {
    "fleet.motor.gain": 7.4,
    "fleet.motor.dead_band": 0.04,
    "fleet.motor.lag": 0.38,
    "fleet.wheelbase": 0.27,
    "fleet.servo_lag": 0.13,
    "fleet.steering_bias": 0.03,
    "fleet.steering_limit": 0.42,
    "sensors.gyro_bias": 0.02,
    "sensors.fix_delay": 0.2,
}
NOISE = {"speed": 0.02, "yaw_rate": 0.01, "x": 0.05, "y": 0.05, "heading": 0.02}
COLUMNS = ["t", "throttle", "steering", *NOISE]
# f1tenth's share of the weight on the front axle, height, and mass for each unit of inertia.
FRONT_SHARE, HEIGHT, MASS_PER_INERTIA, GRAVITY = 0.17145 / 0.3302, 0.074, 3.74 / 0.04712, 9.81


def clip(value, limit):
    return max(-limit, min(limit, value))


def steps(seed, low, high, hold_s):
    """A command that jumps to another level every `hold_s`."""
    return lambda t: random.Random(f"{seed} {hold_s} {t // hold_s}").uniform(low, high)


RACER = CAR | {
    "fleet.motor.gain": 14,
    "fleet.motor.lag": 0.8,
    "fleet.wheelbase": 0.33,
    "fleet.servo_lag": 0.05,
    "fleet.steering_rate": 3.2,
    "fleet.tyres.friction": 1.0489,
    "fleet.tyres.front_stiffness": 3.8,
    "fleet.tyres.rear_stiffness": 6.5,
}
RACING = {"speed": 2, "throttle": steps(1, 0.12, 0.36, 2.3), "steering": steps(1, -0.2, 0.2, 0.9)}


def tyre_slopes(car, state, accel, wheels):
    """Of the sideslip and the yaw rate, in the single-track model."""
    speed, _, _, _, _, slip, yaw_rate = state
    wheelbase, friction = car["fleet.wheelbase"], car["fleet.tyres.friction"]
    rear = wheelbase * FRONT_SHARE
    front = wheelbase - rear
    left = math.sqrt(max(1 - (accel / friction / GRAVITY) ** 2, 0))
    front_share = car["fleet.tyres.front_stiffness"] * (wheels - slip - front * yaw_rate / speed)
    rear_share = car["fleet.tyres.rear_stiffness"] * (rear * yaw_rate / speed - slip)
    front_force = clip(front_share, left * math.cos(wheels)) * (GRAVITY * rear - accel * HEIGHT)
    rear_force = clip(rear_share, left) * (GRAVITY * front + accel * HEIGHT)
    return (
        friction / wheelbase * (front_force + rear_force) / speed - yaw_rate,
        friction / wheelbase * MASS_PER_INERTIA * (front * front_force - rear * rear_force),
    )


def slopes(car, state, throttle, steering):
    """A car with tyres must keep above 0.5 m/s."""
    speed, servo, _, _, heading, slip, yaw_rate = state
    throttle = clip(throttle, car.get("throttle_limit", 1))
    push = math.copysign(max(abs(throttle) - car["fleet.motor.dead_band"], 0), throttle)
    accel = (car["fleet.motor.gain"] * push - speed) / car["fleet.motor.lag"]
    turning = (clip(steering, car["fleet.steering_limit"]) - servo) / car["fleet.servo_lag"]
    wheels = servo + car["fleet.steering_bias"]
    swing, of_tyres = 0, (0, 0)
    if "fleet.tyres.friction" in car:
        of_tyres = tyre_slopes(car, state, accel, wheels)
        swing = yaw_rate * car["fleet.wheelbase"] * (0.5 - FRONT_SHARE)
    else:
        slip = math.atan(math.tan(wheels) / 2)
        yaw_rate = 2 * speed * math.sin(slip) / car["fleet.wheelbase"]
    return (
        accel,
        clip(turning, car.get("fleet.steering_rate", math.inf)),
        speed * math.cos(heading + slip) - swing * math.sin(heading),
        speed * math.sin(heading + slip) + swing * math.cos(heading),
        yaw_rate,
        *of_tyres,
    )


def drive(car=CAR, seed=1, rate=100, duration=60, throttle=None, steering=None, jitter=0, speed=0):
    """Rows without noise. Those in which a fix arrives, 15 times a second, have a pose."""
    throttle = throttle or steps(seed, 0.05, 0.3, 1.7)
    steering = steering or steps(seed, -0.55, 0.55, 1.1)
    chance = random.Random(seed)
    state, t, fixes = (speed, 0, 3, -2, 2.5, 0, 0), 0, 0
    rows, times, poses = [], [0], [state[2:5]]
    while t < duration:
        commands = round(throttle(t), 5), round(steering(t), 5)
        yaw_rate = slopes(car, state, *commands)[4] + car["sensors.gyro_bias"]
        rows.append(dict(zip(COLUMNS, (t, *commands, state[0], yaw_rate), strict=False)))
        taken = t - car["sensors.fix_delay"]
        if t * 15 >= fixes and taken > 0:
            fixes = math.floor(t * 15) + 1
            i = min(bisect.bisect(times, taken), len(times) - 1)
            share = (taken - times[i - 1]) / (times[i] - times[i - 1])
            pose = [a + share * (b - a) for a, b in zip(poses[i - 1], poses[i], strict=True)]
            rows[-1] |= dict(zip(["x", "y", "heading"], pose, strict=True))
        interval = (1 + chance.uniform(-jitter, jitter)) / rate
        count = math.ceil(interval / 0.0025)
        step = interval / count
        for _ in range(count):
            first = slopes(car, state, *commands)
            middle = [a + step / 2 * b for a, b in zip(state, first, strict=True)]
            state = [
                a + step * b for a, b in zip(state, slopes(car, middle, *commands), strict=True)
            ]
            t += step
            times.append(t)
            poses.append(state[2:5])
    return rows


def blur(rows, seed=1, scale=1):
    chance = random.Random(seed)
    noisy = [{k: v + chance.gauss(0, scale * NOISE.get(k, 0)) for k, v in r.items()} for r in rows]
    for row in noisy:
        if "heading" in row:
            row["heading"] = math.remainder(row["heading"], math.tau)
    return noisy


def as_csv(rows, columns=COLUMNS, header=None):
    lines = [",".join(f"{row[c]:.6f}" if c in row else "" for c in columns) for row in rows]
    return "\n".join([header or ",".join(columns), *lines, ""])
