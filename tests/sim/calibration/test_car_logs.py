"""The forms in which a car's log may come, and those that are refused."""

import functools
import json
import math

import pytest
from drives import CAR, COLUMNS, as_csv, blur, drive

HEADER = "t,throttle,steering,speed\n"


@functools.cache
def rows():
    return blur(drive(duration=12, rate=50), scale=0.1)


def scaled(**factors):
    return [{k: v * factors.get(k, 1) for k, v in row.items()} for row in rows()]


def held():
    last = {"x": 0, "y": 0, "heading": 0}
    return [last := last | row for row in rows()]


def in_other_units():
    degrees = math.degrees(1)
    factors = {"steering": degrees, "yaw_rate": degrees, "heading": degrees}
    header = "time_ms,Throttle (%),steering [°],Speed km/h,gyro_z [deg/s],x_cm,y_cm,yaw_deg"
    return as_csv(scaled(t=1e3, throttle=100, speed=3.6, x=100, y=100, **factors), header=header)


def with_units_below():
    header = ",".join(COLUMNS) + "\ns,-,deg,m/s,rad/s,m,m,rad"
    return as_csv(scaled(steering=math.degrees(1)), header=header)


def among_other_columns():
    more = [row | {"speed_ref": 9, "x_ref": 9, "battery": 12} for row in rows()]
    return as_csv(more, ["speed_ref", "x_ref", *reversed(COLUMNS), "battery"])


def far_away_in_unix_time():
    shifts = {"t": 1.7e9, "x": 5e5, "y": 5e6}
    return as_csv([{k: v + shifts.get(k, 0) for k, v in row.items()} for row in rows()])


def a_row_for_each_topic():
    topics = [["throttle", "steering"], ["speed"], ["yaw_rate"], ["x", "y", "heading"]]
    return as_csv([{k: r[k] for k in ["t", *keys] if k in r} for r in rows() for keys in topics])


FORMS = {
    "units": in_other_units,
    "units below": with_units_below,
    "other columns": among_other_columns,
    "Unix time": far_away_in_unix_time,
    "topics": a_row_for_each_topic,
    "repeated fixes": lambda: as_csv(held()),
    "nan": lambda: as_csv(rows()).replace(",,,\n", ",nan,NaN,nan\n"),
    "spreadsheet": lambda: "Drive 3\r\n" + as_csv(rows()).replace(",", ";").replace(".", ","),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_log_gives_the_same_car_in_any_form(qfleet, form):
    qfleet.write("log.csv", FORMS[form]())
    result = json.loads(qfleet("calibrate", "log.csv", "--json").stdout)
    found = {key: row["value"] for key, row in result["parameters"].items()}
    assert found == pytest.approx(CAR, rel=0.01) and not result["notes"]


def test_a_speed_that_is_slower_than_the_rows_counts_once(qfleet):
    slow = [row | {"speed": rows()[i - i % 5]["speed"]} for i, row in enumerate(rows())]
    qfleet.write("log.csv", as_csv(slow, COLUMNS[:4]))
    result = json.loads(qfleet("calibrate", "log.csv", "--json").stdout)
    assert result["errors"]["speed"]["readings"] == math.ceil(len(slow) / 5)
    assert result["parameters"]["fleet.motor.lag"]["value"] == pytest.approx(0.38, rel=0.02)


def ticking(count, step):
    return HEADER + "".join(f"{i * step},0,0,0\n" for i in range(count))


REFUSALS = {
    "log.csv:1: there is no column of steering": lambda: "t,throttle,speed\n0,0,0\n",
    "log.csv:1: unknown columns": lambda: "t,throttle,steering\n0,0,0\n",
    "log.csv:1: 4 columns have no names": lambda: "0,0,0,0\n",
    "log.csv:1: two columns may be the throttle": lambda: "throttle," + HEADER + "0,0,0,0,0\n",
    "log.csv:3: steering must be a finite number": lambda: HEADER + "0,0,0,0\n1,0,left,0\n",
    "log.csv:3: time must be a finite number": lambda: HEADER + "0,0,0,0\n,0,0,0\n",
    "log.csv:3: the time goes back by 0.5 s": lambda: HEADER + "1,0,0,0\n0.5,0,0,0\n",
    "log.csv:2: throttle must be from -1 to 1": lambda: HEADER + "0,15,0,0\n",
    "log.csv:2: steering of 20 rad": lambda: HEADER + "0,0,20,0\n",
    "log.csv:2: speed cannot be 1e+300": lambda: HEADER + "0,0,0,1e300\n",
    "log.csv: the column of throttle is empty": lambda: HEADER + "0,,0,0\n",
    "log.csv: 5 speeds over 0.4 s": lambda: ticking(5, 0.1),
    "log.csv: the rows are 10 s apart": lambda: ticking(50, 10),
    "more than the limit of 3600 s": lambda: ticking(10000, 0.4),
    "log.csv:400002: more than the limit of 400000 rows": lambda: HEADER + "0,0,0,0\n" * 400001,
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_bad_log_is_refused_with_its_place_and_cause(qfleet, message):
    qfleet.write("log.csv", REFUSALS[message]())
    assert message in qfleet("calibrate", "log.csv", status=65).stderr


def test_mistakes_in_the_arguments_are_refused(qfleet):
    log = qfleet.write("log.csv", ticking(50, 0.1))
    assert "qcar2-dynamic" in qfleet("calibrate", log, "--model=qcar3", status=64).stderr
    assert "name a CSV log" in qfleet("calibrate", status=64).stderr
    assert "not a page" in qfleet("calibrate", log, "--html", log, status=65).stderr
    assert "cannot read absent.csv" in qfleet("calibrate", "absent.csv", status=65).stderr
