"""The commands and the Python of the README and the manual work, and no link there is broken.

Each page is followed from top to bottom, in a folder of its own and with an installed qfleet. A new
block is run as it is written, unless a table below says otherwise. Patterns are sought in each
command.
"""

import compileall
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import drives
import pytest
from conftest import ALL, BINARY, QUICK_BUILD, ROOT, SANITIZED
from manual import PAGES, Reader, blocks_of
from ranks import free_port

NOT_RUN = {
    r"^scripts/(setup|demo)|^git worktree|apt install": "installs packages, and builds qfleet",
    r"^scripts/test": "is what runs this test",
    r"^scripts/package|-m venv|^pip install|^cmake --install": "installs; see test_pip.py",
    r"^scripts/check-platforms": "downloads other compilers and drivers",
    r"^scripts/check-gpu": "needs a GPU",
    r"tests/benchmarks/": "measures for minutes, on a quiet machine",
    r"Quanser_Academic_Resources|initCars": "needs Quanser's files from the internet",
    r"SUMO_HOME|^netconvert": "needs SUMO's tools, and an area of OpenStreetMap",
    r"^scp |node1:": "needs other hosts",
    r"scontrol requeue|^srun .* &$|^wait \$!": "is a batch script, which test_slurm.py submits",
    r"^qfleet compare BASE": "is a synopsis",
}

# What would wait for the clock or for a person, and what the manual says will not exit with 0.
ALWAYS_CHANGED = {
    r"^qfleet run (studio|motorway|city\.sumocfg)(?= |$)(?!.*--fast)[^#&]*": r"\g<0> --duration 1 ",
    r"monitor realtime 10": "monitor realtime 1",
    r"^qfleet compare (clear lossy .*|before after$)": r"\g<0> || echo exit status $?",
    # Noise decides between two sides that are the same.
    r"^(build/)?qfleet (bench .*--against|compare results/)[^#|]*(?=#|$)": r"\g<0> || (($? < 3)) ",
}

# Only `scripts/test --all` runs these at their full size.
SHORTENED = {
    r"qfleet bench(?! .*--exec)": r"\g<0> --runs 2 --steps 100",
    r"qfleet bench --exec": "qfleet bench --runs 2 --exec",
    r"(qfleet bench .*) --duration 300": r"\1",
    r"(qfleet bench .*)--against ": r"\1--worlds 10 --against ",
    r"--workers per_vehicle": "--workers 2",
    r"^qfleet (run bench-10k|sweep motorway|run motorway --fast)": r"\g<0> --duration 5",
    r"--duration 600 --set worlds=1000": "--duration 10 --set worlds=10",
    r"--seeds 100+\b": "--seeds 4",
    r"^(qfleet script .*--fast)( --duration 30)?": r"\1 --duration 3",
}

# The files that a page takes its reader to have.
BUSY = "import time\ndef work():\n    while time.process_time() < {}: pass\nwork()\n"
LEAKY = "import time\nkept = []\nwhile time.process_time() < 0.3: kept.append(bytes(10))\n"
DRIVER = """from pal.products.qcar import QCar
with QCar(readMode=1) as car:
    for _ in range(300): car.read_write_std(0.05, 0)
"""
JOINS = "import qfleet\nwith qfleet.attach({}) as fleet:\n    list(fleet.steps())\n"
CITY = f"""<configuration><net-file value="{ROOT}/tests/data/cities/grid.net.xml.gz"/>
<route-files value="{ROOT}/tests/data/cities/grid.rou.xml.gz"/><end value="100"/></configuration>"""
OWN_FILES = {
    "city.sumocfg": CITY,
    "study.yaml": "duration: 1",
    "driver.py": DRIVER,
    "observer.py": DRIVER,
    "planner.py": BUSY.format(0.3),
    "logger.py": LEAKY,
    "old.py": BUSY.format(0.1),
    "new.py": BUSY.format(0.1),
    "one.py": JOINS.format([1]),
    "two.py": JOINS.format([2]),
    "drive.csv": drives.as_csv(drives.blur(drives.drive(rate=20, duration=30))),
    "logs/performance_report_20260101_120000.json": ROOT / "tests/data/report-format-1.json",
    "fingerprint.c": ROOT / "docs/fingerprint.c",
    "python/examples": ROOT / "python/examples",
    "build/qfleet": Path(BINARY),
    "../base/build/qfleet": Path(BINARY),
}
OWN_FILES_OF_PAGE = {
    "docs/benchmarking.md": {"observer.py": "", "old/observer.py": ""},
    "docs/studies.md": {"observer.py": JOINS.format("listen=[1, 2]")},
}

# What a page says in its prose that the reader will see.
SEEN = {
    "docs/tutorial.md": [
        r"studio: completed\nNo collisions\. Least gap 0\.300 m\. Real time",
        r"fleet\.rms_gap_error_m\s+is\s+worse(?s:.*)exit status 1",
        r"v2v\.timeout",
        r"junction: completed\nNo collisions(?s:.*)junction: completed\n1 COLLISION",
    ],
    "docs/comparing.md": [r"FAIL(?s:.*)exit status 1"],
    "docs/benchmarking.md": ["run.backend: opencl -> native", "The cars did the same"],
    "docs/calibration.md": ["The model follows the log"],
    "docs/controllers.md": ["No collisions", r"RMS gap error: 0\.0"],
    "docs/lidar.md": [r"^2\.5$"],
    "docs/python.md": [r"^\[\d, \d.*\]\n\[.*[1-9].*\]\narrived$"],
    "docs/validation.md": [r"String UNSTABLE(?s:.*)1\.071"],
}

