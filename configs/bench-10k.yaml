# The benchmark: 10,000 cars, as 1,000 independent platoons, as fast as the machine allows.
name: bench-10k
duration: 600
worlds: 1000
control_rate: 20
route:
  map: sdcs
  nodes: [10, 2, 4, 14, 20, 22, 10]
fleet:
  vehicles: 10
  model: qcar2
leader:
  speed: 0.4
followers:
  controller: ploeg
v2v:
  topology: plf
  loss: 0.1
run:
  clock: fast
