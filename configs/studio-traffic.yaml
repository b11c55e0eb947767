# Eight cars that roam the whole Studio map, and give way to each other at its junctions.
#
#   qfleet run studio-traffic --serve 8080
#   qfleet sweep studio-traffic --vary network.rule=priority,arrival,stop,lights --set worlds=100

name: studio-traffic
duration: 60

network:
  map: sdcs
  rule: priority    # or arrival, stop, lights or none

traffic:
  - roam: true      # each picks its ways at random, by the seed and its world
    vehicles: 8
    speed: 0.4      # m/s, on a free road
