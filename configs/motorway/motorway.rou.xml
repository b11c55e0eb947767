<!-- Ten minutes of a rush hour, with a tenth of the vehicles trucks. -->
<routes>
    <vTypeDistribution id="mixed">
        <vType id="car" carFollowModel="IDM" probability="0.9"/>
        <vType id="truck" vClass="truck" carFollowModel="IDM" maxSpeed="25" probability="0.1"/>
    </vTypeDistribution>
    <flow id="through" type="mixed" from="before" to="after" begin="0" end="600" vehsPerHour="3600" departLane="free" departSpeed="max"/>
    <flow id="joining" type="mixed" from="ramp" to="after" begin="0" end="600" vehsPerHour="900" departSpeed="max"/>
</routes>
