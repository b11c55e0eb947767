<?xml version="1.0" encoding="UTF-8"?>
<net version="1.9" junctionCornerDetail="5" limitTurnSpeed="5.50">
    <location netOffset="0.00,90.00" convBoundary="0.00,0.00,3000.00,90.00" origBoundary="0.00,-90.00,3000.00,0.00" projParameter="!"/>
    <edge id=":nose_0" function="internal">
        <lane id=":nose_0_0" index="0" speed="27.77" length="3.09" shape="1498.50,81.91 1501.59,82.00"/>
    </edge>
    <edge id=":nose_1" function="internal">
        <lane id=":nose_1_0" index="0" speed="33.33" length="3.09" shape="1498.50,85.20 1501.59,85.20"/>
        <lane id=":nose_1_1" index="1" speed="33.33" length="3.09" shape="1498.50,88.40 1501.59,88.40"/>
    </edge>
    <edge id=":taper_0" function="internal">
        <lane id=":taper_0_0" index="0" speed="33.33" length="8.00" shape="1796.00,85.20 1804.00,85.20"/>
        <lane id=":taper_0_1" index="1" speed="33.33" length="8.00" shape="1796.00,88.40 1804.00,88.40"/>
    </edge>
    <edge id="after" from="taper" to="end" priority="2">
        <lane id="after_0" index="0" speed="33.33" length="1196.00" shape="1804.00,85.20 3000.00,85.20"/>
        <lane id="after_1" index="1" speed="33.33" length="1196.00" shape="1804.00,88.40 3000.00,88.40"/>
    </edge>
    <edge id="before" from="start" to="nose" priority="2">
        <lane id="before_0" index="0" speed="33.33" length="1498.50" shape="0.00,85.20 1498.50,85.20"/>
        <lane id="before_1" index="1" speed="33.33" length="1498.50" shape="0.00,88.40 1498.50,88.40"/>
    </edge>
    <edge id="merge" from="nose" to="taper" priority="2">
        <lane id="merge_0" index="0" speed="33.33" length="294.41" shape="1501.59,82.00 1796.00,82.00"/>
        <lane id="merge_1" index="1" speed="33.33" length="294.41" shape="1501.59,85.20 1796.00,85.20"/>
        <lane id="merge_2" index="2" speed="33.33" length="294.41" shape="1501.59,88.40 1796.00,88.40"/>
    </edge>
    <edge id="ramp" from="town" to="nose" priority="1" shape="1150.00,0.00 1280.00,55.00 1400.00,78.00 1500.00,83.60">
        <lane id="ramp_0" index="0" speed="22.22" length="361.35" shape="1150.62,-1.47 1280.47,53.46 1400.20,76.41 1498.50,81.91"/>
    </edge>
    <junction id="end" type="dead_end" x="3000.00" y="90.00" incLanes="after_0 after_1" intLanes="" shape="3000.00,83.60 3000.00,90.00"/>
    <junction id="nose" type="priority" x="1500.00" y="90.00" incLanes="ramp_0 before_0 before_1" intLanes=":nose_0_0 :nose_1_0 :nose_1_1" shape="1501.59,90.00 1501.59,80.40 1498.59,80.32 1498.41,83.51 1498.50,83.60 1498.50,90.00">
        <request index="0" response="000" foes="000" cont="0"/>
        <request index="1" response="000" foes="000" cont="0"/>
        <request index="2" response="000" foes="000" cont="0"/>
    </junction>
    <junction id="start" type="dead_end" x="0.00" y="90.00" incLanes="" intLanes="" shape="0.00,90.00 0.00,83.60"/>
    <junction id="taper" type="priority" x="1800.00" y="90.00" incLanes="merge_0 merge_1 merge_2" intLanes=":taper_0_0 :taper_0_1" shape="1804.00,90.00 1804.00,83.60 1800.97,82.77 1799.03,81.23 1797.79,80.64 1796.00,80.40 1796.00,90.00">
        <request index="0" response="00" foes="00" cont="0"/>
        <request index="1" response="00" foes="00" cont="0"/>
    </junction>
    <junction id="town" type="dead_end" x="1150.00" y="0.00" incLanes="" intLanes="" shape="1150.00,0.00 1151.25,-2.95"/>
    <connection from="before" to="merge" fromLane="0" toLane="1" via=":nose_1_0" dir="s" state="M"/>
    <connection from="before" to="merge" fromLane="1" toLane="2" via=":nose_1_1" dir="s" state="M"/>
    <connection from="merge" to="after" fromLane="1" toLane="0" via=":taper_0_0" dir="s" state="M"/>
    <connection from="merge" to="after" fromLane="2" toLane="1" via=":taper_0_1" dir="s" state="M"/>
    <connection from="ramp" to="merge" fromLane="0" toLane="0" via=":nose_0_0" dir="s" state="M"/>
    <connection from=":nose_0" to="merge" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":nose_1" to="merge" fromLane="0" toLane="1" dir="s" state="M"/>
    <connection from=":nose_1" to="merge" fromLane="1" toLane="2" dir="s" state="M"/>
    <connection from=":taper_0" to="after" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":taper_0" to="after" fromLane="1" toLane="1" dir="s" state="M"/>
</net>
