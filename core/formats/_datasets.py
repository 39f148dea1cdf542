"""Many files as one set: a folder tree, a zip archive of one, or a sheet that lists files."""

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramanlive.errors import InputError, naming
from ramanlive.formats._arrays import read_numpy_files
from ramanlive.formats._detect import Reader, read_delimited, read_file, reader_for
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.cells import as_columns, named_rows, pop_axis_unit
from ramanlive.formats._text.dialect import Dialect
from ramanlive.formats._text.escaping import unescape
from ramanlive.formats._text.headers import IDENTITIES, axis_unit_in, column_name
from ramanlive.formats._text.lines import LineBlock, filled_lines, text_batches
from ramanlive.formats._text.workbook import read_workbook, worksheets
from ramanlive.formats._unpack import unpack
from ramanlive.formats._vendors import reading_as
from ramanlive.formats._vendors.witec import is_companion
from ramanlive.spectra import Spectra

NOT_SPECTRA = re.compile(
    r"(?i)^(?:\.|~\$|__MACOSX$|thumbs\.db$|desktop\.ini$|readme|licen[cs]e)"
    r"|\.(?:png|jpe?g|tiff?|bmp|gif|pdf|md|docx?|pptx?|html?|log|lnk|rlm|tmp|part|crdownload|lock|bak)$"
)
_FILE_NAME = re.compile(r"\w\.[a-zA-Z]\w{0,4}$|\w[\\/]\w{2}")
_UNIT_OR_TOTAL = re.compile(
    r"(?i)[(\[].*[)\]]|-+|units?|text|string|name|path|years?|[mµn]?[smgw]|a\.u\.|%|n ?=.*"
    r"|(?:grand )?totals?\b.*|sum(?:me)?:?|gesamt|count:?|mean|average"
)
_DIGITS = re.compile(r"\d+")
_FILE_HEADING = re.compile(r"(?i)file(?:[ _]?(?:name|path))?|path")


@dataclass(frozen=True)
class _Sheet:
    """`columns` has a `file`, as typed; `line_numbers` are for messages."""

    columns: dict[str, NDArray[Any]]
    line_numbers: list[int]


def read_any(path: Path, given: DataOptions) -> Iterator[Spectra]:
    """The parts of a file or of a collection. Those of a collection name their `file`."""
    with naming(path):
        reader = reader_for(path)
        sheet = _as_sheet(path, reader)
    if sheet:
        yield from _listed(path, sheet, given)
    elif reader:
        yield from read_file(path, given, reader)
    elif path.is_dir():
        yield from _tree(path, given)
    else:
        yield from _archive(path, given)


def with_defaults(part: Spectra, defaults: dict[str, str]) -> Spectra:
    """`part`, with `defaults` first among its columns and filling their blanks."""
    own = part.columns
    filled = {
        name: np.where(own[name] == "", text, own[name]) if name in own else np.array([text] * len(part))
        for name, text in defaults.items()
    }
    part.columns = filled | {name: column for name, column in own.items() if name not in filled}
    return part


def _archive(path: Path, given: DataOptions) -> Iterator[Spectra]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        with naming(path):
            unpack(path, root)
        entries = [entry for entry in root.iterdir() if not NOT_SPECTRA.search(entry.name)]
        top = entries[0] if len(entries) == 1 and entries[0].is_dir() else root  # The folder that was zipped.
        try:
            yield from _tree(top, given, within=root)
        except InputError as error:
            raise InputError(str(error).replace(str(root), str(path))) from error


def _tree(root: Path, given: DataOptions, within: Path | None = None) -> Iterator[Spectra]:
    files = dict(_files(root, ()))
    if given.axis_file:
        files = {path: folders for path, folders in files.items() if not path.samefile(given.axis_file)}
    if not files:
        raise InputError(f"{root}: no files of spectra in it")
    top = [path for path, folders in files.items() if not folders]
    if len(top) == len(files) and all(path.suffix == ".npy" for path in top) and _differ_in_kind(top):
        with naming(root):
            yield from read_numpy_files(top, given)
        return
    readers = {}
    for path in top:  # A sheet here decides which files are read.
        with naming(path):
            readers[path] = reader_for(path)
            sheet = _as_sheet(path, readers[path])
        if sheet:
            yield from _listed(path, sheet, given, within)
            return
    depths = {len(folders): path for path, folders in files.items()}
    by_folders = len(depths) == 1 and max(depths) <= len(IDENTITIES)
    if not by_folders and not given.names:
        odd = " and ".join(str(depths[depth]) for depth in sorted({min(depths), max(depths)}))
        raise InputError(
            f"{odd}: put every file at the same depth, as label/file or label/group/file, or give --names"
        )
    for path, folders in files.items():
        defaults = dict(zip(IDENTITIES, map(unescape, folders if by_folders else ()), strict=False))
        defaults["file"] = "/".join((*folders, path.name))
        for part in read_file(path, given, readers.get(path)):
            yield with_defaults(part, defaults)


