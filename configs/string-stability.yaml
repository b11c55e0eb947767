# A wave that grows down a platoon, and the headway that stops it.
#
# Does a wave in the leader's speed grow down the platoon? With 0.15 s of radio delay, Ploeg's
# controller amplifies it at this headway, and damps it at 1 s. Find the boundary with:
#
#   qfleet sweep string-stability --vary followers.headway=0.3:1:15 --csv stability.csv
#
# and plot fleet.max_amplification, which is above 1 where the string is unstable.
name: string-stability
duration: 300
route:
  straight: 400
fleet:
  vehicles: 8
  model: lag              # the plant of the platooning papers
  initial_speed: 1        # at equilibrium, so that the wave is the only disturbance
leader:
  speed: 1
  sine: {amplitude: 0.1, period: 10.472}   # 0.6 rad/s
followers:
  controller: ploeg
  headway: 0.3
v2v:
  topology: pf
  delay: 0.15
run:
  workers: 1
  clock: fast
