"""Ranks on loopback: how they meet, share the work, and end."""

import json
import os
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest
from conftest import (
    BINARY,
    PLAIN,
    ROOT,
    WORTH_A_GPU,
    lean,
    only_with_all,
    output_of,
    sets,
    wait_for,
)
from ranks import Ranks, free_port, make_key, tcp_sockets

QUICK = ["studio", "--fast", "--workers=per_vehicle"]
ENDLESS = ["studio", "--duration=0", "--workers=per_vehicle"]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n"]
RING = {"route": {"circle": 30}, "fleet.vehicles": 23, "duration": 5, "v2v.loss": 0.3}


@pytest.mark.parametrize(
    ("size", "workers", "settings"),
    [
        (2, 2, RING),
        (3, 7, RING | {"v2v.topology": "full", "v2v.jitter": 0.1}),
        (3, 8, RING | {"worlds": 3, "sensors.fix_noise": 0.05, "v2v.range": 4}),
        (4, "auto", RING | {"worlds": 50}),
        (3, 10, {"route.nodes": [0, 20, 0], "fleet.vehicles": 10}),
    ],
)
def test_any_spread_gives_the_results_and_the_recording_of_one_worker(
    qfleet, size, workers, settings
):
    alone = qfleet.simulate(settings, "--record=alone.csv")
    spread = [PLAIN, "--fast", "--backend=native", f"--workers={workers}", *sets(settings)]
    report = Ranks(qfleet, size).start(*spread, "--record=spread.csv").finish()
    assert report["run"]["fingerprint"] == alone["run"]["fingerprint"]
    for name, value in alone["metrics"].items():
        assert report["metrics"][name] == value or not name.startswith(("fleet.", "v2v."))
    assert (qfleet.folder / "spread.csv").read_bytes() == (qfleet.folder / "alone.csv").read_bytes()
    hosts = report["hosts"]
    assert [host["rank"] for host in hosts] == list(range(size))
    assert sum(host["cars"] for host in hosts) == alone["hosts"][0]["cars"]
    assert all(host["workers"] and host["cpu_seconds"] and host["pss_bytes"] for host in hosts)
    assert all(host["trial_steps_per_s"] is None for host in hosts)
    assert all(row["pid"] and row["cpu_seconds"] for row in report["processes"])
    assert [host["round_trip_ms"] is None for host in hosts] == [True] + [False] * (size - 1)


@lean
def test_a_controller_file_and_a_route_file_reach_ranks_that_lack_them(qfleet):
    shutil.copy(ROOT / "configs/controllers/ploeg.c", qfleet.folder)
    qfleet.write("road.csv", "x,y\n0,0\n20,0\n40,3\n")
    settings = {"route": {"file": "road.csv"}, "followers.controller": {"file": "ploeg.c"}}
    run = [PLAIN, "--fast", *sets(settings)]
    alone = qfleet.report(*run)
    ranks = Ranks(qfleet, 2, prefix=lambda rank: ["env", "--chdir=/"] if rank else [])
    ranks.options[-1] = qfleet.folder / ranks.options[-1]
    report = ranks.start(*run).finish()
    assert report["run"]["fingerprint"] == alone["run"]["fingerprint"]
    assert [host["backend"] for host in report["hosts"]] == ["opencl"] * 2


@pytest.mark.parametrize("backend", ["auto", "opencl"])
def test_a_host_without_opencl_is_named(qfleet, backend):
    ranks = Ranks(qfleet, 2)
    ranks.start_other(1, env={"OCL_ICD_VENDORS": str(qfleet.folder / "none")})
    job = ["studio", "--fast", "--duration=0.5", WORTH_A_GPU]
    first = ranks.start_first(*job, f"--backend={backend}")
    if backend == "opencl":
        assert first.process.communicate()[1].startswith("rank 1 on ")
        assert first.process.returncode == ranks.others[0].wait() == 69
        return
    report = ranks.finish()
    assert re.match("rank 1 on .* is using the native backend", report["run"]["notes"][0])
    assert report["run"]["fingerprint"] == qfleet.report(*job)["run"]["fingerprint"]


