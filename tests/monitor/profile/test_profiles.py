import itertools
import json
import re

import pytest
from conftest import SANITIZED, sets
from pytest import approx

SMALL = ["bench-10k", "--set=worlds=200", "--duration=20"]
STAGES = ["sense", "receive", "control", "steer", "integrate", "score", "publish"]


@pytest.mark.parametrize("backend", ["opencl", "native"])
def test_phases_and_kernels_are_always_timed(qfleet, backend):
    report = qfleet.report("studio", "--fast", "--workers=2", f"--backend={backend}")
    phases = {row["name"]: row for row in report["phases"]}
    assert list(phases) == ["send", "wait", "upload", "contacts", "record", "compute", "download"]
    (kernel,) = report["kernels"]
    for row in [*phases.values(), kernel]:
        assert row["calls"] == 2 * 600
        assert row["min_us"] <= row["p50_us"] <= row["p95_us"] <= row["p99_us"] <= row["max_us"]
    assert 0 < kernel["total_s"] < phases["compute"]["total_s"]
    assert 0 < report["metrics"]["device.busy_percent"] < 100
    assert (report["metrics"]["device.launch_p50_ms"] is None) == (backend == "native")


@pytest.mark.parametrize("backend", ["opencl", "native"])
def test_stages_run_apart_with_the_same_fingerprint_and_are_graded(qfleet, backend):
    arguments = [*SMALL, f"--backend={backend}", "--set=control_rate=60"]
    report = qfleet.report(*arguments, "--profile=kernels")
    assert report["run"]["fingerprint"] == qfleet.report(*arguments)["run"]["fingerprint"]
    stages = {row["name"]: row for row in report["kernels"]}
    assert list(stages) == STAGES
    assert [row["calls"] for row in stages.values()] == [400, 400, 1200, 1200, 1200, 400, 400]
    # 2,000 cars fill 63 tiles of 32, and each reads 20 bytes and publishes them.
    assert stages["publish"]["bytes_moved"] == 400 * 63 * 32 * 40
    for row in stages.values():
        assert row["work_group_use_percent"] == approx(100 * 2000 / (63 * 32))
        rate = row["bytes_moved"] / row["total_s"]
        assert row["of_copy_percent"] == approx(100 * rate / row["copy_bytes_per_s"])
        assert row["work_group_grade"] == "good" and row["grade"] in ["good", "warning", "bad"]


def test_a_car_to_a_process_is_graded_bad_for_its_empty_lanes(qfleet):
    report = qfleet.report("studio", "--fast", "--duration=2", "--workers=5", "--profile=kernels")
    assert {(row["work_group_grade"], row["grade"]) for row in report["kernels"]} == {
        ("bad", "bad")
    }
    (text,) = qfleet.folder.glob("logs/*.txt")
    assert re.search(r"integrate .* 3\.1% +bad +bad", text.read_text())


@pytest.mark.parametrize("backend", ["opencl", "native"])
def test_the_function_profile_finds_the_step_in_all_workers(qfleet, backend):
    arguments = ["--workers=2", f"--backend={backend}", "--set=control_rate=400"]
    report = qfleet.report(*SMALL, *arguments, "--profile=functions")
    text, folded = ((qfleet.folder / path).read_text() for path in report["run"]["files"])
    assert re.fullmatch(r"logs/cpu_profile_\d{8}_\d{6}\.txt", report["run"]["files"][0])
    hottest = "qf_span_" if backend == "native" else "_pocl_kernel_fleet_step"
    if not (SANITIZED and backend == "native"):  # which does not inline the stages' parts
        assert re.search(rf"function\n +[\d.]+% +[\d.]+% +HOT +{hottest}", text)
    assert "of 2 workers" in text
    stacks = dict(line.rsplit(" ", 1) for line in folded.splitlines())
    sampled_s = sum(int(count) for stack, count in stacks.items() if "fleet_step" in stack) / 250
    # A kernel's wall time includes any wait for a core, so it is only an upper bound.
    assert 0 < sampled_s < 1.3 * report["kernels"][0]["total_s"]
    if backend == "native":
        assert any(re.search("worker_tick;.*shard_leap;.*fleet_step", s) for s in stacks)


