"""Scenarios and command lines, good and bad."""

import json
import re

import pytest
from conftest import WORTH_A_GPU

BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 8)}]\n" for n in range(1, 12)
)

REFUSALS = [
    ("folowers:\n  headway: 1", "1:1: unknown key 'folowers'; did you mean 'followers'?"),
    ("fleet:\n  vehicle: 3", "2:3: unknown key 'fleet.vehicle'; did you mean 'fleet.vehicles'?"),
    ("loss: 0.1", "1:1: unknown key 'loss'; did you mean 'v2v.loss'?"),
    ("seed: 1\nseed: 2", "2:1: repeated key 'seed', first given on line 1"),
    ("v2v: {loss: 0}\nv2v.loss: 1", "2:1: repeated key 'v2v.loss'"),
    ("fleet: {vehicles: many}", "1:19: fleet.vehicles must be a whole number, not 'many'"),
    ("fleet: {vehicles: 2.5}", "1:19: fleet.vehicles must be a whole number"),
    ("duration: [1]", "1:11: duration must be a number, not a list"),
    ("duration: 0,5", "write numbers like 1234.5"),
    ("duration:", "duration must be a number, not nothing"),
    ("fleet: 5", "1:8: 'fleet' is a section of keys"),
    ("v2v: {loss: 1.5}", "1:13: v2v.loss must be from 0 to 1, not 1.5"),
    ("v2v: {delay: .nan}", "1:14: v2v.delay must be finite"),
    ("duration: 1e999", "1:11: duration must be finite"),
    ("control_rate: 30", "1:15: control_rate (30 Hz) must be a whole multiple of v2v.rate"),
    (
        "fleet:\n  vehicles: 100",
        "2:13: 100 cars need 72.5 m but the route is 28.1 m long; at most 38 fit",
    ),
    ("route:\n  nodes: [10, 99]", "2:15: unknown node 99"),
    ("route: {map: mars}", "1:14: unknown map 'mars'"),
    ("route: {file: gone.csv}", "1:15: there is no file gone.csv"),
    ("route: {circle: 3, straight: 9}", "route.straight does not go with route.circle"),
    ("route: {circle: 3, closed: no}", "route.closed does not go with route.circle"),
    ("route: {circle: 3, columns: [1, 2]}", "route.columns does not go with route.circle"),
    ("route: {file: s.yaml, columns: [2, 2]}", "route.columns must be two different columns"),
    ("route: {file: s.yaml, columns: [0, 1]}", "must be from 1 to 128, not 0"),
    ("leader: {profile_columns: [1, 2]}", "needs a leader.profile that is a CSV file"),
    ("cars: {1.lag: 1, 1: {lag: 2}}", "repeated key, first given on line 1"),
    ("v2v: {topology: star}", "1:17: ploeg needs each car to hear the one ahead"),
    ("v2v: {topology: {edges: [[0, 1], [1, 2]]}}", "no link from car 2 to car 3"),
    ("v2v: {topology: {edges: [[0, 5]]}}", "1:30: value 2 of [from, to] must be from 0 to 4"),
    ("v2v: {topology: {edges: [[0, 1], [0, 1]]}}", "the edge [0, 1] is listed twice"),
    (
        "followers: {gains: {lambda: 1}}",
        "1:21: followers.gains of ploeg has no 'lambda'; it has: kp, kd",
    ),
    ("followers: {controller: path, gains: {xi: 0.5}}", "followers.gains.xi must be from 1 to"),
    ("followers.gains.kp: 1\nfollowers: {gains: {kp: 2}}", "repeated key, first given on line 1"),
    ("v2v: {outages: [{from: [2, 2]}]}", "car 2 is listed twice"),
    ("steering: {gains: {lookahead: 1}}", "of stanley has no 'lookahead'; it has: k, v_soft"),
    ("followers: {controller: path}\nv2v: {topology: pf}", "no link from car 0 to car 2"),
    ("cars: {3: {controller: consensus}}\nv2v: {topology: pf}", "no link from car 0 to car 3"),
    ("cars: [1]", "cars must be a map by car number"),
    ("cars: {5: {headway: 1}}", "1:8: a car's number must be from 0 to 4"),
    ("cars: {1: {lag: 1}, 01: {lag: 2}}", "car 1 is listed twice"),
    ("cars: {1: {speed: 1}}", "1:12: cars.1 has no 'speed'"),
    ("cars: {0: {controller: acc}}", "car 0 leads, so it has no controller"),
    ("cars: {1: {initial_gap: 30}}", "but the route is 28.1 m long"),
    ("route: {straight: 9}\nleader: {follows: yes}", "leader.follows needs a closed route"),
    ("leader: {follows: yes}\nfollowers: {controller: path}", "path needs a leader"),
    ("v2v: {burst: {enter: 0.1}}", "needs both enter and leave"),
    ("v2v: {outages: {from: 1}}", "v2v.outages must be a list"),
    ("v2v: {outages: [{from: 7}]}", "1:24: from must be from 0 to 4"),
    ("v2v: {outages: [{start: 2, end: 1}]}", "ends before it starts"),
    ("v2v: {outages: [{until: 2}]}", "has no 'until'; it has: from, to, start, end"),
    ("v2v: {falsify: [{kind: bias, value: 1}]}", "this lie needs a field"),
    ("v2v: {falsify: [{kind: fib, field: speed}]}", "choose from bias, scale, ramp"),
    ("v2v: {falsify: [{kind: sine, field: speed, value: 1}]}", "this lie needs a period"),
    ("leader: {profile: [[5, 1], [2, 1]]}", "times must not fall"),
    ("leader: {profile: [[0, 1], [0, 2], [0, 3]]}", "a third speed for time 0"),
    ("fleet: {max_speed: 30}", "use fleet.model: lag"),
    ("run: {workers: 6}", "1:16: 6 workers for 5 cars"),
    ("worlds: 10000000\nv2v: {delay: 60}", "1:9: 50,000,000 cars and their links need"),
    ("route: {straight: 1e6}\nfleet: {vehicles: 1e6}\nv2v: {topology: full}", "of memory"),
    ("followers: {controller: {file: mine.c}}", "1:32: there is no file mine.c"),
    ("followers: {controller: mine.c}", "or {file: PATH}"),
    ("worlds: 2\ncars: {1: {controller: external}}", "external cars need worlds: 1"),
    ("fleet:\n\tvehicles: 3", "indent with spaces"),
    ("seed: 1\n---\nseed: 2", "a second YAML document"),
    ("- seed", "a scenario is lines of 'key: value'"),
    (b"seed: 1\nname: caf\xe9\n", "save the file as UTF-8"),
    ("a: &a [*a]", "an alias contains itself"),
    pytest.param(BOMB, "once aliases are expanded", id="alias bomb"),
    pytest.param("seed: " + "[" * 100_000, "nested deeper than the limit", id="deep"),
    pytest.param("[" + "1," * 500_000 + "]", "limit of 500000 values", id="values"),
    pytest.param("- &a x\n" * 1001, "limit of 1000 anchors", id="anchors"),
    pytest.param(f"cars: {dict.fromkeys(range(10_001), 0)}", "of 10000 entries", id="entries"),
    ("worlds: 20000001", "the limit is 100,000,000"),
    ("route.straight: 999\nfleet.vehicles: 513\nrun.workers: per_vehicle", "limit of 512"),
]


