"""Contain the reader libraries: on a damaged file they raise anything, or wait for bytes for ever."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ramanlive.errors import InputError


class WholeReads(io.BufferedReader):
    """A file on which a short read is an error."""

    def __init__(self, path: Path) -> None:
        self.size = path.stat().st_size
        super().__init__(io.FileIO(path))

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and self.tell() + size > self.size:
            raise EOFError
        return super().read(size)


@contextmanager
def reading_as(kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, ImportError, PermissionError):
        raise
    except Exception as error:
        raise InputError(
            f"this {kind} file is cut off or damaged: copy it again, or export it as text"
        ) from error
