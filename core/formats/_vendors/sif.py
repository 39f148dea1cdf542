"""Andor Solis files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.formats._assemble import assemble
from ramanlive.formats._axis import counts_up
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.headers import axis_unit_in, refuse_foreign_unit, stated_unit
from ramanlive.formats._vendors import WholeReads, reading_as
from ramanlive.spectra import AxisUnit, Spectra


def read_sif(path: Path, given: DataOptions) -> Iterator[Spectra]:
    """Each track of each frame is one spectrum."""
    import sif_parser

    with WholeReads(path) as file, reading_as("Andor .sif"):
        frames, info = sif_parser.np_open(file)
        if not frames.size:
            raise EOFError
        own_axes = "Calibration_data_for_frame_1" in info  # A scan in steps of the grating.
        for number, stack in enumerate(frames[:, None] if own_axes else [frames], 1):
            key = f"Calibration_data_for_frame_{number}" if own_axes else "Calibration_data"
            axis, unit, laser_nm = _axis(info, info.get(key), stack.shape[-1])
            columns = {"exposure_s": info["ExposureTime"], "laser_nm": laser_nm}
            yield assemble(axis, unit, stack.reshape(-1, axis.size), columns, given)


def _axis(
    info: dict[str, Any], polynomial: list[float] | None, width: int
) -> tuple[Floats, AxisUnit, float | None]:
    pixels = np.arange(1.0, width + 1)
    title = info["FrameAxis"].decode("latin-1")
    refuse_foreign_unit(title)
    # The library drops a cropped or binned readout's origin, without which the polynomial could be far off.
    if not polynomial or axis_unit_in(title) == "pixel" or width < info["DetectorDimensions"][0]:
        return pixels, "pixel", None
    with np.errstate(all="ignore"):
        axis = np.polyval(polynomial[::-1], pixels)
    if counts_up(axis):
        return pixels, "pixel", None
    if "raman" not in title.lower():  # The laser's wavelength is then a default that nobody set.
        return axis, stated_unit(title), None
    laser_nm = info["RamanExWavelength"]
    in_nm = 0.9 * laser_nm < axis.min() and axis.max() < 1.6 * laser_nm
    return axis, "nm" if in_nm else "cm-1", laser_nm if 200 < laser_nm < 2000 else None