COMMANDS = [line for page in PAGES for block in blocks_of(page) for line in block.commands()]


def is_run(command):
    return not any(re.search(pattern, command) for pattern in NOT_RUN)


def as_typed(command, port):
    for pattern, replacement in (ALWAYS_CHANGED | ({} if ALL else SHORTENED)).items():
        command = re.sub(pattern, replacement, command)
    return re.sub(r"\b(8080|7700)\b", str(port), command)


def has_code(page):
    return any(b.language == "python" or any(map(is_run, b.commands())) for b in blocks_of(page))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """With qfleet installed as docs/install.md says."""
    folder = tmp_path_factory.mktemp("home")
    install = ["cmake", "--install", Path(BINARY).parent, "--prefix", folder / ".local"]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    compileall.compile_dir(folder / ".local/share/qfleet/python", quiet=1)
    (folder / ".local/bin/python3").symlink_to(sys.executable)
    (folder / ".local/bin/py-spy").symlink_to(ROOT / "build/py-spy/bin/py-spy")
    return folder


@pytest.fixture
def reader(qfleet, home):
    qfleet.folder /= "work"
    qfleet.folder.mkdir()
    del qfleet.env["QFLEET"]
    qfleet.env |= {
        "HOME": str(home),
        "PATH": f"{home}/.local/bin:{os.environ['PATH']}",
        "PYTHONPATH": f"{home}/.local/share/qfleet/python:{ROOT}/build/packages",
        "SLURM_ARRAY_TASK_ID": "3",
    }
    return Reader(qfleet)


def own_files_provide(qfleet, page):
    code = "".join(block.text for block in blocks_of(page))
    for name, content in (OWN_FILES | OWN_FILES_OF_PAGE.get(page, {})).items():
        if name not in code:
            continue
        if isinstance(content, str):
            qfleet.write(name, content)
        else:
            (qfleet.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if content.is_dir() else shutil.copy)(content, qfleet.folder / name)


@pytest.mark.parametrize("page", sorted(filter(has_code, PAGES)))
def test_a_reader_can_follow_the_page(qfleet, reader, page):
    if SANITIZED and page != "docs/tutorial.md":
        pytest.skip("other programs cannot load this build's library, and its benchmarks crawl")
    if "controller.file" in PAGES[page]:  # its kernel is built anew, and sooner if it is lean
        qfleet.env.pop("QFLEET_KERNEL", None)
        qfleet.env |= QUICK_BUILD
    own_files_provide(qfleet, page)
    port = free_port()
    for block in blocks_of(page):
        if block.file:
            qfleet.write(block.file, block.text)
        if block.language == "python":
            reader.type_python(block.text)
        elif commands := [as_typed(line, port) for line in block.commands() if is_run(line)]:
            reader.type_commands(commands)
        elif block.language == "yaml" and block.file:
            reader.type_commands([f"qfleet run {block.file} --fast"])
        elif not block.language and page == "docs/tutorial-python.md":
            assert reader.seen.endswith(block.text)
    reader.finish()
    for pattern in SEEN.get(page, []):
        assert re.search(pattern, reader.seen, re.MULTILINE), reader.seen
    for name in re.findall(r"--(?:html|csv|record|trips) ([\w.]+)\s", reader.typed):
        assert (qfleet.folder / name).stat().st_size


def test_no_block_escapes_under_another_language():
    languages = {block.language for page in PAGES for block in blocks_of(page)}
    assert languages <= {"sh", "python", "c", "cmake", "xml", "yaml", ""}
    assert all(text.count("```") == 2 * len([*blocks_of(page)]) for page, text in PAGES.items())


@pytest.mark.parametrize("pattern", [*NOT_RUN, *ALWAYS_CHANGED, *SHORTENED])
def test_each_exception_is_still_needed(pattern):
    assert any(re.search(pattern, command) for command in COMMANDS)


def test_a_command_that_is_not_run_names_files_and_options_that_exist(qfleet):
    for command in [command for command in COMMANDS if not is_run(command)]:
        for name in re.findall(r"\b(?:scripts|tests)/[\w./-]+", command):
            assert (ROOT / name).exists(), command
        if called := re.search(r"\bqfleet ([a-z]+)(.*)", command):
            known = re.findall(r"--[a-z-]+", qfleet(called[1], "--help").stdout)
            assert set(re.findall(r"--[a-z-]+", called[2])) <= set(known), command


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for name, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)#"]*)#?([^)"]*)', text):
            target = (ROOT / page).parent / name if name else ROOT / page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                name,
                anchor,
            )


def test_the_index_lists_every_page_once():
    listed = re.findall(r"^\| \[.*?\]\((.*?)\) \|", PAGES["docs/README.md"], re.MULTILINE)
    assert sorted([*listed, "README.md"]) == sorted(page.name for page in ROOT.glob("docs/*.md"))
