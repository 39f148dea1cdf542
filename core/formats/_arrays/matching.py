"""Which of a file's arrays are the axis, the spectra and their columns, by name and by shape."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.formats._assemble import assemble
from ramanlive.formats._axis import counts_up, monotonic, steady, unstitched
from ramanlive.formats._options import DataOptions, listed
from ramanlive.formats._text.cells import as_columns, as_text, pop_axis_unit
from ramanlive.formats._text.dialect import Dialect
from ramanlive.formats._text.headers import ROLES, HeadingUnit, column_name, heading_unit, refuse_foreign_unit
from ramanlive.spectra import Spectra

Name = tuple[str, ...]  # The path to an array, through structs and groups.
Arrays = dict[Name, NDArray[Any]]

_AXIS_WORDS = re.compile(r"(?i)axis|wave|^(?:x|xx|w|wv|rs|freq\w*|cal)$")
_ROW_WORDS = re.compile(r"(?i)^(?:y|ids?|index|idx|time|class|patient|subject|sample)\w*$")
_MIN_POINTS = 8


def spectra_in(document: Any, given: DataOptions, axis_apart: Floats | None) -> Iterator[Spectra]:
    """Where several arrays hold spectra, their names are the `label`, or else the column `array`."""
    arrays = dict(_flattened(document, ()))
    axes: Arrays = _axes(arrays, given) if axis_apart is None else {("",): axis_apart}
    blocks = _blocks(arrays, axes)
    titles = _titles(list(blocks))
    kept = [name for name in blocks if given.keeps("array", titles[name])]
    if not kept:
        raise InputError(f"no such array holds spectra (these do: {listed(titles.values())})")
    axis_folders, parts = _by_folder(axes), {}
    folders = _by_folder(
        {name: array for name, array in arrays.items() if name not in blocks and name not in axes}
    )
    endings = {_last_word(name) for name in blocks if arrays[name].ndim > 1}
    for name in kept:
        own = _nearest_axis(name, arrays[name], axes, axis_folders) if axes else None
        axis, intensity, columns = _oriented(name, arrays[name], axes[own] if own else None)
        cells = _cells(name, len(intensity), folders, endings - {_last_word(name)}, shared=len(kept) == 1)
        parts[name] = own, axis, intensity, columns, cells
    target = (given.target or "label").casefold()
    classes = {
        name: next((column for key, column in part[-1].items() if key.casefold() == target), None)
        for name, part in parts.items()
    }
    if not given.mentions("array"):
        _refuse_versions(classes, titles)
    for name, (own, axis, intensity, columns, cells) in parts.items():
        if len(blocks) > 1:
            # One spectrum is no class, but the group that it lies in may be.
            kind = (
                titles[name] if arrays[name].ndim > 1 else titles[name].rpartition(".")[0].partition(".")[0]
            )
            is_class = kind and not (classes[name] or given.target or given.mentions("array"))
            if is_class:
                cells["label"] = [kind] * len(intensity)
            if not is_class or kind != titles[name]:
                cells["array"] = [titles[name]] * len(intensity)
        columns |= as_columns(cells, Dialect(","))
        unit = pop_axis_unit(columns, None) or (_unit(own, arrays) if own else None)
        yield assemble(axis, unit, intensity, columns, given)


def _by_folder(arrays: Arrays) -> dict[Name, Arrays]:
    folders: dict[Name, Arrays] = {}
    for name, array in arrays.items():
        folders.setdefault(name[:-1], {})[name] = array
    return folders


def _flattened(value: Any, name: Name) -> Iterator[tuple[Name, NDArray[Any]]]:
    """Numbers and text, without dimensions of length one. Records of one form are stacked."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = {field: value[field] for field in value.dtype.names}
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flattened(item, (*name, *str(key).split("/")))
    elif isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype.kind == "O"):
        items = list(value.ravel()) if isinstance(value, np.ndarray) and value.ndim != 2 else list(value)
        if (stacked := _stacked(items)) is not None:
            yield from _flattened(stacked, name)
        else:
            for at, item in enumerate(items, 1):
                yield from _flattened(item, (*name, str(at)))
    elif (array := np.squeeze(value)).size and array.dtype.kind in "biufSU":
        yield name, np.char.decode(array, errors="replace") if array.dtype.kind == "S" else _once(array)


