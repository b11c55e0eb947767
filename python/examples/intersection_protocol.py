"""Cars cross the Studio's central junction, which has no rule, by agreeing over a lossy radio.

It is Ricart and Agrawala's mutual exclusion. A car takes a ticket, and crosses once every other car
has granted that ticket. Each beacon repeats all that its sender wants and grants, so a lost one
only makes somebody wait: silence is never taken for consent.
"""

import argparse
import json
import math

import qfleet

CENTRE = [0.14, 0.96]
# A car for each approach. A second would queue in the junction before, and could lock the map.
LOOPS = [  # northwards, eastwards, westwards and southwards through the centre
    [3, 1, 13, 19, 17, 15, 5, 3],
    [22, 9, 7, 14, 20, 22],
    [15, 6, 8, 23, 21, 16, 17, 15],
    [18, 11, 12, 0, 2, 4, 14, 16, 18],
]
ASKING_M, WAITING_M = 1.0, 0.12  # before the stop line
BRAKE, GAIN = 0.5, 5.0  # in m/s², and per second


class Negotiator:
    def __init__(self, car: qfleet.QCar, junction: int, vehicles: int) -> None:
        self.car = car
        self.junction = junction
        self.clock = 0  # the highest ticket that it knows of
        self.ticket = 0  # or none
        self.granted = [0] * vehicles  # the latest ticket of each car that it has granted
        self.awaited: set[int] = set()
        self.crossings = 0

    def may_cross(self) -> bool:
        return self.ticket > 0 and not self.awaited

    def negotiate(self) -> None:
        car, junction = self.car, self.car.junction
        distance = junction.distance if junction and junction.number == self.junction else math.inf
        if self.ticket and distance > 2 * ASKING_M:  # it is through
            self.ticket = 0
            self.crossings += 1
        if not self.ticket and distance < ASKING_M:
            self.ticket = self.clock = self.clock + 1
            self.awaited = set(range(len(self.granted))) - {car.index}
        for sender, heard in car.inbox.items():
            if not heard.payload:
                continue
            ticket, granted = json.loads(heard.payload)
            self.clock = max(self.clock, ticket)
            if ticket and (not self.ticket or (ticket, sender) < (self.ticket, car.index)):
                self.granted[sender] = ticket
            if granted[car.index] == self.ticket:
                self.awaited.discard(sender)
        car.broadcast(json.dumps([self.ticket, self.granted]).encode())

    def drive(self, obeys: bool) -> None:
        """`safe_speed` minds the car ahead and the other junctions, but not this one."""
        car, junction = self.car, self.car.junction
        speed = min(car.safe_speed, car.wanted_speed)
        if obeys and junction and junction.number == self.junction and not self.may_cross():
            speed = min(speed, math.sqrt(2 * BRAKE * max(junction.distance - WAITING_M, 0)))
        car.accelerate(GAIN * (speed - car.speed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-protocol", action="store_true", help="cross without agreeing")
    parser.add_argument("--loss", type=float, default=0.3, help="the share of beacons lost")
    parser.add_argument("--duration", type=float, default=90, help="in seconds")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    settings = {
        "network.junctions": [{"at": CENTRE, "rule": "none"}],
        "traffic": [{"nodes": loop, "speed": 0.6} for loop in LOOPS],
        "followers.controller": "external",
        "v2v": {"loss": options.loss, "delay": 0.05},
        "control_rate": 40,
        "duration": options.duration,
        "seed": options.seed,
        "run.backend": "native",
    }
    with qfleet.start("studio-traffic", settings, fast=True) as fleet:
        centre = fleet.junction_near(*CENTRE).number
        drivers = [Negotiator(car, centre, len(fleet.cars)) for car in fleet.cars]
        while fleet.step():
            for driver in drivers:
                driver.negotiate()
                driver.drive(obeys=not options.no_protocol)
    print("crossings of each car:", *(driver.crossings for driver in drivers))
    print("contacts:", fleet.report["metrics"]["fleet.collisions"])


if __name__ == "__main__":
    main()
