"""Write tables and JCAMP-DX, every number with the digits that bring it back exactly."""

import codecs
import io
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlencode

import numpy as np
import orjson

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.files import PathLike, replacing
from ramanlive.formats._assemble import columns_with_facts
from ramanlive.formats._text.cells import as_text
from ramanlive.formats._text.dialect import Dialect
from ramanlive.formats._text.escaping import escape, guard
from ramanlive.formats._text.headers import IDENTITIES
from ramanlive.spectra import Spectra

_JCAMP_SUFFIXES = (".jdx", ".dx", ".jcamp", ".jcm")
_READ_ONLY_SUFFIXES = (
    ".xlsx",
    ".xls",
    ".spc",
    ".wdf",
    ".sif",
    ".json",
    ".zip",
    ".gz",
    ".mat",
    ".npy",
    ".npz",
    ".h5",
    ".hdf5",
    ".xml",
)


class UnlikeChunks(InputError):
    """Chunks differ in axis or columns, so they share a table only after `merge`."""


def write(path: PathLike, spectra: Spectra | Iterable[Spectra]) -> None:
    """Write spectra, or chunks of them, as a CSV table or (.jdx, .dx) JCAMP-DX. A failure leaves no file."""
    chunks = [spectra] if isinstance(spectra, Spectra) else spectra
    suffix = Path(path).suffix.lower()
    if suffix in _READ_ONLY_SUFFIXES:
        raise InputError(f"cannot write {suffix} files: end the name in .csv, or in .jdx for JCAMP-DX")
    with replacing(path) as scratch, scratch.open("w+b", buffering=2**20) as file:
        if suffix in _JCAMP_SUFFIXES:
            _write_jcamp(file, chunks)
        else:
            _write_table(file, chunks)


def jcamp_text(spectra: Spectra) -> str:
    """The JCAMP-DX text that `write` would save."""
    file = io.BytesIO()
    _write_jcamp(file, [spectra])
    return file.getvalue().decode()


def table_text(spectra: Spectra) -> str:
    """The CSV text that `write` would save."""
    file = io.BytesIO()
    _write_table(file, [spectra])
    return file.getvalue().decode()


def _write_table(file: BinaryIO, chunks: Iterable[Spectra]) -> None:
    """Excel garbles accents without a byte-order mark. ASCII goes without, as some programs trip on it."""
    marked = False
    for line in _table_lines(chunks):
        if not (marked or line.isascii()):
            with tempfile.SpooledTemporaryFile(2**22) as earlier:
                file.seek(0)
                shutil.copyfileobj(file, earlier)
                earlier.seek(0)
                file.seek(0)
                file.write(codecs.BOM_UTF8)
                shutil.copyfileobj(earlier, file)
            marked = True
        file.write(line)


def _table_lines(chunks: Iterable[Spectra]) -> Iterator[bytes]:
    names: list[str] = []
    axis: Floats | None = None
    for chunk in chunks:
        columns = _named_columns(chunk)
        if axis is None:
            names, axis = list(columns), chunk.axis
            yield _line([escape(name) for name in names], axis)
        elif not np.array_equal(axis, chunk.axis):
            raise UnlikeChunks("spectra on different axes cannot share a table: resample them first")
        elif set(names) != set(columns):
            odd = min(set(names) ^ set(columns))
            raise UnlikeChunks(f"only some of the spectra have {odd!r}: write them to separate tables")
        for row, values in enumerate(chunk.intensity):
            yield _line([columns[name][row] for name in names], values)
    if axis is None:
        raise InputError("there are no spectra to write")


def _named_columns(spectra: Spectra) -> dict[str, list[str]]:
    columns = {
        name: list(map(escape, as_text(column))) for name, column in columns_with_facts(spectra).items()
    }
    # A label, group or specimen marks a table as in cm⁻¹ unless it says otherwise.
    if spectra.axis_unit != "cm-1" or columns.keys().isdisjoint(IDENTITIES):
        columns["axis_unit"] = [spectra.axis_unit] * len(spectra)
    for name in columns:
        if not name.strip() or Dialect(",").is_number(name):
            raise InputError(f"a column named {name!r} could not be told from the axis: rename it")
    return columns


def _line(cells: list[str], values: Floats) -> bytes:
    return "".join(cell + "," for cell in cells).encode(errors="replace") + _numbers(values) + b"\n"


def _numbers(values: Floats) -> bytes:
    if not np.isfinite(values).all():
        return ",".join(map(repr, values.tolist())).encode()
    whole = np.abs(values).max() < 2**53 and (values == np.rint(values)).all()
    exact = values.astype(np.int64) if whole else values
    return orjson.dumps(exact, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]


def _write_jcamp(file: BinaryIO, chunks: Iterable[Spectra]) -> None:
    """Several spectra are linked blocks, whose count is known last and filled in then."""
    spectra = (chunk[row] for chunk in chunks for row in range(len(chunk)))
    first = list(islice(spectra, 2))
    if not first:
        raise InputError("there are no spectra to write")
    if len(first) == 1:
        file.write(_jcamp_block(first[0], None))
        return
    file.write(b"##TITLE=spectra\n##JCAMP-DX=4.24\n##DATA TYPE=LINK\n##BLOCKS=")
    count_at = file.tell()
    file.write(b" " * 10 + b"\n")
    for count, spectrum in enumerate(chain(first, spectra), 1):
        file.write(_jcamp_block(spectrum, count))
    file.write(b"##END=\n")
    file.seek(count_at)
    file.write(str(count).encode())


def _jcamp_block(spectrum: Spectra, block_id: int | None) -> bytes:
    """Pairs of numbers, as the even spacing of the usual form would move a spectrometer's points."""
    cells = {name: as_text(column)[0] for name, column in columns_with_facts(spectrum).items()}
    title = next(filter(None, map(cells.get, ("name", "sample", "specimen", "label", "file"))), "spectrum")
    # Percent-encoding keeps users' text ASCII, on its line, and clear of the format's ## and $$.
    own = urlencode({name: guard(text) for name, text in cells.items()}, errors="replace")
    axis = _numbers(spectrum.axis).decode().upper().split(",")
    intensity = re.sub("-?INF|NAN", "?", _numbers(spectrum.intensity[0]).decode().upper()).split(",")
    records = {
        "TITLE": re.sub(r"([#$])(?=\1)", r"\1 ", " ".join(title.split()))[:70],
        "JCAMP-DX": "4.24",
        "DATA TYPE": "RAMAN SPECTRUM",
        "BLOCK_ID": block_id,
        "ORIGIN": "ramanlive",
        "OWNER": "",
        "$COLUMNS": "\n".join(re.findall(".{1,66}", own)) or None,
        "XUNITS": {"cm-1": "1/CM", "nm": "NANOMETERS", "pixel": "PIXELS"}[spectrum.axis_unit],
        "YUNITS": "ARBITRARY UNITS",
        "XFACTOR": 1,
        "YFACTOR": 1,
        "FIRSTX": axis[0],
        "LASTX": axis[-1],
        "FIRSTY": intensity[0],
        "NPOINTS": len(axis),
        "XYPOINTS": "\n".join(["(XY..XY)", *map(", ".join, zip(axis, intensity, strict=True))]),
        "END": "",
    }
    return "".join(f"##{label}={value}\n" for label, value in records.items() if value is not None).encode(
        errors="replace"
    )
