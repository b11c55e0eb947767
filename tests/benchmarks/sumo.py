"""SUMO's rate on 10,000 IDM cars on straight single-lane roads, at 0.05 s steps.

Needs Debian's `sumo`. The rate is the "UPS" that it prints itself.
"""

import re
import subprocess

ROADS, CARS_PER_ROAD, SUMO_SECONDS = 100, 100, 20


def prepare(folder):
    def write(name, tag, elements):
        (folder / name).write_text(f"<{tag}>\n" + "\n".join(elements) + f"\n</{tag}>\n")

    roads = range(ROADS)
    ends = [(r, end) for r in roads for end in (0, 1)]
    write("n.xml", "nodes", [f'<node id="{r}_{e}" x="{e * 6000}" y="{r * 20}"/>' for r, e in ends])
    write("e.xml", "edges", [f'<edge id="{r}" from="{r}_0" to="{r}_1" speed="20"/>' for r in roads])
    cars = [
        f'<vehicle id="{r}_{c}" type="idm" route="{r}" depart="0" departSpeed="15"'
        f' departPos="{(CARS_PER_ROAD - c) * 50}"/>'
        for r in roads
        for c in range(CARS_PER_ROAD)
    ]
    routes = [f'<route id="{r}" edges="{r}"/>' for r in roads]
    write("r.xml", "routes", ['<vType id="idm" carFollowModel="IDM"/>', *routes, *cars])
    command = "netconvert -X never -n n.xml -e e.xml -o net.xml"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


def rate(folder):
    command = (
        f"sumo -X never -n net.xml -r r.xml --step-length 0.05 --end {SUMO_SECONDS}"
        " --no-step-log --verbose"
    )
    output = subprocess.check_output(command.split(), cwd=folder, text=True)
    assert f"Running: {ROADS * CARS_PER_ROAD}" in output, output
    return float(re.search(r"UPS: ([\d.]+)", output)[1])
