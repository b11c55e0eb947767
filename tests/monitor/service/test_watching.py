"""qfleet monitor: the snapshot, pipes, finding processes, and following a command."""

import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest
from conftest import BINARY, SANITIZED, only_with_all, wait_for
from pytest import approx

ENDLESS = ["studio", "--duration=0", "--workers=per_vehicle"]


def kernel_cpu_seconds(process):
    """Waits for it, and returns what the kernel charged to it and all its descendants."""
    process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime


def only_report(folder):
    (path,) = folder.glob("performance_report_*.json")
    return json.loads(path.read_text())


@pytest.mark.parametrize("backend", ["opencl", pytest.param("native", marks=only_with_all)])
def test_cpu_seconds_agree_with_the_kernels_accounting(qfleet, backend):
    fleet = qfleet.start("bench-10k", f"--backend={backend}", "--duration=0")
    wait_for(lambda: fleet.wait_for_tick()["metrics"]["cpu.seconds"] > 6)
    fleet.process.terminate()
    charged = kernel_cpu_seconds(fleet.process)
    # Under ASan each process spends more, after the report, on its leak check.
    tolerance = 0.3 if SANITIZED else 0.1
    assert fleet.report()["metrics"]["cpu.seconds"] == approx(charged, rel=tolerance)


