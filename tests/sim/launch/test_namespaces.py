"""Three hosts on one machine: each a network namespace with its own name and monotonic clock."""

import json
import os
import re
import time

import pytest
from conftest import BINARY, ROOT, needs_root, output_of
from namespaces import Hosts
from ranks import Ranks, free_port, make_key, needs_ipv6

pytestmark = needs_root
ENDLESS = ["studio", "--duration=0", "--workers=per_vehicle"]
QUICK = ["studio", "--fast", "--workers=per_vehicle"]
BOTH = "fd77::1 node0\n10.77.0.1 node0"


@pytest.fixture
def hosts(tmp_path):
    made = Hosts(tmp_path)
    try:
        made.make()
        yield made
    finally:
        made.remove()


@pytest.fixture
def ranks(qfleet, hosts):
    return Ranks(qfleet, 3, host="node0", prefix=hosts.prefix)


def test_three_hosts_whose_clocks_differ_give_one_answer_and_true_latencies(qfleet, ranks):
    ranks.start("studio", "--duration=4")
    clocks = {os.readlink(f"/proc/{ranks.pid('worker', rank)}/ns/time") for rank in range(3)}
    assert len(clocks) == 3
    report = ranks.finish()
    assert report["run"]["fingerprint"] == qfleet.fingerprint({"duration": 4})
    assert [host["name"] for host in report["hosts"]] == ["node0", "node1", "node2"]
    assert [row["host"] for row in report["processes"] if row["index"] == 4] == ["node2"]
    # The clocks are 1,000 s apart, and no figure may show it.
    longest_ms = 1000 * report["metrics"]["time.wall_s"]
    for row in report["processes"]:
        assert row["role"] != "worker" or 0 < row["latency_p50_ms"] < longest_ms
    assert 0 < report["metrics"]["tick.max_ms"] < longest_ms
    assert 0 < report["metrics"]["throughput.realtime_factor"] < 1.1


@pytest.mark.parametrize("rank", [0, 2])
def test_a_partition_of_two_seconds_changes_nothing(qfleet, hosts, ranks, rank):
    ranks.start(*ENDLESS)
    ticks = ranks.first.wait_for_tick()["run"]["ticks"]
    hosts.plug(rank, False)
    time.sleep(2)  # the fault itself
    hosts.plug(rank, True)
    ranks.first.wait_for_tick(ticks + 100)
    ranks.first.process.terminate()
    report = ranks.finish(143)
    run = report["run"]
    assert run["fingerprint"] == qfleet.fingerprint({"duration": run["ticks"] / 20})
    assert report["metrics"]["tick.max_ms"] > 1500 and report["metrics"]["transport.lost"] == 0


def test_a_host_that_is_cut_off_is_named_and_ends_too(hosts, ranks):
    ranks.start(*ENDLESS, "--set=run.timeout=1")
    ranks.first.wait_for_tick()
    hosts.plug(2, False)
    error = ranks.finish(1)["run"]["error"]
    assert re.match(r"lost node2: the link to rank 2 at 10.77.0.3:\d+ has been silent", error)
    assert error in ranks.errors[0] and "the link to rank 0" in ranks.errors[1]


def test_two_hosts_that_lose_only_each_other_are_named(hosts, ranks):
    ranks.start(*ENDLESS, "--set=run.timeout=1")
    ranks.first.wait_for_tick()
    hosts.filter(2, "ip saddr 10.77.0.2 drop")
    assert re.search(r"worker \d: the link to worker \d .* silent", ranks.finish(1)["run"]["error"])


def test_a_firewall_between_workers_is_named(hosts, ranks):
    hosts.filter(2, "ip saddr 10.77.0.2 drop")
    ranks.start(*ENDLESS, "--set=run.timeout=1")
    assert "does a firewall close that port?" in ranks.finish(1)["run"]["error"]


def test_a_firewall_needs_to_open_only_the_range_of_ports(qfleet, hosts, ranks):
    opened = f"{{ {ranks.port}, 7701-7703 }}"
    for rank in range(3):
        hosts.filter(rank, f"tcp flags & (syn | ack) == syn tcp dport != {opened} drop")
    report = ranks.start(*QUICK, "--ports=7701-7703").finish()
    assert [host["workers"] for host in report["hosts"]] == [2, 2, 1]
    assert report["run"]["fingerprint"] == qfleet.fingerprint()


@needs_ipv6
@pytest.mark.parametrize(
    ("own", "others", "addresses"),
    [
        ("fd77::1 node0", "fd77::1 node0", ["fd77::1", "fd77::2", "fd77::3"]),
        ("127.0.1.1 node0", "fd77::1 node0", ["127.0.1.1", "fd77::2", "fd77::3"]),
        (BOTH, BOTH, ["10.77.0.1", "10.77.0.2", "10.77.0.3"]),
    ],
)
def test_a_name_means_its_ipv6_address_if_it_has_no_other(
    qfleet, hosts, ranks, own, others, addresses
):
    hosts.add_ipv6(own, others, others)
    report = ranks.start(*QUICK).finish()
    assert [host["address"] for host in report["hosts"]] == addresses
    assert report["run"]["fingerprint"] == qfleet.fingerprint()


def test_a_reset_that_loses_a_batch_fails_the_run(hosts, ranks):
    ranks.start(*ENDLESS)
    ranks.first.wait_for_tick()
    hosts.filter(2, "ip saddr 10.77.0.2 tcp flags & psh == psh counter reject with tcp reset")
    hosts.await_packet(2)
    hosts.filter(2, "")
    report = ranks.finish(1)
    assert "was reset, and messages were lost" in report["run"]["error"]
    assert report["metrics"]["transport.lost"] >= 1


def test_a_reset_and_a_partition_are_not_taken_for_a_dead_launcher(hosts, ranks):
    ranks.start(*ENDLESS, "--set=worlds=3", "--workers=3", "--set=run.timeout=2")
    ranks.first.wait_for_tick()
    hosts.filter(2, "tcp flags syn counter drop; tcp flags & psh == psh reject with tcp reset")
    hosts.await_packet(2)
    hosts.filter(2, "tcp flags syn drop")
    assert "has died" not in ranks.finish(1)["run"]["error"]


def test_srun_on_two_nodes_gives_the_answer_of_one_host(qfleet):
    cluster = ["--cluster", f"127.0.0.1:{free_port()}", "--key", make_key(qfleet)]
    run = [BINARY, "run", "studio", "--fast", "--json", *cluster]
    slurm = qfleet.spawn([ROOT / "scripts/with-slurm", "srun", "-N", 2, *run])
    report = json.loads(output_of(slurm))
    assert len(report["hosts"]) == 2
    assert report["run"]["fingerprint"] == qfleet.fingerprint()
