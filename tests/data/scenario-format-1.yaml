# As released with format 1, with every key that can stand beside the others. Every later version
# must run it, to the same fingerprint. Do not edit it.
name: released
duration: 20
seed: 7
worlds: 3
control_rate: 100
route: {map: sdcs, nodes: [10, 4, 20, 13, 10]}
fleet:
  vehicles: 6
  model: qcar2
  initial_speed: 0.2
  initial_gap: 0.6
  length: 0.4
  width: 0.19
  lag: 0.12
  max_speed: 1.5
  max_accel: 1.4
  max_brake: 1.3
leader:
  profile: [[0, 0.2], [4, 0.5], [15, 0.3]]
  sine: {amplitude: 0.05, period: 6}
  follows: false
followers:
  controller: ploeg
  headway: 0.8
  standstill: 0.25
  gains: {kp: 0.25, kd: 0.75}
  fallback: {widening: 0.4, time: 3}
cars:
  0: {model: qcar1}
  3: {controller: idm, gains: {a: 0.5}, headway: 1.2, initial_gap: 0.7}
steering: {controller: pure_pursuit}
sensors:
  fix_rate: 10
  fix_noise: 0.02
  heading_noise: 0.01
  fix_dropout: 0.1
  encoder_noise: 0.01
  gyro_noise: 0.01
  range_noise: 0.005
  range_rate_noise: 0.01
v2v:
  rate: 20
  topology: {edges: [[0, 1], [1, 2], [2, 3], [3, 4], [4, 5], [0, 5]]}
  delay: 0.05
  jitter: 0.03
  loss: 0.1
  burst: {enter: 0.05, leave: 0.3, loss: 0.9}
  range: 4
  outages: [{from: 0, to: 1, start: 10, end: 12}]
  falsify: [{from: 1, field: command, kind: bias, value: 0.05, start: 5}]
  timeout: 0.4
run: {workers: 2, backend: native, device: auto, program_timeout: 10, clock: fast}
