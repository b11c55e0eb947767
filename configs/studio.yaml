# Five QCars round Quanser's Self-Driving Car Studio in real time, a process each.
name: studio
duration: 30
route:
  map: sdcs
  nodes: [10, 4, 20, 13, 10]
fleet:
  vehicles: 5
  model: qcar2
leader:
  speed: 0.4
followers:
  controller: ploeg
v2v:
  rate: 20
  topology: plf
run:
  workers: per_vehicle
  clock: realtime
