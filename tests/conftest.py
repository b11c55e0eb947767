"""Drives the real binary. Every test gets its own folder, and must leave nothing behind."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PYTHON_PATH = [str(ROOT / "python"), str(ROOT / "build/packages")]
sys.path[:0] = PYTHON_PATH
BINARY = os.environ.get("QFLEET", str(ROOT / "build/qfleet"))
PLAIN = str(ROOT / "tests/data/plain.yaml")  # every key at its default
SANITIZED = b"sanitizers" in subprocess.check_output([BINARY, "--version"])

ALL = "QFLEET_TEST_ALL" in os.environ  # as `scripts/test --all` sets it

# So many worlds of PLAIN or of studio that `backend: auto` looks for a GPU.
WORTH_A_GPU = f"--set=worlds={400 * len(os.sched_getaffinity(0))}"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
only_with_all = pytest.mark.skipif(not ALL, reason="slow, and so left to scripts/test --all")

# scripts/test has the tests share one kernel with every feature. Those marked `lean` get kernels
# with only the features that they use, as users do. A controller file is built anew anyway, and
# sooner if it is lean.
lean = pytest.mark.usefixtures("lean_kernels")
# Without inlining, PoCL builds a large one in half the time. The shared kernels and those of
# gpu/test_shard.c are always built as users get them.
QUICK_BUILD = {} if ALL else {"POCL_EXTRA_BUILD_FLAGS": "-Dalways_inline=noinline"}


def with_all(*values):
    """A case of a parametrised test that the others nearly cover."""
    return pytest.param(*values, marks=only_with_all)


def wait_for(condition, seconds=60):
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def sets(settings):
    """Turns {key: value} into --set arguments."""
    return [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]


def output_of(process):
    output, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    return output


class Fleet:
    """A run in the background, in a session of its own."""

    def __init__(self, qfleet, arguments, prefix=(), **options):
        self.qfleet = qfleet
        self.out = Path(tempfile.mkdtemp(dir=qfleet.folder))
        command = [*prefix, BINARY, "run", *arguments, "--out", self.out]
        self.process = qfleet.spawn(command, **options)

    def live(self):
        for path in self.qfleet.tmp.glob("*/live.json"):
            try:
                sample = json.loads(path.read_text())
            except FileNotFoundError:
                continue
            if sample["run"]["pid"] == self.process.pid:
                return sample
        return None

    def watched(self):
        """This run's latest sample, by way of `qfleet monitor`."""
        lines = self.qfleet("monitor", "realtime", "0.01", "--json").stdout.splitlines()
        samples = [json.loads(line) for line in lines]
        return next(s for s in samples if s["run"] and s["run"]["pid"] == self.process.pid)

    def wait_for_tick(self, tick=1):
        return wait_for(lambda: (live := self.live()) and live["run"]["ticks"] >= tick and live)

    def pids(self, role):
        return [row["pid"] for row in self.wait_for_tick()["processes"] if row["role"] == role]

    def report(self):
        (path,) = self.out.glob("performance_report_*.json")
        return json.loads(path.read_text())

    def finish(self, status=0):
        _, errors = self.process.communicate(timeout=120)
        assert self.process.returncode == status, errors
        return self.report()

    def interrupt(self):
        """Ctrl-C, which a terminal sends to the whole group."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.finish(130)


class Qfleet:
    def __init__(self, folder):
        self.folder = folder
        self.tmp = Path(tempfile.mkdtemp(prefix="qt-"))  # short, for socket paths
        self.started = []
        log = f"log_path={folder}/sanitizer"  # a worker's findings would otherwise go unseen
        self.env = dict(os.environ, TMPDIR=str(self.tmp), ASAN_OPTIONS=log, UBSAN_OPTIONS=log)
        self.env |= {"QFLEET": BINARY, "PYTHONPATH": os.pathsep.join(PYTHON_PATH)}

    def spawn(self, command, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=options.pop("cwd", self.folder),
            env=self.env | (env or {}),
            start_new_session=True,
            **options,
        )
        self.started.append(process)
        return process

    def popen(self, *arguments, **options):
        return self.spawn([BINARY, *arguments], **options)

    def __call__(self, *arguments, status=0, **options):
        process = self.popen(*arguments, **options)
        output, errors = process.communicate(timeout=300)
        assert status is None or process.returncode == status, (output, errors)
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def script(self, code, **options):
        """Starts Python on some code, with `qfleet` imported and PLAIN defined."""
        preamble = f"import qfleet\nPLAIN = {PLAIN!r}\n"
        return self.spawn([sys.executable, "-c", preamble + textwrap.dedent(code)], **options)

    def start(self, *arguments, **options):
        return Fleet(self, arguments, **options)

    def report(self, *arguments, **options):
        return json.loads(self("run", *arguments, "--json", **options).stdout)

    def simulate(self, settings, *arguments, scenario=PLAIN):
        """A quick run, for tests of what the cars do. Later arguments win."""
        quick = ["--fast", "--backend=native", "--workers=1"]
        return self.report(scenario, *quick, *sets(settings), *arguments)

    def fingerprint(self, settings=None, scenario="studio"):
        return self.simulate(settings or {}, scenario=scenario)["run"]["fingerprint"]

    def record(self, settings, *arguments, **options):
        """Returns the report, and for each car its rows of numbers."""
        report = self.simulate(settings, "--record=cars.csv", *arguments, **options)
        cars = [[] for _ in range(report["run"]["vehicles"])]
        with open(self.folder / "cars.csv") as file:
            lines = csv.reader(file)
            names = next(lines)
            for cells in lines:
                row = {k: float(v) for k, v in zip(names, cells, strict=True) if v}
                cars[int(row["vehicle"])].append(row)
        return report, cars

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def compile_library(self, name, source):
        path = self.folder / name
        command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", path]
        subprocess.run(command, input=source, text=True, check=True)
        return path

    def preload(self, source):
        """The environment in which C code stands in for some of the libraries' functions."""
        head = "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <errno.h>\n#include <string.h>\n"
        library = self.compile_library("preloaded.so", head + source)
        options = self.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
        return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": options}

    def survivors(self):
        """Living processes in the sessions that this test started."""
        sessions = {process.pid for process in self.started}
        found = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            try:
                state, _, _, session = path.read_bytes().rpartition(b")")[2].split()[:4]
            except (OSError, ValueError):
                continue
            if int(session) in sessions and state != b"Z":
                found.append(int(path.parent.name))
        return found


