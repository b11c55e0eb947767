"""Recordings, trips and sweeps as dicts of NumPy columns, as `pandas.DataFrame` takes them."""

import csv
import json
import math
import numbers
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qfleet.command import PathLike

Table = dict[str, NDArray[Any]]

WHOLE_COLUMNS = ("world", "vehicle")  # of a recording
CITY_TEXT_COLUMNS = ("id", "edge")  # of its recording
TRIP_TEXT_COLUMNS = ("vehicle", "type")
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


def _text(cell: str) -> str:
    """qfleet puts a quote before text that a spreadsheet would calculate."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def _sweep_cell(name: str, text: str) -> Any:
    if not text:
        return None
    if name in HASH_COLUMNS:
        return text
    try:
        return json.loads(text)
    except ValueError:
        return _text(text)


def _rows(names: list[str], lines: Iterable[str]) -> list[list[str]]:
    rows = [row for row in csv.reader(lines, skipinitialspace=True) if any(map(str.strip, row))]
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise ValueError(f"row {number} has {len(row)} cells for {len(names)} columns")
    return rows


def _sweep_table(names: list[str], lines: Iterable[str]) -> Table:
    rows = _rows(names, lines)
    return {
        name: _column([_sweep_cell(name, row[index]) for row in rows])
        for index, name in enumerate(names)
    }


def _trip_table(names: list[str], lines: Iterable[str]) -> Table:
    rows = _rows(names, lines)
    return {
        name: np.array([_text(row[index]) for row in rows], object)
        if name in TRIP_TEXT_COLUMNS
        else np.array([float(row[index] or "nan") for row in rows])
        for index, name in enumerate(names)
    }


def _with_nan(line: str) -> str:
    # Twice, since the matches in a run of empty cells overlap.
    cells = line.rstrip().replace('"', "").replace(", ", ",")
    return f",{cells},".replace(",,", ",nan,").replace(",,", ",nan,")[1:-1]


def _fault(names: list[str], line: str) -> str:
    """Of a recording's line that NumPy has refused."""
    cells = next(csv.reader([line]))
    if len(cells) != len(names):
        return f"{len(cells)} cells for {len(names)} columns"
    for name, cell in zip(names, cells, strict=True):
        try:
            np.loadtxt([cell or "nan"], delimiter=";", comments=None)
        except ValueError:
            return f"{cell!r:.40} in the column {name!r}, where a number or nothing belongs"
    return "something other than numbers"


def _recording_table(names: list[str], lines: Iterable[str]) -> Table:
    number, line = 1, ""

    def filled_lines() -> Iterator[str]:
        nonlocal number, line
        yield ",".join("0" * len(names))  # sets the width that NumPy then holds every row to
        for number, line in enumerate(lines, 2):  # noqa: B007
            if line.strip(", \t\r\n"):
                yield _with_nan(line)

    try:  # A spreadsheet's errors start with '#', and are no comments.
        rows = np.loadtxt(filled_lines(), delimiter=",", comments=None, ndmin=2)[1:]
    except ValueError:
        raise ValueError(f"line {number} has {_fault(names, line)}") from None
    table = {name: column.copy() for name, column in zip(names, rows.T, strict=True)}
    for name in WHOLE_COLUMNS:
        if not (np.isfinite(table[name]) & (table[name] == table[name].round())).all():
            raise ValueError(f"the column {name!r} needs a whole number in every row")
        table[name] = table[name].astype(np.int64)
    return table


def _city_recording_table(names: list[str], lines: Iterable[str]) -> Table:
    texts: dict[int, list[str]] = {names.index(n): [] for n in CITY_TEXT_COLUMNS if n in names}

    def lines_of_numbers() -> Iterator[str]:
        for row in csv.reader(lines, skipinitialspace=True):
            if len(row) == len(names) and any(map(str.strip, row)):
                for index, column in texts.items():
                    column.append(sys.intern(_text(row[index])))
                    row[index] = ""
            yield ",".join(row)

    table = _recording_table(names, lines_of_numbers())
    return table | {names[index]: np.array(column, object) for index, column in texts.items()}


def table_of_csv(lines: Iterator[str]) -> Table:
    names = [name.strip() for name in next(csv.reader([next(lines, "")]), [])]
    if {"t", *WHOLE_COLUMNS} <= set(names):
        has_text = not set(names).isdisjoint(CITY_TEXT_COLUMNS)
        return (_city_recording_table if has_text else _recording_table)(names, lines)
    if {"vehicle", "depart", "arrival"} <= set(names):
        return _trip_table(names, lines)
    if "fingerprint" not in names:
        raise ValueError(
            "its first line must name the columns, with commas between them: t, world and vehicle "
            "among those of a recording, or fingerprint among those of a sweep, or vehicle, depart "
            "and arrival among those of trips"
        )
    return _sweep_table(names, lines)


def read_table(path: PathLike) -> Table:
    """From the CSV file of `--record`, `--trips` or a sweep. An empty cell is NaN among numbers."""
    with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            return table_of_csv(file)
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{os.fspath(path)}: {error}") from None