def test_spare_ranks_are_noted(qfleet):
    report = Ranks(qfleet, 3).start(*QUICK, "--workers=2").finish()
    assert "1 of the 3 ranks has nothing to do" in report["run"]["notes"][0]
    assert report["run"]["fingerprint"] == qfleet.fingerprint()


def test_profiles_cover_every_host(qfleet):
    report = Ranks(qfleet, 2).start(*QUICK, "--profile=all", "--trace=trace.json").finish()
    assert not report["run"]["notes"] and all(row["grade"] for row in report["kernels"])
    events = json.loads((qfleet.folder / "trace.json").read_text())["traceEvents"]
    named = {e["pid"]: e["args"]["name"] for e in events if e["ph"] == "M"}
    ticking = {named[e["pid"]] for e in events if e["name"] == "tick"}
    assert ticking == {"worker 0", "worker 1", "worker 2", "worker 3@1", "worker 4@1"}


def tcp_links(pid):
    """The states of a process's TCP sockets."""
    return [state for state, _ in tcp_sockets(pid)]


def test_one_host_opens_no_port(qfleet):
    fleet = qfleet.start(*ENDLESS)
    assert not [row for row in fleet.wait_for_tick()["processes"] if tcp_links(row["pid"])]
    fleet.interrupt()


@pytest.mark.parametrize("apart", [False, True])
def test_workers_use_tcp_only_between_hosts(qfleet, apart):
    established = "01"
    ranks = Ranks(qfleet, 2, apart=apart).start(*ENDLESS)
    assert (established in tcp_links(ranks.pid("worker", 1))) == apart
    ranks.first.process.terminate()
    ranks.finish(143)


def test_the_monitor_and_the_text_report_show_hosts(qfleet):
    ranks = Ranks(qfleet, 2).start(*ENDLESS)
    ranks.pid("worker", 1)
    shown = qfleet("monitor").stdout
    assert "CPU by host: @0" in " ".join(shown.split()) and "worker 4@1" in shown
    assert [host["workers"] for host in ranks.first.watched()["hosts"]] == [3, 2]
    ranks.first.process.terminate()
    ranks.finish(143)
    (text,) = ranks.first.out.glob("*.txt")
    assert re.search(r"\nHosts\n +rank +host +address.*round trip\n", text.read_text())


def test_rank_0_may_start_first(qfleet):
    ranks = Ranks(qfleet, 2)
    first = ranks.start_first(*QUICK)
    assert first.process.stderr.readline() == f"waiting at 127.0.0.1:{ranks.port} for rank 1\n"
    ranks.start_other(1)
    assert ranks.finish()["run"]["fingerprint"] == qfleet.fingerprint()


def test_any_rank_may_leave_the_meeting_and_come_back(qfleet):
    ranks = Ranks(qfleet, 3)
    early = ranks.start_other(1)
    first = ranks.start_first(*QUICK)
    assert first.process.stderr.readline().startswith("waiting at")
    early.terminate()
    assert ranks.others.pop().wait() == 143
    ranks.start_other(1)
    first.process.kill()
    first.process.wait()
    ranks.start_first(*QUICK)
    ranks.start_other(2)
    assert ranks.finish()["run"]["fingerprint"] == qfleet.fingerprint()


def test_a_welcome_waits_for_a_rank_that_reads_it_late(qfleet):
    """Its own thread is slow while ZeroMQ's sees rank 0 hang up."""
    source = """
        int zmq_poll(void *items, int count, long timeout) {
            int usleep(unsigned);
            const int ready = ((int (*)(void *, int, long))dlsym(RTLD_NEXT, __func__))(
                items, count, timeout);
            usleep(ready > 0 ? 300000 : 0);
            return ready;
        }"""
    ranks = Ranks(qfleet, 2)
    ranks.start_other(1, "--wait=20", env=qfleet.preload(source))
    ranks.start_first(*QUICK, "--wait=20")
    assert ranks.finish()["run"]["fingerprint"] == qfleet.fingerprint()


