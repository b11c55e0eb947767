"""Which car a script gets, how a run of scripts ends, and the examples."""

import json
import os
import re
import signal
import sys

import pytest
from conftest import PLAIN, ROOT, sets, wait_for
from scripting import QUICK, command, poses_of, run

FOR_EVER = """
    car = QCar(readMode=1, frequency=100)
    try:
        car.read()
        open("driving", "w").close()
        while True:
            car.read_write_std(0.1, 0.3)
    finally:
        car.read_write_std(0, 0)
        time.sleep(1)
        print("tidied up")
"""
OWN_SETUP = """
    qlabs.destroy_all_spawned_actors()
    assert QLabsQCar2(qlabs).spawn_id(0, [{0}0, -30, 0]) == 0
    gps = QCarGPS()
    assert gps.readGPS()
    near(gps.position, [{0}, -3, 0])
"""


def test_the_examples_drive_their_own_loops_among_traffic_with_one_answer(qfleet):
    files = sorted(ROOT.glob("python/examples/scripts/*_loop.py"))
    options = [*QUICK, "--fast", "--scenario=studio-traffic", "--duration=10"]
    first, again = (qfleet("script", *files, *options, f"--workers={n}") for n in (1, 2))
    report, other = json.loads(first.stdout), json.loads(again.stdout)
    assert report["run"]["fingerprint"] == other["run"]["fingerprint"]
    assert report["run"]["vehicles"] == 2 + 8
    drives = re.findall(r"drove (\S+) m, at most (\S+) m", first.stderr)
    assert len(drives) == 2 and all(float(s) > 1 and float(off) < 0.05 for s, off in drives)


def test_files_that_each_spawn_actor_0_get_a_car_each_and_a_third_a_free_node(qfleet):
    report, _ = run(qfleet, OWN_SETUP.format(1), OWN_SETUP.format(2), "")
    assert [pose[:2] for pose in poses_of(report)] == [[1, -3], [2, -3], [0, 0.13024]]


@pytest.mark.parametrize(
    ("settings", "car"),
    [
        ({}, "0"),
        ({"cars.3.controller": "external"}, "3"),
        ({"traffic": [{"roam": True}, {"nodes": [4, 14], "controller": "external"}]}, "1"),
    ],
)
def test_a_script_takes_the_scenarios_external_car_or_else_the_first(qfleet, settings, car):
    walls = {"obstacles.boxes": [[9, 9, 1, 1, 0]]}
    setup = "QLabsBasicShape(qlabs).spawn([80, 0, 0])"
    options = [f"--scenario={PLAIN}", *sets(settings | walls)]
    report, _ = run(qfleet, OWN_SETUP.format(5), setup=setup, options=options)
    config = report["run"]["config"]
    assert [name for name, own in config["cars"].items() if "pose" in own] == [car]
    assert config["obstacles"]["boxes"] == [[9, 9, 1, 1, 0], [8, 0, 0.1, 0.1, 0]]


def test_an_early_end_stops_one_car_and_the_duration_interrupts_the_rest(qfleet):
    early = "QCar().write(0.2, 0); time.sleep(1)"
    polite = """
        import signal
        stops = []
        signal.signal(signal.SIGINT, lambda *_: stops.append(time.monotonic()))
        first = QCar(hilPort=18800)
        while not stops:
            first.read()
            time.sleep(0.01)
        near([*stops, first.motorTach], [6, 0], 0.01)
        assert first.motorEncoder > 100_000
        print("stopped")
    """
    stubborn = """
        car = QCar(readMode=1, frequency=1)
        while True:
            try:
                car.read()
            except BaseException:
                pass
    """
    report, printed = run(qfleet, early, FOR_EVER, polite, stubborn, options=["--duration=6"])
    assert (report["run"]["status"], report["run"]["ticks"]) == ("completed", 120)
    assert printed.endswith("stopped\ntidied up\n")