@pytest.fixture
def qfleet(tmp_path):
    driver = Qfleet(tmp_path)
    yield driver
    try:
        wait_for(lambda: not driver.survivors(), seconds=3)
        assert not list(driver.tmp.rglob("qfleet-*"))
        assert not [path.read_text() for path in tmp_path.glob("sanitizer.*")]
    finally:
        for pid in driver.survivors():
            os.kill(pid, signal.SIGKILL)
        shutil.rmtree(driver.tmp, ignore_errors=True)


@pytest.fixture
def in_the_tests_folder(qfleet, monkeypatch):
    """For tests that use the Python package in their own process."""
    monkeypatch.chdir(qfleet.folder)
    for name, value in qfleet.env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "small", disk], check=True)
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture
def lean_kernels(qfleet):
    qfleet.env.pop("QFLEET_KERNEL", None)
    qfleet.env |= QUICK_BUILD


@pytest.fixture(scope="session")
def chromium():
    from browser import Browser  # only the viewer's tests need Selenium

    started = Browser()
    yield started
    started.driver.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert not chromium.text("main b:not(.figures b), main img, main script")
    assert chromium.run("return document.documentElement.scrollWidth <= innerWidth")
    complaints = chromium.complaints()
    chromium.open("about:blank")
    assert not complaints
