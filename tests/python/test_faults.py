"""Programs that misbehave. The raw client here is written from docs/protocol.md alone."""

import json
import os
import random
import signal
import struct
import sys
import time
from pathlib import Path

import pytest
import zmq
from conftest import PLAIN, output_of, wait_for

WAITING = [PLAIN, "--backend=native", "--fast", "--set=cars.2.controller=external"]
START = "qfleet.start(PLAIN, {'run': {'program_timeout': 0, 'backend': 'native'}}, cars=[2])"


def saved_run(qfleet):
    wait_for(lambda: not qfleet.survivors())
    (path,) = qfleet.folder.glob("logs/*.json")
    return json.loads(path.read_text())["run"]


@pytest.mark.parametrize(
    "fault, cause",
    [
        ("1 / 0", "failed: ZeroDivisionError: division by zero"),
        ("car.accelerate(float('nan'))", "sent NaN as the acceleration of car 2"),
        ("car.write(0.1, float('inf'))", "sent infinity as the steering of car 2"),
        ("os.kill(os.getpid(), 9)", "ended without a word"),
        ("car.broadcast(bytes(4097))", "failed: ValueError: a payload has at most 4096 bytes"),
    ],
)
@pytest.mark.parametrize("opening", ["with START as fleet:", "fleet = START\nif True:"])
def test_a_fault_in_the_script_ends_the_run_with_car_cause_and_report(
    qfleet, fault, cause, opening
):
    body = f"\n    car = fleet.car(2)\n    while car.read():\n        if fleet.time == 1: {fault}\n"
    script = qfleet.script("import os\n" + opening.replace("START", START) + body)
    errors = script.communicate(timeout=60)[1]
    assert script.returncode != 0 and errors.count("Traceback") <= 1
    run = saved_run(qfleet)
    assert (run["status"], run["ticks"]) == ("failed", 20)
    assert run["error"].startswith(f"at t = 1 s the program of car 2 (pid {script.pid}) {cause}")


def test_ctrl_c_on_a_script_interrupts_its_run(qfleet):
    code = f"with {START} as fleet:\n"
    script = qfleet.script(
        code + "    for t in fleet.steps():\n        if t == 0.1: print(flush=True)"
    )
    script.stdout.readline()
    os.killpg(script.pid, signal.SIGINT)
    script.communicate(timeout=60)
    assert saved_run(qfleet)["status"] == "interrupted"


def test_a_script_that_gives_up_fails_its_run_with_its_own_words(qfleet):
    qfleet.script(f"with {START} as fleet: raise SystemExit('é' * 300)").communicate(timeout=60)
    assert "failed: SystemExit: ééé" in saved_run(qfleet)["error"]


def test_a_run_ends_with_a_script_that_is_killed_while_it_waits(qfleet):
    script = qfleet.script("qfleet.run(PLAIN, {'duration': 0, 'run.backend': 'native'})")
    wait_for(lambda: list(qfleet.tmp.glob("*/live.json")))
    script.kill()
    script.communicate()
    assert saved_run(qfleet)["status"] == "interrupted"


def test_a_run_outlives_the_thread_that_started_it_but_not_the_script(qfleet):
    script = qfleet.script("""
        import threading
        settings = {"run": {"program_timeout": 0, "backend": "native"}}
        fleets = []
        thread = threading.Thread(
            target=lambda: fleets.append(qfleet.start(PLAIN, settings, cars=[2], fast=True))
        )
        thread.start()
        thread.join()
        print(len(list(fleets[0].steps())), flush=True)
        qfleet.fleet.endpoints = dict  # so it never gets to join
        qfleet.start(PLAIN, settings, cars=[2], arguments=["--out=unjoined"])""")
    assert int(script.stdout.readline()) > 0
    wait_for(lambda: list(qfleet.folder.glob("unjoined/*.txt")))
    script.kill()
    assert saved_run(qfleet)["status"] == "completed"
    (path,) = qfleet.folder.glob("unjoined/*.json")
    assert json.loads(path.read_text())["run"]["status"] == "interrupted"


