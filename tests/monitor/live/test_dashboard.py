"""The dashboard on a real terminal: tmux."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import urllib.request

import pytest
from conftest import BINARY, wait_for

ENDLESS = ["studio", "--duration=0", "--workers=per_vehicle"]


class Terminal:
    def __init__(self, qfleet, seconds):
        self.folder = qfleet.folder
        self.socket = qfleet.tmp / "tmux"
        watch = shlex.quote(f"echo $$ >pid; exec {shlex.quote(BINARY)} monitor realtime {seconds}")
        script = (
            f"trap : INT; stty -g >before; sh -c {watch}; s=$?; stty -g >after; echo ended $s; cat"
        )
        new = [
            "-f",
            "/dev/null",
            "new",
            "-d",
            "-x80",
            "-y24",
            "-c",
            self.folder,
            "sh",
            "-c",
            script,
        ]
        self("-u", *new, env=qfleet.env | {"LC_ALL": "C.UTF-8"})

    def __call__(self, *arguments, **options):
        return subprocess.check_output(
            ["tmux", "-S", self.socket, *arguments], text=True, **options
        )

    def shows(self, pattern):
        def screen():
            text = self("capture-pane", "-p")
            return re.search(pattern, text, re.M) and text

        return wait_for(screen)


@pytest.fixture
def terminal(qfleet, request):
    opened = Terminal(qfleet, getattr(request, "param", 0))
    yield opened
    try:  # a hang-up during ASan's leak check would leave the program spinning for ever
        opened("send-keys", "q")
        opened.shows("ended ")
    finally:
        opened("kill-server")


def test_a_hundred_workers_can_be_scrolled_sorted_and_resized(qfleet, terminal):
    terminal.shows("qfleet monitor: ")
    fleet = qfleet.start(*ENDLESS, "--set=route.circle=30", "--set=fleet.vehicles=100")
    pids = fleet.pids("worker")
    screen = terminal.shows(
        rf"^worker 1 +{pids[1]} +1 +[\d.]+% +[\d.]+ MiB +\d+ +\d( +[\d.]+ [um]?s){{2}} +\d+$"
    )
    assert re.search(
        "process +pid +cars +CPU +memory +thr +queue +lat p50 +lat p99 +missed", screen
    )
    assert re.search(r"memory [\d.]+ [MG]iB [▁-█]+ ", screen)
    assert "worker 99" not in screen and len(screen.splitlines()) == 24

    terminal("send-keys", "End")
    terminal.shows(r"^worker 99 .*\nq quit.* rows \d+-102 of 102$")
    terminal("send-keys", "Right", "r")
    terminal.shows(rf"missed\nworker \d+ +{max(pids)} (.*\n)+q quit.*sort \(pid\)")

    terminal("resize-window", "-x130", "-y50")
    assert len(terminal.shows(r"missed +CPU history\n(.*[▁-█]\n){35,}q quit").splitlines()) == 50
    terminal("resize-window", "-x20", "-y4")
    terminal.shows("^q quit")
    terminal("resize-window", "-x80", "-y24")
    terminal.shows(r"missed\n(.*\n){8,19}q quit.* of 102$")
    fleet.interrupt()


def test_two_runs_appear_apart_each_with_its_own_bottleneck(qfleet, terminal):
    small = [*ENDLESS, "--set=fleet.vehicles=2"]
    first, second = (qfleet.start(*small, f"--set=name={name}") for name in ["één", "two"])
    stopped = second.pids("worker")[1]
    os.kill(stopped, signal.SIGSTOP)
    terminal.shows(rf"^two, run .*\n.*\n  straggler: .*worker 1 \(pid {stopped}\) was stopped")
    for name, fleet in [("één", first), ("two", second)]:
        pid = fleet.process.pid
        terminal.shows(
            rf"^-- {name}, run {pid}\nlauncher +{pid} .*\nmonitor.*\nworker 0.*\nworker 1"
        )
    os.kill(stopped, signal.SIGCONT)
    first.interrupt()
    second.interrupt()


SLOW_AND_LEAKING = """
import os, qfleet, time
kept = []
with qfleet.start("studio", {"duration": 0, "run.backend": "native"}, cars=[2], serve=0) as fleet:
    print(fleet.url, fleet.port, flush=True)
    while fleet.step() and not os.path.exists("seen"):
        time.sleep(0.03)
        kept.append(b"x" * 200_000)
