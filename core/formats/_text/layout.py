"""Find where the numbers of a text file start, and whether its spectra lie in rows or columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress, dropwhile, islice
from pathlib import Path

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.formats._axis import counts_up, monotonic
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.by_column import read_columns
from ramanlive.formats._text.by_row import Header, read_header, read_rows
from ramanlive.formats._text.dialect import Dialect, find_delimiter, uneven_line, with_thousands
from ramanlive.formats._text.headers import IDENTITIES, ROLES, axis_unit_in, column_name
from ramanlive.formats._text.lines import FILLED, LineBlock, filled_lines, text_batches
from ramanlive.formats._text.program_headers import simplify_headers
from ramanlive.spectra import Spectra

_MAX_HEADER_LINES = 2000
_SHORT_TOP_LINES = 64  # Show the layout of most files, if their last 40 are numbers alone.
_NUMBERS_ALONE = re.compile(r"(?:[ ]*-?\d[-+\d.,eE]*+[\t;, ][-+\d.,;eE\t ]*+\n)*+")
_NAMES_A_ROW = re.compile(r"(?i)[yz]|name|index|class|time.*|(?:sample|patient|cell)?.?(?:id|no)?")
_CONVINCING = 8  # So many values in order are no accident.


class NoSpectra(InputError):
    """The text holds something else, as against spectra with a fault."""

    def __init__(
        self,
        message: str = "found no spectra: expected a header of axis values above rows of intensities, "
        "or an axis column beside intensity columns (--axis-file names an axis that is kept apart)",
    ) -> None:
        super().__init__(message)


@dataclass(frozen=True)
class _Top:
    """The positions of the first lines that are not blank."""

    lines: list[str]
    filled: list[int]
    dialect: Dialect

    def below(self, at: int, count: int) -> list[list[str]]:
        """The cells of up to `count` lines, from the `at`-th filled one, without comments."""
        rows = (self.dialect.split(self.lines[position]) for position in self.filled[at : at + 2 * count])
        return list(islice((row for row in rows if len(row) > 1), count))


def read_text(batches: Iterator[LineBlock], given: DataOptions) -> Iterator[Spectra]:
    head = next(batches, LineBlock(1, ""))
    lines = head.top(_SHORT_TOP_LINES)
    last = lines[_SHORT_TOP_LINES - 40 :]
    if len(last) < 40 or len(last[0]) > 200 or not _NUMBERS_ALONE.fullmatch("".join(last)):
        lines = last = head.top(_MAX_HEADER_LINES + 200)
    filled = list(compress(range(_MAX_HEADER_LINES), map(FILLED.search, lines)))
    if not filled:
        raise NoSpectra("the file is empty")
    top = _Top(lines, filled, Dialect(find_delimiter(last)))
    simplify_headers(lines, filled, top.dialect, given)
    start, header = _find_layout(top)
    body = chain([head.part([*filled, len(lines)][start + (header is not None)])], batches)
    above = lines[: filled[start]]
    if header is not None:
        return read_rows(body, header, above, top.dialect.delimiter, given)
    return read_columns(body, above, top.dialect.delimiter, given)


def bare_numbers(path: Path) -> Floats:
    """A grid of numbers, below any titles. A lone column may have decimal commas."""
    lines = filled_lines(text_batches(path))
    top = list(islice(lines, 200))
    texts = [line for _, line in top]
    lone = len(top) > 2 and all(Dialect(";").number(line) is not None for line in texts[len(top) // 2 :])
    plain = Dialect(";" if lone else find_delimiter(texts))
    top = list(dropwhile(lambda item: not any(map(plain.is_number, plain.split(item[1])[-2:])), top))
    if not top:
        raise NoSpectra("found no numbers")
    dialect = with_thousands(plain.delimiter, [cell for _, line in top for cell in plain.split(line)[:20]])
    width, blocks = len(plain.split(top[0][1])), []
    lines = chain(top, lines)
    while batch := list(islice(lines, 1 + 2**16 // width)):
        if (values := dialect.grid("".join(line for _, line in batch), len(batch), width)) is not None:
            blocks.append(values)
            continue
        for number, line in batch:
            if len(cells := dialect.split(line)) != width:
                raise uneven_line(number, line, cells, f"others have {width}", short=len(cells) < width)
            blocks.append(dialect.numbers(cells, number))
    return np.concatenate(blocks).reshape(-1, width)


def _find_layout(top: _Top) -> tuple[int, Header | None]:
    """The header of a table in rows with its place, or else the place of the first point of the columns."""
    found: tuple[int, Header] | None = None
    for at, position in enumerate(top.filled):
        cells = top.dialect.split(top.lines[position])
        numeric = _starts_points(top, at, cells)
        if found is None or not _convincing(found[1]):
            header = read_header(cells, top.dialect.delimiter)
            if header and _heads_rows(top, at, header) and (found is None or _convincing(header)):
                found = at, header
                if _has_roles(header) and header.axis.size >= _CONVINCING and monotonic(header.axis):
                    return found
        if numeric:
            if found and at - found[0] <= _CONVINCING and _lies_in_rows(top, *found, at):
                return found
            return at, None
        if found and _convincing(found[1]) and at - found[0] > _CONVINCING:
            break
        if _heads_tidy_table(cells) and at + 1 < len(top.filled):
            first = top.dialect.split(top.lines[top.filled[at + 1]])
            if sum(map(top.dialect.is_number, first)) >= 2:
                return at + 1, None
    if found:
        return found
    names = {column_name(cell) for cell in top.dialect.split(top.lines[top.filled[0]])}
    if "file" in names:
        raise NoSpectra("this lists files and holds no spectra: give it as training data, or to `convert`")
    raise NoSpectra


def _starts_points(top: _Top, at: int, cells: list[str]) -> bool:
    """Whether this line and the next both open with a number, and hold two."""

    def numeric(row: list[str]) -> bool:
        filled = list(islice(filter(str.strip, row), 4))
        return bool(filled) and top.dialect.is_number(filled[0]) and len(row) > 1

    if not numeric(cells) or not any(top.dialect.number(cell) is not None for cell in cells[1:]):
        return False
    following = top.below(at + 1, 3)
    if sum(map(top.dialect.is_number, islice(filter(str.strip, cells), 4))) < 2:
        # A first point may lack its intensity, but a lone number with padding is a count or a date.
        filled = [list(filter(str.strip, row)) for row in (cells, *following)]
        values = np.array([top.dialect.number(row[0]) for row in filled], dtype=float)
        if (
            len(values) < 4
            or not monotonic(values)
            or abs(values[1] - values[0]) > abs(values[3] - values[1])
        ):
            return False
    return any(map(numeric, following[:2]))


def _heads_rows(top: _Top, at: int, header: Header) -> bool:
    if not (monotonic(header.axis) or _has_roles(header) or _mostly_rises_or_falls(header.axis)):
        return False
    previous = top.dialect.split(top.lines[top.filled[at - 1]]) if at else []
    if len(previous) == len(header.cells) and column_name(previous[0]) in IDENTITIES and all(previous[1:-1]):
        return False  # Numbered groups below the labels of a transposed table.
    following = top.below(at + 1, 3)
    if not following:
        return _has_roles(header)
    probes = header.positions[:: len(header.positions) // 4 + 1]
    return any(
        top.dialect.number(row[probe]) is not None
        for row in following
        for probe in probes
        if probe < len(row)
    ) or (_has_roles(header) and len(following) == 1)


def _mostly_rises_or_falls(axis: Floats) -> bool:
    """A faulty axis, to be refused with its fault named and not to be taken for intensities."""
    rising = np.mean(axis[1:] > axis[:-1])
    return bool(axis.size >= 100 and not 0.02 < rising < 0.98 and np.mean(axis[1:] == axis[:-1]) < 0.02)


def _has_roles(header: Header) -> bool:
    return not ROLES.isdisjoint(header.names.values())


def _convincing(header: Header) -> bool:
    return _has_roles(header) or header.axis.size >= _CONVINCING


def _heads_tidy_table(cells: list[str]) -> bool:
    """One point per line, beside text such as the sample's name."""
    return 2 < len(cells) < 30 and any(
        axis_unit_in(name) and re.match(r"intens|counts|signal|value", following.strip().lower())
        for name, following in zip(cells, cells[1:] + cells[:1], strict=True)
    )


