"""Uses what pip has installed, as a user would, from a virtual environment that is not active.

Run it with that environment's Python, in an empty folder. It needs qfleet's extra `profile`, and
nothing else that a minimal system lacks.
"""

import argparse
import ctypes
import json
import os
import pty
import re
import signal
import subprocess
import sys
import time
import urllib.request
from importlib import metadata
from pathlib import Path

import pinned

import qfleet
from qfleet import installation

ROOT = Path(__file__).parents[1]
PREFIX = Path(sys.prefix).resolve()
PROGRAM = PREFIX / "bin/qfleet"
# What the manylinux standard lets a wheel take from the system.
SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|expat|dl|pthread|resolv|z|gcc_s|stdc\+\+))\.so")


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, timeout=300)


def check_package() -> None:
    source, package = ROOT / "python/qfleet", Path(qfleet.__file__).resolve().parent
    assert package.is_relative_to(PREFIX)
    for path in [*source.rglob("*.py"), source / "py.typed"]:
        assert (package / path.relative_to(source)).exists(), path
    assert installation.program() == str(PROGRAM)
    assert installation.library() == PREFIX / "libexec/libqfleet.so"
    library, model = ctypes.CDLL(str(installation.library())), ctypes.c_void_p()
    error = ctypes.create_string_buffer(4096)
    assert library.qfleet_model_load(b"studio", None, ctypes.byref(model), error) & 1, error[4:200]


def check_readme() -> None:
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        print(output_of(sys.executable, "-c", example), end="")


def check_answer(backend: str) -> None:
    pin = next(pin for pin in pinned.load() if pin["name"] == "studio")
    report = output_of(PROGRAM, "run", *pinned.arguments_of(pin), f"--backend={backend}")
    assert not pinned.differences(pin, json.loads(report))


def dashboard() -> bytes:
    """What it draws in a terminal."""
    screen, terminal = pty.openpty()
    command = [PROGRAM, "monitor", "realtime", "0.2"]
    environment = os.environ | {"TERM": "xterm", "LINES": "500", "COLUMNS": "120"}
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, env=environment):
        os.close(terminal)
        drawn = b""
        try:
            while True:
                drawn += os.read(screen, 1 << 16)
        except OSError:  # it has closed the terminal
            return drawn


def is_stepping(pid: int) -> bool:
    fleets = json.loads(output_of(PROGRAM, "monitor", "--json"))["fleets"]
    return any(fleet["run"]["pid"] == pid and fleet["run"]["ticks"] for fleet in fleets)


def check_watched_run() -> None:
    command = [PROGRAM, "run", "studio", "--duration=0", "--backend=native", "--workers=2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--serve=0", "--json"], **pipes) as run:
        try:
            address = next(line.split()[-1] for line in run.stderr if line.startswith("Watch at"))
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
                assert b"Chart.js" in page.read()
            deadline = time.monotonic() + 60
            while not is_stepping(run.pid):
                assert time.monotonic() < deadline
                time.sleep(0.1)
            assert re.search(rf"launcher +{run.pid} ", output_of(PROGRAM, "monitor"))
            processes = json.loads(output_of(PROGRAM, "monitor", "qcar", "--json"))
            roles = sorted(row["role"] for row in processes if row["run"] == run.pid)
            assert roles == ["launcher", "monitor", "worker", "worker"], processes
            drawn = dashboard()
            assert b"\x1b[?1049h" in drawn and str(run.pid).encode() in drawn, drawn
        finally:
            run.send_signal(signal.SIGINT)
        assert json.loads(run.communicate()[0])["run"]["status"] == "interrupted"
    assert run.returncode == 130


def check_script() -> None:
    Path("where.py").write_text("import sys, qfleet; print(sys.prefix, qfleet.__file__, sep='\\n')")
    prefix, package, *_ = output_of(PROGRAM, "script", "where.py", "--fast").splitlines()
    assert Path(prefix).resolve() == PREFIX and Path(package).resolve().is_relative_to(PREFIX)


def check_profiles() -> None:
    options = ["--backend=native", "--workers=1", "--profile=functions"]
    report = qfleet.run("bench-10k", {"duration": 60}, fast=True, arguments=options)
    assert any("fleet_step" in row["name"] for row in report["functions"]), report["functions"]
    Path("busy.py").write_text(
        "import time\ndef spin():\n    while time.process_time() < 0.7: pass\nspin()\n"
    )
    command = ["monitor", "exec", "--profile=functions", "--", sys.executable, "busy.py"]
    assert b"`spin` (busy.py:" in subprocess.check_output(
        [PROGRAM, *command], stderr=subprocess.STDOUT
    )


def check_bundled_libraries() -> None:
    for file in (PROGRAM, installation.library()):
        for name, path in re.findall(r"(\S+) => (.*) ", output_of("ldd", file)):
            assert Path(path).resolve().is_relative_to(PREFIX) or SYSTEM_LIBRARY.match(name), name
    licences = {file.name: file for file in metadata.files("qfleet") if "licenses" in file.parts}
    copyrights = [name for name in licences if name.endswith(".copyright")]
    assert len(copyrights) == len(list(PREFIX.glob("libexec/qfleet/*")))
    assert {"NOTICES", "LGPL-2.1", "LGPL-3", "libzmq5.copyright"} <= licences.keys()
    assert "apt-get source zeromq3=" in licences["README"].read_text()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="native", help="the one that must give the answer")
    parser.add_argument("--bundled", action="store_true", help="it came from a repaired wheel")
    arguments = parser.parse_args()
    os.environ.pop("QFLEET", None)
    check_package()
    check_readme()
    check_answer(arguments.backend)
    check_watched_run()
    check_script()
    check_profiles()
    if arguments.bundled:
        check_bundled_libraries()
    print(f"{PROGRAM} works.")


if __name__ == "__main__":
    main()
