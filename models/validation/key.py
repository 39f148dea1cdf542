"""The key of a double-blind test: labels that someone else held, joined to the spectra by their ids."""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Bools
from ramanlive.errors import InputError
from ramanlive.specimens import id_key, id_text

Columns = Mapping[str, NDArray[Any]]


def join_key(
    columns: Columns, needed: Bools, key: Columns, target: str
) -> tuple[dict[str, NDArray[Any]], int]:
    """The spectra's columns with the key's added, and how many of the key's rows match none.

    Rows match on every column that both have, in any letter case, or on `spectrum`, which counts from 1.
    With no such column the key needs one row for each spectrum, in order. A spectrum that is not `needed`,
    as a filter will drop it, may be missing from the key.
    """
    count = len(needed)
    own = {"spectrum": np.arange(1, count + 1), **columns}
    spelling = {id_key(name): name for name in own if id_key(name) != id_key(target)}
    shared = {name: spelling[id_key(name)] for name in key if id_key(name) in spelling}
    added = {name: column for name, column in key.items() if name not in shared}
    kept = {name: column for name, column in columns.items() if id_key(name) != id_key(target)}
    size = len(next(iter(key.values())))
    if not shared:
        if size != count:
            raise InputError(
                f"the key has {size} rows for {count} spectra, and no column to match them by: it has "
                f"{', '.join(key)}, and the spectra have {', '.join(columns) or 'none'}"
            )
        return kept | added, 0
    theirs, ours = zip(*(_ids(name, key[name], own[mine]) for name, mine in shared.items()), strict=True)
    labels = id_text(next(column for name, column in added.items() if id_key(name) == id_key(target)))
    row_of: dict[tuple[str, ...], int] = {}
    for row, ids in enumerate(zip(*theirs, strict=True)):
        if labels[row_of.setdefault(ids, row)] != labels[row]:
            raise InputError(f"the key gives {_shown(key, shared, row)} two values of {target}")
    rows = np.array([row_of.get(ids, -1) for ids in zip(*ours, strict=True)])
    if (lacking := needed & (rows < 0)).any():
        first = _shown(own, shared.values(), int(lacking.argmax()))
        raise InputError(
            f"the key has no row for {lacking.sum()} spectra, first {first}: none may be left out"
        )
    unmeasured = len(row_of) - len(np.unique(rows[rows >= 0]))
    return kept | {name: column[rows] for name, column in added.items()}, unmeasured


def _ids(name: str, in_key: NDArray[Any], in_data: NDArray[Any]) -> tuple[list[str], list[str]]:
    # A spreadsheet may have turned the id 7 into 7.0.
    theirs, ours = (
        [id_key(text).removesuffix(".0").replace("\\", "/") for text in id_text(column).tolist()]
        for column in (in_key, in_data)
    )
    if name == "file" and not any("/" in text for text in theirs):
        ours = [PureWindowsPath(text).name for text in ours]
    return theirs, ours


def _shown(columns: Columns, names: Any, row: int) -> str:
    return ", ".join(f"{name} {str(columns[name][row])!r}" for name in names)
