# A motorway in the rush hour, with a ramp. What do cars with cooperative cruise control do to it?
#
#   qfleet run motorway --serve 8080
#   qfleet sweep motorway --vary network.equipped.share=0,0.3,0.6,0.9 --vary v2v.loss=0,0.2,0.9

name: motorway

network:
  file: motorway/motorway.net.xml      # in SUMO's formats
  demand: [motorway/motorway.rou.xml]
  equipped: {share: 0.3, controller: ploeg}

followers:
  headway: 0.6     # of the equipped cars; the others keep their type's 1 s
  fallback: {widening: 0.5}

v2v:
  loss: 0.2
