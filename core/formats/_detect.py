"""Tell a file's format from its first bytes, and hand it to that reader."""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ramanlive.errors import InputError
from ramanlive.files import PathLike
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.layout import read_text
from ramanlive.formats._text.lines import text_batches
from ramanlive.formats._text.workbook import read_workbook
from ramanlive.formats._vendors import reading_as
from ramanlive.formats._vendors.jcamp import read_jcamp
from ramanlive.formats._vendors.opus import read_opus
from ramanlive.formats._vendors.orpl import read_json
from ramanlive.formats._vendors.sif import read_sif
from ramanlive.formats._vendors.spc import read_spc
from ramanlive.formats._vendors.wdf import read_wdf
from ramanlive.spectra import Spectra

Reader = Callable[[Path, DataOptions], Iterator[Spectra]]

_SIGNATURES: dict[bytes, Reader] = {
    rb"WDF1": read_wdf,
    rb"\n\n\xfe\xfe": read_opus,
    rb"Andor Technology Multi-Channel File": read_sif,
    rb".K.{0,30}\0": read_spc,
}
_UNSUPPORTED = {
    (
        ".l6s",
        ".l6m",
        ".l6v",
        ".ngs",
        ".ngc",
    ): "Horiba LabSpec's own format: save it as .txt or .spc in LabSpec",
    (".spe",): "Princeton Instruments' format: export it as .csv or .spc in LightField or WinSpec",
    (".wip", ".wid"): "a WITec project: export the spectra as a table or .spc",
    (".spa", ".spg"): "Thermo OMNIC's format: save it as .csv, .spc or JCAMP-DX in OMNIC",
    (".wxd",): "the format of WiRE 2 and 3: save it as .wdf, .spc or .txt in WiRE",
    (".jws",): "JASCO's format: export it as text or JCAMP-DX",
    (".sp",): "PerkinElmer's format: export it as text or JCAMP-DX",
    (".xls", ".xlsb", ".ods", ".numbers"): "a spreadsheet format that is not read: save it as .xlsx or .csv",
    (".mat", ".npy", ".npz", ".h5", ".hdf5", ".parquet"): "an array format that is not read: save it as .csv",
    (".gz", ".7z", ".rar", ".tar"): "an archive: unpack it first",
    (".spc",): "an old or foreign kind of .spc: save it as text, or in the current Galactic format",
    (
        ".wdf",
        ".sif",
        ".xlsx",
    ): "not what this file holds, or it is damaged: copy it again, or export it as text",
}


def read_file(path: Path, given: DataOptions) -> Iterator[Spectra]:
    """A file's spectra a part at a time, with the facts of the bench still as columns."""
    with naming(path):
        reader = reader_for(path)
        if reader is None:
            raise InputError("this is a collection of files: give it as training data, or to `convert`")
        yield from reader(path, given)


def reader_for(path: Path) -> Reader | None:
    """None for a folder or a zip archive."""
    if path.is_dir():
        return None
    with path.open("rb") as file:
        start = file.read(4096)
    suffix = path.suffix.lower()
    refusal = next((why for suffixes, why in _UNSUPPORTED.items() if suffix in suffixes), None)
    if start.startswith(b"PK\x03\x04") and suffix not in (".ods", ".xlsb", ".numbers", ".npz"):
        with reading_as("zip or Excel"), zipfile.ZipFile(path) as archive:
            return read_workbook if "xl/workbook.xml" in archive.namelist() else None
    for signature, reader in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return reader
    if refusal and b"\0" in start and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"{suffix} is {refusal}")
    # Without the zero bytes and the byte-order mark, ASCII signs show in any Unicode form.
    plain = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if re.search(rb"(?i)##\s*(?:JCAMP|XY ?DATA|XY ?POINTS)", plain):
        return read_jcamp
    return read_json if re.match(rb'[\[\s]*\{\s*"', plain) else read_delimited


def read_delimited(path: Path, given: DataOptions) -> Iterator[Spectra]:
    return read_text(text_batches(path), given)


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
