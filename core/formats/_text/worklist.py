"""A tray's worklist: a small table with a row for each slide."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from ramanlive.errors import InputError
from ramanlive.formats._text.dialect import Dialect
from ramanlive.formats._text.lines import filled_lines, text_batches

_PLACE = re.compile(r"([xyz])[\s_(\[]*(?:([uµμm]m)[)\]]?)?")
_SAME_AS = {"slide": "sample", "specimen": "sample", "sample": "sample", "patient": "patient"}
_NEEDED = {"sample", "x_um", "y_um"}


def read_worklist(path: Path) -> Iterator[tuple[int, dict[str, str | float]]]:
    """Each slide's line number and filled cells. Places are in µm, under x_um, y_um and z_um."""
    lines = filled_lines(text_batches(path))
    for _, line in lines:
        for delimiter in "\t;,|":
            columns = [_column(cell.strip()) for cell in Dialect(delimiter).split(line)]
            names = [name for name, _ in columns if name]
            if set(names) >= _NEEDED:
                if len(set(names)) < len(names):
                    raise InputError(f"the worklist has two columns for {max(names, key=names.count)}")
                return (_row(number, row, Dialect(delimiter), columns) for number, row in lines)
    raise InputError("no line of the worklist names the columns sample, x_um and y_um")


def _column(heading: str) -> tuple[str, float | None]:
    """Its name, and for a place, the micrometres in its unit."""
    if place := _PLACE.fullmatch(heading.lower()):
        return f"{place[1]}_um", 1000.0 if place[2] == "mm" else 1.0
    return _SAME_AS.get(re.sub(r"[\s_]*id$", "", heading.lower()), heading), None


def _row(
    number: int, line: str, dialect: Dialect, columns: list[tuple[str, float | None]]
) -> tuple[int, dict[str, str | float]]:
    cells = [cell.strip() for cell in dialect.split(line)]
    if any(cells[len(columns) :]):
        raise InputError(f"line {number} has more cells than the header: put a decimal comma in quotes")
    row: dict[str, str | float] = {}
    for (name, unit_um), cell in zip(columns, cells, strict=False):
        if name and cell and unit_um:
            if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell):
                raise InputError(f"line {number}: the comma in {cell} may mark decimals or thousands")
            if (value := dialect.number(cell)) is None or not math.isfinite(value):
                raise InputError(f"line {number}: {name} is {cell[:40]!r}, which is no number")
            row[name] = value * unit_um
        elif name and cell:
            row[name] = cell
    return number, row
