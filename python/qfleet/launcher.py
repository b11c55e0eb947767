"""The qfleet process of a run: one that this program started, or one that it found."""

import contextlib
import glob
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from qfleet.command import (
    PathLike,
    RunError,
    Settings,
    command,
    failure,
    note,
    owned_environment,
)
from qfleet.report import Report
from qfleet.tables import read_table

POLL_S = 0.01
ADDRESS_LINE = re.compile(rb"(Watch at http://[\d.:]+/)\n")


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

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._report_path: str | None = None
        self._final_report: IO[bytes] | None = None

    def expect_report(self, welcome: dict[str, Any]) -> None:
        self._report_path = welcome["report"]
        if "final_report" in welcome:  # which will have no name by the time that it is read
            self._final_report = open(welcome["final_report"], "rb")  # noqa: SIM115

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
            with self._final_report or open(self._report_path or "", "rb") as file:
                report = Report(json.load(file))
        except (OSError, ValueError) as error:
            raise RunError(f"the run left no report that can be read: {error}") from error
        report._file = Path(self._report_path) if self._report_path else None
        return _checked(report)


def _checked(report: Report) -> Report:
    if report["run"]["status"] not in ("completed", "interrupted"):
        raise RunError(report["run"]["error"] or "the launcher died", report)
    return report


def _path_of(file: IO[bytes]) -> str:
    """For a file without a name, here or in a child that inherits it."""
    return f"/dev/fd/{file.fileno()}"


class OwnLauncher(Launcher):
    def __init__(
        self,
        scenario: PathLike,
        settings: Settings,
        arguments: Sequence[str],
        *,
        fast: bool,
        serve: int | None,
        report: bool,
        record: bool | PathLike,
        trips: bool | PathLike = False,
        verb: str = "run",
    ) -> None:
        if isinstance(report, str | os.PathLike):
            raise TypeError(
                f"report must be True or False, not {report!r}; to choose the reports' folder, "
                "give arguments=['--out', FOLDER]"
            )
        # Files, since nobody reads a pipe while the cars are being driven. They have no names, so
        # nothing is left of them however this program ends.
        self._files = [tempfile.TemporaryFile() for _ in range(5)]  # noqa: SIM115
        self._output, self._errors, self._page, rows, trip_rows = self._files
        self._folder = Path.cwd()
        options = ["--json", *(["--fast"] if fast else [])]
        options += [] if serve is None else [f"--serve={serve}"]
        options += [] if report else ["--no-report", f"--html={_path_of(self._page)}"]
        # An option may be abbreviated.
        self._serves = serve is not None or any(str(word).startswith("--ser") for word in arguments)
        has_checkpoints = verb == "resume" or any(str(word)[:4] == "--ch" for word in arguments)
        self._tables: dict[str, Path] = {}
        for name, wanted, unnamed in (("record", record, rows), ("trips", trips, trip_rows)):
            if not wanted:
                continue
            if any(str(word).startswith(f"--{name[:3]}") for word in arguments):
                raise ValueError(f"give either {name}= or --{name} among the arguments, not both")
            if has_checkpoints and not isinstance(wanted, str | os.PathLike):
                raise ValueError(f"with checkpoints, {name}= must name a file, to go on with later")
            path = wanted if isinstance(wanted, str | os.PathLike) else _path_of(unnamed)
            self._tables[name] = self._folder / path
            options.append(f"--{name}={self._tables[name]}")
        self._process = subprocess.Popen(
            [*command(verb, settings), *options, *arguments, "--", scenario],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._errors,
            pass_fds=[self._page.fileno(), rows.fileno(), trip_rows.fileno()],
            env=owned_environment(),
        )
        super().__init__(self._process.pid)

    def expect_report(self, welcome: dict[str, Any]) -> None:
        """It prints its own."""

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
        for file in self._files:
            file.close()

    def finish(self) -> Report:
        status = self._process.wait()
        output, errors, page = (Path(_path_of(file)).read_bytes() for file in self._files[:3])
        if status < 0 or not output:
            raise failure(status, errors.decode(errors="replace"))
        report = Report(json.loads(output))
        saved = report["run"].get("file")
        report._file = self._folder / saved if saved else None
        report._keep_page(page)
        for name, path in self._tables.items():
            if path.is_file() and (name, path.suffix.lower()) != ("record", ".mcap"):
                # A run that failed may have left half a row, and its own error says more.
                with contextlib.suppress(ValueError) if status else contextlib.nullcontext():
                    setattr(report, "_trips" if name == "trips" else "_recording", read_table(path))
        for text in report["run"]["notes"]:
            note(text)
        return _checked(report)

    def run_to_end(self) -> Report:
        try:
            if self._serves:
                self.pass_on_address()
            return self.finish()
        finally:
            self.stop()


def _checkpoint_options(folder: PathLike | None, every: float | None) -> list[str]:
    options = [] if folder is None else [f"--checkpoint={os.fspath(folder)}"]
    return options + ([] if every is None else [f"--checkpoint-every={every}"])


def run(
    scenario: PathLike,
    settings: Settings | None = None,
    *,
    fast: bool = False,
    serve: int | None = None,
    report: bool = True,
    record: bool | PathLike = False,
    trips: bool | PathLike = False,
    checkpoint: PathLike | None = None,
    checkpoint_every: float | None = None,
    arguments: Sequence[str] = (),
) -> Report:
    """Runs a scenario to its end, and returns its report.

    `settings` are as for --set, and `arguments` are any further options of `qfleet run`. `serve`
    is the port of the live page, or 0 for any. Its address goes to standard error at once.
    Without `report` the run leaves no report's files. With `record` the report has a `recording`,
    which is also left in a file if `record` is a path. `trips` does the same for a city's `trips`.
    `checkpoint` is a folder in which the run is saved each `checkpoint_every` simulated seconds.
    """
    launcher = OwnLauncher(
        scenario,
        settings or {},
        [*_checkpoint_options(checkpoint, checkpoint_every), *arguments],
        fast=fast,
        serve=serve,
        report=report,
        record=record,
        trips=trips,
    )
    return launcher.run_to_end()


def resume(
    folder: PathLike,
    settings: Settings | None = None,
    *,
    fast: bool = False,
    serve: int | None = None,
    report: bool = True,
    record: bool | PathLike = False,
    trips: bool | PathLike = False,
    checkpoint: PathLike | None = None,
    checkpoint_every: float | None = None,
    arguments: Sequence[str] = (),
) -> Report:
    """Goes on with a run from its checkpoint, or forks a what-if, and returns its report.

    `folder` holds the checkpoints, or is one of them. The rest is as for `run`. The first run's
    settings hold unless others are given, and so does its clock without `fast`.
    """
    launcher = OwnLauncher(
        folder,
        settings or {},
        [*_checkpoint_options(checkpoint, checkpoint_every), *arguments],
        fast=fast,
        serve=serve,
        report=report,
        record=record,
        trips=trips,
        verb="resume",
    )
    return launcher.run_to_end()
