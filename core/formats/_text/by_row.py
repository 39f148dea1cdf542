"""Tables with one spectrum per row, below a header of axis values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from math import isclose

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.formats._assemble import CHUNK_VALUES, assemble
from ramanlive.formats._axis import counts_up, monotonic, steady
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.cells import as_columns, pop_axis_unit
from ramanlive.formats._text.dialect import Dialect, check_last_number, uneven_line, with_thousands
from ramanlive.formats._text.headers import (
    IDENTITIES,
    ROLES,
    axis_unit_in,
    column_name,
    heading_unit,
    read_settings,
)
from ramanlive.formats._text.lines import FILLED, LineBlock
from ramanlive.spectra import AxisUnit, Spectra

# R puts an X before a numeric name, and people put the unit after it.
_DECORATED = re.compile(r"X?(-?\d[\d.,]*) ?[(\[]?(nm|cm\^?[-⁻][1¹]|1/cm)?[)\]]?")
_SUMMARY = re.compile(r"(?i)\s*(?:(?:grand )?total|sum(?:me)?|gesamt|mean|average|mittelwert|moyenne):?\s*")

Row = tuple[dict[int, str], Floats]


@dataclass(frozen=True)
class Header:
    """`positions` are those of the axis values among the `cells`; `names` are the other filled cells."""

    cells: list[str]
    positions: list[int]
    axis: Floats
    names: dict[int, str]
    unit: AxisUnit | None


def read_header(cells: list[str], delimiter: str) -> Header | None:
    """None unless the line has two numbers or more."""
    if len(cells) < 2:
        return None
    dialect = Dialect(delimiter)
    numbers: dict[int, str] = {}
    names: dict[int, str] = {}
    unit = None
    for at, cell in enumerate(map(str.strip, cells)):
        if dialect.is_number(cell):
            numbers[at] = cell
        elif (decorated := _DECORATED.fullmatch(cell)) and dialect.is_number(decorated[1]):
            numbers[at] = decorated[1]
            unit = unit or axis_unit_in(decorated[2] or "")
        elif cell:
            names[at] = column_name(cell)
    if len(numbers) < 2:
        return None
    texts = list(numbers.values())
    axis = dialect.numbers(texts, 0)
    # Programs write the header as text, so its decimal mark may differ from the rows'. Its order tells.
    if not monotonic(axis) or np.abs(axis).max() < 10:
        for mark in ",.":
            regrouped = Dialect(delimiter, mark).numbers(texts, 0)
            if monotonic(regrouped) and (not monotonic(axis) or np.abs(regrouped).min() >= 1000):
                axis = regrouped
    return Header(cells, list(numbers), axis, names, unit)


def read_rows(
    batches: Iterator[LineBlock], header: Header, above: list[str], delimiter: str, given: DataOptions
) -> Iterator[Spectra]:
    first = next(batches)
    sample = [Dialect(delimiter).split(line) for line in islice(filter(FILLED.search, first.lines), 8)]
    probes = header.positions[:: len(header.positions) // 150 + 1]
    evidence = [row[at] for row in sample for at in probes if at < len(row)]
    dialect = with_thousands(delimiter, evidence, [header.cells[at] for at in probes])
    names = _all_names(header, sample, dialect)
    if counts_up(header.axis) and any(_is_second_axis(row, header, dialect) for row in sample):
        raise InputError(
            "a row below the pixel numbers is another axis: make it the header, or export by column"
        )
    settings = read_settings(above)
    corner = heading_unit(header.names.get(0, "")) if header.positions[0] == 1 else None
    unit = header.unit or corner or settings.axis_unit
    is_table = not {*IDENTITIES, "axis_unit"}.isdisjoint(names.values())
    own: AxisUnit | None = "cm-1" if is_table and not unit else None  # The table's own word is not doubted.

    rows = _without_summaries(_parsed_rows(chain([first], batches), header, dialect), header.axis)
    rows_per_chunk = max(1, CHUNK_VALUES // header.axis.size)
    units = set()
    while chunk := list(islice(rows, rows_per_chunk)):
        columns = as_columns({name: [cells[at] for cells, _ in chunk] for at, name in names.items()}, dialect)
        own = pop_axis_unit(columns, own)
        units.add(own)
        if len(units) > 1:
            raise InputError("axis_unit changes from row to row: a table has one axis")
        intensity = np.concatenate([values for _, values in chunk]).reshape(len(chunk), -1)
        yield assemble(
            header.axis,
            unit,
            intensity,
            settings.columns() | columns,
            replace(given, axis_unit=given.axis_unit or own),
        )
    if not units:
        raise InputError("the table has a header but no spectra")


def _is_second_axis(row: list[str], header: Header, dialect: Dialect) -> bool:
    values = np.array([dialect.number(cell) for cell in row[header.positions[0] :][:50]], dtype=float)
    named = any(map(axis_unit_in, row[: header.positions[0]]))
    return (named and monotonic(values)) or (steady(values) and _is_axis_throughout(row, header, dialect))


def _is_axis_throughout(row: list[str], header: Header, dialect: Dialect) -> bool:
    return monotonic(
        np.array([dialect.number(row[at]) for at in header.positions if at < len(row)], dtype=float)
    )


def _all_names(header: Header, sample: list[list[str]], dialect: Dialect) -> dict[int, str]:
    """The header's names, and one for each column that holds something under an empty heading."""
    for at, name in header.names.items():
        inside = header.positions[0] < at < header.positions[-1] and name not in ROLES
        ends = {header.positions[0] - 1: header.axis[:2], header.positions[-1] + 1: header.axis[:-3:-1]}
        if inside or (at in ends and dialect.is_spoilt_number(name, ends[at])):
            raise InputError(f"the header has {name[:40]!r} among its axis values: correct it")
    unnamed = {
        at: cells
        for at, cell in enumerate(header.cells)
        if not cell.strip() and (cells := [row[at] for row in sample if at < len(row) and row[at].strip()])
    }
    for at, cells in unnamed.items():
        if at > min([*header.names, header.positions[0]]) and dialect.is_number(cells[0]):
            raise InputError(f"column {at + 1} holds numbers but has no heading: fill in or delete it")
    names = {at: f"column_{at + 1}" for at in unnamed}
    if list(unnamed) == [0, 1] and all(map(dialect.is_number, unnamed[0] + unnamed[1])):
        names = {0: "x_um", 1: "y_um"}  # Horiba's maps.
    names = dict(sorted((names | header.names).items()))
    if header.positions[0] == 1 and axis_unit_in(names.get(0, "")):
        names[0] = "name"
    seen = set()
    for name in names.values():
        if name in seen:
            raise InputError(f"two columns are named {name[:40]!r}: rename one")
        seen.add(name)
    return names