@pytest.mark.parametrize("text, message", REFUSALS)
def test_a_bad_scenario_gets_one_line_with_place_and_cause_and_starts_nothing(
    qfleet, text, message
):
    qfleet.write("s.yaml", text)
    result = qfleet("run", "s.yaml", "--json", status=65)
    assert re.fullmatch(r"s\.yaml:\d+(:\d+)?: .*\n", result.stderr)
    assert message in result.stderr
    assert result.stdout == "" and not (qfleet.folder / "logs").exists()


def test_a_file_past_its_limit_is_refused(qfleet):
    qfleet.write("rows.csv", "0,0\n" * 2_000_001)
    for arguments, message in [
        (["/dev/zero"], "larger than the limit of 4.00 MiB"),
        (["studio", "--set=route.file=/dev/zero"], "larger than the limit of 256 MiB"),
        (["studio", "--set=route.file=rows.csv"], "rows.csv:2000001: more than the limit"),
    ]:
        assert message in qfleet("check", *arguments, status=65).stderr


DEFAULTS = """
name: fleet
duration: 30
seed: 1
worlds: 1
control_rate: 100
route: {map: sdcs, nodes: [10, 4, 20, 13, 10]}
fleet: {vehicles: 5, model: qcar2, initial_speed: 0}
leader: {speed: 0.4}
followers: {controller: ploeg, headway: 0.7, standstill: 0.3, gains: {kp: 0.2, kd: 0.7}}
steering: {controller: stanley}
v2v: {rate: 20, topology: plf, delay: 0, jitter: 0, loss: 0, timeout: 0.5}
run: {workers: auto, backend: auto, device: auto, clock: realtime}
"""


