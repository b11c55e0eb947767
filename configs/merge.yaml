# A platoon opens a gap for a car from a slip road, and closes up again when that car turns off.
#
#   qfleet run merge --serve 8080
#   qfleet sweep merge --vary v2v.loss=0:0.9:10 --seeds 20 --html loss.html

name: merge
duration: 80

network:
  map: slip-road    # qfleet examples maps/slip-road.yaml copies it
  rule: arrival     # with priority, the slip road waits for the whole platoon

fleet:
  initial_speed: 0.4

traffic:
  - {nodes: [0, 4], vehicles: 4}
  - {nodes: [1, 5], at: 0.5}

followers:
  controller: ploeg

v2v:
  topology: range   # a car hears whoever is within range
  range: 3
  loss: 0.1