def _parsed_rows(batches: Iterator[LineBlock], header: Header, dialect: Dialect) -> Iterator[Row]:
    """Each spectrum's other cells by position, and its intensities."""
    start, stop, points = header.positions[0], header.positions[-1] + 1, len(header.positions)
    width = len(header.cells)
    others = sorted(set(range(width)).difference(header.positions))
    splits_simply = stop - start == points and dialect.delimiter != " "
    remark: tuple[int, str] | None = None
    first_number = 0
    for batch in batches:
        first_number = first_number or batch.first
        for number, line in batch.numbered():
            if splits_simply and not remark and line.endswith("\n") and '"' not in line:
                *before, rest = line.split(dialect.delimiter, start)
                middle, *after = rest.rsplit(dialect.delimiter, width - stop)
                values = dialect.grid(middle, 1, points)
                if values is not None and len(before) + len(after) == len(others):
                    named = dict(zip(others, before + after, strict=True))
                    if not _repeats_header(named, values, header, number):
                        yield named, values
                    continue
            if not FILLED.search(line):
                continue
            cells = dialect.split(line)
            filled = list(islice(filter(str.strip, cells), 5))
            if not any(map(dialect.is_number, (cells[at] for at in header.positions if at < len(cells)))):
                if line.lstrip(' "').startswith(("#", "//")):
                    continue
                if number - first_number < 3 and _is_row_of_units(cells[start:stop], dialect):
                    continue
                if len(filled) < 3 and _reads_as_remark(filled[0] if filled else ""):
                    remark = remark or (number, line.strip()[:40])
                    continue
            if remark:
                raise InputError(f"line {remark[0]}: {remark[1]!r} is not a spectrum: delete the line")
            if len(cells) < stop or any(map(str.strip, cells[width:])):
                raise uneven_line(number, line, cells, f"the header has {width}", short=len(cells) < stop)
            intensities = [cells[at] for at in header.positions]
            if not line.endswith("\n") and len(cells) == stop:
                check_last_number(intensities[-1], intensities[-21:-1], number)
            cells += [""] * (width - len(cells))
            values = dialect.numbers(intensities, number)
            named = {at: cells[at] for at in others}
            if not _repeats_header(named, values, header, number):
                yield named, values


def _without_summaries(rows: Iterator[Row], axis: Floats) -> Iterator[Row]:
    """Leave out a spreadsheet's row of sums or means: one that is named so, and adds up at both ends."""
    first_sum, last_sum, count = 0.0, 0.0, 0
    for named, values in rows:
        first, last = values.item(0), values.item(-1)
        if count > 1 and _SUMMARY.fullmatch(next(iter(named.values()), "")):
            # A sum over a whole column takes in the header's number too.
            with_header = first_sum + axis.item(0), last_sum + axis.item(-1)
            results = (first_sum, last_sum), with_header, (first_sum / count, last_sum / count)
            if any(isclose(first, a, rel_tol=1e-4) and isclose(last, b, rel_tol=1e-4) for a, b in results):
                continue
        else:
            first_sum, last_sum, count = first_sum + first, last_sum + last, count + 1
        yield named, values


def _repeats_header(named: dict[int, str], values: Floats, header: Header, line_number: int) -> bool:
    """As in tables that were joined end to end."""
    for at in header.names:
        if named[at].strip("\ufeff \n") != header.cells[at].strip():
            return False
    if not header.names:
        return False
    if np.array_equal(values, header.axis):
        return True
    if values.size > 8 and monotonic(values):
        raise InputError(f"line {line_number} starts a second table on another axis: save it as its own file")
    return False


def _is_row_of_units(cells: list[str], dialect: Dialect) -> bool:
    return len(set(cells)) == 1 and dialect.number(cells[0]) is None and not cells[0].startswith("#")


def _reads_as_remark(cell: str) -> bool:
    """A footer's words, unlike the label that a cut-off row starts with."""
    return len(cell.split()) > 1 or cell.strip().lower().startswith(
        ("end", "total", "--", "==", "**", ">>", "``")
    )
