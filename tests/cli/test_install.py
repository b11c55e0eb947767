"""What is installed: that it stands alone, and that its parts agree with the program."""

import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from conftest import BINARY, ROOT, SANITIZED, only_with_all, output_of

BUILD = Path(BINARY).parent
USAGE = subprocess.check_output([BINARY, "--help"], text=True)
COMMANDS = re.findall(r"^  ([a-z]+)", USAGE, re.MULTILINE)
SCENARIOS = [*ROOT.glob("configs/*.yaml"), *ROOT.glob("tests/data/scenario-*.yaml")]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "made"], check=True)
    return (folder / "made").rename(folder / "moved [é]")


def test_an_installation_that_is_moved_uses_its_own_examples_and_maps(qfleet, prefix):
    studio = prefix / "share/qfleet/studio.yaml"
    studio.write_text(studio.read_text().replace("name: studio", "name: installed"))
    (prefix / "share/qfleet/maps/sdcs.yaml").rename(prefix / "share/qfleet/maps/only.yaml")
    program = prefix / "bin/qfleet"
    run = [program, "run", "studio", "--fast", "--json", "--set=route.map=only"]
    report = json.loads(output_of(qfleet.spawn([*run, "--set=route.nodes=[10,4,20,13,10]"])))["run"]
    assert (report["name"], report["fingerprint"]) == ("installed", qfleet.fingerprint())
    assert "maps/only.yaml" in output_of(qfleet.spawn([program, "examples"]))
    assert "schema" not in output_of(qfleet.spawn([program, "examples"]))


def test_an_installation_runs_scripts_with_its_own_copy_of_the_python_package(qfleet, prefix):
    qfleet.write("where.py", "import qfleet; print(qfleet.__file__)")
    options = ["--fast", "--backend=native", f"--python={sys.executable}", "--set=route.circle=2"]
    script = qfleet.spawn([prefix / "bin/qfleet", "script", "where.py", *options])
    assert output_of(script).startswith(str(prefix.resolve() / "share/qfleet/python"))


