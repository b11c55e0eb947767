# One car follows a leader of changing speed, over a radio that loses three beacons in ten.
#
# It is the scenario of the Gymnasium environment qfleet/Follow-v0, where an agent drives car 1.
name: follow
duration: 30
route:
  circle: 5
fleet:
  vehicles: 2
leader:
  speed: 0.6
  sine: {amplitude: 0.25, period: 8}
followers:
  controller: ploeg
sensors:
  fix_rate: 20
  range_noise: 0.005      # m
  range_rate_noise: 0.02  # m/s
v2v:
  topology: pf
  delay: 0.1
  loss: 0.3
