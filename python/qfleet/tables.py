"""Recordings and sweeps as dicts of NumPy columns, which `pandas.DataFrame` takes as they are."""

import csv
import itertools
import json
import math
import numbers
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qfleet.command import PathLike

Table = dict[str, NDArray[Any]]

RECORDING_START = "t,world,vehicle,"
WHOLE_COLUMNS = ("world", "vehicle")  # of a recording
HASH_COLUMNS = ("fingerprint", "scenario_digest")  # which may have digits alone


def _column(cells: Sequence[Any]) -> NDArray[Any]:
    """Numbers, with NaN for None, if that is all there is. Otherwise the cells as they are."""
    if all(cell is None or isinstance(cell, numbers.Real | np.bool_) for cell in cells):
        return np.array([math.nan if cell is None else cell for cell in cells])
    column = np.empty(len(cells), object)  # np.array would make a dimension of lists
    for index, cell in enumerate(cells):
        column[index] = cell
    return column


def table_of_rows(rows: Sequence[Mapping[str, Any]]) -> Table:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: _column([row.get(name) for row in rows]) for name in names}


def _sweep_cell(name: str, text: str) -> Any:
    if not text:
        return None
    if name in HASH_COLUMNS:
        return text
    try:
        return json.loads(text)
    except ValueError:  # qfleet puts a quote before text that a spreadsheet would calculate
        return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def _sweep_table(names: list[str], lines: Iterable[str]) -> Table:
    rows = [row for row in csv.reader(lines) if row]
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise ValueError(f"row {number} has {len(row)} cells for {len(names)} columns")
    return {
        name: _column([_sweep_cell(name, row[index]) for row in rows])
        for index, name in enumerate(names)
    }


def _with_nan(line: str) -> str:
    # Twice, since the matches in a run of empty cells overlap.
    return f"{line.rstrip()},".replace(",,", ",nan,").replace(",,", ",nan,")[:-1]


def _recording_table(names: list[str], lines: Iterator[str]) -> Table:
    first = next(lines, None)
    rows = np.empty((0, len(names)))
    if first is not None:
        rows = np.loadtxt(map(_with_nan, itertools.chain([first], lines)), delimiter=",", ndmin=2)
    if rows.shape[1] != len(names):
        raise ValueError(f"its rows have {rows.shape[1]} cells for {len(names)} columns")
    return {
        name: column.astype(np.int64 if name in WHOLE_COLUMNS else np.float64)
        for name, column in zip(names, rows.T, strict=True)
    }


def table_of_csv(lines: Iterator[str]) -> Table:
    header = next(lines, "")
    names = next(csv.reader([header]), [])
    if header.startswith(RECORDING_START):
        return _recording_table(names, lines)
    if "fingerprint" not in names:
        raise ValueError("it is not the CSV file of a recording or of a sweep")
    return _sweep_table(names, lines)


def read_table(path: PathLike) -> Table:
    """From the file of `--record FILE.csv`, or of a sweep. An empty cell is NaN among numbers."""
    with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            return table_of_csv(file)
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{os.fspath(path)}: {error}") from None