@pytest.mark.parametrize(
    ("code", "status", "cause"),
    [
        ("def (", 1, "car1.py failed: SyntaxError"),
        ("from hal.products.mats import X", 69, "git clone https://github.com/quanser/"),
        (
            "QCar(1, 10).read(); threading.Thread(target=lambda: 1 / 0).start()",
            1,
            "t = 0.1 s: Zero",
        ),
        ("QCar(1, 10).read(); os.kill(os.getpid(), 9)", 1, "was killed by signal 9"),
        ("QCar(1, 10).read(); sys.exit(3)", 1, "exited with status 3"),
    ],
)
def test_a_script_that_fails_fails_the_run_which_still_has_a_report(qfleet, code, status, cause):
    report, printed = run(qfleet, FOR_EVER, code, status=status)
    (saved,) = qfleet.folder.glob("logs/*.json")
    assert json.loads(saved.read_text())["run"]["error"] == report["run"]["error"]
    assert report["run"]["status"] == "failed" and cause in report["run"]["error"]
    assert ('car1.py", line 11' in printed) == ("Error" in report["run"]["error"])


def test_an_exception_while_tidying_up_amends_the_report(qfleet):
    run(qfleet, FOR_EVER.replace('print("tidied up")', "1 / 0"), options=["--duration=1"], status=1)
    (saved,) = qfleet.folder.glob("logs/*.json")
    assert "failed after the run: ZeroDivision" in json.loads(saved.read_text())["run"]["error"]


def test_a_script_that_hangs_is_shown_where_it_stands(qfleet):
    code = "QCar().read()\nos.read(os.pipe()[0], 1)"
    report, printed = run(qfleet, code, options=["--set=run.program_timeout=0.5"], status=1)
    assert "did not answer" in report["run"]["error"] and 'car0.py", line 12' in printed


@pytest.mark.parametrize("before_the_run", [False, True])
def test_ctrl_c_leaves_a_report(qfleet, before_the_run):
    code = "open('driving', 'w'); os.system('sleep 99')" if before_the_run else FOR_EVER
    process = qfleet.popen(*command(qfleet, [code]))
    wait_for((qfleet.folder / "driving").exists)
    os.killpg(process.pid, signal.SIGINT)
    output, errors = process.communicate(timeout=60)
    assert (process.returncode, json.loads(output)["run"]["status"]) == (130, "interrupted")
    assert ("tidied up" in errors) != before_the_run


def test_no_script_outlives_a_launcher_that_is_killed(qfleet):
    process = qfleet.popen(*command(qfleet, [FOR_EVER]))
    wait_for((qfleet.folder / "driving").exists)
    process.kill()
    process.communicate(timeout=60)
    assert wait_for(lambda: not qfleet.survivors())


def test_the_users_own_libraries_do_the_rest_and_only_scripts_see_the_stand_ins(qfleet):
    for name in ["pal/__init__.py", "pal/products/qcar.py", "qvl/__init__.py", "hal/__init__.py"]:
        qfleet.write(f"library/{name}", f"assert {name!r}.endswith('l/__init__.py'); REAL = True")
    code = """
        import hal, pal, qvl, subprocess
        assert hal.REAL and pal.REAL and not hasattr(qvl, "REAL") and __name__ == "__main__"
        subprocess.run([sys.executable, "-c", "from qvl import REAL"], check=True)
    """
    assert run(qfleet, code, env={"PYTHONPATH": "library"})[0]["run"]["status"] == "completed"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 64, "name a Python file"),
        (["gone.py"], 65, "cannot read the script gone.py"),
        (["a.py", "--record=a.py"], 65, "is a script of this run"),
        (["a.py", "--python=./gone"], 69, "name a Python with --python"),
        (["a.py", "--python=true"], 1, "Python ended before"),
        (["a.py", "--python=./bare"], 69, "-m pip install numpy pyzmq"),
        (["a.py", "--set=traffic=[{nodes: [99, 1]}]"], 65, "99"),
        (
            ["a.py", "a.py", "--set=fleet.vehicles=1"],
            65,
            "need 2 cars, but the scenario has only 1",
        ),
    ],
)
def test_bad_input_is_refused_before_any_script_runs(qfleet, arguments, status, message):
    qfleet.write("a.py", "print('ran')")
    qfleet.write("bare", f'#!/bin/sh\nexec {sys.executable} -S "$@"').chmod(0o755)
    done = qfleet("script", *arguments, status=status)
    assert message in done.stderr and "ran" not in done.stdout.split()
