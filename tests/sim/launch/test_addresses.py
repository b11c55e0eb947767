"""Where ranks listen: on which ports, and on which version of IP."""

import re
import socket

import pytest
from ranks import Ranks, free_ports, make_key, needs_ipv6, tcp_sockets

QUICK = ["studio", "--fast", "--workers=per_vehicle"]
ENDLESS = ["studio", "--duration=0", "--workers=per_vehicle"]
LISTENING = "0A"


def option(ports):
    return f"--ports={ports[0]}-{ports[-1]}"


def test_a_rank_listens_on_its_own_range_or_else_on_the_free_ports_of_rank_0(qfleet):
    shared, own = free_ports(7), free_ports(2)
    ranks = Ranks(qfleet, 3)
    with socket.create_server(("127.0.0.1", shared[1])):
        ranks.start_other(1)
        ranks.start_other(2, option(own))
        first = ranks.start_first(*ENDLESS, option(shared))
        assert ranks.pid("worker", 1) != ranks.pid("worker", 2)  # so both have been sampled
        used = [[], [], []]
        for row in first.wait_for_tick()["processes"]:
            sockets = tcp_sockets(row["pid"])
            used[row["rank"]] += [port for state, port in sockets if state == LISTENING]
    assert sorted(used[0] + used[1]) == [shared[0], *shared[2:]] and sorted(used[2]) == own
    ranks.first.process.terminate()
    ranks.finish(143)


def test_a_range_may_hold_the_port_of_the_meeting(qfleet):
    ports = free_ports(5)
    ranks = Ranks(qfleet, 2)
    ranks.options[1] = f"127.0.0.1:{ports[0]}"
    report = ranks.start(*QUICK, "--workers=2", option(ports)).finish()
    assert report["run"]["fingerprint"] == qfleet.fingerprint()


@pytest.mark.parametrize(
    ("size", "count", "status", "message"),
    [
        (2, 6, 64, "has 6 ports, but this host needs 7, for 2 launchers and 5 workers"),
        (3, 2, 69, r"rank \d.* none of --ports \S+ is free; each rank on a host needs 1 port"),
    ],
)
def test_a_range_that_is_too_small_ends_every_rank(qfleet, size, count, status, message):
    ranks = Ranks(qfleet, size).start(*QUICK, option(free_ports(count)))
    for process in [ranks.first.process, *ranks.others]:
        assert re.search(message, process.communicate(timeout=30)[1])
        assert process.returncode == status


def test_a_worker_that_finds_its_port_taken_says_so(qfleet):
    ports = free_ports(4)
    with socket.create_server(("127.0.0.1", ports[-1])):
        report = Ranks(qfleet, 2).start(*QUICK, "--workers=2", option(ports)).finish(1)
    assert re.search(r"worker \d: .* none of --ports \S+ is free", report["run"]["error"])


@needs_ipv6
def test_ranks_meet_and_run_over_ipv6(qfleet):
    report = Ranks(qfleet, 2, host="[::1]").start(*QUICK, option(free_ports(7))).finish()
    assert [host["address"] for host in report["hosts"]] == ["::1", "::1"]
    assert report["run"]["fingerprint"] == qfleet.fingerprint()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--ports=7701-7720", "--ports needs --cluster"),
        *[
            (f"--cluster=127.0.0.1:9 --ports={ports}", "needs at least 2 ports")
            for ports in ["7701", "7701-7701", "9-5", "0-9", "1-65536", "1.5-9", "a-b", "1-", "-9"]
        ],
        *[
            (f"--cluster={place}", "or [fd00::1]:7700")
            for place in ["::1:9", "[::1]", "[::1:9", "[]:9", "[localhost]:9"]
        ],
    ],
)
def test_wrong_usage_is_explained(qfleet, words, message):
    rank = [f"--key={make_key(qfleet)}", "--rank=0", "--size=2"] * ("--cluster" in words)
    assert message in qfleet("run", "studio", *words.split(), *rank, status=64).stderr
