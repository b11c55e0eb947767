<connections>
    <connection from="ramp" to="merge" fromLane="0" toLane="0"/>
    <connection from="before" to="merge" fromLane="0" toLane="1"/>
    <connection from="before" to="merge" fromLane="1" toLane="2"/>
    <connection from="merge" to="after" fromLane="1" toLane="0"/>
    <connection from="merge" to="after" fromLane="2" toLane="1"/>
</connections>
