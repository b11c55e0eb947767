"""The small runs of the campaign, each as its scenario and its settings."""

import cities
import traffic


def platoon(qfleet, dice):
    """With the short headway, followers run into each other when the leader brakes."""
    settings = {
        "duration": 15,
        "worlds": dice.choice([1, 1, 3]),
        "fleet.vehicles": dice.randint(4, 8),
        "leader.profile": [[0, 1.2], [4, 1.2], [4.2, 0], [8, 0], [9, 1]],
        "followers.headway": dice.choice([0.05, 0.7]),
        "followers.standstill": 0.05,
        "v2v.topology": dice.choice(["pf", "plf", "bd"]),
        "v2v.loss": dice.choice([0, 0.3]),
        "v2v.delay": dice.choice([0, 0.12]),
        "v2v.jitter": dice.choice([0, 0.08]),
    }
    return "studio", settings


def map_traffic(qfleet, dice):
    rule = dice.choice(["priority", "arrival", "stop", "lights", "none"])
    settings = {"duration": 15, "network.rule": rule, "v2v.loss": dice.choice([0, 0.2])}
    return "studio-traffic", settings | traffic.roaming(dice.randint(5, 12))


def city(qfleet, dice):
    network = dice.choice(["roundabout", "grid", "lights", "block"])
    demand = cities.random_demand(network, dice.randrange(1000), 40, 15)
    settings = {"duration": 30, "network.equipped.share": dice.choice([0, 0.5])}
    return cities.write(qfleet, network, demand), settings


FAMILIES = {"platoons": platoon, "traffic": map_traffic, "cities": city}