@pytest.mark.skipif(SANITIZED, reason="ASan has memory of its own")
@pytest.mark.parametrize(
    "settings",
    [
        {"worlds": 100_000},
        {"worlds": 50_000, "run.backend": "native", "v2v.delay": 0.3, "v2v.topology": "full"},
        {"worlds": 1, "fleet.vehicles": 500_000, "route.straight": 1e6, "run.workers": 3},
    ],
)
def test_check_predicts_a_large_fleets_memory_within_a_fifth(qfleet, settings):
    arguments = ["bench-10k", "--duration=0.5", *sets(settings)]
    predicted = re.search(r"([\d.]+) MiB predicted", qfleet("check", *arguments).stdout)[1]
    peak = qfleet.report(*arguments)["metrics"]["memory.peak_bytes"]
    assert float(predicted) * 2**20 == approx(peak, rel=0.2)


def test_the_memory_report_has_buffers_snapshots_and_a_verdict(qfleet):
    report = qfleet.report("studio", "--duration=4", "--workers=1", "--profile=memory")
    (path,) = qfleet.folder.glob("logs/memory_report_*.txt")
    text = path.read_text()
    assert "Verdict: stable" in text or SANITIZED
    assert re.search(r"beacons +1\.88 KiB +384 B", text)  # a tile of 32, three ticks, 20 bytes each
    assert len(text.split("Snapshots")[1].splitlines()) == 2 + len(report["series"])
    assert ("allocated" in text) != SANITIZED


def test_the_trace_has_every_process_on_one_timeline_and_is_bounded(qfleet):
    arguments = ["--workers=2", "--duration=1000", "--trace=t/trace.json"]
    report = qfleet.simulate({"control_rate": 20}, *arguments)
    path = qfleet.folder / "t/trace.json"
    assert path.stat().st_size < 10_000_000
    events = json.loads(path.read_text())["traceEvents"]
    names = {event["pid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    assert list(names) == [row["pid"] for row in report["processes"]]
    assert list(names.values()) == ["launcher", "monitor", "worker 0", "worker 1"]

    def spans(worker):
        return [e for e in events if names[e["pid"]] == f"worker {worker}" and e["ph"] == "X"]

    ticks = [{e["args"]["tick"]: e for e in spans(w) if e["name"] == "tick"} for w in [0, 1]]
    assert {0, 19_999} <= ticks[0].keys() and len(ticks[0]) == 4000
    for number, tick in ticks[1].items():  # it cannot end before the other has sent its batch
        assert tick["ts"] + tick["dur"] > ticks[0][number]["ts"]
    whole, *phases = spans(0)[:9]
    assert [phase["name"] for phase in phases][:3] == ["wait", "send", "wait"]
    assert all(a["ts"] + a["dur"] == b["ts"] for a, b in itertools.pairwise(phases))
    assert sum(phase["dur"] for phase in phases) == whole["dur"]


def test_a_comparison_ranks_the_stage_that_a_change_has_added(qfleet):
    arguments = [*SMALL, "--backend=native", "--workers=1", "--profile=all"]
    lidar = sets({"sensors.lidar": {"beams": 90, "rate": 2}, "obstacles.walls": [[0, 1, 9, 1]]})
    reports = [qfleet.report(*arguments, *more, f"--out={i}") for i, more in enumerate([[], lidar])]
    explained = json.loads(qfleet("compare", "0", "1", "--json", status=None).stdout)["explained"]
    assert {row["kind"] for row in explained} == {"function", "kernel", "phase"}
    assert explained == sorted(explained, key=lambda row: -row["change_s"])
    kernel = next(row for row in explained if row["kind"] == "kernel")
    (scan,) = [row for row in reports[1]["kernels"] if row["name"] == "scan"]
    assert (kernel["name"], kernel["change_s"]) == ("scan", approx(scan["total_s"]))
    qfleet.report(*arguments[:-1], "--out=plain")
    assert (
        json.loads(qfleet("compare", "plain", "1", "--json", status=None).stdout)["explained"] == []
    )
