# Linear feedback on six topologies.
#
# Ten followers under linear feedback, on the six topologies of Zheng et al. 2016, while the leader
# speeds up from 20 to 30 m/s. With k2 = 2 all six converge, and with 0.2 all diverge:
#
#   qfleet sweep topologies --vary v2v.topology=pf,plf,bd,bdl,tpf,tplf --vary followers.gains.k2=2,0.2
name: topologies
duration: 240
route:
  straight: 10000
fleet:
  vehicles: 11
  model: lag
  lag: 0.5
  initial_speed: 20
  max_accel: 100          # high enough to keep the platoon linear
  max_brake: 100
leader:
  profile: [[5, 20], [10, 30]]
followers:
  controller: linear
  standstill: 20          # the constant gap
  gains: {k1: 1, k2: 2, k3: 1}
v2v:
  topology: plf
run:
  workers: 1
  clock: fast