def test_a_script_learns_that_its_run_has_died(qfleet):
    fleet = qfleet.start(*WAITING, "--duration=0")
    script = qfleet.script(
        f"with qfleet.attach(run={fleet.process.pid}) as fleet: all(True for _ in fleet.steps())"
    )
    os.kill(fleet.pids("worker")[0], signal.SIGKILL)
    assert "RunError: worker 0" in script.communicate(timeout=60)[1]
    fleet.finish(1)


def test_a_script_in_an_ascii_locale_reads_the_report_of_a_run_that_it_joined(qfleet):
    fleet = qfleet.start(*WAITING, "--duration=1", "--set=name=één")
    qfleet.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    script = qfleet.script(f"""
        with qfleet.attach(run={fleet.process.pid}) as fleet:
            list(fleet.steps())
        print(ascii(fleet.report["run"]["name"]))
    """)
    assert output_of(script).strip() == ascii("één")
    fleet.finish()


def test_a_program_that_never_comes_is_named(qfleet):
    run = qfleet.start(*WAITING, "--set=run.program_timeout=0.5").finish(1)["run"]
    assert run["error"].startswith("no program came for car 2 within 0.5 s")


class Client:
    def __init__(self, fleet):
        path = wait_for(lambda: next(fleet.qfleet.tmp.glob("*/cars-*"), None))
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.setsockopt(zmq.LINGER, 0)
        self.socket.setsockopt(zmq.RCVTIMEO, 60_000)
        self.socket.connect(f"ipc://{path}")

    def ask(self, message):
        self.socket.send(message)
        return self.socket.recv()

    def join(self):
        welcome = self.ask(b'H{"protocol": 1, "cars": [2]}')
        assert welcome[:1] == b"W" and self.socket.recv()[:1] == b"P"
        return json.loads(welcome[1:]), self.ask(b"G")


def order(step=0, car=2, flags=1, size=-1, more=b""):
    return b"O" + struct.pack("<QiIddi4x", step, car, flags, 0.1, 0, size) + more


def scripts(**changes):
    script = {
        "pid": os.getpid(),
        "file": "a.py",
        "cars": [2],
        "steps": 0,
        "held_s": 0,
        "timers": [],
    }
    return b"C" + json.dumps([script | changes]).encode()


def test_the_documented_messages_drive_a_car_and_strangers_are_turned_away(qfleet):
    fleet = qfleet.start(*WAITING, "--duration=1")
    client = Client(fleet)
    for hello, why in [
        (b"?", b"must be a hello"),
        (b'H{"protocol": 2}', b'"protocol": 1'),
        (b'H{"protocol": 1, "cars": [1]}', b"car 1 is not external"),
        (b'H{"protocol": 1, "cars": [2, 9]}', b"numbered from 0 to 4"),
    ]:
        assert why in client.ask(hello)
    welcome, message = client.join()
    assert b"has a program already" in Client(fleet).ask(b'H{"protocol": 1, "cars": [2]}')
    for step in range(100):
        number, car, links, _, *figures = struct.unpack_from("<QiiQ15d", message, 1)
        senders = [link[0] for link in struct.iter_unpack("<4i6d", message[1 + 8 + 136 :])]
        assert (number, car, links, senders) == (step, 2, 2, [1, 0])
        message = client.ask(order(step))
    assert message == b"E" and figures[0] == pytest.approx(0.1 * (0.99 - 0.1), abs=1e-4)
    assert fleet.finish() == json.loads(Path(welcome["report"]).read_text())


