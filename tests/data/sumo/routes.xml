<routes>
  <vType id="car" carFollowModel="IDM" accel="1.5" speedFactor="normc(1,0.1,0.5,1.5)" probability="3"/>
  <vType id="van" refId="car" maxSpeed="12" speedDev="0.2" lcStrategic="2"/>
  <vTypeDistribution id="mix" vTypes="car van">
    <vType id="truck" vClass="truck" length="9"><carFollowing-IDM tau="2"/></vType>
    <vType id="tram" vClass="tram" probability="0.5"/>
  </vTypeDistribution>
  <tlLogic id="T" programID="night" type="actuated" offset="begin"><phase duration="9" state="ooOs" next="0"/></tlLogic>
  <busStop id="halt" lane="east_0"/>
  <taz id="centre" edges="back"><tazSource id="west"/><tazSink id="out"/></taz>
  <route id="lap" edges="east ring out back north out back" probability="2"/>
  <route id="loop" edges="north out back" repeat="2"/>
  <routeDistribution id="any" routes="lap" probabilities="0.5"><route refId="loop"/><route edges="west east"/></routeDistribution>
  <vehicle id="a" depart="0:00:05" type="van" route="any" departLane="random" departPos="random" departSpeed="max" arrivalPos="center"/>
  <vehicle id="b" depart="1" departLane="1" departPos="-20" departSpeed="3" speedFactor="1.2"><route edges="west east"/><stop busStop="halt"/></vehicle>
  <trip id="c" depart="2" fromJunction="W" toTaz="centre" viaJunctions="N" departSpeed="random"/>
  <trip id="d" depart="3" from="west"><stop busStop="halt"/><stop lane="back_0"/></trip>
  <flow id="e" type="mix" from="west" to="out" via="east" end="30" period="exp(0.2)" departLane="best"/>
  <interval begin="10" end="20">
    <flow id="f" route="loop" vehsPerHour="900" departPos="free"/>
    <flow id="g" route="lap" number="2"/>
    <flow id="h" from="back" to="north" probability="0.3" arrivalPos="random"/>
  </interval>
  <person id="i" depart="0"><walk edges="west"/></person>
</routes>
