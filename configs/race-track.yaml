# Three F1TENTH cars lap a circuit between walls, which their lidars see.
name: race-track
duration: 30
route:
  file: race-track/circuit.csv
  closed: true
obstacles:
  map: race-track/circuit.yaml # a ROS occupancy map
fleet:
  vehicles: 3
  model: f1tenth
leader:
  speed: 3
sensors:
  lidar: {model: f1tenth}