def test_each_processs_memory_and_threads_agree_with_proc(qfleet):
    fleet = qfleet.start(*ENDLESS, "--workers=2", "--set=worlds=20000", "--set=control_rate=20")

    def figure(pid, file, label):
        return int(
            re.search(rf"^{label}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.M)[1]
        )

    def agrees(row):
        pid = row["pid"]
        return (
            row["rss_bytes"] == approx(1024 * figure(pid, "status", "VmRSS"), rel=0.1)
            and row["pss_bytes"] == approx(1024 * figure(pid, "smaps_rollup", "Pss"), rel=0.1)
            and row["threads"] == figure(pid, "status", "Threads")
        )

    wait_for(lambda: all(agrees(row) for row in fleet.wait_for_tick()["processes"]), seconds=20)
    fleet.interrupt()


@pytest.mark.skipif(SANITIZED, reason="ASan holds freed memory back")
def test_a_million_ticks_leave_the_monitor_and_the_report_small(qfleet):
    fleet = qfleet.start(*ENDLESS, "--fast", "--workers=1", "--set=v2v.rate=100")
    early = fleet.wait_for_tick()["processes"][1]
    fleet.wait_for_tick(1_000_000)
    report = fleet.interrupt()
    assert early["role"] == "monitor"
    assert report["processes"][1]["peak_rss_bytes"] < early["rss_bytes"] + 3 * 2**20
    assert max(path.stat().st_size for path in fleet.out.glob("*.[jt]*")) < 100_000


def test_the_snapshot_shows_the_system_and_each_fleet(qfleet):
    fleet = qfleet.start(*ENDLESS, "--set=name=first")
    fleet.wait_for_tick()
    snapshot = json.loads(qfleet("monitor", "--json").stdout)
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert snapshot["system"]["memory_total_bytes"] == total
    assert snapshot["system"]["disk_total_bytes"] == shutil.disk_usage(qfleet.folder).total
    assert 0 <= snapshot["system"]["cpu_percent"] <= 100
    assert fleet.process.pid in [sample["run"]["pid"] for sample in snapshot["fleets"]]
    assert f"Run {fleet.process.pid}\n  first: " in qfleet("monitor").stdout
    fleet.interrupt()


NVML = """
#include <string.h>
int nvmlInit_v2(void) { return 0; }
int nvmlShutdown(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long *device) { *device = index; return 0; }
int nvmlDeviceGetName(long device, char *name, unsigned size) { strcpy(name, "Mock"); return 0; }
int nvmlDeviceGetUtilizationRates(long device, unsigned *use) { use[0] = 37; return 3 * device; }
int nvmlDeviceGetMemoryInfo(long device, long long *bytes) { bytes[0] = 8, bytes[2] = 3; return 0; }
"""


def test_gpus_come_from_nvml_and_what_it_will_not_say_is_null(qfleet):
    qfleet.compile_library("libnvidia-ml.so.1", NVML)
    output = qfleet("monitor", "--json", env={"LD_LIBRARY_PATH": str(qfleet.folder)}).stdout
    gpu = {"name": "Mock", "memory_used_bytes": 3, "memory_total_bytes": 8}
    expected = [gpu | {"busy_percent": 37}, gpu | {"busy_percent": None}]
    assert json.loads(output)["system"]["gpus"] == expected


def test_a_pipe_gets_lines_for_fleets_that_start_later_each_apart(qfleet):
    watcher = qfleet.popen("monitor", "realtime", "0", "--json", "--interval=0.2")
    assert {"metrics", "processes"} <= json.loads(watcher.stdout.readline()).keys()
    fleets = [qfleet.start(*ENDLESS, f"--set=fleet.vehicles={cars}") for cars in [2, 3]]
    seen = {}
    while len(seen) < 2:
        sample = json.loads(watcher.stdout.readline())
        if sample["run"] and sample["run"]["pid"] in [f.process.pid for f in fleets]:
            seen[sample["run"]["pid"]] = sample
    watcher.terminate()
    for fleet, cars in zip(fleets, [2, 3], strict=True):
        sample, report = seen[fleet.process.pid], fleet.interrupt()
        assert len(sample["processes"]) == cars + 2
        assert sample["metrics"].keys() == report["metrics"].keys()
        assert sample["processes"][2].keys() == report["processes"][2].keys()


def test_watching_ends_by_itself(qfleet):
    lines = qfleet("monitor", "realtime", "1", "--interval=0.5").stdout.splitlines()
    assert lines and all(re.match(r"\d\d:\d\d:\d\d (no fleet|run \d+)", line) for line in lines)


def test_qcar_programs_are_found_and_those_that_only_mention_the_word_are_not(qfleet):
    waits = "import sys; print(flush=True); sys.stdin.read()"
    script = qfleet.write("lab/My QCar (2).py", waits)
    qfleet.write("qcar_lab/drive.py", waits)
    for name in ["qcar_module.py", "qcar_package/__main__.py", "qcar_package/drive.py"]:
        qfleet.write(name, waits)
    shutil.copy(shutil.which("cat"), qfleet.folder / "a) long_name_for_QCAR")
    qfleet.write("run_qcar.sh", "read line")
    wanted = {
        "My QCar (2).py": [sys.executable, "-Xtracemalloc", "-uW", "ignore", script],
        "qcar_module": [sys.executable, "-m", "qcar_module"],
        "qcar_package": [sys.executable, "qcar_package/"],
        "qcar_package.drive": [sys.executable, "-umqcar_package.drive"],
        "a) long_name_for_QCAR": ["./a) long_name_for_QCAR"],
        "run_qcar.sh": ["bash", "-euo", "pipefail", "run_qcar.sh"],
    }
    unwanted = [
        ["bash", "-ec", "read qcar"],
        ["cat", "-", script],
        [sys.executable, "-c", waits + " # qcar"],
        [sys.executable, "qcar_lab/drive.py", "--car", "qcar1"],
    ]
    programs = [qfleet.spawn(command, stdin=-1) for command in [*wanted.values(), *unwanted]]
    fleet = qfleet.start(*ENDLESS, "--set=fleet.vehicles=2")
    fleet.wait_for_tick()
    finder = qfleet.spawn(
        [shutil.copy(BINARY, qfleet.folder / "qcar"), "monitor", "qcar", "--json"]
    )
    rows = json.loads(finder.communicate()[0])

    others = {row["pid"]: row["name"] for row in rows if row["role"] == "other"}
    assert [others.get(p.pid) for p in [*programs, finder]] == [*wanted] + [None] * 5
    ours = [row["role"] for row in rows if row["run"] == fleet.process.pid]
    assert ours == ["launcher", "monitor", "worker", "worker"]
    assert re.search(rf"{fleet.process.pid} +studio +worker 1 ", qfleet("monitor", "qcar").stdout)
    fleet.interrupt()
    for program in programs:
        program.kill()


def test_finding_no_qcar_process_is_said_in_words(qfleet):
    output = qfleet("monitor", "qcar").stdout
    if "pid" in output:
        pytest.skip("this machine is running QCar processes of its own")
    assert output == "No QCar processes are running.\n"


TREE = """
import os, time
def burn(seconds):
    while time.process_time() < seconds:
        pass
for _ in range(50):  # these come and go between samples
    if os.fork() == 0:
        os._exit(burn(0.005) or 0)
    os.wait()
done, held = os.pipe()
if os.fork() == 0:
    if os.fork() == 0:  # an orphan
        memory = b"x" * 100_000_000
        burn(1.5)
    os._exit(0)
os.close(held)
os.wait()
os.read(done, 1)
print("mine")
raise SystemExit(7)
"""


def test_exec_follows_the_whole_tree_and_returns_its_status(qfleet):
    process = qfleet.popen("monitor", "exec", "--out", "here", "--", sys.executable, "-c", TREE)
    assert process.stdout.readline() == "mine\n"
    charged = kernel_cpu_seconds(process)
    report = only_report(qfleet.folder / "here")
    assert process.returncode == report["run"]["exit_status"] == 7
    assert report["run"]["status"] == "failed"
    assert report["metrics"]["cpu.seconds"] == approx(charged, rel=0.2 if SANITIZED else 0.1)
    assert report["metrics"]["memory.peak_bytes"] > 100_000_000
    assert report["metrics"]["fleet.collisions"] is report["run"]["fingerprint"] is None
    assert max(row["peak_rss_bytes"] or 0 for row in report["processes"]) > 100_000_000


def test_one_large_allocation_counts_in_the_peak_but_is_not_steady_growth(qfleet):
    program = "from time import sleep; a = b'x' * 2**26; sleep(2.5); b = b'y' * 2**26; sleep(1.5)"
    qfleet("monitor", "exec", "--", sys.executable, "-c", program)
    report = only_report(qfleet.folder / "logs")
    assert report["metrics"]["memory.peak_bytes"] == approx(2**27, abs=2**24)
    assert report["bottlenecks"] == []


def test_exec_passes_on_a_signal_and_still_reports(qfleet):
    process = qfleet.popen("monitor", "exec", "--", "sh", "-c", "echo; exec sleep 600")
    process.stdout.readline()
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 143
    assert only_report(qfleet.folder / "logs")["run"]["status"] == "interrupted"


def test_exec_of_a_missing_command_exits_as_a_shell_would(qfleet):
    assert "cannot run 'nope'" in qfleet("monitor", "exec", "--", "nope", status=127).stderr
    assert not list(qfleet.folder.glob("logs/*"))


@pytest.mark.parametrize(
    "arguments", [["fly"], ["exec"], ["realtime", "soon"], ["qcar", "--interval=1"], ["--out=x"]]
)
def test_wrong_usage_exits_64(qfleet, arguments):
    assert qfleet("monitor", *arguments, status=64).stderr


TOUCH = "dd if=/dev/zero of=/dev/null bs=400M count=1 status=none"


@pytest.mark.parametrize(
    "script", [f"exec {TOUCH}", f"sh -c '{TOUCH}; :'; {TOUCH}; :"], ids=["itself", "in turn"]
)
def test_a_brief_peak_of_memory_is_reported_in_full_and_only_once(qfleet, script):
    qfleet("monitor", "exec", "--", "sh", "-c", script)
    (path,) = qfleet.folder.glob("logs/*.json")
    report = json.loads(path.read_text())
    assert 400 <= report["metrics"]["memory.peak_bytes"] / 2**20 < 440
    assert (report["processes"][0]["peak_rss_bytes"] >= 400 * 2**20) == script.startswith("exec")
