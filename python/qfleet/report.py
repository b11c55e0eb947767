"""A run's report: a dict that also has a page, and takes metrics of the user's own."""

import contextlib
import html
import json
import math
import numbers
import os
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from qfleet.command import PathLike, RunError, call
from qfleet.tables import Table

Better = Literal["lower", "higher"]


def metric_value(name: str, value: Any) -> float:
    """Checks only what a message or a command line could not carry. qfleet checks the rest."""
    if not isinstance(name, str):
        raise TypeError(f"a metric's name must be a string, not {name!r}")
    if not name.isprintable():
        raise ValueError(f"a metric's name is printable text, and {name!r} is not")
    value = value.item() if getattr(value, "shape", None) == () else value
    if not isinstance(value, numbers.Real):
        raise TypeError(f"metric {name!r} must be one number, not {value!r:.80}")
    if not math.isfinite(value):
        raise ValueError(f"metric {name!r} is {value}; leave out one that was not measured")
    return float(value)


class Report(dict[str, Any]):
    """The JSON report. As the last line of a notebook's cell, it shows the run's page."""

    _file: Path | None = None
    _packed_page: bytes | None = None  # of a run that has left no files
    _recording: Table | None = None
    _trips: Table | None = None
    _given: frozenset[str] = frozenset()  # the metrics that this program has added

    def __init__(self, *given: Any, **named: Any) -> None:
        super().__init__(*given, **named)
        if yaml := sys.modules.get("yaml.representer"):  # PyYAML goes by the exact type
            for representer in (yaml.SafeRepresenter, yaml.Representer):
                representer.add_representer(Report, representer.represent_dict)

    @property
    def recording(self) -> Table:
        """Every car at every tick, as a table."""
        if self._recording is None:
            raise RunError(
                "this report holds no recording; pass record=True or a CSV file's name to run or "
                "start, or read a CSV file with qfleet.read_table, and MCAP with the mcap package"
            )
        return self._recording

    @property
    def trips(self) -> Table:
        """Each trip that ended in a city, as a table."""
        if self._trips is None:
            raise RunError(
                "this report holds no trips; pass trips=True or a file's name to run, or read a "
                "file with qfleet.read_table"
            )
        return self._trips

    def add_metric(self, name: str, value: float, *, better: Better, replace: bool = False) -> None:
        """Adds a metric of your own, for `qfleet compare` to judge, here and in the report's files.

        A name that came from another program is refused unless `replace` is set.
        """
        arguments = [f"--metric={name}={metric_value(name, value)!r}", f"--better={better}"]
        arguments += ["--replace"] if replace or name in self._given else []
        with contextlib.nullcontext(self._file) if self._file else self._in_files() as path:
            try:
                amended = json.loads(call("report", {}, [*arguments, "--json"], path).stdout)
            except RunError as error:
                if error._status == os.EX_USAGE:
                    raise ValueError(str(error)) from None
                raise
            if self._packed_page:
                self._keep_page(path.with_suffix(".html").read_bytes())
        self["own_metrics"] = amended["own_metrics"]
        self["metrics"].update({k: v for k, v in amended["metrics"].items() if k[:4] == "own."})
        self._given |= {name}

    def page(self) -> str:
        """As HTML that needs nothing else. It lacks the replay if the run's own page has gone."""
        if self._packed_page:
            return zlib.decompress(self._packed_page).decode()
        if self._file and self._file.with_suffix(".html").is_file():
            saved = self._file.with_suffix(".html").read_bytes().decode(errors="replace")
            # Beside a report that has been renamed, it may be any other page.
            marks = (f'"{k}":{json.dumps(self["run"].get(k))}' for k in ("started", "fingerprint"))
            if all(mark in saved for mark in marks):
                return saved
        with self._in_files() as path:
            call("report", {}, [f"--html={path.with_suffix('.html')}"], path)
            return path.with_suffix(".html").read_bytes().decode()

    def _repr_html_(self) -> str:
        return (
            '<iframe title="qfleet report" sandbox="allow-scripts" '
            'style="width: 100%; height: 1000px; border: 0" '
            f'srcdoc="{html.escape(self.page())}"></iframe>'
        )

    def _keep_page(self, page: bytes) -> None:
        self._packed_page = zlib.compress(page, 1) if page else None

    @contextlib.contextmanager
    def _in_files(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "report.json")
            path.write_text(json.dumps(self))
            if self._packed_page:
                path.with_suffix(".html").write_bytes(zlib.decompress(self._packed_page))
            yield path


def load_report(path: PathLike) -> Report:
    """From a report's JSON file. Raises RunError if that is missing, damaged or not a report."""
    report = Report(json.loads(call("report", {}, ["--json"], path).stdout))
    report._file = Path(path).absolute()
    return report
