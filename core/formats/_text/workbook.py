"""Excel workbooks, as lines of text for the one text reader."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from ramanlive.errors import InputError
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.layout import NoSpectra, read_text
from ramanlive.formats._text.lines import BATCH_CHARS, LineBlock
from ramanlive.formats._vendors import reading_as
from ramanlive.spectra import Spectra

MAX_UNPACKED_BYTES = 4 * 2**30
_MIN_POINTS_BESIDE_NOTES = 16


def check_unpacked_size(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"it unpacks to over {MAX_UNPACKED_BYTES // 2**30} GiB: unpack it, or save it as CSV"
        )


@contextmanager
def worksheets(path: Path) -> Iterator[dict[str, Iterator[LineBlock]]]:
    """The lines of each visible sheet, by its title."""
    import openpyxl

    with path.open("rb") as file, reading_as("Excel"):
        with zipfile.ZipFile(file) as archive:
            check_unpacked_size(archive)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # About styles that it drops.
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            yield {
                sheet.title: _batches(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"
            }


def read_workbook(path: Path, given: DataOptions) -> Iterator[Spectra]:
    with worksheets(path) as sheets:
        readable: dict[str, tuple[Spectra, Iterator[Spectra]]] = {}
        faults = []
        for title, batches in sheets.items():
            try:
                parts = read_text(batches, given)
                readable[title] = next(parts), parts
            except NoSpectra:
                continue
            except InputError as error:
                faults.append(InputError(f"sheet {title!r}: {error}"))
        long = [
            title for title, (first, _) in readable.items() if first.axis.size >= _MIN_POINTS_BESIDE_NOTES
        ]
        if faults and not long:
            raise faults[0]
        titles = long or list(readable)
        if not titles:
            raise NoSpectra
        if len(titles) > 1:
            raise InputError(
                f"sheets {titles[0]!r} and {titles[1]!r} both hold spectra: save each as its own file"
            )
        first, rest = readable[titles[0]]
        yield first
        yield from rest


def _batches(sheet: Any) -> Iterator[LineBlock]:
    sheet.reset_dimensions()  # Some programs record a wrong size, past which the library would not read.
    rows = (list(map(_cell, row)) for row in sheet.iter_rows(values_only=True))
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