def _lies_in_rows(top: _Top, header_at: int, header: Header, points_at: int) -> bool:
    """Decide a grid whose top row and left column are both numbers."""
    bare = header.positions[0] == 0
    if bare and header_at == points_at and not header.names and header.axis.size < _CONVINCING:
        return False
    rows = top.below(points_at if bare else max(points_at, header_at + 1), 30)

    def column(position: int) -> Floats:
        cells = [row[position] if position < len(row) else "" for row in rows]
        values = np.array([top.dialect.number(cell) for cell in cells], dtype=float)
        return np.compress(~np.isnan(values), values)

    for at, name in header.names.items():
        if (unit := axis_unit_in(name)) and monotonic(values := column(at)):
            # Above row numbers, the corner's name is that of the top row.
            return unit != "pixel" and counts_up(values) and _like_axis(header.axis)
    margin = next((at for at in range(header.positions[0] + 1) if column(at).size), 0)
    left = column(margin)
    if margin == header.positions[0] and header_at == points_at:
        # No corner cell, so no header: one of the two directions holds intensities.
        long_enough = header.axis.size >= _CONVINCING
        return long_enough and not (monotonic(left) and left.size >= min(_CONVINCING, header.axis.size))
    if not monotonic(left) or left.size < _CONVINCING:
        return _convincing(header) or header.axis.size > left.size or not _like_axis(left)
    if header.axis.size < _CONVINCING:
        return _has_roles(header) and not _like_axis(left)
    if _like_axis(header.axis) != _like_axis(left):
        return _like_axis(header.axis)
    if any(map(_NAMES_A_ROW.fullmatch, header.names.values())) or _has_roles(header):
        return True
    if top.dialect.delimiter == "\t" and not header.names and header.axis.size >= 100 and _like_axis(left):
        return True  # Horiba's series, by position or time.
    raise InputError(
        "both the top row and the left column could be the axis: write `shift` in the corner cell "
        "if spectra lie in columns, or `specimen` if they lie in rows"
    )


def _like_axis(values: Floats) -> bool:
    """Unlike the row numbers, times and concentrations that also head spectra."""
    return bool(values.size > 1 and not counts_up(values) and values[0] != 0 and np.abs(values).max() > 50)
