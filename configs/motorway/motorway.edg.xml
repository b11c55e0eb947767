<edges>
    <edge id="before" from="start" to="nose" numLanes="2" speed="33.33" priority="2"/>
    <edge id="merge" from="nose" to="taper" numLanes="3" speed="33.33" priority="2"/>
    <edge id="after" from="taper" to="end" numLanes="2" speed="33.33" priority="2"/>
    <edge id="ramp" from="town" to="nose" speed="22.22" priority="1" shape="1150,-90 1280,-35 1400,-12 1500,-6.4"/>
</edges>
