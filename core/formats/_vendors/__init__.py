"""Contain the reader libraries: on a damaged file they raise anything, or wait for bytes for ever."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ramanlive.arrays import Floats
from ramanlive.errors import InputError

_MICRONS = {"nm": 1e-3, "µm": 1.0, "μm": 1.0, "um": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
_SECONDS = {"ms": 1e-3, "s": 1.0, "sec": 1.0, "min": 60.0, "h": 3600.0}


class _NeverEmpty(io.FileIO):
    def readinto(self, buffer: Any, /) -> int:
        if count := super().readinto(buffer):
            return count
        raise EOFError


class WholeReads(io.BufferedReader):
    """A file on which a short read is an error. The check lies under the buffer: some read byte by byte."""

    def __init__(self, path: Path) -> None:
        super().__init__(_NeverEmpty(path))
        self.size = os.fstat(self.fileno()).st_size


@contextmanager
def reading_as(kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, ImportError, PermissionError):
        raise
    except Exception as error:
        fault = (
            "is cut off or damaged"
            if isinstance(error, EOFError)
            else "is cut off, damaged or of a kind that is not read"
        )
        raise InputError(f"this {kind} file {fault}: copy it again, or export it as text") from error


def place_column(name: str, unit: str, values: Floats) -> dict[str, Floats]:
    """The column for the steps of a map or series, in µm or seconds where `unit` is known."""
    name, unit = name.lower(), unit.strip().lower()
    if unit in _SECONDS:
        return {"time_s": values * _SECONDS[unit]}
    return {f"{name}_um": values * _MICRONS[unit]} if unit in _MICRONS else {name: values}
