"""Galactic (Thermo GRAMS) SPC files, with the field names of its SPC.H.

`spc-io` is not used: it scales a lone trace by the wrong exponent, sorts a map anew for each trace it adds,
and imports pandas, which takes longer than the rest of a diagnosis.
"""

import struct
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.formats._assemble import CHUNK_VALUES, assemble
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.headers import axis_unit_in, read_settings
from ramanlive.formats._vendors import WholeReads, place_column, reading_as
from ramanlive.limits import MAX_POINTS
from ramanlive.spectra import AxisUnit, Spectra

_BIG_ENDIAN, _OLD = 0x4C, 0x4D
_TSPREC, _TMULTI, _TRANDM, _TORDRD, _TALABS, _TXYXYS, _TXVALS = 0x01, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80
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
_STEP_UNITS = {2: "µm", 3: "nm", 4: "s", 5: "min", 23: "ms", 27: "cm", 28: "m", 29: "mm", 30: "h"}
_HEADER = "BBxbIddIBxB187x30sI60xfIfB187x"
_OLD_HEADER = "<BBhfffB177x30s"
_TRACE_HEADER = "xb2xff4xI4xf4x"  # subexp, subtime, subnext, subnpts, subwlevel


class _Header(NamedTuple):
    ftflgs: int
    fversn: int
    fexp: int
    fnpts: int
    ffirst: float
    flast: float
    fnsub: int
    fxtype: int
    fztype: int
    fcatxt: bytes
    flogoff: int = 0
    fzinc: float = 0
    fwplanes: int = 0
    fwinc: float = 0
    fwtype: int = 0

    @property
    def byte_order(self) -> str:
        return ">" if self.fversn == _BIG_ENDIAN else "<"


def read_spc(path: Path, given: DataOptions) -> Iterator[Spectra]:
    with WholeReads(path) as file, reading_as(".spc"), np.errstate(all="ignore"):
        header = _read_header(file)
        titles = header.fcatxt.decode("latin-1").split("\0") if header.ftflgs & _TALABS else [""]
        unit = axis_unit_in(titles[0])
        if not (unit or header.fxtype in _AXIS_UNITS or given.axis_unit):
            raise InputError(
                f"the axis is not in cm⁻¹, nm or pixels (SPC type {header.fxtype}): export it so"
            )
        unit = unit or _AXIS_UNITS.get(header.fxtype)
        traces_at = file.tell()
        facts = read_settings(_log_lines(file, header))
        file.seek(traces_at)
        for axis_bytes, group in groupby(_traces(file, header), key=lambda trace: trace[0]):
            axis, traces = np.frombuffer(axis_bytes), iter(group)
            while chunk := list(islice(traces, CHUNK_VALUES // axis.size)):
                _, rows, steps = zip(*chunk, strict=True)
                places = _places(header, np.array(steps)) if header.fnsub > 1 else facts.place
                yield assemble(axis, unit, rows, facts.columns() | places, given)


def _read_header(file: WholeReads) -> _Header:
    version = file.peek(2)[1]
    if version != _OLD:
        return _Header(*_unpack((">" if version == _BIG_ENDIAN else "<") + _HEADER, file))
    flags, _, exponent, points, first, last, axis_type, titles = _unpack(_OLD_HEADER, file)
    # The old form states no count: its traces fill the file.
    count, rest = divmod(file.size - file.tell(), 32 + int(points) * (2 if flags & _TSPREC else 4))
    if rest and flags & _TMULTI:
        raise EOFError
    count = count if flags & _TMULTI else 1
    return _Header(flags, version, exponent, int(points), first, last, count, axis_type, 0, titles)


def _traces(file: WholeReads, header: _Header) -> Iterator[tuple[bytes, NDArray[Any], tuple[float, float]]]:
    """Each trace's axis, as bytes for quick comparison, its intensities, and its z and w."""

    def values(kind: str, points: int) -> "NDArray[Any]":
        if not 2 <= points <= MAX_POINTS:
            raise InputError(
                f"the header gives {points} points, outside 2 to {MAX_POINTS}: it may be damaged"
            )
        return np.frombuffer(file.read(points * int(kind[1])), header.byte_order + kind)

    flags, points, axis = header.ftflgs, header.fnpts, b""
    if flags & _TXVALS and not flags & _TXYXYS:
        axis = values("f4", points).astype(float).tobytes()
    per_plane = max(1, header.fnsub // max(header.fwplanes, 1))
    for index in range(max(header.fnsub, 1)):
        own_exponent, z, next_z, own_points, w = _unpack(header.byte_order + _TRACE_HEADER, file)
        if not index:
            first_z, z_step, first_w = z, header.fzinc or next_z - z, w
        if not (z or flags & (_TRANDM | _TORDRD)):  # Evenly spaced traces need state only the first.
            z = first_z + index % per_plane * z_step
        if header.fwinc:
            w = first_w + index // per_plane * header.fwinc
        if flags & _TXYXYS:
            points = own_points
            axis = values("f4", points).astype(float).tobytes()
        exponent = own_exponent if flags & _TMULTI else header.fexp
        if _FLOATS in (header.fexp, own_exponent):
            intensity = values("f4", points)
        else:
            bits = 16 if flags & _TSPREC else 32
            intensity = values(f"i{bits // 8}", points)
            if header.fversn == _OLD and bits == 32:  # The high word comes first.
                intensity = intensity.view("<u2").reshape(-1, 2)[:, ::-1].copy().view("<i4").ravel()
            intensity = intensity * 2.0 ** (exponent - bits)
        axis = axis or _even_axis(header.ffirst, header.flast, points)
        yield axis, intensity, (z, w)


@lru_cache(maxsize=4)
def _even_axis(first: float, last: float, points: int) -> bytes:
    """The files of a folder usually share it."""
    return np.linspace(first, last, points).tobytes()


def _places(header: _Header, steps: Floats) -> dict[str, Any]:
    """A map runs along z, in planes of w. Steps in no known unit are kept only for a map."""
    z_unit, w_unit = (_STEP_UNITS.get(kind, "") for kind in (header.fztype, header.fwtype))
    if header.fwplanes:
        return place_column("x", z_unit, steps[:, 0]) | place_column("y", w_unit, steps[:, 1])
    return place_column("z", z_unit, steps[:, 0]) if z_unit else {}


def _log_lines(file: WholeReads, header: _Header) -> list[str]:
    if not header.flogoff:
        return []
    file.seek(header.flogoff)
    (text_at,) = _unpack(header.byte_order + "8xI52x", file)  # logtxto
    file.seek(header.flogoff + text_at)
    text = file.read(min(2**16, max(0, file.size - file.tell())))
    return text.partition(b"\0")[0].decode("latin-1").splitlines()


def _unpack(layout: str, file: WholeReads) -> tuple[Any, ...]:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))