@pytest.mark.parametrize(
    "text",
    [
        DEFAULTS,
        "\ufeff" + DEFAULTS.replace("\n", "\r\n").rstrip(),
        "# nothing yet\nfleet:\n  # vehicles: 3\n",
        "fleet: {<<: {vehicles: 9, model: qcar2}, vehicles: &five 5, length: '0.425'}",
    ],
)
def test_every_way_of_writing_the_defaults_gives_the_default_run(qfleet, text):
    empty, written = (
        qfleet.simulate({}, scenario=qfleet.write("s.yaml", t))["run"] for t in ["", text]
    )
    assert (written["config"], written["fingerprint"]) == (empty["config"], empty["fingerprint"])


def test_flags_beat_set_which_beats_the_file_and_check_says_which(qfleet):
    qfleet.write("s.yaml", "seed: 2\nduration: 2\nworlds: 2\nroute: {circle: 4}\n")
    arguments = ["--seed=4", "--set=seed=3", "--set=duration=3", "--set=route.straight=20"]
    shown = re.sub(" +", " ", qfleet("check", "s.yaml", *arguments).stdout)
    for line in [
        "seed 4 --seed",
        "duration 3 --set duration=3",
        "worlds 2 s.yaml:3:9",
        "control_rate 100 default",
        "route 20.000 m, open",
    ]:
        assert f" {line}\n" in shown
    assert "circle" not in shown


def test_a_dotted_path_reaches_into_maps_and_lists(qfleet):
    qfleet.write("s.yaml", "cars: {2: {gains: {kp: 1}}}\nv2v: {outages: [{start: 1, end: 2}]}\n")
    arguments = ["--set=cars.2.gains.kd=2", "--set=v2v.outages.0.end=3"]
    shown = re.sub(" +", " ", qfleet("check", "s.yaml", *arguments).stdout)
    assert "cars.2.gains.kp 1 s.yaml:1:24\n" in shown
    assert "cars.2.gains.kd 2 --set cars.2.gains.kd=2\n" in shown
    assert "followers.gains.kd 0.7 default\n" in shown
    config = qfleet.simulate({}, *arguments, scenario="s.yaml")["run"]["config"]
    assert config["v2v"]["outages"] == [{"start": 1, "end": 3}]
    refusal = qfleet("check", "s.yaml", "--set=v2v.outages.1.end=3", status=65)
    assert "there is no item '1': the list has 1" in refusal.stderr


@pytest.mark.parametrize(
    "settings, note",
    [
        (["followers.controller=path", "followers.headway=1"], "matters only on stale data"),
        (["followers.gains.kp=1", "followers.controller=acc"], "so it uses its defaults"),
        (
            ["cars.4.controller=linear"],
            "car 4 takes all the cars that it hears to keep its own gap",
        ),
        (["v2v.falsify=[{kind: freeze, field: speed, value: 1}]"], "does not use its value"),
    ],
)
def test_a_setting_that_will_not_do_what_it_seems_to_gets_a_note(qfleet, settings, note):
    arguments = [f"--set={setting}" for setting in settings]
    assert note in qfleet("check", "studio", "--backend=native", *arguments).stderr


