"""Checks of what users pass to a simulation. Each error names the argument."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qfleet.command import Settings, assignments
from qfleet.library import InputError


def whole(value: Any, name: str, least: int, most: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {type(value).__name__}") from None
    if not least <= number <= most:
        raise InputError(f"{name} must be from {least} to {most}, not {number}")
    return number


def _array(values: ArrayLike, name: str) -> NDArray[Any]:
    try:
        return np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array: {error}") from None


def wholes(values: Any, name: str, most: int, count: int | None = None) -> NDArray[np.int64]:
    """A number or a list of them, from 0 to `most`. With `count`, one stands for that many."""
    array = _array(sorted(values) if isinstance(values, set) else values, name)
    if array.size and (array.dtype.kind not in "iu" or array.min() < 0 or array.max() > most):
        raise InputError(f"{name} must be whole numbers from 0 to {most}, not {array}")
    if array.ndim > 1 or (array.ndim and count not in (None, len(array))):
        wanted = "a list" if count is None else f"one for each of the {count} worlds"
        raise InputError(f"{name} must be a number or {wanted}, not of shape {array.shape}")
    return np.full(array.size if count is None else count, array, np.int64)


def chosen_worlds(worlds: Any, count: int) -> NDArray[np.int64]:
    """From indices, a mask, or None for all."""
    if worlds is None:
        return np.arange(count)
    mask = _array(worlds, "worlds")
    if mask.dtype != bool:
        return wholes(worlds, "worlds", count - 1)
    if mask.shape != (count,):
        raise InputError(f"as a mask, worlds must have the shape ({count},), not {mask.shape}")
    return np.flatnonzero(mask)


def finite(values: ArrayLike, name: str) -> NDArray[np.float64]:
    array = _array(values, name)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{name} must be real numbers, not of type {array.dtype}")
    array = array.astype(np.float64, order="C", copy=False)
    if not np.isfinite(array).all():
        index = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        raise InputError(f"{name}{list(index) or ''} is {array[index]}, which is not finite")
    return array


def orders(values: ArrayLike, name: str, worlds: int, cars: int) -> NDArray[np.float64]:
    if not cars:
        raise InputError(f"{name} has no car to drive; give the simulation cars=[...]")
    array = finite(values, name)
    if not array.ndim:
        return np.full((worlds, cars), array)
    if array.shape != (worlds, cars) and (array.shape, cars) != ((worlds,), 1):
        raise InputError(
            f"{name} must be a number, or have the shape {(worlds, cars)} of "
            f"[world, driven car], not {array.shape}"
        )
    return array


def _row_texts(key: str, rows: NDArray[Any]) -> list[str]:
    if rows.ndim == 1 and rows.dtype.kind in "fiu":  # several times as fast
        return [f"{key}={number}" for number in rows.tolist()]
    return [assignments({key: row})[0] for row in rows.tolist()]


def settings_for(settings: Settings, count: int | None = None) -> list[str]:
    """As --set takes them. With `count`, for so many worlds in turn; an array has a row each."""
    if not isinstance(settings, Mapping):
        raise TypeError(f"settings must be a dict, not {type(settings).__name__}")
    columns = []
    for key, value in settings.items():
        has_rows = count is not None and getattr(value, "ndim", 0) > 0
        if has_rows and len(value) != count:
            raise InputError(f"settings[{key!r}] has {len(value)} values for {count} worlds")
        try:
            texts = _row_texts(key, np.asarray(value)) if has_rows else assignments({key: value})
        except (TypeError, ValueError) as error:
            raise TypeError(f"settings[{key!r}] cannot be a scenario's value: {error}") from None
        columns.append(texts if has_rows or count is None else texts * count)
    return [text for world in zip(*columns, strict=True) for text in world]
