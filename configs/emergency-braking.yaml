# Hard braking in a radio outage, over 100 worlds.
#
# A close platoon whose leader brakes hard just as the radio fails. Until v2v.timeout has passed, the
# followers believe the last beacons; then they fall back to ACC. Each world has its own losses, so
# the report gives the share of worlds with a collision. Which timeout is safest?
#
#   qfleet sweep emergency-braking --vary v2v.timeout=0.1:0.7:13 --seeds 1000 --csv timeout.csv
name: emergency-braking
duration: 20
worlds: 100
route:
  straight: 100
fleet:
  vehicles: 5
  initial_speed: 1.2
leader:
  profile: [[0, 1.2], [10, 1.2], [11, 0]]   # [time, speed]
followers:
  controller: ploeg
  headway: 0.3
  standstill: 0.15
v2v:
  topology: pf
  delay: 0.02
  jitter: 0.04
  burst: {enter: 0.05, leave: 0.3}          # bursts of about three beacons, a seventh of the time
  timeout: 0.6
  outages:
    - {from: 0, start: 9.9, end: 13}        # nobody hears the leader
run:
  clock: fast
