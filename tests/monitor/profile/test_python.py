"""Profiles of users' Python programs, and what a comparison makes of them."""

import json
import os
import re
import shutil
import signal
import sys
import textwrap
from pathlib import Path

import pytest
from conftest import BINARY, PLAIN, ROOT, needs_root, only_with_all, output_of, wait_for
from planted import PROGRAMS

sys.path.insert(0, str(ROOT / "tests/scripts"))
import scripting

QUICK = ["thread", "child", "sleep", "leak", "leak in a child's thread"]


def profile(qfleet, what, *command, out="logs", **options):
    done = qfleet("monitor", "exec", f"--profile={what}", f"--out={out}", "--", *command, **options)
    (path,) = (qfleet.folder / out).glob("performance_report_*.json")
    return json.loads(path.read_text()), done


def by_name(rows):
    return {row["name"]: row for row in rows}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else only_with_all) for name in PROGRAMS]
)
def test_a_planted_fault_is_the_first_finding_and_explains_the_difference(qfleet, name):
    program = PROGRAMS[name]
    for side, planted in [("clean", False), ("planted", True)]:
        path = qfleet.write(f"{side}; (1).py", program.text(planted, scale=1 + planted))
        report, done = profile(qfleet, program.profile, sys.executable, path, out=side)
    evidence = report["bottlenecks"][0]["evidence"]
    place = f"{program.function}` (planted; (1).py:{program.line()})"
    assert evidence.partition("`")[2].startswith(place) and evidence in done.stderr
    first = report["functions" if program.profile == "functions" else "allocations"][0]
    assert (first["name"], first["file"], first["line"]) == (
        program.function,
        str(path),
        program.line(),
    )
    if program.profile == "functions":
        assert (first["blocking_s"] > first["self_s"]) == program.waits
        assert (
            first["blocking_s"] <= first["waiting_s"] <= first["total_s"] - first["self_s"] + 1e-3
        )
        assert sum(row["self_s"] for row in report["functions"]) < report["metrics"]["cpu.seconds"]
    else:  # each keeps 15 or 16 MB; a table and some passing buffers are larger
        assert 5e6 < first["growth_bytes"] < 17e6
        assert all(row["growth_bytes"] < 1e6 for row in report["allocations"][1:])
    for sides, sign in [(["clean", "planted"], 1), (["planted", "clean"], -1)]:
        best = json.loads(qfleet("compare", *sides, "--json", status=None).stdout)["explained"][0]
        assert best["name"] == program.function
        assert sign * best.get("change_bytes", best["change_s"]) > 0
    text = qfleet("compare", "clean", "planted", status=None).stdout
    assert re.search(rf"What explains.*\n.*\n +\+.* {program.function} \(planted", text)


def test_a_profiled_program_runs_as_it_would_alone(qfleet):
    qfleet.write("own/sitecustomize.py", "MARK = 'own'")
    qfleet.write("struct.py", "MARK = 'own'")
    code = """
        import os, sitecustomize, struct, sys
        assert struct.MARK == "own"
        import threading
        print(sitecustomize.MARK, input(), threading.active_count(), sys.path[1].endswith("/own"))
        try:
            os.wait()
        except ChildProcessError:
            sys.exit(7)"""
    command = ["sh", "-c", 'echo typed | "$@"', "-", sys.executable, "-c", textwrap.dedent(code)]
    report, done = profile(qfleet, "all", *command, status=7, env={"PYTHONPATH": "own"})
    assert done.stdout == "own typed 1 True\n"
    assert not {"py-spy", "qcar-profiler"} & by_name(report["processes"]).keys()
    assert report["run"]["profiled"] and report["allocations"] == []
    assert [path.rpartition(".")[2] for path in report["run"]["files"]] == ["txt", "folded", "txt"]


def test_each_process_and_fork_lets_the_profiler_read_it(qfleet):
    """This is what Yama asks for, and so what makes root needless on Ubuntu."""
    source = """#include <stdio.h>
        #include <unistd.h>
        #include <sys/syscall.h>
        int prctl(int option, long a, long b, long c, long d) {
            if (option == 0x59616d61) dprintf(1, "%d %ld\\n", getpid(), a);
            return syscall(SYS_prctl, option, a, b, c, d);
        }"""
    code = "import os; os.fork() and os.wait()"
    arguments = ["monitor", "exec", "--profile=functions", "--", sys.executable, "-c", code]
    process = qfleet.popen(*arguments, env=qfleet.preload(source))
    askers, readers = zip(*map(str.split, output_of(process).splitlines()), strict=True)
    assert len(set(askers)) == 2 and set(readers) == {str(process.pid)}


def test_a_command_without_python_says_that_nothing_was_profiled(qfleet):
    report, done = profile(qfleet, "all", "true")
    assert report["functions"] == report["allocations"] == report["bottlenecks"] == []
    assert len(report["run"]["notes"]) == done.stderr.count("note: no Python process") == 2
    assert (
        "choose functions, memory or all"
        in qfleet("monitor", "exec", "--profile=kernels", "--", "true", status=64).stderr
    )
    assert "goes with exec" in qfleet("monitor", "--profile=all", status=64).stderr


