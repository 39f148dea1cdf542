"""Excel workbooks, as lines of text for the one text reader."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ramanlive.errors import InputError, naming
from ramanlive.formats._options import DataOptions, listed
from ramanlive.formats._text.escaping import unescape
from ramanlive.formats._text.headers import IDENTITIES
from ramanlive.formats._text.layout import NoSpectra, read_text
from ramanlive.formats._text.lines import BATCH_CHARS, LineBlock
from ramanlive.formats._unpack import check_unpacked_size
from ramanlive.formats._vendors import reading_as
from ramanlive.spectra import Spectra

_MIN_POINTS_BESIDE_NOTES = 16


@contextmanager
def worksheets(path: Path) -> Iterator[dict[str, Iterator[LineBlock]]]:
    """The lines of each visible sheet, by its title."""
    with path.open("rb") as file, reading_as("Excel"):
        if file.peek(2)[:2] != b"PK":
            yield _old_worksheets(file.read())
            return
        import openpyxl

        with zipfile.ZipFile(file) as archive:
            check_unpacked_size(member.file_size for member in archive.infolist())
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # About styles that it drops.
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            visible: list[Any] = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            for sheet in visible:
                sheet.reset_dimensions()  # Some programs record a wrong size, past which it would not read.
            yield {sheet.title: _batches(sheet.iter_rows(values_only=True)) for sheet in visible}


def _old_worksheets(content: bytes) -> dict[str, Iterator[LineBlock]]:
    import xlrd

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        return str(cell.value).removesuffix(".0") if cell.ctype == xlrd.XL_CELL_NUMBER else cell.value

    book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO())
    return {
        sheet.name: _batches(map(value, row) for row in sheet.get_rows())
        for sheet in book.sheets()
        if not sheet.visibility
    }


def read_workbook(path: Path, given: DataOptions) -> Iterator[Spectra]:
    """Where several sheets hold spectra, their titles are the `label`, or else the column `sheet`."""
    with worksheets(path) as sheets:
        readable: dict[str, tuple[Spectra, Iterator[Spectra]]] = {}
        faults, sizes = {}, {}
        for title, batches in sheets.items():
            if not given.keeps("sheet", title):
                continue
            head = list(islice(batches, 1))
            sizes[title] = sum(len(line) - line.count("\t") for batch in head for line in batch.lines[:2000])
            try:
                parts = read_text(chain(head, batches), given)
                readable[title] = next(parts), parts
            except NoSpectra:
                continue
            except InputError as error:
                faults[title] = InputError(f"sheet {title!r}: {error}")
        titles = [title for title in readable if readable[title][0].axis.size >= _MIN_POINTS_BESIDE_NOTES]
        for title, fault in faults.items():  # Notes need not read as spectra, but a class must not get lost.
            if not titles or 3 * sizes[title] > min(map(sizes.__getitem__, titles)):
                raise fault
        if not (titles := titles or list(readable)):
            raise NoSpectra(f"found no spectra in the sheets asked for (there are: {listed(sheets)})")
        if not given.mentions("sheet"):
            _refuse_versions({title: readable[title][0] for title in titles})
        for title in titles:
            first, rest = readable[title]
            is_class = not ("label" in first.columns or given.target or given.mentions("sheet"))
            with naming(f"sheet {title!r}"):
                for part in chain([first], rest):
                    if len(titles) > 1 or given.mentions("sheet"):
                        part.columns["label" if is_class else "sheet"] = np.full(len(part), unescape(title))
                    yield part


def _refuse_versions(firsts: dict[str, Spectra]) -> None:
    """Sheets with the same classes row for row are the same spectra twice, such as raw and smoothed."""
    seen: dict[bytes, str] = {}
    for title, first in firsts.items():
        if len(set(first.columns.get("label", ()))) > 1:
            rows = b"".join(first.columns[name].tobytes() for name in IDENTITIES if name in first.columns)
            if (other := seen.setdefault(rows, title)) != title:
                raise InputError(
                    f"sheets {other!r} and {title!r} both hold spectra: choose with --where sheet=NAME"
                )


def _batches(cells: Iterable[Iterable[object]]) -> Iterator[LineBlock]:
    rows = (list(map(_cell, row)) for row in cells)
    first, width = 1, 0
    while batch := list(islice(rows, 60)):
        width = max(width, *map(len, batch))
        batch += islice(rows, BATCH_CHARS // (8 * width + 8))
        width = max(width, *map(len, batch))
        yield LineBlock(first, ["\t".join(row + [""] * (width - len(row))) + "\n" for row in batch])
        first += len(batch)


def _cell(value: object) -> str:
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"' if re.search(r'["\t\r\n]', value) else value
    return "" if value is None else str(value)
