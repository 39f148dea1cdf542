"""Bruker OPUS files."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ramanlive.errors import InputError
from ramanlive.formats._assemble import assemble
from ramanlive.formats._options import DataOptions
from ramanlive.formats._vendors import WholeReads, reading_as
from ramanlive.spectra import AxisUnit, Spectra

_AXIS_UNITS: dict[str, AxisUnit] = {"WN": "cm-1", "NM": "nm", "PNT": "pixel"}


def read_opus(path: Path, given: DataOptions) -> Iterator[Spectra]:
    import brukeropus

    with reading_as("Bruker OPUS"), np.errstate(all="ignore"):
        _check_directory(path)
        source = brukeropus.read_opus(str(path))
        # A map also stores one spectrum for display, so a series comes first.
        blocks = [getattr(source, key) for key in source.series_keys + source.data_keys if key[:2] == "ra"]
        if not blocks:
            held = ", ".join(getattr(source, key).label for key in source.all_data_keys) or "no data"
            raise InputError(f"no Raman block in this OPUS file (it has {held}): export the spectrum as text")
        block = blocks[0]
        if block.params.dxu not in _AXIS_UNITS:
            raise InputError(f"the axis is in {block.params.dxu} units: convert it to wavenumbers in OPUS")
        laser_cm1 = dict(source.params.items()).get("rlw", 0)
        columns = {"laser_nm": round(1e7 / laser_cm1, 3) if laser_cm1 > 4000 else None}
        spectra = assemble(block.x, _AXIS_UNITS[block.params.dxu], block.y, columns, given)
    yield spectra


def _check_directory(path: Path) -> None:
    """The library passes over blocks that lie beyond the end of the file."""
    with WholeReads(path) as file:
        start, count = struct.unpack("<12xI4xI", file.read(24))
        if start + 12 * count > file.size:
            raise EOFError
        file.seek(start)
        blocks = struct.iter_unpack("<4xII", file.read(12 * count))
    if any(offset + 4 * words > file.size for words, offset in blocks):
        raise EOFError
