"""Write tables: one row per spectrum, every number with the digits that bring it back exactly."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.files import PathLike, replacing
from ramanlive.formats._escaping import escape
from ramanlive.spectra import Spectra


def write(path: PathLike, spectra: Spectra | Iterable[Spectra]) -> None:
    """Write spectra, or chunks that share an axis and columns, as a table. A failure leaves no file."""
    chunks = [spectra] if isinstance(spectra, Spectra) else spectra
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.writelines(_table_lines(chunks))


def table_text(spectra: Spectra) -> str:
    """The CSV text that `write` would save."""
    return b"".join(_table_lines([spectra])).decode()


def _table_lines(chunks: Iterable[Spectra]) -> Iterator[bytes]:
    names: list[str] = []
    axis: Floats | None = None
    for chunk in chunks:
        columns = _named_columns(chunk)
        if axis is None:
            names, axis = list(columns), chunk.axis
            yield _line([escape(name) for name in names], axis)
        elif not np.array_equal(axis, chunk.axis):
            raise InputError("spectra on different axes cannot share a table: resample them first")
        elif set(names) != set(columns):
            odd = min(set(names) ^ set(columns))
            raise InputError(f"only some of the spectra have {odd!r}: write them to separate tables")
        for row, values in enumerate(chunk.intensity):
            yield _line([columns[name][row] for name in names], values)
    if axis is None:
        raise InputError("there are no spectra to write")


def _named_columns(spectra: Spectra) -> dict[str, list[str]]:
    columns = {name: _cells(column) for name, column in spectra.columns.items()}
    facts = {
        "axis_unit": None if spectra.axis_unit == "cm-1" else spectra.axis_unit,
        "laser_nm": spectra.laser_nm,
        "intensity_corrected": spectra.intensity_corrected,
        "simulated": spectra.simulated or None,
    }
    for name, fact in facts.items():
        if fact is not None:
            columns[name] = _cells(np.array([fact])) * len(spectra)
    return columns


def _cells(column: NDArray[Any]) -> list[str]:
    def cell(value: object) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, float):
            return "" if np.isnan(value) else str(value).removesuffix(".0")
        return "" if value is None else escape(str(value))

    return [cell(value) for value in column.tolist()]


def _line(cells: list[str], values: Floats) -> bytes:
    if not np.isfinite(values).all():
        numbers = ",".join(map(repr, values.tolist())).encode()
    else:
        whole = np.abs(values).max() < 2**53 and (values == np.rint(values)).all()
        exact = values.astype(np.int64) if whole else values
        numbers = orjson.dumps(exact, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    return "".join(cell + "," for cell in cells).encode(errors="replace") + numbers + b"\n"
