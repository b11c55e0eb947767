"""Each script is a program to the monitor, with its own cars, time and memory."""

import json

from conftest import sets, wait_for
from scripting import ENVIRONMENT, command, run

from qfleet.scripts.backlog import KEPT_STEPS, Backlog

EXTERNAL = sets({"traffic": [{"roam": True}, *[{"roam": True, "controller": "external"}] * 2]})
# `select.poll` waits in real time.
DRIVER = """
    import qfleet, select
    print("pid", os.path.basename(__file__), os.getpid())
    car = QCar(readMode=1, frequency=100)
    kept = []
    while True:
        car.read_write_std(0.05, 0)
        with qfleet.timed("think"):
            {}
"""


def programs(report):
    return {row["name"]: row for row in report["processes"] if row["role"] == "program"}


def live(qfleet):
    path = next(qfleet.tmp.glob("*/live.json"), None)
    return json.loads(path.read_text()) if path else {"bottlenecks": [], "processes": []}


def finding(sample, kind, name):
    pid = programs(sample).get(name, {}).get("pid")
    found = [row for row in sample["bottlenecks"] if (row["kind"], row["pid"]) == (kind, pid)]
    return found[0] if found else None


def test_a_slow_script_is_named_and_not_one_that_waits_behind_it(qfleet):
    slow, quick = DRIVER.format("select.poll().poll(40)"), DRIVER.format("print(end='.\\n')")
    report, printed = run(qfleet, slow, quick, options=[*EXTERNAL, "--duration=0.3"])
    first, second = programs(report).values()
    for row, name, car in [(first, "car0.py", 1), (second, "car1.py", 2)]:
        assert f"pid {name} {row['pid']}\n" in printed
        assert (row["name"], row["script"], row["cars"]) == (name, name, 1)
        assert row["car_numbers"] == [car] and row["pss_bytes"] > 0
    assert report["metrics"]["tick.work_max_ms"] == report["metrics"]["tick.max_ms"] >= 40  # --fast
    assert first["step_ms"] >= 38 and second["step_ms"] < first["step_ms"] / 2
    (conductor,) = (row for row in report["processes"] if row["role"] == "conductor")
    assert conductor["cars"] is None and conductor["car_numbers"] is None

    found = next(row for row in report["bottlenecks"] if row["kind"] == "slow_program")
    assert found["pid"] == first["pid"]
    assert f"car 1's program (car0.py, pid {first['pid']}) " in found["evidence"]
    assert "--profile functions" in found["advice"]
    assert "C file" not in found["advice"] and "control_rate" not in found["advice"]
    timer = next(row for row in report["timers"] if row["pid"] == first["pid"])
    assert timer["name"] == "think" and timer["calls"] >= 29 and timer["min_us"] >= 40_000


def test_a_script_that_holds_one_step_and_a_child_that_leaks_are_named_meanwhile(qfleet):
    holding = """
        import select
        QCar().read()
        if not (child := os.fork()):
            time.sleep(0.1)
            kept = []
            while not os.path.exists("seen"):
                kept.append(b"x" * 200_000)
                select.poll().poll(20)
            os._exit(0)
        os.waitpid(child, 0)
    """
    quick = "car = QCar(readMode=1)\nfor _ in range(100): car.read()"
    script = qfleet.popen(*command(qfleet, [quick, holding]), env=ENVIRONMENT)

    def both():
        sample = live(qfleet)  # in which the child, the later row, stands for its file
        found = [finding(sample, kind, "car1.py") for kind in ("slow_program", "memory_growth")]
        return all(found) and programs(sample)["car1.py"]["car_numbers"] == [] and found

    slow, leak = wait_for(both)
    assert f"the script car1.py (pid {slow['pid']}) " in slow["evidence"]
    assert leak["evidence"].startswith(f"the script car1.py (pid {leak['pid']}) grew")
    assert "--profile memory, which names" in leak["advice"]
    listed = json.loads(qfleet("monitor", "qcar", "--json").stdout)
    ours = [row for row in listed if row["run"] == script.pid and row["role"] == "program"]
    cars = {row["pid"]: (row["name"], row["car_numbers"]) for row in ours}
    assert cars[leak["pid"]] == ("car1.py", [])
    assert sorted(cars.values()) == [("car0.py", [0]), ("car1.py", []), ("car1.py", [1])]
    qfleet.write("seen", "")
    assert script.communicate(timeout=60) and script.returncode == 0


def test_the_readings_that_are_kept_for_a_slow_reader_do_not_pass_for_a_leak(qfleet):
    code = """
        def anonymous_bytes():
            return 1024 * int(open("/proc/self/status").read().split("RssAnon:")[1].split()[0])
        car = QCar(readMode=1, frequency=500)
        car.read_write_std(0.1, 0)
        before = anonymous_bytes()
        time.sleep(4)
        assert anonymous_bytes() - before < 500_000
        car.read()
        assert car.motorTach < 0.05  # the sample from just after the start
    """
    assert run(qfleet, code)[0]["run"]["status"] == "completed"


def test_a_backlog_keeps_its_latest_readings_exactly():
    def reading(step):
        return step / 3, -0.1, step, (0.1, 0.2, 0.3), (720, 2, -(2**60), *[step / 7] * 8)

    backlog = Backlog()
    for step in range(KEPT_STEPS + 10):
        backlog.add(100 * step, reading(step))
    last = KEPT_STEPS + 9
    for time_ns, step in [
        (0, 10),
        (1199, 11),
        (1200, 12),
        (100 * last - 1, last - 1),
        (1e18, last),
    ]:
        assert backlog.find(time_ns) == reading(step)
