# One F1TENTH car laps the circuit of race-track, with a coarse lidar.
#
# It is the scenario of the Gymnasium environment qfleet/Race-v0, where an agent drives the car.
name: time-trial
duration: 30
route:
  file: race-track/circuit.csv
  closed: true
obstacles:
  map: race-track/circuit.yaml
fleet:
  vehicles: 1
  model: f1tenth
  max_speed: 8
leader:
  speed: 3
sensors:
  lidar: {model: f1tenth, beams: 64, rate: 20}
