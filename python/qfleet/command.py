"""Calling the qfleet program."""

import json
import logging
import os
import subprocess
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from qfleet import installation

if TYPE_CHECKING:
    from qfleet.report import Report

Settings = Mapping[str, Any]
PathLike = str | os.PathLike[str]


class RunError(Exception):
    """A run was refused or failed. `report` is its report, if it got so far as to have one."""

    _status: int | None = None  # of the command

    def __init__(self, message: str, report: "Report | None" = None) -> None:
        super().__init__(message)
        self.report = report


def as_yaml(value: object) -> str:
    def plain(other: Any) -> Any:
        return other.tolist() if hasattr(other, "tolist") else os.fspath(other)

    return json.dumps(value, default=plain, ensure_ascii=False)


def assignments(settings: Settings) -> list[str]:
    """As --set takes them."""
    return [f"{key}={as_yaml(value)}" for key, value in settings.items()]


def command(name: str, settings: Settings) -> list[str]:
    program = installation.program()
    if not program:
        raise RunError(f"cannot find the qfleet program; {installation.advice()}")
    return [program, name, *(f"--set={assignment}" for assignment in assignments(settings))]


def owned_environment() -> dict[str, str]:
    """In which a run or a sweep ends when this program does."""
    return {**os.environ, "QFLEET_OWNER_PID": str(os.getpid())}


def failure(status: int, errors: str) -> RunError:
    error = RunError(errors.strip() if status > 0 else f"qfleet was killed by signal {-status}")
    error._status = status
    return error


def note(text: str) -> None:
    logging.getLogger("qfleet").warning("note: %s", text)


def call(
    name: str, settings: Settings, arguments: Sequence[str], subject: PathLike
) -> subprocess.CompletedProcess[str]:
    """Raises RunError unless the command succeeds."""
    with subprocess.Popen(
        [*command(name, settings), *arguments, "--", subject],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        env=owned_environment(),
    ) as process:
        try:
            output, errors = process.communicate()
        except BaseException:  # subprocess.run would kill it, and leave it no time to tidy up
            process.terminate()
            process.communicate()
            raise
    if process.returncode:
        raise failure(process.returncode, errors)
    return subprocess.CompletedProcess(process.args, 0, output, errors)
