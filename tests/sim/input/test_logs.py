"""Logs and drive cycles are read in their own units, on their own clocks and with their stops."""

import itertools
import math
import random
import re

import pytest
from conftest import PLAIN, ROOT, sets
from pytest import approx

LOGS = ROOT / "tests/data/logs"
ONE_CAR = {"route.straight": 5000, "fleet.vehicles": 1, "fleet.model": "lag", "duration": 12}
ONE_CAR |= {"fleet.max_accel": 3, "fleet.max_brake": 3}


def check(qfleet, settings, status=0):
    result = qfleet("check", PLAIN, "--backend=native", *sets(settings), status=status)
    return result.stdout + result.stderr


def drive(qfleet, profile, **settings):
    """The run, and the leader's speed by time."""
    settings = {key.replace("__", "."): value for key, value in settings.items()}
    report, (rows,) = qfleet.record(ONE_CAR | {"leader.profile": profile} | settings)
    return report["run"], {round(row["t"], 3): row["speed"] for row in rows}


def test_a_drive_cycle_in_mph_is_converted_and_check_says_so(qfleet):
    path = str(LOGS / "cycle-mph.txt")
    _, speeds = drive(qfleet, path, duration=50)
    assert speeds[45] == approx(45 * 1609.344 / 3600, abs=1e-3)
    shown = check(qfleet, ONE_CAR | {"leader.profile": path})
    assert "column 1, 'Test Time, secs': time in s\n" in shown
    assert "column 2, 'Target Speed, mph': speed in mph, times 0.44704 for m/s" in shown


@pytest.mark.parametrize("name", ["unix-times.csv", "units-row.csv"])
def test_a_log_gives_the_run_of_the_profile_that_it_holds(qfleet, name):
    run, speeds = drive(qfleet, str(LOGS / name))
    assert speeds[7] == approx(0.8, abs=0.01)
    inline, _ = drive(qfleet, [[0, 0], [5, 0.8], [10, 0.8], [15, 0]])
    assert run["fingerprint"] == inline["fingerprint"]


def test_a_profile_that_begins_after_the_run_names_the_key_that_moves_it(qfleet):
    path = str(LOGS / "late-start.csv")
    run, speeds = drive(qfleet, path)
    assert "set leader.profile_start to 12200" in run["notes"][0]
    assert speeds[7] == approx(0.2, abs=0.01) and "profile_start" not in run["config"]["leader"]
    run, speeds = drive(qfleet, path, leader__profile_start=12200)
    assert speeds[7] == approx(0.8, abs=0.01) and not run["notes"]


def test_a_run_can_start_anywhere_in_a_profile(qfleet):
    expected = drive(qfleet, [[0, 0.5], [2, 1], [6, 0]])[0]["fingerprint"]
    qfleet.write("unix.csv", "t,v\n1731500000,3\n1731500001,0\n1731500005,1\n1731500009,0\n")
    for profile, start in [
        ([[0, 3], [1, 0], [5, 1], [9, 0]], 3),
        ([[-9, 0], [-5, 1], [-1, 0]], -7),
        ("unix.csv", 3),
        ("unix.csv", 1731500003),
    ]:
        assert drive(qfleet, profile, leader__profile_start=start)[0]["fingerprint"] == expected


def test_profile_start_is_not_ignored_in_silence(qfleet):
    start = {"leader.profile_start": 50}
    assert "needs a leader.profile" in check(qfleet, start, status=65)
    assert "profile_start is not used" in check(qfleet, start | {"leader.follows": True})
    assert "is past the profile" in check(qfleet, start | {"leader.profile": [[0, 1], [9, 0]]})


def digest(qfleet, key, text, settings=None):
    qfleet.write("t.csv", text)
    base = {"fleet.vehicles": 1, "fleet.model": "lag", "duration": 0.05}
    return qfleet.simulate(base | {key: "t.csv"} | (settings or {}))["run"]["inputs"][key]


