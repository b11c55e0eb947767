"""The qfleet process of a run: one that this program started, or one that it found."""

import contextlib
import glob
import json
import logging
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qfleet import installation

Report = dict[str, Any]
Settings = Mapping[str, Any]
PathLike = str | os.PathLike[str]

POLL_S = 0.01
ADDRESS_LINE = re.compile(rb"(Watch at http://[\d.:]+/)\n")


class RunError(Exception):
    """A run was refused or failed. `report` is its report, if it got so far as to have one."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report


def endpoints() -> dict[int, str]:
    """Of this user's runs that have external cars, by their launcher's pid."""
    found = {}
    for folder in {os.environ.get("TMPDIR") or "/tmp", "/tmp"}:
        # Unlike Path.glob, this passes over a folder that vanishes as its run ends.
        for path in glob.glob(f"{glob.escape(folder)}/qfleet-*/cars-*"):
            with contextlib.suppress(OSError, ValueError):
                pid = int(path.rpartition("-")[2])
                if os.stat(path).st_uid == os.getuid() and Launcher(pid).is_running():
                    found[pid] = f"ipc://{path}"
    return found


class Launcher:
    """One that was started elsewhere."""

    def __init__(self, pid: int, report_path: str | None = None) -> None:
        self.pid = pid
        self._report_path = report_path

    def is_running(self) -> bool:
        try:
            return Path(f"/proc/{self.pid}/stat").read_bytes().rpartition(b") ")[2][:1] != b"Z"
        except OSError:
            return False

    def stop(self) -> None:
        """Ends a run of our own."""

    def finish(self) -> Report:
        """Waits for the end. Raises RunError unless the run completed or was interrupted."""
        while self.is_running():
            time.sleep(POLL_S)
        try:
            return _checked(json.loads(Path(self._report_path or "").read_bytes()))
        except OSError as error:
            raise RunError(f"the run left no report that can be read: {error}") from error


def _checked(report: Report) -> Report:
    if report["run"]["status"] not in ("completed", "interrupted"):
        raise RunError(report["run"]["error"] or "the launcher died", report)
    return report


def _as_yaml(value: object) -> str:
    def plain(other: Any) -> Any:
        return other.tolist() if hasattr(other, "tolist") else os.fspath(other)

    return json.dumps(value, default=plain, ensure_ascii=False)


def assignments(settings: Settings) -> list[str]:
    """As --set takes them."""
    return [f"{key}={_as_yaml(value)}" for key, value in settings.items()]


def _command(name: str, settings: Settings) -> list[str]:
    program = installation.program()
    if not program:
        raise RunError("cannot find the qfleet program; put it on PATH, or its path in QFLEET")
    return [program, name, *(f"--set={assignment}" for assignment in assignments(settings))]


def _failure(status: int, errors: str) -> RunError:
    return RunError(errors.strip() if status > 0 else f"qfleet was killed by signal {-status}")


def check(scenario: PathLike, settings: Settings, arguments: Sequence[str]) -> str:
    """What `qfleet check` prints."""
    done = subprocess.run(
        [*_command("check", settings), *arguments, "--", scenario],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise _failure(done.returncode, done.stderr)
    return done.stdout


class OwnLauncher(Launcher):
    def __init__(
        self,
        scenario: PathLike,
        settings: Settings,
        fast: bool,
        serve: int | None,
        arguments: Sequence[str],
    ) -> None:
        command = [*_command("run", settings), "--json", *(["--fast"] if fast else [])]
        command += [] if serve is None else [f"--serve={serve}"]
        # Files, since nobody reads a pipe while the cars are being driven.
        self._output, self._errors = (tempfile.TemporaryFile() for _ in range(2))  # noqa: SIM115
        self._process = subprocess.Popen(
            [*command, *arguments, "--", scenario],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._errors,
            env={**os.environ, "QFLEET_OWNER_PID": str(os.getpid())},  # it ends when we do
        )
        super().__init__(self._process.pid)

    def is_running(self) -> bool:
        return self._process.poll() is None

    def pass_on_address(self) -> None:
        """Repeats the line that says where the run is served, which is among its first."""
        while True:
            has_ended = not self.is_running()
            # The file's position is the writer's too, so this must not move it.
            if line := ADDRESS_LINE.search(os.pread(self._errors.fileno(), 1 << 16, 0)):
                print(line[1].decode(), file=sys.stderr, flush=True)
            if line or has_ended:
                return
            time.sleep(POLL_S)

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def finish(self) -> Report:
        status = self._process.wait()
        with self._output, self._errors:
            self._output.seek(0)
            self._errors.seek(0)
            output, errors = self._output.read(), self._errors.read().decode(errors="replace")
        if status < 0 or not output:
            raise _failure(status, errors)
        report: Report = json.loads(output)
        for note in report["run"]["notes"]:
            logging.getLogger("qfleet").warning("note: %s", note)
        return _checked(report)


def run(
    scenario: PathLike,
    settings: Settings | None = None,
    *,
    fast: bool = False,
    serve: int | None = None,
    arguments: Sequence[str] = (),
) -> Report:
    """Runs a scenario to its end, and returns its report.

    `settings` are as for --set, and `arguments` are any further options of `qfleet run`. `serve`
    is the port of the live page, or 0 for any. Its address goes to standard error at once.
    """
    launcher = OwnLauncher(scenario, settings or {}, fast, serve, arguments)
    try:
        # An option may be abbreviated.
        if serve is not None or any(str(word).startswith("--ser") for word in arguments):
            launcher.pass_on_address()
        return launcher.finish()
    finally:
        launcher.stop()