def test_missing_ranks_are_named_to_all_that_came(qfleet):
    ranks = Ranks(qfleet, 4)
    ranks.start_other(2)
    wait_for(lambda: list(qfleet.tmp.glob("rank2/qfleet-*")))
    ranks.start_first(*QUICK, "--wait=3")
    run = ranks.finish(69)["run"]
    assert run["status"] == "failed"
    assert run["error"].startswith("ranks 1, 3 of 4 did not join") and "within 3 s" in run["error"]
    assert run["error"] in ranks.errors[0]


def test_a_rank_gives_up_on_an_absent_rank_0(qfleet):
    other = Ranks(qfleet, 2).start_other(1, "--wait=0.2")
    assert "rank 0 did not answer" in other.communicate()[1] and other.returncode == 69


def test_another_build_is_named(qfleet):
    binary = Path(BINARY).read_bytes()
    source = (Path(BINARY).parent / "build_description.c").read_text()
    digest = re.search(r'build_digest\[\] = "(\w+)"', source)[1].encode()
    other = qfleet.write("other", binary.replace(digest + b"\0", b"0" * len(digest) + b"\0"))
    other.chmod(0o755)
    ranks = Ranks(qfleet, 2)
    ranks.start_other(1, binary=other)
    ranks.start_first(*QUICK)
    error = ranks.finish(69)["run"]["error"]
    assert re.match(r"rank 1 on .* is another build of qfleet: .*sources 0{12}", error)


def test_ranks_that_disagree_on_their_numbers_are_refused(qfleet):
    ranks = Ranks(qfleet, 3)
    ranks.start_other(1)
    ranks.start_other(1)
    ranks.start_first(*QUICK)
    assert "two processes claim to be rank 1" in ranks.finish(64)["run"]["error"]
    ranks = Ranks(qfleet, 2)
    ranks.start_other(1, "--size=3")
    ranks.start_first(*QUICK)
    assert "expects 3 ranks, but rank 0 expects 2" in ranks.finish(64)["run"]["error"]


def test_a_port_in_use_is_named(qfleet):
    ranks = Ranks(qfleet, 2)
    with socket.create_server(("127.0.0.1", ranks.port)):
        assert "already in use" in ranks.start_first(*QUICK).finish(69)["run"]["error"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--cluster=127.0.0.1:9", "needs --key"),
        ("--rank=0 --size=2", "need --cluster"),
        ("--cluster=127.0.0.1:9 --key=fleet.key", "needs --rank and --size"),
        ("--cluster=127.0.0.1:9 --key=fleet.key --rank=1", "together"),
        ("--cluster=127.0.0.1:9 --key=fleet.key --rank=2 --size=2", "no rank 2 of 2"),
        ("--cluster=127.0.0.1 --key=fleet.key --rank=0 --size=2", "such as node1:7700"),
        ("--cluster=127.0.0.1:70000 --key=fleet.key --rank=0 --size=2", "such as node1:7700"),
    ],
)
def test_wrong_usage_is_explained(qfleet, words, message):
    make_key(qfleet)
    batch_script = {"SLURM_PROCID": "0", "SLURM_NTASKS": "2"}  # which is not a rank
    assert message in qfleet("run", "studio", *words.split(), env=batch_script, status=64).stderr


def test_mpirun_gives_the_answer_of_one_host(qfleet):
    cluster = ["--cluster", f"127.0.0.1:{free_port()}", "--key", make_key(qfleet)]
    run = [BINARY, "run", "studio", "--fast", "--json"]
    report = json.loads(output_of(qfleet.spawn([*MPIRUN, 4, *run, *cluster])))
    assert len(report["hosts"]) == 4 and len(list(qfleet.folder.glob("logs/*.json"))) == 1
    assert report["run"]["fingerprint"] == qfleet.fingerprint()