def rows(form, *columns):
    return "".join(form.format(*row) + "\n" for row in zip(*columns, strict=True))


# Each is a speed of 0, 11.176 and 22.352 m/s at 0, 0.3 and 1.5 s.
S, MS, NS = [0, 0.3, 1.5], [0, 300, 1500], [0, 300_000_000, 1_500_000_000]
MPS, MPH, MMPS = [0, 11.176, 22.352], [0, 25, 50], [0, 11176, 22352]
UNIX_NS = [1731500000_900000001 + ns for ns in NS]
UNIX_S = [f"{ns // 10**9}.{ns % 10**9:09}" for ns in UNIX_NS]
SECONDS = ["58.9", "59.2", "00.4"]
ROS1 = "%time,field.header.seq,field.header.stamp,field.header.frame_id,field.pose.pose.position.x"
PROFILES = {
    "suffixes": "time_ms,speed_mph\n" + rows("{},{}", MS, MPH),
    "brackets": "Speed [mm/s];Time (µs)\n" + rows("{};{}000", MMPS, MS),
    "Windows-1252": ("t [µs],v\n" + rows("{}000,{}", MS, MPS)).encode("cp1252"),
    "words": "Time in milliseconds,Vehicle speed in miles per hour\n" + rows("{},{}", MS, MPH),
    "humps": "timeNs,speedMph\n" + rows("{},{}", NS, MPH),
    "units alone": "FTP\nseconds\tmph\n" + rows("{}\t{}", S, MPH),
    "FASTSim": "cycSecs,cycMps,cycGrade\n" + rows("{},{},0", S, MPS),
    "a row of units": "time,gear,speed\nms,-,mph\n" + rows("{},1,{}", MS, MPH),
    "a row of units and spaces": "time speed\n[ms] [mph]\n" + rows("{} {}", MS, MPH),
    "a comment of units": "# time,speed\n# ms,mph\n" + rows("{},{}", MS, MPH),
    "a comment that is no units": "lap,t,v\n# run 2, h\n" + rows("1,{},{}", S, MPS),
    "WLTP": "Total elapsed time;Phase elapsed time;WLTC class 3, vehicle speed\ns;s;mph\n"
    + rows("{};7;{}", S, MPH),
    "the base unit first": "t,speed_kmh,speed,vx,stamp\n" + rows("{},1,{},2,3", S, MPS),
    "Unix s": "timestamp,vx\n" + rows("{},{}", UNIX_S, MPS),
    "Unix ms": "t,v\n" + rows("{},{}", [n // 10**6 for n in UNIX_NS], MPS),
    "Unix us, no header": rows("{},{}", [n // 10**3 for n in UNIX_NS], MPS),
    "Unix ns": "t;v\n" + rows("{};{}", UNIX_NS, MPS),
    "rostopic": f"{ROS1},field.twist.twist.linear.x,field.twist.twist.angular.x\n"
    + rows("{},1,5,odom,9,{},0", UNIX_NS, MPS),
    "rostopic in a simulation": "%time,field.linear.x\n" + rows("{},{}", NS, MPS),
    "a MATLAB comment": "%time,speed\n" + rows("{},{}", S, MPS),
    "PlotJuggler": "__time,/imu/linear_acceleration/x,/odom/twist/twist/linear/x\n1731499999,4,\n"
    + rows("{0},,{1}\n{0},4,", UNIX_S, MPS),
    "ROS 2": "header.stamp.nanosec,header.stamp.sec,twist.linear.x\n"
    + rows("{},{},{}", [n % 10**9 for n in UNIX_NS], [n // 10**9 for n in UNIX_NS], MPS),
    "Foxglove": "elapsed time,receive time,header.stamp,topic,value\n"
    + rows("{},{},{},/odom.twist.twist.linear.x,{}", S, UNIX_S, UNIX_S, MPS),
    "ISO": "time,speed\n"
    + rows("{}:{},{}", ["2024-12-31T23:59", "2024-12-31 23:59", "2025-01-01T00:00"], SECONDS, MPS),
    "ISO zones": "timestamp;speed\n"
    + rows(
        "2024-10-27T{}:{}{};{}", ["02:59", "00:59", "02:00"], SECONDS, ["+02:00", "Z", "+0100"], MPS
    ),
    "time of day": "date,time,speed\n"
    + rows("13/11/24,{}:{},{}", ["9:59"] * 2 + ["10:00"], SECONDS, MPS),
}


def test_a_profile_in_any_usual_form_gives_the_very_same_numbers(qfleet):
    clean = digest(qfleet, "leader.profile", "t,v\n" + rows("{},{}", S, MPS))
    read = {name: digest(qfleet, "leader.profile", text) for name, text in PROFILES.items()}
    assert read == dict.fromkeys(PROFILES, clean)
    german = "Zeit [ms];Gang;Tempo\n;;mph\n" + rows("{};1;{}", MS, MPH)
    assert digest(qfleet, "leader.profile", german, {"leader.profile_columns": [1, 3]}) == clean


@pytest.mark.parametrize(
    "header, mps",
    [
        ("t,v (km/h)", 10),
        ("t,v_kph", 10),
        ("t,v [km·h-1]", 10),
        ("t,v (ft/s)", 10.9728),
        ("t,v (cm/s)", 0.36),
        ("t,v [kn]", 18.52),
        ("t,v [m s^-1]", 36),
    ],
)
def test_a_speed_of_36_is_converted(qfleet, header, mps):
    qfleet.write("t.csv", f"{header}\n0,36\n")
    assert drive(qfleet, "t.csv", fleet__initial_speed=mps)[1][10] == approx(mps, abs=1e-3)


def test_a_route_in_any_usual_form_gives_the_very_same_numbers(qfleet):
    clean = digest(qfleet, "route.file", "x,y\n0,0\n7.62,3.048\n")
    for text in [
        "x_mm,y_mm\n0,0\n7620,3048\n",
        "X [ft];Y [in]\n0;0\n25;120\n",
        "# x (cm), y (mm)\n0,0\n762,3048\n",
        "x,y\nft,ft\n0,0\n25,10\n",
        "x_mm,y_mm,x,y,lat,lon\n1,1,0,0,1,1\n2,2,7.62,3.048,2,2\n",
        "Northing,Easting\n0,0\n3.048,7.62\n",
        f"{ROS1},field.pose.pose.position.y,field.pose.pose.orientation.x\n"
        "1,1,1,odom,0,0,1\n2,2,2,odom,7.62,3.048,1\n",
    ]:
        assert digest(qfleet, "route.file", text) == clean, text
    chosen = {"route.columns": [2, 1]}
    assert digest(qfleet, "route.file", "b_ft,a_ft\n0,0\n10,25\n", chosen) == clean


@pytest.mark.parametrize(
    "text, message",
    [
        ("t,v (furlong/h)\n0,1\n", "t.csv:1: unknown columns.*leader.profile_columns"),
        ("t,v\ns,rpm\n0,1\n", "t.csv:2: .* a unit of speed, not 'rpm'.*leader.profile_columns"),
        ("t,v\ns,км/ч\n0,1\n", "t.csv:2: .* a unit of speed, not"),
        ("t;v\n12.200,0;0,2\n", "t.csv:2: .*no mark for thousands"),
        ("t,v_mph\ns,km/h\n0,1\n", "t.csv:2: speed is in km/h here, but in mph above"),
        ("t,v\n01/02/2024 10:00:00,1\n", "t.csv:2: .*write dates as in.*profile_columns"),
        ("t,v\n2024-02-30T10:00:00,1\n", "t.csv:2: expected numbers"),
        ("t,v\n2024-02-03T10:00:00Z,1\n2024-02-03T10:00:01,1\n", "t.csv:3: .*like the first"),
        ("t,v\n1731500000,1\n1731500001000,1\n", "t.csv:3: .*like the first"),
        ("t,v\n300000000,1\n", "t.csv:2: time must be from 0 .*leader.profile_start"),
        ("t,v\n-1,1\n", "t.csv:2: time must be from 0 .*leader.profile_start"),
        ("t,v\n0,1\n1,-0.5\n", "t.csv:3: speed must be .*cars do not reverse"),
        ("t,v\n0,1\n1,\n2,1\n", "t.csv:3: speed must be a finite number"),
        ("t,v,z\n0,,1\n", "the column of speed is empty"),
        ("t,topic,value\n0,/imu.linear_acceleration.x,1\n", "leader.profile_columns"),
        (
            "t,topic,value\n0,/a.twist.linear.x,1\n1,/b.twist.linear.x,2\n",
            "t.csv:3: .*second topic",
        ),
    ],
)
def test_a_profile_in_doubt_is_refused_with_its_cause(qfleet, text, message):
    qfleet.write("t.csv", text)
    assert re.search(message, check(qfleet, {"leader.profile": "t.csv"}, status=65))


def route(qfleet, path, status=0, **settings):
    """Its length, whether it is closed, and all that `check` says."""
    said = check(qfleet, {"route.file": str(path), "fleet.vehicles": 1} | settings, status)
    found = re.search(r"route +([\d.]+) m, (\w+)", said)
    return (float(found[1]), found[2], said) if found else said


def test_a_logged_car_that_rolls_back_leaves_a_route_and_a_note(qfleet):
    length, ends, said = route(qfleet, LOGS / "rolls-back.csv")
    assert (length, ends) == (approx(7.8, abs=0.05), "open") and "stands or rolls back" in said


def test_latitude_and_longitude_become_metres_east_and_north(qfleet):
    path = LOGS / "lat-lon.csv"
    assert route(qfleet, path)[:2] == (approx(2 * math.pi * 20, abs=0.05), "closed")
    settings = {"route.file": str(path), "fleet.vehicles": 1, "leader.speed": 1}
    last = qfleet.record(settings)[1][0][-1]  # anticlockwise from the circle's east
    angle = last["s"] / 20
    expected = (20 * math.cos(angle) - 20, 20 * math.sin(angle))
    assert (last["x"], last["y"]) == approx(expected, abs=0.05)


# A thousandth of a degree on WGS 84: 111.319 m along the equator, and at 45 degrees 78.847 m along
# the parallel and 111.132 m along the meridian.
@pytest.mark.parametrize(
    "text, columns, length",
    [
        ("lon,lat\n179.9995,0\n-179.9995,0\n", None, 111.319),
        ("field.latitude,field.longitude\n-45,-70\n-45,-70.001\n", None, 78.847),
        ("Lat (°);Lng (°)\n45,0000;-7\n45,0010;-7\n", None, 111.132),
        ("lat,lon,lat\n45,7,0\n45,7.001,0\n", [1, 2], 78.847),
    ],
)
def test_degrees_are_read_in_either_order_anywhere_on_earth(qfleet, text, columns, length):
    path = qfleet.write("t.csv", text)
    assert route(qfleet, path, **{"route.columns": columns})[0] == approx(length, abs=0.002)


def logged(legs, step, jitter=0.0, noise=0.0, radius=8.0, seed=1):
    """The points of a car on a circle that drives to each distance in turn, and stands there."""
    gauss = random.Random(seed).gauss
    places = [(legs[0], jitter)] * 60
    for start, end in itertools.pairwise(legs):
        count = max(round(abs(end - start) / step), 1)
        places += [(start + (end - start) * i / count, noise) for i in range(count)]
        places += [(end, jitter)] * 60
    return [
        (
            radius * math.cos(s / radius) + gauss(0, sigma),
            radius * math.sin(s / radius) + gauss(0, sigma),
        )
        for s, sigma in places
    ]


def log_write(qfleet, points, in_degrees=False):
    if in_degrees:  # at the equator
        text = "".join(f"{x / 111319.5:.9f},{y / 110574.3:.9f}\n" for x, y in points)
        return qfleet.write("log.csv", "lon,lat\n" + text)
    return qfleet.write("log.csv", "x,y\n" + "".join(f"{x:.4f},{y:.4f}\n" for x, y in points))


@pytest.mark.parametrize("jitter, noise", [(0, 0), (0.003, 0.003), (0.02, 0), (0.1, 0.01)])
def test_a_log_may_stand_and_roll_back_anywhere(qfleet, jitter, noise):
    for legs in [[0, 10, 9.7, 20], [0.2, 0, 20], [0, 20, 19.8], [0, 5, 4.9, 12, 11.4, 20]]:
        length, ends, said = route(qfleet, log_write(qfleet, logged(legs, 0.02, jitter, noise)))
        assert (length, ends) == (approx(20, abs=0.5 if jitter else 0.01), "open"), legs
        assert "tighter" not in said, legs


@pytest.mark.parametrize("jitter, noise", [(0.05, 0.02), (0.5, 0), (0.5, 0.2), (1.5, 0.1)])
@pytest.mark.parametrize("in_degrees", [False, True])
def test_a_gps_log_may_jitter_where_it_stands(qfleet, jitter, noise, in_degrees):
    points = logged([0, 100, 99.6, 200], 1, jitter, noise, radius=100)
    length, ends, _ = route(qfleet, log_write(qfleet, points, in_degrees))
    assert (length, ends) == (approx(200, rel=0.04), "open")


def test_a_logged_lap_that_stops_just_past_its_start_is_closed(qfleet):
    points = logged([0, 20, 19.8, 16 * math.pi + 0.1], 0.1, jitter=0.005)
    length, ends, said = route(qfleet, log_write(qfleet, points))
    assert (length, ends) == (approx(16 * math.pi, abs=0.05), "closed") and "tighter" not in said


@pytest.mark.parametrize("jitter, noise", [(0, 0), (0.003, 0.003), (0.02, 0.005)])
@pytest.mark.parametrize("legs", [[0, 10, 8.5, 20], [0, 10, 5], [2, 0, 10], [0, 5, 4.9, 10, 8]])
def test_a_log_that_truly_reverses_is_refused(qfleet, legs, jitter, noise):
    path = log_write(qfleet, logged(legs, 0.02, jitter, noise))
    assert "doubles back" in route(qfleet, path, status=65)


def test_an_endless_pipe_is_refused_at_the_limit(qfleet):
    source = qfleet.spawn(["yes", "# " + "comment " * 100])
    feed = qfleet.spawn(["sh", "-c", "printf '0,0\\n9,0\\n'; exec cat"], stdin=source.stdout)
    source.stdout.close()
    refusal = qfleet("check", PLAIN, "--set=route.file=/dev/stdin", stdin=feed.stdout, status=65)
    feed.stdout.close()
    assert "larger than the limit of 256 MiB" in refusal.stderr
    for process in [feed, source]:
        process.wait()


def test_times_of_day_go_on_past_midnight(qfleet):
    qfleet.write("late.csv", "time,speed\n23:59:58,0\n00:00:03,0.8\n00:00:08,0.8\n")
    inline, _ = drive(qfleet, [[0, 0], [5, 0.8], [10, 0.8]])
    assert drive(qfleet, "late.csv")[0]["fingerprint"] == inline["fingerprint"]


def test_units_between_spaces_are_never_given_to_the_wrong_column(qfleet):
    qfleet.write("short.txt", "time gear speed\nms km/h\n0 1 0\n5000 1 3.6\n")
    assert "short.txt:2: this row has fewer" in check(qfleet, {"leader.profile": "short.txt"}, 65)
    qfleet.write("full.txt", "time gear speed\nms - km/h\n0 1 0\n5000 1 3.6\n")
    assert drive(qfleet, "full.txt")[1][11] == approx(1, abs=0.01)
