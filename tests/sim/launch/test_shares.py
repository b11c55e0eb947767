"""Shares follow the speeds that hosts measure, and change no result."""

import os

import cities
import pytest
from conftest import PLAIN, only_with_all, sets, with_all
from ranks import Ranks

WORLDS = {"worlds": 2000, "fleet.vehicles": 10, "route.circle": 5, "v2v.loss": 0.2}
PLATOON = {"fleet.vehicles": 20000, "route.straight": 30000, "v2v.loss": 0.2}
# In the process that measures, and in no other.
IN_PROBE = """
    #include <stdlib.h>
    #include <time.h>
    int clock_gettime(clockid_t clock, struct timespec *time) {
        const int code = ((int (*)(clockid_t, void *))dlsym(RTLD_NEXT, __func__))(clock, time);
        if (!strcmp(program_invocation_short_name, "qcar-probe")) { %s }
        return code;
    }"""
# A clock that runs ten times as fast makes its host seem that much slower.
SLOW = IN_PROBE % (
    "long long ns = 10 * (time->tv_sec * 1000000000LL + time->tv_nsec);"
    "*time = (struct timespec){ns / 1000000000, ns % 1000000000};"
)


def briefly(qfleet, ranks, scenario, settings, *arguments):
    """The hosts of an endless run that is soon stopped, with the answer of one worker."""
    first = ranks.start_first(scenario, "--duration=0", *sets(settings), *arguments)
    first.wait_for_tick()
    first.process.terminate()
    report = ranks.finish(143)
    run = report["run"]
    duration = {"duration": run["ticks"] / run["config"]["v2v"]["rate"]}
    assert run["fingerprint"] == qfleet.fingerprint(settings | duration, scenario)
    return report


def assert_shares_follow_speeds(report):
    fast, slow = report["hosts"]
    speeds = fast["trial_steps_per_s"], slow["trial_steps_per_s"]
    assert speeds[0] > 1.5 * speeds[1]
    assert not [note for note in report["run"]["notes"] if "shares" in note]
    assert slow["share_percent"] == pytest.approx(100 * speeds[1] / sum(speeds), abs=0.1)
    assert fast["share_percent"] + slow["share_percent"] == pytest.approx(100)


@pytest.mark.parametrize(
    ("settings", "backend", "workers"),
    [
        (WORLDS, "opencl", "auto"),
        (PLATOON, "native", 4),
        with_all(WORLDS, "native", "auto"),
        with_all(WORLDS, "opencl", 4),
        with_all({"worlds": 2000, "traffic": [{"roam": True, "vehicles": 10}]}, "native", 2),
        with_all(PLATOON | {"worlds": 2, "v2v.topology": "plf"}, "native", 8),
    ],
)
def test_a_slow_host_gets_fewer_cars(qfleet, settings, backend, workers):
    ranks = Ranks(qfleet, 2)
    ranks.start_other(1, env=qfleet.preload(SLOW))
    report = briefly(qfleet, ranks, PLAIN, settings, f"--backend={backend}", f"--workers={workers}")
    fast, slow = report["hosts"]
    assert 1.4 * slow["cars"] < fast["cars"]
    assert slow["share_percent"] == pytest.approx(
        100 * slow["cars"] / (fast["cars"] + slow["cars"]), abs=0.01
    )
    if report["run"]["worlds"] != 2:
        assert_shares_follow_speeds(report)


@pytest.mark.parametrize("backend", ["native", with_all("opencl")])
def test_a_slow_host_gets_less_of_a_city(qfleet, backend):
    scenario = cities.write(qfleet, "grid", cities.random_demand("grid", 3, 20500, 1))
    ranks = Ranks(qfleet, 2)
    ranks.start_other(1, env=qfleet.preload(SLOW))
    report = briefly(qfleet, ranks, scenario, {}, f"--backend={backend}")
    assert_shares_follow_speeds(report)
    fast, slow = [row["peak_cars"] for row in report["processes"] if row["role"] == "worker"]
    assert fast > 1.2 * slow


def test_shares_are_equal_if_a_host_fails_to_measure_its_speed(qfleet):
    ranks = Ranks(qfleet, 2)
    ranks.start_other(1, env=qfleet.preload(IN_PROBE % "_Exit(3);"))
    report = briefly(qfleet, ranks, PLAIN, WORLDS, "--backend=native")
    assert [host["cars"] for host in report["hosts"]] == [10000, 10000]
    (note,) = report["run"]["notes"]
    assert "rank 1 on" in note and "its speed: its process exited with status 3" in note


@only_with_all
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_busy_host_gets_fewer_cars(qfleet):
    pinned = [["taskset", "-c", core] for core in os.sched_getaffinity(0)]
    loops = [qfleet.spawn([*pinned[1], "sh", "-c", "while :; do :; done"]) for _ in range(15)]
    ranks = Ranks(qfleet, 2, prefix=pinned.__getitem__)
    ranks.start_other(1)
    report = briefly(qfleet, ranks, PLAIN, WORLDS, "--backend=native")
    for loop in loops:
        loop.kill()
    assert_shares_follow_speeds(report)