def _once(array: NDArray[Any]) -> NDArray[Any]:
    """An axis that was saved again for each spectrum."""
    for rows in (array, array.T) if array.ndim == 2 and _is_numeric(array) else ():
        if steady(rows[0].astype(float)) and (rows == rows[0]).all():
            return np.asarray(rows[0])
    return array


def _stacked(items: list[Any]) -> NDArray[Any] | None:
    if all(isinstance(item, str | bytes) for item in items):
        return np.array(items)
    try:
        return np.array([np.nan if isinstance(each, str) and each == "NA" else each for each in items], float)
    except (TypeError, ValueError):
        return None


def _is_numeric(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "iuf"


def _axes(arrays: Arrays, given: DataOptions) -> Arrays:
    """The vectors that could be an axis, of the most telling kind of name that any has."""
    vectors = {
        name: array.astype(float) for name, array in arrays.items() if array.ndim == 1 and _is_numeric(array)
    }
    if given.axis:
        wanted = tuple(re.split(r"[/.]", given.axis.casefold()))
        if named := {
            n: v for n, v in vectors.items() if tuple(map(str.casefold, n[-len(wanted) :])) == wanted
        }:
            return named
        raise InputError(f"no row of numbers is named {given.axis!r} (the file has: {_contents(arrays)})")
    lengths: dict[int, int] = defaultdict(int)
    for array in filter(_is_numeric, arrays.values()):
        for length in set(array.shape):
            lengths[length] += 1
    ranked: dict[tuple[int, int], Arrays] = defaultdict(dict)
    for name, vector in vectors.items():
        unit = heading_unit(name[-1])
        if lengths[vector.size] < 2 or not (unit or monotonic(unstitched(vector)[0])):
            continue
        if unit:
            ranked[{"cm-1": 0, "pixel": 3}.get(unit, 1), 0][name] = vector
        elif _AXIS_WORDS.search(name[-1]) and not counts_up(vector) and vector.size >= 4 * _MIN_POINTS:
            ranked[2, 0][name] = vector
        elif (
            vector.size >= _MIN_POINTS
            and vector.max() > 50
            and not (counts_up(vector) or _ROW_WORDS.match(name[-1]))
        ):
            ranked[4, -vector.size][name] = vector
    return ranked[min(ranked)] if ranked else {}


def _blocks(arrays: Arrays, axes: Arrays) -> dict[Name, None]:
    """The arrays of spectra. Beside a matrix, a lone vector is taken for its mean or background."""
    points = {axis.size for axis in axes.values()}
    fitting = {
        name: array
        for name, array in arrays.items()
        if _is_numeric(array) and name not in axes and array.ndim <= 4
        if (points.intersection(array.shape) if axes else array.ndim > 1 or len(arrays) == 1)
        if max(array.shape, default=0) >= (2 if axes else _MIN_POINTS)
        if array.ndim > 1 or not (heading_unit(name[-1]) and monotonic(array))
    }
    if not axes and len(fitting) > 1:  # Without an axis, only their own can tell spectra from other tables.
        fitting = {name: array for name, array in fitting.items() if _own_axis(array) is not None}
    if not fitting:
        sizes = f"of {listed(map(str, points))} points" if axes else "with an axis"
        raise InputError(
            f"found no spectra {sizes} (the file has: {_contents(arrays)}): name the axis with --axis or "
            "--axis-file. MATLAB tables and strings must be saved as plain arrays"
        )
    return dict.fromkeys([name for name, array in fitting.items() if array.ndim > 1] or fitting)


def _nearest_axis(name: Name, block: NDArray[Any], axes: Arrays, folders: dict[Name, Arrays]) -> Name:
    """The one in the same struct or group, else in one further out, else anywhere."""
    for folder in [*(folders.get(name[:depth], {}) for depth in reversed(range(len(name)))), axes]:
        own = [each for each in folder if axes[each].size in block.shape]
        paired = [each for each in own if _last_word(each) == _last_word(name)]
        if own := paired or own:
            if any(not np.array_equal(axes[each], axes[own[0]], equal_nan=True) for each in own):
                raise InputError(f"{listed(map('.'.join, own))} could each be the axis: name one with --axis")
            return own[0]
    raise AssertionError(name)


def _own_axis(block: NDArray[Any]) -> Floats | None:
    """The matrix with its axis in the first row, if it has one there or in the first column."""
    if block.ndim != 2:
        return None
    found = [rows for rows in (block, block.T) if steady(rows[0].astype(float))]
    like_shifts = [rows for rows in found if not counts_up(rows[0])]
    return np.asarray((like_shifts or found)[0], dtype=float) if len(like_shifts or found) == 1 else None


def _oriented(name: Name, block: NDArray[Any], axis: Floats | None) -> tuple[Floats, Floats, dict[str, Any]]:
    """The axis, a row for each spectrum, and the places of a map's spectra."""
    if axis is None:
        if (rows := _own_axis(block)) is not None:
            return rows[0], rows[1:], {}
        axis = np.arange(float(block.shape[-1]))
    elif block.shape.count(axis.size) > 1:
        raise InputError(
            f"{'.'.join(name)} is square, so its spectra could lie either way: save it as a table"
        )
    else:
        block = np.moveaxis(block, block.shape.index(axis.size), -1)
    places: Any = np.indices(block.shape[:-1]).reshape(block.ndim - 1, -1)[::-1] if block.ndim > 2 else []
    columns = dict(zip(("x_px", "y_px", "z_px"), places, strict=False))
    return axis, block.reshape(-1, axis.size), columns


def _cells(
    name: Name, count: int, folders: dict[Name, Arrays], others: set[str], *, shared: bool
) -> dict[str, list[str]]:
    """Vectors with a value for each spectrum, and single values beside them. `y_test` goes with `X_test`."""
    near = [folders.get(folder, {}) for folder in (*(name[:depth] for depth in range(len(name))), name)]
    cells = {}
    for folder in [*(folders.values() if shared else ()), *near]:
        for each, array in folder.items():
            if _last_word(each) in others and "_" in each[-1]:
                continue
            column = column_name(each[-1].removesuffix(f"_{_last_word(name)}") if others else each[-1])
            beside = each[:-1] == name[:-1] and len(name) > 1 and (count == 1 or array.dtype.kind == "U")
            if array.shape == (count,) or (not array.ndim and (beside or column in ROLES)):
                cells[column] = [text[:200] for text in as_text(np.broadcast_to(array, count))]
    return cells


def _refuse_versions(classes: dict[Name, list[str] | None], titles: dict[Name, str]) -> None:
    """Arrays with the same classes are the same spectra twice, and one without any is something else."""
    known = [(name[:-1], *column) for name, column in classes.items() if column]
    repeated = len(set(known)) < len(known) and any(len(set(each[1:])) > 1 for each in known)
    if repeated or 0 < len(known) < len(classes):
        names = listed(map(titles.__getitem__, classes))
        raise InputError(f"{names} each hold spectra: choose with --where array=NAME")


def _unit(axis: Name, arrays: Arrays) -> HeadingUnit | None:
    for attribute in ("units", "unit"):
        if (text := arrays.get((*axis, attribute))) is not None:
            refuse_foreign_unit(str(text))
            return heading_unit(str(text)) or heading_unit(axis[-1])
    return heading_unit(axis[-1])


def _titles(names: list[Name]) -> dict[Name, str]:
    """Each name without the start and the end that all share."""
    levels = (zip(*(name[::step] for name in names), strict=False) for step in (1, -1))
    start, end = (len(list(takewhile(lambda parts: len(set(parts)) == 1, each))) for each in levels)
    return {name: ".".join(name[start : len(name) - end] or name) for name in names}


def _last_word(name: Name) -> str:
    return name[-1].rpartition("_")[2] if name else ""


def _contents(arrays: Arrays) -> str:
    return listed(
        f"{'.'.join(name)} {' x '.join(map(str, array.shape))}".strip() for name, array in arrays.items()
    )
