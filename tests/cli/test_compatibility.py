"""What release 0.1.0 stored still serves. Its own build wrote the files in data/release-0.1.0.

Its scenario, report and sweep table are read by the tests of those things.
"""

import csv
import json
import re

import pytest
from conftest import ROOT, output_of, with_all
from ranks import free_port

STORED = ROOT / "tests/data/release-0.1.0"
NATIVE = ["--backend=native", "--workers=1"]


def bench(qfleet, *arguments):
    return json.loads(qfleet("bench", *arguments, *NATIVE, "--runs=1", "--json").stdout)


@pytest.mark.parametrize(
    "example",
    [
        *("studio", "emergency-braking", "lying-car", "topologies"),
        *map(with_all, ("bench-10k", "ring-road", "string-stability")),
    ],
)
def test_the_baseline_of_an_example_still_matches(qfleet, example):
    """Another scenario would exit with 65, and another fingerprint with 2."""
    bench(qfleet, "studio", "--steps=5", "--save-baseline=here")
    (here,) = json.loads((qfleet.folder / "baselines/here.json").read_text())["baselines"]
    stored = json.loads((STORED / "baseline.json").read_text())
    for entry in stored["baselines"]:
        entry["hardware"] = {key: here["hardware"][key] for key in entry["hardware"]}
    qfleet.write("baselines/old.json", json.dumps(stored))
    result = bench(qfleet, example, "--baseline=old", "--fail-below=0", "--warn-below=0")
    assert result["verdict"] == "pass"


def test_a_baseline_from_when_auto_chose_pocl_still_matches(qfleet):
    options = ["bench", "studio", "--steps=5", "--runs=1", "--workers=1"]
    qfleet(*options, "--backend=opencl", "--save-baseline=old")
    judged = [*options, "--baseline=old", "--fail-below=0", "--warn-below=0"]
    assert json.loads(qfleet(*judged, "--json").stdout)["backend"] == "native"
    assert "no throughput" in qfleet(*judged, "--backend=native", status=65).stderr


def test_a_history_goes_on(qfleet):
    before = (STORED / "history.csv").read_text()
    path = qfleet.write("logs/history.csv", before)
    bench(qfleet, "studio")
    assert path.read_text().startswith(before)
    old, _, new = csv.DictReader(path.read_text().splitlines())
    assert all(new[key] == old[key] for key in ("scenario", "cars", "ticks", "fingerprint"))


def test_a_key_admits_the_ranks_of_a_cluster(qfleet):
    qfleet.write("old.key", (STORED / "cluster.key").read_bytes()).chmod(0o600)
    run = ["studio", "--fast", "--backend=native", "--workers=2", "--key=old.key", "--size=2"]
    run.append(f"--cluster=127.0.0.1:{free_port()}")
    other = qfleet.popen("run", *run, "--rank=1")
    assert qfleet.report(*run, "--rank=0")["run"]["fingerprint"] == qfleet.fingerprint()
    output_of(other)


def test_the_program_and_both_packages_state_one_version(qfleet):
    version = re.match(r"qfleet ([\d.]+),", qfleet("--version").stdout)[1]
    assert f'\nversion = "{version}"\n' in (ROOT / "python/pyproject.toml").read_text()
    assert (ROOT / "packaging/debian/changelog").read_text().startswith(f"qfleet ({version}) ")