def test_examples_are_listed_and_copied_but_replace_nothing(qfleet):
    listed = re.findall(r"^  (\S+) +[A-Z].*[.?]$", qfleet("examples").stdout, re.MULTILINE)
    shipped = [path for path in ROOT.glob("configs/**/*") if path.is_file()]
    own = [*ROOT.glob("configs/race-track/*"), *ROOT.glob("configs/motorway/*")]
    assert len(listed) == len(shipped) - len(own)
    for name in listed:
        qfleet("examples", name)
    for path in shipped:
        copy = qfleet.folder / (path.parent.name if path in own else "") / path.name
        assert copy.read_bytes() == path.read_bytes()
    qfleet("check", "./race-track.yaml", "--backend=native")
    (qfleet.folder / "alone").mkdir()
    qfleet("examples", "time-trial", "alone")
    qfleet("check", "alone/time-trial.yaml", "--backend=native")
    mine = qfleet.write("mine.yaml", "seed: 2")
    assert "it exists" in qfleet("examples", "studio", "mine.yaml", status=65).stderr
    assert mine.read_text() == "seed: 2"
    assert "lists them" in qfleet("examples", "maps", status=65).stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_an_example_and_is_in_the_man_page(qfleet, prefix, command):
    explained = qfleet(command, "--help").stdout
    assert f"Example: qfleet {command}" in explained
    man = ["man", "--warnings", "--local-file", prefix / "share/man/man1/qfleet.1"]
    page, warnings = qfleet.spawn(man, env={"LC_ALL": "C"}).communicate()
    assert not warnings and f"Usage: qfleet {command}" in page
    assert all(option in page for option in re.findall(r"--[a-z-]+", explained))


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("s", ["schema", "script", "sweep"]),
        ("script --scenario studio-", ["studio-traffic"]),
        ("run --se", ["--seed", "--serve", "--set"]),
        ("run st", ["string-stability", "studio", "studio-traffic", "stuff.yaml"]),
        ("run mi", ["mine.yaml"]),
        ("run studio --set v2v.lo", ["v2v.loss="]),
        ("run studio --backend n", ["native"]),
        ("run studio --set = v2v.ra", ["v2v.range=", "v2v.rate="]),
        ("run studio --set v2v.top", ["v2v.topology.edges=", "v2v.topology="]),
        ("run --fast emer", ["emergency-braking"]),
        ("monitor r", ["realtime"]),
        ("examples co", ["controllers/ploeg.c"]),
    ],
)
def test_bash_completes(qfleet, prefix, line, offered):
    qfleet.write("stuff.yaml", "")
    qfleet.write("mine.yaml", "")
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _qfleet "$1" "${@: -1}" "${@: -2:1}"; printf '%s\\n' "${COMPREPLY[@]}" """
    completion = prefix / "share/bash-completion/completions/qfleet"
    words = ["bash", "-c", script, "bash", completion, BINARY, *line.split()]
    assert sorted(output_of(qfleet.spawn(words)).split()) == offered


@pytest.fixture(scope="module")
def validator(prefix):
    schema = json.loads((prefix / "share/qfleet/scenario.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.name)
def test_the_schema_admits_the_examples_and_their_effective_values(qfleet, validator, path):
    validator.validate(yaml.safe_load(path.read_text()))
    validator.validate(qfleet.simulate({"duration": 0.05}, scenario=path)["run"]["config"])


@pytest.mark.parametrize(
    "text",
    [
        "folowers: {}",
        "fleet: {vehicles: 2.5}",
        "fleet: {vehicles: 3}",
        "fleet.vehicles: 3",
        "fleet: ~",
        "v2v: {loss: 1.5}",
        "v2v: {topology: ring}",
        "v2v: {topology: {edge: []}}",
        "followers: {gains.kp: 0.3}",
        "run: {workers: per_vehicle}",
        "run: {workers: many}",
        "leader: {follows: 3}",
    ],
)
def test_the_schema_and_the_program_agree(qfleet, validator, text):
    checked = qfleet("check", qfleet.write("s.yaml", text), "--backend=native", status=None)
    assert validator.is_valid(yaml.safe_load(text)) == (checked.returncode == 0)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    if SANITIZED:
        pytest.skip("no package is made of this build")
    folder = tmp_path_factory.mktemp("package")
    subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder], check=True)
    (made,) = folder.glob("qfleet_*.deb")
    return made


def test_the_package_depends_on_what_the_program_links_and_on_a_driver(package):
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    linked = ("libzmq5", "libuv1", "libmicrohttpd", "libcsv3", "libexpat1", "libzstd1", "zlib1g")
    for needed in (*linked, "python3-numpy", "python3-zmq", "pocl-opencl-icd | opencl-icd"):
        assert needed in depends


def test_the_unpacked_package_serves_python_and_c_and_names_its_functions(qfleet, package):
    subprocess.run(["dpkg-deb", "--extract", package, qfleet.folder], check=True)
    usr = qfleet.folder / "usr"
    assert (usr / "share/doc/qfleet/NOTICES").exists()
    studio = usr / "share/qfleet/studio.yaml"  # so that the checkout's would not do
    studio.write_text(studio.read_text() + "seed: 7\n")
    own = {
        "QFLEET": "",
        "PATH": f"{usr}/bin:{qfleet.env['PATH']}",
        "PYTHONPATH": f"{usr}/lib/python3/dist-packages",
        "PKG_CONFIG_PATH": f"{usr}/share/pkgconfig",
    }
    build = f'cc "{ROOT}/docs/fingerprint.c" $(pkg-config --cflags --libs qfleet) && ./a.out'
    code = """
        with qfleet.Simulation("studio") as sim:
            sim.step(sim.ticks)
            print(sim.fingerprint)
        options = ["--backend=native", "--workers=1", "--profile=functions"]
        report = qfleet.run("bench-10k", {"duration": 60}, arguments=options)
        assert any("fleet_step" in row["name"] for row in report["functions"])
    """
    said = output_of(qfleet.spawn(["sh", "-c", build], env=own))
    said += output_of(qfleet.script(code, env=own))
    assert said.split() == [qfleet.fingerprint({"seed": 7})] * 3


@only_with_all
def test_lintian_has_no_error_or_warning(qfleet, package):
    assert not output_of(qfleet.spawn(["lintian", "--fail-on=error,warning", package]))


def test_a_scenario_of_format_1_drives_as_it_did(qfleet):
    report = qfleet.report(ROOT / "tests/data/scenario-format-1.yaml")
    assert report["run"]["fingerprint"] == "b700c2f81528a0a5"


def test_released_abbreviations_of_options_still_work(qfleet):
    run = qfleet.report("studio", "--fast", "--backend=native", "--w", 2, "--r", "cars.csv")["run"]
    assert run["workers"] == 2 and run["recorded"]
    assert qfleet.simulate({"duration": 1}, "--wor", 2)["run"]["workers"] == 2
    assert qfleet.simulate({"duration": 1}, "--prof", "kernels")["run"]["profiled"]
