# Stop-and-go waves among 22 full-size cars.
#
# They come from nothing, as human-like drivers go round a ring of 230 m, where car 0 follows the
# last. Plot `s` against `t` for every car to see the jam travel backwards:
#
#   qfleet run ring-road --record ring.csv
#
# Then let one car keep to a steady 3 m/s, with --set cars.0.gains.v0=3, and the jam dissolves.
name: ring-road
duration: 600
route:
  circle: 36.6
fleet:
  vehicles: 22
  model: lag
  length: 4.5
  width: 1.8
  lag: 0.3
  max_brake: 8
  initial_gap: 5.9
leader:
  follows: true
followers:
  controller: idm
  headway: 1
  standstill: 2
  gains: {a: 0.8, b: 1.5, v0: 30}
cars:
  1: {initial_gap: 5}     # the disturbance
v2v:
  topology: none
run:
  workers: 1
  clock: fast
