# A falsified position, and its victim.
#
# From 10 s to 30 s car 2 says that it is further ahead than it is, and more so as time goes on. Car 3
# believes it, and closes in. The recording has the truth (`s`) beside what was heard (`heard0_s`):
#
#   qfleet run lying-car --record lying.csv
#   qfleet sweep lying-car --vary v2v.falsify.0.value=0:0.04:9
name: lying-car
duration: 50
route:
  straight: 100
fleet:
  vehicles: 5
  initial_speed: 0.4
followers:
  controller: linear      # it takes positions from beacons, not from the range sensor
v2v:
  topology: pf
  falsify:
    - {from: 2, field: position, kind: ramp, value: 0.01, start: 10, end: 30}   # 1 cm each second
run:
  workers: 1
  clock: fast
