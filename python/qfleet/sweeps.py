"""A scenario or a function at every point of a grid, as one table."""

import contextlib
import functools
import io
import itertools
import math
import numbers
import os
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from qfleet import pool
from qfleet.command import PathLike, RunError, Settings, as_yaml, call, note
from qfleet.tables import Table, read_table, table_of_csv, table_of_rows

MAX_CALLS = 1_000_000
MAX_OPTION_BYTES = 128 << 10  # Linux's, for one argument

Point = dict[str, Any]
Grid = dict[str, list[Any]]


class SweepError(RunError):
    """A function failed at `point`. `table` has the rows that were done by then."""

    def __init__(self, message: str, point: Point | None = None, table: Table | None = None):
        super().__init__(message)
        self.point = point or {}
        self.table = table or {}


def _values(name: str, given: Any) -> list[Any]:
    given = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise TypeError(f"{name} must be a list of values, such as [0, 0.1, 0.2], not {given!r}")
    values = list(itertools.islice(given, MAX_CALLS + 1))
    if not 0 < len(values) <= MAX_CALLS:
        raise ValueError(f"{name} must have from 1 to {MAX_CALLS:,} values")
    return values


def _count(name: str, given: Any) -> int:
    if not isinstance(given, numbers.Integral) or int(given) < 1:
        raise ValueError(f"{name} must be a whole number from 1 up, not {given!r}")
    return int(given)


def _vary_option(key: str, values: list[Any]) -> str:
    listed = ",".join(map(as_yaml, values))
    # Without a comma, one value that has a colon would be taken for FROM:TO:COUNT.
    option = f"--vary={key}={listed}{',' if len(values) == 1 and ':' in listed else ''}"
    if len(os.fsencode(option)) >= MAX_OPTION_BYTES:
        raise ValueError(
            f"vary[{key!r}] has too many values for a command line; give an even range as "
            f"arguments=['--vary', '{key}=FROM:TO:COUNT'], or sweep them in parts"
        )
    return option


def _sweep_scenario(
    scenario: PathLike, grid: Grid, settings: Settings, csv: PathLike | None, arguments: list[str]
) -> Table:
    arguments = [_vary_option(key, values) for key, values in grid.items()] + arguments
    arguments += [] if csv is None else [f"--csv={os.fspath(csv)}"]
    done = call("sweep", settings, arguments, scenario)
    for line in done.stderr.splitlines():
        if line.startswith("note: "):
            note(line.removeprefix("note: "))
    return table_of_csv(io.StringIO(done.stdout)) if csv is None else read_table(csv)


def _figures(result: Any) -> dict[str, Any]:
    if isinstance(result, Mapping) and all(
        isinstance(result.get(key), Mapping) for key in ("run", "metrics")
    ):
        return {
            **result["metrics"],
            "collided_worlds": result.get("collided_worlds"),
            "fingerprint": result["run"].get("fingerprint"),
        }
    if isinstance(result, Mapping):
        return {name: _plain(figure) for name, figure in result.items()}
    if isinstance(_plain(result), numbers.Real):
        return {"value": _plain(result)}
    raise TypeError(
        f"the function must return a number, a dict of figures or a report, not {result!r:.80}"
    )


def _plain(figure: Any) -> Any:
    return figure.item() if getattr(figure, "shape", None) == () else figure


def _evaluate(function: Callable[..., Any], settings: Settings, point: Point) -> dict[str, Any]:
    figures = _figures(function(**{**settings, **point}))
    for name in point.keys() & figures.keys():
        if not np.array_equal(figures.pop(name), point[name]):
            raise ValueError(f"the function returned {name!r}, which is varied; rename that figure")
    return figures


def _call_here(
    function: Callable[[Point], Any], points: list[Point]
) -> Generator[tuple[int, pool.Outcome], None, None]:
    for place, point in enumerate(points):
        try:
            outcome = pool.Outcome(function(point))
        except (Exception, SystemExit) as error:
            outcome = pool.Outcome(None, f"{type(error).__name__}: {error}", error)
        yield place, outcome


def _sweep_function(
    function: Callable[..., Any], grid: Grid, settings: Settings, workers: int
) -> Table:
    if (calls := math.prod(map(len, grid.values()))) > MAX_CALLS:
        raise ValueError(f"that makes {calls:,} calls; the limit is {MAX_CALLS:,}")
    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    evaluate = functools.partial(_evaluate, function, dict(settings))
    rows: dict[int, dict[str, Any]] = {}

    def table() -> Table:
        return table_of_rows([rows[place] for place in sorted(rows)])

    with contextlib.closing(
        pool.call_each(evaluate, points, min(workers, calls))
        if workers > 1
        else _call_here(evaluate, points)
    ) as outcomes:
        try:
            for place, (figures, failure, cause) in outcomes:
                if failure:
                    where = ", ".join(
                        f"{key}={value!r:.80}" for key, value in points[place].items()
                    )
                    raise SweepError(f"at {where}: {failure}", points[place], table()) from cause
                rows[place] = points[place] | figures
        except KeyboardInterrupt as interrupt:
            vars(interrupt)["table"] = table()
            raise
    return table()


def sweep(
    subject: PathLike | Callable[..., Any],
    vary: Mapping[str, Iterable[Any]],
    settings: Settings | None = None,
    *,
    seeds: int | Iterable[int] | None = None,
    workers: int | None = None,
    csv: PathLike | None = None,
    arguments: Sequence[str] = (),
) -> Table:
    """Tries every combination of the values in `vary`, with the last key changing fastest.

    A scenario goes to `qfleet sweep`, which runs `seeds` worlds for each row and resumes the file
    `csv`. `arguments` are further options of that command.

    A function is called with the point and `settings` as keywords, and with `seeds` also once for
    each `seed`. It returns a number, a dict of figures or a report, and each call gives a row.
    With `workers`, that many processes share the calls.
    """
    if not isinstance(vary, Mapping) or not all(isinstance(key, str) for key in vary):
        raise TypeError(
            "vary must be a dict of names and their values, such as {'v2v.loss': [0, 1]}"
        )
    grid = {key: _values(f"vary[{key!r}]", values) for key, values in vary.items()}
    if not callable(subject):
        if any(str(word).startswith("--cs") for word in arguments):
            raise ValueError("give the table's file as csv=, and not among the arguments")
        options = [] if seeds is None else [f"--seeds={_count('seeds', seeds)}"]
        options += [] if workers is None else [f"--workers={_count('workers', workers)}"]
        return _sweep_scenario(subject, grid, settings or {}, csv, [*options, *arguments])
    if csv is not None or arguments:
        raise ValueError("csv and arguments are for the sweep of a scenario, not of a function")
    if seeds is not None and "seed" in grid:
        raise ValueError("give either seeds or vary['seed'], and not both")
    if seeds is not None:
        counted = seeds if isinstance(seeds, Iterable) else range(_count("seeds", seeds))
        grid["seed"] = _values("seeds", counted)
    if not grid:
        raise ValueError("name something to vary, or give seeds")
    return _sweep_function(
        subject, grid, settings or {}, 1 if workers is None else _count("workers", workers)
    )
