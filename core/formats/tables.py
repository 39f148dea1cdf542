"""Tables that hold no spectra: a blind test's key, and results."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ramanlive.errors import InputError, naming
from ramanlive.formats._text.cells import as_columns, named_rows
from ramanlive.formats._text.dialect import Dialect
from ramanlive.formats._text.escaping import escape
from ramanlive.formats._text.headers import column_name
from ramanlive.formats._text.lines import LineBlock, filled_lines, text_batches
from ramanlive.formats._text.workbook import worksheets

MAX_TITLE_LINES = 12


def read_table(path: Path, heading: str) -> dict[str, NDArray[Any]]:
    """The columns of a text table or a workbook's first sheet, under the line that names `heading`."""
    with naming(path):
        if path.suffix.lower() not in (".xlsx", ".xls"):
            return _columns(text_batches(path), heading)
        with worksheets(path) as sheets:
            return _columns(next(iter(sheets.values())), heading)


def write_table(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    """CSV with the first row's names. It starts with the mark by which Excel knows UTF-8."""
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        for index, row in enumerate(rows):
            if not index:
                file.write(",".join(map(escape, row)) + "\n")
            file.write(",".join(map(_cell, row.values())) + "\n")


def _cell(value: object) -> str:
    return escape(value) if isinstance(value, str) else "" if value is None else str(value).lower()


def _columns(batches: Iterator[LineBlock], heading: str) -> dict[str, NDArray[Any]]:
    lines, widest = filled_lines(batches), list[str]()
    for _, line in islice(lines, MAX_TITLE_LINES):
        dialect = Dialect(max("\t;,|", key=line.count))
        names = list(map(column_name, dialect.split(line)))
        if heading.casefold() in map(str.casefold, names):
            break
        widest = max(widest, names, key=len)
    else:
        raise InputError(
            f"it has no column {heading!r} (it has: {', '.join(widest[:30])}): name it with --target"
        )
    rows = named_rows(names, lines, dialect).values()
    return as_columns({name: [row[name] for row in rows] for name in names if name}, dialect)