"""


def test_a_slow_car_hides_its_leak_in_no_view(qfleet, terminal):
    car = qfleet.spawn([sys.executable, qfleet.write("slow_qcar.py", SLOW_AND_LEAKING)])
    url, port = car.stdout.readline().split()
    who = rf"car 2's program \(\S+, pid {car.pid}\)"
    terminal.shows(rf"^  slow_program: .*{who}(.*\n)+  memory_growth: {who} grew")
    terminal.shows(rf"median tick: work [\d.]+ m?s, lateness [\d.]+ m?s; page at {url}$")
    both = rf"slow_program \(pid {car.pid}\).*memory_growth \(pid {car.pid}\).*; page at {url}"
    wait_for(lambda: re.search(both, qfleet("monitor", "realtime", "0.01").stdout))
    metrics = urllib.request.urlopen(url + "metrics", timeout=60).read().decode()
    for kind in ["slow_program", "memory_growth"]:
        assert f'qfleet_bottleneck_info{{kind="{kind}",pid="{car.pid}"}} 1' in metrics
    assert "# HELP qfleet_tick_p50_seconds The report's tick.p50_ms (lateness)" in metrics

    rows = json.loads(qfleet("monitor", "qcar", "--json").stdout)
    (row,) = (row for row in rows if row["pid"] == car.pid)  # though its name has "qcar" too
    assert (row["role"], row["name"], row["car_numbers"]) == ("program", "slow_qcar.py", [2])
    assert [other["serve_url"] for other in rows if other["pid"] == row["run"]] == [url]
    listing = qfleet("monitor", "qcar").stdout
    assert re.search(rf"{row['run']} +studio +program +{car.pid} .* slow_qcar.py +2 ", listing)

    qfleet.write("seen", "")
    assert car.wait(timeout=60) == 0
    (path,) = qfleet.folder.glob("logs/*.json")
    report = json.loads(path.read_text())
    assert (report["run"]["serve_url"], report["run"]["serve_port"]) == (url, int(port))
    assert {"slow_program", "memory_growth"} <= {row["kind"] for row in report["bottlenecks"]}
    # Five steps of 30 ms make a tick of 50 ms, so the run falls ever further behind.
    figures = report["metrics"]
    assert 145 <= figures["tick.work_p50_ms"] < figures["tick.p50_ms"] / 2
    assert figures["tick.work_p99_ms"] <= figures["tick.work_max_ms"] < figures["tick.max_ms"]
    assert max(row["tick_work_p50_ms"] or 0 for row in report["processes"]) >= 145
    assert "tick.p50_ms (lateness)" in path.with_suffix(".txt").read_text()


@pytest.mark.parametrize(
    "terminal, ending, status",
    [
        (0, "q", 0),
        (0, "C-c", 130),
        (0, signal.SIGTERM, 143),
        (0, signal.SIGQUIT, 131),
        (1, None, 0),
    ],
    indirect=["terminal"],
)
def test_the_terminal_is_restored_on_every_exit(terminal, ending, status):
    if ending:
        terminal.shows("q quit")
    if isinstance(ending, str):
        terminal("send-keys", ending)
    elif ending:
        os.kill(int((terminal.folder / "pid").read_text()), ending)
    assert "q quit" not in terminal.shows(f"ended {status}$")
    assert terminal("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"
    assert (terminal.folder / "after").read_text() == (terminal.folder / "before").read_text()