def test_ranks_come_from_pmi_even_within_a_slurm_step(qfleet):
    cluster = ["--cluster", f"127.0.0.1:{free_port()}", "--key", make_key(qfleet)]
    given = {"PMI_SIZE": "2", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0", "SLURM_NTASKS": "1"}
    second = qfleet.popen("run", *QUICK, *cluster, env=given | {"PMI_RANK": "1"})
    assert len(qfleet.report(*QUICK, *cluster, env=given | {"PMI_RANK": "0"})["hosts"]) == 2
    output_of(second)


def test_a_killed_mpirun_takes_the_fleet_with_it(qfleet):
    cluster = ["--cluster", f"127.0.0.1:{free_port()}", "--key", make_key(qfleet)]
    fleet = qfleet.start(*ENDLESS, *cluster, prefix=[*MPIRUN, 2])
    wait_for(lambda: list(fleet.out.glob("*.txt")) and fleet.report()["run"]["ticks"])
    fleet.process.kill()
    wait_for(lambda: not qfleet.survivors())
    assert fleet.report()["run"]["status"] == "interrupted"


@only_with_all
def test_a_message_too_large_for_a_link_fails_the_run(qfleet):
    many = {"route.straight": 1e6, "fleet.vehicles": 3600000, "fleet.length": 0.1}
    many |= {"followers.standstill": 0.1, "duration": 0.05, "control_rate": 20}
    many |= {"run.timeout": 0}
    run = [PLAIN, "--fast", "--backend=native", "--workers=2", "--record=/dev/null", *sets(many)]
    assert "where the limit is 256 MiB" in Ranks(qfleet, 2).start(*run).finish(1)["run"]["error"]


def test_ctrl_c_on_any_rank_ends_all_at_one_tick(qfleet):
    ranks = Ranks(qfleet, 3).start(*ENDLESS)
    ranks.first.wait_for_tick()
    os.killpg(ranks.others[1].pid, signal.SIGINT)
    run = ranks.finish(130)["run"]
    assert run["fingerprint"] == qfleet.fingerprint({"duration": run["ticks"] / 20})


@pytest.mark.parametrize(
    ("fault", "cause"), [(signal.SIGKILL, "was killed by signal 9"), (signal.SIGSTOP, "hung")]
)
def test_a_worker_lost_on_another_host_is_named_everywhere(qfleet, fault, cause):
    ranks = Ranks(qfleet, 3).start(*ENDLESS, "--set=run.timeout=2")
    pid = ranks.pid("worker", 2)
    os.kill(pid, fault)
    error = ranks.finish(1)["run"]["error"]
    assert re.match(rf"rank 2 on .*: worker 4 \(pid {pid}\) {cause}", error)
    assert all(error in said for said in ranks.errors)


def test_a_killed_launcher_of_another_host_ends_the_run_without_a_timeout(qfleet):
    ranks = Ranks(qfleet, 3).start(*ENDLESS, "--set=run.timeout=0")
    os.kill(ranks.pid("launcher", 1), signal.SIGKILL)
    error = ranks.finish(1, others=[-9, 1])["run"]["error"]
    assert re.match("lost .*: the link to rank 1 at .* has closed", error)


def test_a_killed_rank_0_ends_the_others_and_leaves_a_report(qfleet):
    ranks = Ranks(qfleet, 3).start(*ENDLESS, "--set=run.timeout=0")
    os.kill(ranks.pid("launcher", 0), signal.SIGKILL)
    assert "launcher" in ranks.finish(-9, others=[1, 1])["run"]["error"]
    assert all("the link to rank 0" in said for said in ranks.errors)


def test_a_new_monitor_gets_the_totals_of_every_host(qfleet):
    ranks = Ranks(qfleet, 2).start(*ENDLESS)
    old = ranks.pid("monitor", 0)
    os.kill(old, signal.SIGKILL)
    wait_for(lambda: ranks.pid("monitor", 0) != old)
    ranks.first.process.terminate()
    run = ranks.finish(143)["run"]
    assert run["fingerprint"] == qfleet.fingerprint({"duration": run["ticks"] / 20})


def test_a_program_at_rank_0_drives_a_car_of_another_host(qfleet):
    external = ["--set=cars.4.controller=external", "--duration=3", "--workers=2"]

    def drive(fleet):
        code = f"""
            with qfleet.attach(run={fleet.process.pid}) as fleet:
                while fleet.car(4).read():
                    fleet.car(4).write(0.02, 0)
            """
        wait_for(fleet.live)
        output_of(qfleet.script(code))

    alone = qfleet.start(*QUICK, *external)
    drive(alone)
    ranks = Ranks(qfleet, 2).start(*QUICK, *external)
    drive(ranks.first)
    assert ranks.finish()["run"]["fingerprint"] == alone.finish()["run"]["fingerprint"]