def test_a_process_that_py_spy_cannot_read_is_noted(qfleet):
    shutil.copy(shutil.which("cat"), qfleet.folder / "python3")
    arguments = ["monitor", "exec", "--profile=functions", "--", "./python3"]
    reader, writer = os.pipe()
    process = qfleet.popen(*arguments, stdin=reader)
    logs = lambda: [path.stat().st_size for path in qfleet.tmp.glob("*/python_0.*.log")]  # noqa: E731
    wait_for(lambda: len(logs()) == 2 and all(logs()) and len(qfleet.survivors()) == 3)
    lists = [Path(f"/proc/{pid}/task/{pid}/children") for pid in qfleet.survivors()]
    wait_for(lambda: sum(len(path.read_text().split()) for path in lists) == 2)  # both are reaped
    os.close(reader), os.close(writer)
    assert re.search(
        r"py-spy could not sample python3 \(pid \d+\): Error", process.communicate()[1]
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_program_keeps_its_profile_and_no_profiler_is_left(qfleet, number):
    code = textwrap.dedent("""
        import signal, time
        signal.signal(signal.SIGINT, signal.default_int_handler)  # even in a background job
        def work():
            while time.process_time() < 0.7: pass
            print(flush=True)
            input()
        work()""")
    reader, writer = os.pipe()
    arguments = ["monitor", "exec", "--profile=all", "--", sys.executable, "-c", code]
    process = qfleet.popen(*arguments, stdin=reader)
    process.stdout.readline()
    os.killpg(process.pid, number)
    process.communicate(timeout=60)
    os.close(reader), os.close(writer)
    if number == signal.SIGKILL:
        wait_for(lambda: not qfleet.survivors())
        profile(qfleet, "memory", "true", out="next")  # which clears the folder that was left
    else:
        report = json.loads(next(qfleet.folder.glob("logs/perf*.json")).read_text())
        assert (report["run"]["status"], report["functions"][0]["name"]) == ("interrupted", "work")


CAR = """
    import time, qfleet
    kept = []
    def update():
        time.sleep(0.03)
    def remember():
        kept.append(bytes(100_000))
    options = ["--profile=functions", "--profile=memory", "--backend=native", "--workers=1"]
    with qfleet.start({!r}, {{"duration": 0.6}}, cars=[2], fast=True, arguments=options) as fleet:
        for _ in fleet.steps():
            update()
            remember()
"""


def test_the_bottleneck_of_a_run_names_the_function_of_its_slow_car(qfleet):
    path = qfleet.write("observer.py", textwrap.dedent(CAR.format(PLAIN)))
    output_of(qfleet.spawn([sys.executable, path]))
    report = json.loads(next(qfleet.folder.glob("logs/perf*.json")).read_text())
    findings = {row["kind"]: row["evidence"] for row in report["bottlenecks"]}
    held = (
        r"car 2's program holds each step for [\d.]+ ms, \d+% of it in `update` \(observer.py:5\)"
    )
    assert re.match(held + ", waiting", findings["slow_program"])
    assert "`remember` (observer.py:7)" in findings["memory_growth"]
    assert "observer.py" in by_name(report["flame_graphs"])


def test_scripts_are_profiled_each_apart_and_drive_as_they_did(qfleet):
    driver = """
        kept = []
        def think():
            kept.append(bytes({size}))
            b"x".join([b"y" * 4096] * {work}).count(b"xy")
        car = QCar(readMode=1, frequency=100)
        while True:
            car.read_write_std(0.05, 0)
            think()"""
    codes = [driver.format(size=1, work=1), driver.format(size=100_000, work=2000)]
    options = ["--duration=0.5", "--profile=functions", "--profile=memory"]
    report, _ = scripting.run(qfleet, *codes, options=options)
    plain, _ = scripting.run(qfleet, *[driver.format(size=1, work=1)] * 2, options=options[:1])
    assert report["run"]["fingerprint"] == plain["run"]["fingerprint"]
    slow = next(row for row in report["bottlenecks"] if row["kind"] == "slow_program")
    assert re.match(r"car 1's program holds .* in `think` \(car1.py:15\), on the", slow["evidence"])
    assert (report["allocations"][0]["line"], report["allocations"][0]["pid"]) == (14, slow["pid"])
    assert by_name(report["flame_graphs"])["car1.py"]["pid"] == slow["pid"]


@needs_root
def test_without_py_spy_a_command_is_refused_and_a_run_goes_on(qfleet):
    hiding = 'mount -t tmpfs none "$1" && shift && PATH= exec "$@"'
    without = ["unshare", "--mount", "sh", "-c", hiding, "-", ROOT / "build/py-spy"]
    command = [BINARY, "monitor", "exec", "--profile=functions", "--", "/bin/touch", "ran"]
    process = qfleet.spawn([*without, *command])
    assert "pipx install py-spy" in process.communicate()[1] and process.returncode == 69
    assert not (qfleet.folder / "ran").exists()
    path = qfleet.write("car.py", textwrap.dedent(CAR.format(PLAIN)).replace("0.6", "0.05"))
    process = qfleet.spawn([*without, sys.executable, path])
    assert "only the workers are profiled" in process.communicate()[1] and process.returncode == 0
