"""Tell a file's format from its first bytes, and hand it to that reader."""

import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from ramanlive.errors import InputError, naming
from ramanlive.formats._arrays import read_bare_numbers, read_hdf5, read_json, read_mat, read_numpy
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.layout import read_text
from ramanlive.formats._text.lines import text_batches
from ramanlive.formats._text.workbook import read_workbook
from ramanlive.formats._unpack import COMPRESSED, decompressed
from ramanlive.formats._vendors import reading_as
from ramanlive.formats._vendors.jcamp import read_jcamp
from ramanlive.formats._vendors.labspec import read_labspec_xml
from ramanlive.formats._vendors.opus import read_opus
from ramanlive.formats._vendors.sif import read_sif
from ramanlive.formats._vendors.spc import read_spc
from ramanlive.formats._vendors.spe import read_spe
from ramanlive.formats._vendors.wdf import read_wdf
from ramanlive.formats._vendors.witec import SPLIT_EXPORT, read_split_export, read_wip
from ramanlive.spectra import Spectra

Reader = Callable[[Path, DataOptions], Iterator[Spectra]]

_OFFICE = b"\xd0\xcf\x11\xe0"  # The container of .xls, and of several instruments' formats.
_SIGNATURES: dict[re.Pattern[bytes], Reader] = {
    re.compile(signature, re.DOTALL): reader
    for signature, reader in {
        rb"WDF1": read_wdf,
        rb"\n\n\xfe\xfe": read_opus,
        rb"Andor Technology Multi-Channel File": read_sif,
        rb"WIT_(?:PRCT|DATA|PR06|DA06)": read_wip,
        rb"\x93NUMPY": read_numpy,
        rb"MATLAB \d\.\d MAT-file": read_mat,
        rb"\x89HDF\r\n": read_hdf5,
        rb".K.{0,30}\0": read_spc,
    }.items()
}
# Binary formats without a signature. Old SPC files start as bitmaps and TIFF pictures do.
_BY_SUFFIX: dict[str, tuple[bytes, Reader]] = {
    ".spc": (rb".[LM]", read_spc),
    ".spe": (rb"", read_spe),
    ".mat": (rb"", read_mat),
    ".xls": (_OFFICE, read_workbook),
}
_UNSUPPORTED = {
    ".l6s .l6m .l6v .ngs .ngc": "Horiba LabSpec's own format: save it as .txt, .xml or .spc in LabSpec",
    ".spa .spg .srs": "Thermo OMNIC's format: save it as .csv, .spc or JCAMP-DX in OMNIC",
    ".wxd": "the format of WiRE 2 and 3: save it as .wdf, .spc or .txt in WiRE",
    ".jws": "JASCO's format: export it as text or JCAMP-DX",
    ".sp .fsm": "PerkinElmer's format: export it as text or JCAMP-DX",
    ".xlsb .ods .numbers": "a spreadsheet format that is not read: save it as .xlsx or .csv",
    ".parquet .feather .rds .rda .rdata": "a table format that is not read: save it as .csv",
    ".pkl .pickle .p": "pickled Python, which can run code and is never loaded: save it as .npz or .csv",
    ".7z .rar": "an archive that is not read: unpack it first",
    ".spc": "a foreign kind of .spc, such as Shimadzu's: export it as text, or in the Galactic format",
    ".wdf .sif .xlsx .xls .wip .npy .npz .h5 .hdf5 .gz .zip": (
        "not what this file holds, or it is damaged: copy it again, or export it as text"
    ),
}
_REFUSALS = {suffix: why for suffixes, why in _UNSUPPORTED.items() for suffix in suffixes.split()}
_JCAMP = re.compile(rb"(?i)##\s*(?:JCAMP|XY ?DATA|XY ?POINTS)")
_JSON = re.compile(rb'[\[\s]*\{\s*"')
_MARKUP = re.compile(rb"(?i)<(?:\?xml|!doctype|html|LSX_)")


def read_file(path: Path, given: DataOptions, reader: Reader | None = None) -> Iterator[Spectra]:
    """A file's spectra a part at a time, with the facts of the bench still as columns."""
    with naming(path):
        reader = reader or reader_for(path)
        if reader is None:
            raise InputError("this is a collection of files: give it as training data, or to `convert`")
        yield from reader(path, given)


def reader_for(path: Path) -> Reader | None:
    """None for a folder or an archive."""
    try:
        with path.open("rb", buffering=0) as file:
            start = file.read(4096)
    except OSError:
        if path.is_dir():
            return None
        raise
    suffix = path.suffix.lower()
    if start.startswith(b"PK\x03\x04"):
        return _zipped_reader(path, suffix)
    if start.startswith(COMPRESSED) or start[257:263] in (b"ustar\0", b"ustar "):
        with reading_as("compressed"):
            return None if _is_tar(path) else _read_compressed
    for signature, reader in _SIGNATURES.items():
        if signature.match(start):
            return reader
    if b"\0" in start and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        if suffix in _BY_SUFFIX and re.match(_BY_SUFFIX[suffix][0], start, re.DOTALL):
            return _BY_SUFFIX[suffix][1]
        if suffix in _REFUSALS:
            raise InputError(f"{suffix} is {_REFUSALS[suffix]}")
        if start.startswith(_OFFICE):
            return read_workbook
    # Without the zero bytes and the byte-order mark, ASCII signs show in any Unicode form.
    plain = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if b"##" in plain and _JCAMP.search(plain):
        return read_jcamp
    if _MARKUP.match(plain):
        if b"<LSX_" not in plain:
            raise InputError("this is a web page, or XML other than LabSpec's: export the spectra as text")
        return read_labspec_xml
    if plain.startswith(b"version https://git-lfs"):
        raise InputError("this is a Git LFS pointer, not the data: fetch the file with `git lfs pull`")
    if SPLIT_EXPORT.search(path.name):
        return read_split_export
    return read_json if _JSON.match(plain) else read_delimited


def read_delimited(path: Path, given: DataOptions) -> Iterator[Spectra]:
    return read_bare_numbers(path, given) if given.axis_file else read_text(text_batches(path), given)


def _zipped_reader(path: Path, suffix: str) -> Reader | None:
    if suffix in (".ods", ".xlsb", ".numbers"):
        raise InputError(f"{suffix} is {_REFUSALS[suffix]}")
    with reading_as("zip, Excel or NumPy"), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if "xl/workbook.xml" in names:
        return read_workbook
    is_npz = suffix != ".zip" and all(name.endswith(".npy") for name in names)
    return read_numpy if is_npz else None


def _is_tar(path: Path) -> bool:
    try:
        with tarfile.open(path) as archive:
            return archive.next() is not None  # Zeros alone pass for an empty archive.
    except tarfile.TarError:
        return False


def _read_compressed(path: Path, given: DataOptions) -> Iterator[Spectra]:
    with decompressed(path) as inner:
        if (reader := reader_for(inner)) is None:
            raise InputError("it holds an archive: unpack it first")
        yield from reader(inner, given)
