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
sensors:                  # standard deviations; assumed, since Quanser publishes none
  fix_rate: 15            # Hz, as the Studio's position fix
  fix_noise: 0.05         # m, on x and on y
  heading_noise: 0.02     # rad, on the fix
  fix_dropout: 0.02
  encoder_noise: 0.005    # m/s
  gyro_noise: 0.01        # rad/s
  range_noise: 0.005      # m
  range_rate_noise: 0.005 # m/s
v2v:
  rate: 20
  topology: plf
run:
  clock: realtime
