<routes>
    <vType id="car" carFollowModel="IDM" speedDev="0"/>
    <trip id="north" type="car" depart="0" from="bottom0A0" to="A0top0"/>
    <trip id="east" type="car" depart="0" from="left0A0" to="A0right0"/>
    <trip id="later" type="car" depart="5" from="bottom0A0" to="A0top0"/>
</routes>
