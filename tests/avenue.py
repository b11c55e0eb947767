"""A small city in SUMO's files: an avenue of two lanes, which three streets cross."""

from xml.sax.saxutils import quoteattr

X0, Y0 = 5000, -2000  # of the avenue's start, far from the origin
BLOCK_M = 120  # from one junction to the next, of which 20 m are the junction's
LANE_M = BLOCK_M - 20
AVENUE = ["a0", "-a1", 'a,"2"', "3"]  # ids that a CSV file must take care with
STREETS = range(1, len(AVENUE))
BEGIN_S = 3600


def edge(name, start, end, shapes):
    lanes = "".join(
        f'<lane id={quoteattr(f"{name}_{index}")} index="{index}" speed="12" length="{LANE_M}" '
        f'shape="{X0 + x1},{Y0 + y1} {X0 + x2},{Y0 + y2}"/>'
        for index, (x1, y1, x2, y2) in enumerate(shapes)
    )
    return f'<edge id={quoteattr(name)} from="{start}" to="{end}" priority="1">{lanes}</edge>'


def lane_y(index):
    return -4.8 + 3.2 * index


def network():
    """Junction n is at x = n * BLOCK_M. A street gives way, and only the kerb's lane joins it."""
    edges, junctions, connections = [], [], []
    for n, name in enumerate(AVENUE):
        x = n * BLOCK_M + 10
        shapes = [(x, lane_y(lane), x + LANE_M, lane_y(lane)) for lane in (0, 1)]
        edges.append(edge(name, f"j{n}", f"j{n + 1}", shapes))
    ends = ["j0", f"j{len(AVENUE)}", *(f"{side}{n}" for n in STREETS for side in "ns")]
    junctions += [f'<junction id="{end}" type="dead_end" x="0" y="0" incLanes=""/>' for end in ends]
    for n in STREETS:
        x, before, after = n * BLOCK_M, AVENUE[n - 1], AVENUE[n]
        edges.append(edge(f"in{n}", f"n{n}", f"j{n}", [(x, 10 + LANE_M, x, 10)]))
        edges.append(edge(f"out{n}", f"j{n}", f"s{n}", [(x, -12, x, -12 - LANE_M)]))
        ways = [  # with their shapes, lengths, and the ways to which they give way
            (before, 0, f"out{n}", 0, (x - 10, lane_y(0), x, -12), 12.32, "0000"),
            (before, 0, after, 0, (x - 10, lane_y(0), x + 10, lane_y(0)), 20, "0000"),
            (before, 1, after, 1, (x - 10, lane_y(1), x + 10, lane_y(1)), 20, "0000"),
            (f"in{n}", 0, f"out{n}", 0, (x, 10, x, -12), 22, "0111"),
        ]
        requests = ""
        for i, (start, lane, end, to_lane, (x1, y1, x2, y2), length, response) in enumerate(ways):
            inner, state = f":j{n}_{i}", "m" if "1" in response else "M"
            edges.append(
                f'<edge id="{inner}" function="internal"><lane id="{inner}_0" index="0" speed="12" '
                f'length="{length}" shape="{X0 + x1},{Y0 + y1} {X0 + x2},{Y0 + y2}"/></edge>'
            )
            requests += f'<request index="{i}" response="{response}" foes="{response}" cont="0"/>'
            to = f'to={quoteattr(end)} toLane="{to_lane}" dir="s"'
            connections += [
                f'<connection from={quoteattr(start)} fromLane="{lane}" {to} via="{inner}_0" '
                f'state="{state}"/>',
                f'<connection from="{inner}" fromLane="0" {to} state="M"/>',
            ]
        lanes = quoteattr(f"{before}_0 {before}_1 in{n}_0")
        inner = " ".join(f":j{n}_{i}_0" for i in range(len(ways)))
        junctions.append(
            f'<junction id="j{n}" type="priority" x="{X0 + x}" y="{Y0}" incLanes={lanes} '
            f'intLanes="{inner}">{requests}</junction>'
        )
    return "\n".join(['<net version="1.9">', *edges, *junctions, *connections, "</net>"])


def write(qfleet, seconds=30):
    """Returns the configuration, which has no end. Cars depart for so many seconds."""
    flows = [
        ("=far", 3, 'type="van" departLane="1"', AVENUE),
        ("off", 5, "", [*AVENUE[:2], "out2"]),
        ("late", 7, 'departLane="1"', [*AVENUE[:3], "out3"]),
        ("across", 6, "", ["in1", "out1"]),
    ]
    routes = "".join(
        f'<flow id="{name}" begin="{BEGIN_S}" end="{BEGIN_S + seconds}" period="{period}" {more}>'
        f"<route edges={quoteattr(' '.join(edges))}/></flow>\n"
        for name, period, more, edges in flows
    )
    qfleet.write("avenue.net.xml", network())
    qfleet.write(
        "avenue.rou.xml", f'<routes><vType id="van" length="6.5" width="2"/>\n{routes}</routes>'
    )
    return qfleet.write(
        "avenue.sumocfg",
        '<configuration><net-file value="avenue.net.xml"/><route-files value="avenue.rou.xml"/>'
        f'<begin value="{BEGIN_S}"/></configuration>',
    ).name
