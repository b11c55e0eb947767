<!-- From west, "out" is reached by a left turn onto north, or round by east and ring. -->
<net version="1.9">
  <location netOffset="0,0" convBoundary="-100,0,100,200" origBoundary="0,0,1,1" projParameter="!"/>
  <edge id=":J_0" function="internal"><lane id=":J_0_0" index="0" speed="6" length="7" shape="5,2 2,5"/></edge>
  <edge id=":J_1" function="internal"><lane id=":J_1_0" index="0" speed="10" length="10" shape="-5,-5 5,-2"/></edge>
  <edge id=":J_2" function="internal"><lane id=":J_2_0" index="0" speed="8" length="4" shape="-5,-2 -1,-1"/></edge>
  <edge id=":J_4" function="internal"><lane id=":J_4_0" index="0" speed="7" length="7.5" shape="-1,-1 1,2 2,5"/></edge>
  <edge id=":J_c0" function="crossing" crossingEdges="north"><lane id=":J_c0_0" index="0" allow="pedestrian" speed="1" length="4" shape="0,4 4,4"/></edge>
  <edge id=":J_w0" function="walkingarea"><lane id=":J_w0_0" index="0" allow="pedestrian" speed="1" length="2" shape="-5,-8 0,4"/></edge>
  <edge id="west" from="W" to="J" priority="1">
    <lane id="west_0" index="0" allow="pedestrian" speed="10" length="100" width="2" shape="-100,-8 -5,-8"/>
    <lane id="west_1" index="1" disallow="pedestrian" speed="10" length="100" shape="-100,-5 -5,-5"/>
    <lane id="west_2" index="2" disallow="pedestrian" speed="10" length="100" shape="-100,-2,3 -5,-2,3"/>
  </edge>
  <edge id="back" from="E" to="J" priority="1"><lane id="back_0" index="0" speed="10" length="95" shape="100,2 5,2"/></edge>
  <edge id="east" from="J" to="E" priority="1"><lane id="east_0" index="0" speed="30" length="95" shape="5,-2 100,-2"/></edge>
  <edge id="north" from="J" to="N" priority="1"><lane id="north_0" index="0" disallow="truck" speed="10" length="95" shape="2,5 2,100"/></edge>
  <edge id="ring" from="E" to="N" priority="1"><lane id="ring_0" index="0" speed="30" length="250" shape="102,0 102,100 4,102"/></edge>
  <edge id="out" from="N" to="E" priority="1"><lane id="out_0" index="0" speed="20" length="300" shape="2,104 2,200 104,2"/></edge>
  <tlLogic id="T" type="static" programID="0" offset="7">
    <phase duration="30" state="gGGr"/>
    <phase duration="0:00:03" state="Yyyr"/>
  </tlLogic>
  <junction id="W" type="dead_end" x="-100" y="0" incLanes="" intLanes=""/>
  <junction id="J" type="traffic_light" x="0" y="0" incLanes="back_0 west_0 west_1 west_2 :J_w0_0" intLanes=":J_0_0 :J_1_0 :J_4_0 :J_c0_0">
    <request index="0" response="1000" foes="1100" cont="0"/>
    <request index="1" response="0000" foes="0000" cont="0"/>
    <request index="2" response="1001" foes="1001" cont="1"/>
    <request index="3" response="0000" foes="0101" cont="0"/>
  </junction>
  <junction id="E" type="unregulated" x="100" y="0" incLanes="east_0 out_0" intLanes=""/>
  <junction id="N" type="zipper" x="0" y="100" incLanes="ring_0 north_0" intLanes="">
    <request index="0" response="10" foes="10" cont="0"/>
    <request index="1" response="01" foes="01" cont="0"/>
  </junction>
  <junction id=":J_4_0" type="internal" x="-1" y="-1" incLanes=":J_2_0 back_0" intLanes=":J_0_0"/>
  <connection from="west" to="north" fromLane="2" toLane="0" via=":J_2_0" tl="T" linkIndex="0" dir="l" state="o"/>
  <connection from="west" to="east" fromLane="1" toLane="0" via=":J_1_0" tl="T" linkIndex="1" dir="s" state="O"/>
  <connection from="west" to=":J_w0" fromLane="0" toLane="0" dir="s" state="M"/>
  <connection from="back" to="north" fromLane="0" toLane="0" via=":J_0_0" tl="T" linkIndex="2" visibility="20" dir="r" state="O"/>
  <connection from="east" to="ring" fromLane="0" toLane="0" dir="l" state="M"/>
  <connection from="out" to="back" fromLane="0" toLane="0" dir="r" state="M"/>
  <connection from="north" to="out" fromLane="0" toLane="0" dir="s" state="Z"/>
  <connection from="ring" to="out" fromLane="0" toLane="0" dir="r" state="Z"/>
  <connection from=":J_0" to="north" fromLane="0" toLane="0" dir="r" state="M"/>
  <connection from=":J_1" to="east" fromLane="0" toLane="0" dir="s" state="M"/>
  <connection from=":J_2" to="north" fromLane="0" toLane="0" via=":J_4_0" dir="l" state="m"/>
  <connection from=":J_4" to="north" fromLane="0" toLane="0" dir="l" state="M"/>
  <connection from=":J_w0" to=":J_c0" fromLane="0" toLane="0" tl="T" linkIndex="3" dir="s" state="M"/>
  <connection from=":J_c0" to=":J_w0" fromLane="0" toLane="0" dir="s" state="M"/>
</net>
