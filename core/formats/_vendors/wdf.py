"""Renishaw WiRE files, through Renishaw's own library."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ramanlive.errors import InputError
from ramanlive.formats._assemble import CHUNK_VALUES, assemble
from ramanlive.formats._options import DataOptions
from ramanlive.formats._vendors import WholeReads, reading_as
from ramanlive.spectra import AxisUnit, Spectra

_AXIS_UNITS: dict[str, AxisUnit] = {"RamanShift": "cm-1", "Nanometre": "nm", "Pixels": "pixel"}
_POSITIONS = {"Spatial_X": "x_um", "Spatial_Y": "y_um", "Spatial_Z": "z_um"}
_MICRONS = {"Nanometre": 1e-3, "Micron": 1.0, "Millimetres": 1e3, "Metres": 1e6}


def read_wdf(path: Path, given: DataOptions) -> Iterator[Spectra]:
    import wdf

    with WholeReads(path) as file, reading_as("Renishaw .wdf"):
        # The library follows the blocks' sizes unchecked: a size of zero would hold it for ever.
        position = 0
        while position < file.size:
            file.seek(position)
            name, size = struct.unpack("<4s4xQ", file.read(16))
            position += size
            # WiRE overstates the size of a closing comment, which holds nothing that is read here.
            if size < 16 or (position > file.size and name != b"TEXT"):
                raise EOFError
        file.seek(0)
        source = wdf.Wdf()
        source.open_fd(file)
        header = source.hdr
        # An interrupted map has room for more spectra than it collected.
        count, points = min(header.ncollected, header.nspectra), header.npoints
        if not count:
            raise InputError("the scan stopped before its first spectrum")
        if header.xlistcount != points:
            raise InputError("this holds detector images or several tracks: export its spectra as text")
        axis = source.xlist()
        if axis.units.name not in _AXIS_UNITS and not given.axis_unit:
            raise InputError(f"the axis is in {axis.units.name} units: save it as Raman shift in WiRE")
        data, data_at = source.find_section(wdf.WdfBlockId.DATA)
        if data.size - 16 < 4 * count * points:
            raise EOFError
        places = _places(source, count)
        settings = {
            "exposure_s": _exposure_s(source),
            "laser_nm": round(1e7 / header.laser_wavenumber, 3) if header.laser_wavenumber > 4000 else None,
        }
        step = max(1, CHUNK_VALUES // points)
        for start in range(0, count, step):
            stop = min(start + step, count)
            file.seek(data_at + 16 + 4 * start * points)
            intensity = np.frombuffer(file.read(4 * (stop - start) * points), "<f4").reshape(-1, points)
            columns = {name: column[start:stop] for name, column in places.items()} | settings
            yield assemble(axis, _AXIS_UNITS.get(axis.units.name), intensity, columns, given)


def _places(source: Any, count: int) -> dict[str, Any]:
    """Where each spectrum was taken and, in a series, when."""
    places = {}
    for origin in source.origins.values() if source.hdr.origincount else ():
        kind, unit = origin.datatype.name, origin.dataunit.name
        if kind in _POSITIONS and unit in _MICRONS:
            places[_POSITIONS[kind]] = np.array(origin[:count]) * _MICRONS[unit]
        elif kind == "Time" and unit == "FileTime" and count > 1:
            moments = origin[:count]
            places["time_s"] = np.array([(moment - moments[0]).total_seconds() for moment in moments])
    return places


def _exposure_s(source: Any) -> float | None:
    import wdf

    # Processed and converted files have no measurement block, and are whole without it.
    with suppress(EOFError, KeyError, AttributeError):
        measurement = source.get_section_properties(wdf.WdfBlockId.MEASUREMENT, -1)
        return float(measurement["NamedItems"].value["Scan"].value["Exposure Time"].value) / 1000
    return None
