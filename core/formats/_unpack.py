"""Compressed files and archives, unpacked into a scratch folder within a limit."""

import bz2
import gzip
import lzma
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ramanlive.errors import InputError
from ramanlive.formats._vendors import reading_as

MAX_UNPACKED_BYTES = 4 * 2**30
_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
COMPRESSED = tuple(_OPENERS)


def check_unpacked_size(sizes: Iterable[int]) -> None:
    if sum(sizes) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"it unpacks to over {MAX_UNPACKED_BYTES // 2**30} GiB: unpack it, or save it as CSV"
        )


@contextmanager
def decompressed(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        inner = Path(scratch, path.stem or "spectra")
        with path.open("rb") as file:
            start = file.read(8)
        opener = next(opener for mark, opener in _OPENERS.items() if start.startswith(mark))
        with opener(path) as source, inner.open("wb") as target:
            while block := _next_block(source):
                if not target.tell() and block.startswith(COMPRESSED):
                    raise InputError("it is compressed twice: unpack it first")
                target.write(block)
                check_unpacked_size([target.tell()])
        yield inner


def _next_block(source: Any) -> bytes:
    with reading_as("compressed"):
        return bytes(source.read(2**20))


def unpack(path: Path, folder: Path) -> None:
    """A zip or tar archive. Links and devices are left out."""
    if zipfile.is_zipfile(path):
        with reading_as("zip"), zipfile.ZipFile(path) as archive:
            check_unpacked_size(member.file_size for member in archive.infolist())
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise InputError("the archive has a password: unpack it first")
            archive.extractall(folder)
        return
    with reading_as("tar"), tarfile.open(path) as tar:
        members, size = [], 0
        for member in tar:
            check_unpacked_size([size := size + member.size])
            members += [member] if member.isfile() else []
        tar.extractall(folder, members, filter="data")
