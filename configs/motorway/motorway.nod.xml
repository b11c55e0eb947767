<!-- With the edges and connections beside it, the source of motorway.net.xml:
     netconvert -n motorway.nod.xml -e motorway.edg.xml -x motorway.con.xml -o motorway.net.xml -->
<nodes>
    <node id="start" x="0" y="0"/>
    <node id="nose" x="1500" y="0"/>
    <node id="taper" x="1800" y="0"/>
    <node id="end" x="3000" y="0"/>
    <node id="town" x="1150" y="-90"/>
</nodes>
