"""The header rows that Orange, Quasar and pandas write, turned into plain ones."""

import re

import numpy as np

from ramanlive.formats._axis import counts_up, steady
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.dialect import Dialect
from ramanlive.formats._text.headers import column_name

_ORANGE_FLAGS = re.compile(r"(?:\s*(?:class|meta|ignore|weight|[cmiw]|\S+=.*)\b)*\s*")
_ORANGE_PREFIX = re.compile(r"(?:[cmi][CDST]?|[CDST][cmi]?)#(?=\S)")
_QUASAR = {"map_x": "x_um", "map_y": "y_um"}
_TYPES = re.compile(r'(?:^|[\s,;|"])(?:continuous|c)"?[\s,;|]+"?(?:continuous|c)[\s,;|"]')


def simplify_headers(lines: list[str], filled: list[int], dialect: Dialect, given: DataOptions) -> None:
    """Changes `lines` in place, and drops the positions of needless ones from `filled`."""
    numeric = False
    for at, position in enumerate(filled[:12]):
        line = lines[position]
        if "#" in line and any(map(_ORANGE_PREFIX.match, cells := dialect.split(line))):
            flags = [(_ORANGE_PREFIX.match(cell) or [""])[0].strip("#CDST") for cell in cells]
            names = [cell.partition("#")[2] if _ORANGE_PREFIX.match(cell) else cell for cell in cells]
            lines[position] = _orange_header(names, flags, dialect, given)
            return
        if at and "c" in line and _TYPES.search(line[:2000]):
            names, extra = dialect.split(lines[filled[at - 1]]), 1
            flags = dialect.split(lines[filled[at + 1]]) if at + 1 < len(filled) else ["?"]
            if all(map(_ORANGE_FLAGS.fullmatch, flags)):
                extra = 2
            lines[filled[at - 1]] = _orange_header(names, flags if extra == 2 else [], dialect, given)
            for needless in filled[at : at + extra]:
                lines[needless] = "\n"
            del filled[at : at + extra]
            return
        cells = dialect.split(line[:100])
        opening = [dialect.number(cell) for cell in cells if cell.strip() not in ("", "index")][:2]
        if len(opening) == 2 and None not in opening:
            if opening == [0, 1] and _numbers_columns(lines, filled[at : at + 25], dialect):
                lines[filled.pop(at)] = "\n"
                return
            if [cell.strip() for cell in cells] == ["", "0", "1"]:  # Two columns, too short to show an axis.
                lines[position] = dialect.delimiter.join(("", "x", "y")) + "\n"
                return
            if numeric:  # The data has begun.
                return
            numeric = True


def _orange_header(names: list[str], flags: list[str], dialect: Dialect, given: DataOptions) -> str:
    names = [_QUASAR.get(name.strip(), name) for name in names]
    classes = [at for at, flag in enumerate(flags[: len(names)]) if {"class", "c"} & set(flag.split())]
    is_free = len(classes) == 1 and not (given.target or given.mentions(names[classes[0]].strip()))
    if is_free and "label" not in map(column_name, names):
        names[classes[0]] = "label"
    quoted = ('"' + name.replace('"', '""') + '"' if dialect.delimiter in name else name for name in names)
    return dialect.delimiter.join(quoted) + "\n"


def _numbers_columns(lines: list[str], positions: list[int], dialect: Dialect) -> bool:
    """Whether the first line only numbers the columns, of which the one headed 0 or `index` is the axis."""
    header, *rows = (dialect.split(lines[position]) for position in positions)
    lead = int(not header[0].strip())
    numbers = [dialect.number(cell) for cell in header if cell.strip() not in ("", "index")]
    if numbers != list(range(len(numbers))):
        return False
    axis = np.array([dialect.number(row[lead]) for row in rows if len(row) > lead], dtype=float)
    if not steady(axis) or (header[lead].strip() == "index" and counts_up(axis)):
        return False
    # An axis that goes on from 0 may have the intensity 1 there.
    return bool(lead or abs(2 * axis[0] - axis[1]) > abs(axis[1] - axis[0]) / 2)