def test_check_warns_of_cars_that_the_leader_cannot_reach(qfleet):
    def notes(edges):
        arguments = ["--set=followers.controller=linear", f"--set=v2v.topology.edges={edges}"]
        return qfleet("check", "studio", "--backend=native", *arguments).stderr

    assert "car 2 has no path from the leader over the radio, nor do 1 more" in notes(
        [[0, 1], [2, 3], [3, 2], [1, 4]]
    )
    assert notes([[0, 4], [4, 3], [3, 2], [2, 1]]) == ""


def test_listed_edges_equal_the_topology_that_they_spell(qfleet):
    edges = {"edges": [[3, 4], [0, 1], [2, 3], [1, 2]]}
    listed, named = (qfleet.simulate({"v2v": {"topology": t, "loss": 0.3}}) for t in [edges, "pf"])
    assert listed["run"]["fingerprint"] == named["run"]["fingerprint"]


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["fly"],
        ["run"],
        ["run", "a", "b"],
        ["run", "studio", "--nope"],
        ["run", "studio", "--record=a", "--trace=./a"],
        ["run", "studio", "--set=seed"],
    ],
)
def test_wrong_usage_exits_64(qfleet, arguments):
    assert qfleet(*arguments, status=64).stderr


def test_outputs_that_cannot_be_written_are_found_at_the_start(qfleet):
    qfleet.write("file", "mine")
    for flag in [
        "--out=file/logs",
        "--out=/proc",
        "--record=file/cars.csv",
        "--record=.",
        "--record=/dev/stdout",
    ]:
        assert qfleet("run", "studio", flag, status=65).stderr.count("\n") == 1


def test_a_refused_run_overwrites_nothing(qfleet):
    track = qfleet.write("track.csv", "x,y\n0,0\n9,0\n")
    qfleet("run", "studio", "--set=seed=-1", "--record=track.csv", status=65)
    qfleet("run", "studio", "--set=route.file=track.csv", "--record=./track.csv", status=65)
    assert track.read_text() == "x,y\n0,0\n9,0\n"


def test_without_a_device_opencl_is_refused_and_auto_says_why_it_is_native(qfleet):
    no_driver = {"OCL_ICD_VENDORS": str(qfleet.folder)}
    refusal = qfleet("run", "studio", "--backend=opencl", env=no_driver, status=69)
    assert "install pocl-opencl-icd" in refusal.stderr
    result = qfleet("run", "studio", "--duration=0.1", WORTH_A_GPU, "--json", env=no_driver)
    assert json.loads(result.stdout)["run"]["backend"] == "native"
    assert "using the native backend: no OpenCL device" in result.stderr
    assert "install pocl-opencl-icd" in qfleet("doctor", env=no_driver).stdout
    assert "no OpenCL device 30" in qfleet("run", "studio", "--device=30", status=69).stderr


def test_doctor_shows_that_the_device_agrees(qfleet):
    assert "agrees with the native backend" in qfleet("doctor").stdout


def test_a_name_stays_text(qfleet):
    name = '%s%n "é" \x1b[2J'
    assert qfleet.simulate({"name": name})["run"]["name"] == name
    (text,) = qfleet.folder.glob("logs/*.txt")
    assert text.read_text().startswith('%s%n "é" ?[2J: completed')


def test_a_far_car_that_lacks_its_link_is_found(qfleet):
    fleet = "route.straight: 1e6\nfleet.vehicles: 100000\nv2v.topology: pf\n"
    scenario = qfleet.write("far.yaml", fleet + "cars: {77777: {controller: path}}")
    assert "from car 0 to car 77777" in qfleet("check", scenario, status=65).stderr
