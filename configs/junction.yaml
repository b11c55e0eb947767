# Two cars on different routes that reach the middle of the Studio map together.
#
# One gives way. With no rule, they collide:
#
#   qfleet run junction --serve 8080
#   qfleet run junction --fast --set network.rule=none

name: junction
duration: 20

network:
  map: sdcs
  rule: priority    # or arrival, stop, lights or none
  # junctions: [{at: [0.1, 1.0], rule: lights, green: 8, amber: 2}]

traffic:
  - nodes: [3, 1, 13, 15, 3]  # north through the middle, and back by the roundabout
    speed: 0.4
  - nodes: [22, 9, 7, 20, 22] # east through the middle
    speed: 0.4
    at: 1.8                   # metres along its route, at the start
