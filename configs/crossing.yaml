# One car must cross two streams that do not give way, and knows of them only by radio.
#
# It is the scenario of the Gymnasium environment qfleet/Junction-v0, where an agent drives car 0.
# A built-in car pays them no heed, unless there is a rule:
#
#   qfleet run crossing --fast --set network.rule=priority
name: crossing
duration: 30
network:
  map: sdcs
  rule: none
traffic:
  - {nodes: [3, 1, 13], speed: 0.6, max_speed: 0.6}         # north, through the middle
  - {nodes: [22, 9, 7, 5], vehicles: 2, speed: 0.8, at: 1}  # east
  - {nodes: [2, 4, 6, 8, 23], vehicles: 2, speed: 0.8, at: 1} # west
followers:
  controller: idm
v2v:
  topology: range
  range: 4
  loss: 0.1
