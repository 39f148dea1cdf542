"""A user's own peak list: typed in place, or a file with a shift on each line, first or under its heading."""

import re
from pathlib import Path

from ramanlive.errors import InputError
from ramanlive.formats._text.dialect import Dialect
from ramanlive.formats._text.headers import axis_unit_in
from ramanlive.formats._text.lines import filled_lines, text_batches

_SPOILT = re.compile(r"#[\w/]+[!?]|\D+\s\d+[.,]\d+")  # Any other text at the top is a header.
_LOWEST_CM1 = 10  # Anything lower is the piece before a thousands mark, or a row number.


def listed_shifts_cm1(peaks: str) -> list[float]:
    if not re.fullmatch(r"[\d\s.,;]*", peaks):
        return _from_file(Path(peaks))
    # Between semicolons or blanks, a comma inside a number is its decimal mark.
    cells = [cell.strip(",") for cell in re.split(r"[\s;]+", peaks) if cell.strip(",")]
    if len(cells) == 1 or "." in peaks or not all(re.fullmatch(r"\d+(,\d{1,2})?", cell) for cell in cells):
        cells = re.findall(r"[\d.]+", peaks)
    return [_shift(cell, "--peaks") for cell in cells]


def _from_file(path: Path) -> list[float]:
    lines = {number: line.rstrip(" \t,;\n") for number, line in filled_lines(text_batches(path))}
    text = "\n".join(line for line in lines.values() if not line.startswith("# "))
    commas = re.search(r'\.\d*, ?\w|",|[^\W\d],\w|\d, ?[^\W\d]|^,', text, re.MULTILINE)
    marks = (mark for mark in "\t;|" if 2 * text.count(mark) > text.count("\n"))
    dialect = Dialect(next(marks, "," if commas else " "))
    rows = {number: list(map(str.strip, dialect.split(line))) for number, line in lines.items()}
    headed = (at for row in rows.values() for at, cell in enumerate(row) if axis_unit_in(cell) == "cm-1")
    first = min((at for row in rows.values() for at, cell in enumerate(row) if cell), default=0)
    column = first if dialect.delimiter == " " else next(headed, first)
    shifts: list[float] = []
    for number, line in lines.items():
        cell, place = "".join(rows[number][column : column + 1]), f"{path}, line {number}"
        if cell == line and re.fullmatch(r"\d+,\d\d+", cell):
            raise InputError(f"{place}: {cell} may be one number or two. Use a decimal point")
        is_title = not cell and not any(map(dialect.is_number, rows[number]))
        is_text = dialect.number(cell) is None and not cell[:1].isdigit()
        is_header = is_title or (is_text and not (_SPOILT.fullmatch(line) or _SPOILT.fullmatch(cell)))
        if not is_header or (shifts and not line.startswith("#")):
            shifts.append(_shift(cell, place))
    if not shifts:
        raise InputError(f"{path}: no line starts with a shift, like 1001.4")
    return shifts


def _shift(cell: str, place: str) -> float:
    if not _LOWEST_CM1 <= (value := Dialect(";").number(cell) or 0) < 1e5:
        raise InputError(f"{place}: {cell[:40]!r} is no shift. Write shifts like 1001.4")
    return value