@pytest.mark.parametrize(
    "message, cause",
    [
        ([order(step=1)], "not for step 0"),
        ([order()[:20]], "end before that of car 2"),
        ([order(car=3)], "for car 3 in place of one for car 2"),
        ([order(flags=3)], "the flags 3"),
        ([order(flags=2)], "'lag' has no motor"),
        ([order(size=9, more=b"short")], "cut short"),
        ([order(size=5000, more=bytes(5000))], "over 4096 bytes"),
        ([order(more=b"xx")], "2 bytes after its last order"),
        ([b"T[{}]"], "malformed timers"),
        ([b"C{}"], "scripts that are not a JSON list"),
        ([scripts(pid=0)], "malformed 'pid'"),
        ([scripts(cars=[1])], "malformed 'cars'"),
        ([scripts(cars=[2, 2])], "malformed 'cars'"),
        ([scripts(held_s=-1)], "malformed 'held_s'"),
        ([scripts(timers=[{}])], "malformed 'timers'"),
        ([b"G"], "out of turn"),
        ([b""], "empty"),
        ([order(), b"more"], "several frames"),
        ([], "did not answer within 2 s"),
    ],
)
def test_a_malformed_answer_or_none_fails_the_run(qfleet, message, cause):
    timeout = 0 if message else 2
    fleet = qfleet.start(*WAITING, "--set=fleet.model=lag", f"--set=run.program_timeout={timeout}")
    client = Client(fleet)
    client.join()
    if message:
        client.socket.send_multipart(message)
    assert client.socket.recv() == b"E"
    client.socket.send(b"B")
    error = fleet.finish(1)["run"]["error"]
    assert "the program of car 2" in error and cause in error


def test_a_pause_of_the_launcher_does_not_use_up_a_programs_time(qfleet):
    fleet = qfleet.start(*WAITING, "--duration=1", "--set=run.program_timeout=3")
    client = Client(fleet)
    client.join()
    os.kill(fleet.process.pid, signal.SIGSTOP)
    time.sleep(4)
    os.kill(fleet.process.pid, signal.SIGCONT)
    time.sleep(0.6)  # for it to look at its limits
    for step in range(100):
        client.ask(order(step))
    client.socket.send(b"B")
    fleet.finish()


def test_a_timer_of_the_greatest_double_still_reaches_the_report(qfleet):
    fleet = qfleet.start(*WAITING, "--duration=1")
    client = Client(fleet)
    client.join()
    figures = dict.fromkeys(["calls", "total_s", "p50_us", "p95_us", "p99_us", "max_us"], 1)
    timer = {"name": "unused", "min_us": sys.float_info.max, **figures}
    client.socket.send(b"T" + json.dumps([timer]).encode())
    for step in range(100):
        client.ask(order(step))
    client.socket.send(b"B")
    (reported,) = fleet.finish()["timers"]
    assert reported["min_us"] == pytest.approx(sys.float_info.max, rel=1e-14)


@pytest.mark.parametrize("seed", range(5))
def test_damaged_orders_either_drive_the_car_or_fail_the_run_cleanly(qfleet, seed):
    pick = random.Random(seed)
    fleet = qfleet.start(*WAITING, "--duration=1")
    client = Client(fleet)
    message, step = client.join()[1], 0
    while message != b"E":
        damaged = bytearray(order(step, flags=5, size=4, more=b"load"))
        damaged[pick.randrange(17 if step < 50 else 1, 33 if step < 50 else 45)] = pick.randrange(
            256
        )
        message, step = client.ask(damaged), step + 1
    client.socket.send(b"B")
    assert "the program of car 2" in fleet.finish(1)["run"]["error"]


def test_a_slow_program_is_still_named_when_the_run_should_long_have_ended(qfleet):
    program = qfleet.script("""
        import time
        with qfleet.start(PLAIN, {"duration": 0.5, "run.backend": "native"}, cars=[2]) as fleet:
            while fleet.step():
                time.sleep(0.3)
        """)

    def late_sample():
        for path in qfleet.tmp.glob("*/live.json"):
            sample = json.loads(path.read_text())
            metrics = sample["metrics"]
            return (metrics["time.wall_s"] or 0) - (metrics["time.startup_s"] or 1e9) > 3 and sample

    wait_for(lambda: "slow_program" in str((late_sample() or {}).get("bottlenecks")))
    os.killpg(program.pid, signal.SIGTERM)
    program.communicate(timeout=60)
