"""The cells that accompany a spectrum, as columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramanlive.errors import InputError
from ramanlive.formats._text.dialect import Dialect
from ramanlive.formats._text.escaping import unescape
from ramanlive.formats._text.headers import MEASURES, ROLES, stated_unit
from ramanlive.spectra import AxisUnit

MAX_CELL_CHARS = 2000
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+(?:[eE][-+]\d+)?")


def as_columns(cells: Mapping[str, Sequence[str]], dialect: Dialect) -> dict[str, NDArray[Any]]:
    """Floats for positions, times and the laser; text for the rest."""
    return {name: _column(name, column, dialect) for name, column in cells.items()}


def _column(name: str, cells: Sequence[str], dialect: Dialect) -> NDArray[Any]:
    if name in MEASURES:
        values = [Dialect(dialect.delimiter).number(cell) for cell in cells]
        if None in values:
            raise InputError(f"column {name!r} holds {cells[values.index(None)][:40]!r}: it takes numbers")
        return np.array(values)
    texts = list(map(unescape, cells))
    if max(map(len, texts), default=0) > MAX_CELL_CHARS:
        raise InputError(f"column {name[:40]!r} has a cell of over {MAX_CELL_CHARS} characters: shorten it")
    if name not in ROLES and (dialect.thousands == "." or dialect.delimiter == ";"):
        texts = [text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text for text in texts]
    return np.array(texts, dtype=str)


def named_rows(
    names: list[str], lines: Iterable[tuple[int, str]], dialect: Dialect
) -> dict[int, dict[str, str]]:
    """The cells of each line by heading, for a table that holds no spectra. Comments are passed over."""
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"two columns are named {repeated[0]!r}: rename one")
    rows = {}
    for number, line in lines:
        cells = dialect.split(line)
        if "".join(cells[len(names) :]).strip():
            raise InputError(
                f"line {number} has more cells than the header: quote text with a separator in it"
            )
        if not (line.startswith("#") and len(cells) == 1):
            padded = zip(names, cells + [""] * len(names), strict=False)
            rows[number] = {name: cell.strip() for name, cell in padded if name}
    return rows


def as_text(column: NDArray[Any]) -> list[str]:
    def cell(value: object) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, float):
            return "" if np.isnan(value) else str(value).removesuffix(".0")
        return "" if value is None else str(value)

    return [cell(value) for value in column.tolist()]


def pop_axis_unit(columns: dict[str, NDArray[Any]], unit: AxisUnit | None) -> AxisUnit | None:
    """The unit in the `axis_unit` column, which overrides `unit`."""
    stated = {stated_unit(text) for text in set(columns.pop("axis_unit", ())) if text}
    if len(stated) > 1:
        raise InputError(f"axis_unit is both {' and '.join(sorted(stated))}: a table has one axis")
    return stated.pop() if stated else unit