def _files(here: Path, folders: tuple[str, ...]) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Each file with the folders that lead to it, in natural order."""
    with naming(here):
        if folders and here.is_symlink() and here.resolve() in map(Path.resolve, here.parents):
            raise InputError("this link leads back into the folder: remove it")
        with os.scandir(here) as entries:
            is_folder = {entry.name: entry.is_dir() for entry in entries}
    for name in sorted(is_folder, key=_natural_order):
        if is_folder[name] and not name.startswith((".", "__MACOSX")):
            yield from _files(here / name, (*folders, name))
        elif not (is_folder[name] or NOT_SPECTRA.search(name) or is_companion(path := here / name)):
            yield path, folders


def _differ_in_kind(arrays: list[Path]) -> bool:
    """Whether .npy files are the intensities, axis and labels of one set, and not one spectrum each."""
    dimensions = set()
    for path in arrays:
        with naming(path), reading_as("NumPy"):
            dimensions.add(np.load(path, mmap_mode="r").squeeze().ndim > 1)
    return len(dimensions) > 1


def _natural_order(name: str) -> str:
    """cell2 before cell10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name) + name


def _listed(path: Path, sheet: _Sheet, given: DataOptions, within: Path | None = None) -> Iterator[Spectra]:
    first_lines: dict[Path, int] = {}
    for row, number in enumerate(sheet.line_numbers):
        columns = {name: column[row : row + 1] for name, column in sheet.columns.items()}
        name = str(columns["file"][0])
        with naming(f"{path}: line {number}"):
            member = _beside(path, name)
            if member is None or (within and not member.resolve().is_relative_to(within)):
                raise InputError(f"there is no file {name!r}: give paths from the sheet's own folder")
            if (earlier := first_lines.setdefault(member.resolve(), number)) != number:
                raise InputError(f"{name!r} is already on line {earlier}: list each file once")
            unit = pop_axis_unit(columns, None)
        laser_nm = float(columns.pop("laser_nm", [np.nan])[0])
        listed_laser_nm = None if np.isnan(laser_nm) else laser_nm
        for part in read_file(
            member,
            replace(given, laser_nm=given.laser_nm or listed_laser_nm, axis_unit=given.axis_unit or unit),
        ):
            listed = {name: np.repeat(column, len(part)) for name, column in columns.items()}
            part.columns = listed | {
                name: column
                for name, column in part.columns.items()
                if name not in listed or str(listed[name][0]) in ("", "nan")
            }
            yield part


def _beside(sheet: Path, name: str) -> Path | None:
    member = sheet.parent / name.replace("\\", "/")
    return member if os.path.isfile(member) else None  # noqa: PTH113  (Path's raises for a long name)


def _as_sheet(path: Path, reader: Reader | None) -> _Sheet | None:
    if reader is read_delimited:
        return _parse_sheet(path, text_batches(path))
    if reader is read_workbook:
        with worksheets(path) as sheets:
            return next(filter(None, (_parse_sheet(path, batches) for batches in sheets.values())), None)
    return None


def _parse_sheet(path: Path, batches: Iterator[LineBlock]) -> _Sheet | None:
    head = next(batches, LineBlock(1, ""))
    if not any(word in head.text[:30_000].lower() for word in ("file", "path")):
        return None
    lines = filled_lines(chain([head], batches))
    top = list(islice(lines, 12))
    for at, (_, line) in enumerate(top[:-1]):
        if len(line) > 2000 or not _FILE_HEADING.search(line):
            continue
        dialect = Dialect(max("\t;,|", key=line.count))
        cells = dialect.split(line)
        names = ["file" if _FILE_HEADING.fullmatch(cell.strip()) else column_name(cell) for cell in cells]
        if "file" not in names or any(dialect.is_number(cell) or axis_unit_in(cell) for cell in cells):
            continue
        first = (dict(zip(names, dialect.split(row), strict=False)) for _, row in top[at + 1 : at + 3])
        if not set(IDENTITIES).isdisjoint(names) or any(
            _beside(path, row.get("file", "").strip()) for row in first
        ):
            return _sheet_rows(path, names, chain(top[at + 1 :], lines), dialect)
    return None


def _sheet_rows(path: Path, names: list[str], lines: Iterator[tuple[int, str]], dialect: Dialect) -> _Sheet:
    rows = named_rows(names, lines, dialect)
    for number in dict.fromkeys([*rows][:1] + [*rows][:-4:-1]):
        if _is_units_or_totals(path, rows[number], [row for at, row in rows.items() if at != number]):
            del rows[number]
    if not rows:
        raise InputError("the sheet lists no files")
    cells = {name: [row[name] for row in rows.values()] for name in names if name}
    return _Sheet(as_columns(cells, dialect), list(rows))


def _is_units_or_totals(sheet: Path, row: dict[str, str], others: list[dict[str, str]]) -> bool:
    """Such a row names no file, and has no class or patient in common with the others."""
    identities = [name for name in IDENTITIES if row.get(name)]
    if _beside(sheet, row["file"]) or _FILE_NAME.search(row["file"]):
        return False
    if any(row[name] == other[name] for other in others for name in identities):
        return False
    return any(map(_UNIT_OR_TOTAL.fullmatch, row.values())) or not (row["file"] or identities)
