"""Galactic (Thermo GRAMS) SPC files in the current little-endian form, with the field names of its SPC.H.

`spc-io` is not used: it scales a lone trace by the wrong exponent, sorts a map anew for each trace it adds,
and imports pandas, which takes longer than the rest of a diagnosis.
"""

import struct
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.formats._assemble import CHUNK_VALUES, assemble
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.headers import axis_unit_in, read_settings
from ramanlive.formats._vendors import WholeReads, reading_as
from ramanlive.limits import MAX_POINTS
from ramanlive.spectra import AxisUnit, Spectra

_TSPREC, _TMULTI, _TALABS, _TXYXYS, _TXVALS = 0x01, 0x04, 0x20, 0x40, 0x80
_FLOATS = -0x80  # In place of an exponent.
# Arbitrary, wavenumber, nanometres, Raman shift, diode, channel, data points.
_AXIS_UNITS: dict[int, AxisUnit | None] = {
    0: None,
    1: "cm-1",
    3: "nm",
    13: "cm-1",
    16: "pixel",
    17: "pixel",
    22: "pixel",
}
_HEADER = struct.Struct("<B2xbIddIB189x30sI260x")
_TRACE_HEADER = struct.Struct("<xb14xI12x")  # subexp, subnpts
_LOG_HEADER = struct.Struct("<8xI52x")  # logtxto


class _Header(NamedTuple):
    ftflgs: int
    fexp: int
    fnpts: int
    ffirst: float
    flast: float
    fnsub: int
    fxtype: int
    fcatxt: bytes
    flogoff: int


def read_spc(path: Path, given: DataOptions) -> Iterator[Spectra]:
    with WholeReads(path) as file, reading_as(".spc"):
        header = _Header(*_HEADER.unpack(file.read(_HEADER.size)))
        title = header.fcatxt.partition(b"\0")[0].decode("latin-1")
        unit = axis_unit_in(title) if header.ftflgs & _TALABS else None
        if not (unit or header.fxtype in _AXIS_UNITS or given.axis_unit):
            raise InputError(
                f"the axis is not in cm⁻¹, nm or pixels (SPC type {header.fxtype}): export it so"
            )
        unit = unit or _AXIS_UNITS.get(header.fxtype)
        columns = read_settings(_log_lines(file, header.flogoff)).columns()
        file.seek(_HEADER.size)
        for axis_bytes, group in groupby(_traces(file, header), key=lambda trace: trace[0]):
            axis, traces = np.frombuffer(axis_bytes), iter(group)
            while chunk := [values for _, values in islice(traces, CHUNK_VALUES // axis.size)]:
                yield assemble(axis, unit, chunk, columns, given)


def _traces(file: WholeReads, header: _Header) -> Iterator[tuple[bytes, Floats]]:
    """Each trace's axis, as bytes for quick comparison, and its intensities."""

    def values(kind: str, points: int) -> Floats:
        if not 2 <= points <= MAX_POINTS:
            raise InputError(
                f"the header gives {points} points, outside 2 to {MAX_POINTS}: it may be damaged"
            )
        with np.errstate(invalid="ignore"):
            return np.frombuffer(file.read(points * np.dtype(kind).itemsize), kind).astype(np.float64)

    flags, points, axis = header.ftflgs, header.fnpts, b""
    if flags & _TXVALS and not flags & _TXYXYS:
        axis = values("<f4", points).tobytes()
    for _ in range(max(header.fnsub, 1)):
        own_exponent, own_points = _TRACE_HEADER.unpack(file.read(_TRACE_HEADER.size))
        if flags & _TXYXYS:
            points = own_points
            axis = values("<f4", points).tobytes()
        exponent = own_exponent if flags & _TMULTI else header.fexp
        if _FLOATS in (header.fexp, own_exponent):
            intensity = values("<f4", points)
        else:
            bits = 16 if flags & _TSPREC else 32
            intensity = values(f"<i{bits // 8}", points) * 2.0 ** (exponent - bits)
        if not axis:
            with np.errstate(all="ignore"):
                axis = np.linspace(header.ffirst, header.flast, points).tobytes()
        yield axis, intensity


def _log_lines(file: WholeReads, offset: int) -> list[str]:
    if not offset:
        return []
    file.seek(offset)
    (text_at,) = _LOG_HEADER.unpack(file.read(_LOG_HEADER.size))
    file.seek(offset + text_at)
    text = file.read(min(2**16, max(0, file.size - file.tell())))
    return text.partition(b"\0")[0].decode("latin-1").splitlines()
