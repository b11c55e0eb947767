"""--serve: the live page and /metrics."""

import http.client
import json
import os
import re
import signal
import socket
import subprocess

import pytest
from browser import HOSTILE
from conftest import wait_for


class Served:
    def __init__(self, qfleet, *arguments, scenario="studio"):
        endless = [scenario, "--duration=0", "--backend=native"]
        self.fleet = qfleet.start(*endless, "--serve=0", *arguments)
        self.url = self.fleet.process.stderr.readline().split()[-1]
        self.port = int(self.url.split(":")[-1].strip("/"))

    def get(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, headers=headers)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()

    def metrics(self):
        lines = [line for line in self.get("/metrics")[1].splitlines() if line[0] != "#"]
        return {name: float(value) for name, _, value in (line.rpartition(" ") for line in lines)}


def test_the_page_follows_the_run_and_sees_its_end(qfleet, browser):
    served = Served(qfleet, f"--set=name='{HOSTILE}'")
    browser.open(served.url)
    wait_for(lambda: browser.text("h1") == HOSTILE + "running" and browser.text("output"))
    wait_for(lambda: browser.time() > 3)
    moved = browser.car_pixel("0072b2")
    browser.click("Pause")
    browser.scrub(0)
    assert browser.time() == 0 and browser.car_pixel("0072b2") != moved
    browser.click("Live")
    wait_for(lambda: browser.time() > 3)
    assert not browser.complaints()
    fingerprint = served.fleet.interrupt()["run"]["fingerprint"]
    wait_for(lambda: "interrupted" in browser.text("h1"))
    assert fingerprint in browser.text("header")
    # A request can cross the run's end; the browser logs that, and the page is none the worse.
    assert all("live.json" in row["message"] for row in browser.complaints())


def test_a_page_too_busy_to_ask_still_gets_the_end(qfleet):
    served = Served(qfleet)
    waiting = [http.client.HTTPConnection("127.0.0.1", served.port, timeout=60) for _ in range(17)]
    for connection in waiting:
        connection.request("GET", "/end.json")
        assert served.get("/metrics")[0] == 200
    assert json.load(waiting[0].getresponse()) is None  # it made room for the last
    fingerprint = served.fleet.interrupt()["run"]["fingerprint"]
    assert json.load(waiting[-1].getresponse())["report"]["run"]["fingerprint"] == fingerprint


def test_metrics_pass_promtool_and_are_the_report_in_base_units(qfleet):
    name = 'a "quoted"\\ name\nof two lines'
    served = Served(qfleet, '--set=name="a \\"quoted\\"\\\\ name\\nof two lines"', "--workers=2")
    served.fleet.wait_for_tick(20)
    assert served.fleet.live()["run"]["name"] == name
    text = served.get("/metrics")[1]
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=False)
    assert checked.returncode == 0
    assert r'qfleet_run_info{name="a \"quoted\"\\ name\nof two lines",' in text
    metrics = served.metrics()
    assert metrics["qfleet_fleet_min_gap_meters"] == pytest.approx(0.3, abs=1e-3)
    assert metrics["qfleet_v2v_mean_age_seconds"] == pytest.approx(0.02)
    assert 0 < metrics["qfleet_tick_p50_seconds"] < metrics["qfleet_time_wall_seconds"]
    assert metrics["qfleet_cpu_ratio"] == pytest.approx(
        metrics["qfleet_cpu_seconds_total"] / metrics["qfleet_time_wall_seconds"]
    )
    assert re.findall(r'qfleet_worker_ticks_total\{worker="(\d)"', text) == ["0", "1"]
    served.fleet.interrupt()


def test_it_is_read_only_local_and_checks_the_host(qfleet):
    served = Served(qfleet)
    assert served.get("/", Host="localhost:9999")[0] == served.get("/", "HEAD")[0] == 200
    for host in ("example.org", "localhost.example.org", "127.0.0.1.example.org:80", "localhost:x"):
        assert served.get("/live.json", Host=host)[0] == 403
    assert served.get("/", "POST")[0] == 405 and served.get("/../job")[0] == 404
    listening = subprocess.check_output(["ss", "-Hltn", f"sport = {served.port}"], text=True)
    assert [row.split()[3] for row in listening.splitlines()] == [f"127.0.0.1:{served.port}"]
    served.fleet.interrupt()


def test_even_a_server_that_stands_still_holds_up_no_tick(qfleet):
    served = Served(qfleet, "--record=cars.csv", "--set=run.timeout=0")
    (monitor,) = served.fleet.pids("monitor")
    os.kill(monitor, signal.SIGSTOP)
    ticks = served.fleet.live()["run"]["ticks"]
    wait_for(lambda: (qfleet.folder / "cars.csv").read_text().count("\n") > 5 * (ticks + 100))
    os.kill(monitor, signal.SIGCONT)
    assert served.fleet.interrupt()["run"]["fingerprint"]


def test_stuck_browsers_hold_up_no_other_and_a_new_monitor_serves_on(qfleet):
    served = Served(qfleet)
    stuck = [socket.socket() for _ in range(40)]
    for index, connection in enumerate(stuck):  # some never finish asking, and none reads
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 100)  # for small buffers
        connection.connect(("127.0.0.1", served.port))
        connection.sendall(
            b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"[: 20 if index % 2 else None]
        )
    wait_for(lambda: served.metrics().get("qfleet_run_ticks_total", 0) > 20)
    (old,) = served.fleet.pids("monitor")
    os.kill(old, signal.SIGKILL)
    wait_for(lambda: served.fleet.pids("monitor") != [old])
    assert served.get("/live.json")[0] == 200
    assert served.fleet.interrupt()["run"]["fingerprint"]


def test_a_port_in_use_is_refused_before_anything_starts(qfleet):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refusal = qfleet("run", "studio", f"--serve={port}", status=69)
    assert f"cannot serve on port {port}: Address already in use" in refusal.stderr
    assert not list(qfleet.folder.glob("logs/*"))
